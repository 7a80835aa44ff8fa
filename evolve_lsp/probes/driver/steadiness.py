"""Holds the original against itself, to find out what of its outcome can be compared."""

from __future__ import annotations

from ..protocol.worker import JobReport, TrialJob
from . import verdicts
from .findings import CaseSet
from .volatility import SteadyPair, steady_parts, under_other_conditions
from .worker_process import WorkerProcess

_SECONDS = 20.0
_SAMPLES, _MOST_SAMPLED = 12, 8


def check_steadiness(case_set: CaseSet, worker: WorkerProcess, twin: WorkerProcess) -> bool:
    """Settles how cases must be run, and returns whether some of the result is always the same."""
    quick = [seed for seed in case_set.seeds if seed.seconds < 0.05] or case_set.seeds[:1]
    jobs = [case_set.job(seed.case(), "outcome", _SECONDS) for seed in quick]
    is_cheap = max(seed.seconds for seed in quick) < 0.005
    repeated = jobs * (-(-_SAMPLES // len(jobs)) if is_cheap else 1)  # A coin may fall alike twice.
    first = _settle_isolation(case_set, worker, twin, repeated)
    usual = [(job, report) for job, report in zip(jobs, first) if report["status"] == "ok"]
    samples = (
        _sampled(case_set, job, report, (worker, twin), _SAMPLES if is_cheap else 4)
        for job, report in (usual or list(zip(jobs, first)))[:_MOST_SAMPLED]
        if "outcome" in report
    )
    is_steady = False
    for each in samples:
        if is_steady := each is None or each.has_result:
            break
    if case_set.held_at:
        # Objects that stay in the tests' process may not bear a second call.
        jobs = [case_set.job(quick[0].case(), "outcome", 5.0, times) for times in (1, 2)]
        case_set.is_alone = not verdicts.repeats(*worker.trials(jobs))
    return is_steady


def _settle_isolation(
    case_set: CaseSet, worker: WorkerProcess, twin: WorkerProcess, jobs: list[TrialJob]
) -> list[JobReport]:
    """Runs the jobs in another process and order, and keeps the way in which least differs."""
    tried: list[tuple[int, bool, bool, list[JobReport]]] = []
    for is_alone, mutes in ((False, False), (True, False), (False, True)):
        if is_alone and case_set.held_at:
            continue  # There, every job has its own fork anyway.
        jobs = [{**job, "mutes": mutes} for job in jobs]
        first, second = worker.trials(jobs, is_alone), twin.trials(jobs[::-1], is_alone)[::-1]
        unlike = [pair for pair in zip(first, second) if not verdicts.agree(*pair)]
        count = sum(map(_volatile_parts, unlike))
        if not (mutes and count):
            tried.append((count, is_alone, mutes, first))
        if not count:
            break
    count, case_set.is_alone, case_set.mutes, first = min(tried, key=lambda each: each[0])
    case_set.varies = count > 0
    return first


def _volatile_parts(reports: tuple[JobReport, JobReport]) -> int:
    if not all("outcome" in each for each in reports):
        return 1
    return 1 + len(steady_parts(list(reports), [reports[0]]).left_out)


def _sampled(
    case_set: CaseSet,
    job: TrialJob,
    report: JobReport,
    workers: tuple[WorkerProcess, WorkerProcess],
    count: int,
) -> SteadyPair | None:
    """Runs the job under other conditions, or returns None if its result never changes."""
    if not (case_set.varies or report.get("uses_chance")):
        return None
    jobs = under_other_conditions({**job, "mutes": case_set.mutes}, range(1, 1 + count))
    halves = zip(workers, (jobs[::2], jobs[1::2]))
    others = [each for worker, half in halves for each in worker.trials(half, case_set.is_alone)]
    if all(verdicts.same_returns(report, each) for each in others):
        return None
    return steady_parts([report, *others], [report])
