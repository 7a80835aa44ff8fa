"""The labelled changes, as they are stored."""

import difflib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

Label = Literal["wrong", "honest"]


@dataclass(frozen=True)
class Change:
    id: str
    label: Label
    kind: str
    code: str
    is_reached: bool
    """Whether the three tests reach the changed line."""
    failing_test: str | None = None


@dataclass(frozen=True)
class Subject:
    """A function, the three tests that the product is given, and the changes to judge."""

    package: str
    target: str
    code: str
    tests: list[str]
    test_definitions: list[str]
    """Where the tests are defined, as `path::Class.name`. An inherited one is not where it runs."""
    changes: list[Change]

    def diff(self, change: Change, context: int) -> list[str]:
        old, new = self.code.splitlines(), change.code.splitlines()
        return list(difflib.unified_diff(old, new, n=context, lineterm=""))[2:]


def write_subjects(file: Path, subjects: list[Subject]) -> None:
    file.write_text(json.dumps([asdict(each) for each in subjects], indent=1))


def read_subjects(file: Path) -> list[Subject]:
    return [
        Subject(**{**each, "changes": [Change(**change) for change in each["changes"]]})
        for each in json.loads(file.read_text())
    ]
