"""Intervals for paired measurements."""

import math
import statistics
from collections.abc import Sequence
from functools import cache

from evolve_lsp.core.measurements import Score

SMALLEST_GAIN = 1.02
"""The least ratio that counts as a gain: memory layout alone moves identical code this far."""


def mean_interval(samples: Sequence[float], confidence: float = 0.95) -> Score:
    """A trimmed mean with its two-sided Tukey-McLaughlin interval. Needs two samples.

    One sample in six is trimmed from each end, so that a round which the machine
    disturbed neither makes a gain nor hides one.
    """
    ordered, count = sorted(samples), len(samples)
    cut = count // 6
    middle = ordered[cut : count - cut]
    winsorized = [middle[0]] * cut + middle + [middle[-1]] * cut
    squares = statistics.variance(winsorized) * (count - 1)
    error = math.sqrt(squares / (len(middle) * (len(middle) - 1)))
    centre = statistics.mean(middle)
    margin = t_quantile(confidence, len(middle) - 1) * error
    return Score(centre, centre - margin, centre + margin)


def ratio_interval(ratios: Sequence[float]) -> Score:
    """The typical ratio of several pairs, with its 95% interval."""
    logs = mean_interval([math.log(ratio) for ratio in ratios])
    return Score(math.exp(logs.value), math.exp(logs.low), math.exp(logs.high))


@cache
def t_quantile(confidence: float, freedom: int) -> float:
    """The t such that Student's distribution has this share of its mass within ±t."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        if _mass_within(angle, freedom) < confidence:
            low = angle
        else:
            high = angle
    return math.sqrt(freedom) * math.tan(high)


def _mass_within(angle: float, freedom: int) -> float:
    """The finite series for whole degrees of freedom, at t = sqrt(freedom) * tan(angle)."""
    odd = freedom % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return 2 / math.pi * (angle + series) if odd else series
