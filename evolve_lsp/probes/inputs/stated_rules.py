"""The limits that a docstring states for a parameter, and that every recorded call keeps."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Union

from .places import CasePlace

_NUMBER = r"(?<![\w.])(-?\d+(?:\.\d+)?)"
_RANGES = (
    rf"{_NUMBER} ?(?:to|through|\.\.) ?(-?\d+(?:\.\d+)?)",
    rf"between {_NUMBER} and {_NUMBER}",
)
_NOT_NEGATIVE = re.compile(r"non-?negative|never negative|(?<![-\w])positive (?!or|and)")
_FIXED_FORM = re.compile(r"exactly|YYYY|HH:|fixed[- ](width|length)")
_SENTENCE = re.compile(r"(?<=\.)\s+|\n\s*\n|\n(?=[\s*]*[@:])")
_OF_THE_RESULT = re.compile(r"[\s*]*[@:]?(return|yield|raise|throw)", re.IGNORECASE)
_PARAMETER = re.compile(r"\w*")


class _Range(NamedTuple):
    low: float
    high: float

    def breach(self, value: object) -> str | None:
        is_outside = isinstance(value, (int, float)) and not self.low <= value <= self.high
        return "is outside its documented range" if is_outside else None


class _Form(NamedTuple):
    """Texts of one length, with their signs in the same places."""

    layout: str

    def breach(self, value: object) -> str | None:
        is_other = isinstance(value, str) and _layout(value) != self.layout
        return "is not of its documented form" if is_other else None


_Rule = Union[_Range, _Form]


class StatedRules:
    def __init__(self, docstring: str, recorded: Mapping[str, Sequence[CasePlace]]) -> None:
        sentences = [each for each in _SENTENCE.split(docstring) if not _OF_THE_RESULT.match(each)]
        self._rules: dict[str, _Rule] = {}
        for column, places in recorded.items() if sentences else ():
            name = "".join(_PARAMETER.findall(column)[:1])
            about = " ".join(each for each in sentences if name and re.search(rf"\b{name}\b", each))
            values = [place.value for place in places]
            kept = (each for each in _stated(about, values) if not any(map(each.breach, values)))
            if rule := next(kept, None):
                self._rules[column] = rule

    def breach(self, place: CasePlace) -> str | None:
        """Says how the value breaks its rule, in words that follow "when"."""
        rule = self._rules.get(place.column)
        how = rule and rule.breach(place.value)
        return f"`{place.column}` {how}" if how else None

    def drop(self, column: str) -> None:
        del self._rules[column]


def _stated(about: str, values: list[object]) -> list[_Rule]:
    types = set(map(type, values))
    if types == {str} and _FIXED_FORM.search(about):
        return [_Form(_layout(str(values[0])))]
    if not types <= {int, float}:
        return []
    bounds = (pair for each in _RANGES for pair in re.findall(each, about))
    found: list[_Rule] = [_Range(float(low), float(high)) for low, high in bounds]
    return found + [_Range(0, math.inf)] * bool(_NOT_NEGATIVE.search(about))


def _layout(text: str) -> str:
    return re.sub(r"[0-9A-Za-z]", "x", text)
