"""Measures the target's own gain on the program's calls, where the sample can stand for them."""

from __future__ import annotations

import math
import statistics
import time

from ..protocol.commands import CallTimes, MeasureCommand, MeasureProgramResult
from .backend import UNCHANGED, Backend
from .findings import CaseSet, ProgramCall, ProgramCalls, StudyFindings
from .timed_inputs import TimedInput, timeable
from .timed_workers import started
from .timing import TimingSession

_LEAST_SHARE = 0.8
_PICKS = ((48, 0.05), (24, 0.15), (12, 0.4), (6, 0.6), (3, 1.5))
"""How many calls are picked, if making each of them once takes no more than these seconds."""
_SLOWER, _QUICKER, _TIMER_SECONDS = 3.0, 10.0, 1e-6
"""How far the replayed calls' time may be from the program's, which also warms up and waits."""
_WARM_FACTOR = 1.25
_FEWEST_PAIRS, _MOST_PAIRS, _SECONDS = 3, 6, 2.0


def picked(calls: list[ProgramCall], most: int) -> list[ProgramCall]:
    """Picks a few calls, each as likely as its share of the time, and weighs them to match."""
    usual = sorted((c for c in calls if c.status == "ok"), key=lambda each: each.seconds)
    costs = [each.weight * max(each.seconds, 1e-9) for each in usual]
    for count, seconds in (each for each in _PICKS if each[0] <= most):
        step, reached, found = sum(costs) / count, 0.0, []
        for call, cost in zip(usual, costs):
            hits = round((reached + cost) / step) - round(reached / step)
            reached += cost
            found += [call._replace(weight=call.weight * hits * step / cost)] * bool(hits)
        if sum(each.seconds for each in found) <= seconds:
            return found[::-1]
    return []


def measure_program(backend: Backend) -> MeasureProgramResult:
    none = MeasureProgramResult(timed_calls=0, pairs=[], sampling_error=0.0)
    case_sets = StudyFindings.load(backend).case_sets
    case_set = next((each for each in case_sets if each.program), None)
    if not (case_set and case_set.program and case_set.program.timed_share >= _LEAST_SHARE):
        return none
    calls = picked(case_set.program.cases, backend.most_timed_calls)
    if not calls or len(inputs := _inputs(backend, case_set, calls)) < len(calls):
        return none
    usual = MeasureCommand(name="measure", is_thorough=False, pairs=_MOST_PAIRS, effort=1)
    session = TimingSession(backend, usual, case_set, inputs)
    result = MeasureProgramResult(timed_calls=len(calls), pairs=[], sampling_error=0.0)
    timed: list[list[CallTimes]] = []
    deadline = time.monotonic() + _SECONDS
    for number in range(_MOST_PAIRS):
        if number >= _FEWEST_PAIRS and time.monotonic() > deadline:
            break
        pair = session.measure_pair(number)
        before = [call.weight * times["original"] for call, times in zip(calls, pair["cold"])]
        cold, warm = (
            sum(seconds / each["ratio"] for seconds, each in zip(before, times))
            for times in (pair["cold"], pair["warm"] or pair["cold"])
        )
        # How often the program would find its answer in a cache is not known.
        if not 1 / _WARM_FACTOR < cold / warm < _WARM_FACTOR:
            return none
        result["pairs"].append({"original": sum(before), "rewrite": cold})
        timed.append(pair["cold"])
    result["sampling_error"] = _sampling_error(calls, timed)
    seconds = statistics.median(each["original"] for each in result["pairs"])
    return result if _is_faithful(case_set.program, seconds) else none


def _inputs(backend: Backend, case_set: CaseSet, calls: list[ProgramCall]) -> list[TimedInput]:
    with started(backend, case_set, ["original"], backend.hash_seed(), UNCHANGED) as workers:
        worker = workers["original"]
        if slow := case_set.slow_set_up:
            worker.make_first_call({"job": slow.job, "keeps_state": True})
        cases, is_slow = [each.case() for each in calls], calls[0].seconds > 0.01
        return timeable(backend, case_set, worker, cases, "scored", is_slow=is_slow)


def _sampling_error(calls: list[ProgramCall], pairs: list[list[CallTimes]]) -> float:
    """The standard error of the gain's logarithm that comes of timing only some of the calls."""
    by_call = list(zip(*pairs))
    before = [
        c.weight * statistics.median(t["original"] for t in each) for c, each in zip(calls, by_call)
    ]
    after = [
        seconds / statistics.median(t["ratio"] for t in each)
        for seconds, each in zip(before, by_call)
    ]
    squares = sum((old / sum(before) - new / sum(after)) ** 2 for old, new in zip(before, after))
    untimed = max(0.0, 1 - len(calls) / sum(each.weight for each in calls))
    return math.sqrt(untimed * squares * len(calls) / max(1, len(calls) - 1))


def _is_faithful(program: ProgramCalls, seconds: float) -> bool:
    """Whether the calls cost about what they did in the program, where a memo may have helped."""
    least = (program.seconds - program.calls * _TIMER_SECONDS) / _QUICKER
    return least <= seconds <= _SLOWER * program.seconds
