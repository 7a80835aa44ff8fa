"""Holds the original against itself, to find out what of its outcome can be compared."""

from __future__ import annotations

from . import verdicts
from .findings import CaseSet
from .worker_process import WorkerProcess

_SECONDS = 20.0


def check_steadiness(case_set: CaseSet, worker: WorkerProcess, twin: WorkerProcess) -> bool:
    """Runs the seeds in another process and order, and returns whether the outcomes agree."""
    quick = [seed for seed in case_set.seeds if seed.seconds < 0.05] or case_set.seeds[:1]
    jobs = [case_set.job(seed.case(), "outcome", _SECONDS) for seed in quick]
    if max(seed.seconds for seed in quick) < 0.005:
        jobs *= -(-12 // len(jobs))  # A coin may fall the same way twice.
    for case_set.is_alone, case_set.mutes in ((False, False), (True, False), (False, True)):
        jobs = [{**job, "mutes": case_set.mutes} for job in jobs]
        first = worker.trials(jobs, case_set.is_alone)
        second = twin.trials(jobs[::-1], case_set.is_alone)[::-1]
        if is_steady := all(map(verdicts.agree, first, second)):
            break
    if case_set.held_at:
        # Objects that stay in the tests' process may not bear a second call.
        jobs = [case_set.job(quick[0].case(), "outcome", 5.0, times) for times in (1, 2)]
        case_set.is_alone = not verdicts.repeats(*worker.trials(jobs))
    if not is_steady:
        case_set.is_alone = case_set.mutes = False
    return is_steady
