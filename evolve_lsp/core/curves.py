"""What the times at several sizes show: where a gain begins, and how each version's time grows."""

import math
from collections.abc import Sequence
from itertools import pairwise

from evolve_lsp.core import units
from evolve_lsp.core.measurements import SizePoint

_STEEPEST = 4.5
_CLEAR = 1.1
"""Ratios nearer to 1 than this can cross it by noise alone."""


def break_even(curve: Sequence[SizePoint]) -> int | None:
    """Estimates the size from which the rewrite stays ahead, if it is behind at a smaller one."""
    gains = [point.gain for point in curve]
    if not curve or gains[-1] < _CLEAR or min(gains) > 1 / _CLEAR:
        return None
    for small, large in reversed(list(pairwise(curve))):
        if small.gain < 1:
            share = math.log(small.gain) / math.log(small.gain / large.gain)
            return int(float(f"{small.size * (large.size / small.size) ** share:.2g}"))
    return None


def _growth(small: float, large: float, sizes: float) -> str:
    power = max(0.0, math.log(large / small, sizes))
    return "faster than n^4" if power > _STEEPEST else f"as n^{power:.1f}"


def growth(curve: Sequence[SizePoint]) -> str:
    """Words the apparent growth, from the two largest sizes, where overhead matters least."""
    small, large = curve[-2:]
    old = _growth(small.original, large.original, large.size / small.size)
    new = _growth(small.rewrite, large.rewrite, large.size / small.size)
    return f"The original's time grows {old}, and the rewrite's {new}."


def summary(curve: Sequence[SizePoint]) -> str:
    gains = ", ".join(f"{units.factor(point.gain)} at {point.size:,}" for point in curve)
    even = f" It breaks even at about {size:,}." if (size := break_even(curve)) else ""
    return f"Gain by size: {gains}.{even} {growth(curve)}"
