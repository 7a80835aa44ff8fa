"""Moves code to the margin and the indentation step of its new place."""

from collections.abc import Iterator
from dataclasses import dataclass

from evolve_lsp.core.text import with_line_ends
from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.rows import indentation, next_row, row_start

_CLOSING = (b"}", b")", b"]", b"end")
_SAMPLE_BYTES = 20_000
_TAB = 4


@dataclass(frozen=True)
class Style:
    margin: bytes
    step: bytes
    """Empty if the code does not show it."""


def style_of(file: Document, start: int, end: int) -> Style:
    """Of a statement. Its last row tells the margin even if the first was trimmed."""
    rows = [row for row in _rows(file, start, end) if row.strip()]
    margin = file.margin(start)
    if rows and rows[-1].lstrip().startswith(_CLOSING):
        last = indentation(rows[-1])
        is_least = all(row.startswith(last) or row.lstrip().startswith(b"#") for row in rows)
        margin = last if is_least and (not margin or not file.starts_row(start)) else margin
    return Style(margin, _step(rows, margin))


def usual_step(file: Document) -> bytes:
    return _step(list(_rows(file, 0, min(len(file.text), _SAMPLE_BYTES))), b"")


def _step(rows: list[bytes], margin: bytes) -> bytes:
    code = (row for row in rows if row.strip() and not row.lstrip().startswith((b"*", b"#")))
    steps = [
        step
        for row in code
        if row.startswith(margin) and not row.rstrip().endswith(b":")
        if (step := indentation(row)[len(margin) :]) not in (b"", b" ")
    ]
    spaces = [step for step in steps if not step.startswith(b"\t")]
    if 2 * len(spaces) < len(steps):
        return b"\t"
    return min((step for step in spaces if b"\t" not in step), key=len, default=b"")


def _rows(file: Document, start: int, end: int) -> Iterator[bytes]:
    """All but the first, and those that start inside a string."""
    rows = with_line_ends(file.text[start:end]).split(b"\n")
    fixed = _string_rows(file, start, end)
    return (row for number, row in enumerate(rows) if number and number not in fixed)


def _string_rows(file: Document, start: int, end: int) -> set[int]:
    around = file.root.descendant_for_byte_range(start, end)
    spans = [node.byte_range for node in file.nodes(file.dialect.strings, around)]
    spans = [(a, b) for a, b in spans if a < end and b > start and next_row(file.text, a) < b]
    found, number, at = set(), 0, start
    while spans and (at := next_row(file.text, at)) < end:
        number += 1
        if any(first < at < last for first, last in spans):
            found.add(number)
    return found


def agrees(old: Document, new: Document, before: tuple[int, int], after: tuple[int, int]) -> bool:
    """Whether the rows that a rewrite kept show it to be indented as the original is."""
    known = set(_rows(old, *before))
    bare = {row.strip() for row in known}
    rows = [row for row in _rows(new, *after) if row.strip()]
    kept = [row for row in rows if row.strip() in bare]
    same = [row for row in kept if row in known]
    if len(same) == len(rows):
        return True
    has_depth = len({indentation(row) for row in same}) > 1
    return has_depth and 2 * len(same) > len(kept) and rows[-1] in known


def moved(file: Document, start: int, end: int, given: Style, wanted: Style) -> bytes:
    """The text between two offsets, with LF line ends. Its first row is left as it is."""
    text = with_line_ends(file.text[start:end])
    if given == wanted:
        return text
    fixed = _string_rows(file, start, end)
    rows = text.split(b"\n")
    # The text may stop after the indentation of its last row.
    is_cut = not file.text[row_start(file.text, end) : end].strip()
    return b"\n".join(
        row
        if not number or number in fixed
        else _moved_row(row, given, wanted)
        if row.strip() or (is_cut and number == len(rows) - 1)
        else b""
        for number, row in enumerate(rows)
    )


def _moved_row(row: bytes, given: Style, wanted: Style) -> bytes:
    margin = indentation(row)
    is_directive = not margin and row.startswith((b"#if", b"#el", b"#endif", b"#define", b"=begin"))
    if is_directive or not margin.startswith(given.margin):
        return row
    extra = margin[len(given.margin) :]
    if given.step and wanted.step and given.step != wanted.step:
        width = len(given.step.expandtabs(_TAB))
        steps, rest = divmod(len(extra.expandtabs(_TAB)), width)
        extra = wanted.step * steps + b" " * rest
    return wanted.margin + extra + row[len(margin) :]
