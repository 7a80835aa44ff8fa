"""One parsed file: what it declares, and which names a part of it uses."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from tree_sitter import Node

from evolve_lsp.core.text import decode
from evolve_lsp.syntax.generic.dialect import Chain, Dialect, NameUse, Types, first_names
from evolve_lsp.syntax.generic.document import document
from evolve_lsp.syntax.generic.statements import Statement, above, doc_start
from evolve_lsp.syntax.lookups import per_object
from evolve_lsp.syntax.nodes import body_field, downwards, text_of, upwards, with_wrappers

Sort = Literal["function", "type", "value", "test"]

_WORD = re.compile(rb"[A-Za-z_]\w*")
_NAME_FIELDS = ("name", "declarator", "pattern", "left", "variable", "property", "key")
_NOT_BOUND = ("type", "right", "value", "parameters", "size")
_MEMBER_NAMES = frozenset({"property_identifier", "field_identifier"})
_LONGEST_COMMENT = 1_000


class Shape(NamedTuple):
    sort: Sort
    names: tuple[str, ...]
    body: Node | None = None
    owner: str = ""
    """The type that the declaration adds to from outside, by a receiver or an `impl` block."""


@dataclass(frozen=True)
class Vocabulary:
    """A grammar's node types, by what they mean for the context."""

    functions: Types = ()
    types: Types = ()
    values: Types = ()
    refine: Callable[[Node, Shape | None], Shape | None] = lambda _, shape: shape
    """Corrects the shape that the node types above and the usual fields give to a node."""
    wrappers: Types = ()
    """Nodes that are part of the text of the one declaration that they hold."""
    groups: Types = ()
    """Nodes whose declarations belong to the scope round them."""
    binders: Mapping[str, str] = field(default_factory=dict)
    """The field in which a node names local variables; "" for all of it."""
    words: Types = ()
    """The types of node that are names, besides those that end in `identifier`."""
    unparsed: Types = ()
    joiners: tuple[bytes, ...] = (b".",)
    constructors: Types = ()
    nameless: str = ""
    """What a declaration without a name of its own is called."""
    sees_members: bool = False
    """Whether a method reaches the members of its class by their bare names."""
    shows_state: bool = False
    """Whether classes are shown with all fields and constructors, also round a nested target."""

    @cached_property
    def sorts(self) -> dict[str, Sort]:
        functions, types, values = self.functions, self.types, self.values
        lists: dict[Sort, Types] = {"function": functions, "type": types, "value": values}
        return {kind: sort for sort, kinds in lists.items() for kind in kinds}


@dataclass(eq=False)
class Declaration:
    file: "File"
    node: Node
    outer: Node
    """The node with its wrappers."""
    sort: Sort
    names: tuple[str, ...]
    body: Node | None = None
    owner: str = ""

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    @property
    def end(self) -> int:
        if self.file.dialect.indentation:
            return self.file.document.end_of(self.outer)
        begin = self.outer.start_byte
        return begin + len(self.file.text[begin : self.outer.end_byte].rstrip())

    @cached_property
    def start(self) -> int:
        """The start of the first row, or of the documenting comment unless that is long."""
        file = self.file.document
        is_short = self.outer.start_byte - self.lead <= _LONGEST_COMMENT
        return file.with_margin(doc_start(file, self._first) if is_short else self._first)

    @cached_property
    def lead(self) -> int:
        """The start of the comment above the declaration, however long, or else of its row."""
        return self.file.document.with_margin(above(self.file.document, self._first))

    @property
    def code_start(self) -> int:
        """The start of the first row, below any comment."""
        return self.file.document.with_margin(self._first)

    @cached_property
    def _first(self) -> int:
        return self.file.document.first_attribute(self.outer).start_byte

    @property
    def heading(self) -> bytes:
        """The text before the body."""
        return self.file.text[self.start : self.body.start_byte if self.body else self.end].rstrip()

    @cached_property
    def ancestors(self) -> list["Declaration"]:
        """The declarations round this one, innermost first."""
        return list(self.file.around(self.node.parent))

    @property
    def holder(self) -> "Declaration | None":
        """The class, object or block of which this is a member."""
        return next((each for each in self.ancestors[:1] if self in each.members), None)

    @property
    def class_name(self) -> str:
        name = self.owner or (self.holder.name or self.holder.owner if self.holder else "")
        return "" if name == self.file.vocabulary.nameless else name

    @property
    def members(self) -> list["Declaration"]:
        return self.file.within(self.body) if self.body and self.sort == "type" else []

    @cached_property
    def chains(self) -> list[Chain]:
        """The names that the declaration uses, in order."""
        if not self.file.dialect.loading:
            return self.file.chains(self.outer)
        free = first_names(self.uses.used | self.uses.imported)
        found = [c if c[0] in free else ("", *c[1:]) for c in self.file.chains(self.outer)]
        return list(dict.fromkeys([*found, *sorted(self.uses.hints)]))

    @cached_property
    def attribute_chains(self) -> list[Chain]:
        """The names that only the declaration's decorators use."""
        kinds, file = self.file.dialect.attributes, self.file
        decorators = (each for each in self.outer.children if each.type in kinds)
        found = [chain for each in decorators for chain in file.chains(each)]
        own = file.chains(self.node) if found else []
        return [chain for chain in found if chain not in own]

    @cached_property
    def uses(self) -> NameUse:
        return Statement(self.file.document, self.outer, self.outer).uses

    def holds(self, other: "Declaration") -> bool:
        return self.file is other.file and self.start <= other.node.start_byte < self.end


