"""Finds out, by making them again, in what form the recorded calls are best kept."""

from __future__ import annotations

from ..inputs.rows import RowSchema
from ..protocol.worker import TableDescription
from ..values import nodes
from ..values.nodes import Node
from . import verdicts
from .findings import ENDLESS, FINITE, CaseSet
from .recordings import RecordedCase
from .worker_process import WorkerProcess

RECORDED_SECONDS = 20.0
"""The processor time that a recorded call may take."""


def with_histories(
    case_set: CaseSet, worker: WorkerProcess, cases: list[Node], recorded: list[RecordedCase]
) -> list[Node]:
    """Has each case's `self` made by its own methods, where that gives just the same outcome."""
    others = {id(each.case): each.by_history for each in recorded if each.by_history}
    pairs = [(case, others[id(case)]) for case in cases if id(case) in others]
    jobs = [case_set.job(case, "outcome", 1.0) for pair in pairs for case in pair]
    reports = worker.trials(jobs, losses=2)
    same = {
        id(case): other
        for (case, other), first, second in zip(pairs, reports[::2], reports[1::2])
        if "outcome" in first and verdicts.agree(first, second)
    }
    return [same.get(id(case), case) for case in cases]


def add_rows(case_set: CaseSet, worker: WorkerProcess, tables: list[TableDescription]) -> None:
    """Makes the tables' rows part of each seed, if the calls end just as they do without that."""
    if not tables:
        return
    schema, seeds = RowSchema(tables), case_set.seeds
    cases = [*(seed.case() for seed in seeds), *(schema.with_rows(seed.case()) for seed in seeds)]
    jobs = [case_set.job(case, "outcome", RECORDED_SECONDS) for case in cases]
    reports = worker.trials(jobs, losses=2)
    if all(a["status"] == b["status"] for a, b in zip(reports, reports[len(seeds) :])):
        case_set.schema = schema
        case_set.seeds = [s._replace(data=j["case"]) for s, j in zip(seeds, jobs[len(seeds) :])]


def constructible_classes(case_set: CaseSet, worker: WorkerProcess) -> set[str]:
    cases = [seed.case() for seed in case_set.usual_seeds[:10]]
    classes = {n.class_name for case in cases for n in nodes.walk(case) if n.kind == "object"}
    jobs = [case_set.job(case, "outcome", 1.0) for case in cases] if classes else []
    invalid = worker.find_invalid_classes(jobs)
    return classes.difference(*(classes if each is None else each for each in invalid))


def items_to_take(case_set: CaseSet, worker: WorkerProcess, cases: list[Node]) -> int:
    """Finds out how many items to read from an iterator that the original returns."""
    jobs = [case_set.job(case, "outcome", 1.0) for case in cases[:20]]
    jobs = [{**job, "take": ENDLESS} for job in jobs]
    long = [job for job, each in zip(jobs, worker.trials(jobs, losses=1)) if each.get("is_cut")]
    again = worker.trials([{**job, "take": FINITE, "seconds": 0.3} for job in long[:3]], losses=1)
    return ENDLESS if any(report.get("is_cut", True) for report in again) else FINITE
