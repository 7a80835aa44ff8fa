"""Small inputs: edge cases, variations, runs of numbers, and what the original provides for."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from ..inputs.collisions import collisions
from ..inputs.mutation import Mutator
from ..inputs.nesting import nestings
from ..inputs.oddities import oddities
from ..inputs.spellings import respellings
from ..values import dialect, nodes
from ..values.nodes import Node
from . import recordings, verdicts
from .examiner import Examiner
from .stage import Stage
from .task import Task

_BATCH = 60
_LARGEST_SEED, _SHORTENED = 400, 12
_MOST_ODDITIES, _MOST_TRACED = 150, 150
_MOST_FRACTIONS = 4


class SmallInputs:
    def __init__(
        self, task: Task, stage: Stage, examiner: Examiner, mutator: Mutator, new: list[Any]
    ) -> None:
        """`new` are the constants that only the rewrite has."""
        self._rng = task.rng
        self._stage = stage
        self._examiner = examiner
        self._mutator = mutator
        self._new = new
        self._is_thorough = task.request["is_thorough"]
        quickest = min(seed.seconds for seed in stage.seeds)
        quick = [seed for seed in stage.seeds if seed.seconds <= max(0.002, 2 * quickest)]
        usual = [seed for seed in quick if seed.status == "ok"] or quick
        self._seeds = recordings.varied([self._shortened(nodes.unpack(s.data)) for s in usual])
        self._seconds = 0.015 + 3 * quickest
        self._budget = 0.35 if self._is_thorough else 0.15

    def _shortened(self, case: Node) -> Node:
        if nodes.size(case) > _LARGEST_SEED:
            del case.items[3 * _SHORTENED :]
            for place in self._stage.domain.places(case):
                if place.is_collection and not place.is_sealed:
                    place.value.select(list(range(min(_SHORTENED, len(place.value.items)))))
            self._stage.domain.repair(case)
        return case

    def try_usual(self) -> None:
        seeds, mutator = self._seeds, self._mutator
        edges, variations = (700, 900) if self._is_thorough else (250, 150)
        twins = islice(collisions(seeds[:5], self._stage.domain, self._new), _BATCH)
        mutator.avoid(self._examiner.examine(mutator.relabellings(), 2 * self._seconds))
        self._try_each(mutator.edge_cases(seeds), edges, least=edges if self._is_thorough else 0)
        self._try_each(twins, _BATCH)
        self._try_each(nestings(seeds[:5], self._stage.domain), _BATCH)
        spelled = respellings(seeds, self._stage.domain, self._rng)
        self._try_each(spelled, 2 * _BATCH, least=2 * _BATCH)
        self._try_each(mutator.boundaries(seeds[:6]), edges // 4, least=edges // 4)
        choices = [*seeds, *seeds[:5] * (len(seeds) // 5)]
        varied = (mutator.variation(self._rng.choice(choices)) for _ in range(variations))
        self._try_each(varied, variations)

    def _try_each(self, cases: Iterator[Node], most: int, least: int = 0) -> None:
        """A quarter, or `least`, are tried even on a busy machine, unless the original is slow."""
        started, done = time.monotonic(), 0
        size = max(4, min(_BATCH, int(1 / self._seconds)))
        while done < most and (batch := list(islice(cases, size))):
            self._mutator.avoid(self._examiner.examine(batch, self._seconds))
            done += len(batch)
            if time.monotonic() - started > self._budget * (
                1 if done >= max(least, most / 4) else 12
            ):
                break

    def try_numbers(self) -> None:
        """Each int argument in turn takes every small value, and then ever larger awkward ones."""
        seed = self._seeds[0]
        step = seed.items[0]
        spots = [at for at, value in enumerate(step.items) if type(value) is int][:2]
        is_numeric = len(seed.items) == 1 and not any(type(v) is Node for v in step.items)
        dense = 2100 if is_numeric and self._is_thorough and len(spots) == 1 else 40
        for at in spots:
            for values in (range(dense), _awkward_numbers(self._rng) if is_numeric else ()):
                cases = (_with_argument(seed, at, value) for value in values)
                give_up = time.monotonic() + 6 * self._budget
                while time.monotonic() < give_up and (batch := list(islice(cases, _BATCH))):
                    if self._examiner.examine(batch, self._seconds):
                        break

    def try_fractions(self) -> None:
        """Where numbers have one type, the tests' data may be whole by chance."""
        if not (self._is_thorough and dialect.current().has_one_number_type):
            return
        domain, seed = self._stage.domain, self._seeds[0]
        spots: dict[str, int] = {}
        for at, place in enumerate(domain.places(seed)):
            if type(place.value) is int and "[]" in place.column and not place.is_sealed:
                spots.setdefault(place.column, at)
        for column, at in islice(spots.items(), _MOST_FRACTIONS):
            case = domain.changed(seed, at, lambda place: place.put(place.value + 0.125))
            self._examiner.mention([case], self._seconds, f"`{column}` is not a whole number")

    def try_odd(self) -> None:
        """None, NaN, another type, a missing key: those that take the original down a new path."""
        stage, side = self._stage, self._examiner.before
        odd = list(islice(oddities(self._seeds[:4], stage.domain), _MOST_ODDITIES))

        def traced(cases: list[Node]) -> list[verdicts.Report]:
            jobs = [stage.job(case, "branches", 10 * self._seconds) for case in cases]
            return side.trials(jobs, stage.is_alone, losses=2)

        reports = traced([each.case for each in odd])
        alive = [(each, r) for each, r in zip(odd, reports) if r["status"] in ("ok", "raised")]
        known: set[Any] = set()
        usual = chain(self._seeds, islice(self._mutator.edge_cases(self._seeds), _MOST_TRACED))
        # Usual inputs are traced only until they explain all that the odd ones did.
        while any(r["branches"] - known for _, r in alive) and (batch := list(islice(usual, 25))):
            known.update(*(report.get("branches", ()) for report in traced(batch)))
        admitted = [
            each.case
            for each, report in alive
            if report["branches"] - known or each.is_foreseen
            if each.usual is None or self._gives_the_same(each.case, each.usual)
        ]
        self._examiner.examine(admitted, self._seconds)

    def _gives_the_same(self, *cases: Node) -> bool:
        jobs = [self._stage.job(case, "outcome", 10 * self._seconds) for case in cases]
        first, second = self._examiner.before.trials(jobs, self._stage.is_alone)
        return verdicts.same_returns(first, second)


def _with_argument(seed: Node, at: int, value: int) -> Node:
    case = nodes.copy(seed)
    case.items[0].items[at] = value
    return case


def _awkward_numbers(rng: Any) -> list[int]:
    powers = [*(2**n for n in range(6, 71, 2)), *(10**n for n in range(3, 21))]
    anywhere = [int(10 ** rng.uniform(3, 19)) for _ in range(40)]
    squares = [number**2 - 1 for number in anywhere[:10]]
    found = {*anywhere, *squares, *(each + n for each in powers for n in (-1, 0, 1))}
    return sorted(each for each in found if each <= dialect.current().largest)
