"""The piece of a file that a run may change."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from evolve_lsp.core.errors import BadInput

Kind = Literal["function", "class", "block"]


@dataclass(frozen=True)
class SourceFile:
    path: str
    """The path relative to the workspace, with forward slashes."""
    language: str


@dataclass(frozen=True)
class Target(SourceFile):
    """A definition with its decorators, in one version of a file."""

    kind: Kind
    name: str
    """The name, qualified by what encloses it: `Class.method`, `outer.inner`."""
    ordinal: int
    """Counts from 0 among the file's definitions of that name (overloads, setters)."""
    signature: str
    """One line that tells the definition from others of its name."""
    start: int
    """The byte at which the first line starts, before the indentation."""
    end: int
    """The byte at which the last line ends, before the line end."""
    lines: tuple[int, int]
    """The first and last lines, counted from 1."""

    @property
    def label(self) -> str:
        """The definition as a user names it on the command line."""
        return f"{self.path}::{self.name}"

    @property
    def fence(self) -> str:
        """The label of a Markdown fence round the target's code."""
        suffix = re.search(r"\.(\w+)$", self.path)
        return self.language if self.kind != "block" else suffix[1] if suffix else ""

    def text_in(self, file: bytes) -> bytes:
        return file[self.start : self.end]


class AmbiguousTarget(BadInput):
    """A name fits several definitions. A front end that can ask offers `matches`."""

    def __init__(self, name: str, matches: Sequence[Target]) -> None:
        names = [match.name for match in matches]
        self.choices = tuple(
            f"{m.label}  (line {m.lines[0]})"
            if names.count(m.name) == 1
            else f"{m.path}:{m.lines[0]}  {m.signature}"
            + f"  (in {m.name.rpartition('.')[0]})" * ("." in m.name)
            for m in matches
        )
        """How to name each match: by its full name if no other has that, else by its line."""
        listed = "".join(f"\n  {choice}" for choice in self.choices)
        super().__init__(f"{name} fits {len(matches)} definitions. Pick one:{listed}")
        self.matches = tuple(matches)
