"""One-token changes to a function, any of which may be a fault."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from benchmarks.regressions.definitions import Definition, Variant

_COMPARISONS: dict[type[ast.AST], tuple[str, ...]] = {
    ast.Lt: ("<", "<=", ">"),
    ast.LtE: ("<=", "<", "=="),
    ast.Gt: (">", ">=", "<"),
    ast.GtE: (">=", ">", "=="),
    ast.Eq: ("==", "!=", ">=", "<="),
    ast.NotEq: ("!=", "==", "<", ">"),
    ast.Is: ("is", "is not"),
    ast.IsNot: ("is not", "is"),
    ast.In: ("in", "not in"),
    ast.NotIn: ("not in", "in"),
}
"""An operator's text, and then what may replace it."""
_ARITHMETIC: dict[type[ast.AST], tuple[str, ...]] = {
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "+"),
    ast.Div: ("/", "//"),
    ast.FloorDiv: ("//", "*"),
    ast.Mod: ("%", "//"),
    ast.BitOr: ("|", "&"),
    ast.BitAnd: ("&", "|"),
}
_PAIRS = (
    ("min", "max"),
    ("any", "all"),
    ("startswith", "endswith"),
    ("lstrip", "rstrip"),
    ("lower", "upper"),
    ("find", "rfind"),
    ("split", "rsplit"),
    ("partition", "rpartition"),
    ("append", "extend"),
    ("keys", "values"),
)
_OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}
_MESSAGE = re.compile(r"(\w*(msg|message)\w* \+?=|(warnings\.)?warn\()", re.IGNORECASE)


def faults(definition: Definition) -> Iterator[Variant]:
    for statement in definition.body:
        for node in _changeable(definition, statement):
            yield from _operators(definition, node)
            yield from _words(definition, node)
            if isinstance(node, ast.Constant):
                for value in _other_constants(node.value):
                    yield definition.variant("constant", node, (*definition.span(node), value))
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                for name in _other_locals(definition, node):
                    yield definition.variant("name", node, (*definition.span(node), name))


def _changeable(definition: Definition, node: ast.AST) -> Iterator[ast.AST]:
    """Leaves out annotations, docstrings, assertions and the making of messages."""
    if isinstance(node, ast.Raise | ast.Assert | ast.JoinedStr | ast.arguments):
        return
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.stmt) and _MESSAGE.match(definition.source(node)):
        return
    yield node
    annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from _changeable(definition, child)


def _operators(definition: Definition, node: ast.AST) -> Iterator[Variant]:
    def between(kind: str, left: ast.expr, right: ast.expr, *texts: str) -> Iterator[Variant]:
        start, end = definition.span(left)[1], definition.span(right)[0]
        gap = definition.text[start:end]
        if texts and gap.count(texts[0]) == 1 and "#" not in gap:
            for new in texts[1:]:
                yield definition.variant(kind, left, (start, end, gap.replace(texts[0], new)))

    match node:
        case ast.Compare(left, operators, rights):
            for one, operator, other in zip([left, *rights], operators, rights, strict=False):
                yield from between("comparison", one, other, *_COMPARISONS[type(operator)])
        case ast.BinOp(left, sign, right) if not isinstance(getattr(left, "value", None), str):
            yield from between("arithmetic", left, right, *_ARITHMETIC.get(type(sign), ()))
        case ast.AugAssign(target, sign, right) if type(sign) in _ARITHMETIC:
            texts = (f"{each}=" for each in (*_ARITHMETIC[type(sign)], ""))
            yield from between("arithmetic", target, right, *texts)
        case ast.BoolOp(word, values):
            words = ("and", "or") if isinstance(word, ast.And) else ("or", "and")
            for one, other in pairwise(values):
                yield from between("and/or", one, other, *words)


def _words(definition: Definition, node: ast.AST) -> Iterator[Variant]:
    match node:
        case ast.UnaryOp(ast.Not() | ast.USub()):
            rest = re.sub(r"^(not|-) *", "", definition.source(node))
            yield definition.variant("negation", node, (*definition.span(node), rest))
        case ast.Break() | ast.Continue():
            other = "break" if isinstance(node, ast.Continue) else "continue"
            yield definition.variant("jump", node, (*definition.span(node), other))
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in _OPPOSITES:
            end = definition.span(node.func)[1]
            yield definition.variant("call", node, (end - len(name), end, _OPPOSITES[name]))


def _other_constants(value: object) -> list[str]:
    if isinstance(value, bool):
        return [repr(not value)]
    if isinstance(value, int | float):
        return [repr(value + 1), repr(value - 1)]
    if isinstance(value, str) and len(value) <= 2:
        return [repr(value[1:] if value else " ")]
    return []


def _other_locals(definition: Definition, used: ast.Name) -> list[str]:
    """The other names that are bound above the use of a local one."""
    bound = {each.arg for each in ast.walk(definition.node.args) if isinstance(each, ast.arg)}
    for node in definition.nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound |= {node.id} if node.lineno < used.lineno else set()
    bound -= {"self", "cls", "_"}
    return sorted(bound - {used.id}) if used.id in bound else []
