"""What source code tells about the inputs that it is meant for."""

from __future__ import annotations

import ast
import builtins
import operator
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Callable

from ...inputs import hints
from ..backend import PublicMethod
from .source import FUNCTIONS, PythonSource, holds_line, walk_all

_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_ITERABLE = re.compile(r"'?(\w+\.)*Iterable\b")
_PROTOCOL = ("__len__", "__iter__", "__contains__", "__getitem__", "__bool__", "__str__")


def hints_of(source: PythonSource) -> hints.Hints:
    nodes = list(walk_all(source.reach))
    words = source.text_of(source.entry).lower()
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    called = set(map(callee_name, calls))
    gets = (call for call in calls if callee_name(call) == "get" and call.args)
    subscripts = [node for node in nodes if isinstance(node, ast.Subscript)]
    nested = [node for node in subscripts if isinstance(node.value, ast.Subscript)]
    has_fixed_index = any(type(folded(node.slice)) is int for node in subscripts)
    parameters = (node for node in ast.walk(source.entry) if isinstance(node, ast.arg))
    annotated = ((each.arg, ast.unparse(each.annotation)) for each in parameters if each.annotation)
    cleans_up = [hints.INTERRUPTION] * any(getattr(node, "finalbody", None) for node in nodes)
    owners = source.chain[: source.chain.index(source.entry) + 1]
    docstring = "\n\n".join(filter(None, map(ast.get_docstring, owners[::-1])))
    return hints.Hints(
        constants=[*constants(source.reach), *hints.quoted_in(docstring)],
        expects_order=bool(hints.IN_ORDER.search(words)) and not called & {"sorted", "sort"},
        expects_spans=bool(hints.SPANS.search(words)),
        expects_rows=bool(nested) or has_fixed_index or any(map(_unpacks_rows, nodes)),
        measures_rows=bool(re.search(r"len\(\w[\w.]*\[|zip\(\*", words)),
        indexes_grid=any(folded(node.slice) is None for node in nested),
        makes_sets=bool(called & {"set", "frozenset", "keys"})
        or any(isinstance(node, (ast.Set, ast.SetComp)) for node in nodes),
        caught=(*_caught(nodes), *cleans_up),
        gets=frozenset(str(folded(call.args[0])) for call in gets),
        iterables=frozenset(name for name, hint in annotated if _ITERABLE.match(hint))
        | _given_to(source.entry, ("iter", "list", "tuple")),
        documented_errors=frozenset([*re.findall(r"\w+Error", docstring), *cleans_up]),
        docstring=docstring,
        deep_copied=_given_to(source.entry, ("deepcopy",)),
        arrays=_given_to(source.entry, ("asarray", "asanyarray", "ascontiguousarray")),
        widens=bool(called & {"int", "float", "astype", "item", "tolist", "int64", "float64"}),
    )


def _given_to(entry: ast.AST, names: tuple[str, ...]) -> frozenset[str]:
    """Lists the variables that the entry hands to one of these functions."""
    calls = (node for node in ast.walk(entry) if isinstance(node, ast.Call))
    given = (call.args[0] for call in calls if callee_name(call) in names and call.args)
    return frozenset(each.id for each in given if isinstance(each, ast.Name))


def _caught(nodes: list[ast.AST]) -> tuple[str, ...]:
    handlers = (node for node in nodes if isinstance(node, ast.ExceptHandler))
    types = (handler.type or ast.Name("Exception", ast.Load()) for handler in handlers)
    names = {node.id for node in walk_all(types) if isinstance(node, ast.Name)}
    return tuple(sorted(name for name in names if hasattr(builtins, name)))


def callee_name(call: ast.Call) -> str:
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


