"""Defines again, in another process, a class that a test defines inside itself.

That works if the class uses none of the test's variables but its imports and other definitions.
"""

from __future__ import annotations

import ast
import contextlib
import symtable
import tokenize
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import Any

from ..protocol.table import LOCALS

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def can_define(module: ModuleType, path: str) -> bool:
    with contextlib.suppress(OSError, SyntaxError, AttributeError):
        return bool(_statements(module, path))
    return False


@cache
def defined(module: ModuleType, path: str) -> Any:
    """Returns the class of that qualified name. Raises `AttributeError` if it cannot be made."""
    test, _, name = path.partition(LOCALS)
    scope, done = _scope(module, test)
    for statement in _statements(module, path):
        if statement not in done:
            flags = getattr(scope.get("annotations"), "compiler_flag", 0)
            tree = ast.Module([statement], [])
            exec(compile(tree, str(module.__file__), "exec", flags, dont_inherit=True), scope)
            done.add(statement)
            if isinstance(statement, ast.ClassDef):
                scope[statement.name].__qualname__ = test + LOCALS + statement.name
    return scope[name]


@cache
def _scope(module: ModuleType, test: str) -> tuple[dict[str, Any], set[ast.stmt]]:
    """Returns the names that a test's classes share, and the statements that have been run."""
    return dict(vars(module)), set()


@cache
def _tree(module: ModuleType) -> ast.Module:
    with tokenize.open(str(module.__file__)) as file:
        return ast.parse(file.read())


@cache
def _statements(module: ModuleType, path: str) -> list[ast.stmt]:
    """Lists the class's definition and those that it needs, in the order of the source."""
    test, _, name = path.partition(LOCALS)
    function: Any = _tree(module)
    for part in test.split("."):
        function = _binding(function, part)
    outer = symtable.symtable(ast.unparse(function), "test", "exec").get_children()[-1]
    variables = {each.get_name() for each in outer.get_symbols() if each.is_local()}
    needed = [_binding(function, name)]
    for statement in needed:
        used = _globals_read(symtable.symtable(ast.unparse(statement), "class", "exec"))
        bindings = (_binding(function, each) for each in variables.intersection(used))
        needed += {each for each in bindings if each not in needed}
    return sorted(needed, key=lambda each: each.lineno)


def _binding(owner: Any, name: str) -> ast.stmt:
    """Finds the one definition or import of a name among a block's own statements."""
    found = [each for each in owner.body if name in _names_bound(each)]
    if len(found) != 1:
        raise AttributeError(name)
    statement: ast.stmt = found[0]
    return statement


def _names_bound(statement: ast.stmt) -> list[str]:
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [each.asname or each.name.partition(".")[0] for each in statement.names]
    return [statement.name] if isinstance(statement, _DEFINITIONS) else []


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _globals_read(child)
