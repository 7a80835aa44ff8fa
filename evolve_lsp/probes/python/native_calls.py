"""Finds calls into compiled libraries, whose inner state no comparison can see."""

from __future__ import annotations

import sys
from types import ModuleType

from ..values.names import attributes

_STATELESS = ("numpy", "pandas", "scipy")
_FOREIGN = ("ctypes", "_ctypes", "cffi", "_cffi_backend")


def native_callees(scope: dict[str, object], callees: list[str], root: str) -> list[str]:
    """Keeps the dotted names that lead to compiled code outside the standard library."""
    return [name for name in callees if _is_native(scope, name.split("."), root)]


def _is_native(scope: dict[str, object], parts: list[str], root: str) -> bool:
    value = scope.get(parts[0], sys.modules.get(parts[0]))
    for part in parts[1:]:
        if _is_library(value):
            return True
        value = attributes(value).get(part) if type(value) is ModuleType else None
    if _is_library(value):
        return True
    is_compiled = type(value).__name__ in (
        "builtin_function_or_method",
        "cython_function_or_method",
    )
    module = str(getattr(value, "__module__", "")) if is_compiled else ""
    file = attributes(sys.modules.get(module)).get("__file__") or ""
    is_installed = "-packages" in file or file.startswith(root)
    return is_installed and module.partition(".")[0] not in _STATELESS


def _is_library(value: object) -> bool:
    """Whether the value is a library, or a function of one, loaded by ctypes or cffi."""
    bases = (each for each in type(value).__mro__ if each.__module__.partition(".")[0] in _FOREIGN)
    return any(each.__name__ in ("CDLL", "CFuncPtr", "Lib", "FFILibrary") for each in bases)
