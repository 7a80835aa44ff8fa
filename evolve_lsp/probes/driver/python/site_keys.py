"""Writes code in a form in which the same statement or condition is equal in both versions."""

from __future__ import annotations

import ast
import copy
from collections import Counter
from collections.abc import Collection, Iterator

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

    def __init__(self, function: Function, known: Collection[str]) -> None:
        """`known` are the names that the original uses."""
        found = list(ast.walk(function))
        named = (*_temporaries(found), *_aliases(found))
        self._temporaries = {name: value for name, value in named if name not in known}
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
        head = _Inlining(self._temporaries).visit(copy.deepcopy(head))
        for each in ast.walk(head):
            if isinstance(each, ast.Name) and each.id in self._locals:
                each.id = f"{LOCAL_MARK}{each.id}{self._locals[each.id]}"
        return ast.dump(head)

    def of_condition(self, node: ast.expr) -> tuple[str, bool]:
        """Returns the key of the condition or of its opposite, and whether it is the opposite's."""
        node = self._temporaries.get(getattr(node, "id", ""), node)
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


def _temporaries(nodes: list[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    """Yields the variables that only name a part of the next statement, with their values."""
    uses = Counter(node.id for node in nodes if isinstance(node, ast.Name))
    blocks = (getattr(node, name, None) for node in nodes for name in _BLOCKS)
    for block in (each for each in blocks if isinstance(each, list)):
        for first, second in zip(block, block[1:]):
            is_plain = isinstance(first, ast.Assign) and not _container(first.value)
            name = getattr(first.targets[0], "id", "") if is_plain else ""
            head = second.test if isinstance(second, ast.If) else getattr(second, "value", None)
            is_next = head and any(getattr(each, "id", None) == name for each in ast.walk(head))
            if is_next and uses[name] == 2:
                yield name, copy.deepcopy(first.value)


def _aliases(nodes: list[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    """Yields the variables that stand for a name which is never rebound, or for its method."""
    names = (node for node in nodes if isinstance(node, ast.Name))
    stores = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    called = {getattr(node.func, "id", "") for node in nodes if isinstance(node, ast.Call)}
    for node in (each for each in nodes if isinstance(each, ast.Assign)):
        name, value = getattr(node.targets[0], "id", ""), node.value
        base = value.value if isinstance(value, ast.Attribute) else value
        is_fixed = isinstance(base, ast.Name) and stores[base.id] <= 1 == stores[name]
        if is_fixed and name in called:
            yield name, copy.deepcopy(value)


class _Inlining(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_read = isinstance(node.ctx, ast.Load)
        return copy.deepcopy(self._values.get(node.id, node)) if is_read else node


def _container(value: ast.expr | None) -> str | None:
    if isinstance(value, ast.Call):
        name = "list" if callee_name(value) == "sorted" else callee_name(value)
        return name if name in _CONTAINERS else None
    return _DISPLAYS.get(type(value))
