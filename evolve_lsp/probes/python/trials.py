"""Runs one case under watch, and reports what it returned and did, or what state it leaves."""

from __future__ import annotations

import sys
from time import perf_counter

from ..isolation.boundary import REACHES_OUTSIDE
from ..protocol import table
from ..values.build import CaseBuilder
from ..values.capture import TooLarge
from .calling import Drained, failures, perform
from .effects import Blocked
from .forks import limit_time
from .outcome_capture import OutcomeCapture
from .target import LoadedTarget
from .tracing import CallTracer, OutOfSteps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol.worker import JobReport, SetUpSurvey, TrialJob
    from .profiling import Tracer

HOUSEKEEPING_SECONDS = 30.0
UNUSABLE: SetUpSurvey = {"status": "unusable", "cold_seconds": 0.0, "warm_seconds": 0.0}
_LARGEST_OUTCOME = 4_000_000
_HISTORY_SECONDS = 0.05


def run_trial(target: LoadedTarget, job: TrialJob) -> JobReport:
    target.use_hooks(False)
    try:
        builders = _build(target, job)
    except (Exception, Blocked) as error:  # noqa: BLE001 - foreign code, on generated data
        return {"status": "unbuildable", "error": repr(error)}
    try:
        with target.effects:
            report, capture = _call(target, job, builders)
    except OutOfSteps:
        report, capture = {"status": "timeout", "error": None}, None
    except (Blocked, TooLarge):
        report, capture = {"status": "large", "error": None}, None
    finally:
        _reset(target, job)
    if target.handles.were_written() or target.effects.blocked:
        return {"status": "blocked", "error": target.effects.blocked or REACHES_OUTSIDE}
    if capture:
        effects = target.effects.heard()
        if job["mutes"]:
            effects = dict.fromkeys(effects, "something")
        report["outcome"] = table.dumps(capture.outcome(effects))
        report["writes_files"] = "writes" in effects
    return report


def _reset(target: LoadedTarget, job: TrialJob) -> None:
    # A cache that is allowed stays filled, so that a stale answer shows.
    target.state.restore(job["resets"].__contains__ if "resets" in job else bool)


def _build(target: LoadedTarget, job: TrialJob) -> list[CaseBuilder]:
    times = job.get("times", 1)
    if b"history" not in job["case"]:
        return [target.build(job) for _ in range(times)]
    # Building a history runs the project's code on generated values, like any call.
    limit_time(times * (_HISTORY_SECONDS + job["seconds"]))
    try:
        with target.effects:
            return [target.build(job) for _ in range(times)]
    finally:
        _reset(target, job)


def _call(
    target: LoadedTarget, job: TrialJob, builders: list[CaseBuilder]
) -> tuple[JobReport, OutcomeCapture | None]:
    wants_outcome, take = job["wants"] in ("outcome", "trace"), job["take"]
    report: JobReport = {"status": "ok", "error": None}
    results, times = [], []
    tracing = _Tracing(target, job, report)
    for builder in builders:
        if job["wants"] in ("time", "memory"):
            target.state.restore()
        target.enter(builder.steps)
        limit_time(job["seconds"])
        with tracing:
            started = perf_counter()
            results += perform(target.entry, builder.steps, take, keep=wants_outcome)
            times.append(perf_counter() - started)
        limit_time(HOUSEKEEPING_SECONDS)
    tracing.finish()
    report["seconds"] = min(times)
    report["is_cut"] = any(type(each) is Drained and each.end is ... for each in results)
    if raised := failures(results):
        accidents = [each for each in raised if not each.is_deliberate(target.config["root"])]
        report["status"] = "crashed" if accidents else "raised"
        report["error"] = type((accidents or raised)[0].error).__name__
    if not wants_outcome:
        return report, None
    capture = OutcomeCapture(target, builders, take, job.get("limit", _LARGEST_OUTCOME))
    capture.take_in([step for builder in builders for step in builder.steps], results)
    return report, capture


class _Tracing:
    """Traces code or allocations into the report while the calls run."""

    def __init__(self, target: LoadedTarget, job: TrialJob, report: JobReport) -> None:
        self._report = report
        self._calls = CallTracer(target, job) if job["wants"] == "trace" else None
        self._tracer: Tracer | None = self._calls.on_call if self._calls else None
        if job["wants"] == "profile":
            from .profiling import profiler

            file, lines = target.config["file"], set(target.config["lines"])
            self._tracer = profiler(file, lines, report.setdefault("profile", []))
        self._allocations = __import__("_tracemalloc") if job["wants"] == "memory" else None

    def __enter__(self) -> None:
        if self._allocations:
            self._allocations.stop()
            self._allocations.start()
        self._trace(self._tracer)

    def __exit__(self, *_: object) -> None:
        self._trace(None)
        if self._allocations:
            self._report["peak_bytes"] = self._allocations.get_traced_memory()[1]
            self._allocations.stop()

    def _trace(self, tracer: Tracer | None) -> None:
        if self._calls and (threading := sys.modules.get("threading")):
            threading.settrace(tracer)
        sys.settrace(tracer)

    def finish(self) -> None:
        if self._calls:
            self._calls.fill(self._report)


def timed_call(target: LoadedTarget, job: TrialJob) -> float:
    """Leaves the state as the call does, and returns its seconds."""
    steps = target.build(job).steps
    target.enter(steps)
    limit_time(job["seconds"])
    started = perf_counter()
    perform(target.entry, steps, job["take"], keep=False)
    seconds = perf_counter() - started
    limit_time(0)
    return seconds


def survey_set_up(target: LoadedTarget, job: TrialJob) -> SetUpSurvey:
    """Looks at what a first call makes for good, such as a table that is built when needed."""
    target.enter(target.build(job).steps)
    target.keep_state()  # The globals that come with the case are no state that it leaves.
    with target.effects:
        timed_call(target, job)
        if not target.state.changes():
            return {**UNUSABLE, "status": "stateless"}
        if len(sys._current_frames()) > 1:  # Later forks would wait for threads that they lack.
            return UNUSABLE
        warm = timed_call(target, job)
        target.state.restore()
        return {"status": "stateful", "cold_seconds": timed_call(target, job), "warm_seconds": warm}
