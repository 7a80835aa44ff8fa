"""What an argument's source tells of its value, without running the code round it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from .hints import callee_name
from .source import FUNCTIONS, holds_line, walk_all

_CONSTANT_PARTS = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.UnaryOp, ast.BinOp)
_PURE_NAMES = "len abs str int float bool list tuple set dict sum min max range iter".split()
_CLASS_NAME = re.compile(r"[A-Z]\w*[a-z]\w*|date|datetime|timedelta")
_ITERATORS = """map filter zip iter reversed enumerate open chain from_iterable islice starmap
    takewhile dropwhile finditer iterdir iterator reader DictReader""".split()
_FORMS = {**dict.fromkeys(_ITERATORS, "iter"), "set": "set", "tuple": "tuple", "values": "view"}
_DISPLAYS: dict[type, str] = {ast.GeneratorExp: "iter", ast.SetComp: "set"}
_DEEPEST = 3


class ExpressionReader:
    def __init__(self, trees: list[ast.Module]) -> None:
        self._trees = trees

    def alternatives(self, node: ast.expr, depth: int = _DEEPEST) -> Iterator[ast.expr]:
        """Yields the expressions whose value the node may have."""
        parts: list[ast.expr] = []
        if isinstance(node, ast.IfExp):
            parts = [node.body, node.orelse]
        elif isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
            parts = node.values[-1:]
        elif isinstance(node, ast.Name):
            parts = self._assigned(node)
        for part in parts if depth else ():
            yield from self.alternatives(part, depth - 1)
        yield from [node] * (not parts)

    def _scopes(self, name: ast.Name) -> list[ast.AST]:
        """Lists the functions that hold the name, the innermost first, and then its module."""
        for tree in self._trees:
            outer = (each for each in tree.body if holds_line(each, name.lineno))
            if name in (nodes := list(walk_all(outer))):
                functions = (each for each in nodes[::-1] if isinstance(each, FUNCTIONS))
                return [*(each for each in functions if holds_line(each, name.lineno)), tree]
        return []

    def _assigned(self, name: ast.Name) -> list[ast.expr]:
        """Finds the value of a variable that is bound once, and never changed in place."""
        for scope in self._scopes(name):
            nodes = list(ast.walk(scope))
            if any(isinstance(each, ast.arg) and each.arg == name.id for each in nodes):
                return []
            uses = [each for each in nodes if isinstance(each, ast.Name) and each.id == name.id]
            if stores := [each for each in uses if isinstance(each.ctx, ast.Store)]:
                parts = (each for each in nodes if isinstance(each, (ast.Attribute, ast.Subscript)))
                if any(each.value in uses for each in parts):
                    return []
                body = scope.body if isinstance(scope, ast.Module) else nodes
                assignments = (each for each in body if isinstance(each, ast.Assign))
                return [each.value for each in assignments if each.targets == stores]
        return []

    @cached_property
    def _generators(self) -> set[str]:
        """The names that only generator functions have."""
        functions = [each for each in walk_all(self._trees) if isinstance(each, FUNCTIONS)]
        return {f.name for f in functions} - {f.name for f in functions if not _is_generator(f)}

    def form_of(self, node: ast.expr) -> str | None:
        """Names the kind of collection that the expression makes, unless that is a list."""
        if not isinstance(node, ast.Call):
            return _DISPLAYS.get(type(node))
        name = callee_name(node)
        is_query = name in ("filter", "values") and isinstance(node.func, ast.Attribute)
        if is_query and (name == "filter" or node.args):
            return None
        return "iter" if name in self._generators else _FORMS.get(name)


def _is_generator(function: ast.AST) -> bool:
    pending = list(ast.iter_child_nodes(function))
    for node in pending:
        if isinstance(node, (ast.Yield, ast.YieldFrom)):
            return isinstance(function, ast.FunctionDef) and not function.decorator_list
        pending += () if isinstance(node, FUNCTIONS) else ast.iter_child_nodes(node)
    return False


def literal_text(node: ast.expr) -> str | None:
    """Returns the source of an expression that names nothing but built-ins and classes."""
    parts = list(ast.walk(node))
    names = {each.id for each in parts if isinstance(each, ast.Name)} - set(_PURE_NAMES)
    if isinstance(node, ast.Lambda):
        is_literal = names <= {each.arg for each in parts if isinstance(each, ast.arg)}
    else:
        allowed = (*_CONSTANT_PARTS, ast.Call, ast.Name, ast.Attribute)
        is_literal = all(isinstance(each, allowed) for each in parts if isinstance(each, ast.expr))
        # A class's method may read a clock or a database.
        calls = (each for each in parts if isinstance(each, ast.Call))
        is_literal &= all(isinstance(each.func, ast.Name) for each in calls)
        is_literal &= all(map(_CLASS_NAME.fullmatch, names))
    return ast.unparse(node) if is_literal else None
