"""Rewrites a statement in the form that its other spellings get too."""

from __future__ import annotations

import ast
import copy

from .instrument import placed


def normalized(node: ast.stmt) -> ast.stmt:
    return _merged(_as_branches(node))


def _as_branches(node: ast.stmt) -> ast.stmt:
    """Writes `return a if c else b` as an `if`."""
    if not isinstance(node, (ast.Return, ast.Assign)) or not isinstance(node.value, ast.IfExp):
        return node
    first, second = copy.deepcopy(node), copy.deepcopy(node)
    first.value, second.value = node.value.body, node.value.orelse
    return placed(ast.If(node.value.test, [first], [second]), node)


def _merged(node: ast.stmt) -> ast.stmt:
    """Writes an `if` that holds only another as one."""
    if not isinstance(node, ast.If) or node.orelse or len(node.body) > 1:
        return node
    inner = _merged(node.body[0])
    if not isinstance(inner, ast.If) or inner.orelse:
        return node
    test = ast.BoolOp(ast.And(), [*_conjuncts(node.test), *_conjuncts(inner.test)])
    return placed(ast.If(test, inner.body, []), node)


def _conjuncts(test: ast.expr) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and type(test.op) is ast.And else [test]
