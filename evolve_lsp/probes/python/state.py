"""What outlives a call: the module's globals, and all that hangs from them."""

from __future__ import annotations

import sys
from collections import deque
from types import CellType, FunctionType, ModuleType

from ..protocol.table import PLAIN
from ..values import classes
from ..values.capture import cell_contents, ordered_base
from ..values.names import NameResolver, attributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from functools import _lru_cache_wrapper
    from typing import Any

    _Namespace = tuple[str, "type | None", Mapping[str, object], dict[str, object]]

_MOST_PLACES = 3_000
_MOST_MEMBERS = 300_000
_MISSING = object()
_HOLDERS = ("types", "collections", "weakref", "_thread", "argparse")


class StateSnapshot:
    """A copy of the module's state, against which changes are found and undone."""

    def __init__(self, scope: dict[str, object], entry: object, names: NameResolver) -> None:
        self._names = names
        self._room = _MOST_MEMBERS
        self._namespaces: list[_Namespace] = []
        self._containers: list[tuple[str, object, type, object]] = []
        self._cells: list[tuple[str, CellType, list[object]]] = []
        self._caches: list[tuple[str, _lru_cache_wrapper[object], int]] = []
        self.paths: dict[int, str] = {}
        """The path of every mutable object that a result could share with the state, by id."""
        self._walk(scope, entry)
        for module in ("builtins", "time"):
            self._add_namespace(f"{module}.", None, vars(sys.modules[module]))

    def _walk(self, scope: dict[str, object], entry: object) -> None:
        self._module = scope["__name__"]
        pending = [(getattr(entry, "__qualname__", "target"), entry)]
        pending += self._add_namespace("", None, scope)
        seen = {id(scope), id(vars(sys.modules["builtins"]))}  # Both are watched as namespaces.
        for path, value in pending:
            if type(value) not in PLAIN and id(value) not in seen and len(seen) < _MOST_PLACES:
                seen.add(id(value))
                pending += self._visit(path, value)

    def _visit(self, path: str, value: Any) -> list[tuple[str, object]]:
        kind = type(value)
        if kind is FunctionType:
            return self._add_function(path, value)
        if _is_cache(value):
            self._caches.append((path, value, value.cache_info().misses))
            return [(path, value.__wrapped__)]
        if issubclass(kind, (staticmethod, classmethod, property)):
            return [(path, getattr(value, "__func__", None) or getattr(value, "fget", None))]
        if issubclass(kind, (type, ModuleType)):
            return self._add_definition(path, value)
        if base := classes.container_of(kind):
            return self._add_container(path, value, base)
        if self._names.is_project(kind.__module__) or kind.__module__ in _HOLDERS:
            if attributes(value) and not classes.is_frozen(kind):
                self.paths[id(value)] = path
            return self._add_namespace(f"{path}.", None, attributes(value))
        return []

    def _add_definition(self, path: str, value: type | ModuleType) -> list[tuple[str, object]]:
        owner = value if isinstance(value, type) else None
        if not self._names.is_project(value.__name__ if owner is None else value.__module__):
            return []
        members = self._add_namespace(f"{path}.", owner, vars(value))
        if owner is not None and value.__module__ == self._module:
            return members
        # Of other modules only the data is watched, or the whole project would be.
        data = [pair for pair in members if not callable(pair[1]) or _is_cache(pair[1])]
        return [] if "." in path else data[:200]

    def _add_function(self, path: str, function: FunctionType) -> list[tuple[str, object]]:
        if not self._names.is_project(function.__module__):
            return []
        found = self._add_namespace(f"{path}.", None, function.__dict__)
        # A decorator from elsewhere may finish its wrapper on the first call, and for good.
        if function.__globals__.get("__name__") != self._module:
            self._namespaces.pop()
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        found += [(f"a default argument of {path}", value) for value in defaults]
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            self._cells.append((f"{path}.{name}", cell, cell_contents(cell)))
            found += [(f"{path}.{name}", value) for value in cell_contents(cell)]
        if function.__module__ != self._module:
            used = ((name, function.__globals__.get(name)) for name in function.__code__.co_names)
            found += [(f"{function.__module__}.{n}", v) for n, v in used if not callable(v)]
        return found

    def _add_namespace(
        self, prefix: str, owner: type | None, space: Mapping[str, object]
    ) -> list[tuple[str, object]]:
        self._namespaces.append((prefix, owner, space, dict(space)))
        return [(prefix + str(name), value) for name, value in space.items() if _is_own(name)]

    def _add_container(self, path: str, value: Any, base: Any) -> list[tuple[str, object]]:
        self._room -= base.__len__(value)
        if self._room < 0:
            self._room += base.__len__(value)
            return []
        if base not in (tuple, frozenset):
            self.paths[id(value)] = path
            self._containers.append((path, value, base, _copy(value, base)))
        members = dict.values(value) if base is dict else base.__iter__(value)
        return [(f"{path}[…]", member) for member in members if type(member) not in PLAIN]

    def changes(self) -> dict[str, object]:
        """Returns the present value of all that differs from the snapshot, by path."""
        found: dict[str, object] = {}
        for prefix, _, space, saved in self._namespaces:
            for name in _changed_names(space, saved):
                found[prefix + name] = space.get(name)
        for path, value, base, contents in self._containers:
            if not _same(base.__eq__, value, contents):
                found[path] = _copy(value, base)
        for path, cell, before in self._cells:
            if not _same(list.__eq__, cell_contents(cell), before):
                found[path] = cell_contents(cell)
        for path, cached, misses in self._caches:
            if cached.cache_info().misses != misses:
                found[f"the cache of {path}"] = None
        return found

    def restore(self, is_wanted: Callable[[str], bool] = bool) -> None:
        for prefix, owner, space, saved in self._namespaces:
            for name in _changed_names(space, saved):
                if is_wanted(prefix + name):
                    _put_back(owner, space, name, saved.get(name, _MISSING))
        for path, value, base, contents in self._containers:
            if not _same(base.__eq__, value, contents) and is_wanted(path):
                _refill(value, base, contents)
        for path, cell, before in self._cells:
            if before and is_wanted(path):
                cell.cell_contents = before[0]
        for at, (path, cached, misses) in enumerate(self._caches):
            if cached.cache_info().misses != misses and is_wanted(f"the cache of {path}"):
                cached.cache_clear()
                self._caches[at] = (path, cached, 0)

    def known_paths(self) -> set[str]:
        paths = {*self.paths.values(), *(f"the cache of {path}" for path, _, _ in self._caches)}
        for prefix, _, _, saved in self._namespaces[:-2]:
            paths.update(prefix + str(name) for name in saved)
        return paths | {path for path, _, _ in self._cells}


