"""Bytes of a file that are not UTF-8: a model is shown U+FFFD, and its reply gets them back."""

import re
from collections import defaultdict

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.text import decode

_MARK = "\ufffd"
_SURROGATE = re.compile("[\ud800-\udfff]")
# From the widest to the narrowest: a line, a string, a word, and the byte alone.
_PIECES = tuple(
    map(
        re.compile,
        (
            r"\S(?:[^\r\n]*\S)?",
            r"\"[^\"\r\n]*\"|'[^'\r\n]*'",
            "[\\w\ufffd\ud800-\udfff]+",
            "[\ufffd\ud800-\udfff]",
        ),
    )
)


def sendable(text: str) -> str:
    return _SURROGATE.sub(_MARK, text)


def restored(reply: str, file: bytes) -> str:
    """Each mark becomes the byte that the file has in the same surroundings, if only one fits."""
    text = decode(file)
    if _MARK not in reply or not _SURROGATE.search(text):
        return reply
    for piece in _PIECES:
        reply = _with_pieces_of(text, piece, reply)
    return reply


def _with_pieces_of(text: str, piece: re.Pattern[str], reply: str) -> str:
    meanings = defaultdict(set)
    for each in piece.findall(text):
        meanings[sendable(each)].add(each)
    certain = {shown: min(real) for shown, real in meanings.items() if len(real) == 1}
    return piece.sub(lambda m: certain.get(m[0], m[0]) if _MARK in m[0] else m[0], reply)


def check_restored(candidate: bytes, file: bytes) -> None:
    """Raises `Discard` if a mark would be saved in place of one of the file's bytes."""
    mark = _MARK.encode()
    if candidate.count(mark) > file.count(mark) and _SURROGATE.search(decode(file)):
        raise Discard(
            Reason.INVALID,
            f"{_MARK} stands for several bytes of this file that are not UTF-8. "
            "Leave each line that has it exactly as it is.",
        )
