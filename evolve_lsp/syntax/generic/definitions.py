"""The functions and classes of a file, as the outline wants them."""

import re

from tree_sitter import Tree

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, one_line
from evolve_lsp.syntax.generic.dialect import Dialect
from evolve_lsp.syntax.generic.document import Document, Entry, document
from evolve_lsp.syntax.generic.tokens import CLOSERS, OPENERS, tokens, unpaired
from evolve_lsp.syntax.language import Definition, Flaw
from evolve_lsp.syntax.rows import row_number

_CONDITIONAL = re.compile(rb"^[ \t]*#[ \t]*(?:if|el|endif)", re.MULTILINE)


def definitions(dialect: Dialect, tree: Tree, text: bytes) -> list[Definition]:
    file = Document(dialect, text, tree)
    return [
        Definition(entry.name, entry.kind, *file.span(entry), _signature(file, entry))
        for entry in file.entries
        if entry.kind != "scope"
    ]


def signature(_: bytes, definition: Definition) -> str:
    return definition.signature


def _signature(file: Document, entry: Entry) -> str:
    """The header on one line. Only a stub's ends in a semicolon."""
    end = entry.body.start_byte if entry.body else entry.end
    header = file.text[entry.start : end]
    if b"\n" in header or b"\r" in header or b"/*" in header:
        header, done = b"", entry.start
        for token in tokens(file, entry.start, end):
            if token.text == b")":
                header = header.removesuffix(b",")
            is_tight = header.endswith(OPENERS[:2]) or token.text in CLOSERS[:2]
            header += b" " * (token.node.start_byte > done and not is_tight) + token.text
            done = token.node.end_byte
    return one_line(decode(header.rstrip(b"; \t")), 200) + ("" if entry.body else ";")


def is_stub(target: Target) -> bool:
    return target.signature.endswith(";")


def flaw(dialect: Dialect, text: bytes, target: Target) -> Flaw | None:
    file = document(dialect, text)
    return flaw_in(file, file.find(target))


def flaw_in(file: Document, entry: Entry) -> Flaw | None:
    """Only brackets are certain. The grammars reject some valid code, so the compiler decides."""
    start, end = entry.start, entry.outer.end_byte
    if not entry.outer.has_error or _CONDITIONAL.search(file.text, start, end):
        return None
    if bracket := unpaired(file, start, end):
        line = row_number(file.text, bracket.node.start_byte)
        return Flaw(line, f"`{decode(bracket.text)}` has no partner")
    return None
