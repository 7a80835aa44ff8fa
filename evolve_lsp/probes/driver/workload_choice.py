"""Chooses the ways of growing the tests' calls by which the original does more of its work."""

from __future__ import annotations

import math
from collections.abc import Hashable
from itertools import islice
from typing import Callable, NamedTuple

from ..inputs.scaling import Growth, growths, weight
from ..inputs.shapes import reshapings, unit_of
from ..values import nodes
from ..values.nodes import Node
from . import line_hits, recordings
from .findings import ENDLESS, CaseRecipe, CaseSet, Seed, Workload
from .line_hits import LineHits
from .sizing import HEAVIEST, Sizing
from .worker_process import WorkerProcess

_MOST_PROFILED, _MOST_SEEDS, _MOST_TIMED, _MOST_TRIED, _MOST_KEPT = 40, 8, 32, 7, 3
_FEWEST_RECIPES, _MOST_RECIPES, _RECIPES_SECONDS = 12, 80, 0.25
_QUICK_SECONDS, _SLOW_PROFILE_SECONDS = 0.02, 5.0
_PROFILE_FACTOR, _NUMERIC_FACTOR, _PROBE_WEIGHT = 4, 30, 900
_COSTLIER, _SHORTCUT = 3, 20
_MOST_METHODS = 3


class _Option(NamedTuple):
    recipe: CaseRecipe
    seed: Seed
    does_the_work: bool
    """Whether the larger case does no less than its seed, which one that leaves early does."""


