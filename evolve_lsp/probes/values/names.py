"""Finds things by name, and names for things, so that they keep their identity when copied."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from types import FunctionType, ModuleType

from ..protocol.table import LOCALS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DATA = (list, dict, set, frozenset, tuple, str, bytes, int, float, bool, type(None))


def attributes(value: object) -> dict[str, Any]:
    """Returns the object's own dictionary, without running any of its code."""
    try:
        found = object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return found if isinstance(found, dict) else {}


def resolve(module: str, path: str) -> Any:
    found = sys.modules.get(module) or import_module(module)
    if LOCALS in path:
        from .local_classes import defined

        test, _, inner = path.partition(LOCALS)
        name, _, path = inner.partition(".")
        found = defined(found, test + LOCALS + name)
    for part in filter(None, path.split(".")):
        found = getattr(found, part)
    return found


def module_name(file: str) -> str:
    """Names a file by the innermost folder that imports start from."""
    roots = [each for each in map(os.path.abspath, sys.path) if file.startswith(each + os.sep)]
    path = os.path.splitext(os.path.relpath(file, max(roots, key=len)))[0]
    return path.replace(os.sep, ".").removesuffix(".__init__")


def is_memo(path: str) -> bool:
    """Whether the name of some state says that it is a cache."""
    return any(word in path.lower() for word in ("cache", "memo"))


def is_test_file(path: str) -> bool:
    name = os.path.basename(path)
    return name.startswith(("test_", "tests.", "test.", "conftest.")) or name.endswith("_test.py")


class NameResolver:
    def __init__(self, root: str, main: str | None) -> None:
        """`main` is the name under which `__main__` can be imported, if it can."""
        self._root = os.path.realpath(root) + os.sep
        self._main = main
        self.unimportable: set[str] = set()
        self._is_project: dict[str, bool] = {}
        self._singletons: dict[int, tuple[object, str, str]] = {}
        self._scanned: set[str] = set()

    def is_project(self, module: object) -> bool:
        if not isinstance(module, str):
            return False
        if module not in self._is_project:
            file = os.path.realpath(attributes(sys.modules.get(module)).get("__file__") or "/")
            self._is_project[module] = file.startswith(self._root) and "-packages" not in file
        return self._is_project[module]

    def importable(self, module: str) -> str | None:
        if module == "__main__":
            return self._main
        return None if module in self.unimportable else module

    def of_definition(self, value: object) -> tuple[str, str] | None:
        """Finds the module and the path from which a class, function or module is imported."""
        path: str | None
        if isinstance(value, ModuleType):
            module, path = value.__name__, ""
        else:
            module, path = getattr(value, "__module__", ""), getattr(value, "__qualname__", None)
        if module not in sys.modules or not isinstance(path, str):
            return None
        if not (name := self.importable(module)):
            return None
        if self._leads_to(module, path, value):
            return name, path
        # A class that a call makes may be kept under another name than its own.
        scope = attributes(sys.modules[module]) if isinstance(value, type) else {}
        return next(((name, key) for key, each in list(scope.items()) if each is value), None)

    def _leads_to(self, module: str, path: str, value: object) -> bool:
        if LOCALS in path:
            file = getattr(sys.modules[module], "__file__", None) or ""
            if not (isinstance(value, type) and self.is_project(module) and is_test_file(file)):
                return False
            from .local_classes import can_define

            return can_define(sys.modules[module], path)
        try:
            return resolve(module, path) is value
        except AttributeError:
            return False

    def of_singleton(self, value: object) -> tuple[str, str] | None:
        """Finds where the project keeps this very object: a sentinel, say, or a kind of token."""
        if len(self._scanned) != len(sys.modules):
            for name in sys.modules.keys() - self._scanned:
                self._scan(name)
            self._scanned = set(sys.modules)
        found = self._singletons.get(id(value))
        return (found[1], found[2]) if found else None

    def _scan(self, module: str) -> None:
        scope = attributes(sys.modules[module])
        if module == "__main__" or not self.is_project(module) or is_test_file(scope["__file__"]):
            return
        pending = [(name, value) for name, value in list(scope.items()) if name[:2] != "__"]
        for path, value in pending:
            kind = type(value)
            if issubclass(kind, type):
                if value.__module__ == module and path == value.__qualname__:
                    pending += [(f"{path}.{n}", v) for n, v in vars(value).items() if n[:2] != "__"]
            elif kind not in (*_DATA, FunctionType, ModuleType) and not self._knows(value):
                self._singletons[id(value)] = (value, module, path)
                members = attributes(value).items()
                pending += [(f"{path}.{n}", v) for n, v in members if type(v) is kind]

    def _knows(self, value: object) -> bool:
        return id(value) in self._singletons or type(value).__module__ == "collections"
