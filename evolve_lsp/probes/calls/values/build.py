"""Turns a table into new objects. Only a history runs code of the project."""

from __future__ import annotations

import _thread
import builtins
import marshal
import sys
from collections import deque
from types import CellType, FunctionType

from . import arrays, classes, props
from .capture import ordered_base
from .names import resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .table import Table

DEEPEST = 10_000
_BASES: dict[str, Any] = {base.__name__: base for base in classes.CONTAINERS}


class Made:
    """Stands for what an earlier step of the same case returned."""

    def __init__(self, step: int, part: int | None) -> None:
        self.step = step
        self.part = part


class Step:
    """One call. `how` is `entry`, `method`, `static`, `get`, `set` or `result`."""

    def __init__(self, tag: Any, names: list[str], values: list[Any], scope: Any) -> None:
        self.how, self.name, positional, self.number = tag
        self.names, self.values = names, values
        self.args = values[:positional]
        self.kwargs = dict(zip(map(sys.intern, names[positional:]), values[positional:]))
        self.scope = scope
        """A namespace of the globals that the tests had changed, or None."""


class Builder:
    def __init__(self, table: Table, live: Sequence[Any] = ()) -> None:
        self._table = table
        self._live = live
        self._built: dict[int, Any] = {}
        self.kept: list[Any] = []
        """What was looked up and not built."""
        self.names: dict[int, Any] = {}
        """By id, the name under which each of those was found."""
        self.functions: list[Any] = []
        self.objects: list[Any] = []
        self.has_files = False
        self.iterators: list[Any] = []
        self.set_type: Any = None
        """Takes the place of `set` and `frozenset`."""

    def steps(self) -> list[Step]:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, DEEPEST))
        try:
            return self._all(self._table[0][3])
        finally:
            sys.setrecursionlimit(limit)

    def _all(self, values: list[Any]) -> list[Any]:
        return [self._row(each[0]) if type(each) is tuple else each for each in values]

    def _one(self, value: Any) -> Any:
        return self._row(value[0]) if type(value) is tuple else value

    def _row(self, index: int) -> Any:
        if index in self._built:
            return self._built[index]
        kind, tag, keys, items, extra = self._table[index]
        if kind in _BASES:
            made = self._container(index, _BASES[kind], tag, keys, items, extra)
        elif kind == "object":
            made = self._object(index, tag, keys, items)
        elif kind == "cell":
            made = self._built[index] = CellType()
            for value in self._all(items):
                made.cell_contents = value
        elif kind == "function":
            made = self._function(index, tag, keys, items, extra)
        elif kind == "reduced":
            made = self._reduced(index, items)
        else:
            made = self._leaf(kind, tag, keys and self._all(keys), self._all(items), extra)
        return self._built.setdefault(index, made)

    def _find(self, module: str, path: str) -> Any:
        """No module means a class that only the tests' process has, or a member of one."""
        if module:
            return resolve(module, path)
        known = {each.__qualname__: each for each in self._live if isinstance(each, type)}
        owner, _, member = path.rpartition(".")
        return known[path] if path in known else getattr(known[owner], member)

    def _leaf(self, kind: str, tag: Any, keys: Any, items: list[Any], extra: Any) -> Any:
        if kind == "step":
            return Step(tag, keys, items, self._one(extra))
        if kind in ("ref", "live"):
            self.kept.append(self._find(*tag[:2]) if kind == "ref" else self._live[tag[0]])
            if kind == "ref":
                self.names[id(self.kept[-1])] = tag
            return self.kept[-1]
        if kind in props.KINDS:
            self.has_files |= kind == "file"
            return props.build(kind, tag, keys, items)
        if kind in ("call", "history"):
            return (
                Step(("method", *tag, 0), keys, items, None)
                if kind == "call"
                else _lived(tag, *items)
            )
        if kind == "iter":
            self.iterators.append(props.async_items(items) if tag else iter(items))
            return self.iterators[-1]
        if kind == "view":
            return _view(tag, items)
        if kind == "lock":
            return _thread.RLock() if tag == "RLock" else _thread.allocate_lock()
        if kind == "made":
            return Made(*tag)
        return arrays.build(kind, tag, keys, items, self._one(extra))

    def _container(
        self, index: int, base: Any, tag: Any, keys: Any, items: list[Any], extra: Any
    ) -> Any:
        kind = self._find(*tag) if tag else base
        if self.set_type and kind in (set, frozenset):
            kind = self.set_type[kind]
        if base in (tuple, frozenset):
            made = self._built.setdefault(index, base.__new__(kind, self._all(items)))
        else:
            base = ordered_base(kind) if base is dict else base
            made = self._built[index] = base.__new__(kind)
        state = dict(self._one(extra) or {})
        if base is deque:
            deque.__init__(made, self._all(items), state.pop("maxlen", None))
        elif keys is not None:
            for key, value in zip(self._all(keys), self._all(items)):
                base.__setitem__(made, key, value)
        elif base not in (tuple, frozenset):
            base.__init__(made, self._all(items))
        for name, value in state.items():
            object.__setattr__(made, name, value)
        return made

    def _object(self, index: int, tag: Any, keys: list[str], items: list[Any]) -> Any:
        kind = self._find(*tag[:2])
        if issubclass(kind, tuple):
            return tuple.__new__(kind, self._all(items))
        new = object.__new__ if classes.is_pure_python(kind) else kind.__new__
        made = self._built[index] = new(kind)
        _set_state(made, dict(zip(keys, self._all(items))))
        self.objects.append(made)
        return made

    def _function(self, index: int, tag: Any, keys: list[str], items: list[Any], extra: Any) -> Any:
        scope: dict[str, Any] = {"__builtins__": builtins, "__name__": tag[1]}
        defaults, keyword_defaults, cells = self._one(extra)
        made = FunctionType(marshal.loads(tag[2]), scope, None, defaults, cells)
        made.__kwdefaults__ = keyword_defaults
        self.functions.append(self._built.setdefault(index, made))
        scope.update(zip(keys, self._all(items)))
        return made

    def _reduced(self, index: int, parts: list[Any]) -> Any:
        make, arguments = self._all(parts[:2])
        made = self._built[index] = make(*arguments)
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


def _lived(place: tuple[str, str], first: Step, calls: list[Step]) -> Any:
    """An object with this history. A call that it refuses is one that a caller could make too."""
    made = resolve(*place)(*first.args, **first.kwargs)
    for call in calls:
        try:
            getattr(made, call.name)(*call.args, **call.kwargs)
        except (ValueError, LookupError):
            continue
    return made


def _set_state(made: Any, state: dict[str, Any]) -> None:
    slots = classes.slots_of(type(made))  # type: ignore[arg-type]
    for name, value in state.items():
        if name in slots:
            slots[name].__set__(made, value)
        else:
            object.__getattribute__(made, "__dict__")[sys.intern(name)] = value


def _view(name: str, items: list[Any]) -> Any:
    if name == "dict_keys":
        return dict.fromkeys(items).keys()
    if name == "dict_values":
        return dict(enumerate(items)).values()
    if name == "dict_items":
        return dict(items).items()
    step = (items[1] - items[0] if items[1:] else 0) or 1
    span = range(items[0], items[0] + step * len(items), step) if items else range(0)
    return span if list(span) == items else items