def _is_own(name: object) -> bool:
    return isinstance(name, str) and not name[:2] == name[-2:] == "__"


def _is_cache(value: object) -> bool:
    return type(value).__name__ == "_lru_cache_wrapper"


def _copy(value: object, base: Any) -> object:
    if base is dict:
        return dict(ordered_base(type(value)).items(value))
    return base(base.__iter__(value))


def _same(equal: Callable[..., object], value: object, saved: object) -> bool:
    try:
        return equal(value, saved) is True
    except Exception:  # noqa: BLE001 - a member was replaced by one that will not be compared
        return False


def _changed_names(space: Mapping[str, object], saved: dict[str, object]) -> list[str]:
    if _same(dict.__eq__, space if type(space) is dict else dict(space), saved):
        return []
    return sorted(
        name
        for name in space.keys() | saved.keys()
        if space.get(name, _MISSING) is not saved.get(name, _MISSING) and _is_own(name)
        # Importing a submodule adds its name to the package.
        if type(space.get(name)) is not ModuleType
    )


def _put_back(owner: type | None, space: Any, name: str, value: object) -> None:
    if owner is None and value is _MISSING:
        del space[name]
    elif owner is None:
        space[name] = value
    elif value is _MISSING:
        type.__delattr__(owner, name)
    else:
        type.__setattr__(owner, name, value)


def _refill(value: object, base: Any, saved: object) -> None:
    base = ordered_base(type(value)) if base is dict else base
    base.clear(value)
    (base.extend if base in (list, deque, bytearray) else base.update)(value, saved)
