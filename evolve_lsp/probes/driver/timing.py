"""Measures both versions in fresh pairs of processes, in short slices that take turns.

A pair gives the median ratio of neighbouring slices, so that a drift in the machine's speed falls
on both versions. Slices in one process are not independent, so the interval is over the pairs.
"""

from __future__ import annotations

import math
import os
import statistics
import sys
import time
from typing import NamedTuple

from ..protocol import commands
from ..protocol.table import PackedTable
from ..protocol.worker import FirstCall, JobReport, SliceRequest, TrialJob
from ..values import nodes
from ..values.case_text import show_case
from . import set_up, verdicts
from .backend import UNCHANGED, VERSIONS, Backend, Variant, VersionName
from .findings import CaseSet, StudyFindings
from .timed_inputs import TimedInput, last_drawn
from .timed_workers import started
from .verdicts import Rejected
from .volatility import steady_parts, under_other_conditions
from .worker_process import WorkerFailed, WorkerProcess

_PAIR_SECONDS = 0.036
"""How much of the original's time one pair spends on the large inputs."""
_MOST_ROUNDS, _FEWEST_ROUNDS, _SMALL_ROUNDS = 15, 2, 3
_HOPELESS = 20
_SLOW_SECONDS = 0.02
"""A call that takes this long gets a single round, at the usual effort."""
_MOST_SECONDS = 1.0
"""An input gets no further round after this long, since building it can outweigh the call."""
_FULL_PAIRS = 3
"""How many pairs also time the other shapes and the curve."""


class _WorkerPair(NamedTuple):
    original: WorkerProcess
    rewrite: WorkerProcess

    def make_first_call(self, call: FirstCall) -> None:
        for worker in self:
            worker.make_first_call(call)


def measure(backend: Backend, command: commands.MeasureCommand) -> commands.MeasureResult:
    case_set = StudyFindings.load(backend).timed
    assert case_set is not None
    drawn = last_drawn(backend, command["is_thorough"])
    session = TimingSession(backend, command, case_set, drawn.inputs)
    pairs = [session.measure_pair(number) for number in range(command["pairs"])]
    return {
        "pairs": pairs,
        "inputs": [each.summary for each in drawn.inputs],
        "queries": session.queries,
        "has_slow_tests": len(case_set.quick_seeds) < len(case_set.usual_seeds),
        "misses_the_change": drawn.misses_the_change,
        "lacks_growth": drawn.lacks_growth,
    }


def _both(original: float, rewrite: float) -> commands.BothVersions:
    return {"original": original, "rewrite": rewrite}


