"""The UCB1 bandit that chooses among models, and among versions of the strategy paragraph."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.measurements import Baseline
from evolve_lsp.search.fitness import Fitness

Key = TypeVar("Key", bound=Hashable)

_FOR_PASSING, _FOR_ANY_GAIN = 0.1, 0.4
"""The fixed parts of a reward. The rest goes by the gain's size against the run's largest."""
_FREE_USD = 1e-4
_LEAST_SPREAD = 0.05


@dataclass
class Tally:
    """The totals of one arm."""

    pulls: int = 0
    passes: int = 0
    gains: int = 0
    gained: float = 0.0
    usd: float = 0.0
    priced: int = 0
    """How many of the pulls had a known price."""


class Bandit(Generic[Key]):
    def __init__(self, exploration: float = 1.0, thrift: float = 0.0) -> None:
        self._exploration = exploration
        self._thrift = thrift
        self._largest_gain = 0.0
        self.tallies: dict[Key, Tally] = defaultdict(Tally)

    def add(self, key: Key, iteration: Iteration, gain: float) -> None:
        tally = self.tallies[key]
        tally.pulls += 1
        tally.passes += iteration.kept
        tally.gains += gain > 0
        tally.gained += gain
        tally.usd += iteration.usd or 0.0
        tally.priced += iteration.usd is not None
        self._largest_gain = max(self._largest_gain, gain)

    def reward(self, key: Key) -> float:
        """Returns an arm's mean reward, from 0 to 1, before any discount for cost."""
        tally = self.tallies[key]
        size = tally.gained / self._largest_gain if tally.gains else 0.0
        rest = 1 - _FOR_PASSING - _FOR_ANY_GAIN
        total = _FOR_PASSING * tally.passes + _FOR_ANY_GAIN * tally.gains + rest * size
        return total / tally.pulls if tally.pulls else 0.0

    def choose(self, keys: Sequence[Key], pending: Mapping[Key, int]) -> Key:
        """Picks an arm. Calls in flight count as pulls, so a slow arm cannot take every slot."""
        pulls = {key: self.tallies[key].pulls + pending.get(key, 0) for key in keys}
        if untried := [key for key in keys if not pulls[key]]:
            return untried[0]
        worth = {key: self.reward(key) * self._discount(key, keys) for key in keys}
        # The textbook bonus suits rewards that fill 0 to 1. Ours are mostly far smaller.
        mean = sum(worth[key] * pulls[key] for key in keys) / sum(pulls.values())
        bonus = self._exploration * max(mean, _LEAST_SPREAD)
        horizon = 2 * math.log(sum(pulls.values()))
        return max(keys, key=lambda key: worth[key] + bonus * math.sqrt(horizon / pulls[key]))

    def _discount(self, key: Key, keys: Iterable[Key]) -> float:
        """Returns a factor for an arm's cost against the cheapest. An unknown price gives 1."""
        tallies = {each: self.tallies[each] for each in keys if self.tallies[each].priced}
        costs = {each: max(one.usd / one.priced, _FREE_USD) for each, one in tallies.items()}
        return math.pow(min(costs.values()) / costs[key], self._thrift) if key in costs else 1.0


def replayed(baseline: Baseline, history: Iterable[Iteration]) -> tuple[Bandit[str], Bandit[int]]:
    """Rebuilds a run's two bandits, for models and for strategies, from its history."""
    fitness, arms, strategies = Fitness(baseline), Bandit[str](), Bandit[int]()
    for iteration in history:
        gain = fitness.add(iteration)
        arms.add(iteration.model, iteration, gain)
        if iteration.followed is not None:
            strategies.add(iteration.followed, iteration, gain)
    return arms, strategies
