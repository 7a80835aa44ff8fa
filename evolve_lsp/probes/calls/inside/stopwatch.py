"""Times slices of calls. Every call gets new objects, and the state that the first one had."""

from __future__ import annotations

import gc
import io
import pickle
import sys
from time import perf_counter

from ..values import table
from ..values.build import DEEPEST
from . import set_up
from .calling import SETTLED, failures, perform, settle
from .forks import allow
from .observation import Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..values.build import Step
    from .subject import Subject


class Stopwatch:
    def __init__(self, subject: Subject, jobs: list[dict[str, Any]]) -> None:
        self._subject = subject
        self._jobs = jobs
        self._makers = [self._maker(job) for job in jobs]
        self._has_state = False

    def _maker(self, job: dict[str, Any]) -> Callable[[], list[Step]]:
        """Pickle is ten times as quick as building, where it is known to make the same."""
        subject = self._subject
        if not job["pickles"]:
            return lambda: subject.build(job)[1]
        builder, steps = subject.build(job)
        subject.state.restore()
        return cloner(steps, builder.kept)

    def warm_up(self, job: dict[str, Any]) -> None:
        """What a first call sets up for good, on another input, is no part of the timing."""
        subject = self._subject
        set_up.call(subject, job)
        self._has_state = bool(subject.state.changes())
        if self._has_state and not job["is_timed"]:
            set_up.keep(subject)

    def slice(self, index: int, is_cold: bool = True) -> float:
        """The seconds for one call. Raises what the call raises."""
        job, subject = self._jobs[index], self._subject
        cases = [self._makers[index]() for _ in range(job["calls"])]
        gc.disable()
        allow(job["seconds"])
        if self._has_state or len(cases[0]) > 1 or cases[0][0].scope:
            total = sum(self._one(steps, job["take"], is_cold) for steps in cases)
        else:
            total = _in_a_row(subject.entry, cases, job["take"])
            self._has_state = bool(subject.state.changes())
        allow(0)
        gc.enable()
        return total / len(cases)

    def _one(self, steps: list[Step], take: int, is_cold: bool) -> float:
        subject = self._subject
        if is_cold:
            subject.state.restore()
        subject.enter(steps)
        started = perf_counter()
        results = perform(subject.entry, steps, take, keep=False)
        seconds = perf_counter() - started
        if len(steps) == 1 and (raised := failures(results)):
            raise raised[0].error
        return seconds

    def outcome(self, index: int) -> bytes:
        """What one more call gives, in the process and the state in which it was timed."""
        job, subject = self._jobs[index], self._subject
        subject.state.restore()
        return outcome_of(subject, job, self._makers[index]())


def _in_a_row(entry: Any, cases: list[list[Step]], take: int) -> float:
    calls = [(steps[0].args, steps[0].kwargs) for steps in cases]
    started = perf_counter()
    for args, kwargs in calls:
        result = entry(*args, **kwargs)
        if type(result) not in SETTLED:
            settle(result, take, False)
    return perf_counter() - started


def outcome_of(subject: Subject, job: dict[str, Any], steps: list[Step]) -> bytes:
    subject.enter(steps)
    allow(job["seconds"])
    results = perform(subject.entry, steps, job["take"])
    allow(0)
    observation = Observation(subject, [subject.build(job)[0]], job["take"], sys.maxsize)
    return table.dumps(observation.table(observation.row("results", None, None, results)))


def cloner(steps: list[Step], kept: list[Any]) -> Callable[[], list[Step]]:
    places = {id(each): at for at, each in enumerate(kept)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            return places.get(id(value))

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return kept[place]

    buffer, limit = io.BytesIO(), sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, DEEPEST))
    try:
        (Pickler if kept else pickle.Pickler)(buffer, 4).dump(steps)
    finally:
        sys.setrecursionlimit(limit)
    data = buffer.getvalue()
    return lambda: Unpickler(io.BytesIO(data)).load()


def survives_pickle(subject: Subject, job: dict[str, Any]) -> bool:
    """Whether a clone by pickle is the same as what was built."""
    builder, steps = subject.build(job)

    def picture(steps: list[Step]) -> bytes:
        observation = Observation(subject, [], job["take"], sys.maxsize)
        values = [(step.values, step.scope) for step in steps]
        return table.dumps(observation.table(observation.row("values", None, None, values)))

    try:
        clone = cloner(steps, builder.kept)()
    except Exception:  # noqa: BLE001 - foreign code, which may refuse in any way
        return False
    return picture(clone) == picture(steps)
