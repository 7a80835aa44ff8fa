"""Gathers what the project declares about the target's inputs, once for the whole run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from ..inputs.domain import Domain
from ..inputs.sequences import INSTANCES
from ..inputs.shrinking import smaller
from ..protocol.worker import DeclaredValue, EntryDescription, JobReport, TrialJob
from ..values import nodes
from ..values.nodes import SEQUENCES, Node, is_direct, kind_of
from .backend import Backend
from .findings import CaseSet, ProjectEvidence, StudyFindings
from .manuals import with_each_block
from .recordings import callers_in, varied
from .worker_process import WorkerProcess

_MOST_CLASSES, _MOST_CALLERS = 12, 20
_MOST_FILES, _MOST_FUNCTIONS = 10, 6
_MOST_TRIED, _LARGEST_FURTHER, _FURTHER_STEPS = 100, 2_000, 30_000
_MOST_BLOCKS, _BATCH = 300, 20
_SECONDS, _MOST_STEPS, _CHEAP_STEPS = 2.0, 300_000, 5_000
_CALLERS_STEPS = 2_000_000
"""What checking and trimming all the calls of other functions may take."""


def gather_evidence(
    backend: Backend,
    findings: StudyFindings,
    case_set: CaseSet,
    worker: WorkerProcess,
    entry: EntryDescription,
    further: list[Node],
) -> None:
    """`further` are calls that no test makes just so, such as the documentation's."""
    recorded = [] if case_set.held_at else callers_in(backend.recorded())
    others = [*recorded[:_MOST_CALLERS], *_telling(backend, case_set, worker, further)]
    working = _working(backend, case_set, worker, others)
    working += _working(
        backend, case_set, worker, _from_manuals(backend, case_set, worker, working)
    )
    cases = [*(seed.case() for seed in case_set.seeds), *filter(is_direct, working)]
    callers = backend.caller_evidence(entry["positional"], findings.callers)
    findings.expected_errors |= callers.caught
    case_set.hints = case_set.hints._replace(subclassed=callers.subclassed)
    classes = _classes_in(cases)
    functions = _functions_in(working)
    values = worker.declared_values(
        {"classes": classes, "functions": functions, "expressions": callers.expressions}
    )
    values += _in_forms(case_set.domain, cases, callers.forms)
    described = worker.describe_classes({"classes": classes, "files": callers.subclass_files})
    defaults = (each["column"] for each in values if each["origin"] == "default")
    owners = {"__init__", *(name for _, name in functions)}
    of_others = (column for column in defaults if column.rpartition(".")[0] in owners)
    options = list(dict.fromkeys([*entry["optional"], *of_others]))
    filled = {p.column for case in (*cases, *working) for p in case_set.domain.places(case)}
    filled |= set(entry["optional"]) if callers.passed is None else callers.passed
    case_set.evidence = ProjectEvidence(
        values,
        options,
        set(options) - filled - _spoken_of(options, values, case_set.hints.docstring),
        {name: each for (_, name), each in zip(classes, described)},
        list(dict.fromkeys(map(nodes.pack, working))),
        (rest, [*entry["positional"], rest].index(rest)) if (rest := entry["rest"]) else None,
    )
    if not findings.case_sets and backend.can_hook_callees:
        _hook_callees(backend, case_set, worker)


def _classes_in(cases: list[Node]) -> list[tuple[str, str]]:
    found = (node for case in cases for node in nodes.walk(case) if node.kind in INSTANCES)
    return list(dict.fromkeys((node.tag[0], node.class_name) for node in found))[:_MOST_CLASSES]


def _functions_in(cases: list[Node]) -> list[tuple[str, str]]:
    calls = (step.call for case in cases for step in case.children)
    names = dict.fromkeys(call.name.partition(":") for call in calls if call.how == "function")
    return [(module, path) for module, _, path in names][:_MOST_FUNCTIONS]


def _in_forms(
    domain: Domain, cases: list[Node], forms: dict[str, list[str]]
) -> Iterator[DeclaredValue]:
    """Gives a recorded sequence each form in which the project's callers pass that parameter."""
    if not forms:
        return
    places = (place for case in cases[:_MOST_CALLERS] for place in domain.places(case))
    filled = {p.column: p.node for p in places if kind_of(p.value) in SEQUENCES and p.node.items}
    for column in sorted(forms.keys() & filled.keys()):
        for kind in forms[column]:
            value = Node(
                kind, "dict_values" if kind == "view" else None, None, filled[column].items
            )
            step = Node("step", ("entry", "", 1, 0), [column], [value])
            case = nodes.pack(Node("case", None, None, [step]))
            yield DeclaredValue(column=column, case=case, origin="example")


def _spoken_of(options: list[str], values: list[DeclaredValue], docstring: str) -> set[str]:
    words = set(re.findall(r"\w+", docstring))
    declared = {each["column"] for each in values if each["origin"] != "default"}
    return {each for each in options if each in declared or each.rpartition(".")[2] in words}


