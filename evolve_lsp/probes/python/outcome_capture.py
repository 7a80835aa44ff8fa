"""Captures all that a case returned and did, for comparison. It never refuses a value."""

from __future__ import annotations

import io
import re
from functools import cached_property
from operator import length_hint
from types import AsyncGeneratorType

from ..protocol import table
from ..protocol.table import PLAIN, Link, PackedTable, Row, Table
from ..values import classes, fixtures
from ..values.build import CallStep, CaseBuilder, EarlierResult
from ..values.capture import Capture
from ..values.names import attributes
from . import orms
from .calling import Drained, Raised, drain
from .target import LoadedTarget

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import FunctionType
    from typing import Any

_NESTED = 0x10
_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")


class OutcomeCapture(Capture):
    def __init__(
        self, target: LoadedTarget, builders: list[CaseBuilder], take: int, limit: int
    ) -> None:
        super().__init__(target.names, limit)
        self._target = target
        self._builders = builders
        self._take = take
        self._parts: list[Link] = []
        self.closures: list[FunctionType] = []
        """The functions that the calls made, and left where a caller can reach them."""
        self._attached: set[int] = set()
        """The ids of those functions' public attributes, such as a decorator's `cache_info`."""
        self._given = {id(each) for one in builders for each in (*one.iterators, *one.functions)}
        self._given.update(map(id, target.live))
        self._named = {key: tag for one in builders for key, tag in one.ref_tags.items()}
        # The two versions' processes have different temporary files.
        self._paths = {
            str(each): at
            for at, each in enumerate(target.live)
            if isinstance(each, str) or hasattr(type(each), "__fspath__")
        }
        self._has_files = any(one.has_files for one in builders)
        if not self._paths and not self._has_files:
            self.add = super().add  # type: ignore[method-assign]  # for speed

    def add(self, value: object) -> object:
        is_path = type(value) is str or (type(value) not in PLAIN and hasattr(type(value), "parts"))
        if is_path and str(value) in self._paths:
            return f"<the tests' file {self._paths[str(value)]}>"
        if is_path and self._has_files and fixtures.given_folder() in str(value):
            return str(value).replace(fixtures.given_folder(), "")
        return super().add(value)

    def take_in(self, steps: list[CallStep], results: list[object]) -> None:
        """Captures results and arguments. Draining an iterator may run the target's code."""
        self._parts.append(self.append(self.row("results", None, None, results)))
        self.flush()
        rows = (self.row("arguments", None, step.names, step.values) for step in steps)
        self._parts.append(self.append(("steps", None, None, [*map(self.append, rows)], None)))
        self.flush()

    def take_state(self) -> None:
        state = self._target.state.changes()
        self._parts.append(self.append(self.row("state", None, state, state.values())))
        self.flush()

    def outcome(self, effects: dict[str, object]) -> Table:
        """Returns a table of the results, the arguments afterwards, the state and the effects."""
        heard = self.append(self.row("effects", None, effects, effects.values()))
        return self.table(("outcome", None, None, [*self._parts, heard], None))

    def packed(self, kind: str, keys: list[str] | None, items: Iterable[object]) -> PackedTable:
        """Returns a table of just these items."""
        return table.dumps(self.table(self.row(kind, None, keys, items)))

    def describe(self, value: Any) -> Row:
        kind, target = type(value), self._target
        if path := target.state.paths.get(id(value)):
            return self.row("shared", path)
        if kind is Drained:
            return self.row("iter", None, None, value.items, value.end)
        if kind is Raised:
            tag, members = (type(value.error).__name__,), attributes(value.error).items()
            fields = {n: v for n, v in members if n[0] != "_" and type(v) is not str}
            return self.row("raised", tag, None, [_message(value.error)], fields or None)
        if fixtures.is_mock(value):
            return self.row("mock", "Mock", ["calls"], [fixtures.commands_to(value)])
        if kind in (io.StringIO, io.BytesIO):
            return self.row("stream", None, None, [fixtures.stream_contents(value)])
        if kind.__module__ == "builtins" and isinstance(value, (set, frozenset)):
            return self._set(value)
        if kind is AsyncGeneratorType:
            return self.row("opaque", "async iterator")
        if value is ...:
            return self.row("opaque", "more")
        if kind is EarlierResult:
            return self.row("made", (value.step, value.part))
        if kind is target.entry:
            return self._public_view(value)
        if ref := self._named.get(id(value)):
            return self.row("ref", ref)
        return self._of_database(value) or self._of_pattern(value) or super().describe(value)

    def _set(self, value: Any) -> Row:
        base: Any = set if isinstance(value, set) else frozenset  # It may be a shuffled set.
        members = list(base.__iter__(value))
        if not PLAIN.issuperset(map(type, members)):
            members.sort(key=self._position)
        return self.row(base.__name__, None, None, members)

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {key: at for one in self._builders for key, at in one.positions().items()}

    def _position(self, member: object) -> float:
        """Orders a set's members as the case does, since their addresses differ in each process."""
        if link := self._links.get(id(member)):
            return self._positions.get(id(member), -1 / link[0])
        return self._positions.get(id(member), -2)

    def _of_database(self, value: Any) -> Row | None:
        """Describes an ORM's object by its data, and not by how that was loaded."""
        kind = type(value)
        role = orms.role_of(kind)
        if role == "handle" or (role == "query" and id(value) in self._given):
            return self.row("opaque", kind.__name__)
        if role == "query":
            return self.row("tuple", self.class_name(kind), None, value)
        if role == "row":
            return self._container(orms.row_contents(value), dict, self.class_name(kind))
        if role != "record" or not orms.is_stored(value):
            return None
        view = _read(value, orms.public_names(value))
        # Whether two rows' objects are one depends on how they were fetched.
        return self.row("object", (*self.class_name(kind), "frozen"), view, view.values())

    def _of_pattern(self, value: Any) -> Row | None:
        """Describes another engine's pattern by its source. What it compiles to may vary."""
        kind = type(value)
        is_pattern = all(hasattr(kind, name) for name in ("fullmatch", "pattern", "flags"))
        if not is_pattern or kind is re.Pattern or self.names.is_project(kind.__module__):
            return None
        source = (value.pattern, value.flags)
        return self.row("reduced", f"{kind.__module__}.{kind.__name__}", None, [None, source])

    def _public_view(self, instance: object) -> Row:
        """Describes an instance by what other code reads, since a rewrite may change the rest."""
        view = _read(instance, self._target.config["watched"])
        return self.row("object", ("", type(instance).__name__, ""), view, view.values())

    def class_name(self, kind: type) -> tuple[str, str]:
        return kind.__module__, kind.__qualname__

    def iterator(self, value: Iterator[object]) -> Row | None:
        if classes.is_pure_python(type(value)):
            return None
        if id(value) in self._given:
            return self.row("rest", "iterator", None, [length_hint(value)])
        return self.describe(drain(value, self._take))

    def function(self, value: FunctionType) -> Row:
        if id(value) not in self._given:
            is_ours = value.__globals__ is self._target.module.scope or id(value) in self._attached
            self.closures += [value] * bool(is_ours and value.__code__.co_flags & _NESTED)
            public = {name: each for name, each in sorted(vars(value).items()) if name[0] != "_"}
            self._attached.update(map(id, public.values()))
            return self.row("opaque", "function", public or None, public.values())
        # A callback's effects show in the variables that it holds.
        held = {name: each for name, each in value.__globals__.items() if name[:2] != "__"}
        held.update(zip(value.__code__.co_freevars, value.__closure__ or ()))
        return self.row("function", (value.__name__,), held, held.values())

    def uncopyable(self, value: Any) -> Row:
        databases = self._target.databases
        is_connection = type(value).__module__ == "sqlite3" and hasattr(value, "iterdump")
        if is_connection and not (databases and databases.holds(value)):
            contents = (list(value.iterdump()), {"is_uncommitted": value.in_transaction})
            return self.row("reduced", "database", None, [None, contents])
        kind = value if isinstance(value, type) else type(value)
        return self.row("opaque", kind.__name__)


def _read(instance: object, names: list[str]) -> dict[str, object]:
    view: dict[str, object] = {}
    for name in names:
        try:
            view[name] = repr(instance) if name == "__repr__" else getattr(instance, name)
        except Exception as error:  # noqa: BLE001 - what it raises is its behaviour
            view[name] = Raised(error)
    return view


def _message(error: BaseException) -> str:
    try:
        text = str(error.args[0]) if len(error.args) == 1 else str(error)
        return _ADDRESS.sub("", text[:300])
    except Exception:  # noqa: BLE001 - foreign code
        return ""
