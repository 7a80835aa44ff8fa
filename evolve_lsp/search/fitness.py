"""Puts scores on a scale where differences can be compared."""

import math
from collections import Counter

from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.measurements import Baseline

_LARGEST = 1e300
"""The bound on scores that keeps their sums and differences finite."""


class Fitness:
    """Each iteration's fitness and ancestry. Iterations must be added in order."""

    def __init__(self, baseline: Baseline) -> None:
        self._is_ratio = baseline.metric.is_ratio
        self._values = {0: self._scaled(baseline.score)}
        self._inherited = dict(self._values)
        self._ancestors = {0: 1}
        """For each iteration, a bit set of itself and its ancestors."""
        self.children = Counter[int]()
        self.leader = 0

    def _scaled(self, score: float) -> float:
        if self._is_ratio:  # From 1x to 2x is as good a step as from 10x to 20x.
            return math.log(max(score, 1 / _LARGEST))
        return max(-_LARGEST, min(_LARGEST, score))

    def __getitem__(self, number: int) -> float:
        """Returns the fitness of a kept iteration, or of the original for 0."""
        return self._values[number]

    def unshared_gain(self, number: int, other: int) -> float:
        """Returns what `number` has gained since its last common ancestor with `other`."""
        fork = (self._ancestors[number] & self._ancestors[other]).bit_length() - 1
        return 0.0 if fork == other else self._values[number] - self._inherited[fork]

    def add(self, iteration: Iteration) -> float:
        """Records an iteration, and returns its gain over its better parent, or 0 within noise."""
        parents = (iteration.parent, iteration.mate or iteration.parent)
        before = max(self._inherited[parent] for parent in parents)
        self.children[iteration.parent] += 1
        first, second = (self._ancestors[parent] for parent in parents)
        self._ancestors[iteration.number] = first | second | 1 << iteration.number
        # A discard passes on its parent's fitness, so that its fix is compared with that.
        self._inherited[iteration.number] = before
        if iteration.score is None:
            return 0.0
        value = self._scaled(iteration.score.value)
        self._values[iteration.number] = self._inherited[iteration.number] = value
        lowest = self._scaled(iteration.score.low)
        if lowest > self._values[self.leader]:
            self.leader = iteration.number
        return value - before if lowest > before else 0.0