class WorkloadChoice:
    def __init__(
        self, case_set: CaseSet, worker: WorkerProcess, family_of: Callable[[Growth], Hashable]
    ) -> None:
        self._case_set = case_set
        self._worker = worker
        self._family_of = family_of
        self._sizing = Sizing(case_set, worker)
        self._costs: dict[CaseRecipe, float] = {}
        """The original's seconds on each recipe's case, at about one weight."""

    def workloads(self) -> list[Workload]:
        """Sizes the best of each family of growth, since a gain may lie along any one of them."""
        options = self._options(self._seeds())
        has_loops = any(line_hits.looped(seed.hits) for seed in self._case_set.seeds)
        real = [each for each in options if each.does_the_work]
        leading = [each for each in real if each.recipe.repeated]
        if has_loops:
            real = [each for each in real if each in leading or line_hits.looped(each.seed.hits)]
        plain = [each for each in real if not each.recipe.growth.is_reshaped]
        widest = _widest([each for each in leading if not each.recipe.growth.is_of_one_method])
        self._time([*widest, *plain, *options])
        self._case_set.recipes = self._by_cost(leading)
        seconds = {each.recipe: each.seed.seconds for each in options}
        order = [*_in_turn(self._by_cost(widest)), *_in_turn(self._by_cost(plain))]
        found = self._sized(list(dict.fromkeys(order)), seconds)
        found = [*self._deeper(leading, found), *self._one_method(leading), *found][:_MOST_KEPT]
        if found and found[0].has_grown:
            self._case_set.other_shapes = self._other_shapes(found)
        return found

    def _seeds(self) -> list[Seed]:
        """Profiles the recorded calls, and returns some that between them run the most lines."""
        case_set = self._case_set
        quick = {s.case(): s for s in case_set.usual_seeds if s.seconds <= _QUICK_SECONDS}
        varied = recordings.varied(list(quick), _MOST_PROFILED)
        seeds = self._with_hits([quick[case] for case in varied], 30 * _QUICK_SECONDS)
        if not any(line_hits.looped(seed.hits) for seed in seeds):
            slow = (seed for seed in case_set.usual_seeds if seed.seconds > _QUICK_SECONDS)
            quickest = sorted(slow, key=lambda seed: seed.seconds)[:2]
            seeds = [*self._with_hits(quickest, _SLOW_PROFILE_SECONDS), *seeds]
        known = {seed.data: seed for seed in seeds}
        case_set.seeds = [known.get(seed.data, seed) for seed in case_set.seeds]
        chosen = _covering(seeds)[:_MOST_SEEDS]
        if pooled := _pooled([seed.case() for seed in chosen]):
            seed = chosen[0]._replace(data=nodes.pack(pooled))
            chosen[:0] = [each for each in self._with_hits([seed], 1.0) if each.hits]
        return chosen

    def _with_hits(self, seeds: list[Seed], seconds: float) -> list[Seed]:
        jobs = [self._case_set.job(seed.case(), "profile", seconds) for seed in seeds]
        reports = line_hits.profiled(self._worker, jobs)
        return [seed._replace(hits=line_hits.hits_of(each)) for seed, each in zip(seeds, reports)]

    def _options(self, seeds: list[Seed]) -> list[_Option]:
        """Grows each seed a little in each way, and sees which lines then run more often."""
        case_set, drafts, jobs, spent = self._case_set, [], [], 0.0
        for seed, growth in self._growths(seeds)[:_MOST_RECIPES]:
            factor = _NUMERIC_FACTOR if growth.is_numeric else _PROFILE_FACTOR
            recipe = CaseRecipe(seed.data, growth)
            if isinstance(case := case_set.make(self._worker, recipe, factor, 0), Node):
                unit = unit_of(seed.case(), case, factor, case_set.domain, growth)
                drafts.append((seed, recipe._replace(unit=ENDLESS if growth.takes_more else unit)))
                seconds = min(_SLOW_PROFILE_SECONDS, 0.04 + 30 * seed.seconds)
                jobs.append(case_set.job(case, "profile", seconds))
            spent += seed.seconds + len(seed.data) * 2e-7
            if spent > _RECIPES_SECONDS and len(jobs) >= _FEWEST_RECIPES:
                break
        options = []
        for (seed, recipe), report in zip(drafts, line_hits.profiled(self._worker, jobs, 12)):
            hits = line_hits.hits_of(report)
            # Only a reshaped case is likely never to end. Any other has just grown steeply.
            if report["status"] == "timeout" and not recipe.growth.is_reshaped:
                hits = {line: count**2 for line, count in seed.hits.items()}
            elif report["status"] != "ok":
                continue
            repeated = line_hits.repeated(seed.hits, hits)
            recipe = recipe._replace(lines=frozenset(hits), repeated=repeated)
            options.append(_Option(recipe, seed, _does_no_less(seed.hits, hits)))
        case_set.resists_growth = sum(each.does_the_work for each in options) < len(drafts)
        return options

    def _growths(self, seeds: list[Seed]) -> list[tuple[Seed, Growth]]:
        domain, found = self._case_set.domain, []
        if self._case_set.take == ENDLESS:
            found += [(seed, Growth(takes_more=True)) for seed in seeds[:2]]
        for at, seed in enumerate(seeds):
            plain = list(growths(case := seed.case(), domain))
            reshaped = reshapings(case, domain, plain) if at < 2 else ()
            found += [(seed, growth) for growth in (*plain, *reshaped)]
        return found

    def _time(self, options: list[_Option]) -> None:
        case_set, made = self._case_set, {}
        for recipe in list(dict.fromkeys(each.recipe for each in options))[:_MOST_TIMED]:
            case = case_set.make(self._worker, recipe, _probe_factor(recipe), 0)
            made.update({recipe: case} if isinstance(case, Node) else {})
        slowest = max((each.seed.seconds for each in options), default=0.0)
        costs = self._sizing.costs(list(made.values()), max(0.012, 3 * slowest))
        self._costs = {recipe: cost for recipe, cost in zip(made, costs) if cost is not None}

    def _by_cost(self, options: list[_Option]) -> list[CaseRecipe]:
        valid = (each.recipe for each in options if each.recipe in self._costs)
        # At this size, work that grows with the number of distinct values hardly shows yet.
        return sorted(valid, key=lambda each: -self._costs[each] / (1 + each.growth.only_repeats))

    def _deeper(self, options: list[_Option], kept: list[Workload]) -> list[Workload]:
        """Sizes a deep case, which runs the lines that a wide one does but may cost far more."""
        deep = [each for each in options if each.recipe.growth.is_deep]
        if not deep or any(each.recipe.growth.is_deep for each in kept):
            return []
        option = max(deep, key=lambda each: len(each.recipe.repeated))
        found = self._sizing.calibrate(option.recipe, 1.0, max(0.03, 5 * option.seed.seconds))
        usual = max((each.seconds / each.weight for each in kept), default=0.0)
        is_steeper = found and found.has_grown and found.seconds / found.weight > _COSTLIER * usual
        return [found] if found and is_steeper else []

    def _one_method(self, options: list[_Option]) -> list[Workload]:
        """Sizes the calls of a method that slow each other down, which a mix of calls can hide."""
        alone = (each for each in options if each.recipe.growth.is_of_one_method)
        for recipe, seed, _ in islice(alone, _MOST_METHODS):
            found = self._sizing.calibrate(recipe, 1.0, max(0.03, 5 * seed.seconds))
            if found and found.has_grown and self._sizing.is_steep(found):
                return [found]
        return []

    def _sized(self, recipes: list[CaseRecipe], seconds: dict[CaseRecipe, float]) -> list[Workload]:
        kept: list[Workload] = []
        flat: list[Workload] = []
        for recipe in recipes[:_MOST_TRIED]:
            # A graph that keeps its degree is more like real ones than one with all linked.
            if recipe.growth.part == "every" and any(each.recipe.growth.edge for each in kept):
                continue
            if sum(each.recipe.growth.family == recipe.growth.family for each in kept) == 2:
                continue
            if found := self._sizing.calibrate(recipe, 1.0, max(0.03, 5 * seconds[recipe])):
                (kept if found.has_grown else flat).append(found)
            if len(kept) == _MOST_KEPT:
                break
        marked = [each._replace(is_scored=not self._is_lesser(each, kept)) for each in kept]
        # A rewrite can be slow at a size at which the original is not.
        unchanged = [each for each in flat if each.recipe.growth.part][:1]
        return sorted(marked, key=lambda each: not each.is_scored) or unchanged

    def _is_lesser(self, workload: Workload, kept: list[Workload]) -> bool:
        """Whether another workload repeats more of the lines, or this one takes a shortcut."""
        recipe, family = workload.recipe, self._family_of(workload.recipe.growth)
        for other in kept:
            is_costlier = self._costs[recipe] > _COSTLIER * self._costs[other.recipe]
            if recipe.repeated < other.recipe.repeated and not (is_costlier and recipe.repeated):
                return True
            is_alike = self._family_of(other.recipe.growth) == family
            is_cheap = _SHORTCUT * workload.seconds / workload.weight < other.seconds / other.weight
            if is_alike and is_cheap and not other.recipe.repeated < recipe.repeated:
                return True
        return False

    def _other_shapes(self, kept: list[Workload]) -> list[tuple[CaseRecipe, float]]:
        """Picks large cases that cost the original little, since there a rewrite's set-up shows."""
        lead, taken = kept[0], {each.recipe for each in kept}
        spare = [r for r in sorted(self._costs, key=self._costs.__getitem__) if r not in taken]
        alone = [each for each in spare if each.growth.only and each.seed == lead.recipe.seed]
        outer = (each for each in spare if each.growth.part == "outer")
        whole = [each for each in outer if not (each.growth.only or each.growth.text)]
        cheap = [
            r for r in whole[:1] if _COSTLIER * self._costs[r] < self._costs.get(lead.recipe, 0)
        ]
        size = lead.factor * lead.recipe.unit
        return [
            (each, min(size / each.unit, HEAVIEST / weight(nodes.unpack(each.seed or b""))))
            for each in (*alone[:2], *cheap)
        ]


