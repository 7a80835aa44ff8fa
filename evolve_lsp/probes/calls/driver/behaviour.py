"""Chooses the inputs on which a rewrite is compared with the original, cheapest first."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any

from ..code import guard, hints
from ..code.thresholds import LOWERED, thresholds
from ..inputs.mutation import Mutator
from ..inputs.scaling import length_of, weight
from ..values import nodes
from ..values.nodes import Node
from . import recordings, study
from .examiner import Examiner, Rejected
from .sides import SideFailed
from .stage import Recipe, Stage, Workload
from .task import Task

_BATCH = 60
_LARGEST_SEED = 400
_SHORTENED = 12
_BIG_SECONDS, _BIG_WEIGHT = 0.02, 30_000
_MOST_THRESHOLDS = 4


def examine(task: Task) -> dict[str, Any]:
    request, studied = task.request, study.load(task)
    if objection := guard.objection(task.candidate, allows_state=request["allows_cache"]):
        raise Rejected("unsafe", objection)
    # A stage in the tests' process costs two runs of the tests.
    stages = studied.stages if request["is_thorough"] else studied.stages[:1]
    notes: dict[str, str] = {}
    compared, unreached = 0, set(task.candidate.statements)
    for stage in stages:
        with ExitStack() as stack:
            examiner = Examiner(task, studied, stage, stack)
            try:
                _Inputs(task, studied, stage, examiner).try_all()
            except SideFailed as failure:
                if failure.side is not examiner.after:
                    raise
                reason = "timeout" if failure.is_late else "tests" if stage.place else "invalid"
                raise Rejected(reason, f"The rewrite {failure}.") from None
        notes = {**examiner.notes, **notes}
        compared += len(examiner.compared)
        unreached &= set(examiner.unreached)
    if stages and unreached and request["is_thorough"] and not request["allows_change"]:
        lines = sorted(each.start for each in unreached)
        first = task.candidate.lines[lines[0] - 1].strip()
        more = f" and {len(lines) - 1} more" if lines[1:] else ""
        notes["unreached"] = f"No compared input reaches `{first[:80]}`{more}."
    return {"inputs": compared, "notes": list(notes.values())}


class _Inputs:
    def __init__(self, task: Task, studied: study.Study, stage: Stage, examiner: Examiner) -> None:
        self._task = task
        self._stage = stage
        self._examiner = examiner
        self._is_thorough = task.request["is_thorough"]
        self._compares = studied.is_steady and not task.request["allows_change"]
        self._passed: set[int] = set()
        """Numbers in the rewrite that some compared input was larger than."""
        own = hints.constants(task.candidate.own)
        self._new = [each for each in own if each not in stage.hints.constants]
        constants = [*self._new, *stage.hints.constants]
        self._mutator: Mutator = study.mutator_for(task, studied, stage, constants)

    def try_all(self) -> None:
        stage, examiner = self._stage, self._examiner
        slowest = max(seed.seconds for seed in stage.seeds)
        recorded = [nodes.unpack(seed.data) for seed in stage.seeds]
        examiner.examine(recorded, 2 + 10 * slowest, is_recorded=True)
        if self._compares:
            self._try_small()
        self._try_large()
        if self._compares and self._is_thorough:
            self._try_lowered()

    def _try_lowered(self) -> None:
        unreached = [lines.start for lines in self._examiner.unreached]
        found = thresholds(self._task.candidate, self._stage.hints.constants, unreached)
        if not (beyond := tuple(sorted(found - self._passed))):
            return
        self._examiner.lower(beyond)
        try:
            self._try_small()
        except Rejected as rejected:
            lead = (
                f"Above {beyond[0]:,} the rewrite does something else, and no input that large "
                f"could be tried. With that number lowered to {LOWERED}:"
            )
            text = f"{lead}\n{rejected}"
            raise Rejected(rejected.report["reason"] or "", text, text) from None

    def _try_small(self) -> None:
        rng, stage = self._task.rng, self._stage
        quickest = min(seed.seconds for seed in stage.seeds)
        quick = [seed for seed in stage.seeds if seed.seconds <= max(0.002, 2 * quickest)]
        usual = [seed for seed in quick if seed.status == "ok"] or quick
        seeds = recordings.varied([self._shortened(nodes.unpack(seed.data)) for seed in usual])
        seconds = 0.015 + 3 * quickest
        edges, variations, budget = (700, 900, 0.8) if self._is_thorough else (250, 150, 0.25)
        self._try_each(self._mutator.edge_cases(seeds), edges, seconds, budget)
        choices = [*seeds, *seeds[:5] * (len(seeds) // 5)]
        varied = (self._mutator.variation(rng.choice(choices)) for _ in range(variations))
        self._try_each(varied, variations, seconds, budget)

    def _try_each(self, cases: Iterator[Node], most: int, seconds: float, budget: float) -> None:
        """A quarter of them are tried however busy the machine is, unless the original is slow."""
        started, done = time.monotonic(), 0
        size = max(4, min(_BATCH, int(1 / seconds)))
        while done < most and (batch := list(islice(cases, size))):
            self._examiner.examine(batch, seconds)
            self._mutator.is_calm = self._examiner.timeouts > 2
            done += len(batch)
            if time.monotonic() - started > budget * (1 if done >= most / 4 else 6):
                break

    def _shortened(self, case: Node) -> Node:
        if nodes.size(case) > _LARGEST_SEED:
            del case.items[3 * _SHORTENED :]
            for place in self._stage.domain.places(case):
                if place.is_collection and not place.is_sealed:
                    place.value.select(list(range(min(_SHORTENED, len(place.value.items)))))
            self._stage.domain.repair(case)
        return case

    def _try_large(self) -> None:
        stage, rng = self._stage, self._task.rng
        if self._compares:
            recipes = stage.recipes[: 24 if self._is_thorough else 6]
            recipes += [each.recipe for each in stage.workloads] * 2
            factors = (2.0, 3.0, 5.0, 9.0, 17.0, 33.0)
            self._try_sized([(each, rng.choice(factors)) for each in recipes], 0.02, most=5_000)
        sizes = [(each.recipe, each.factor) for each in stage.workloads]
        slowest = max((each.seconds for each in stage.workloads), default=0.0)
        if self._is_thorough and self._compares:
            sizes += [(each.recipe, _big_factor(each)) for each in stage.workloads[:1]]
        self._try_sized(sizes, 0.2 + 10 * slowest)
        if self._compares:
            self._try_thresholds()

    def _try_sized(self, sizes: list[tuple[Recipe, float]], seconds: float, most: int = 0) -> None:
        cases = []
        for recipe, factor in sizes:
            case = self._stage.make(self._examiner.before, recipe, factor, self._task.hash_seed())
            if isinstance(case, Node) and not (most and weight(case) > most):
                cases.append(case)
                if self._compares and (not most or self._is_thorough):
                    cases.append(self._mutator.scrambled(nodes.copy(case)))
        self._examiner.examine(cases, seconds)

    def _try_thresholds(self) -> None:
        """A number in the rewrite may be a size above which it does something else."""
        seconds, heaviest = (4.0, 2_500_000) if self._is_thorough else (0.5, 60_000)
        known = [each for each in self._stage.hints.constants if type(each) is int and each <= 5000]
        numbers = sorted({int(c) for c in self._new if type(c) in (int, float) and 8 <= c < 1e12})
        shared = sorted({each for each in known if each >= 8})[-1:] * self._is_thorough
        for number in [*numbers[-_MOST_THRESHOLDS:], *shared]:
            sizes = []
            for workload in self._stage.workloads:
                factor = (number * 1.1 + 2) / self._unit(workload.recipe)
                ratio = factor / workload.factor
                is_square = workload.recipe.growth.part == "every"
                is_fixed = bool(workload.recipe.growth.sizes) and not workload.recipe.growth.part
                heft = workload.weight * (1 if is_fixed else ratio**2 if is_square else ratio)
                if heft > heaviest or factor < 1:
                    continue
                if workload.seconds * min(ratio, 1e6) ** min(workload.exponent, 20) < seconds:
                    sizes.append((heft, workload.recipe, factor))
                elif workload.recipe.growth.part == "outer":
                    # The same few values again and again are often cheap for the original.
                    growth = workload.recipe.growth._replace(renames="none")
                    sizes.append((heft, workload.recipe._replace(growth=growth), factor))
            sizes.sort(key=lambda each: each[0])
            kept = [each[1:] for at, each in enumerate(sizes) if not at or each[0] < 60_000]
            before = len(self._examiner.compared)
            self._try_sized(kept, seconds)
            if len(self._examiner.compared) > before:
                self._passed.add(number)

    def _unit(self, recipe: Recipe) -> int:
        if recipe.seed is None:
            return 1
        return length_of(nodes.unpack(recipe.seed), self._stage.domain, recipe.growth)


def _big_factor(workload: Workload) -> float:
    """Well above the timed size, but still quick."""
    by_time = max(1.0, _BIG_SECONDS / workload.seconds) ** (1 / workload.exponent)
    by_weight = max(1.0, _BIG_WEIGHT / workload.weight)
    if workload.recipe.growth.part == "every":
        by_weight **= 0.5
    return float(workload.factor * min(by_time, by_weight, 10))
