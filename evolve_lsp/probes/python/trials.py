"""Runs one case under watch, and reports what it returned and did, or what state it leaves."""

from __future__ import annotations

import sys
from time import process_time

from ..isolation.boundary import REACHES_OUTSIDE
from ..protocol import table
from ..values.build import CallStep, CaseBuilder
from ..values.capture import TooLarge
from .calling import Drained, failures, perform
from .clocks import real_time
from .effects import Blocked
from .forks import limit_time
from .outcome_capture import OutcomeCapture
from .target import LoadedTarget, RowsRefused
from .tasks import TaskWatcher
from .tracing import CallTracer, OutOfSteps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FunctionType

    from ..protocol.worker import JobReport, SetUpSurvey, TrialJob, UnseenWork
    from .profiling import Tracer

HOUSEKEEPING_SECONDS = 30.0
COMPARED = frozenset({"outcome", "trace"})
UNUSABLE: SetUpSurvey = {"status": "unusable", "cold_seconds": 0.0, "warm_seconds": 0.0}
_LARGEST_OUTCOME = 4_000_000
_HISTORY_SECONDS = 0.05
_MOST_CLOSURES = 12
_FIRST_SQL_SLOT = 1_000_000
"""The slots of the operands of SQL conditions come after those of any hook."""
_VARIADIC = 0x04 | 0x08


def run_trial(target: LoadedTarget, job: TrialJob) -> JobReport:
    target.use_hooks(False)
    if job["wants"] in COMPARED:
        target.conditions.start(job.get("conditions", 0))
    try:
        builders = _build(target, job)
    except (Exception, Blocked) as error:  # noqa: BLE001 - foreign code, on generated data
        return {"status": "unbuildable", "error": repr(error)}
    report: JobReport = {"status": "ok", "error": None}
    capture = None
    effects: dict[str, object] = {}
    try:
        with target.effects:
            if job["wants"] in COMPARED:
                capture, effects = _observe(target, job, builders, report)
            else:
                _call(target, job, builders, report, _Tracing(target, job, report))
    except RowsRefused as error:
        report = {"status": "unbuildable", "error": str(error)}
    except OutOfSteps:
        report = {"status": "timeout", "error": None}
    except (Blocked, TooLarge):
        report = {"status": "large", "error": None}
    finally:
        _reset(target, job)
    if target.handles.were_written() or target.effects.blocked:
        return {"status": "blocked", "error": target.effects.blocked or REACHES_OUTSIDE}
    if capture:
        heard = target.effects.heard()
        effects.update(dict.fromkeys(heard, "something") if job["mutes"] else heard)
        try:
            report["outcome"] = table.dumps(capture.outcome(effects))
        except TooLarge:
            return {"status": "large", "error": None}
        report["writes_files"] = "writes" in effects
    return report


def _reset(target: LoadedTarget, job: TrialJob) -> None:
    target.restore_environment()
    # A cache that is allowed stays filled, so that a stale answer shows.
    target.state.restore(job["resets"].__contains__ if "resets" in job else bool)


def _build(target: LoadedTarget, job: TrialJob) -> list[CaseBuilder]:
    def build() -> list[CaseBuilder]:
        if job["wants"] not in COMPARED:
            return [target.build(job) for _ in range(times)]
        with target.conditions:  # An argument may be a clock, or may read one as it is made.
            return [target.build(job) for _ in range(times)]

    times = job.get("times", 1)
    if b"history" not in job["case"]:
        return build()
    # Building a history runs the project's code on generated values, like any call.
    limit_time(times * (_HISTORY_SECONDS + job["seconds"]))
    try:
        with target.effects:
            return build()
    finally:
        _reset(target, job)


def _observe(
    target: LoadedTarget, job: TrialJob, builders: list[CaseBuilder], report: JobReport
) -> tuple[OutcomeCapture, dict[str, object]]:
    """Makes compared calls. Returns their capture, and the effects that no monitor hears."""
    conditions, tasks, tracing = target.conditions, TaskWatcher(), _Tracing(target, job, report)
    capture = OutcomeCapture(target, builders, job["take"], job.get("limit", _LARGEST_OUTCOME))
    conditions.on_loop_turn = tasks.on_loop_turn
    with conditions:
        try:
            results = _call(target, job, builders, report, tracing)
            capture.take_in([step for builder in builders for step in builder.steps], results)
            leaves_tasks = bool(tasks.unfinished())
        finally:
            tasks.cancel_unfinished()
    capture.take_state()
    escaped = _escaped(capture.closures, results)
    simple = [each for each in escaped if _needs_no_arguments(each)][:_MOST_CLOSURES]
    effects: dict[str, object] = {"overlaps": True} if tasks.overlaps else {}
    if simple:
        limit_time(job["seconds"])
        call = [CallStep(("entry", "", 0, 0), [], [], None)]
        with conditions, tracing:
            effects["leaves functions that give"] = [
                perform(f, call, job["take"])[0] for f in simple
            ]
        limit_time(HOUSEKEEPING_SECONDS)
    report["uses_chance"], report["waited"] = conditions.were_used(), conditions.clock.waited
    report["slept"] = conditions.clock.slept
    unseen: dict[UnseenWork, bool] = {
        "threads": target.effects.starts_threads,
        "tasks": leaves_tasks,
        "closures": not all(map(_needs_no_arguments, escaped)),
    }
    report["unseen"] = [kind for kind, is_done in unseen.items() if is_done]
    report["native_calls"] = target.native_calls if job.get("is_recorded") else []
    if target.databases:
        with conditions:
            effects.update(target.databases.finish(report, job.get("lists_tables", False)))
    tracing.finish()
    return capture, effects


