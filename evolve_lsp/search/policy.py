"""Decides each move. All its state follows from the history, so a resumed run loses nothing."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from evolve_lsp.core.errors import Reason
from evolve_lsp.core.iterations import Iteration, Move, Operator
from evolve_lsp.core.measurements import Baseline
from evolve_lsp.search.bandit import Bandit
from evolve_lsp.search.fitness import Fitness
from evolve_lsp.search.islands import Islands
from evolve_lsp.search.options import SearchOptions

_FIXABLE = (Reason.INVALID, Reason.UNSAFE, Reason.BEHAVIOUR, Reason.TESTS, Reason.TIMEOUT)
_USUAL_PRESSURE = {"weighted": 10.0, "power-law": 1.0}
_FIRST_REWRITES = 2
"""How many rewrites of the original each island starts with."""
_FIXABLE_FOR = 4
"""How many turns of its island a discard stays worth fixing."""
_TURNS_HALF_LIFE, _GREED_HALF_LIFE = 4, 40
"""The iterations without a new champion that halve an island's turns, and its greed."""


class SearchPolicy:
    def __init__(self, options: SearchOptions, baseline: Baseline, iterations: int) -> None:
        self._options = options
        self.fitness = Fitness(baseline)
        self.islands = Islands(options, options.island_count(iterations), self.fitness)
        self.arms = Bandit[str](options.exploration, options.thrift)
        self._strategies = Bandit[int](options.exploration)
        self._by_island: list[list[Iteration]] = [[] for _ in self.islands.members]
        self._crossed: set[frozenset[int]] = set()
        self._patches = Counter[tuple[str, bool]]()
        """Counts of patches, by model and by whether the patch applied."""

    def add(self, iteration: Iteration) -> None:
        gain = self.fitness.add(iteration)
        self.islands.add(iteration)
        self.arms.add(iteration.model, iteration, gain)
        if iteration.followed is not None:
            self._strategies.add(iteration.followed, iteration, gain)
        if iteration.strategy is not None:
            self._by_island[self.islands.existing(iteration.island)].append(iteration)
        if iteration.operator is Operator.DIFF and iteration.reason is not Reason.MODEL:
            self._patches[iteration.model, iteration.fingerprint is not None] += 1
        if iteration.mate:
            self._crossed.add(frozenset((iteration.parent, iteration.mate)))

    @property
    def prompted(self) -> int:
        """How many iterations came from a prompt."""
        return sum(map(len, self._by_island))

    def next_move(self, pending: Sequence[Move], strategies: int, rng: random.Random) -> Move:
        """Picks a move, given those still `pending` and the number of `strategies`."""
        prompted = [move for move in pending if move.strategy is not None]
        in_flight = Counter(move.strategy or 0 for move in prompted)
        strategy = self._strategies.choose(range(strategies), in_flight)
        turns = [len(done) for done in self._by_island]
        for move in prompted:
            turns[self.islands.existing(move.island)] += 1
        if min(turns) < _FIRST_REWRITES:
            operator = self._operator(rng, is_original=True)
            return Move(operator, 0, turns.index(min(turns)), None, strategy)
        island = self._island(rng)
        parent = self._parent(island, pending, rng)
        mate, fixable = self._mate(parent, island, pending), self._fixable_discard(island, pending)
        operator = self._operator(rng, is_original=not parent, mate=mate, fixable=fixable)
        parent = fixable if operator is Operator.FIX else parent
        mate = mate if operator is Operator.CROSSOVER else None
        return Move(operator, parent, island, mate, strategy)

    def suited_to(self, model: str, move: Move) -> Move:
        """Turns a diff into a full rewrite for a model whose patches keep failing to apply."""
        failures, successes = (self._patches[model, applied] for applied in (False, True))
        if move.operator is Operator.DIFF and failures >= 2 + successes and self._options.full:
            return replace(move, operator=Operator.FULL)
        return move

    def _operator(
        self, rng: random.Random, *, is_original: bool, mate: int | None = None, fixable: int = 0
    ) -> Operator:
        options = self._options
        weights = {
            Operator.DIFF: options.diff,
            Operator.FULL: options.full,
            Operator.CROSSOVER: options.crossover if mate else 0,
            Operator.FIX: options.fix if fixable else 0,
        }
        if is_original and options.full:  # Whole rewrites differ more from each other.
            weights[Operator.FULL] += weights.pop(Operator.DIFF)
        if not any(weights.values()):
            return Operator.FULL
        return rng.choices(list(weights), list(weights.values()))[0]

    def _island(self, rng: random.Random) -> int:
        """Picks an island, mostly the leader. The longer one stalls, the fewer turns it gets."""
        stalls, champions = self.islands.stalls, self.islands.champions
        leading = max(range(len(stalls)), key=lambda island: self.fitness[champions[island]])
        weights = [0.5 ** min((stall - min(stalls)) / _TURNS_HALF_LIFE, 50) for stall in stalls]
        weights[leading] *= 1 + self._options.focus
        return rng.choices(range(len(weights)), weights)[0]

    def _parent(self, island: int, pending: Sequence[Move], rng: random.Random) -> int:
        decay = 0.5 ** (self.islands.stalls[island] / _GREED_HALF_LIFE)
        if rng.random() < self._options.greed * decay:
            return self.islands.champions[island]
        members, waiting = self.islands.members[island], Counter(move.parent for move in pending)
        children = [self.fitness.children[number] + waiting[number] for number in members]
        values = [self.fitness[number] for number in members]
        return rng.choices(members, _parent_weights(self._options, values, children))[0]

    def _mate(self, parent: int, island: int, pending: Sequence[Move]) -> int | None:
        """Picks the elite with the largest gain that the parent has not inherited."""
        taken = self._crossed | {frozenset((move.parent, move.mate or 0)) for move in pending}
        pool = dict.fromkeys([*self.islands.archive, *self.islands.members[island]])
        untried = (number for number in pool if frozenset((parent, number)) not in taken)
        gains = {number: self.fitness.unshared_gain(number, parent) for number in untried}
        mate = max(gains, key=gains.__getitem__, default=None)
        return mate if mate and gains[mate] > 0 else None

    def _fixable_discard(self, island: int, pending: Sequence[Move]) -> int:
        """Returns the island's latest discard that is still worth fixing, or 0."""
        taken = {move.parent for move in pending}
        for one in reversed(self._by_island[island][-_FIXABLE_FOR:]):
            is_tried = self.fitness.children[one.number] or one.number in taken
            # A fix of a fix, or of a change to a parent that was overtaken, seldom leads.
            is_current = one.parent in (0, self.islands.champions[island])
            if one.reason in _FIXABLE and one.fingerprint and is_current and not is_tried:
                return one.number
        return 0

    def inspirations(self, move: Move) -> tuple[int, ...]:
        """Picks the island's best, then the elites least like anything else in the prompt."""
        if move.operator in (Operator.CROSSOVER, Operator.FIX) or not move.parent:
            return ()
        members = self.islands.members[move.island]
        shown = [move.parent]
        if members[0] and members[0] != move.parent:
            shown.append(members[0])
        left = [number for number in self.islands.archive if number not in shown]
        while left and len(shown) <= self._options.inspirations:
            shown.append(min(left, key=lambda n: max(self.islands.similarity(n, s) for s in shown)))
            left.remove(shown[-1])
        return tuple(shown[1 : self._options.inspirations + 1])


def _parent_weights(
    options: SearchOptions, values: Sequence[float], children: Sequence[int]
) -> list[float]:
    """Returns the chance of each member to be a parent. `values` must be in descending order."""
    pressure = _USUAL_PRESSURE[options.parents] if options.pressure is None else options.pressure
    if options.parents == "power-law":
        return [rank**-pressure for rank in range(1, len(values) + 1)]
    median = statistics.median(values)
    deviations = [abs(value - median) for value in values]
    # When most scores are equal, the median deviation is 0.
    spread = statistics.median(deviations) or max(deviations) or 1.0
    merits = (_sigmoid(pressure * (value - median) / spread) for value in values)
    return [merit / (1 + count) for merit, count in zip(merits, children, strict=True)]


def _sigmoid(x: float) -> float:
    return (1 + math.tanh(x / 2)) / 2
