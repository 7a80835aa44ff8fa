"""Measures both versions in fresh pairs of processes, in short slices that take turns."""

from __future__ import annotations

import math
import os
import pickle
import statistics
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from ..values import nodes
from ..values.nodes import Node
from ..values.render import show_case, sketch
from . import study, verdicts
from .examiner import Rejected
from .sides import Side, SideFailed, ask_all
from .stage import Stage, Workload
from .task import Task

_SLICE_SECONDS = 0.0003
_PAIR_SECONDS = 0.036
"""Of the original's time, for the large inputs of one pair."""
_MOST_ROUNDS, _FEWEST_ROUNDS, _SMALL_ROUNDS = 15, 2, 3
_HOPELESS = 20
_SHORTCUT = 20


class Input(NamedTuple):
    case: Node
    job: dict[str, Any]
    seconds: float
    is_scored: bool
    is_small: bool = False
    """One of the tests' own calls, which are reported apart."""


def measure(task: Task) -> dict[str, Any]:
    studied = study.load(task)
    stage = studied.timed
    assert stage is not None
    session = _Session(task, studied, stage)
    pairs = []
    for number in range(task.request["pairs"]):
        with session.pair() as sides:
            pairs.append(session.measure(sides, number))
    name = task.original.entry_name
    inputs = [
        {"call": sketch(i.case, name), "is_scored": i.is_scored, "is_small": i.is_small}
        for i in session.inputs
    ]
    return {"inputs": inputs, "pairs": pairs}


def _is_shortcut(workload: Workload, others: list[Workload], task: Task) -> bool:
    """Whether the original leaves early on it. A loss there is a note, and no part of the score."""
    family = task.family_of(workload.recipe.growth)
    alike = [w for w in others if w.recipe.seed and task.family_of(w.recipe.growth) == family]
    costliest = max((each.seconds / each.weight for each in alike), default=0.0)
    return bool(workload.recipe.seed) and _SHORTCUT * workload.seconds / workload.weight < costliest


