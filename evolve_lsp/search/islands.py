"""Populations that evolve apart, and the archive of elites from them all."""

import math

from evolve_lsp.core.iterations import Iteration, Sketch
from evolve_lsp.search.fitness import Fitness
from evolve_lsp.search.novelty import similarity
from evolve_lsp.search.options import SearchOptions

_SAME_NICHE = 0.9


class Islands:
    """The island model. Its lists hold iteration numbers, fittest first, added in run order."""

    def __init__(self, options: SearchOptions, count: int, fitness: Fitness) -> None:
        self._options = options
        self._fitness = fitness
        self.members: list[list[int]] = [[0] for _ in range(count)]
        self.champions = [0] * count
        """For each island, the fittest iteration that was made on it."""
        self.stalls = [0] * count
        """For each island, how many iterations it has had since its champion."""
        self.archive: list[int] = []
        self._made_on: dict[int, int] = {}
        self._sketches: dict[int, Sketch | None] = {}

    def existing(self, island: int) -> int:
        """Maps a stored island to an existing one, since a resumed run may have fewer."""
        return island % len(self.members)

    def similarity(self, one: int, other: int) -> float:
        return similarity(self._sketches.get(one), self._sketches.get(other))

    def add(self, iteration: Iteration) -> None:
        number, interval = iteration.number, self._options.migration_interval
        island = self.existing(iteration.island)
        self.stalls[island] += 1
        if iteration.kept:
            self._made_on[number], self._sketches[number] = island, iteration.sketch
            self._add_member(island, number)
            self._archive(number)
            if self._fitness[number] > self._fitness[self.champions[island]]:
                self.champions[island], self.stalls[island] = number, 0
        if interval and number % interval == 0:
            self._migrate()

    def _fittest(self, numbers: list[int], most: int) -> list[int]:
        return sorted(numbers, key=lambda number: -self._fitness[number])[:most]

    def _add_member(self, island: int, number: int) -> None:
        if number not in (members := self.members[island]):
            members[:] = self._fittest([*members, number], self._options.island_size)

    def _archive(self, number: int) -> None:
        """Archives an elite. Of similar ones only the fittest stays, to keep ideas varied."""
        if self._fitness[number] <= self._fitness[0]:
            return
        similar = [elite for elite in self.archive if self.similarity(elite, number) >= _SAME_NICHE]
        others = [elite for elite in self.archive if elite not in similar]
        winner = self._fittest([*similar, number], 1)
        self.archive = self._fittest([*others, *winner], self._options.archive_size)

    def _migrate(self) -> None:
        """Copies each island's best to the next. Migrants stay put, or one would take over."""
        migrants = []
        for island, members in enumerate(self.members):
            natives = [number for number in members if self._made_on.get(number) == island]
            migrants.append(natives[: math.ceil(self._options.migration_rate * len(members))])
        for island, numbers in enumerate(migrants):
            for number in numbers:
                self._add_member(self.existing(island + 1), number)
