"""The imports of a file: which it has, and where a new one goes."""

from itertools import dropwhile, takewhile

from evolve_lsp.core.text import Edit
from evolve_lsp.syntax.generic.dialect import Dialect, Import
from evolve_lsp.syntax.generic.document import Document, Entry, document
from evolve_lsp.syntax.generic.statements import Level, Statement, above, levels, statements
from evolve_lsp.syntax.rows import row_start


def imported_packages(dialect: Dialect, text: bytes) -> set[str]:
    nodes = document(dialect, text).nodes(dialect.imports)
    return {each.package for node in nodes for each in dialect.read_imports(node)} - {""}


def imports_in_reach(file: Document, entry: Entry) -> list[Import]:
    around = _importing_levels(file, entry)
    return [each for level in around for statement in level.others for each in statement.imports]


def _importing_levels(file: Document, entry: Entry) -> list[Level]:
    found = []
    for level in levels(file, entry):
        found.append(level)
        if file.dialect.imports_are_scoped and level.owner and level.owner.kind == "scope":
            break
    return found


def addition(file: Document, entry: Entry, new: Import, path: str) -> Edit:
    """With LF line ends."""
    dialect = file.dialect
    level = _importing_levels(file, entry)[-1]
    before = [each for each in level.others if each.start < level.anchor.start]
    present = [each for each in before if each.imports]
    for statement in present:
        if edit := dialect.merge_import(statement.node, new):
            return edit
    text = dialect.write_import(file.root, new, path)
    if not present:
        return _first_import(file, level, text)
    # Imports further down may be there for a reason.
    run = list(takewhile(lambda s: s.imports, dropwhile(lambda s: not s.imports, before)))
    nearest = max(reversed(run), key=lambda each: _shared_length(each.text, text))
    return _below(nearest, text, b"\n")


def _shared_length(first: bytes, second: bytes) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))


def _first_import(file: Document, level: Level, text: bytes) -> Edit:
    is_preamble = file.dialect.is_preamble
    found, last = statements(file, level.block), None
    while True:
        preamble = list(takewhile(lambda each: is_preamble(each.node), found[:-1]))
        first, last = found[len(preamble)], preamble[-1] if preamble else last
        # A header's guard holds all of the file.
        is_guard = first.is_group and first.holds(level.anchor.node)
        if not (is_guard and first.inner and is_preamble(first.inner[0].node)):
            break
        found = first.inner
    if last:
        return _below(last, text, b"\n\n")
    start = above(file, first.start)
    if not file.starts_row(start):
        return Edit(start, start, text + b"\n" + file.margin(start))
    at = row_start(file.text, start)
    return Edit(at, at, file.margin(start) + text + b"\n\n")


def _below(statement: Statement, text: bytes, gap: bytes) -> Edit:
    file = statement.file
    at = file.with_remark(statement.end)
    shares_row = not file.ends_row(at)
    return Edit(at, at, gap + file.margin(statement.start) + text + b"\n" * shares_row)
