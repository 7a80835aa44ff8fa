"""Writes code in a form in which the same statement or condition is equal in both versions."""

from __future__ import annotations

import ast
import copy

from ...protocol.sites import LOCAL_MARK
from .hints import callee_name
from .source import Function

_BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")
_OPPOSITES: dict[type, type[ast.cmpop]] = {
    ast.NotEq: ast.Eq,
    ast.NotIn: ast.In,
    ast.IsNot: ast.Is,
    ast.GtE: ast.Lt,
    ast.LtE: ast.Gt,
}
_DISPLAYS: dict[type, str] = {
    ast.List: "list",
    ast.Set: "set",
    ast.Dict: "dict",
    ast.ListComp: "list",
    ast.SetComp: "set",
    ast.DictComp: "dict",
    ast.GeneratorExp: "iter",
}
_CONTAINERS = "list set dict tuple frozenset deque defaultdict Counter iter".split()


class SiteKeys:
    """Makes the keys of one function's sites."""

    def __init__(self, function: Function) -> None:
        found = list(ast.walk(function))
        names = (node for node in found if isinstance(node, ast.Name))
        self._locals = {name.id: "" for name in names if isinstance(name.ctx, ast.Store)}
        # A line that uses a list has changed if the list has become a set.
        for node in found:
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and (kind := _container(node.value)):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                self._locals.update((t.id, f".{kind}") for t in targets if isinstance(t, ast.Name))

    def of(self, node: ast.AST) -> str:
        if isinstance(node, (ast.If, ast.While)):
            return f"{type(node).__name__} {self.of(node.test)}"
        head = copy.copy(node)
        for block in _BLOCKS if isinstance(node, ast.stmt) else ():
            if hasattr(head, block):
                setattr(head, block, [])
        head = copy.deepcopy(head)
        for each in ast.walk(head):
            if isinstance(each, ast.Name) and each.id in self._locals:
                each.id = f"{LOCAL_MARK}{each.id}{self._locals[each.id]}"
        return ast.dump(head)

    def of_condition(self, node: ast.expr) -> tuple[str, bool]:
        """Returns the key of the condition or of its opposite, and whether it is the opposite's."""
        if not isinstance(node, ast.Compare) or len(node.ops) > 1:
            return self.of(node), False
        kind = type(node.ops[0])
        operator, sides = _OPPOSITES.get(kind, kind), [node.left, node.comparators[0]]
        if operator is ast.Gt:
            operator, sides = ast.Lt, sides[::-1]
        keys = list(map(self.of, sides))
        keys = sorted(keys) if operator in (ast.Eq, ast.Is) else keys
        return f" {operator.__name__} ".join(keys), kind in _OPPOSITES

    def of_call(self, node: ast.Call) -> str:
        """Leaves out a method's object, so that a filter is the same anywhere in a chain."""
        return " ".join([callee_name(node), *map(self.of, (*node.args, *node.keywords))])


def _container(value: ast.expr | None) -> str | None:
    if isinstance(value, ast.Call):
        name = "list" if callee_name(value) == "sorted" else callee_name(value)
        return name if name in _CONTAINERS else None
    return _DISPLAYS.get(type(value))
