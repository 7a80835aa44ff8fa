"""Finds the functions that run only while their module loads, such as a table's builder."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .source import FUNCTIONS, Function, walk_all


def only_run_on_import(trees: list[ast.Module], entry: str) -> set[str]:
    """Names the module-level functions that top-level code calls, and that no later call can."""
    statements = [each for tree in trees for each in tree.body]
    functions = {s.name: s for s in statements if isinstance(s, FUNCTIONS) and _is_eager(s)}
    found = set(functions) - {entry}
    named = [(n, getattr(n, "id", None) or getattr(n, "attr", "")) for n in walk_all(statements)]
    while True:
        loading = [s for s in statements if not isinstance(s, FUNCTIONS) or s.name in found]
        early = {id(call.func) for each in loading for call in _calls_made(each)}
        called = {name for node, name in named if id(node) in early}
        kept = found & called - {name for node, name in named if id(node) not in early}
        if kept == found:
            return found
        found = kept


def _is_eager(function: Function) -> bool:
    """Whether no code of it can run after its call has returned, as an inner function may."""
    nodes = list(walk_all(function.body))
    inner = {each.name for each in nodes if isinstance(each, (*FUNCTIONS, ast.ClassDef))}
    callees = {id(each.func) for each in nodes if isinstance(each, ast.Call)}
    names = (each for each in nodes if isinstance(each, ast.Name) and id(each) not in callees)
    return not function.decorator_list and all(each.id not in inner for each in names)


def _calls_made(statement: ast.stmt) -> Iterator[ast.Call]:
    """Yields a function's calls, or those that another statement makes at once."""
    pending: list[ast.AST] = [statement]
    for node in pending:
        if isinstance(node, ast.Call):
            yield node
        if isinstance(statement, FUNCTIONS) or not isinstance(node, (*FUNCTIONS, ast.Lambda)):
            pending += ast.iter_child_nodes(node)
