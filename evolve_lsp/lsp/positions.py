"""The one place where bytes become the protocol's text and positions, and back."""

import re
from enum import StrEnum

from lsprotocol.types import Position

from evolve_lsp.core.text import decode, encode

# The other surrogates stand for bytes that are not UTF-8.
_STRAY_SURROGATE = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_ANY_END, _CRLF, _LF = re.compile(rb"\r\n|\r|\n"), re.compile(rb"\r\n"), re.compile(rb"\n")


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


def to_offset(text: bytes, position: Position, encoding: Encoding, *, vim: bool = False) -> int:
    """A position past the end of its line or of the text means that end."""
    line_end = _line_end(text, vim)
    *above, rest = line_end.split(text, position.line) if position.line else [text]
    if len(above) < position.line:
        return len(text)
    end = line_end.search(rest)
    row = decode(rest[: end.start() if end else None])
    # No character is narrower than one unit, so this prefix can only be too long.
    count = min(position.character, len(row))
    excess = encoding.width(row[:count]) - position.character
    while excess > 0:
        count -= 1
        excess -= encoding.width(row[count])
    return len(text) - len(rest) + len(encode(row[:count]))


def to_position(text: bytes, offset: int, encoding: Encoding, *, vim: bool = False) -> Position:
    *above, row = _line_end(text, vim).split(text[:offset])
    return Position(len(above), encoding.width(decode(row)))


def _line_end(text: bytes, vim: bool) -> re.Pattern[bytes]:
    """A Vim buffer has one kind of line end, and any other CR is a character of its line."""
    if b"\r" not in text:
        return _LF
    if not vim or b"\n" not in text:
        return _ANY_END
    return _CRLF if text.count(b"\r\n") == text.count(b"\n") else _LF