class _Session:
    def __init__(self, task: Task, studied: study.Study, stage: Stage) -> None:
        self._task = task
        self._study = studied
        self._stage = stage
        self._is_memory = task.request["metric"] == "memory"
        self.inputs: list[Input] = []
        self._is_hopeless = False

    @contextmanager
    def pair(self) -> Iterator[tuple[Side, Side]]:
        """Both have one hash seed. Which starts first is left to chance, like all else."""
        task, hash_seed = self._task, self._task.hash_seed()
        with ExitStack() as stack:
            sides = {}
            for at in task.rng.sample((0, 1), 2):
                source = task.candidate if at else task.original
                side = task.side(
                    source, self._stage.place, hash_seed, traces_memory=self._is_memory
                )
                sides[at] = stack.enter_context(side)
                if self._stage.place:
                    side.ready()
            try:
                yield sides[0], sides[1]
            except SideFailed as failure:
                if failure.side is not sides[1]:
                    raise
                reason = "timeout" if failure.is_late else "score"
                raise Rejected(reason, f"While it is measured, the rewrite {failure}.") from None

    def measure(self, sides: tuple[Side, Side], number: int) -> dict[str, Any]:
        found: dict[str, Any] = {"imports": [side.ready() for side in sides]}
        set_up = self._stage.set_up
        if set_up:
            found["first"] = [sides[0].ask("set_up", set_up.job)]
        if not self.inputs:
            is_thorough = self._task.request["is_thorough"]
            self.inputs = (self._choose_inputs if is_thorough else self._shared_inputs)(sides[0])
        # Before its set-up, as when it was compared, or it could be wrong from the second call on.
        expected = self._outcomes(sides[1]) if number == 0 and self._study.is_steady else []
        if set_up:
            found["first"].append(sides[1].ask("set_up", set_up.job))
        is_noted = number == 0 and self._task.request["is_thorough"] and self._task.weighs
        if self._is_memory or is_noted:
            found["bytes"] = self._peaks(sides)
        if not self._is_memory or number < 3:
            found.update(self._times(sides, number))
            self._check_results(sides[1], expected)
        return found

    def _outcomes(self, side: Side) -> list[verdicts.Report]:
        jobs = [{**each.job, "wants": "outcome", "times": 1} for each in self.inputs]
        return side.trials(jobs, self._stage.is_alone, losses=1)

    def _shared_inputs(self, side: Side) -> list[Input]:
        """The scores that steer a search are all taken on one draw, so that they compare."""
        path = os.path.join(self._task.folder, "shared-inputs")
        with suppress(FileNotFoundError), open(path, "rb") as file:
            return [Input(nodes.unpack(row[0]["case"]), *row) for row in pickle.load(file)]
        inputs = self._choose_inputs(side)
        if any(each.is_scored for each in inputs):
            with open(path + ".new", "wb") as output:
                pickle.dump([each[1:] for each in inputs], output)
            os.replace(path + ".new", path)
        return inputs

    def _choose_inputs(self, side: Side) -> list[Input]:
        """New for each confirmation, so that whoever wrote the rewrite has not seen them."""
        stage, rng = self._stage, self._task.rng
        large = []
        for workload in stage.workloads:
            wobble = 0.15 / workload.exponent
            for factor in (workload.factor * (1 + rng.uniform(0, wobble)), workload.factor):
                case = stage.make(side, workload.recipe, factor, self._task.hash_seed())
                cases = [case] if isinstance(case, Node) else []
                is_scored = not _is_shortcut(workload, stage.workloads, self._task)
                found = self._timeable(side, cases, is_scored)
                if found:
                    large += found
                    break
        large.sort(key=lambda each: not each.is_scored)
        usual = [seed for seed in stage.seeds if seed.status == "ok"]
        quick = stage.quick_seeds() or usual[:1]
        seeds = [nodes.unpack(seed.data) for seed in quick[:3]]
        if not any(workload.has_grown for workload in stage.workloads) and seeds:
            mutator = study.mutator_for(self._task, self._study, stage, [])
            near = [mutator.nudged(seed) for seed in seeds for _ in range(4)]
            fresh = self._timeable(side, near, True, seconds=0.05 + 10 * quick[0].seconds)
            return large + (fresh[:: len(fresh) // 3 + 1] or self._timeable(side, seeds, True))
        is_reported = self._task.request["is_thorough"] and stage.quick_seeds()
        small = self._timeable(side, seeds[:2], False) if is_reported else []
        return large + [each._replace(is_small=True) for each in small]

    def _timeable(
        self, side: Side, cases: list[Node], is_scored: bool, seconds: float = 30.0
    ) -> list[Input]:
        stage = self._stage
        jobs = [
            stage.job(case, "time", seconds, times=1 if stage.is_alone else 2) for case in cases
        ]
        found = []
        for case, job, report in zip(cases, jobs, side.trials(jobs, stage.is_alone)):
            if report["status"] == "ok":
                cost = report["seconds"]
                # Many copies of a large input would crowd each other out of the cache.
                most = min(self._task.most_calls, 1 + 100_000 // len(job["case"]))
                most = 1 if stage.is_alone else most
                calls = max(1, min(most, int(_SLICE_SECONDS / cost)))
                pickles = side.ask("ask", "stopwatch", "survives_pickle", [job])[0] is True
                job.update(calls=calls, seconds=2 + 100 * cost, pickles=pickles)
                found.append(Input(case, job, cost, is_scored))
        return found

    def _peaks(self, sides: tuple[Side, Side]) -> list[list[int]]:
        """By scored input, the original's peak and the rewrite's."""
        stage, scored = self._stage, [each for each in self.inputs if each.is_scored]
        jobs = [
            {**each.job, "wants": "memory", "seconds": 5 * each.job["seconds"]} for each in scored
        ]
        before, after = ask_all(sides, [("trials", jobs, stage.is_alone, 1)] * 2)
        for side, reports in zip(sides, (before, after)):
            if failed := [report for report in reports if report["status"] != "ok"]:
                is_late = failed[0]["status"] == "timeout"
                what = "does not finish" if is_late else f"fails ({failed[0].get('error')})"
                raise SideFailed(side, what, is_late=is_late)
        return [[old["bytes"], new["bytes"]] for old, new in zip(before, after)]

    def _times(self, sides: tuple[Side, Side], number: int) -> dict[str, Any]:
        jobs = [each.job for each in self.inputs]
        resetting = ask_all(sides, [("prepare_timing", jobs, self._warm_up())] * 2)
        if any(resetting) and not all(resetting):
            # Timing calls one by one costs more, so it is done on both sides or on neither.
            ask_all(sides, [("time_singly",)] * 2)
        # On one processor, the two meet the same neighbours and the same clock speed.
        if sys.platform == "linux":
            processors = sorted(os.sched_getaffinity(0))
            for side in sides:
                side.ask("pin", processors[number % len(processors)])
        found = {"cold": [self._slices(sides, at, True) for at in range(len(jobs))]}
        if self._task.request["allows_cache"]:
            scored = [at for at, each in enumerate(self.inputs) if each.is_scored]
            found["warm"] = [self._slices(sides, at, False) for at in scored]
        return found

    def _warm_up(self) -> dict[str, Any] | None:
        stage = self._stage
        quick = stage.quick_seeds()
        if not quick or stage.is_alone:
            return None
        job = stage.job(nodes.unpack(quick[-1].data), "time", 10.0)
        return {**job, "is_timed": any(each.job["case"] == job["case"] for each in self.inputs)}

    def _slices(self, sides: tuple[Side, Side], at: int, is_cold: bool) -> list[float]:
        """The original's time, the rewrite's, and the median ratio of neighbouring slices."""
        timed = self.inputs[at]
        share = _PAIR_SECONDS / sum(each.is_scored for each in self.inputs)
        rounds = int(share / (timed.seconds * timed.job["calls"] + len(timed.job["case"]) * 2e-8))
        rounds = (
            min(_MOST_ROUNDS, max(_FEWEST_ROUNDS, rounds)) if timed.is_scored else _SMALL_ROUNDS
        )
        # The first round is thrown away: it loads code, and shows whether calls leave state.
        spare = int(timed.seconds < 0.1 or not is_cold)
        orders = [(0, 1), (1, 0)] * rounds
        start = self._task.rng.randrange(2)
        times: list[list[float]] = []
        for order in (orders * 2)[start : start + spare + (1 if self._is_hopeless else rounds)]:
            both = {side: self._slice(sides[side], at, is_cold) for side in order}
            times.append([both[0], both[1]])
        before, after = (statistics.median(column) for column in zip(*times[spare:]))
        self._is_hopeless |= after > _HOPELESS * before and after > 0.02
        logs = [math.log(old / new) for old, new in times[spare:]]
        return [before, after, math.exp(statistics.median(logs))]

    def _slice(self, side: Side, at: int, is_cold: bool) -> float:
        seconds = side.ask("slice", at, is_cold, self._stage.is_alone)
        if isinstance(seconds, dict):
            raise SideFailed(side, "does not finish", is_late=seconds["status"] == "timeout")
        return max(1e-9, float(seconds))

    def _check_results(self, side: Side, expected: list[verdicts.Report]) -> None:
        """A rewrite could tell a timing from a comparison, and skip its work in one."""
        for at, (timed, before) in enumerate(zip(self.inputs, expected)):
            after = side.ask("timed_outcome", at, self._stage.is_alone)
            if "outcome" in before and not verdicts.same_results(timed.case, before, after):
                call = show_case(timed.case, self._task.original.entry_name)
                text = f"{call}\nThe rewrite gives another result while it is timed."
                raise Rejected("behaviour", text, text)
