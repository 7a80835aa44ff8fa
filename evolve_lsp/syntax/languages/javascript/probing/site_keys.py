"""Writes code in a form in which the same statement or condition is equal in both versions."""

from collections.abc import Sequence

from tree_sitter import Node

from evolve_lsp.probes.protocol.sites import LOCAL_MARK
from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.languages.javascript.probing.literals import literal
from evolve_lsp.syntax.languages.javascript.probing.version import TYPES, child
from evolve_lsp.syntax.nodes import code_in, downwards, field_text, is_comment, text_of

CASTS = ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression")
_LISTS = ("formal_parameters", "required_parameter", "optional_parameter", "type_assertion")
_PUNCTUATION = frozenset({*"()[]{},;:?!", "=>", "const", "let", "var"})
_OPPOSITES = {"!==": "===", "!=": "==", ">=": "<", "<=": ">"}
_DISPLAYS = {"array": "Array", "object": "Object"}
_NAMES = ("identifier", "shorthand_property_identifier_pattern")


class JsSiteKeys:
    """Makes the keys of the sites in a version's own code."""

    def __init__(self, file: Document, own: Sequence[Node]) -> None:
        self._locals: dict[str, str] = {}
        self._keys: dict[int, str] = {}
        for root in own:
            # The outermost function's parameters keep their names, which callers' values go by.
            for function in file.nodes(file.dialect.functions, root):
                self._declare(file, child(function, "body"))
        for node in reversed(list(downwards(*own))):
            self._keys[node.id] = self._written(node)

    def _declare(self, file: Document, body: Node | None) -> None:
        holders = ("variable_declarator", "for_in_statement", "catch_clause")
        for node in file.nodes((*holders, *file.dialect.functions), body) if body else ():
            fields = ("name", "left", "parameter", "parameters")
            for pattern in filter(None, (child(node, field) for field in fields)):
                names = (text_of(each) for each in downwards(pattern) if each.type in _NAMES)
                # A line that uses an array has changed if the array has become a set.
                self._locals.update(dict.fromkeys(names, _container(child(node, "value"))))

    def of(self, node: Node | None) -> str:
        return self._keys.get(node.id, "") if node else ""

    def _written(self, node: Node) -> str:
        if node.type in TYPES or is_comment(node):
            return ""
        if node.type in ("string", "number"):
            return repr(literal(node))
        if node.type in CASTS:
            return self.of(code_in(node)[0])
        if not node.child_count:
            text = text_of(node)
            is_local = node.type in _NAMES and text in self._locals
            return f"{LOCAL_MARK}{text}{self._locals[text]}" if is_local else text
        parts = [
            self.of(each) if each.is_named else each.type * (each.type not in _PUNCTUATION)
            for each in node.children
            if not _has_own_sites(each, node)
        ]
        inner = " ".join(filter(None, parts))
        name = field_text(node, "operator") or node.type.replace("lexical", "variable")
        return inner if node.type in _LISTS else f"({name} {inner})"

    def of_condition(self, node: Node) -> tuple[str, bool]:
        """Returns the key of the condition or of its opposite, and whether it is the opposite's."""
        written = field_text(node, "operator")
        sign = _OPPOSITES.get(written, written)
        if node.type != "binary_expression" or sign not in _OPPOSITES.values():
            return self.of(node), False
        sides = [self.of(child(node, "left")), self.of(child(node, "right"))]
        sides = sides[::-1] if sign == ">" else sides if sign == "<" else sorted(sides)
        return f" {sign.replace('>', '<')} ".join(sides), written in _OPPOSITES

    def of_call(self, node: Node) -> str:
        """Leaves out a method's object, so that a filter is the same anywhere in a chain."""
        callee = child(node, "function")
        return f"{text_of(child(callee, 'property') or callee)} {self.of(child(node, 'arguments'))}"


def _has_own_sites(node: Node, holder: Node) -> bool:
    """Whether the node is a block or a statement, and so no part of its holder's head."""
    if node.type in ("statement_block", "else_clause", "switch_body"):
        return True
    is_body = node in (child(holder, "body"), child(holder, "consequence"))
    return is_body and holder.type.endswith("_statement")


def _container(value: Node | None) -> str:
    name = field_text(value, "constructor") or _DISPLAYS.get(value.type if value else "", "")
    return f".{name}" if name.isidentifier() else ""
