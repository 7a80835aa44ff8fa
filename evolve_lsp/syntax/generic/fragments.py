"""Tells code from prose, and a rewrite from the examples round it."""

import re
from collections.abc import Sequence
from functools import cache

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.dialect import Dialect
from evolve_lsp.syntax.generic.document import Document, document
from evolve_lsp.syntax.generic.frames import defines, loose
from evolve_lsp.syntax.generic.statements import statements, ungrouped

_SENTENCE = re.compile(
    rb"(?:[-*>]+ |\d+\. |#{2,} |\*\*)?\**[A-Z][a-z']*[,!:.]?\**(?: [^;{}]*)?(?<![,(=])\s*"
    rb"|(?:[-*>] |\d+\. |#{2,} |\*\*).*|[A-Z][a-z']*[,!:]? .*[a-z`][.:!]\s*|[-=_*]{3,}\s*"
)
_LONGEST_PARSED = 200_000


def string_rows(dialect: Dialect, code: bytes) -> set[int]:
    spans: list[tuple[int, int]] | None = None
    if b"```" not in code and len(code) < _LONGEST_PARSED and not dialect.opening:
        file = document(dialect, code)
        if not file.root.has_error:
            spans = [node.byte_range for node in file.nodes(dialect.strings)]
    if spans is None:
        spans = [each.span() for each in _lexer(dialect).finditer(code) if each["long"]]
    rows: set[int] = set()
    row = done = 0
    for start, end in spans:
        row += code.count(b"\n", done, start)
        done = start
        rows.update(range(row + 1, row + code.count(b"\n", start, end) + 1))
    return rows


@cache
def _lexer(dialect: Dialect) -> re.Pattern[bytes]:
    """For prose and unfinished code, which the grammar makes nothing of."""
    long = b"|".join(
        rb"%b(?:\\.|.)*?(?:%b|\Z)" % (re.escape(first), re.escape(last))
        for first, last in dialect.long_quotes
    )
    return re.compile(
        rb"`{3,}|%b[^\n]*|/\*.*?\*/|(?P<long>%b)|\"(?:\\.|[^\"\\\n])*\"|(?<!\w)'(?:\\.|[^'\\\n])*'"
        % (re.escape(dialect.line_comment), long or b"(?!)"),
        re.DOTALL,
    )


def without_prose(dialect: Dialect, text: bytes) -> bytes:
    """Prose stands at the left edge, and reads as a sentence."""
    rows = text.split(b"\n")
    is_prose = [bool(_SENTENCE.fullmatch(row)) for row in rows]
    code = [index for index, row in enumerate(rows) if row.strip() and not is_prose[index]]
    if not code:
        return b""
    rows, is_prose = rows[code[0] : code[-1] + 1], is_prose[code[0] : code[-1] + 1]
    in_string = string_rows(dialect, b"\n".join(rows))
    following = [*rows[1:], b""]
    return b"\n".join(
        row
        for index, row in enumerate(rows)
        if not is_prose[index] or index in in_string or following[index].startswith(b"{")
    )


def versions(dialect: Dialect, blocks: Sequence[bytes], target: Target) -> list[bytes]:
    name = target.name.rpartition(".")[2]
    files = {block: loose(dialect, block, name) for block in blocks if block.strip()}
    mains = [block for block in blocks if block in files and defines(files[block], name)]
    extras = [b for b, file in files.items() if b not in mains and _supports(file, target)]
    return [
        b"\n\n".join(each.replace(dialect.opening, b"", 1) for each in [*extras, main])
        for main in mains
    ]


def _supports(file: Document, target: Target) -> bool:
    """Whether it holds only imports and helpers, and so is no example of a call."""
    found = [each for each in ungrouped(statements(file, file.root)) if not each.is_group]
    owners = set(target.name.split("."))
    return not file.root.has_error and all(
        all(each.name not in owners for each in statement.imports)
        if statement.imports
        else file.dialect.is_preamble(statement.node)
        or file.dialect.is_initialiser(statement.node)
        or (statement.names and statement.names != {"main"})
        for statement in found
    )
