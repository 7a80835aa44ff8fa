"""Finds inputs on which the original does enough work to be timed, and no more."""

from __future__ import annotations

import math
from typing import Any

from ..inputs.scaling import Growth, growths, weight
from ..values import nodes
from ..values.nodes import Node
from . import recordings
from .sides import Side
from .stage import ENDLESS, Recipe, Stage, Workload

TARGET_SECONDS = 0.002
HEAVIEST = 20_000
_PROBE_WEIGHT = 900
_MOST_SEEDS, _MOST_PROBES, _MOST_TRIED, _MOST_KEPT = 8, 48, 7, 3
_STEPS = 14
_LARGEST_FACTOR = 1e8


class Sizing:
    def __init__(self, stage: Stage, side: Side) -> None:
        self._stage = stage
        self._side = side
        self.problem = ""
        """Why the last input was of no use."""

    def _costs(self, cases: list[Node], seconds: float) -> list[float | None]:
        """None for a case that the original refuses or fails on; infinite if it takes too long."""
        stage = self._stage
        times = 1 if stage.is_alone else 2
        jobs = [stage.job(case, "time", seconds, times=times) for case in cases]
        return list(map(self._cost, self._side.trials(jobs, stage.is_alone, len(jobs))))

    def _cost(self, report: dict[str, Any]) -> float | None:
        if report["status"] == "ok":
            return float(report["seconds"])
        self.problem = f"the original {_FAILURES[report['status']]} {report.get('error') or ''}"
        return math.inf if report["status"] == "timeout" else None

    def scaled(self) -> list[Workload]:
        """The best of each family of growth, since a gain may lie along any one of them."""
        ranked = self._ranked()
        self._stage.recipes = [recipe for recipe, _ in ranked]
        kept: list[Workload] = []
        flat: list[Workload] = []
        for recipe, seconds in _in_turn(ranked)[:_MOST_TRIED]:
            # A graph that keeps its degree is more like real ones than one with all linked.
            if recipe.growth.part == "every" and any(each.recipe.growth.edge for each in kept):
                continue
            if sum(each.recipe.growth.family == recipe.growth.family for each in kept) == 2:
                continue
            found = self.calibrate(recipe, 1.0, max(0.03, 5 * seconds))
            if found:
                (kept if found.has_grown else flat).append(found)
            if len(kept) == _MOST_KEPT:
                break
        # A rewrite can be slow at a size at which the original is not.
        return kept or [each for each in flat if each.recipe.growth.part][:1]

    def _ranked(self) -> list[tuple[Recipe, float]]:
        """Each valid recipe with its seed's time, by the original's time at one common size."""
        stage = self._stage
        usable = [seed for seed in stage.seeds if seed.status == "ok"]
        quickest = min((seed.seconds for seed in usable), default=0.0)
        times = {s.data: s.seconds for s in usable if s.seconds <= max(0.02, 3 * quickest)}
        seeds = recordings.varied(list(map(nodes.unpack, times)), _MOST_SEEDS)
        seeds = [*filter(None, [_pooled(seeds)]), *seeds]
        options = [[(seed, each) for each in growths(seed, stage.domain)] for seed in seeds]
        if stage.take == ENDLESS:
            options.insert(0, [(seed, Growth(takes_more=True)) for seed in seeds[:2]])
        chosen = [pair for pairs in options for pair in pairs][:_MOST_PROBES]
        recipes = [Recipe(nodes.pack(seed), growth) for seed, growth in chosen]
        cases = [stage.make(self._side, r, _probe_factor(*p), 0) for r, p in zip(recipes, chosen)]
        slowest = max(times.values(), default=0.0)
        costs = self._costs([c for c in cases if isinstance(c, Node)], max(0.012, 3 * slowest))
        valid = [(cost, at) for at, cost in enumerate(costs) if cost is not None]
        # At this size, work that grows with the number of distinct values hardly shows yet.
        valid.sort(key=lambda pair: -pair[0] / (1 + recipes[pair[1]].growth.only_repeats))
        return [(recipes[at], times.get(recipes[at].seed or b"", slowest)) for _, at in valid]

    def calibrate(self, recipe: Recipe, factor: float, seconds: float) -> Workload | None:
        points: list[tuple[float, float, int]] = []
        ceiling, has_failed = math.inf, False
        for _ in range(_STEPS):
            cost, heft = self._try(recipe, factor, seconds if points else max(seconds, 5.0))
            if cost is None or (points and cost > max(4 * _aim(points), 2 * points[0][1])):
                ceiling, has_failed = factor, has_failed or cost is None
            elif cost < math.inf:
                points.append((factor, cost, heft))
            if not points or points[-1][1] > _aim(points) * 0.7 or points[-1][2] > HEAVIEST * 0.7:
                break
            factor = _next_factor(points, ceiling)
            if factor < points[-1][0] * 1.02 or factor > _LARGEST_FACTOR:
                break
        if not points:
            return None
        # Just below a recursion limit, a rewrite with one more frame would fail unfairly.
        safe = [point for point in points if point[0] <= ceiling / 2] if has_failed else points
        factor, cost, heft = (safe or points[:1])[-1]
        has_grown = cost > min(8 * points[0][1], TARGET_SECONDS / 4)
        return Workload(recipe, factor, cost, heft, _exponent(points), has_grown)

    def _try(self, recipe: Recipe, factor: float, seconds: float) -> tuple[float | None, int]:
        case = self._stage.make(self._side, recipe, factor, 0)
        if isinstance(case, str):
            self.problem = case
            return None, 0
        return self._costs([case], seconds)[0], weight(case)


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