def _telling(
    backend: Backend, case_set: CaseSet, worker: WorkerProcess, cases: list[Node]
) -> list[Node]:
    """Picks a few cases, and then those that run code which the ones before do not."""
    cases = varied([each for each in cases if nodes.size(each) < _LARGEST_FURTHER], _MOST_TRIED)
    jobs: list[TrialJob] = [{**_traced(case_set, each), "steps": _FURTHER_STEPS} for each in cases]
    found: list[Node] = []
    reached: set[int] = set()
    for case, report in zip(cases, worker.trials(jobs, case_set.is_alone)):
        if report["status"] == "ok" and reaches_target(backend, report):
            found += [case] * (len(found) < _MOST_CALLERS // 2 or not report["sites"] <= reached)
            reached |= report["sites"]
    return found[:_MOST_CALLERS]


def _from_manuals(
    backend: Backend, case_set: CaseSet, worker: WorkerProcess, callers: list[Node]
) -> list[Node]:
    """Finds the manuals' texts that run more of the target than the recorded calls do."""
    if case_set.held_at:
        return []
    known = [*callers, *(seed.case() for seed in case_set.usual_seeds)][:_MOST_CALLERS]
    made = with_each_block(backend, known, Domain(known, case_set.hints))
    cases = list(islice(made, _MOST_BLOCKS))
    own = {at for at, site in enumerate(backend.sites("original")) if site["is_own"]}
    found: list[Node] = []
    reached: set[int] = set()
    pending, room = [*known, *cases] if cases else [], _CALLERS_STEPS // 4
    while pending and room > 0 and len(found) < _MOST_CALLERS // 2:
        batch, pending = pending[:_BATCH], pending[_BATCH:]
        jobs: list[TrialJob] = [{**_traced(case_set, c), "steps": _FURTHER_STEPS} for c in batch]
        for case, report in zip(batch, worker.trials(jobs, case_set.is_alone)):
            room -= _CHEAP_STEPS // 4 + report.get("steps", _FURTHER_STEPS)
            ran = own & report.get("sites", set()) if report["status"] == "ok" else set()
            found += [case] * (case not in known and not ran <= reached)
            reached |= ran
    return found


def _working(
    backend: Backend, case_set: CaseSet, worker: WorkerProcess, cases: list[Node]
) -> list[Node]:
    """Keeps the cases that reach the target again, and repeatably."""
    found, room = [], _CALLERS_STEPS
    for case in cases:
        jobs = [_traced(case_set, case)] * 2
        first, second = worker.trials(jobs, case_set.is_alone, losses=1)
        room -= 2 * first.get("steps", _MOST_STEPS)
        if reaches_target(backend, first) and first["outcome"] == second.get("outcome"):
            case, steps = _trimmed(backend, case_set, worker, case, first)
            found.append(case)
            room -= steps
        if room < 0:
            break
    return found


def _traced(case_set: CaseSet, case: Node) -> TrialJob:
    return {**case_set.job(case, "trace", _SECONDS), "steps": _MOST_STEPS}


def _trimmed(
    backend: Backend, case_set: CaseSet, worker: WorkerProcess, case: Node, report: JobReport
) -> tuple[Node, int]:
    """Shrinks a costly case while it runs most of the target. Also returns the steps spent."""
    own = {at for at, site in enumerate(backend.sites("original")) if site["is_own"]}
    least, spent = 0.7 * len(own & report["sites"]), 0
    domain = Domain([case], case_set.hints)
    options = smaller(case, domain)
    while report["steps"] > _CHEAP_STEPS and spent < _CALLERS_STEPS / 3:
        if not (batch := list(islice(options, 4))):
            break
        reports = worker.trials([_traced(case_set, each) for each in batch], case_set.is_alone)
        spent += sum(_CHEAP_STEPS // 4 + each.get("steps", _MOST_STEPS) for each in reports)
        for option, found in zip(batch, reports):
            is_alike = found["status"] == report["status"] and len(own & found["sites"]) >= least
            if is_alike and found["steps"] < 0.9 * report["steps"]:
                case, report, options = option, found, smaller(option, domain)
                break
    return case, spent


def _hook_callees(backend: Backend, case_set: CaseSet, worker: WorkerProcess) -> None:
    packed = [*(seed.data for seed in case_set.seeds[:5]), *case_set.evidence.callers[:5]]
    traced = (_traced(case_set, nodes.unpack(each)) for each in packed)
    jobs: list[TrialJob] = [{**job, "logs_operands": True} for job in traced]
    functions: dict[str, list[int]] = {}
    for report in worker.trials(jobs, case_set.is_alone, losses=1):
        for file, line in report.get("callees", ()):
            functions.setdefault(file, []).append(line)
    backend.hook_callees(dict(islice(functions.items(), _MOST_FILES)))


def reaches_target(backend: Backend, report: JobReport) -> bool:
    sites = backend.sites("original")
    return "outcome" in report and any(sites[each]["is_own"] for each in report.get("sites", ()))
