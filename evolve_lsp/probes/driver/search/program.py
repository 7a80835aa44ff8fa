"""Compares the program's own calls, as they were made. Only the small ones are also varied."""

from __future__ import annotations

from ..findings import ProgramCall
from ..trial_runner import TrialLimits
from .input_search import InputSearch

_QUICK_SECONDS, _QUICK_BYTES = 0.3, 300_000
"""What the calls may take and hold in a quick comparison. A thorough one makes them all."""


def compare_program_calls(search: InputSearch, *, is_traced: bool = False) -> None:
    """Traced calls count for the coverage, and are slower."""
    if not (calls := _affordable(search)):
        return
    seconds = 2 + (30 if is_traced else 10) * max(each.seconds for each in calls)
    limits, cases = TrialLimits(seconds, is_traced=is_traced), [each.case() for each in calls]
    for case in () if is_traced else cases:
        search.domain.admit(case)
    jobs = [search.runner.job(case, limits, True) for case in cases]
    for trial in search.examiner.examine(cases, jobs, limits, is_trusted=True):
        if search.examiner.is_inside(trial):
            search.coverage.add(trial)


def _affordable(search: InputSearch) -> list[ProgramCall]:
    calls = search.case_set.program.cases if search.case_set.program else []
    if search.effort.is_thorough:
        return calls
    found, seconds, size = [], 0.0, 0
    for call in calls:
        if seconds + call.seconds < _QUICK_SECONDS and size + len(call.data) < _QUICK_BYTES:
            found.append(call)
            seconds, size = seconds + call.seconds, size + len(call.data)
    return found