def _probe_factor(seed: Node, growth: Growth) -> float:
    if growth.sizes and not growth.part:
        return 30
    factor = max(2.0, _PROBE_WEIGHT / (weight(seed) + recordings.richness(seed)))
    return math.sqrt(factor) + 1 if growth.part == "every" else factor


def _aim(points: list[tuple[float, float, int]]) -> float:
    """The smallest input's time may be all overhead, as with pandas, so it must be outgrown."""
    return max(TARGET_SECONDS, min(4 * points[0][1], 4 * TARGET_SECONDS))


def _exponent(points: list[tuple[float, float, int]]) -> float:
    if len(points) < 2:
        return 1.0
    (small, quick, _), (large, slow, _) = points[-2:]
    return max(1.0, math.log(slow / quick) / math.log(large / small))


def _next_factor(points: list[tuple[float, float, int]], ceiling: float) -> float:
    factor, cost, heft = points[-1]
    step = min(12.0, (_aim(points) / cost) ** (1 / _exponent(points)))
    if len(points) > 1 and heft > points[-2][2]:
        swelling = max(1.0, math.log(heft / points[-2][2]) / math.log(factor / points[-2][0]))
        step = min(step, (HEAVIEST / heft) ** (1 / swelling))
    wanted = factor * max(step, 1.15)
    return float(wanted if wanted < ceiling * 0.9 else math.sqrt(factor * ceiling))


def _in_turn(ranked: list[tuple[Recipe, float]]) -> list[tuple[Recipe, float]]:
    """The costliest of each family, with the plainest call among them; then of each seed."""

    def arguments(pair: tuple[Recipe, float]) -> int:
        return sum(each is not None for each in nodes.unpack(pair[0].seed or b"").items[0].items)

    of_family: dict[Any, tuple[Recipe, float]] = {}
    of_seed: dict[Any, tuple[Recipe, float]] = {}
    is_graph = any(recipe.growth.edge for recipe, _ in ranked)
    for pair in sorted(ranked, key=lambda pair: is_graph and pair[0].growth.part == "every"):
        growth = pair[0].growth
        is_dense = is_graph and growth.part == "every"
        of_family.setdefault("dense" if is_dense else growth.family, pair)
        if growth.numbers != "root" and not is_dense:
            of_seed.setdefault(pair[0].seed, pair)
    leaders = list(of_family.values())
    others = [pair for pair in of_seed.values() if pair not in leaders]
    order = [*leaders[:2], *sorted(others, key=arguments)[:1], *leaders[2:], *others]
    return list(dict.fromkeys(order))


def _pooled(seeds: list[Node]) -> Node | None:
    """The first call, with its empty arguments taken from calls that fill them."""
    if not seeds or len(seeds[0].items) > 1:
        return None
    case = nodes.copy(seeds[0])
    step, is_new = case.items[0], False
    for at, (key, value) in enumerate(zip(step.keys, step.items)):
        if type(value) is Node and value.kind in nodes.COLLECTIONS and not value.items:
            offers = (seed.items[0].field(key) for seed in seeds)
            filled = [
                each for each in offers if getattr(each, "kind", "") == value.kind and each.items
            ]
            step.items[at], is_new = (
                nodes.copy(filled[0]) if filled else value,
                is_new or bool(filled),
            )
    return case if is_new else None
