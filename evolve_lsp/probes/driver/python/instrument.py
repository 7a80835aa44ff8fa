"""Compiles a version so that it reports to `__evolve__`. No line changes its number."""

from __future__ import annotations

import ast
from collections.abc import Collection
from types import CodeType
from typing import TypeVar

from ...inputs.hints import LOWERED_THRESHOLD
from .hints import folded_number
from .source import PythonSource, chain_to, entry_of, first_line, holds_line

_SET_MAKERS = ("set", "frozenset")
SomeNode = TypeVar("SomeNode", bound=ast.AST)


def compiled(
    source: PythonSource, file: str, shuffles_sets: bool, lowered: tuple[int, ...]
) -> CodeType:
    tree = lower(source, ast.parse(source.text), lowered)
    chain = chain_to(tree, source.line)
    entry = entry_of(chain)
    for owner in chain[: chain.index(entry)][-1:]:
        first = owner.decorator_list[0] if owner.decorator_list else owner
        owner.decorator_list.insert(0, placed(_hook("hold_owner"), first))
    known = {ast.dump(each) for each in source.original.entry.decorator_list}
    decorators = entry.decorator_list
    added = [at for at, each in enumerate(decorators) if ast.dump(each) not in known]
    # Calls are recorded and made inside the original's decorators, and outside any new one.
    at = 0 if isinstance(entry, ast.ClassDef) else min(added, default=len(decorators))
    beside = decorators[min(at, len(decorators) - 1)] if decorators else entry
    decorators.insert(at, placed(_hook("hold"), beside))

    costly = {first_line(each) for each in source.additions if not _is_import(each)} | {source.line}
    body: list[ast.stmt] = []
    for statement in tree.body:
        is_timed = any(holds_line(statement, line) for line in costly)
        marks = [placed(ast.Expr(_call(name)), statement) for name in ("begin", "end")]
        body += [marks[0], statement, marks[1]] if is_timed else [statement]
    tree.body = body
    if shuffles_sets:
        _SetsShuffled().visit(tree)
    return compile(tree, file, "exec", dont_inherit=True)


def lower(source: PythonSource, node: SomeNode, numbers: Collection[int]) -> SomeNode:
    if numbers:
        _Lowering(source, numbers).visit(node)
    return node


class _Lowering(ast.NodeTransformer):
    """Replaces some numbers in all that the target reaches, so that the code stays consistent."""

    def __init__(self, source: PythonSource, numbers: Collection[int]) -> None:
        self._own = source.reach
        self._numbers = numbers

    def visit(self, node: ast.AST) -> ast.AST:
        if (value := folded_number(node)) is None:
            return self.generic_visit(node)
        # One version may say `> 1000` where the other says `>= 1001`.
        offsets = [value - each for each in self._numbers if abs(value - each) <= 1]
        if offsets and any(holds_line(each, getattr(node, "lineno", 0)) for each in self._own):
            lowered = LOWERED_THRESHOLD + int(min(offsets, key=abs))
            return ast.copy_location(ast.Constant(lowered), node)
        return self.generic_visit(node)


class _SetsShuffled(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        if type(node).__name__ != "MatchValue":  # A pattern can hold no call.
            self.generic_visit(node)
        is_call = isinstance(node, ast.Call) and getattr(node.func, "id", None) in _SET_MAKERS
        may_be_set = is_call or isinstance(node, (ast.Set, ast.SetComp, ast.BinOp))
        if may_be_set and isinstance(node, ast.expr):
            return placed(_call("as_set", node), node)
        return node


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, (ast.Import, ast.ImportFrom))


def _hook(name: str) -> ast.expr:
    return ast.Attribute(ast.Name("__evolve__", ast.Load()), name, ast.Load())


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(_hook(name), list(arguments), [])


def placed(node: SomeNode, beside: ast.stmt | ast.expr) -> SomeNode:
    """Gives new nodes the line of `beside`."""
    pending: list[ast.AST] = [node]
    for each in pending:
        if "lineno" in each._attributes and not hasattr(each, "lineno"):
            each.lineno = each.end_lineno = beside.lineno  # type: ignore[attr-defined]
            each.col_offset = each.end_col_offset = 0  # type: ignore[attr-defined]
            pending += ast.iter_child_nodes(each)
    return node
