"""Finds inputs on which the original does enough work to be timed, and no more."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import NamedTuple

from ..inputs.scaling import Growth, growths, weight
from ..protocol.worker import JobReport
from ..values import nodes
from ..values.nodes import Node
from . import recordings
from .findings import ENDLESS, CaseRecipe, CaseSet, Workload
from .worker_process import WorkerProcess

TARGET_SECONDS = 0.002
_HEAVIEST = 20_000
_PROBE_WEIGHT = 900
_MOST_SEEDS, _MOST_PROBES, _MOST_TRIED, _MOST_KEPT = 8, 48, 7, 3
_STEPS = 14
_TICK = 1e-8
"""The least time that a call counts as, since a clock may not have moved."""
_LARGEST_FACTOR = 1e8
_FAILURES = {
    "raised": "raises",
    "crashed": "raises",
    "blocked": "is stopped because it",
    "unbuildable": "cannot be given it:",
    "timeout": "takes too long",
    "died": "ends the process",
    "large": "gives too large a result",
    "skipped": "was not run",
}


class _SizeSample(NamedTuple):
    factor: float
    seconds: float
    weight: int


class Sizing:
    def __init__(self, case_set: CaseSet, worker: WorkerProcess) -> None:
        self._case_set = case_set
        self._worker = worker
        self.problem = ""
        """Why the last input was of no use."""

    def _costs(self, cases: list[Node], seconds: float) -> list[float | None]:
        """Times the original on each case: None if it fails, and infinity if it times out."""
        jobs = [self._case_set.timing_job(case, seconds) for case in cases]
        return list(map(self._cost, self._worker.trials(jobs, self._case_set.is_alone, len(jobs))))

    def _cost(self, report: JobReport) -> float | None:
        if report["status"] == "ok":
            return max(_TICK, report["seconds"])
        self.problem = f"the original {_FAILURES[report['status']]} {report['error'] or ''}"
        return math.inf if report["status"] == "timeout" else None

    def scaled(self) -> list[Workload]:
        """Sizes the best of each family of growth, since a gain may lie along any one of them."""
        seed_seconds = self._ranked()
        kept: list[Workload] = []
        flat: list[Workload] = []
        for recipe in _in_turn(self._case_set.recipes)[:_MOST_TRIED]:
            # A graph that keeps its degree is more like real ones than one with all linked.
            if recipe.growth.part == "every" and any(each.recipe.growth.edge for each in kept):
                continue
            if sum(each.recipe.growth.family == recipe.growth.family for each in kept) == 2:
                continue
            if found := self.calibrate(recipe, 1.0, max(0.03, 5 * seed_seconds[recipe])):
                (kept if found.has_grown else flat).append(found)
            if len(kept) == _MOST_KEPT:
                break
        # A rewrite can be slow at a size at which the original is not.
        return kept or [each for each in flat if each.recipe.growth.part][:1]

    def _ranked(self) -> dict[CaseRecipe, float]:
        """Ranks the recipes by their cost at one size, and returns their seeds' times."""
        case_set, usable = self._case_set, self._case_set.usual_seeds
        quickest = min((seed.seconds for seed in usable), default=0.0)
        times = {s.data: s.seconds for s in usable if s.seconds <= max(0.02, 3 * quickest)}
        seeds = recordings.varied(list(map(nodes.unpack, times)), _MOST_SEEDS)
        seeds = [*filter(None, [_pooled(seeds)]), *seeds]
        options = [[(seed, each) for each in growths(seed, case_set.domain)] for seed in seeds]
        if case_set.take == ENDLESS:
            options.insert(0, [(seed, Growth(takes_more=True)) for seed in seeds[:2]])
        chosen = [pair for pairs in options for pair in pairs][:_MOST_PROBES]
        recipes = [CaseRecipe(nodes.pack(seed), growth) for seed, growth in chosen]
        sizes = zip(recipes, (_probe_factor(seed, growth) for seed, growth in chosen))
        cases = [case_set.make(self._worker, recipe, factor, 0) for recipe, factor in sizes]
        slowest = max(times.values(), default=0.0)
        costs = self._costs([c for c in cases if isinstance(c, Node)], max(0.012, 3 * slowest))
        valid = [(cost, recipe) for recipe, cost in zip(recipes, costs) if cost is not None]
        # At this size, work that grows with the number of distinct values hardly shows yet.
        valid.sort(key=lambda pair: -pair[0] / (1 + pair[1].growth.only_repeats))
        case_set.recipes = [recipe for _, recipe in valid]
        return {recipe: times.get(recipe.seed or b"", slowest) for recipe in recipes}

    def calibrate(self, recipe: CaseRecipe, factor: float, seconds: float) -> Workload | None:
        samples: list[_SizeSample] = []
        ceiling, has_failed = math.inf, False
        for _ in range(_STEPS):
            cost, size = self._try(recipe, factor, seconds if samples else max(seconds, 5.0))
            if cost is None or (samples and cost > max(4 * _aim(samples), 2 * samples[0].seconds)):
                ceiling, has_failed = factor, has_failed or cost is None
            elif cost < math.inf:
                samples.append(_SizeSample(factor, cost, size))
            if not samples:
                return None
            last = samples[-1]
            if last.seconds > _aim(samples) * 0.7 or last.weight > _HEAVIEST * 0.7:
                break
            factor = _next_factor(samples, ceiling)
            if factor < last.factor * 1.02 or factor > _LARGEST_FACTOR:
                break
        # Just below a recursion limit, a rewrite with one more frame would fail unfairly.
        safe = [each for each in samples if each.factor <= ceiling / 2] if has_failed else samples
        best = (safe or samples[:1])[-1]
        has_grown = best.seconds > min(8 * samples[0].seconds, TARGET_SECONDS / 4)
        return Workload(recipe, *best, _exponent(samples), has_grown)

    def calibrate_generator(self, recipe: CaseRecipe) -> Workload | None:
        return self.calibrate(recipe, 8, 0.05) or self.calibrate(recipe, 100, 0.05)

    def _try(self, recipe: CaseRecipe, factor: float, seconds: float) -> tuple[float | None, int]:
        case = self._case_set.make(self._worker, recipe, factor, 0)
        if isinstance(case, str):
            self.problem = case
            return None, 0
        return self._costs([case], seconds)[0], weight(case)


