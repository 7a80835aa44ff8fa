"""Hides from the grammar the macros that it cannot read."""

import re

_DECORATION = re.compile(
    rb"\b(?:_GLIBCXX\w*_(?:CONSTEXPR|NODISCARD|NOEXCEPT)|[A-Z][A-Z\d_]*_(?:API|EXPORT|INLINE))\b"
)


def mask(text: bytes) -> bytes:
    return _DECORATION.sub(lambda match: b" " * len(match[0]), text)
