"""EVOLVE-BLOCK markers, which make a target of lines in any text file."""

import re
from typing import NamedTuple

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.target import Target
from evolve_lsp.syntax.rows import next_row, row_end, row_number, row_start

NAME = "EVOLVE-BLOCK"
START, END = f"{NAME}-START", f"{NAME}-END"
MARKER = re.compile(rb"EVOLVE-BLOCK-(START|END)\b")
# A comment's opening in any style. After a quote or a word, a marker is only being spoken of.
_LEAD = re.compile(rb"(?:\W*(?:REM|rem|dnl)\b)?\W*(?<![\"'`])")


class Block(NamedTuple):
    """Whole lines between two markers' lines."""

    start: int
    end: int


class Unbalanced(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def blocks_in(text: bytes) -> list[Block]:
    blocks, opened = [], None
    for match in MARKER.finditer(text):
        start = row_start(text, match.start())
        if not _LEAD.fullmatch(text, start, match.start()):
            continue
        if (match[1] == b"START") != (opened is None):
            problem = f"{END} has no {START}" if opened is None else f"{START} is inside a block"
            raise Unbalanced(row_number(text, start), problem)
        if opened is None:
            opened = start
        else:
            blocks.append(Block(next_row(text, opened), start))
            opened = None
    if opened is not None:
        raise Unbalanced(row_number(text, opened), f"{START} has no {END}")
    return blocks


def marked_target(path: str, text: bytes) -> Target | None:
    """All of a file's blocks are one target, from the first marker's line to the last's."""
    try:
        blocks = blocks_in(text)
    except Unbalanced as error:
        raise BadInput(f"{error} at {path}:{error.line}. Put the markers in pairs.") from None
    if not blocks:
        return None
    start, end = span_of(text, blocks)
    lines = row_number(text, start), row_number(text, end)
    return Target(path, "block", "block", NAME, 0, NAME, start, end, lines)


def span_of(text: bytes, blocks: list[Block]) -> tuple[int, int]:
    opening = len(text[: blocks[0].start].rstrip(b"\r\n"))
    return row_start(text, opening), row_end(text, blocks[-1].end)
