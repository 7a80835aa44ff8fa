"""Syntax trees of single statements, so that an error in one does not spread to the next."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache, lru_cache

import tree_sitter
from tree_sitter import Node

from evolve_lsp.core.text import with_line_ends
from evolve_lsp.syntax.languages.python.layout import Module, module_of
from evolve_lsp.syntax.languages.python.tokens import tokens

_LAYOUT = frozenset({"comment", "line_continuation", ";", "string_end"})
# In these, the kind of node already says all that the punctuation does.
_PUNCTUATED = frozenset(
    {
        "argument_list",
        "dictionary",
        "import_from_statement",
        "list",
        "parameters",
        "parenthesized_expression",
        "set",
        "tuple",
    }
)
_ESCAPE = re.compile(rb"\\(['\"])|(\\.)", re.DOTALL)


@cache
def grammar() -> tree_sitter.Language:
    import tree_sitter_python

    return tree_sitter.Language(tree_sitter_python.language())


def parse(code: bytes) -> Node:
    """A node whose children are the statements of `code`, which may be indented."""
    parser = tree_sitter.Parser(grammar())
    root = parser.parse(code.lstrip() + b"\n").root_node
    if root.has_error or code[:1].isspace():
        root = parser.parse(_flattened(code)).root_node
    return root


def _flattened(code: bytes) -> bytes:
    """One row for each logical line: the grammar trips on a continuation that is too far left."""
    rows = []
    for statement in Module(code).body:
        for line, depth in statement.lines():
            row, done = [b" " * depth], line.code
            for token in tokens(code, line.code, line.code_end):
                row += [b" " * (token.start > done), token.text]
                done = token.end
            rows.append(b"".join(row))
    return b"\n".join([*rows, b""])


@lru_cache(maxsize=4096)
def shape(code: bytes) -> bytes:
    """A digest of the syntax tree, blind to comments, layout and quote style."""
    code = with_line_ends(code)
    root = parse(code)
    parts = list(_parts(root))
    if root.has_error:
        # Round syntax that the grammar does not know, the tree may lose tokens and nesting.
        parts += [b"%d" % depth for each in Module(code).body for _, depth in each.lines()]
        parts += [token.text for token in tokens(code, 0, len(code)) if not token.is_string]
    return hashlib.sha256(b"".join(b"%d:%b" % (len(part), part) for part in parts)).digest()


def fingerprint(text: bytes) -> str:
    shapes = (shape(statement.text) for statement in module_of(text).body)
    return hashlib.sha256(b"".join(shapes)).hexdigest()


def _parts(root: Node) -> Iterator[bytes]:
    pending = [root]
    while pending:
        node = pending.pop()
        kind = node.type
        if kind == "string":
            yield from _string_parts(node)
        elif not node.child_count:
            yield node.text or b""
        else:
            skipped = _LAYOUT | {"(", ")", ","} if kind in _PUNCTUATED else _LAYOUT
            children = [child for child in node.children if child.type not in skipped]
            if kind != "parenthesized_expression":
                yield b"%b %d" % (kind.encode(), len(children))
            pending += children[::-1]


def _string_parts(node: Node) -> Iterator[bytes]:
    text = node.text or b""
    opening = node.children[0].text or b""
    prefix = opening.rstrip(b"'\"")
    body = text[len(opening) : len(text) - len(opening) + len(prefix)]
    prefix = prefix.lower().replace(b"u", b"")
    if b"r" not in prefix or b"\\" not in body:
        prefix, body = prefix.replace(b"r", b""), _ESCAPE.sub(rb"\1\2", body)
    for child in node.children:
        field = child.text or b""
        # `{x = }` prints its own source, and a format is text too.
        if child.type == "interpolation" and b"=" not in field:
            value = child.child_by_field_name("expression")
            if value and value.text:
                rest = field[value.end_byte - child.start_byte :].lstrip()
                body = body.replace(field, b"{%b%b" % (b"\0".join(_parts(value)), rest), 1)
    yield b"string " + bytes(sorted(prefix))
    yield body