def _escaped(closures: list[FunctionType], results: list[object]) -> list[FunctionType]:
    """Leaves out the closures that are returned, which the case's own later steps call."""
    parts = (each if type(each) is tuple else (each,) for each in results if closures)
    returned = {id(part) for each in parts for part in each}
    return [each for each in closures if id(each) not in returned]


def _needs_no_arguments(function: FunctionType) -> bool:
    code, defaults = function.__code__, function.__defaults__ or ()
    named = code.co_kwonlyargcount - len(function.__kwdefaults__ or ())
    return code.co_argcount == len(defaults) and not named and not code.co_flags & _VARIADIC


def _call(
    target: LoadedTarget,
    job: TrialJob,
    builders: list[CaseBuilder],
    report: JobReport,
    tracing: _Tracing,
) -> list[object]:
    results, times = [], []
    # The search sizes its inputs by these seconds, which a busy machine must not lengthen.
    clock = process_time if job["wants"] in COMPARED and "limit" in job else real_time
    for builder in builders:
        if job["wants"] in ("time", "memory"):
            target.state.restore()
        target.enter(builder.steps)
        limit_time(job["seconds"])
        with tracing:
            started = clock()
            results += perform(target.entry, builder.steps, job["take"], job["wants"] in COMPARED)
            times.append(clock() - started)
        limit_time(HOUSEKEEPING_SECONDS)
    report["seconds"] = min(times)
    report["is_cut"] = any(type(each) is Drained and each.end is ... for each in results)
    if raised := failures(results):
        accidents = [each for each in raised if not each.is_deliberate(target.config["root"])]
        report["status"] = "crashed" if accidents else "raised"
        report["error"] = type((accidents or raised)[0].error).__name__
    return results


class _Tracing:
    """Traces code, queries or allocations into the report while the calls run."""

    def __init__(self, target: LoadedTarget, job: TrialJob, report: JobReport) -> None:
        self._report = report
        self._databases = target.databases if job["wants"] in COMPARED else None
        self._logs_operands = job.get("logs_operands", False)
        self._calls = CallTracer(target, job) if job["wants"] == "trace" else None
        counts_steps = "steps" in job or self._logs_operands
        self._tracer: Tracer | None = self._calls.on_call if self._calls and counts_steps else None
        if job["wants"] == "profile":
            from .profiling import profiler

            file, lines = target.config["file"], set(target.config["lines"])
            self._tracer = profiler(file, lines, report.setdefault("profile", []))
        self._allocations = __import__("_tracemalloc") if job["wants"] == "memory" else None

    def __enter__(self) -> None:
        if self._allocations:
            self._allocations.stop()
            self._allocations.start()
        if self._databases:
            self._databases.__enter__()
        self._trace(self._tracer)

    def __exit__(self, *_: object) -> None:
        self._trace(None)
        if self._databases:
            self._databases.__exit__()
        if self._allocations:
            self._report["peak_bytes"] = self._allocations.get_traced_memory()[1]
            self._allocations.stop()

    def _trace(self, tracer: Tracer | None) -> None:
        if self._calls and (threading := sys.modules.get("threading")):
            threading.settrace(tracer)
        sys.settrace(tracer)

    def finish(self) -> None:
        if self._calls and self._databases and self._logs_operands:
            for slot, (cell, value) in enumerate(self._databases.operands(), _FIRST_SQL_SLOT):
                self._calls.first(slot, cell)
                self._calls.second((slot, "compare"), value)
        if self._calls:
            self._calls.fill(self._report)


def timed_call(target: LoadedTarget, job: TrialJob) -> float:
    """Leaves the state as the call does, and returns its seconds."""
    steps = target.build(job).steps
    target.enter(steps)
    limit_time(job["seconds"])
    started = real_time()
    perform(target.entry, steps, job["take"], keep=False)
    seconds = real_time() - started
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