def _does_no_less(small: LineHits, large: LineHits) -> bool:
    return line_hits.total(large) >= 0.9 * line_hits.total(small)


def _covering(seeds: list[Seed]) -> list[Seed]:
    """Orders the seeds so that each loops over, or else runs, lines that no earlier one does."""
    left, ordered = list(seeds), []
    run: set[int] = set()
    looped: set[int] = set()

    def novelty(seed: Seed) -> tuple[int, bool, int]:
        own = line_hits.looped(seed.hits)
        return len(own - looped), bool(own), len(seed.hits.keys() - run)

    while left:
        ordered.append(best := max(left, key=novelty))
        left.remove(best)
        run.update(best.hits)
        looped.update(line_hits.looped(best.hits))
    return ordered


def _widest(options: list[_Option]) -> list[_Option]:
    """Keeps the options whose repeated lines no other outdoes, and of those the most lifelike."""
    by_lines: dict[frozenset[int], list[_Option]] = {}
    for option in options:
        by_lines.setdefault(option.recipe.repeated, []).append(option)
    found = []
    for alike in (
        group for lines, group in by_lines.items() if not any(map(lines.__lt__, by_lines))
    ):
        plain = [each for each in alike if not each.recipe.growth.is_reshaped]
        is_varied = not all(each.recipe.growth.only_repeats for each in plain)
        found += plain if is_varied else [each for each in alike if each not in plain] or plain
    return found


def _probe_factor(recipe: CaseRecipe) -> float:
    if recipe.growth.is_numeric:
        return _NUMERIC_FACTOR
    seed = nodes.unpack(recipe.seed or b"")
    factor = max(2.0, _PROBE_WEIGHT / (weight(seed) + recordings.richness(seed)))
    return math.sqrt(factor) + 1 if recipe.growth.part == "every" else factor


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
