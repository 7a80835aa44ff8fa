"""Marked blocks, as a language: their lines are text, and nothing else in the file can change."""

import hashlib
from collections.abc import Sequence
from typing import NoReturn

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.shapes import Line
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import Edit, apply_edits, decode, lines, one_line, with_line_ends
from evolve_lsp.syntax.language import Language, Piece, Surroundings
from evolve_lsp.syntax.markers import END, MARKER, START, Block, Unbalanced, blocks_in, span_of
from evolve_lsp.syntax.rows import indentation, keeping_bytes, usual_line_end

_NEARBY_LINES = 40
_BROKEN = b"evolve-lsp canary ) ] }\n"


def _splice(original: bytes, target: Target, code: bytes, parent: bytes | None = None) -> bytes:
    return _filled(original, _contents(original, code))


def _verbatim(original: bytes, target: Target, code: bytes, is_file: bool) -> bytes:
    text = _splice(original, target, code)
    if is_file and with_line_ends(text) != code:
        raise Discard(Reason.INVALID, "It changes lines outside the markers.")
    return text


def _contents(original: bytes, code: bytes) -> list[bytes]:
    """The new text of each block. `code` has the markers, or is the only block's text."""
    own = blocks_in(original)
    try:
        given = blocks_in(code)
    except Unbalanced as error:
        raise Discard(Reason.INVALID, f"{error}. Keep the markers as they are.") from None
    if not given and len(own) == 1:
        code = code.strip(b"\n") + b"\n"
        given = [Block(0, len(code))]
    contents = [code[start:end] for start, end in given]
    mentions = len(MARKER.findall(b"".join(original[start:end] for start, end in own)))
    if len(given) != len(own) or len(MARKER.findall(b"".join(contents))) > mentions:
        pairs = "one pair" if len(own) == 1 else f"{len(own)} pairs"
        raise Discard(Reason.INVALID, f"Send just the file's {pairs} of {START} and {END} lines.")
    known, outside = _rows_outside(original, own), _rows_outside(code, given)
    if foreign := [row for row in outside if row not in known and not MARKER.search(row)]:
        raise Discard(
            Reason.INVALID,
            f"`{one_line(decode(foreign[0]), 80)}` is outside the markers, where nothing changes.",
        )
    return contents


def _rows_outside(text: bytes, blocks: Sequence[Block]) -> list[bytes]:
    rest = apply_edits(text, [Edit(start, end, b"") for start, end in blocks])
    return [row.strip() for row in rest.splitlines() if row.strip()]


def _filled(text: bytes, contents: Sequence[bytes]) -> bytes:
    edits = []
    for (start, end), content in zip(blocks_in(text), contents, strict=True):
        old = text[start:end]
        line_end = usual_line_end(old, text)
        if with_line_ends(old) == content:
            continue
        if content:
            body = _without_last_end(old)
            rows = keeping_bytes(body, _indented(content, old)[:-1], line_end, lambda *_: False)
            content = rows + (old[len(body) :] or line_end)
        edits.append(Edit(start, end, content))
    return apply_edits(text, edits)


def _without_last_end(text: bytes) -> bytes:
    return text.removesuffix(b"\n").removesuffix(b"\r")


def _indented(content: bytes, old: bytes) -> bytes:
    """A model often sends an indented block flush left."""
    margin = min(
        (indentation(row) for row in old.splitlines() if row.strip()), key=len, default=b""
    )
    if not margin or indentation(content.lstrip(b"\n")):
        return content
    return b"".join(margin + row if row.strip() else row for row in lines(content))


def _excerpt(original: bytes, target: Target, candidate: bytes) -> bytes:
    return with_line_ends(candidate[slice(*span_of(candidate, blocks_in(candidate)))])


def _rebase(
    original: bytes, target: Target, candidate: bytes, current: bytes, moved: Target
) -> bytes:
    return _filled(current, [with_line_ends(candidate[s:e]) for s, e in blocks_in(candidate)])


def _canary(original: bytes, target: Target, loaded_mark: str, entered_mark: str) -> bytes:
    """It can leave no mark, but is valid in no language."""
    return _filled(original, [_BROKEN] * len(blocks_in(original)))


def _fingerprint(text: bytes) -> str:
    return hashlib.sha256(b"\n".join(row.rstrip() for row in text.splitlines())).hexdigest()


def _shape_lines(code: bytes) -> list[Line]:
    return [Line(len(indentation(row)), (row.strip(),)) for row in lines(code) if row.strip()]


def _without_prose(text: bytes) -> bytes:
    rows = lines(text)
    marked = [number for number, row in enumerate(rows) if MARKER.search(row)]
    return b"".join(rows[marked[0] : marked[-1] + 1]) if marked else b""


def _versions(blocks: Sequence[bytes], target: Target) -> list[bytes]:
    filled = [block for block in blocks if block.strip()]
    return [block for block in filled if MARKER.search(block)] or filled


def _surroundings(snapshot: Snapshot, target: Target) -> Surroundings:
    rows = [decode(row) for row in snapshot.read(target.path).text.splitlines()]
    first, last = target.lines
    sides = (
        (1, rows[: first - 1], slice(-_NEARBY_LINES, None)),
        (last + 1, rows[last:], slice(_NEARBY_LINES)),
    )
    pieces = tuple(
        Piece("fixed lines", target.path, line, "\n".join(side), "\n".join(side[near]))
        for line, side, near in sides
        if "".join(side).strip()
    )
    return Surroundings(pieces, ())


def _no_grammar(*_: object) -> NoReturn:
    raise NotImplementedError("Blocks are found by their markers, and never parsed.")


LANGUAGE = Language(
    name="block",
    fence_names=(),
    grammar=_no_grammar,
    definitions=_no_grammar,
    signature=_no_grammar,
    is_stub=lambda _: False,
    flaw=lambda *_: None,
    splice=_splice,
    verbatim=_verbatim,
    excerpt=_excerpt,
    rebase=_rebase,
    own_spans=lambda _, __, text: [(start, end - 1) for start, end in blocks_in(text)],
    imported_packages=lambda _: set(),
    fingerprint=_fingerprint,
    shape_lines=_shape_lines,
    canary=_canary,
    string_rows=lambda _: set(),
    without_prose=_without_prose,
    versions=_versions,
    surroundings=_surroundings,
    project_imports=lambda _: set(),
    is_standard=lambda _: True,
)
