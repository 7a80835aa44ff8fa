"""Parses a task's config file, and tracks which of its keys were used."""

import json
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from evolve_lsp.core import limits
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.text import one_line
from evolve_lsp.settings.fields import is_unset
from evolve_lsp.settings.look_alikes import syntax_remedy
from evolve_lsp.settings.model import SETTINGS
from evolve_lsp.settings.search_table import OPTIONS
from evolve_lsp.settings.value_types import BadValue, value_type

_KINDS = {one.name: one.kind for one in SETTINGS}


class TaskConfig:
    """A config with dotted keys, such as `islands.num_islands`. Null and "" mean unset."""

    def __init__(
        self, file: Path | None, table: Mapping[Any, Any], repeated: Iterable[str] = ()
    ) -> None:
        self.file = file
        self.table = table
        self.warnings = [f"`{key}` is set twice in {file}. The last counts." for key in repeated]
        self._used: set[str] = set()

    @classmethod
    def read(cls, file: Path | None) -> "TaskConfig":
        if file is None:
            return cls(None, {})
        table, repeated = _parsed(file)
        if not isinstance(table, dict):
            raise BadInput(f"{file} must hold keys with their values. Correct it.")
        return cls(file, table, repeated)

    def get(self, key: str, annotation: object, default: Any = None) -> Any:
        kind, value = value_type(annotation), self.peek(key)
        self._used.add(key)
        if is_unset(value):
            return default
        try:
            return kind.parse(value)
        except BadValue:
            problem = f"is {reprlib.repr(value)}, but must be {kind.expected}"
            raise self.error(key, problem) from None

    def tuning(self, key: str, annotation: object) -> Any:
        """Reads a key that only tunes the search. A number outside our range gives a warning.

        The other tools check no ranges, and configs use a number such as -1 to turn a feature off.
        """
        try:
            return self.get(key, annotation)
        except BadInput as error:
            if type(self.peek(key)) not in (int, float):
                raise
            self.warnings.append(f"{error} It has no effect.")
            return None

    def peek(self, key: str) -> object:
        """Returns a key's raw value, without counting the key as used."""
        group, _, name = key.rpartition(".")
        table = self.table.get(group) if group else self.table
        if not isinstance(table, dict | None):
            raise self.error(group, "must hold keys with their values")
        return table.get(name) if table else None

    def error(self, key: str, problem: str) -> BadInput:
        return BadInput(f"`{key}` in {self.file} {problem}.")

    def settings(self, names: Mapping[str, str]) -> dict[str, Any]:
        """Reads settings by `names`, which maps each key to a setting or to `search.OPTION`."""
        values: dict[str, Any] = {"search": {}}
        for key, ours in names.items():
            option = ours.removeprefix("search.")
            table, kinds = (values, _KINDS) if option == ours else (values["search"], OPTIONS)
            read = self.get if option == ours else self.tuning
            if (value := read(key, kinds[option].annotation)) is not None:
                table[option] = value
        return values

    def unused_keys(self) -> Iterator[str]:
        """Yields the keys that were never read. A wholly unused group is named as one key."""
        for key, value in self.table.items():
            if isinstance(value, dict) and any(one.startswith(f"{key}.") for one in self._used):
                names = [f"{key}.{name}" for name in value]
                unused = [name for name in names if name not in self._used]
                yield from [str(key)] if unused and unused == names else unused
            elif key not in self._used and value is not None:
                yield str(key)


def _parsed(file: Path) -> tuple[object, list[str]]:
    """The file's value, and the keys that a table in it has twice, which parsers pass over."""
    import yaml  # The import is slow, and few runs need it.

    form = "JSON" if file.suffix.lower() == ".json" else "YAML"
    data, repeated = b"", list[str]()

    def note_repeats(keys: Iterable[str]) -> None:
        repeated.extend(key for key, count in Counter(keys).items() if count > 1 and key != "<<")

    def json_table(pairs: list[tuple[str, object]]) -> dict[str, object]:
        note_repeats(key for key, _ in pairs)
        return dict(pairs)

    class Loader(yaml.SafeLoader):
        def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
            node = super().compose_mapping_node(anchor)
            note_repeats(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
            return node

    try:
        if file.stat().st_size > limits.SOURCE_BYTES:
            raise ValueError(f"it is larger than {limits.SOURCE_BYTES // limits.MB} MB")
        data = file.read_bytes()
        if form == "JSON":
            return json.loads(data, object_pairs_hook=json_table), repeated
        return yaml.load(data, Loader) or {}, repeated
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}. Make it readable.") from None
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = f"{error.problem}{line}"
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        problem = str(error)
    remedy = syntax_remedy(problem, data)
    raise BadInput(f"Cannot read {file} as {form}: {one_line(problem, 200)}. {remedy}")
