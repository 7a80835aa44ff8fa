"""The one place where bytes become the protocol's text and positions, and back."""

import re
from enum import StrEnum

from lsprotocol.types import Position, Range

from evolve_lsp.core.text import decode, encode, lines

# The other surrogates stand for bytes that are not UTF-8.
_STRAY_SURROGATE = re.compile("[\ud800-\udc7f\udd00-\udfff]")


class Encoding(StrEnum):
    UTF8 = "utf-8"
    UTF16 = "utf-16"
    UTF32 = "utf-32"

    def width(self, text: str) -> int:
        if self is Encoding.UTF8:
            return len(encode(text))
        if self is Encoding.UTF16:
            return len(text.encode("utf-16-le", "surrogatepass")) // 2
        return len(text)


def to_bytes(text: str) -> bytes:
    """Half of a surrogate pair becomes U+FFFD, which is as wide in every encoding."""
    try:
        return encode(text)
    except UnicodeEncodeError:
        return encode(_STRAY_SURROGATE.sub("\ufffd", text))


def to_text(text: bytes) -> str:
    return text.decode(errors="replace")


def to_offset(text: bytes, position: Position, encoding: Encoding) -> int:
    """A position past the end of its line or of the text means that end."""
    rows = lines(text)
    if position.line >= len(rows):
        return len(text)
    row = decode(rows[position.line].rstrip(b"\r\n"))
    # No character is narrower than one unit, so this prefix can only be too long.
    count = min(position.character, len(row))
    excess = encoding.width(row[:count]) - position.character
    while excess > 0:
        count -= 1
        excess -= encoding.width(row[count])
    return sum(map(len, rows[: position.line])) + len(encode(row[:count]))


def to_position(text: bytes, offset: int, encoding: Encoding) -> Position:
    rows = lines(text[:offset])
    if not rows or rows[-1].endswith((b"\r", b"\n")):
        return Position(len(rows), 0)
    return Position(len(rows) - 1, encoding.width(decode(rows[-1])))


def to_range(text: bytes, start: int, end: int, encoding: Encoding) -> Range:
    return Range(to_position(text, start, encoding), to_position(text, end, encoding))
