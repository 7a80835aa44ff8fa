"""Python's implementation of the worker protocol.

A module that only some operations need is imported by them, so that a worker starts quickly.
"""

from __future__ import annotations

import os
import sys

from ..isolation.boundary import CHECKED, REACHES_OUTSIDE
from .forks import LostJob, each_in_fork, let_timers_kill
from .target import LoadedTarget
from .trials import COMPARED, HOUSEKEEPING_SECONDS, UNUSABLE, run_trial, survey_set_up, timed_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ..protocol import worker as protocol
    from .stopwatch import Stopwatch

    Argument = TypeVar("Argument")
    Result = TypeVar("Result")
    Interface = protocol.PythonWorkerInterface
else:
    Interface = object


class PythonWorker(Interface):
    def __init__(self, target: LoadedTarget, checks_paths: bool) -> None:
        """With `checks_paths`, timed calls are audited too, as the kernel would not stop them."""
        self._target = target
        self._checks_paths = checks_paths
        self._stopwatch: Stopwatch
        self._offsets = _file_offsets(target.live)
        self._has_called = False

    def describe(self, argument: None, /) -> protocol.EntryDescription:
        from .examples import describe

        [found] = self._in_forks(lambda target, _: describe(target), [None])
        if isinstance(found, LostJob):
            raise RuntimeError("its parameters cannot be read")
        return found

    def declared_values(self, query: protocol.DeclarationQuery, /) -> list[protocol.DeclaredValue]:
        from .declarations import declared_values

        [found] = self._in_forks(declared_values, [query])
        return [] if isinstance(found, LostJob) else found

    def describe_classes(self, query: protocol.ClassQuery, /) -> list[protocol.ClassDescription]:
        from .declarations import describe_classes

        [found] = self._in_forks(describe_classes, [query])
        return [] if isinstance(found, LostJob) else found

    def record_examples(self, source: protocol.ExampleSource, /) -> None:
        from .examples import call_examples

        self._in_forks(call_examples, [source["entry_name"]])

    def generate_case(self, call: protocol.GeneratorCall, /) -> protocol.GeneratedCase:
        from .examples import generate_case

        [made] = self._in_forks(generate_case, [call])
        return {"case": None, "error": _error_of(made)} if isinstance(made, LostJob) else made

    def run_trials(self, batch: protocol.TrialBatch, /) -> list[protocol.JobReport]:
        wanted = {job["wants"] for job in batch["jobs"]}
        if wanted & COMPARED:
            self._target.prepare_comparing()
        if "trace" in wanted:
            self._target.load_hooks()
        if any(job.get("logs_operands") for job in batch["jobs"]):
            from . import operands  # noqa: F401 - each fork would otherwise import it again
        return [
            {"status": each.why, "error": _error_of(each)} if isinstance(each, LostJob) else each
            for each in self._in_forks(run_trial, batch["jobs"], batch["is_alone"], batch["losses"])
        ]

    def survey_set_up(self, job: protocol.TrialJob, /) -> protocol.SetUpSurvey:
        [survey] = self._in_forks(survey_set_up, [job])
        return UNUSABLE if isinstance(survey, LostJob) else survey

    def make_first_call(self, call: protocol.FirstCall, /) -> float:
        self._prepare_own_process()
        seconds = self._unobserved(lambda: timed_call(self._target, call["job"]))
        if call["keeps_state"]:
            self._target.keep_state()
        else:
            self._target.state.restore()
        return seconds

    def prepare_timing(self, jobs: list[protocol.TimedJob], /) -> bool:
        from .stopwatch import Stopwatch

        self._prepare_own_process()
        self._stopwatch = Stopwatch(self._target, jobs)
        return self._stopwatch.times_singly

    def time_singly(self, argument: None, /) -> None:
        self._stopwatch.times_singly = True

    def time_slice(self, request: protocol.SliceRequest, /) -> protocol.SliceTime:
        seconds = self._timed(self._stopwatch.slice, request)
        if isinstance(seconds, LostJob):
            return {"status": seconds.why, "seconds": 0.0}
        return {"status": "ok", "seconds": seconds}

    def timed_outcome(self, request: protocol.SliceRequest, /) -> protocol.TimedOutcome:
        outcome = self._timed(self._stopwatch.outcome, request)
        return {"outcome": None if isinstance(outcome, LostJob) else outcome}

    def find_invalid_classes(self, jobs: list[protocol.TrialJob], /) -> list[list[str] | None]:
        from .constructors import invalid_classes

        found = self._in_forks(invalid_classes, jobs)
        return [None if isinstance(each, LostJob) else each for each in found]

    def record_documents(self, documents: list[protocol.ExampleDocument], /) -> None:
        from .examples import run_document

        self._in_forks(run_document, documents, is_alone=True)

    def survives_pickle(self, job: protocol.TrialJob, /) -> bool:
        from .stopwatch import survives_pickle

        return self._in_forks(survives_pickle, [job]) == [True]

    def pin(self, processor: int, /) -> None:
        if sys.platform == "linux":
            os.sched_setaffinity(0, {processor})

    def _in_forks(
        self,
        work: Callable[[LoadedTarget, Argument], Result],
        jobs: list[Argument],
        is_alone: bool = False,
        losses: int = 3,
    ) -> list[Result | LostJob]:
        return each_in_fork(
            lambda job: work(self._target, job),
            jobs,
            HOUSEKEEPING_SECONDS,
            is_alone=is_alone or self._target.needs_fork_per_call,
            losses=losses,
            after_fork=self._rewind,
        )

    def _rewind(self) -> None:
        """Puts each open file back at its first position, since a fork shares and moves it."""
        for descriptor, offset in self._offsets:
            os.lseek(descriptor, offset, os.SEEK_SET)

    def _prepare_own_process(self) -> None:
        """Gets ready for calls that are made outside any fork."""
        if not self._has_called:
            self._has_called = True
            let_timers_kill()
            sys.stdout = sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY | CHECKED), "w")

    def _timed(
        self, work: Callable[[protocol.SliceRequest], Result], request: protocol.SliceRequest
    ) -> Result | LostJob:
        def run(*_: object) -> Result:
            return self._unobserved(lambda: work(request))

        return self._in_forks(run, [None])[0] if request["is_alone"] else run()

    def _unobserved(self, work: Callable[[], Result]) -> Result:
        return self._target.effects.checking(work) if self._checks_paths else work()


def _error_of(lost: LostJob) -> str | None:
    return REACHES_OUTSIDE if lost.why == "blocked" else None


def _file_offsets(values: list[Any]) -> list[tuple[int, int]]:
    offsets = []
    for value in values:
        try:
            descriptor = type(value).fileno(value)
            offsets.append((descriptor, os.lseek(descriptor, 0, os.SEEK_CUR)))
        except (AttributeError, OSError, TypeError, ValueError):
            continue
    return offsets
