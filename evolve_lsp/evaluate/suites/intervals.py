"""Turns pairs of trials into gains with intervals, and tells how small a gain can be shown."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evolve_lsp.core.measurements import Score
from evolve_lsp.core.records import SuiteComparison
from evolve_lsp.core.stats import t_quantile
from evolve_lsp.core.trials import Pair

_TASKS_TO_TELL_SKEW = 20
"""The fewest differing tasks to correct for skew. With fewer, luck looks like a long tail."""
_POWER = 0.8


@dataclass(frozen=True)
class PairScorer:
    floor: float
    """The score of a trial that failed without giving one."""

    @classmethod
    def of(cls, baseline: Sequence[Pair]) -> "PairScorer":
        """Sets the floor at or below the original's scores, so that a crash never wins."""
        return cls(min([0.0, *(pair.original.score or 0.0 for pair in baseline)]))

    def scores(self, pair: Pair) -> tuple[float, float]:
        """Returns the original's score and the candidate's. A failure never beats the other."""
        before, after = pair.original.score, pair.latest.score
        floor = min(self.floor, before or 0.0, after or 0.0)
        return floor if before is None else before, floor if after is None else after

    def gain(self, pairs: Sequence[Pair], confidence: float = 0.95) -> Score:
        tasks = self._by_task(pairs)
        return paired_gain([[new - old for old, new in task] for task in tasks], confidence)

    def wins(self, pairs: Sequence[Pair]) -> bool:
        """Whether the gain is significant when each task counts once, however often it ran."""
        tasks = self._by_task(pairs)
        means = [[statistics.fmean(new - old for old, new in task)] for task in tasks]
        return paired_gain(means).low > 0

    def comparison(self, pairs: Sequence[Pair], dropped: int) -> SuiteComparison:
        tasks = self._by_task(pairs)
        original = statistics.fmean(statistics.fmean(old for old, _ in task) for task in tasks)
        return SuiteComparison(self.gain(pairs), original, len(tasks), len(pairs), dropped)

    def _by_task(self, pairs: Sequence[Pair]) -> list[list[tuple[float, float]]]:
        tasks = defaultdict[str, list[tuple[float, float]]](list)
        for pair in pairs:
            tasks[pair.task].append(self.scores(pair))
        return list(tasks.values())


def paired_gain(tasks: Sequence[Sequence[float]], confidence: float = 0.95) -> Score:
    """Returns a two-sided interval. Each item holds one task's differences, one per repeat.

    Tasks are the unit, since the claim is about tasks that were never tried. Nothing is trimmed: a
    real fix often changes a few tasks a lot, and the others not at all.
    """
    means, count = [statistics.fmean(task) for task in tasks], len(tasks)
    centre, z = statistics.fmean(means), statistics.NormalDist().inv_cdf((1 + confidence) / 2)
    # `chance` is how far the mean would stray if each pair's halves were swapped at random.
    chance = z * math.hypot(*(each / len(task) for task in tasks for each in task)) / count
    if count < 2:
        reach = max(chance, abs(centre))
        return Score(centre, centre - reach, centre + reach)
    spread = math.dist(means, [centre] * count) / math.sqrt(count - 1)
    error = spread / math.sqrt(count)
    margin, shift = t_quantile(confidence, count - 1) * error, 0.0
    if spread and sum(map(bool, means)) >= _TASKS_TO_TELL_SKEW:
        # Student's interval sits too low when the long tail is the high one (Johnson, 1978).
        skew = statistics.fmean([((mean - centre) / spread) ** 3 for mean in means])
        shift = error * skew * (2 * z * z + 1) / (6 * math.sqrt(count))
    return Score(centre, centre - max(margin - shift, chance), centre + max(margin + shift, chance))


def smallest_clear_gain(tasks: int, repeats: int) -> float:
    """Returns the gain that four runs in five would confirm, if tasks pass half the time."""
    if tasks < 2:
        return math.inf
    error = math.sqrt(0.5 / repeats / tasks)
    return (t_quantile(0.95, tasks - 1) + statistics.NormalDist().inv_cdf(_POWER)) * error