class TimingSession:
    def __init__(
        self,
        backend: Backend,
        command: commands.MeasureCommand,
        case_set: CaseSet,
        inputs: list[TimedInput],
    ) -> None:
        self._backend = backend
        self._is_thorough = command["is_thorough"]
        self._effort = command["effort"]
        self._case_set = case_set
        self._is_memory = backend.request["metric"] == "memory"
        self._inputs = inputs
        self.queries: commands.BothVersions | None = None
        self._quick_call: FirstCall | None = None
        self._checks_with_state = False
        """Whether state that may not stay for the timing is kept for one more check of results."""
        self._is_hopeless = False

    def measure_pair(self, number: int) -> commands.PairResult:
        """Measures in two new workers, which share a hash seed and start in random order."""
        backend, variant = self._backend, Variant(traces_memory=self._is_memory)
        hash_seed, versions = backend.hash_seed(), backend.rng.sample(VERSIONS, 2)
        with started(backend, self._case_set, versions, hash_seed, variant) as workers:
            pair = _WorkerPair(workers["original"], workers["rewrite"])
            return self._measure(pair, number, hash_seed)

    def _measure(self, pair: _WorkerPair, number: int, hash_seed: int) -> commands.PairResult:
        old, new = (worker.ready() for worker in pair)
        result: commands.PairResult = {
            "import_seconds": _both(old["seconds"], new["seconds"]),
            "import_bytes": _both(old["kept_bytes"], new["kept_bytes"]),
            "first_call_seconds": None,
            "peak_bytes": [],
            "cold": [],
            "warm": [],
        }
        slow = self._case_set.slow_set_up
        if slow:
            first = pair.original.make_first_call({"job": slow.job, "keeps_state": True})
        # Before its set-up, as when it was compared, or it could be wrong from the second call on.
        is_checked = number == 0 and self._case_set.is_steady
        expected = self._outcomes(pair.rewrite, self._main_inputs if is_checked else [])
        if expected and "queries" in expected[0]:
            [before] = self._outcomes(pair.original, self._inputs[:1])
            counts = before.get("queries", 0), expected[0]["queries"]
            self.queries = _both(*counts) if any(counts) else None
        if slow:
            second = pair.rewrite.make_first_call({"job": slow.job, "keeps_state": True})
            result["first_call_seconds"] = _both(first, second)
        is_noted = number == 0 and self._is_thorough and self._backend.can_measure_memory
        if self._is_memory or is_noted:
            result["peak_bytes"] = self._peaks(pair)
        if self._is_memory and number >= 3:
            return result
        if number == 0 and not slow:
            self._plan_quick_call(pair, hash_seed)
        if self._quick_call:
            pair.make_first_call(self._quick_call)
        inputs = self._inputs if number < _FULL_PAIRS else self._main_inputs
        self._prepare(pair, inputs, number)
        result["cold"] = [self._slices(pair, at, True) for at in range(len(inputs))]
        if self._backend.request["allow_cache"]:
            scored = [at for at, each in enumerate(self._inputs) if each.is_scored]
            result["warm"] = [self._slices(pair, at, False) for at in scored]
        self._check_results(pair, expected)
        if expected and self._quick_call and self._checks_with_state:
            pair.make_first_call({**self._quick_call, "keeps_state": True})
            self._check_results(pair, expected)
        return result

    @property
    def _main_inputs(self) -> list[TimedInput]:
        """The inputs that a verdict rests on. They come first."""
        return [each for each in self._inputs if each.role in ("scored", "tests")]

    def _outcomes(self, worker: WorkerProcess, inputs: list[TimedInput]) -> list[JobReport]:
        jobs: list[TrialJob] = [{**each.job, "wants": "outcome", "times": 1} for each in inputs]
        return worker.trials(jobs, self._case_set.is_alone, losses=1)

    def _peaks(self, pair: _WorkerPair) -> list[commands.BothVersions]:
        scored = [each for each in self._inputs if each.is_scored]
        if not self._is_memory:
            # Tracing is slow, so the note on memory may come from a smaller size.
            curve = (each for each in self._inputs[::-1] if each.role == "curve")
            scored = [each for each in (*scored, *curve) if each.seconds < _SLOW_SECONDS][:2]
        jobs = [each.job for each in scored]
        jobs = [{**job, "wants": "memory", "seconds": 5 * job["seconds"]} for job in jobs]
        is_alone = self._case_set.is_alone
        waits = [w.start_trials({"jobs": jobs, "is_alone": is_alone, "losses": 1}) for w in pair]
        before, after = (wait() for wait in waits)
        for worker, reports in zip(pair, (before, after)):
            if failed := next((each for each in reports if each["status"] != "ok"), None):
                is_late = failed["status"] == "timeout"
                problem = "does not finish" if is_late else f"fails ({failed['error']})"
                raise WorkerFailed(worker, problem, is_late=is_late)
        return [_both(old["peak_bytes"], new["peak_bytes"]) for old, new in zip(before, after)]

    def _plan_quick_call(self, pair: _WorkerPair, hash_seed: int) -> None:
        """Picks a small first call, which loads lazy imports and may leave a lasting set-up."""
        quick = self._case_set.quick_seeds
        if not quick or self._case_set.is_alone:
            return
        job = self._case_set.job(quick[-1].case(), "time", set_up.PATIENCE)
        self._quick_call = {"job": job, "keeps_state": False}
        if any(each.job["case"] == job["case"] for each in self._main_inputs):
            return
        old = new = self._state_after(job, "original", pair.original, hash_seed)
        if old in ("none", "set-up"):  # A rewrite that may cache can have a set-up of its own.
            new = self._state_after(job, "rewrite", pair.rewrite, hash_seed)
        self._quick_call["keeps_state"] = new == "set-up" or (old, new) == ("set-up", "none")
        self._checks_with_state = old != "visible" and new in ("memo", "visible")

    def _state_after(
        self, job: TrialJob, version: VersionName, cold: WorkerProcess, hash_seed: int
    ) -> set_up.StateKind:
        if (status := cold.survey_set_up(job)["status"]) != "stateful":
            return "none" if status == "stateless" else "visible"
        held_at = self._case_set.held_at
        try:
            with self._backend.start_worker(version, held_at, hash_seed, UNCHANGED) as fresh:
                if not set_up.keeps_invisibly(self._case_set, job, cold, fresh):
                    return "visible"
                is_complete = set_up.leaves_no_state(fresh, (i.job for i in self._main_inputs))
                return "set-up" if is_complete else "memo"
        except WorkerFailed as failure:  # The version is at fault, whichever of its workers failed.
            raise WorkerFailed(cold, str(failure), is_late=failure.is_late) from None

    def _prepare(self, pair: _WorkerPair, inputs: list[TimedInput], number: int) -> None:
        waits = [worker.start_preparing([each.timed for each in inputs]) for worker in pair]
        # Timing calls one by one costs more, so it is done for both versions or for neither.
        if len({wait() for wait in waits}) > 1:
            for worker in pair:
                worker.time_singly(None)
        # On one processor, the two meet the same neighbours and the same clock speed.
        if sys.platform == "linux":
            processors = sorted(os.sched_getaffinity(0))
            for worker in pair:
                worker.pin(processors[number % len(processors)])

    def _slices(self, pair: _WorkerPair, at: int, is_cold: bool) -> commands.CallTimes:
        timed = self._inputs[at]
        share = _PAIR_SECONDS / sum(each.is_scored for each in self._inputs)
        rounds = int(share / (timed.seconds * timed.timed["calls"] + len(timed.job["case"]) * 2e-8))
        rounds = min(_MOST_ROUNDS, max(_FEWEST_ROUNDS, rounds))
        effort, rounds = (self._effort, rounds) if timed.is_scored else (1, _SMALL_ROUNDS)
        is_slow = timed.seconds > _SLOW_SECONDS
        rounds = math.ceil(effort * (_SLOW_SECONDS / timed.seconds if is_slow else rounds))
        # The first round is thrown away: it loads code, and shows whether calls leave state.
        spare = int(timed.seconds < 0.1 or not is_cold)
        start = self._backend.rng.randrange(2)
        times, deadline = [], time.monotonic() + _MOST_SECONDS
        for turn in range(start, start + spare + (1 if self._is_hopeless else rounds)):
            taken = {w: self._slice(w, at, is_cold) for w in (pair[::-1] if turn % 2 else pair)}
            times.append((taken[pair.original], taken[pair.rewrite]))
            if len(times) > spare and time.monotonic() > deadline:
                break
        before, after = (statistics.median(column) for column in zip(*times[spare:]))
        self._is_hopeless |= timed.is_scored and after > _HOPELESS * before and after > 0.02
        ratio = math.exp(statistics.median(math.log(old / new) for old, new in times[spare:]))
        return {"original": before, "rewrite": after, "ratio": ratio}

    def _slice(self, worker: WorkerProcess, at: int, is_cold: bool) -> float:
        is_alone = self._case_set.is_alone
        taken = worker.time_slice({"index": at, "is_cold": is_cold, "is_alone": is_alone})
        if taken["status"] != "ok":
            raise WorkerFailed(worker, "does not finish", is_late=taken["status"] == "timeout")
        return max(1e-9, taken["seconds"])

    def _check_results(self, pair: _WorkerPair, expected: list[JobReport]) -> None:
        """Rejects a rewrite that gives other results while it is timed than while compared."""
        worker, is_alone = pair.rewrite, self._case_set.is_alone
        for at, (timed, before) in enumerate(zip(self._inputs, expected)):
            request: SliceRequest = {"index": at, "is_cold": True, "is_alone": is_alone}
            after = worker.timed_outcome(request)
            case = timed.case()
            if "outcome" not in before or verdicts.same_results(case, before, after["outcome"]):
                continue
            # Earlier calls can use up state that is kept, and then do so in the original too.
            if after["outcome"] and after == pair.original.timed_outcome(request):
                continue
            if not (after["outcome"] and self._varies_so(worker, timed, before, after["outcome"])):
                call = show_case(case, self._backend.entry_name)
                text = f"The rewrite gives another result while it is timed.\n{call}"
                raise Rejected("behaviour", text, text)

    def _varies_so(
        self, worker: WorkerProcess, timed: TimedInput, before: JobReport, results: PackedTable
    ) -> bool:
        """Whether the results differ only where they also do between compared calls."""
        if not self._case_set.varies:
            return False
        job: TrialJob = {**timed.job, "wants": "outcome", "times": 1}
        with self._backend.start_worker(
            "rewrite", self._case_set.held_at, self._backend.hash_seed(), UNCHANGED
        ) as twin:
            jobs = under_other_conditions(job, range(1, 5))
            samples = [*worker.trials(jobs, True), *twin.trials([job, *jobs], True)]
        outcome = nodes.unpack(before["outcome"])
        outcome.items[0] = nodes.unpack(results)
        pair = steady_parts([before, *samples], [{**before, "outcome": nodes.pack(outcome)}])
        return verdicts.agree(pair.before, pair.after)
