"""Turns a table into new objects. Only a history runs code of the project."""

from __future__ import annotations

import _thread
import builtins
import marshal
import sys
from collections import deque
from types import CellType, FunctionType

from ..protocol.table import Row, Table, Tag
from . import arrays, classes, fixtures
from .capture import ordered_base
from .names import resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

DEEPEST = 10_000
_BASES = {base.__name__: base for base in classes.CONTAINERS}


class EarlierResult:
    """Stands for what an earlier step of the same case returned, or for one part of that.

    A part is an index, or the name of a class and a position among its objects in the result.
    """

    def __init__(self, step: int, part: int | tuple[str, int] | None) -> None:
        self.step = step
        self.part = part


class CallStep:
    """One call, with its arguments built. `StepTag` in `nodes` explains the tag."""

    def __init__(
        self, tag: tuple[str, str, int, int], names: list[str], values: list[object], scope: object
    ) -> None:
        self.how, self.name, positional, self.number = tag
        self.names, self.values = names, values
        self.args = values[:positional]
        self.kwargs = dict(zip(map(sys.intern, names[positional:]), values[positional:]))
        self.scope = scope
        """A namespace of the globals that the tests had changed, or None."""


class CaseBuilder:
    def __init__(self, table: Table, live: Sequence[object] = ()) -> None:
        self._table = table
        self._live = live
        self._built: dict[int, object] = {}
        self.steps: list[CallStep] = []
        self.kept: list[object] = []
        """The values that were looked up and not built."""
        self.ref_tags: dict[int, Tag] = {}
        """The tag under which each imported value was found, by id."""
        self.functions: list[object] = []
        self.objects: list[object] = []
        self.has_files = False
        self.iterators: list[object] = []
        self.set_types: dict[type, type] = {}
        """The types that take the place of `set` and `frozenset`."""

    def build(self) -> list[CallStep]:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, DEEPEST))
        try:
            _, _, _, steps, _ = self._table[0]
            self.steps = self._all(steps)
        finally:
            sys.setrecursionlimit(limit)
        return self.steps

    def positions(self) -> dict[int, int]:
        """Returns the row from which each object was built, by the object's id."""
        return {id(made): index for index, made in self._built.items()}

    def _all(self, values: Sequence[object] | None) -> list[Any]:
        return [self._row(each[0]) if type(each) is tuple else each for each in values or ()]

    def _one(self, value: object) -> Any:
        return self._row(value[0]) if type(value) is tuple else value

    def _row(self, index: int) -> object:
        if index in self._built:
            return self._built[index]
        row = kind, tag, keys, items, extra = self._table[index]
        if kind in _BASES:
            made = self._container(index, _BASES[kind], row)
        elif kind == "object":
            made = self._object(index, row)
        elif kind == "cell":
            made = cell = self._built[index] = CellType()
            for value in self._all(items):
                cell.cell_contents = value
        elif kind == "function":
            made = self._function(index, row)
        elif kind == "reduced":
            made = self._reduced(index, items)
        else:
            made = self._leaf(kind, tag, self._all(keys), self._all(items), extra)
        return self._built.setdefault(index, made)

    def _find(self, module: str, path: str) -> Any:
        """Finds a value by name. Without a module, it is a live class or a member of one."""
        if module:
            return resolve(module, path)
        known = {each.__qualname__: each for each in self._live if isinstance(each, type)}
        owner, _, member = path.rpartition(".")
        return known[path] if path in known else getattr(known[owner], member)

    def _leaf(
        self, kind: str, tag: Tag, keys: list[str], items: list[Any], extra: object
    ) -> object:
        if kind == "step":
            return CallStep(tag, keys, items, self._one(extra))
        if kind in ("ref", "live"):
            self.kept.append(self._find(*tag[:2]) if kind == "ref" else self._live[tag[0]])
            if kind == "ref":
                self.ref_tags[id(self.kept[-1])] = tag
            return self.kept[-1]
        if kind in fixtures.KINDS:
            self.has_files |= kind == "file"
            return fixtures.build(kind, tag, keys, items)
        if kind == "call":
            name, positional = tag
            return CallStep(("method", name, positional, 0), keys, items, None)
        if kind == "history":
            return _replayed(tag, *items)
        if kind == "iter":
            self.iterators.append(fixtures.async_items(items) if tag else iter(items))
            return self.iterators[-1]
        if kind == "view":
            return _view(tag, items)
        if kind == "lock":
            return _thread.RLock() if tag == "RLock" else _thread.allocate_lock()
        if kind == "made":
            return EarlierResult(*tag)
        return arrays.build(kind, tag, keys, items, self._one(extra))

    def _container(self, index: int, base: Any, row: Row) -> object:
        _, tag, keys, items, extra = row
        kind = self._find(*tag) if tag else base
        if self.set_types and kind in (set, frozenset):
            kind = self.set_types[kind]
        if base in (tuple, frozenset):
            made = self._built.setdefault(index, base.__new__(kind, self._all(items)))
        else:
            base = ordered_base(kind) if base is dict else base
            made = self._built[index] = base.__new__(kind)
        state = dict(self._one(extra) or {})
        if isinstance(made, deque):
            deque.__init__(made, self._all(items), state.pop("maxlen", None))
        elif keys is not None:
            for key, value in zip(self._all(keys), self._all(items)):
                base.__setitem__(made, key, value)
        elif base not in (tuple, frozenset):
            base.__init__(made, self._all(items))
        for name, value in state.items():
            object.__setattr__(made, name, value)
        return made

    def _object(self, index: int, row: Row) -> object:
        _, tag, keys, items, extra = row
        kind = self._find(*tag[:2])
        if issubclass(kind, tuple):
            named = self._built.setdefault(index, tuple.__new__(kind, self._all(items)))
            _set_state(named, self._one(extra) or {})
            return named
        new = object.__new__ if classes.is_pure_python(kind) else kind.__new__
        made = self._built[index] = new(kind)
        _set_state(made, dict(zip(self._all(keys), self._all(items))))
        self.objects.append(made)
        return made

    def _function(self, index: int, row: Row) -> object:
        _, (_, module, code), keys, items, extra = row
        scope = {"__builtins__": builtins, "__name__": module}
        defaults, keyword_defaults, cells = self._one(extra)
        made = FunctionType(marshal.loads(code), scope, None, defaults, cells)
        made.__kwdefaults__ = keyword_defaults
        self.functions.append(self._built.setdefault(index, made))
        scope.update(zip(self._all(keys), self._all(items)))
        return made

    def _reduced(self, index: int, parts: list[object]) -> object:
        make, arguments = self._all(parts[:2])
        self._built[index] = made = make(*arguments)
        state, items, pairs = self._all(parts[2:])
        if state is not None and hasattr(type(made), "__setstate__"):
            made.__setstate__(state)
        elif state is not None:
            for part in state if isinstance(state, tuple) else (state,):
                _set_state(made, part or {})
        for item in items or ():
            made.append(item)
        for key, value in pairs or ():
            made[key] = value
        return made


def _replayed(owner: tuple[str, str], first: CallStep, calls: list[CallStep]) -> object:
    """Makes an object by its history. A call that it refuses is one that a caller could make."""
    made = resolve(*owner)(*first.args, **first.kwargs)
    for call in calls:
        try:
            getattr(made, call.name)(*call.args, **call.kwargs)
        except (ValueError, LookupError):
            continue
    return made


def _set_state(made: object, state: dict[str, object]) -> None:
    kind: type = type(made)
    slots = classes.slots_of(kind)
    for name, value in state.items():
        if name in slots:
            slots[name].__set__(made, value)
        else:
            object.__getattribute__(made, "__dict__")[sys.intern(name)] = value


def _view(name: str, items: list[Any]) -> object:
    if name == "dict_keys":
        return dict.fromkeys(items).keys()
    if name == "dict_values":
        return dict(enumerate(items)).values()
    if name == "dict_items":
        return dict(items).items()
    step = (items[1] - items[0] if items[1:] else 0) or 1
    span = range(items[0], items[0] + step * len(items), step) if items else range(0)
    return span if list(span) == items else items
