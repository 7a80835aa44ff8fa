"""Adds an import where a person would."""

from itertools import groupby

from evolve_lsp.core.text import Edit, decode, encode
from evolve_lsp.syntax.languages.python.imports import Import, imports_of, is_standard, split
from evolve_lsp.syntax.languages.python.layout import Module, Statement
from evolve_lsp.syntax.rows import indentation, next_row, row_end, row_start

_ROW_WIDTH = 88


def import_order(new: Import) -> tuple[int, bool, str, tuple[int, str], Import]:
    """The order that isort and ruff keep by default."""
    return _section(new), bool(new.member), new.module.lower(), _member_order(new.member), new


def import_edit(module: Module, new: Import, limit: int, line_end: bytes, gap: int) -> Edit:
    """An edit at or above `limit`. `gap` is the number of blank lines above a definition."""
    prologue = module.prologue()
    leading = [s for s in module.body[len(prologue) :] if s.end <= limit]
    runs = [list(run) for found, run in groupby(leading, lambda s: bool(imports_of(s))) if found]
    for statement in (statement for run in runs for statement in run):
        if edit := _merged(statement, new, line_end):
            return edit
    row = encode(str(new))
    for run in runs:
        if peers := _peers(run, new):
            later = [s for s in peers if import_order(imports_of(s)[0]) > import_order(new)]
            if later:
                return _insert(module.above(later[0]), row + line_end)
            return _insert(peers[-1].end, line_end + row)
    if runs:
        later = [s for s in runs[0] if _section(imports_of(s)[0]) > _section(new)]
        if later:
            return _insert(module.above(later[0]), row + line_end * 2)
        return _insert(runs[0][-1].end, line_end * 2 + row)
    if prologue:
        return _insert(prologue[-1].end, line_end * 2 + row)
    first = module.body[0]
    return _insert(module.above(first), row + line_end * (1 + (gap if first.name else 1)))


def _insert(offset: int, text: bytes) -> Edit:
    return Edit(offset, offset, text)


def _section(each: Import) -> int:
    return 0 if is_standard(each.package) else 1 if each.package else 2


def _member_order(name: str) -> tuple[int, str]:
    return 0 if name.isupper() else 1 if name[:1].isupper() else 2, name.lower()


def _peers(run: list[Statement], new: Import) -> list[Statement]:
    section = [s for s in run if _section(imports_of(s)[0]) == _section(new)]
    family = [s for s in section if imports_of(s)[0].package == new.package]
    return family if family and _section(new) else section


def _merged(statement: Statement, new: Import, line_end: bytes) -> Edit | None:
    """Adds the name to `from module import ...`, unless that makes the row too long."""
    old, found, text = imports_of(statement), statement.head_tokens(), statement.file
    words = [token.text for token in found]
    if not (new.member and old[0].member and old[0].module == new.module):
        return None
    if b"*" in words or b";" in words:
        return None
    names = [t for t in found[words.index(b"import") + 1 :] if t.text not in (b"(", b")")]
    clauses = list(split(names, b",", depth=names[0].depth))
    later = [c for c in clauses if _member_order(decode(c[0].text)) > _member_order(new.member)]
    neighbour, clause = (later or clauses[-1:])[0], encode(new.clause)
    start, end = row_start(text, neighbour[0].start), row_end(text, neighbour[-1].end)
    own_row = text[start : neighbour[0].start].isspace() and names[0].depth
    if own_row and text[neighbour[-1].end : end].partition(b"#")[0].strip() == b",":
        row = indentation(text[start:end]) + clause + b"," + line_end
        return _insert(start if later else next_row(text, end), row)
    if end - start + len(clause) + 2 > _ROW_WIDTH:
        return None
    if later:
        return _insert(neighbour[0].start, clause + b", ")
    return _insert(neighbour[-1].end, b", " + clause)
