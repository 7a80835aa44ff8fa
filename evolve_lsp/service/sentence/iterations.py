"""How many iterations a sentence asks for, in digits or in words."""

import re

from evolve_lsp.service.sentence.text import END, START, Sentence

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{"single": 1, "couple": 2},
}
_FACTORS = {"dozen": 12, "hundred": 100, "thousand": 1000, "k": 1000}
_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,9})"
_WORD = rf"(?:{'|'.join([*_VALUES, *_FACTORS])})\b"
_NUMBER = rf"(?:half a dozen|(?:{_DIGITS}k?|{_WORD})(?:(?:[ -]|(?<=[d]) and ){_WORD})*)"
_UNIT = r"(?:iterations?|iters?|rounds?|generations?|gens|attempts?|tries|try|candidates?)"
_BOUND = r"(?:(?:for|over|in|at most|up to|no more than|max(?:imum)?(?: of)?|stop after)\s+)*"
COUNT = (
    rf"{START}{_BOUND}(?:an?\s+)?(?P<number>{_NUMBER})(?:\s+of)?[\s-]*"
    rf"(?:{_UNIT}|times(?!\s+(?:\w+er|as|less|more)\b))(?:\s+(?:max|at most|in all))?{END}"
)
_LABELLED = (
    rf"{START}(?:(?:max|number of)[ -]|--)?{_UNIT}(?:\s+(?:count|limit))?"
    rf"(?:\s*[:=]|\s+(?:set to|is|of|to))?\s*(?P<number>{_NUMBER}){END}"
)


def take_iterations(sentence: Sentence, hint: str | None) -> int | None:
    if match := sentence.find(COUNT) or sentence.find(_LABELLED):
        sentence.place(match.span())
        return _value(match["number"])
    if hint and re.fullmatch(_NUMBER, hint, re.IGNORECASE) and (span := sentence.locate(hint)):
        sentence.place(span)
        return _value(hint)
    return None


def _value(number: str) -> int:
    words = re.findall(r"\d+|[^\W\d]+", number.casefold().replace(",", ""))
    thousands = rest = 0
    for word in words:
        if word in _FACTORS:
            rest = (rest or 1) * _FACTORS[word]
            if _FACTORS[word] == 1000:
                thousands, rest = rest, 0
        else:
            rest += int(word) if word.isdecimal() else _VALUES.get(word, 0)
    return (thousands + rest) // (2 if "half" in words else 1)
