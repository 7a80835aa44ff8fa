"""A simulated model, and three made-up problems for it. No real model or code is involved.

A program is a tuple of small numbers, and scores 0 as the original and 1 at the optimum. The
simulated model reads only the operator and the parents, never the words of a prompt.
"""

import random
from dataclasses import dataclass
from typing import Protocol

Genes = tuple[int, ...]


@dataclass(frozen=True)
class Program:
    genes: Genes
    is_broken: bool = False


@dataclass(frozen=True)
class Skill:
    """Chances for one reply."""

    insight: float
    """That a change is chosen well, and not at random."""
    blunder: float
    repair: float


ARMS = {"strong": Skill(0.45, 0.15, 0.7), "weak": Skill(0.15, 0.35, 0.35)}


class Landscape(Protocol):
    original: Genes

    def score(self, genes: Genes) -> float: ...

    def patch(self, genes: Genes, skill: Skill, rng: random.Random) -> Genes: ...

    def rewrite(self, genes: Genes, skill: Skill, rng: random.Random) -> Genes: ...

    def cross(self, genes: Genes, mate: Genes, skill: Skill, rng: random.Random) -> Genes: ...


def _with(genes: Genes, place: int, value: int) -> Genes:
    return (*genes[:place], value, *genes[place + 1 :])


def _turn_a_dial(genes: Genes, top: int, skill: Skill, rng: random.Random, first: int = 0) -> Genes:
    place = rng.randrange(first, len(genes))
    step = 1 if rng.random() < skill.insight else rng.choice((-1, -1, 1))
    return _with(genes, place, max(-top, min(top, genes[place] + step)))


def _mixed(genes: Genes, mate: Genes, skill: Skill, rng: random.Random) -> Genes:
    """For each gene, the higher if the model sees which that is, else either."""
    pairs = zip(genes, mate, strict=True)
    return tuple(max(pair) if rng.random() < skill.insight else rng.choice(pair) for pair in pairs)


class Smooth:
    """Twelve dials, each better the higher it is. There is one hill, and every step counts."""

    original: Genes = (0,) * 12
    _TOP = 5

    def score(self, genes: Genes) -> float:
        return sum(genes) / (self._TOP * len(genes))

    def patch(self, genes: Genes, skill: Skill, rng: random.Random) -> Genes:
        return _turn_a_dial(genes, self._TOP, skill, rng)

    def rewrite(self, genes: Genes, skill: Skill, rng: random.Random) -> Genes:
        for _ in range(4):
            genes = self.patch(genes, skill, rng)
        return genes

    def cross(self, genes: Genes, mate: Genes, skill: Skill, rng: random.Random) -> Genes:
        return _mixed(genes, mate, skill, rng)


class Deceptive:
    """The first gene is the approach, and six dials tune it. Early gains mean a low ceiling.

    A rewrite may take another approach, and then starts untuned.
    """

    original: Genes = (0,) * 7
    _TOP = 2
    _RANGES = ((0.0, 0.2), (0.3, 0.45), (0.2, 0.7), (0.1, 1.0))

    def score(self, genes: Genes) -> float:
        start, ceiling = self._RANGES[genes[0]]
        return start + (ceiling - start) * sum(genes[1:]) / (self._TOP * len(genes[1:]))

    def patch(self, genes: Genes, skill: Skill, rng: random.Random) -> Genes:
        return _turn_a_dial(genes, self._TOP, skill, rng, first=1)

    def rewrite(self, genes: Genes, skill: Skill, rng: random.Random) -> Genes:
        if genes == self.original or rng.random() < 0.5:
            [approach] = rng.choices(range(4), (2, 5, 2, 1))
            genes = genes if approach == genes[0] else _with(self.original, 0, approach)
        return self.patch(self.patch(genes, skill, rng), skill, rng)

    def cross(self, genes: Genes, mate: Genes, skill: Skill, rng: random.Random) -> Genes:
        if genes[0] == mate[0]:
            return _mixed(genes, mate, skill, rng)
        return self.patch(rng.choice((genes, mate)), skill, rng)


class Composable:
    """Twenty independent tricks, worth more the rarer they are. A rewrite may lose some."""

    original: Genes = (0,) * 20
    _WORTH = tuple(range(4, 24))

    def score(self, genes: Genes) -> float:
        return sum(w * gene for w, gene in zip(self._WORTH, genes, strict=True)) / sum(self._WORTH)

    def patch(self, genes: Genes, skill: Skill, rng: random.Random) -> Genes:
        [place] = rng.choices(range(len(genes)), [1 / worth for worth in self._WORTH])
        return _with(genes, place, int(rng.random() < skill.insight))

    def rewrite(self, genes: Genes, skill: Skill, rng: random.Random) -> Genes:
        genes = tuple(gene * (rng.random() < 0.9) for gene in genes)
        for _ in range(3):
            genes = self.patch(genes, skill, rng)
        return genes

    def cross(self, genes: Genes, mate: Genes, skill: Skill, rng: random.Random) -> Genes:
        return _mixed(genes, mate, skill, rng)


LANDSCAPES: dict[str, Landscape] = {
    "smooth": Smooth(),
    "deceptive": Deceptive(),
    "composable": Composable(),
}


def simulated_reply(
    landscape: Landscape,
    skill: Skill,
    operator: str,
    parents: tuple[Program, ...],
    rng: random.Random,
) -> Program:
    genes = parents[0].genes
    if operator == "fix":
        return Program(genes, is_broken=rng.random() >= skill.repair)
    if operator == "crossover":
        genes = landscape.cross(genes, parents[1].genes, skill, rng)
    else:
        genes = (landscape.patch if operator == "diff" else landscape.rewrite)(genes, skill, rng)
    return Program(genes, is_broken=rng.random() < skill.blunder)
