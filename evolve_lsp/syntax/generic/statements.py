"""The statements round a definition: those of its own block, and of each block further out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from evolve_lsp.core.text import decode, with_line_ends
from evolve_lsp.syntax.generic.dialect import Import
from evolve_lsp.syntax.generic.document import BLANK_ROW, Document, Entry, is_comment
from evolve_lsp.syntax.generic.tokens import shape, words

FRAME = "EvolveFrame"
_FRAME_OPENING = re.compile(rb"[\w ]*%b[ =]*(?=\{)" % FRAME.encode())
# Comments that speak of the whole file, and must stay at its top.
_FILE_COMMENT = re.compile(
    rb"\A(?:#!|//!|/\*!)|Copyright|SPDX|@(?:ts-check|ts-nocheck|flow|jsx|license|file|module)"
    rb"|@\w+-environment|<reference|eslint-(?:disable|env)(?!-)|frozen_string_literal|coding[:=]"
)


@dataclass(frozen=True, eq=False)
class Statement:
    file: Document
    node: Node
    first: Node
    """`node`, or the first of the attributes before it."""
    is_framed: bool = False
    """Whether it came loose, and parses only as a member."""

    @property
    def entry(self) -> Entry | None:
        return self.file.by_outer.get(self.node.id)

    @cached_property
    def start(self) -> int:
        return self.file.start_of(self.first)

    @cached_property
    def end(self) -> int:
        return self.file.end_of(self.node)

    @cached_property
    def text(self) -> bytes:
        return with_line_ends(self.file.text[self.start : self.end])

    @cached_property
    def shape(self) -> bytes:
        nodes = [self.first]
        while nodes[-1] != self.node and (following := nodes[-1].next_sibling):
            nodes.append(following)
        return shape(self.file, *(node for node in nodes if not is_comment(node)))

    @cached_property
    def mentions(self) -> set[str]:
        return words(self.file, self.start, self.end)

    @cached_property
    def imports(self) -> list[Import]:
        dialect = self.file.dialect
        found = dialect.read_imports(self.node) if self.node.type in dialect.imports else []
        return [each for each in found if each.text]

    @cached_property
    def inner(self) -> "list[Statement] | None":
        """The statements of a class, a scope or a group."""
        if frame := _FRAME_OPENING.match(self.file.text, self.start):
            brace = self.node.descendant_for_byte_range(frame.end(), frame.end() + 1)
            return statements(self.file, brace.parent) if brace and brace.parent else None
        if entry := self.entry:
            has_members = entry.kind != "function" and entry.body
            return statements(self.file, entry.body) if entry.body and has_members else None
        holders = (self.node, self.node.child_by_field_name("body"))
        group = next((h for h in holders if h and h.type in self.file.dialect.groups), None)
        return statements(self.file, group) if group else None

    @property
    def is_frame(self) -> bool:
        return bool(_FRAME_OPENING.match(self.file.text, self.start))

    @property
    def is_group(self) -> bool:
        return self.is_frame or (self.entry is None and self.inner is not None)

    @property
    def is_extension(self) -> bool:
        """Whether it adds methods to a type that is declared elsewhere."""
        entry = self.entry
        is_class = entry and entry.kind == "class" and self.file.dialect.annex
        return bool(entry and is_class and not entry.node.child_by_field_name("name"))

    @property
    def is_forward(self) -> bool:
        return not self.entry.body if self.entry else self.file.dialect.is_forward(self.node)

    @cached_property
    def names(self) -> frozenset[str]:
        """What it declares. A member of a type that is declared elsewhere is `Type.member`."""
        if self.imports or self.file.dialect.is_initialiser(self.node):
            return frozenset()
        entry = self.entry
        if entry and entry.kind != "scope" and not self.is_extension:
            return frozenset([entry.own_name])
        if self.inner is None:
            return frozenset(self.file.dialect.binds(self.node)) - {"", "_"}
        inner = frozenset(name for each in self.inner for name in each.names)
        if entry is None:
            return inner
        return frozenset(f"{entry.own_name}.{name}" for name in inner or [decode(self.text)])

    def holds(self, node: Node) -> bool:
        return self.node.start_byte <= node.start_byte and node.end_byte <= self.node.end_byte


@dataclass(frozen=True, eq=False)
class Level:
    """A block that holds a definition, at any depth."""

    block: Node
    anchor: Statement
    """The statement that holds the definition, inside any groups."""
    is_member: bool
    """Whether the block is that of a class or an object."""
    groups: tuple[Node, ...]
    """Those between the block and the anchor."""

    @property
    def owner(self) -> Entry | None:
        return self.anchor.file.by_body.get(self.block.id)

    @cached_property
    def others(self) -> list[Statement]:
        """All but the anchor. Frames are opened, and so are the groups that hold the anchor."""
        holders = (self.block, *self.groups)
        found = (each for holder in holders for each in statements(self.anchor.file, holder))
        beside = [each for each in found if not each.holds(self.anchor.node)]
        opened = (part for s in beside for part in ((s.inner or []) if s.is_frame else [s]))
        return sorted(opened, key=lambda each: each.start)


def statements(file: Document, block: Node) -> list[Statement]:
    found, first = [], None
    is_framed = _is_frame(file, block)
    labels = [block.child_by_field_name(field) for field in ("name", "condition")]
    for node in block.named_children:
        if is_comment(node) or node in labels:
            continue
        first = first or node
        if node.type not in file.dialect.attributes:
            found.append(Statement(file, node, first, is_framed))
            first = None
    return found


def ungrouped(found: list[Statement]) -> Iterator[Statement]:
    """Each statement, and after a group those in it."""
    for each in found:
        yield each
        if each.is_group:
            yield from ungrouped(each.inner or [])


def levels(file: Document, entry: Entry) -> list[Level]:
    """From the inside out. The last is the file."""
    dialect = file.dialect
    found = []
    node, anchor = entry.outer, None
    groups: list[Node] = []
    while block := node.parent:
        owner = file.by_body.get(block.id)
        is_group = _is_frame(file, block) or (block.type in dialect.groups and not owner)
        is_group = (is_group or block.is_error) and block != file.root
        is_member = block.type in dialect.member_lists or bool(owner and owner.kind == "class")
        is_body = owner and (owner.kind != "function" or not dialect.blocks)
        is_block = is_member or is_body or block.type in dialect.blocks or block == file.root
        if is_group or is_block:
            anchor = anchor or Statement(file, node, file.first_attribute(node))
        if is_group:
            groups.append(block)
        elif anchor and is_block:
            found.append(Level(block, anchor, is_member, tuple(groups)))
            anchor, groups = None, []
        node = block
    return found


def _is_frame(file: Document, block: Node) -> bool:
    before = file.text[max(0, block.start_byte - 20) : block.start_byte]
    return before.rstrip(b" =").endswith(FRAME.encode())


def above(file: Document, statement: int) -> int:
    """Where the comments start that stand right above a statement, or else the statement."""
    start = statement
    while (comment := _comment_before(file, start)) and file.starts_row(comment.start_byte):
        if BLANK_ROW.search(file.text, file.end_of(comment), start):
            break
        if _FILE_COMMENT.search(comment.text or b"") and _opens_block(comment):
            is_doc = file.text.startswith((b"/**", b"///"), start)
            return start if is_doc else statement
        start = comment.start_byte
    return start


def _comment_before(file: Document, offset: int) -> Node | None:
    """By its place, since a grammar may hang a comment anywhere in the tree."""
    while offset and file.text[offset - 1] in b" \t\r\n":
        offset -= 1
    node = file.root.descendant_for_byte_range(offset - 1, offset) if offset else None
    while node and node.parent and is_comment(node.parent):
        node = node.parent
    return node if node and is_comment(node) else None


def _opens_block(comment: Node) -> bool:
    before = comment.prev_named_sibling
    while before and is_comment(before):
        before = before.prev_named_sibling
    return before is None or before.type in ("hash_bang_line", "inner_attribute_item", "php_tag")
