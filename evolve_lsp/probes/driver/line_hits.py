"""How often a case runs each of the original's lines, which shows what work the case does."""

from __future__ import annotations

from ..protocol.worker import JobReport, TrialJob
from .worker_process import WorkerProcess

LineHits = dict[int, int]
_LOOPED = 3
"""A statement that spans lines is counted twice, with no loop."""


def profiled(worker: WorkerProcess, jobs: list[TrialJob], losses: int = 2) -> list[JobReport]:
    return worker.trials([{**job, "wants": "profile", "times": 1} for job in jobs], losses=losses)


def hits_of(report: JobReport) -> LineHits:
    """Returns the hits of a call that returned, and none for any other."""
    costs = report.get("profile", ()) if report["status"] == "ok" else ()
    return {each["line"]: each["hits"] for each in costs if each["hits"]}


def total(hits: LineHits) -> int:
    return sum(hits.values())


def looped(hits: LineHits) -> frozenset[int]:
    return frozenset(line for line, count in hits.items() if count >= _LOOPED)


def repeated(small: LineHits, large: LineHits) -> frozenset[int]:
    """Finds the lines that the larger case runs clearly more often."""
    least = {line: max(1.5 * count, count + 2) for line, count in small.items()}
    return frozenset(line for line, count in large.items() if count >= least.get(line, _LOOPED))
