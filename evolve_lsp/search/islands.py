"""Populations that evolve apart, and the archive of elites from them all."""

import math

from evolve_lsp.core.records import Iteration, Sketch
from evolve_lsp.search.fitness import Fitness
from evolve_lsp.search.novelty import similarity
from evolve_lsp.search.options import SearchOptions

_SAME_NICHE = 0.9


class Islands:
    """Fed with a run's iterations in order. Every list is of numbers, the fittest first."""

    def __init__(self, options: SearchOptions, count: int, fitness: Fitness) -> None:
        self._options = options
        self._fitness = fitness
        self.members: list[list[int]] = [[0] for _ in range(count)]
        self.champions = [0] * count
        """The fittest that was born on each."""
        self.stalls = [0] * count
        """The iterations that each has had since its champion."""
        self.archive: list[int] = []
        self._born_on: dict[int, int] = {}
        self._sketches: dict[int, Sketch | None] = {}

    def home_of(self, island: int) -> int:
        """A resumed run may have fewer islands than it had."""
        return island % len(self.members)

    def likeness(self, one: int, other: int) -> float:
        return similarity(self._sketches.get(one), self._sketches.get(other))

    def add(self, iteration: Iteration) -> None:
        number, interval = iteration.number, self._options.migration_interval
        island = self.home_of(iteration.island)
        self.stalls[island] += 1
        if iteration.kept:
            self._born_on[number], self._sketches[number] = island, iteration.sketch
            self._settle(island, number)
            self._archive(number)
            if self._fitness[number] > self._fitness[self.champions[island]]:
                self.champions[island], self.stalls[island] = number, 0
        if interval and number % interval == 0:
            self._migrate()

    def _fittest(self, numbers: list[int], most: int) -> list[int]:
        return sorted(numbers, key=lambda number: -self._fitness[number])[:most]

    def _settle(self, island: int, number: int) -> None:
        if number not in (members := self.members[island]):
            members[:] = self._fittest([*members, number], self._options.island_size)

    def _archive(self, number: int) -> None:
        """Of near twins only the fittest stays, so that one idea cannot fill the archive."""
        if self._fitness[number] <= self._fitness[0]:
            return
        twins = [elite for elite in self.archive if self.likeness(elite, number) >= _SAME_NICHE]
        others = [elite for elite in self.archive if elite not in twins]
        winner = self._fittest([*twins, number], 1)
        self.archive = self._fittest([*others, *winner], self._options.archive_size)

    def _migrate(self) -> None:
        """Only natives travel, or one champion would go round the ring and rule every island."""
        travellers = [
            [number for number in members if self._born_on.get(number) == island][
                : math.ceil(self._options.migration_rate * len(members))
            ]
            for island, members in enumerate(self.members)
        ]
        for island, numbers in enumerate(travellers):
            for number in numbers:
                self._settle(self.home_of(island + 1), number)