def _probe_factor(seed: Node, growth: Growth) -> float:
    if growth.is_numeric:
        return 30
    factor = max(2.0, _PROBE_WEIGHT / (weight(seed) + recordings.richness(seed)))
    return math.sqrt(factor) + 1 if growth.part == "every" else factor


def _aim(samples: list[_SizeSample]) -> float:
    """Returns the seconds to aim for, well above the smallest input's, which may be overhead."""
    return max(TARGET_SECONDS, min(4 * samples[0].seconds, 4 * TARGET_SECONDS))


def _exponent(samples: list[_SizeSample]) -> float:
    if len(samples) < 2:
        return 1.0
    small, large = samples[-2:]
    return max(1.0, math.log(large.seconds / small.seconds) / math.log(large.factor / small.factor))


def _next_factor(samples: list[_SizeSample], ceiling: float) -> float:
    last = samples[-1]
    step = min(12.0, (_aim(samples) / last.seconds) ** (1 / _exponent(samples)))
    if len(samples) > 1 and last.weight > (earlier := samples[-2]).weight:
        power = math.log(last.weight / earlier.weight) / math.log(last.factor / earlier.factor)
        step = min(step, (_HEAVIEST / last.weight) ** (1 / max(1.0, power)))
    wanted = last.factor * max(step, 1.15)
    return float(wanted if wanted < ceiling * 0.9 else math.sqrt(last.factor * ceiling))


def _in_turn(ranked: list[CaseRecipe]) -> list[CaseRecipe]:
    """Puts the costliest of each family first, with the plainest call; then that of each seed."""

    def arguments(recipe: CaseRecipe) -> int:
        return sum(each is not None for each in nodes.unpack(recipe.seed or b"").children[0].items)

    of_family: dict[Hashable, CaseRecipe] = {}
    of_seed: dict[bytes | None, CaseRecipe] = {}
    is_graph = any(recipe.growth.edge for recipe in ranked)
    for recipe in sorted(ranked, key=lambda each: is_graph and each.growth.part == "every"):
        is_dense = is_graph and recipe.growth.part == "every"
        of_family.setdefault("dense" if is_dense else recipe.growth.family, recipe)
        if recipe.growth.numbers != "root" and not is_dense:
            of_seed.setdefault(recipe.seed, recipe)
    leaders = list(of_family.values())
    others = [recipe for recipe in of_seed.values() if recipe not in leaders]
    order = [*leaders[:2], *sorted(others, key=arguments)[:1], *leaders[2:], *others]
    return list(dict.fromkeys(order))


def _pooled(seeds: list[Node]) -> Node | None:
    """Makes a copy of the first call, with its empty arguments taken from calls that fill them."""
    if not seeds or len(seeds[0].items) > 1:
        return None
    case = nodes.copy(seeds[0])
    step, is_new = case.children[0], False
    for at, (name, value) in enumerate(zip(step.names, step.items)):
        if type(value) is Node and value.kind in nodes.COLLECTIONS and not value.items:
            offers = (seed.children[0].field(name) for seed in seeds)
            filled = [v for v in offers if type(v) is Node and v.kind == value.kind and v.items]
            if filled:
                step.items[at], is_new = nodes.copy(filled[0]), True
    return case if is_new else None
