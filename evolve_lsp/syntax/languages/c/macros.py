"""Hides from the grammar the macros that decorate a declaration, since it cannot read them."""

import re

_PARTS = {
    b"MACRO": rb"_*[A-Z][A-Z\d_]{2,}\b",
    b"ARGUMENTS": rb"[ \t]*\((?>(?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)",
    b"KEYWORD": rb"(?:static|inline|extern|virtual|explicit|constexpr|template|typename|class"
    rb"|struct|enum|namespace|friend|typedef|using|void|bool|char|short|int|long|unsigned|float"
    rb"|double|auto|public|private|protected)\b",
}
_SCAN = rb"""
    //[^\r\n]* | /\*.*?\*/ | "(?:\\.|[^"\\\r\n])*" | '(?:\\.|[^'\\\r\n])*'
  # Half of a pair of braces that only C++ sees
  | \#[ \t]*if[^\r\n]*__cplusplus[^\r\n]*\s+ (?P<e>extern\s*"C"\s*\{|\};?)
    (?=\s*(?:/\*[^\r\n]*\s*|//[^\r\n]*\s*|using[^\r\n]*\s*)?\#\s*e(?:ndif|lse))
  | \#(?:\\\r?\n|[^\r\n])*
  # In the head of a class or a namespace
  | \b(?:class|struct)\s+ (?P<a>MACRO(?:ARGUMENTS)?) (?=\s+(?!final\b)\w+\s*(?:final\s*)?[:{])
  | \bnamespace(?:\s+[\w:]+)?\s+ (?P<b>MACROARGUMENTS) (?=\s*\{)
  # Between the parameters and the body
  | (?:\)|\bconst|\bnoexcept)\s+ (?P<c>(?:MACRO(?:ARGUMENTS)?\s*)+) (?=\{)
  | \b(?P<d>
      # Known by its name
        _*[A-Z][A-Z\d_]*_(?:API|EXPORT|INLINE|CONSTEXPR|NODISCARD|NOEXCEPT(?:_IF|_PARM|_QUAL)?
          |NOTHROW|NORETURN|OVERRIDE|FINAL)\b (?=\s+[\w~{:=]|\s*;|\() (?:(?<=_IF)ARGUMENTS|(?!\())
      | __(?:extern_(?:always_)?inline|always_inline|fortify_function|THROW|THROWNL|wur)\b
      # Before a declaration that is whole without it
      | MACRO(?:ARGUMENTS)? (?=\s+(?:MACRO\s+)*KEYWORD)
      | MACRO (?=\s+(?!const\b|volatile\b|operator\b)[\w:]+[\s*&]+[\w:]+\s*\()
      # The edge of a region
      | (?:[A-Z\d_]*_(?:BEGIN|END)(?:_[A-Z\d_]+)?|Q_OBJECT)\b (?=[ \t]*(?://[^\r\n]*)?[\r\n]\s*[^\s,|}=;)])
    )
  | \w+
"""
_PATTERN = re.compile(
    re.sub(b"|".join(_PARTS), lambda part: _PARTS[part[0]], _SCAN), re.VERBOSE | re.DOTALL
)
_VISIBLE = re.compile(rb"[^\r\n]")


def mask(text: bytes) -> bytes:
    masked = bytearray(text)
    for match in _PATTERN.finditer(text):
        if match.lastgroup:
            start, end = match.span(match.lastgroup)
            masked[start:end] = _VISIBLE.sub(b" ", text[start:end])
    return bytes(masked)
