"""Prose, as a language: lines of text whose wrapping means nothing."""

import hashlib
import re
from dataclasses import replace

from evolve_lsp.core.shapes import Line
from evolve_lsp.syntax.languages import block
from evolve_lsp.syntax.rows import indentation

_FENCE = re.compile(rb"\s*(`{3,}(?!.*`)|~{3,})")
_OWN_LINE = re.compile(rb"\s*(?:#{1,6} |\||[-=]{3,}\s*$)")
_LIST_ITEM = re.compile(rb"\s*(?:[-*+]|\d{1,3}[.)])\s")


def _passages(text: bytes) -> list[Line]:
    """Its words. A list item or a heading starts a new line, and fenced code keeps its own."""
    found: list[tuple[int, list[bytes]]] = []
    fence, runs_on = b"", False
    for row in filter(bytes.strip, text.splitlines()):
        depth, mark = len(indentation(row)), _FENCE.match(row)
        if fence or mark:
            found.append((depth, [row.strip()]))
            runs_on = False
            if mark and not fence:
                fence = mark[1]
            elif row.strip().startswith(fence) and not row.strip().strip(fence[:1]):
                fence = b""
            continue
        stands_alone = _OWN_LINE.match(row)
        if stands_alone or _LIST_ITEM.match(row) or not runs_on:
            found.append((depth, []))
        found[-1][1].extend(row.split())
        runs_on = not stands_alone
    return [Line(depth, tuple(words)) for depth, words in found]


def _fingerprint(text: bytes) -> str:
    rows = (b" " * line.depth + b" ".join(line.words) for line in _passages(text))
    return hashlib.sha256(b"\n".join(rows)).hexdigest()


LANGUAGE = replace(block.LANGUAGE, name="prose", fingerprint=_fingerprint, shape_lines=_passages)
