"""One version of the target's file: what is called, and which code and variables that reaches."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from tree_sitter import Node

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.document import Entry, document
from evolve_lsp.syntax.languages import named
from evolve_lsp.syntax.nodes import ancestors, code_in, holds, text_of, upwards

FIELDS = ("field_definition", "public_field_definition")
BLOCKS = ("program", "statement_block")
NAMES = ("identifier", "shorthand_property_identifier")
TYPES = (
    *("type_annotation", "type_arguments", "type_parameters", "literal_type", "type_query"),
    *("type_alias_declaration", "interface_declaration", "ambient_declaration"),
)
"""The parts of TypeScript that hold no code which runs."""
_PROPERTIES = ("property_identifier", "private_property_identifier")
Spans = tuple[tuple[int, int], ...]
"""The first and last line of each of some pieces of a file."""


class ProbedFile:
    def __init__(
        self,
        target: Target,
        text: bytes,
        original: "ProbedFile | None" = None,
        changed_lines: Spans | None = None,
    ) -> None:
        self._changed_lines = changed_lines
        self.dialect = named(target.language)
        self.file = document(self.dialect, text)
        self.original = original or self
        self.target = self.file.find(target)
        self.entry = _entry_of(self.target)

    def nodes(self, types: tuple[str, ...], within: Iterable[Node]) -> list[Node]:
        return list(dict.fromkeys(node for root in within for node in self.file.nodes(types, root)))

    @cached_property
    def blocks(self) -> list[Node]:
        """The module, and the wrappers and namespaces between it and the entry."""
        return [node for node in ancestors(self.entry.node) if node.type in BLOCKS][::-1]

    @cached_property
    def owner(self) -> Node | None:
        """The class that the entry is, or is a member of."""
        if self.entry.kind == "class":
            return self.entry.node
        holder = self.entry.outer.parent
        return holder.parent if holder and holder.type == "class_body" else None

    @cached_property
    def neighbours(self) -> list[Node]:
        """The statements and members beside the target, and beside all that holds it."""
        return [
            child
            for inner, holder in pairwise(upwards(self.target.outer))
            if holder.type in (*BLOCKS, *self.dialect.member_lists)
            for child in code_in(holder)
            if child != inner
        ]

    @cached_property
    def additions(self) -> list[Node]:
        """The imports, helpers and constants that the original lacks."""
        known = {each.text for each in self.original.neighbours}
        return [each for each in self.neighbours if each.text not in known]

    @cached_property
    def own(self) -> list[Node]:
        """The target, and the changed or new code beside it that its comparison answers for."""
        outer = self.target.outer
        if self._changed_lines is None:
            return [outer, *self.additions]
        found = within(self.file.root, self._changed_lines)
        return [outer, *(n for n in found if not (holds(n, outer) or holds(outer, n)))]

    @cached_property
    def reach(self) -> list[Node]:
        """The entry, the changed code, and all that they name in this file, directly or not."""
        found = [self.entry.outer, *self.own[1:]]
        named: set[str] = set()
        definitions = [(each, self._bound_by(each)) for each in self.neighbours]
        for node in found:
            new = self.words([node]) - named
            named |= new
            found += [each for each, bound in definitions if bound & new and each not in found]
        return found

    def _bound_by(self, node: Node) -> set[str]:
        entry = self.file.by_outer.get(node.id)
        return {*self.dialect.binds(node), *([entry.last_name] if entry else [])}

    def words(self, within: Iterable[Node]) -> set[str]:
        return set(map(text_of, self.nodes((*NAMES, *_PROPERTIES), within)))

    @cached_property
    def imported(self) -> set[str]:
        """The names that the module's imports bind."""
        found: set[str] = set()
        for statement in (each for block in self.blocks for each in code_in(block)):
            if statement.type == "import_statement":
                found |= self.words([statement])
            for each in code_in(statement):
                if text_of(child(each, "value")).startswith("require("):
                    found.update(self.dialect.binds(each))
        return found

    def is_in_function(self, node: Node) -> bool:
        """Whether a node is in a function that does not also wrap the entry."""
        wrappers = {each.id for each in ancestors(self.entry.node)}
        functions = (each for each in ancestors(node) if each.type in self.dialect.functions)
        return any(each.id not in wrappers for each in functions)


def within(node: Node, spans: Spans) -> Iterator[Node]:
    """Yields the outermost nodes that lie within some span."""
    for each in code_in(node):
        first, last = each.start_point.row + 1, each.end_point.row + 1
        if any(start <= first and last <= end for start, end in spans):
            yield each
        elif any(start <= last and first <= end for start, end in spans):
            yield from within(each, spans)


def child(node: Node | None, field: str) -> Node | None:
    return node.child_by_field_name(field) if node else None


def _entry_of(target: Entry) -> Entry:
    """The definition that is called to reach the target, such as the function round it."""
    entry, around = target, target.parent
    while around:
        if around.kind == "function" and not _is_wrapper(around.node):
            entry = around
        around = around.parent
    is_constructor = entry.node.type == "method_definition" and entry.own_name == "constructor"
    return entry.parent if is_constructor and entry.parent else entry


def _is_wrapper(function: Node) -> bool:
    """Whether a function is run where it stands, as the body of a module may be."""
    holder = next(each for each in ancestors(function) if each.type != "parenthesized_expression")
    return holder.type in ("call_expression", "member_expression", "arguments")
