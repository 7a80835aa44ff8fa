"""The values of literals, and of arithmetic on them."""

import contextlib
import json
import operator
import re
from collections.abc import Callable
from typing import Any

from tree_sitter import Node

from evolve_lsp.syntax.languages.javascript.probing.version import child
from evolve_lsp.syntax.nodes import code_in, downwards, field_text, text_of

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "**": operator.pow,
    "<<": operator.lshift,
}
_STEEPEST = 64
_PURE_NAMES = frozenset(
    {"NaN", "Infinity", "Math", "Number", "String", "Boolean", "Date", "Map", "Set", "RegExp"}
)
_OUTSIDE = re.compile(r"\b(this|await|import|process|arguments|random|now)\b|new Date(?!\([^)])")


def literal(node: Node | None) -> Any:
    """The value of a node that is a number, a string or a boolean."""
    if node is None:
        return None
    if node.type in ("true", "false"):
        return node.type == "true"
    if node.type == "string":
        return "".join(map(_characters, node.named_children))
    if node.type == "number":
        return _number(text_of(node).replace("_", "").removesuffix("n"))
    if node.type == "parenthesized_expression":
        return literal(code_in(node)[0])
    sign = field_text(node, "operator")
    if node.type == "unary_expression" and sign == "-":
        value = literal(child(node, "argument"))
        return -value if type(value) in (int, float) else None
    if node.type == "binary_expression" and sign in _OPERATORS:
        right = literal(child(node, "right"))
        if type(right) is int and (sign not in ("**", "<<") or 0 <= right <= _STEEPEST):
            left = literal(child(node, "left"))
            return _OPERATORS[sign](left, right) if type(left) is int else None
    return None


def is_literal(node: Node) -> bool:
    """Whether the expression means the same anywhere, and does nothing."""
    parts = list(downwards(node))
    lists = (child(each, "parameter") or child(each, "parameters") for each in parts)
    bound = {text_of(name) for each in filter(None, lists) for name in downwards(each)}
    kinds = ("identifier", "shorthand_property_identifier")
    names = {text_of(each) for each in parts if each.type in kinds}
    return names <= _PURE_NAMES | bound and not _OUTSIDE.search(text_of(node))


def is_inert(node: Node | None) -> bool:
    """Whether the expression does nothing, though it may name the module's constants."""
    if node is None or _OUTSIDE.search(text_of(node)):
        return False
    calls = ("call_expression", "new_expression", "assignment_expression", "update_expression")
    return is_literal(node) or not any(each.type in calls for each in downwards(node))


def _characters(piece: Node) -> str:
    text = text_of(piece)
    if piece.type != "escape_sequence":
        return text
    with contextlib.suppress(ValueError):
        return chr(int(text[2:].strip("{}"), 16)) if text[1] in "xu" else json.loads(f'"{text}"')
    return "\0" if text == "\\0" else text[1:]


def _number(text: str) -> int | float | None:
    with contextlib.suppress(ValueError):
        return int(text, 0)
    with contextlib.suppress(ValueError):
        value = float(text)
        return int(value) if value.is_integer() else value
    return None
