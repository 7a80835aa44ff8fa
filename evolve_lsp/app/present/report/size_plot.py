"""Where the marks of the plot of time by size go. Both axes are logarithmic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evolve_lsp.app.present.report.plot import LEFT, RIGHT, logarithmic_ticks, scale
from evolve_lsp.core import curves, units
from evolve_lsp.core.measurements import SizePoint

_MARGIN = 40


@dataclass(frozen=True)
class SizeMark:
    x: float
    original: float
    rewrite: float
    size: str
    gain: str
    times: str


@dataclass(frozen=True)
class SizePlot:
    marks: list[SizeMark]
    rows: dict[str, float]
    break_even: float | None
    summary: str

    def line(self, version: str) -> str:
        """Returns the SVG path through one version's times."""
        return "M" + "L".join(f"{mark.x} {getattr(mark, version)}" for mark in self.marks)


def size_plot(curve: Sequence[SizePoint]) -> SizePlot | None:
    if not curve:
        return None
    times = [seconds for point in curve for seconds in (point.original, point.rewrite)]
    ticks = logarithmic_ticks(min(times) / 1.01, max(times) * 1.01)
    y_of = scale(ticks[0], ticks[-1], math.log)

    def x_of(size: int) -> float:
        share = math.log(size / curve[0].size, curve[-1].size / curve[0].size)
        return round(LEFT + _MARGIN + (RIGHT - LEFT - 2 * _MARGIN) * share, 1)

    def mark(point: SizePoint) -> SizeMark:
        both = f"{units.duration(point.rewrite)} in place of {units.duration(point.original)}"
        place = x_of(point.size), y_of(point.original), y_of(point.rewrite)
        return SizeMark(*place, f"{point.size:,}", units.factor(point.gain), both)

    even = curves.break_even(curve)
    rows = {units.duration(tick): y_of(tick) for tick in ticks}
    return SizePlot(list(map(mark, curve)), rows, even and x_of(even), curves.summary(curve))
