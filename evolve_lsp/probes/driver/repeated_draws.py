"""Finds random values that the original draws one by one, and the rewrite once for all."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

_WORD = re.compile(r"\w+")
_DISTINCT_SHARE = 0.9
"""Values that coincide more often than this allows could do so in all of the rewrite's runs."""
_Series = tuple[Any, ...]
"""What one place of an outcome holds in each of a version's runs."""


def repeated_draws(places: Sequence[tuple[Sequence[object], Sequence[object]]]) -> set[int]:
    """Returns the positions of two such places, given both versions' values at each that varies."""
    first_with: dict[_Series, tuple[int, _Series]] = {}
    for at, (old, new) in enumerate(places):
        if series := _varying_parts(old, new):
            earlier, theirs = first_with.setdefault(series[1], (at, series[0]))
            if _are_independent(theirs, series[0]):
                return {earlier, at}
    return set()


def _varying_parts(old: Sequence[Any], new: Sequence[Any]) -> tuple[_Series, _Series] | None:
    kinds = set(map(type, (*old, *new)))
    if kinds == {str}:
        steady = set.intersection(*(set(_WORD.findall(text)) for text in old))
        old, new = (
            [" ".join(word for word in _WORD.findall(text) if word not in steady) for text in runs]
            for runs in (old, new)
        )
    elif not (kinds <= {int, float} or kinds == {bytes}):
        return None
    return tuple(old), tuple(new)


def _are_independent(one: _Series, other: _Series) -> bool:
    """Whether they differ, now one way and now the other. Readings of a clock keep their order."""
    signs = [(a > b) - (a < b) for a, b in zip(one, other)]
    is_distinct = signs[0] != 0 and signs.count(0) <= (1 - _DISTINCT_SHARE) * len(signs)
    return is_distinct and 1 in signs and -1 in signs
