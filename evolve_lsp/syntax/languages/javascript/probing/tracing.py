"""Adds counters to a version that is compared. `tracer.cjs` says what becomes of them."""

from itertools import count

from tree_sitter import Node

from evolve_lsp.probes.inputs.hints import SMALLEST_THRESHOLD
from evolve_lsp.probes.protocol.sites import CodeSite, SiteKind
from evolve_lsp.syntax.languages.javascript.probing.hints import VALUES
from evolve_lsp.syntax.languages.javascript.probing.insertions import Insertions
from evolve_lsp.syntax.languages.javascript.probing.literals import literal
from evolve_lsp.syntax.languages.javascript.probing.version import ProbedFile, child
from evolve_lsp.syntax.nodes import ancestors, body_field, field_text, text_of, upwards

_TRACE = "__evolve.trace"
_STATEMENTS = (
    *("expression_statement", "return_statement", "throw_statement", "if_statement"),
    *("for_statement", "for_in_statement", "while_statement", "do_statement", "switch_statement"),
    *("lexical_declaration", "variable_declaration", "break_statement", "continue_statement"),
)
_LISTS = ("statement_block", "switch_case", "switch_default")
_ARMS = {
    "ternary_expression": ("consequence", "alternative"),
    "binary_expression": ("right",),
    "assignment_pattern": ("right",),
    "object_assignment_pattern": ("right",),
    "required_parameter": ("value",),
    "arrow_function": ("body",),
}
_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "**", "<", "<=", ">", ">="})
_FIXED = ("literal_type", "enum_body")


class Tracing:
    def __init__(self, version: ProbedFile, insertions: Insertions) -> None:
        self._version = version
        self._insertions = insertions
        self._sites = count()
        self.counters: list[int] = []
        """The line of each counter's statement, or 0 for a branch or for code that is unchanged."""
        self.sites: list[CodeSite] = []

    def insert(self) -> None:
        version = self._version
        own = {node.id for node in version.nodes((*_STATEMENTS, *_ARMS), version.own)}
        for node in version.nodes((*_STATEMENTS, *_ARMS), version.reach):
            line = node.start_point.row + 1 if node.id in own else 0
            if node.type in _ARMS:
                self._arms(node, line)
            elif version.is_in_function(node):
                self._statement(node, line)
        if version is version.original:
            self._slips()
        self._sizes()

    def _hit(self, line: int, node: Node, kind: SiteKind) -> str:
        self.counters.append(line)
        text = text_of(node).partition("\n")[0]
        is_own = any(o.start_byte <= node.start_byte < o.end_byte for o in self._version.own)
        row = node.start_point.row + 1
        self.sites.append(
            CodeSite(
                kind=kind,
                line=row,
                text=text,
                key="".join(text.split()),
                is_own=is_own,
                tests_type=True,
                has_fault=False,
            )
        )
        return f"{_TRACE}.hit({len(self.counters) - 1})"

    def _statement(self, node: Node, line: int) -> None:
        holder = node.parent
        if not holder or self._version.dialect.is_preamble(node) or text_of(node)[:6] == "super(":
            return
        is_body = node in (body_field(holder), child(holder, "consequence"))
        if holder.type in _LISTS:
            self._insertions.round(node, f"{self._hit(line, node, 'statement')};")
        elif holder.type == "else_clause" or (is_body and holder.type != "labeled_statement"):
            self._insertions.round(node, f"{{{self._hit(line, node, 'statement')};", "}")

    def _arms(self, node: Node, line: int) -> None:
        if field_text(node, "operator") not in ("", "&&", "||", "??"):
            return
        for arm in (child(node, field) for field in _ARMS[node.type]):
            if arm and arm.type != "statement_block":
                is_body = line and node.type == "arrow_function"
                hit = self._hit(arm.start_point.row + 1 if is_body else 0, arm, "arm")
                self._insertions.round(arm, f"({hit}, ", ")")

    def _slips(self) -> None:
        kinds = ("binary_expression", "augmented_assignment_expression", "subscript_expression")
        for node in self._version.nodes(kinds, self._version.reach):
            sign = field_text(node, "operator")
            if node.type == "subscript_expression":
                self._lookup(node)
            elif sign == "in":
                self._membership(node)
            elif sign in _ARITHMETIC or (node.type == kinds[1] and sign[:-1] in _ARITHMETIC):
                for side in (child(node, f) for f in ("left", "right")[node.type == kinds[1] :]):
                    if side and literal(side) is None:
                        site = next(self._sites)
                        self._insertions.round(side, f" {_TRACE}.operand({site}, ", ")")

    def _membership(self, node: Node) -> None:
        key, holder = child(node, "left"), child(node, "right")
        if key and holder and literal(key) is None and not text_of(key).startswith("#"):
            self._insertions.round(key, f" {_TRACE}.held(", ")")
            self._insertions.round(holder, f" {_TRACE}.searched({next(self._sites)}, ", ")")

    def _lookup(self, node: Node) -> None:
        holder, key = child(node, "object"), child(node, "index")
        if not holder or not key or literal(key) is not None or key.type == "sequence_expression":
            return
        is_constructor = any(child(each.parent, "constructor") == each for each in upwards(node))
        if "?." in text_of(holder) or holder.type == "super" or is_constructor:
            return
        is_stored = node.parent and node.parent.type == "assignment_expression"
        stores = "true" if is_stored and child(node.parent, "left") == node else "false"
        self._insertions.round(holder, f" {_TRACE}.held(", ")")
        self._insertions.round(key, f"{_TRACE}.key({next(self._sites)}, {stores}, ", ")")

    def _sizes(self) -> None:
        """Marks the large constants, so that a size which no input reaches can be lowered."""
        for node in self._version.nodes(VALUES, self._version.reach):
            value, holder = literal(node), node.parent
            is_whole = holder and literal(holder) is None and child(holder, "key") != node
            is_free = not any(each.type in _FIXED for each in ancestors(node))
            if type(value) is int and value >= SMALLEST_THRESHOLD - 1 and is_whole and is_free:
                self._insertions.round(node, f" {_TRACE}.size(", ")")
