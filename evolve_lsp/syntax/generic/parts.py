"""A file as the named parts that a change can touch: functions, classes, values and imports."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

from tree_sitter import Node

from evolve_lsp.core.text import encode
from evolve_lsp.syntax.generic.dialect import ImportedName
from evolve_lsp.syntax.generic.document import Document, Entry
from evolve_lsp.syntax.generic.interface import Header, header
from evolve_lsp.syntax.generic.statements import (
    FRAME,
    Statement,
    levels,
    statement_of,
    statements,
    ungrouped,
)
from evolve_lsp.syntax.generic.tokens import digest, plain, tokens, words, words_in
from evolve_lsp.syntax.nodes import text_of

PartKind = Literal["function", "class", "value", "import", "action"]
"""An action is a statement that declares nothing."""
PartKey = tuple[str, str, int]

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "constructor", "initialize")
_SPECIAL = re.compile(r"__\w+__$|\[|operator\b")
_LATE_CONSTANT = re.compile(r"(\w+)\.(_?[A-Z][A-Z\d_]+)\s*=(?!=)")
_EXPORTING = ("javascript", "typescript", "tsx")


@dataclass(eq=False)
class Part:
    kind: PartKind
    statement: Statement
    names: frozenset[str]
    imported: ImportedName | None = None
    parent: "Part | None" = None
    children: "list[Part]" = field(default_factory=list)

    @property
    def entry(self) -> Entry | None:
        return self.statement.entry

    @cached_property
    def owner(self) -> "Part | None":
        """The nearest class or function round the part."""
        parent = self.parent
        return parent if parent is None or parent.entry else parent.owner

    @property
    def outermost(self) -> "Part":
        return self.parent.outermost if self.parent else self

    @property
    def owner_name(self) -> str:
        return _unframed(self.owner.entry.name) if self.owner and self.owner.entry else ""

    @property
    def name(self) -> str:
        """The qualified name, which an action lacks."""
        if self.entry:
            return _unframed(self.entry.name)
        return ".".join(filter(None, [self.owner_name, min(self.names)])) if self.names else ""

    @property
    def lines(self) -> tuple[int, int]:
        """Its first and last line, from 1."""
        statement = self.statement
        return statement.first.start_point.row + 1, statement.node.end_point.row + 1

    @property
    def is_member(self) -> bool:
        return self.owner is not None and self.owner.kind == "class"

    @property
    def is_constructor(self) -> bool:
        own = (self.owner.names if self.owner else ()) if self.is_member else None
        return own is not None and not self.names.isdisjoint([*_CONSTRUCTORS, *own])

    @property
    def is_special(self) -> bool:
        """Whether the language calls it, so that no code need name it."""
        return self.is_constructor or any(map(_SPECIAL.match, self.names))

    @cached_property
    def is_private(self) -> bool:
        """Whether its spelling keeps it from code outside the project."""
        if self.owner and (self.owner.kind == "function" or self.owner.is_private):
            return True
        if self.is_special or not self.names:
            return False
        if all(name.startswith(("_", "#")) for name in self.names):
            return True
        file = self.statement.file
        heading = words_in(self._heading)
        if file.dialect.name in _EXPORTING and not self.owner:
            is_exported = bool(heading & {"export", "exports"}) or self.parent is not None
            return not (is_exported or self.names & _named_by_actions(file))
        return "private" in heading

    @property
    def _heading(self) -> bytes:
        entry, statement = self.entry, self.statement
        if entry and entry.body:
            return statement.file.text[statement.start : entry.body.start_byte]
        return statement.text.partition(b"=")[0]

    @cached_property
    def header(self) -> Header | None:
        return header(self.statement.file, self.entry) if self.entry else None

    @property
    def signature(self) -> bytes:
        return self.header.core if self.header else b""

    @cached_property
    def shape(self) -> bytes:
        """A digest of the part's own code, without its layout, documentation and children."""
        statement, file, entry = self.statement, self.statement.file, self.entry
        if self.imported:
            return encode(self.imported.source)
        docstring = file.docstring(entry.body) if entry and entry.body else None
        if not (self.children or self.kind == "class"):
            return statement.shape_without(docstring)
        left_out = [(each.statement.start, each.statement.end) for each in self.children]
        left_out += [docstring.byte_range] if docstring else []
        found = tokens(file, statement.start, statement.end)
        own = (t for t in found if not any(a <= t.node.start_byte < b for a, b in left_out))
        return digest(
            plain(file, token) for token in own if token.text not in (b",", b";", b"pass")
        )

    def is_same_as(self, other: "Part") -> bool:
        is_copy = self.statement.text == other.statement.text and self.imported == other.imported
        return is_copy or self.shape == other.shape

    @cached_property
    def mentions(self) -> set[str]:
        """The names that the part's own code may use."""
        statement = self.statement
        if self.imported:
            return set()
        if self.kind == "class":
            return words_in(self._heading) - self.names
        if statement.file.dialect.loading:
            return statement.mentions | statement.uses.members
        return words(statement.file, statement.start, statement.end) - self.names

    def holds(self, other: "Part") -> bool:
        return other is self or (other.parent is not None and self.holds(other.parent))


