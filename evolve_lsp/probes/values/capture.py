"""Turns objects into a table. It copes with cycles, and with classes that pickle cannot."""

from __future__ import annotations

import copyreg
from collections import OrderedDict, defaultdict, deque
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType, SimpleNamespace

from ..protocol.table import PLAIN, Link, Row, Table, Tag, is_rich_atom
from . import arrays, classes
from .names import NameResolver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_LONGEST_RANGE = 100_000
_UNDESCRIBED: Row = ("opaque", None, None, [], None)


class TooLarge(Exception):
    """The values would make a table with more entries than its limit."""


class Capture:
    """Builds one table. A subclass says what becomes of iterators, functions and the uncopyable."""

    def __init__(self, names: NameResolver, limit: int) -> None:
        self.names = names
        self._room = limit
        self._rows: Table = [_UNDESCRIBED]
        self._links: dict[int, Link] = {}
        # Holding each object also keeps its id from being used again.
        self._queue: list[tuple[int, object]] = []
        self._done = 0

    def table(self, root: Row) -> Table:
        self.flush()
        self._rows[0] = root
        return self._rows

    def flush(self) -> None:
        """Describes what was added, as it is now."""
        while self._done < len(self._queue):
            index, value = self._queue[self._done]
            self._done += 1
            self._rows[index] = self.describe(value)

    def add(self, value: object) -> object:
        if type(value) in PLAIN:
            return value
        link = self._links.get(id(value))
        if link is None:
            if is_rich_atom(value):
                return value
            link = self._links[id(value)] = self.append(_UNDESCRIBED)
            self._queue.append((link[0], value))
        return link

    def append(self, row: Row) -> Link:
        self._rows.append(row)
        return (len(self._rows) - 1,)

    def spend(self, entries: int) -> None:
        self._room -= entries
        if self._room < 0:
            raise TooLarge

    def _has(self, value: object) -> bool:
        return id(value) in self._links

    def row(
        self,
        kind: str,
        tag: Tag,
        keys: Iterable[object] | None = None,
        items: Iterable[object] = (),
        extra: object = None,
    ) -> Row:
        members = list(items)
        self.spend(len(members) + 1)
        add = self.add
        labels = None if keys is None else [add(key) for key in keys]
        return kind, tag, labels, [add(member) for member in members], add(extra)

    def describe(self, value: Any) -> Row:
        kind: type = type(value)
        if kind in classes.CONTAINERS:
            return self._container(value, kind, None)
        if kind in _VIEWS or (kind is range and len(value[: _LONGEST_RANGE + 1]) <= _LONGEST_RANGE):
            return self.row("view", kind.__name__, None, value)
        if kind is CellType:
            return self.row("cell", None, None, cell_contents(value))
        row = self._by_name(value) or arrays.describe(value, self.row, self._has)
        return row or self._instance(value)

    def _by_name(self, value: Any) -> Row | None:
        kind = type(value)
        if issubclass(kind, (type, ModuleType, FunctionType, BuiltinFunctionType)):
            place = self.names.of_definition(value)
            return self.row("ref", (*place, ())) if place else None
        members = getattr(kind, "_member_map_", None)
        if isinstance(members, dict) and value._name_ in members:
            place = self.class_name(kind)
            return self.row("ref", (place[0], f"{place[1]}.{value._name_}", tuple(members)[:20]))
        return None

    def _instance(self, value: Any) -> Row:
        kind: type = type(value)
        if kind is FunctionType:
            return self.function(value)
        if issubclass(kind, (type, ModuleType)):
            return self.uncopyable(value)
        if classes.is_iterator(kind) and (row := self.iterator(value)):
            return row
        if hasattr(kind, "n_sequence_fields"):  # A tuple of C's, such as `struct_time`.
            return self._reduced(value) if "__new__" in vars(kind) else self.uncopyable(value)
        base = classes.container_of(kind)
        is_ours = self.names.is_project(kind.__module__)
        is_plain = classes.is_pure_python(kind) and (is_ours or not classes.has_own_pickling(kind))
        if not (base or is_plain or kind is SimpleNamespace):
            return self._reduced(value)
        place = self.class_name(kind)
        if base is tuple and isinstance(getattr(kind, "_fields", None), tuple):
            state = classes.state_of(value) or None
            return self.row("object", (*place, "record frozen"), value._fields, value, state)
        return self._container(value, base, place) if base else self._object(value, place)

    def _object(self, value: object, place: tuple[str, str]) -> Row:
        kind: type = type(value)
        state = classes.state_of(value)
        fields = classes.fields_of(kind)
        is_record = kind is SimpleNamespace or all(name.lstrip("_") in fields for name in state)
        traits = "record " * is_record + "frozen" * classes.is_frozen(kind)
        free = tuple(name for name in state if is_record or name.lstrip("_") in fields)
        return self.row("object", (*place, traits.strip(), free), state, state.values())

    def _container(self, value: Any, base: Any, place: tuple[str, str] | None) -> Row:
        state = classes.state_of(value) if place else {}
        if isinstance(value, defaultdict):
            state["default_factory"] = value.default_factory
        if base is deque and value.maxlen is not None:
            state["maxlen"] = value.maxlen
        if base is not dict:
            return self.row(base.__name__, place, None, base.__iter__(value), state or None)
        keys = list(ordered_base(type(value)).keys(value))
        items = [dict.__getitem__(value, key) for key in keys]
        return self.row("dict", place, keys, items, state or None)

    def _reduced(self, value: object) -> Row:
        """Describes an object by the recipe that it gives to pickle."""
        kind = type(value)
        if kind.__module__ == "_thread" and kind.__name__ in ("lock", "RLock"):
            is_free = "unlocked" in repr(value)
            return self.row("lock", kind.__name__) if is_free else self.uncopyable(value)
        try:
            reducer = copyreg.dispatch_table.get(kind)
            recipe = reducer(value) if reducer else kind.__reduce_ex__(value, 4)
        except Exception:  # noqa: BLE001 - foreign code, which may refuse in any way
            return self.uncopyable(value)
        if isinstance(recipe, str):
            module = getattr(value, "__module__", None) or kind.__module__
            return self.row("ref", (module, recipe, ()))
        make, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        parts = [make, arguments, state, items and list(items), pairs and list(pairs)]
        return self.row("reduced", kind.__name__, None, parts)

    def class_name(self, kind: type) -> tuple[str, str]:
        raise NotImplementedError

    def iterator(self, value: Iterator[object]) -> Row | None:
        raise NotImplementedError

    def function(self, value: FunctionType) -> Row:
        raise NotImplementedError

    def uncopyable(self, value: object) -> Row:
        raise NotImplementedError


def ordered_base(kind: type) -> Any:
    """Returns the class, written in C, that knows the order of such a dictionary."""
    return OrderedDict if issubclass(kind, OrderedDict) else dict


def cell_contents(cell: CellType) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []
