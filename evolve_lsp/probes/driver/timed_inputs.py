"""Draws the inputs that one measurement times, which whoever wrote the rewrite has not seen."""

from __future__ import annotations

import math
import os
import pickle
from typing import NamedTuple

from ..inputs.shapes import shape_of
from ..protocol.commands import DrawCommand, DrawResult, InputRole, MeasuredInput
from ..protocol.worker import TimedJob, TrialJob
from ..values import nodes
from ..values.case_text import sketch
from ..values.nodes import Node, kind_of
from . import line_hits
from .backend import VERSIONS, Backend, Variant
from .coverage import Coverage
from .findings import CaseRecipe, CaseSet, Seed, StudyFindings, Workload
from .sizing import FULL_SECONDS, Sizing
from .timed_workers import started
from .worker_process import WorkerProcess

_SLICE_SECONDS = 0.0003
_MOST_SEEDS = _MOST_SHAPES = 3
_CURVE_POINTS, _LEAST_STEP = 4, 2.0
_SHAPE_SECONDS = 0.25
_ONCE_FROM = 0.01
"""From this many seconds, one call shows a case's cost well enough."""


class TimedInput(NamedTuple):
    timed: TimedJob
    seconds: float
    summary: MeasuredInput

    @property
    def job(self) -> TrialJob:
        return self.timed["job"]

    @property
    def role(self) -> InputRole:
        return self.summary["role"]

    @property
    def is_scored(self) -> bool:
        return self.role == "scored"

    def case(self) -> Node:
        return nodes.unpack(self.job["case"])


class DrawnInputs(NamedTuple):
    inputs: list[TimedInput]
    """The scored inputs come first, and then the tests' own."""
    misses_the_change: bool
    lacks_growth: bool


def draw(backend: Backend, command: DrawCommand) -> DrawResult:
    findings, is_thorough = StudyFindings.load(backend), command["is_thorough"]
    assert findings.timed is not None
    variant = Variant(traces_memory=backend.request["metric"] == "memory")
    versions = VERSIONS if is_thorough else VERSIONS[:1]
    with started(backend, findings.timed, versions, backend.hash_seed(), variant) as workers:
        for worker in workers.values():
            worker.ready()
            if slow := findings.timed.slow_set_up:
                worker.make_first_call({"job": slow.job, "keeps_state": True})
        choice = _InputChoice(backend, findings, findings.timed, workers["original"])
        inputs = choice.fresh(workers["rewrite"]) if is_thorough else choice.shared()
    with open(_file(backend, is_thorough), "wb") as file:
        pickle.dump(DrawnInputs(inputs, choice.misses_the_change, choice.lacks_growth), file)
    return {"scored_seconds": sum(each.seconds for each in inputs if each.is_scored)}


def last_drawn(backend: Backend, is_thorough: bool) -> DrawnInputs:
    with open(_file(backend, is_thorough), "rb") as file:
        drawn: DrawnInputs = pickle.load(file)
    return drawn


def _file(backend: Backend, is_thorough: bool) -> str:
    return os.path.join(
        backend.request["folder"], "fresh-inputs" if is_thorough else "shared-inputs"
    )


