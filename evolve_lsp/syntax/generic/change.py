"""Takes out of a candidate what it added to the original."""

from typing import NamedTuple

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import with_line_ends
from evolve_lsp.syntax.generic.dialect import Dialect, Import
from evolve_lsp.syntax.generic.document import Document, code_end, document
from evolve_lsp.syntax.generic.imports import imports_in_reach
from evolve_lsp.syntax.generic.reading import Helper, Reading
from evolve_lsp.syntax.generic.statements import Level, Statement, above, levels
from evolve_lsp.syntax.rows import row_end, row_start


class Change(NamedTuple):
    """What goes with a rewritten target."""

    imports: list[Import]
    helpers: list[Helper]


def change_in(file: Document, target: Target, candidate: Document) -> Change:
    if candidate.text == file.text:
        return Change([], [])
    old, new = file.find(target), candidate.find(target)
    present = {(each.source, each.name) for each in imports_in_reach(file, old)}
    imports = [e for e in imports_in_reach(candidate, new) if (e.source, e.name) not in present]
    helpers = Reading(file, old, candidate, new).offer.helpers
    return Change(imports, sorted(helpers, key=lambda each: each.statement.start))


def own_spans(
    dialect: Dialect, original: bytes, target: Target, candidate: bytes
) -> list[tuple[int, int]]:
    file = document(dialect, candidate)
    new = file.find(target)
    helpers = change_in(document(dialect, original), target, file).helpers
    spans = [
        (above(file, new.start), file.span(new)[1]),
        *((above(file, each.statement.start), each.statement.end) for each in helpers),
    ]
    return [(row_start(candidate, start), end) for start, end in spans]


def excerpt(dialect: Dialect, original: bytes, target: Target, candidate: bytes) -> bytes:
    """Each helper is shown inside as many blocks as it takes to say where it belongs."""
    file = document(dialect, candidate)
    new = file.find(target)
    change = change_in(document(dialect, original), target, file)
    text = _rows(file, above(file, new.start), file.span(new)[1])
    around = levels(file, new) if change.helpers else []
    outermost = max((each.level for each in change.helpers), default=0)
    for depth, level in enumerate(around):
        helpers = [_shown(each.statement, level) for each in change.helpers if each.level == depth]
        text = b"\n\n".join([*helpers, text])
        if level is around[-1] or (depth >= outermost and not level.is_member):
            break
        text = _wrapped(text, level, around[depth + 1].anchor)
    imports = (dialect.write_import(file.root, each, target.path) for each in change.imports)
    return b"\n\n".join(filter(None, [b"\n".join(imports), text]))


def _rows(file: Document, start: int, end: int) -> bytes:
    return with_line_ends(file.margin(start) + file.text[start:end])


def _shown(helper: Statement, level: Level) -> bytes:
    file = helper.file
    text = _rows(file, above(file, helper.start), file.with_remark(helper.end))
    return text + b"," * (level.block.type in file.dialect.comma_lists)


def _wrapped(text: bytes, level: Level, outer: Statement) -> bytes:
    file = outer.file
    start, end = level.block.start_byte, code_end(level.block)
    if file.text.startswith(b"{", start):
        start, end = start + 1, end - 1
    elif level.block == outer.node:
        start, end = row_end(file.text, start), row_start(file.text, end)
    closing = file.margin(outer.start) + with_line_ends(file.text[end : outer.end]).strip()
    return b"\n".join([_rows(file, outer.start, start).rstrip(), text, closing])
