"""Measures again when a first measurement cannot tell a gain from noise."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from evolve_lsp.core import units
from evolve_lsp.core.measurements import Gap, GapKind, Measurement, Score
from evolve_lsp.core.stats import SMALLEST_GAIN

_CLEAR_GAIN, _CLEARLY_NONE, _TOO_WIDE = 1.10, 1.05, 1.15
_NEXT_STEP = "Measure it again when the machine is idle, or give a steadier `bench` command."
_Measure = Callable[[], Awaitable[Measurement]]


def _is_beyond_noise(score: Score) -> bool:
    """Whether an interval of twice the width would show a gain too.

    A 95% interval lies above the truth once in 40 times. One of twice the width hardly ever does.
    """
    return score.low**2 / score.value > SMALLEST_GAIN


async def settled(measure: _Measure, measure_again: _Measure) -> Measurement:
    """Takes a ratio once and, unless that is clear, again with more pairs.

    The second measurement alone then counts. Were the two pooled, or the better one taken, noise
    would have two chances to pass for a gain.
    """
    first = await measure()
    score = first.score
    is_clear_gain = score.low > _CLEAR_GAIN and _is_beyond_noise(score)
    if is_clear_gain or (score.high < _CLEARLY_NONE and not first.is_gain):
        return first
    second = await measure_again()
    again = "A first measurement was not clear, so this is a second one."
    is_gain = second.is_gain and _is_beyond_noise(second.score)
    is_open = second.is_gain or second.score.high >= _TOO_WIDE
    second = replace(second, is_gain=is_gain, evidence=(*second.evidence, again))
    if is_gain or not is_open:
        return second
    low, high = map(units.factor, (second.score.low, second.score.high))
    reason = f"The timing is too noisy to tell: the gain lies between {low} and {high}."
    gap = Gap(reason, _NEXT_STEP, GapKind.NOISE)
    return replace(second, behaviour=replace(second.behaviour, gap=gap))