class _InputChoice:
    def __init__(
        self, backend: Backend, findings: StudyFindings, case_set: CaseSet, original: WorkerProcess
    ) -> None:
        self._backend = backend
        self._findings = findings
        self._case_set = case_set
        self._worker = original
        self._changed: frozenset[int] = frozenset()
        """The original's lines that the rewrite changes, if the inputs are drawn for it alone."""
        self.misses_the_change = self.lacks_growth = False

    def shared(self) -> list[TimedInput]:
        """Draws the inputs on which all of a search's scores are taken, so that they compare."""
        scored = (each for each in self._case_set.workloads if each.is_scored)
        inputs = [found for each in scored for found in self._drawn(each, each.factor)]
        return inputs if self._case_set.has_grown else inputs + self._like_the_tests()

    def fresh(self, rewrite: WorkerProcess) -> list[TimedInput]:
        """Draws the inputs that confirm one rewrite."""
        self._changed = Coverage(self._backend).changed_lines()
        case_set, workloads = self._case_set, self._running_the_change()
        is_time = self._backend.request["metric"] != "memory"
        drawn = [(w, self._drawn(w, w.full_factor if is_time else w.factor)) for w in workloads]
        scored = [found for _, inputs in drawn for found in inputs]
        if not any(each.has_grown for each in workloads):
            return scored + self._like_the_tests()
        seeds = case_set.quick_working_seeds
        small = self._timeable([seed.case() for seed in seeds[:_MOST_SEEDS]], "tests")
        if not (is_time and scored):
            return scored + small
        lead = next(workload for workload, inputs in drawn if inputs)
        further = [*self._shapes(workloads), *self._curve(lead, scored[0])]
        return scored + small + self._bearable(further, rewrite)

    def _running_the_change(self) -> list[Workload]:
        """Picks the workloads that repeat a changed line, or else those that run one."""
        case_set, changed = self._case_set, self._changed
        scored = [each for each in case_set.workloads if each.is_scored]
        given = [each for each in scored if each.recipe.source]
        if not changed or len(given) == len(scored) > 0:
            return scored
        for among in (scored, case_set.workloads):
            if repeating := [each for each in among if each.recipe.repeated & changed]:
                return given + repeating
        spare = (each for each in case_set.recipes if each.repeated & changed)
        for recipe in list(spare)[:2]:
            found = Sizing(case_set, self._worker).calibrate(recipe, 1.0, 0.1)
            if found and found.has_grown:
                return [*given, found]
        running = given + [each for each in scored if each.recipe.lines & changed]
        return running if running or any(map(self._runs_change, case_set.seeds)) else self._all()

    def _all(self) -> list[Workload]:
        """Falls back on inputs that miss the change, which can show only what it costs them."""
        self.misses_the_change = any(seed.hits for seed in self._case_set.seeds)
        return [each for each in self._case_set.workloads if each.is_scored]

    def _runs_change(self, seed: Seed) -> bool:
        return not self._changed.isdisjoint(seed.hits)

    def _drawn(self, workload: Workload, factor: float) -> list[TimedInput]:
        """Draws one input at about that factor, or if that is too slow, at a smaller one."""
        wobble = 1 + self._backend.rng.uniform(0, 0.15 / workload.exponent)
        between = [math.sqrt(factor * workload.factor)] * (factor > 2 * workload.factor)
        larger = [(each * wobble, 2 * FULL_SECONDS) for each in (factor, *between)]
        for tried, seconds in (*larger, (workload.factor, 30.0)):
            is_slow = workload.at(tried).seconds > _ONCE_FROM
            if found := self._of_recipe(workload.recipe, tried, "scored", seconds, is_slow):
                return found
        return []

    def _of_recipe(
        self, recipe: CaseRecipe, factor: float, role: InputRole, seconds: float, is_slow: bool
    ) -> list[TimedInput]:
        backend, growth = self._backend, recipe.growth
        case = self._case_set.make(self._worker, recipe, factor, backend.hash_seed())
        found = self._timeable([case] if isinstance(case, Node) else [], role, seconds, is_slow)
        size = round(factor * recipe.unit) if growth.is_numeric else round(factor) * recipe.unit
        # A number that is scaled up gives away the recorded one.
        masking = backend.request["masking"]
        is_private = growth.is_numeric and masking and not masking["are_inputs_public"]
        number = f"at {size:,}" if growth.is_numeric and not is_private else ""
        number = f"{size:,} layers" if growth.part == "depth" else number
        shape = (
            recipe.origin if recipe.source else ", ".join(filter(None, [number, shape_of(growth)]))
        )
        for each in found:
            each.summary.update({"shape": shape, "size": None if is_private else size})
        return found

    def _like_the_tests(self) -> list[TimedInput]:
        """Varies the recorded calls a little, and keeps those that still run the same lines."""
        case_set, backend = self._case_set, self._backend
        running = [seed for seed in case_set.usual_seeds if self._runs_change(seed)]
        working = case_set.working_seeds
        seeds = ([each for each in working if each in running] or running or working)[:_MOST_SEEDS]
        is_looped = any(line_hits.looped(seed.hits) & self._changed for seed in seeds)
        is_held = any(kind_of(v) == "live" for s in seeds for v in s.case().children[0].items)
        could_grow = any(each.repeated & self._changed for each in case_set.recipes)
        self.lacks_growth = could_grow or (is_looped and (case_set.resists_growth or is_held))
        mutator = self._findings.mutator(backend, case_set.domain, [], backend.rng)
        near = [(seed, mutator.nudged(seed.case())) for seed in seeds for _ in range(4)]
        seconds = 0.05 + 10 * max((seed.seconds for seed in seeds), default=0.0)
        jobs = [case_set.job(case, "profile", 3 * seconds) for _, case in near]
        hits = map(line_hits.hits_of, line_hits.profiled(self._worker, jobs))
        alike = [case for (seed, case), ran in zip(near, hits) if ran.keys() >= seed.hits.keys()]
        fresh = self._timeable(alike, "scored", seconds)
        return fresh[:: len(fresh) // 3 + 1] or self._timeable([s.case() for s in seeds], "scored")

    def _shapes(self, scored: list[Workload]) -> list[TimedInput]:
        case_set = self._case_set
        lesser = [(each.recipe, each.factor) for each in case_set.workloads if each not in scored]
        # Where the work is in a collection, a text is a key, and a long key is no real input.
        has_text = any(each.recipe.growth.text for each in scored)
        shapes = [s for s in (*case_set.other_shapes, *lesser) if has_text or not s[0].growth.text]
        return [
            found
            for recipe, factor in shapes[:_MOST_SHAPES]
            for found in self._of_recipe(recipe, factor, "shape", _SHAPE_SECONDS, False)
        ]

    def _curve(self, workload: Workload, largest: TimedInput) -> list[TimedInput]:
        """Draws smaller inputs of the same kind, at even ratios up from the smallest."""
        top = (largest.summary["size"] or 0) / workload.recipe.unit
        least = 2.0 if workload.recipe.source else 1.0
        if top < least * _LEAST_STEP or not workload.has_grown:
            return []
        count = min(_CURVE_POINTS, int(math.log(top / least, _LEAST_STEP)))
        factors = (least * (top / least) ** (at / count) for at in range(count))
        recipe, seconds = workload.recipe, 0.05 + 2 * largest.seconds
        return [
            found
            for factor in factors
            for found in self._of_recipe(
                recipe, factor, "curve", seconds, workload.at(factor).seconds > _ONCE_FROM
            )
        ]

    def _bearable(self, inputs: list[TimedInput], rewrite: WorkerProcess) -> list[TimedInput]:
        """Leaves out what the rewrite fails on. The comparison judges whether that can occur."""
        jobs: list[TrialJob] = [{**each.job, "times": 1} for each in inputs]
        reports = rewrite.trials(jobs, self._case_set.is_alone, len(jobs))
        return [
            each._replace(
                seconds=max(each.seconds, report["seconds"]), timed=_paced(each, report["seconds"])
            )
            for each, report in zip(inputs, reports)
            if report["status"] == "ok"
        ]

    def _timeable(
        self, cases: list[Node], role: InputRole, seconds: float = 30.0, is_slow: bool = False
    ) -> list[TimedInput]:
        return timeable(self._backend, self._case_set, self._worker, cases, role, seconds, is_slow)


def timeable(
    backend: Backend,
    case_set: CaseSet,
    worker: WorkerProcess,
    cases: list[Node],
    role: InputRole,
    seconds: float = 30.0,
    is_slow: bool = False,
) -> list[TimedInput]:
    """Fits a slice to each case on which the original returns."""
    found = []
    jobs = [case_set.timing_job(case, seconds) for case in cases]
    trials: list[TrialJob] = [{**job, "times": 1} for job in jobs] if is_slow else jobs
    for case, job, report in zip(cases, jobs, worker.trials(trials, case_set.is_alone)):
        if report["status"] != "ok":
            continue
        cost = report["seconds"]
        # Many copies of a large input would crowd each other out of the cache.
        most = min(backend.most_calls_in_slice, 1 + 100_000 // len(job["case"]))
        timed: TimedJob = {
            "job": {**job, "seconds": 2 + min(100 * cost, 10 + 10 * cost)},
            "calls": max(1, min(1 if case_set.is_alone else most, int(_SLICE_SECONDS / cost))),
            "pickles": worker.survives_pickle(job),
        }
        call = sketch(case, backend.entry_name)
        summary = MeasuredInput(call=call, shape="", role=role, size=None)
        found.append(TimedInput(timed, cost, summary))
    return found


def _paced(timed: TimedInput, seconds: float) -> TimedJob:
    """Fits a slice to a rewrite that takes this long, which may be far longer than the original."""
    calls = max(1, min(timed.timed["calls"], int(10 * _SLICE_SECONDS / max(seconds, 1e-9))))
    limit = max(timed.job["seconds"], 2 + 10 * seconds)
    return {**timed.timed, "calls": calls, "job": {**timed.job, "seconds": limit}}