def _unpacks_rows(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return callee_name(node) == "zip" and any(
            isinstance(each, ast.Starred) for each in node.args
        )
    if not isinstance(node, (ast.For, ast.comprehension)) or not isinstance(node.target, ast.Tuple):
        return False
    over = node.iter
    return not isinstance(over, ast.Call) or callee_name(over) not in ("enumerate", "zip", "items")


def constants(statements: Iterable[ast.stmt]) -> list[object]:
    """Lists the numbers and short strings in the code, but not in docstrings and messages."""
    found: dict[tuple[type, object], None] = {}
    for node in _outside_messages(statements):
        value = folded(node)
        is_text = isinstance(value, (str, bytes)) and len(value) <= hints.LONGEST_CONSTANT
        if is_text or type(value) in (int, float):
            found[type(value), value] = None
    return [value for _, value in found][: hints.MOST_CONSTANTS]


def _outside_messages(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(nodes)
    for node in pending:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not is_docstring and not isinstance(node, ast.Raise):
            yield node
            pending += ast.iter_child_nodes(node)


def folded(node: ast.AST) -> object:
    """Returns the value of a constant expression, or None."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        number = folded_number(node.operand)
        return None if number is None else -number
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right = folded(node.left), folded(node.right)
        is_steep = isinstance(node.op, (ast.Pow, ast.LShift))
        if type(left) is int and type(right) is int and (not is_steep or 0 <= right <= 200):
            return _OPERATORS[type(node.op)](left, right)
    return None


def folded_number(node: ast.AST) -> float | None:
    value = folded(node)
    return value if type(value) is int or type(value) is float else None


def watched_attributes(source: PythonSource, trees: Iterable[ast.AST]) -> list[str]:
    """Lists a class target's public attributes that are fields or that other code reads."""
    if not isinstance(source.entry, ast.ClassDef):
        return []
    body = source.entry.body
    fields = {getattr(each.target, "id", "_") for each in body if isinstance(each, ast.AnnAssign)}
    attributes = (node for node in walk_all(body) if isinstance(node, ast.Attribute))
    stored = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    inside = set(map(id, ast.walk(source.entry)))
    outside = (node for node in walk_all(trees) if id(node) not in inside)
    read = {node.attr for node in outside if isinstance(node, ast.Attribute)}
    has_fields = bool(source.entry.decorator_list or source.entry.bases)
    names = [name for name in (fields if has_fields else set()) | (stored & read) if name[0] != "_"]
    methods = [each.name for each in body if isinstance(each, FUNCTIONS)]
    return sorted(names) + ["__repr__"] * ("__repr__" in methods)


def public_methods(source: PythonSource) -> list[PublicMethod]:
    found = []
    for each in source.entry.body if isinstance(source.entry, ast.ClassDef) else []:
        if isinstance(each, FUNCTIONS) and (each.name[0] != "_" or each.name in _PROTOCOL):
            decorators = [getattr(one, "id", "") for one in each.decorator_list]
            names = [one.arg for one in (*each.args.posonlyargs, *each.args.args)]
            needed = names[1 : len(names) - len(each.args.defaults)]
            if decorators in ([], ["property"]):
                found.append(PublicMethod("get" if decorators else "method", each.name, needed))
    return found


def thresholds(source: PythonSource, unreached: Collection[int]) -> set[int]:
    """Finds large numbers that bound a length, or that guard lines which nothing has run."""
    nodes = list(walk_all(source.own))
    assignments = (node for node in walk_all(source.reach) if isinstance(node, ast.Assign))
    bindings = ((target, each.value) for each in assignments for target in each.targets)
    assigned = {target.id: value for target, value in bindings if isinstance(target, ast.Name)}

    def meaning(node: ast.AST) -> ast.AST:
        return assigned.get(getattr(node, "id", ""), node)

    bounds = [node.upper for node in nodes if isinstance(node, ast.Slice) and node.upper]
    for node in nodes:
        sides = _sides(node)
        if any("id='len'" in ast.dump(meaning(side)) for side in sides):
            bounds += sides
        if isinstance(node, ast.If) and any(_follows(node, source, line) for line in unreached):
            bounds += [side for each in ast.walk(node.test) for side in _sides(each)]
    numbers = (folded_number(meaning(each)) for each in bounds)
    return {int(each) for each in numbers if each and hints.SMALLEST_THRESHOLD <= each < 1e30}


def _sides(node: ast.AST) -> list[ast.expr]:
    return [node.left, *node.comparators] if isinstance(node, ast.Compare) else []


def _follows(branch: ast.If, source: PythonSource, line: int) -> bool:
    """Whether the line is in the branch, or is what runs when the branch does not return."""
    ends_early = isinstance(branch.body[-1], ast.Return)
    return holds_line(branch, line) or (ends_early and line in _next_lines(branch, source))


def _next_lines(branch: ast.If, source: PythonSource) -> Iterator[int]:
    for node in walk_all(source.own):
        body = getattr(node, "body", None)
        if isinstance(body, list) and branch in body[:-1]:
            yield body[body.index(branch) + 1].lineno
