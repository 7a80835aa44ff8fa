"""Writes a rewritten target, its helpers and its imports into the file."""

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import Edit, apply_edits, with_line_ends
from evolve_lsp.syntax.generic.change import Change
from evolve_lsp.syntax.generic.dialect import Import
from evolve_lsp.syntax.generic.document import BLANK_ROW, Document, document
from evolve_lsp.syntax.generic.imports import addition
from evolve_lsp.syntax.generic.indent import Style, moved, style_of, usual_step
from evolve_lsp.syntax.generic.statements import Level, Statement, above, levels
from evolve_lsp.syntax.generic.tokens import tokens
from evolve_lsp.syntax.notes import invalid, is_elision
from evolve_lsp.syntax.rows import keeping_bytes, row_start, usual_line_end

# After a statement without a semicolon, these would continue it.
_CONTINUING = (b"(", b"[", b"`", b"*", b"+", b"-")


def place(file: Document, target: Target, definition: bytes, change: Change) -> bytes:
    old = file.find(target)
    start, end = old.start, old.end
    line_end = usual_line_end(file.text[start:end], file.text)
    text = _keeping_bytes(file.text[start:end], definition, line_end)
    edits = [_with_ends(each, line_end) for each in _helper_edits(file, target, change)]
    candidate = document(file.dialect, apply_edits(file.text, [*edits, Edit(start, end, text)]))
    start += sum(len(each.text) for each in edits if each.start <= old.start)
    new = candidate.find(target)
    # With macros about, the grammar may see a header start sooner or later than before.
    is_at_start = new.start == start or (file.root.has_error and new.start < start + len(text))
    if not is_at_start or new.end != start + len(text):
        raise invalid(f"{target.name} does not fit into its file. Check its syntax and brackets.")
    candidate = _importing(candidate, target, change.imports)
    if file.dialect.tidy and candidate.text != file.text:
        removals, missing = file.dialect.tidy(file.root, candidate.root, candidate.text)
        if missing:
            candidate = _importing(candidate, target, missing)
            removals, _ = file.dialect.tidy(file.root, candidate.root, candidate.text)
        return apply_edits(candidate.text, removals)
    return candidate.text


def _keeping_bytes(old: bytes, new: bytes, line_end: bytes) -> bytes:
    # A model is shown a replacement character for each byte that is not UTF-8.
    originals = {row.decode(errors="replace").encode(): row for row in old.splitlines()}
    new = b"\n".join(originals.get(row, row) for row in new.split(b"\n"))
    return keeping_bytes(old, new, line_end, lambda *_: False)


def _with_ends(edit: Edit, line_end: bytes) -> Edit:
    return Edit(edit.start, edit.end, with_line_ends(edit.text, line_end))


def _importing(file: Document, target: Target, imports: list[Import]) -> Document:
    for each in sorted(imports):
        edit = addition(file, file.find(target), each, target.path)
        text = apply_edits(file.text, [_with_ends(edit, usual_line_end(file.text))])
        file = document(file.dialect, text)
    return file


def _helper_edits(file: Document, target: Target, change: Change) -> list[Edit]:
    if not change.helpers:
        return []
    old = file.find(target)
    around = levels(file, old)
    step = style_of(file, old.start, old.end).step or usual_step(file)
    edits = []
    for depth, level in reversed(list(enumerate(around))):
        helpers = [each.statement for each in change.helpers if each.level == depth]
        # Below it, an overload leaves the target its place among its namesakes.
        overloads = [
            s for s in helpers if s.entry and s.names == {old.own_name} and not s.is_forward
        ]
        for each in overloads:
            at = file.with_remark(level.anchor.end)
            text = _written(each, level, Style(file.margin(level.anchor.start), step))
            edits.append(Edit(at, at, b"\n\n" + text + b"\n" * (not file.ends_row(at))))
            helpers.remove(each)
        if not helpers:
            continue
        annex = file.dialect.annex(level.owner.node) if file.dialect.annex and level.owner else None
        home = around[depth + 1] if annex else level
        margin = file.margin(home.anchor.start)
        style = Style(margin + (step or b"    ") * bool(annex), step)
        text = b"\n\n".join(_written(each, level, style) for each in helpers)
        if annex:
            text = b"\n".join([margin + annex[0], text, margin + annex[1]])
        edits.append(_insertion(home, text))
    return edits


def _written(helper: Statement, level: Level, wanted: Style) -> bytes:
    source, dialect = helper.file, helper.file.dialect
    given = style_of(source, helper.start, helper.end)
    text = moved(source, _start_with_comment(helper), helper.end, given, wanted)
    if level.block.type in dialect.comma_lists:
        return wanted.margin + text + b","
    is_open = dialect.has_loose_style and not text.endswith(b";")
    text += b";" * (is_open and level.anchor.text.startswith(_CONTINUING))
    return wanted.margin + text + source.text[helper.end : source.with_remark(helper.end)].rstrip()


def _start_with_comment(helper: Statement) -> int:
    """A mark such as `// ... existing code ...` is no comment on the helper below it."""
    start = above(helper.file, helper.start)
    found = list(tokens(helper.file, start, helper.start, comments=True))
    if found and is_elision(found[0].text):
        return found[1].node.start_byte if found[1:] else helper.start
    return start


def _belongs_to(before: Statement, statement: Statement) -> bool:
    """As an overload signature does, or an `#if` that holds part of a header."""
    if before.is_group:
        is_adjacent = not BLANK_ROW.search(before.file.text, before.end, statement.start)
        return is_adjacent and not before.names and (before.node.has_error or not before.inner)
    return bool(before.entry) and before.is_forward and before.names == statement.names


def _insertion(level: Level, text: bytes) -> Edit:
    file, first = level.anchor.file, level.anchor
    for each in reversed([each for each in level.others if each.start < first.start]):
        if not _belongs_to(each, first):
            break
        first = each
    start = above(file, first.start)
    if not file.starts_row(start):
        return Edit(start, start, b"\n%b\n%b" % (text, file.margin(start)))
    at = row_start(file.text, start)
    return Edit(at, at, text + b"\n\n")
