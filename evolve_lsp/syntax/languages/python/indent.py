"""Moves code to another indentation, and never touches the inside of a string."""

from collections import Counter
from typing import NamedTuple

from evolve_lsp.core.text import Edit, apply_edits, with_line_ends
from evolve_lsp.syntax.languages.python.layout import Module, Statement, walk
from evolve_lsp.syntax.languages.python.lines import Line
from evolve_lsp.syntax.rows import indentation, keeping_bytes


class Style(NamedTuple):
    base: bytes
    unit: bytes


def unit_of(statement: Statement) -> bytes | None:
    """One step of indentation, as its block has it."""
    if not statement.body:
        return None
    outer, inner = statement.head.indent, statement.body[0].head.indent
    return inner[len(outer) :] if inner.startswith(outer) else None


def usual_unit(module: Module) -> bytes:
    units = Counter(unit for statement in walk(module.body) if (unit := unit_of(statement)))
    return units.most_common(1)[0][0] if units else b"    "


def reindent(statement: Statement, style: Style) -> bytes:
    """The statement in this style, with LF line ends."""
    text, lines = statement.file, statement.lines()
    old = Style(statement.head.indent, unit_of(statement) or style.unit)
    # With the same step, only the margin moves, and an odd block in the original stays as it is.
    only_margin = old.unit == style.unit and all(
        line.indent.startswith(old.base) and not line.indent[len(old.base) :].strip(style.unit)
        for line, _ in lines
    )
    if only_margin and old.base == style.base:
        return statement.text
    indents = [
        style.base + (line.indent[len(old.base) :] if only_margin else style.unit * depth)
        for line, depth in lines
    ]
    known = {line.indent: indent for (line, _), indent in zip(lines, indents, strict=True)}
    parts, done = [], statement.start
    for (line, _), indent in zip(lines, indents, strict=True):
        for row in with_line_ends(text[done : line.start]).split(b"\n")[1:-1]:
            margin = indentation(row)
            moved = known.get(margin, indent if margin else b"")
            parts.append(moved + row[len(margin) :] if row.strip() else b"")
        parts += _moved_rows(text, line, indent, old.unit, style.unit)
        done = line.end
    return b"\n".join(parts)


def _moved_rows(text: bytes, line: Line, indent: bytes, old: bytes, unit: bytes) -> list[bytes]:
    first, *rest = with_line_ends(text[line.code : line.end]).split(b"\n")
    inside = _string_rows(text, line)
    is_hanging = first.rstrip().endswith((b"(", b"[", b"{", b"\\"))
    rows = [indent + first]
    for number, row in enumerate(rest, 1):
        margin = indentation(row)
        if number in inside or not row.strip() or not margin.startswith(line.indent):
            rows.append(row)
            continue
        extra = margin[len(line.indent) :]
        if is_hanging or b"\t" in extra:
            steps = (len(extra) - len(extra.lstrip(old[:1]))) // len(old)
            extra = unit * steps + extra[steps * len(old) :]
        rows.append(indent + extra + row[len(margin) :])
    return rows


def _string_rows(text: bytes, line: Line) -> set[int]:
    """The rows of the line, from 0, that start inside a string."""
    rows: set[int] = set()
    row, done = 0, line.start
    for start, end in line.strings:
        first = row + with_line_ends(text[done:start]).count(b"\n")
        row, done = first + with_line_ends(text[start:end]).count(b"\n"), end
        rows.update(range(first + 1, row + 1))
    return rows


def row_kinds(module: Module) -> tuple[set[int], set[int]]:
    """The rows, from 0, that start a logical line, and those that start inside a string."""
    starts: set[int] = set()
    inside: set[int] = set()
    row = done = 0
    for line in module.lines:
        row += with_line_ends(module.text[done : line.start]).count(b"\n")
        done = line.start
        starts.add(row)
        inside.update(row + each for each in _string_rows(module.text, line))
    return starts, inside


def restore_strings(new: Statement, old: Statement) -> bytes:
    """The text of `new`, with the original of each string that moved along with the code."""
    if (new.head.indent, unit_of(new)) == (old.head.indent, unit_of(old)):
        return new.text
    originals = [with_line_ends(old.file[start:end]) for start, end in _strings(old)]
    same_unit = unit_of(new) == unit_of(old)
    edits = []
    for start, end in _strings(new):
        string = new.file[start:end]
        moved = [
            each
            for each in originals
            if _stripped(each) == _stripped(string)
            and (not same_unit or _is_shifted(each, string, old.head.indent, new.head.indent))
        ]
        if moved and string not in originals:
            edits.append(Edit(start - new.start, end - new.start, moved[0]))
    return apply_edits(new.file[new.start : new.end], edits)


def _strings(statement: Statement) -> list[tuple[int, int]]:
    return [span for line, _ in statement.lines() for span in line.strings]


def _stripped(string: bytes) -> list[bytes]:
    return [row.lstrip() for row in string.split(b"\n")]


def _is_shifted(old: bytes, new: bytes, old_margin: bytes, new_margin: bytes) -> bool:
    pairs = zip(old.split(b"\n")[1:], new.split(b"\n")[1:], strict=True)
    return all(
        after == new_margin + before[len(old_margin) :]
        for before, after in pairs
        if before.strip() and before.startswith(old_margin)
    )


def over_original(old: bytes, new: bytes, line_end: bytes) -> bytes:
    """`new`, with the bytes of `old` in each row that differs only in space without meaning."""
    before, after = _row_keys(old), _row_keys(new)
    return keeping_bytes(old, new, line_end, lambda i, j: before[i] == after[j])


def _row_keys(text: bytes) -> list[bytes]:
    starts, inside = row_kinds(Module(text))
    keys = []
    for number, row in enumerate(text.splitlines()):
        if number not in inside:
            row = row.lstrip(b"\f") if number in starts else row.lstrip()
        keys.append(row if number + 1 in inside else row.rstrip())
    return keys
