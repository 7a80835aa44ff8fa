"""Compares a rewrite with the original, by every input strategy in turn."""

from __future__ import annotations

from contextlib import ExitStack

from ..protocol.commands import ExamineCommand, ExamineResult, RejectionReason
from . import strategies
from .backend import VERSIONS, Backend
from .examiner import Examiner
from .findings import StudyFindings
from .strategies.search import InputSearch
from .verdicts import Rejected
from .worker_process import WorkerFailed

_FEW_INPUTS = 20
_MUTED = "What it prints, logs or writes varies by itself, so that text is not compared."


def examine(backend: Backend, command: ExamineCommand) -> ExamineResult:
    findings, is_thorough = StudyFindings.load(backend), command["is_thorough"]
    # A case set in the tests' process costs two runs of the tests.
    case_sets = findings.case_sets if is_thorough else findings.case_sets[:1]
    examiners = []
    for case_set in case_sets:
        with ExitStack() as stack:
            examiners.append(examiner := Examiner(backend, findings, case_set, is_thorough, stack))
            try:
                strategies.run(InputSearch(examiner))
            except WorkerFailed as failure:
                if failure.worker is not examiner.workers["rewrite"]:
                    raise
                reason: RejectionReason = "tests" if case_set.held_at else "invalid"
                note = f"The rewrite {failure}."
                raise Rejected("timeout" if failure.is_late else reason, note) from None
    notes = {key: note for each in examiners[::-1] for key, note in each.notes.items()}
    compared = sum(len(each.compared) for each in examiners)
    gaps = _gaps(backend, examiners, compared) if examiners and is_thorough else []
    if any(each.mutes for each in case_sets):
        gaps.append(_MUTED)
    return {
        "inputs": compared,
        "notes": [*notes.values(), *gaps],
        "assumptions": _ignored_parameters(backend),
        "coverage": None,
        "gap": None,
    }


def _ignored_parameters(backend: Backend) -> list[str]:
    """Notes or rejects ignored parameters. It runs last, since a counterexample says more."""
    found = [] if backend.request["allow_change"] else backend.ignored_parameters()
    if name := next((each.name for each in found if each.is_certain), None):
        risk = "They would differ for a caller who gives another function there."
        note = f"The original calls `{name}`, and the rewrite never does. {risk}"
        raise Rejected("behaviour", note)
    return [
        f"The rewrite ignores `{each.name}`, which the original reads. Check its other values."
        for each in found
    ]


def _gaps(backend: Backend, examiners: list[Examiner], compared: int) -> list[str]:
    """Returns notes on the statements and inputs that the comparison did not cover."""
    notes = []
    for version in VERSIONS:
        if unreached := set.intersection(*(set(each.unreached[version]) for each in examiners)):
            which = "small" if version == "original" else "compared"
            first = backend.source(version).lines[min(each.start for each in unreached) - 1].strip()
            more = f" and {len(unreached) - 1} more" if len(unreached) > 1 else ""
            notes.append(f"No {which} input reaches the {version}'s `{first[:80]}`{more}.")
    if compared < _FEW_INPUTS:
        notes.append("Its arguments could hardly be varied, so the comparison says little.")
    return notes
