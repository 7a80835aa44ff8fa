"""Times slices of calls. Every call gets new objects, and the state that the first one had."""

from __future__ import annotations

import gc
import io
import pickle
import sys
from functools import partial
from itertools import groupby

from ..protocol.table import PackedTable
from ..values.build import DEEPEST, CallStep, CaseBuilder, EarlierResult
from .calling import SETTLED, failures, perform, settle
from .clocks import real_time, usage, without_preemption
from .forks import limit_time
from .method_loop import fits_loop, method_loop
from .outcome_capture import OutcomeCapture
from .target import LoadedTarget

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..protocol.worker import SliceRequest, TimedJob, TrialJob
    from .loaded_module import Function


class Stopwatch:
    def __init__(self, target: LoadedTarget, jobs: list[TimedJob]) -> None:
        self._target = target
        self._jobs = jobs
        self._makers = [self._maker(job) for job in jobs]
        self.times_singly = False
        """Whether calls leave state, which must be undone between them."""

    def _maker(self, timed: TimedJob) -> Callable[[], list[CallStep]]:
        """Returns a maker of new arguments: by pickle where that is safe, as it is far quicker."""
        target, job = self._target, timed["job"]
        if not timed["pickles"]:
            return lambda: target.build(job).steps
        builder = target.build(job)
        target.state.restore()
        return _cloner(builder)

    def slice(self, request: SliceRequest) -> float:
        """Returns the seconds for one call. Raises what the call raises."""
        timed, target = self._jobs[request["index"]], self._target
        cases = [self._makers[request["index"]]() for _ in range(timed["calls"])]
        take, first = timed["job"]["take"], cases[0]
        gc.disable()
        limit_time(timed["job"]["seconds"])
        if self.times_singly or len(first) > 1 or first[0].scope:
            total = sum(self._one(steps, take, request["is_cold"]) for steps in cases)
        else:
            total = _in_a_row(target.entry, cases, take)
            self.times_singly = bool(target.state.changes())
        limit_time(0)
        gc.enable()
        return total / len(cases)

    def _one(self, steps: list[CallStep], take: int, is_cold: bool) -> float:
        target = self._target
        if is_cold:
            target.state.restore()
        target.enter(steps)
        if len(steps) > 1:
            return _in_turn(target.entry, steps, take)
        before, started = usage(), real_time()
        results = perform(target.entry, steps, take, keep=False)
        seconds = without_preemption(real_time() - started, before)
        if raised := failures(results):
            raise raised[0].error
        return seconds

    def outcome(self, request: SliceRequest) -> PackedTable:
        """Returns what one more call gives, in the process and the state in which it was timed.

        The call has the real clock, like the timed ones, unless it depends on time or chance, or
        cannot be made twice to find that out.
        """
        job, target = self._jobs[request["index"]]["job"], self._target
        target.state.restore()
        target.conditions.start(0)
        with target.conditions:
            fixed = self._results(job, target.build(job).steps)
        if request["is_alone"] or target.conditions.were_used():
            return fixed
        target.state.restore()
        return self._results(job, self._makers[request["index"]]())

    def _results(self, job: TrialJob, steps: list[CallStep]) -> PackedTable:
        target = self._target
        target.enter(steps)
        limit_time(job["seconds"])
        results = perform(target.entry, steps, job["take"])
        limit_time(0)
        capture = OutcomeCapture(target, [target.build(job)], job["take"], sys.maxsize)
        return capture.packed("results", None, results)


def _in_a_row(entry: Function, cases: list[list[CallStep]], take: int) -> float:
    calls = [(steps[0].args, steps[0].kwargs) for steps in cases]
    before, started = usage(), real_time()
    for args, kwargs in calls:
        result = entry(*args, **kwargs)
        if type(result) not in SETTLED:
            settle(result, take, False)
    return without_preemption(real_time() - started, before)


def _in_turn(entry: Function, steps: list[CallStep], take: int) -> float:
    """Times a sequence of calls, most of them in a tight loop, since a method may be very quick."""
    needed = {each.step for step in steps for each in step.values if type(each) is EarlierResult}
    made: dict[int, object] = {}
    seconds = 0.0
    for fit, run in groupby(steps, lambda step: step.number not in needed and fits_loop(step)):
        group = list(run)
        general = partial(perform, entry, group, take, False, made)
        make_calls = method_loop(group, made, entry, take) if fit else general
        before, started = usage(), real_time()
        make_calls()
        seconds += without_preemption(real_time() - started, before)
    return seconds


def _cloner(builder: CaseBuilder) -> Callable[[], list[CallStep]]:
    kept = builder.kept
    places = {id(each): at for at, each in enumerate(kept)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: object) -> int | None:
            return places.get(id(value))

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            return kept[place]

    buffer, limit = io.BytesIO(), sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, DEEPEST))
    try:
        (Pickler if kept else pickle.Pickler)(buffer, 4).dump(builder.steps)
    finally:
        sys.setrecursionlimit(limit)
    data = buffer.getvalue()
    return lambda: Unpickler(io.BytesIO(data)).load()


def survives_pickle(target: LoadedTarget, job: TrialJob) -> bool:
    """Whether a clone by pickle is the same as what was built."""
    builder = target.build(job)

    def captured(steps: list[CallStep]) -> PackedTable:
        values = [(step.values, step.scope) for step in steps]
        return OutcomeCapture(target, [], job["take"], sys.maxsize).packed("values", None, values)

    try:
        clone = _cloner(builder)()
    except Exception:  # noqa: BLE001 - foreign code, which may refuse in any way
        return False
    return captured(clone) == captured(builder.steps)
