"""Edits of a text that is most likely parsed: by characters, by words, and by its structure."""

from __future__ import annotations

import random
import re
import string
import textwrap
from collections.abc import Sequence

FOREIGN = ("é", "ß", "İ", "Ж", "日", "😀", "א", "٣", "²", "\u00a0", "\u0301")
_CHARACTERS = (*"aAzZ09 _-.,'\"\\/(", "\n", "\t", "\r", *FOREIGN, *"@:#?&=%+*~`<[{;")
_SEPARATORS = (",", ",", ", ", " ", ".", "\n", "\n", ";")
_INDENTS = ("  ", "    ", "\t")
_NUMERAL = re.compile(r"[0-9]{1,18}")
_CALENDAR = (31, 0, 1, 12, 2, 29, 23, 59)
_NUMBERS = (*_CALENDAR, 9, 10, 24, 28, 30, 60, 99, 100, 255, 256)
_TOKEN = re.compile(r"[^\W\d]+|\d+|\s+|.")
_PHRASE = re.compile(r"""\w+|"[^"\n]*"|'[^'\n]*'""")
_PAIRS = tuple(zip("([{<\"'", ")]}>\"'"))
_LONGEST_STRUCTURED, _LONGEST_STAMP = 2_000, 40
_Span = tuple[int, int]


def edited(text: str, words: list[str], rng: random.Random) -> str:
    how = rng.randrange(19)
    if rng.random() < 0.2 and (numerals := list(_NUMERAL.finditer(text[:_LONGEST_STRUCTURED]))):
        return _renumbered(text, rng.choice(numerals), rng)
    if how > 15:
        return _punctuated(text[:_LONGEST_STRUCTURED], rng) + text[_LONGEST_STRUCTURED:]
    if how > 11 and 0 < len(text) < _LONGEST_STRUCTURED:
        return _restructured(text, _early(words or _CHARACTERS, rng), rng)
    if how > 6:
        return _with_word(text, _early(words or _CHARACTERS, rng), rng)
    separator = next((each for each in "\n, " if each in text), "")
    parts = text.split(separator) if separator else list(text)
    if how == 0 and parts:
        return separator.join(rng.choices(parts, k=rng.randint(1, min(40, 2 * len(parts) + 2))))
    if how == 1 and text:
        return "".join(rng.choices(rng.choices(text, k=3), k=rng.randint(1, 12)))
    start = rng.randint(0, len(text))
    end = min(len(text), start + rng.choice((0, 1, 1, 2, 5, 20)))
    middle = text[start:end]
    options = [middle * 2, middle.swapcase(), "", rng.choice(_CHARACTERS), rng.choice(words or " ")]
    return text[:start] + rng.choice(options) + text[end:]


def _renumbered(text: str, numeral: re.Match[str], rng: random.Random) -> str:
    """Gives a numeral another value, most often of its width, as a date or a version needs."""
    old = int(numeral[0])
    new = rng.choice((old, old + 1, abs(old - 1), rng.choice(_NUMBERS), rng.choice(_NUMBERS)))
    width = len(numeral[0]) if rng.random() < 0.7 else rng.choice((0, 0, len(numeral[0]) + 1))
    return text[: numeral.start()] + str(new).zfill(width) + text[numeral.end() :]


def renumberings(text: str) -> list[str]:
    """Puts the ends of months, hours and the like in each place of a text of several numerals."""
    numerals = list(_NUMERAL.finditer(text)) if len(text) < _LONGEST_STAMP else []
    pairs = [each.span() for each in numerals if len(each[0]) == 2 and numerals[1:]]
    return [f"{text[:start]}{n:02}{text[end:]}" for n in _CALENDAR for start, end in pairs]


def _punctuated(text: str, rng: random.Random) -> str:
    """Joins one of the text's words to a word or a number, by a sign that a grammar may know."""
    start, end = rng.choice([each.span() for each in re.finditer(r"\w+", text)] or [(0, 0)])
    sign, other = rng.choice(string.punctuation), rng.choice(("1", "2", "a", ""))
    before = text[:start] + other + sign + text[start:]
    return rng.choice((before, text[:end] + sign + other + text[end:]))


def _early(words: Sequence[str], rng: random.Random) -> str:
    """Picks a word, most often an early one, since the target's own come before its callees'."""
    return words[int(len(words) * rng.random() ** 2)]


def _with_word(text: str, word: str, rng: random.Random) -> str:
    """Puts a word at one end of the text, before one of its tokens, or in the place of one."""
    spans = [(0, 0), (len(text), len(text)), *(each.span() for each in _TOKEN.finditer(text))]
    start, end = rng.choice(spans[:2] if rng.random() < 0.3 else spans)
    if rng.random() < 0.2:  # A grammar joins two phrases by a word.
        return text[: rng.choice((end, len(text)))] + f" {word} " + text[rng.choice((0, start)) :]
    word = rng.choice((word, word, word, f"{word} ", f" {word} "))
    return text[:start] + word + text[rng.choice((start, end)) :]


def _restructured(text: str, word: str, rng: random.Random) -> str:
    """Repeats, drops, nests, indents, encloses or subscripts a phrase, as grammars allow."""
    phrases = _phrases(text)
    (start, end), donor = rng.choice(phrases), text[slice(*rng.choice(phrases))]
    phrase = text[start:end]
    opening, closing = rng.choice([each for each in _PAIRS if each[0] in text] or _PAIRS)
    joint = rng.choice((*_SEPARATORS, word, f" {word} "))
    inner, (left, right) = rng.randint(0, len(phrase)), rng.choice(_PAIRS[:3])
    options = [
        phrase + joint + phrase,
        phrase + joint + phrase,
        phrase + joint + donor,
        donor,
        "",
        opening + phrase + closing,
        phrase + left + rng.choice(("", "1", donor)) + right,
        phrase.rstrip("\n") + "\n" + textwrap.indent(donor, rng.choice(_INDENTS)),
        opening * 2 + phrase + closing * 2,
        phrase[:inner] + rng.choice(("\n", "\\", "\\\n", word)) + phrase[inner:],
    ]
    return text[:start] + rng.choice(options) + text[end:]


def _phrases(text: str) -> list[_Span]:
    """Finds the words, quotations and lines, and what stands in brackets, with and without them."""
    spans = [(0, len(text)), *(each.span() for each in _PHRASE.finditer(text))]
    spans += (each.span() for each in re.finditer(r".+\n?", text))
    opened = []
    for at, character in enumerate(text):
        if character in "([{":
            opened.append(at)
        elif character in ")]}" and opened:
            start = opened.pop()
            spans += [(start, at + 1), (start + 1, at)]
    return spans
