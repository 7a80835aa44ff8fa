"""Gathers what the project declares about the target's inputs, once for the whole run."""

from __future__ import annotations

import re

from ..inputs.sequences import INSTANCES
from ..protocol.table import PackedTable
from ..protocol.worker import DeclaredValue, EntryDescription, JobReport, TrialJob
from ..values import nodes
from ..values.nodes import Node
from .backend import Backend
from .findings import CaseSet, ProjectEvidence, StudyFindings
from .worker_process import WorkerProcess

_MOST_CLASSES, _MOST_CALLERS = 12, 20
_CALLER_SECONDS, _CALLER_STEPS = 1.0, 60_000


def gather_evidence(
    backend: Backend,
    findings: StudyFindings,
    case_set: CaseSet,
    worker: WorkerProcess,
    entry: EntryDescription,
) -> None:
    cases = [seed.case() for seed in case_set.seeds]
    callers = backend.caller_evidence(entry["positional"], findings.callers)
    findings.expected_errors |= callers.caught
    classes = _classes_in(cases)
    values = worker.declared_values({"classes": classes, "expressions": callers.expressions})
    described = worker.describe_classes({"classes": classes, "files": callers.subclass_files})
    defaults = (each["column"] for each in values if each["origin"] == "default")
    of_constructor = (column for column in defaults if column.startswith("__init__."))
    options = list(dict.fromkeys([*entry["optional"], *of_constructor]))
    filled = {place.column for case in cases for place in case_set.domain.places(case)}
    filled |= set(entry["optional"]) if callers.passed is None else callers.passed
    case_set.evidence = ProjectEvidence(
        values,
        options,
        set(options) - filled - _spoken_of(options, values, case_set.hints.docstring),
        {name: each for (_, name), each in zip(classes, described)},
        [] if case_set.held_at else _working_callers(backend, case_set, worker),
    )


def _classes_in(cases: list[Node]) -> list[tuple[str, str]]:
    found = (node for case in cases for node in nodes.walk(case) if node.kind in INSTANCES)
    return list(dict.fromkeys((node.tag[0], node.class_name) for node in found))[:_MOST_CLASSES]


def _spoken_of(options: list[str], values: list[DeclaredValue], docstring: str) -> set[str]:
    words = set(re.findall(r"\w+", docstring))
    declared = {each["column"] for each in values if each["origin"] != "default"}
    return {each for each in options if each in declared or each.rpartition(".")[2] in words}


def _working_callers(
    backend: Backend, case_set: CaseSet, worker: WorkerProcess
) -> list[PackedTable]:
    """Keeps the recorded calls of other functions that reach the target again, and repeatably."""
    calls = (call for process in backend.recorded() for call in process)
    recorded = list(dict.fromkeys(call["caller"] for call in calls if "caller" in call))
    cases = map(nodes.unpack, recorded[:_MOST_CALLERS])
    plain = (case_set.job(case, "trace", _CALLER_SECONDS) for case in cases)
    jobs: list[TrialJob] = [{**job, "steps": _CALLER_STEPS} for job in plain]
    first, second = (
        worker.trials(each, case_set.is_alone, losses=2) for each in (jobs, jobs[::-1])
    )
    return [
        job["case"]
        for job, one, other in zip(jobs, first, second[::-1])
        if reaches_target(backend, one) and one["outcome"] == other.get("outcome")
    ]


def reaches_target(backend: Backend, report: JobReport) -> bool:
    sites = backend.sites("original")
    return "outcome" in report and any(sites[each]["is_own"] for each in report.get("sites", ()))
