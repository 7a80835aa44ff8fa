"""Where the marks of the plot of score by iteration go."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.measurements import Score
from evolve_lsp.core.records import RunRecord

WIDTH, HEIGHT = 920, 280
LEFT, RIGHT, TOP, BOTTOM = 76, 904, 14, 204
DISCARDS = 228
_MOST_TICKS = 6
_LOGARITHMIC_FROM = 8
"""The highest speed-up over the lowest, beyond which the axis is logarithmic."""


@dataclass(frozen=True)
class Mark:
    iteration: Iteration
    x: float
    y: float
    low: float
    high: float


@dataclass(frozen=True)
class Plot:
    marks: list[Mark]
    """A mark for each iteration. Discards lie in a lane of their own."""
    confirmed: Mark | None
    baseline: float
    leader: str
    """An SVG path of the highest score so far."""
    columns: dict[int, float]
    rows: dict[str, float]
    is_logarithmic: bool


def plot(record: RunRecord) -> Plot | None:
    if not (record.baseline and record.iterations):
        return None
    baseline, best, is_ratio = record.baseline.score, record.best, record.metric.is_ratio
    scores = [one.score for one in record.iterations if one.score]
    # A quick measurement's interval can be so wide that it would flatten all else.
    values = [baseline, *(score.value for score in scores)]
    values += [best.measurement.score.low, best.measurement.score.high] if best else []
    is_logarithmic = is_ratio and 0 < _LOGARITHMIC_FROM * min(values) < max(values)
    ticks = (logarithmic_ticks if is_logarithmic else _even_ticks)(min(values), max(values))
    y_of = scale(ticks[0], ticks[-1], math.log if is_logarithmic else float)
    count = len(record.iterations)

    def x_of(number: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * number / (count + 0.5), 1)

    def mark(one: Iteration, score: Score | None, shift: float = 0) -> Mark:
        ys = map(y_of, (score.value, score.low, score.high)) if score else [DISCARDS] * 3
        return Mark(one, x_of(one.number) + shift, *ys)

    marks = [mark(one, one.score) for one in record.iterations]
    leader, highest = f"M{LEFT} {y_of(baseline)}", baseline
    for one in record.iterations:
        if one.score and one.score.value > highest:
            highest = one.score.value
            leader += f"H{x_of(one.number)}V{y_of(highest)}"
    step = max(1, round(_round_step(count / 12)))
    confirmed = None
    if best:
        confirmed = mark(record.iterations[best.iteration - 1], best.measurement.score, 14)
    columns = {number: x_of(number) for number in range(step, count + 1, step)}
    rows = {f"{tick:.6g}" + "x" * is_ratio: y_of(tick) for tick in ticks}
    leader += f"H{RIGHT}"
    return Plot(marks, confirmed, y_of(baseline), leader, columns, rows, is_logarithmic)


def scale(low: float, high: float, warp: Callable[[float], float]) -> Callable[[float], float]:
    def y_of(value: float) -> float:
        # Halved, so that the difference of two huge scores stays finite.
        bottom, top, at = (warp(each) / 2 for each in (low, high, min(max(value, low), high)))
        return round(BOTTOM - (BOTTOM - TOP) * ((at - bottom) / (top - bottom)), 1)

    return y_of


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _even_ticks(low: float, high: float) -> list[float]:
    least = high / (_MOST_TICKS - 1) - low / (_MOST_TICKS - 1)
    step = _round_step(max(least, abs(high) * 1e-5, 1e-300) if least else abs(high) / 10 or 1)
    first, last = math.floor(low / step), math.ceil(high / step)
    ticks = [number * step for number in range(first - (first == last), last + 1 + (first == last))]
    return [tick if math.isfinite(tick) else math.nextafter(tick, 0) for tick in ticks]


def logarithmic_ticks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    factors = (1, 2, 5) if len(powers) <= 4 else (1,)
    ticks = [factor * 10.0**power for power in powers for factor in factors]
    first = max((tick for tick in ticks if tick <= low), default=ticks[0])
    last = min((tick for tick in ticks if tick >= high), default=ticks[-1])
    return [tick for tick in ticks if first <= tick <= last]