def _unframed(name: str) -> str:
    return name.removeprefix(FRAME).removeprefix(".")


@lru_cache(maxsize=8)
def _named_by_actions(file: Document) -> set[str]:
    """The names in statements such as `module.exports = { f }` and `export { f }`."""
    top = statements(file, file.root)
    exporting = (s for s in top if not s.entry and words_in(s.text) & {"export", "exports"})
    return {word for each in exporting for word in words_in(each.text)}


@lru_cache(maxsize=16)
def parts_of(file: Document, inside: str = "") -> dict[PartKey, Part]:
    """Lists the parts in the file's order. A function is one part, unless it holds `inside`."""
    found: list[Part] = []
    for statement in _statements(file, inside):
        parent = next((each for each in reversed(found) if _encloses(each, statement)), None)
        for part in _parts_in(statement):
            part.parent = parent
            found.append(part)
            if parent:
                parent.children.append(part)
    seen = Counter[tuple[str, str]]()
    keyed = {}
    for part in found:
        name = part.name or (part.shape.hex() if not part.children else "")
        seen[part.owner_name, name] += 1
        keyed[part.owner_name, name, seen[part.owner_name, name]] = part
    return keyed


def _encloses(part: Part, statement: Statement) -> bool:
    return part.kind != "import" and part.statement.holds(statement.node)


def _statements(file: Document, inside: str) -> list[Statement]:
    def is_open(entry: Entry | None) -> bool:
        if entry is None:
            return True
        holds_it = inside.startswith(f"{entry.name}.")
        return (entry.kind != "function" or holds_it) and is_open(entry.parent)

    entries = [each for each in file.entries if is_open(each.parent)]
    blocks: dict[int, Node] = {file.root.id: file.root}
    for entry in entries:
        if entry.body and entry.kind != "function" and is_open(entry):
            blocks[entry.body.id] = entry.body
        if entry.outer.parent and entry.outer.parent.id not in blocks:
            blocks |= {level.block.id: level.block for level in levels(file, entry)}
    found = {s.node.id: s for block in blocks.values() for s in ungrouped(statements(file, block))}
    found |= {e.outer.id: statement_of(file, e) for e in entries if e.outer.id not in found}
    idle = (each for each in found.values() if each.is_docstring or each.is_placeholder)
    kept = set(found.values()).difference(idle)
    return sorted(kept, key=lambda each: (each.start, -each.end, each.entry is not None))


def late_constant(file: Document, statement: Node) -> str | None:
    """Returns `TABLE` for a top-level `Own.TABLE = ...`, where `Own` is a class of the file."""
    match = _LATE_CONSTANT.match(text_of(statement)) if statement.parent == file.root else None
    if match and any(each.kind == "class" and each.name == match[1] for each in file.entries):
        return match[2]
    return None


def _parts_in(statement: Statement) -> Iterator[Part]:
    if entry := statement.entry:
        kind: PartKind = "function" if entry.kind == "function" else "class"
        yield Part(kind, statement, frozenset([entry.last_name]))
    elif statement.imports:
        for each in statement.imports:
            name = ".".join(each.path) or each.name
            yield Part("import", statement, frozenset([name or each.source]), each)
    elif statement.names and not statement.is_group:
        yield Part("value", statement, statement.names)
    elif constant := late_constant(statement.file, statement.node):
        yield Part("value", statement, frozenset([constant]))
    elif statement.text.strip(b";,"):
        yield Part("action", statement, frozenset())
