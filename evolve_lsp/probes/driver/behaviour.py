"""Compares a rewrite with the original, and says how strong the evidence is."""

from __future__ import annotations

import re
from contextlib import ExitStack

from ..protocol.commands import ExamineCommand, ExamineResult, RejectionReason
from ..values import compare, nodes
from ..values.case_text import show_case
from ..values.nodes import Node
from . import counterexamples, search, verdicts
from .backend import Backend
from .examiner import Differs, Examiner, Finding
from .findings import CaseSet, StudyFindings
from .frozen_state import frozen_state
from .search.input_search import FURTHER, QUICK, THOROUGH, InputSearch
from .verdicts import Rejected
from .worker_process import WorkerFailed

_FEW_INPUTS, _MOST_ASSUMPTIONS = 20, 4
_LARGEST_EXAMPLE, _LONGEST_EXAMPLE = 60, 200
_MUTED = "What it prints, logs or writes varies by itself, so that text is not compared."
_ASSUMES = "Assumes "
_PREMISES = {
    compare.CONSUMED: "No caller reads on from an iterator that it has passed",
    compare.OVERLAP: "Awaited calls are independent of each other",
}


def examine(backend: Backend, command: ExamineCommand) -> ExamineResult:
    findings, is_thorough = StudyFindings.load(backend), command["is_thorough"]
    result = ExamineResult(inputs=0, notes=[], assumptions=[], coverage=None, gap=None)
    searches: list[InputSearch] = []
    for case_set in findings.case_sets:
        # A case set in the tests' process costs two runs of the tests.
        if is_thorough or not searches:
            searches.append(_search(backend, findings, case_set, command, result, searches[-1:]))
    result["inputs"] = sum(len(each.examiner.compared) for each in searches)
    result["assumptions"] += _ignored_parameters(backend, " ".join(result["assumptions"]))
    if searches and is_thorough and searches[0].examiner.compares:
        _add_coverage(result, searches)
        result["gap"] = frozen_state(backend, findings.callers) or result["gap"]
    result["notes"] += [_MUTED] * any(each.case_set.mutes for each in searches)
    return result


def _search(
    backend: Backend,
    findings: StudyFindings,
    case_set: CaseSet,
    command: ExamineCommand,
    result: ExamineResult,
    earlier: list[InputSearch],
) -> InputSearch:
    """Searches one case set, and adds its notes and assumptions to the result.

    It starts from the coverage of the search before, and so need only add to that.
    """
    effort = QUICK if not command["is_thorough"] else FURTHER if earlier else THOROUGH
    with ExitStack() as stack:
        examiner = Examiner(backend, findings, case_set, stack)
        try:
            found = InputSearch(examiner, effort, earlier[0].coverage if earlier else None)
            try:
                search.run(found, command["suggested"])
            except Differs as differs:
                raise counterexamples.rejection(examiner, differs.finding, differs.lead) from None
        except WorkerFailed as failure:
            if failure.worker is not examiner.runner.workers["rewrite"]:
                raise
            reason: RejectionReason = "tests" if case_set.held_at else "invalid"
            raise Rejected(
                "timeout" if failure.is_late else reason, f"The rewrite {failure}."
            ) from None
        for text, case in examiner.remarks.items():
            assumed = _as_assumption(text)
            said, text = (result["assumptions"], assumed) if assumed else (result["notes"], text)
            said += [f"{text}{_example(backend, case)}."] * all(text not in each for each in said)
        if command["is_thorough"]:
            result["assumptions"] += _assumptions(examiner, result["assumptions"])
    return found


def _as_assumption(remark: str) -> str | None:
    """Words a remark as what must hold, if it is about something that a caller could notice."""
    if remark.startswith(_ASSUMES):
        text = remark.removeprefix(_ASSUMES).removeprefix("that ")
        return text[0].upper() + text[1:]
    return f"{_PREMISES[remark]}. {remark}" if remark in _PREMISES else None


def _assumptions(examiner: Examiner, said: list[str]) -> list[str]:
    """Words the differences outside the domain. Places that fail in one way share a sentence."""
    alike: dict[tuple[str, object], dict[str, Finding]] = {}
    subjects: set[str] = set()
    for excuse, finding in examiner.outside.items():
        named = re.match(r"`[^`]*`", excuse)
        subject = named[0] if named else excuse
        if subject not in subjects and all(excuse not in each for each in said):
            subjects.add(subject)
            failure = named and verdicts.new_failure(finding.trial.before, finding.trial.after)
            way = excuse.removeprefix(subject), failure or subject
            alike.setdefault(way, {})[subject] = finding
    found = []
    for (predicate, _), findings in list(alike.items())[:_MOST_ASSUMPTIONS]:
        simplest = min(findings.values(), key=lambda each: nodes.size(each.trial.case))
        trial, _ = counterexamples.shrunk(examiner, simplest, counterexamples.SHRINKING_COST // 10)
        failure = verdicts.new_failure(trial.before, trial.after)
        example = _example(examiner.backend, trial.case)
        *others, last = findings
        places = f"{', '.join(others)} or {last}" if others else last
        text = f"No call occurs in which {places}{predicate}. It differs there{example}"
        found.append(f"{text}: it {failure}." if failure else f"{text}.")
    return found


def _example(backend: Backend, case: Node) -> str:
    text = show_case(case, backend.entry_name) if nodes.size(case) < _LARGEST_EXAMPLE else ""
    return f", as in {text}" if 0 < len(text) < _LONGEST_EXAMPLE else ""


def _ignored_parameters(backend: Backend, said: str) -> list[str]:
    """Rejects or words ignored parameters. It runs last, since a counterexample says more."""
    found = [] if backend.request["allow_change"] else backend.ignored_parameters()
    if name := next((each.name for each in found if each.is_certain), None):
        risk = "They would differ for a caller who gives another function there."
        note = f"The original calls `{name}`, and the rewrite never does. {risk}"
        raise Rejected("behaviour", note)
    return [
        f"No caller changes `{name}`. The rewrite ignores `{name}`, which the original reads."
        for name, _ in found
        if f"`{name}` is given" not in said
    ]


def _add_coverage(result: ExamineResult, searches: list[InputSearch]) -> None:
    coverage = searches[0].coverage
    result["coverage"], result["gap"] = coverage.counts(), coverage.gap()
    # What no outcome can show is stated as an assumption, and explains why no fault shows either.
    if not any(_as_assumption(text) for each in searches for text in each.examiner.remarks):
        result["gap"] = result["gap"] or coverage.insensitivity()
    result["notes"] += coverage.notes()
    result["assumptions"] += coverage.assumptions()
    if result["inputs"] < _FEW_INPUTS:
        result["notes"].append(
            "Its arguments could hardly be varied, so the comparison says little."
        )