class File:
    def __init__(self, path: str, text: bytes, dialect: Dialect, vocabulary: Vocabulary) -> None:
        self.path, self.text, self.vocabulary = path, text, vocabulary
        self.dialect, self.document = dialect, document(dialect, text)
        self.root = self.document.root

    @property
    def top(self) -> list[Declaration]:
        return self.within(self.root)

    def named(self, name: str, scope: Node | None = None) -> list[Declaration]:
        found = self.within(scope or self.root)
        return [each for each in found if name in each.names and not each.owner]

    @per_object
    def declaration(self, node: Node) -> Declaration | None:
        sort = self.vocabulary.sorts.get(node.type) if node.is_named else None
        usual = Shape(sort, names_of(node), body_field(node)) if sort else None
        if shape := self.vocabulary.refine(node, usual):
            return Declaration(self, node, with_wrappers(node, self.vocabulary.wrappers), *shape)
        return None

    @per_object
    def within(self, scope: Node) -> list[Declaration]:
        """The declarations that stand directly in a file, a body or a block."""
        see_through = {*self.vocabulary.wrappers, *self.vocabulary.groups, "ERROR"}
        nodes = downwards(
            *scope.named_children, into=lambda n: n.type in see_through and not self.declaration(n)
        )
        return list(filter(None, map(self.declaration, nodes)))

    def statements_of(self, *types: str) -> Iterator[Node]:
        """The statements of these types at the top of the file, also inside groups."""
        groups = self.vocabulary.groups
        nodes = downwards(*self.root.named_children, into=lambda node: node.type in groups)
        return (node for node in nodes if node.type in types)

    def around(self, node: Node | None) -> Iterator[Declaration]:
        """The declarations at and round a node, innermost first."""
        return filter(None, map(self.declaration, upwards(node)))

    def at(self, start: int, end: int, name: str) -> Declaration:
        """The declaration that takes up these rows."""
        inside, waiting = [], [self.root]
        while waiting:
            node = waiting.pop()
            if node.start_byte >= start and (found := self.declaration(node)):
                inside.append(found)
            else:
                children = reversed(node.named_children)
                waiting += [c for c in children if c.start_byte < end and c.end_byte > start]
        inside.sort(key=lambda each: name not in each.names)
        if inside and (name in inside[0].names or inside[0].sort != "value"):
            return inside[0]
        first = end - len(self.text[start:end].lstrip())
        node = self.root.descendant_for_byte_range(first, end) or self.root
        return Declaration(self, node, node, "function", (name,))

    def chains(self, node: Node, end: int | None = None) -> list[Chain]:
        """The dotted names in a node. A member of a local or an expression starts with ""."""
        vocabulary = self.vocabulary
        local: set[str] = set()
        chains: list[Chain] = []
        done = node.start_byte
        for each in downwards(node):
            if end is not None and each.start_byte >= end:
                break
            if each.type in vocabulary.binders and each != node:
                local.update(self._bound(each, vocabulary.binders[each.type]))
            if each.type in vocabulary.unparsed:
                chains += [(decode(word),) for word in _WORD.findall(each.text or b"")]
            elif self._is_word(each):
                gap, done = self.text[done : each.start_byte].strip(), each.end_byte
                if chains and gap in vocabulary.joiners:
                    chains[-1] += (text_of(each),)
                else:
                    follows = gap.endswith(vocabulary.joiners) and not gap.endswith(b"..")
                    is_member = follows or each.type in _MEMBER_NAMES
                    chains.append(("", text_of(each)) if is_member else (text_of(each),))
        return list(dict.fromkeys(("", *c[1:]) if c[0] in local else c for c in chains))

    def _is_word(self, node: Node) -> bool:
        is_name = node.type.endswith("identifier") or node.type in self.vocabulary.words
        return is_name and node.is_named and not node.child_count

    def _bound(self, binder: Node, field_name: str) -> Iterator[str]:
        waiting = binder.children_by_field_name(field_name) if field_name else [binder]
        while waiting:
            node = waiting.pop()
            # In a pattern, a capital marks a variant or a constant that is matched.
            if self._is_word(node) and not text_of(node)[:1].isupper():
                yield text_of(node)
            others = [child for name in _NOT_BOUND for child in node.children_by_field_name(name)]
            is_pair = node.type == "pair_pattern"
            waiting += [child for child in node.named_children if (child in others) == is_pair]


def names_of(node: Node) -> tuple[str, ...]:
    """The names in the fields that usually hold a declaration's name."""
    if not node.named_child_count:
        return (text_of(node),)
    for name in _NAME_FIELDS:
        if children := [each for each in node.children_by_field_name(name) if each.is_named]:
            return tuple(found for child in children for found in _names_in(child))
    return ()


def _names_in(node: Node) -> tuple[str, ...]:
    return names_of(node) or names_of(node.named_children[0])
