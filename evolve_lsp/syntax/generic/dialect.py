"""What the engine must know about a language. Most of it is the names of node types."""

import importlib
import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from evolve_lsp.core.text import Edit, decode, with_line_ends

Types = tuple[str, ...]


class Import(NamedTuple):
    """One thing that a statement imports."""

    source: str
    """The same for two imports of the same thing."""
    name: str
    """What the file calls it. Empty if it brings in names that cannot be known."""
    package: str
    """What a project must have installed for it. Empty for the project's own files."""
    text: bytes
    """A statement that imports this alone. Empty for one that is more than an import."""
    works_unnamed: bool = False
    """Whether code can need it without naming it, as with a trait."""


def text_of(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def with_wrappers(node: Node, wrappers: Container[str]) -> Node:
    """Stops at a wrapper that holds another of the node's type."""
    while (parent := node.parent) and parent.type in wrappers:
        if sum(child.type == node.type for child in parent.named_children) > 1:
            break
        node = parent
    return node


def child_of(node: Node, *types: str) -> Node | None:
    return next((child for child in node.children if child.type in types), None)


def name_field(node: Node) -> str:
    return text_of(node.child_by_field_name("name"))


def body_field(node: Node) -> Node | None:
    return node.child_by_field_name("body")


def declared_names(node: Node) -> list[str]:
    """Those in the `name` fields of a statement, or of its declarators."""
    if names := node.children_by_field_name("name"):
        return [text_of(name) for name in names if name.is_named]
    parts = (
        child
        for child in node.named_children
        if child.type.endswith(("_declarator", "_declaration", "_spec", "_spec_list", "_alias"))
    )
    return [name for part in parts for name in declared_names(part)]


def whole_import(node: Node, package: str = "", name: str = "") -> list[Import]:
    """For a statement that cannot be taken apart."""
    text = with_line_ends(node.text or b"").strip()
    return [Import(" ".join(decode(text).rstrip(";").split()), name, package, text)]


def wheel(module: str, function: str = "language") -> Callable[[], tree_sitter.Language]:
    """A grammar from its own package, loaded on first use."""
    return cache(lambda: tree_sitter.Language(getattr(importlib.import_module(module), function)()))


@dataclass(frozen=True, eq=False)
class Dialect:
    """Types that the grammar lacks are ignored. A comment is a type that ends in `comment`."""

    name: str
    fence_names: tuple[str, ...]
    grammar: Callable[[], tree_sitter.Language]

    # Definitions
    functions: Types
    classes: Types = ()
    scopes: Types = ()
    """Namespaces and modules: they qualify names, and are not targets."""
    stubs: Types = ()
    """Overload signatures. Any other definition without a body is passed over."""
    name_of: Callable[[Node], str] = name_field
    """Dotted where it names its owner too. A definition with no name is passed over."""
    body_of: Callable[[Node], Node | None] = body_field
    """A rewrite replaces all from here to the definition's end. A class's holds its members."""
    wrappers: Types = ()
    """Parents that belong to their only definition: `export`, `template`, `name = ...`."""
    attributes: Types = ()
    """Decorators and annotations, be they the siblings before a definition or part of it."""
    modifiers: Types = ()
    """Nodes and keywords of a header that are put back if a rewrite drops them."""
    free_in_header: re.Pattern[bytes] | None = None
    """What callers cannot see, so a rewrite may change it. Each token is followed by a space."""
    mask: Callable[[bytes], bytes] | None = None
    """Blanks out what trips the grammar, and keeps every offset."""

    # Statements
    blocks: Types = ()
    """Lists of statements where a helper may go, besides the file and definitions' bodies."""
    member_lists: Types = ()
    """Bodies of classes and objects that may have no name."""
    comma_lists: Types = ()
    """Those of `member_lists` whose members have commas between them."""
    groups: Types = ()
    """They hold statements and open no scope: `#if`, `extern "C"`."""
    binds: Callable[[Node], Sequence[str]] = declared_names
    """The names that a statement other than a definition declares: constants, types, macros."""
    is_forward: Callable[[Node], bool] = lambda _: False
    """Whether a statement only announces a definition, as a prototype does."""
    is_initialiser: Callable[[Node], bool] = lambda _: False
    """Whether a statement is the language's place for filling in a constant."""
    is_preamble: Callable[[Node], bool] = lambda _: False
    """Whether a statement must stay above the imports."""

    # Helpers
    helpers_are_members: bool = False
    """Whether the helpers of a method always go into its class."""
    has_overloads: bool = False
    """Whether a helper may share a name with methods that have another number of parameters."""
    macros: Types = ()
    """Definitions that reach all code below them, wherever they stand."""
    has_implicit_this: bool = False
    annex: Callable[[Node], tuple[bytes, bytes] | None] | None = None
    """Where a type can have several blocks of methods: for one that takes no new member, the
    first and last row of a block that does."""

    # Imports
    imports: Types = ()
    """The nodes that may import something, as statements or deeper."""
    read_imports: Callable[[Node], list[Import]] = whole_import
    """Empty for a node that turns out to be no import."""
    imports_are_scoped: bool = False
    """Whether each of `scopes` has imports of its own."""
    merge_import: Callable[[Node, Import], Edit | None] = lambda _, __: None
    """Adds an import to a statement of the file, if that one can take it."""
    write_import: Callable[[Node, Import, str], bytes] = lambda _, each, __: each.text
    """An import in the style of the file with this root and path."""
    tidy: Callable[[Node, Node, bytes], tuple[list[Edit], list[Import]]] | None = None
    """From the original's root, and a candidate's root and text: what to drop and to import."""

    exits: re.Pattern[bytes] | None = None
    """Calls that end the process. Each token is followed by a space."""

    # Loose code
    opening: bytes = b""
    """What a file must start with to be read as code."""
    frames: tuple[tuple[bytes, bytes], ...] = ()
    """Rows to put round a member that does not parse alone. Name the class `EvolveFrame`."""
    strings: Types = ("string", "string_literal", "raw_string_literal")
    """Nodes in which white space counts."""
    long_quotes: tuple[tuple[bytes, bytes], ...] = ()
    """What opens and closes a string of several lines."""
    line_comment: bytes = b"//"
    has_loose_style: bool = False
    """Whether a statement's last semicolon is optional, and ' and " never tell strings apart."""
