"""Gives a counterexample as a test, once that has passed on the original and failed on the rewrite.

A writer proposes several, the most natural first, so it need not be sure of any.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from ..protocol.worker import GeneratorCall
from ..values import nodes
from ..values.withholding import is_withheld
from . import verdicts
from .backend import Backend, VersionName
from .drafts import FAILED, PASSED, STYLES, Draft, DraftWriter, Situation
from .examiner import Examiner, Finding
from .worker_process import WorkerFailed

_LONGEST_TEST = 5_000
_MOST_TRIED, _MOST_TRIED_IF_COSTLY = 12, 4
_COSTLY = 50_000


def printed_test(examiner: Examiner, finding: Finding, matters: Collection[str]) -> str | None:
    trial, difference = finding.trial, finding.mismatch.difference
    # What a test would see of the module's state depends on the tests that run before it.
    if not difference or difference.trail.origin.part == "state" or is_withheld(trial.case):
        return None
    if examiner.case_set.held_at or trial.before.get("uses_chance"):
        return None
    # A hash may rest on an address, which the workers have in common and a test run does not.
    names = (examiner.backend.entry_name, *(step.call.name for step in trial.case.children))
    if any(name.endswith("__hash__") for name in names):
        return None
    results = verdicts.results_of(trial.before)
    rounds = range(len(results) // len(trial.case.items))
    steps = [step for _ in rounds for step in nodes.copy(trial.case).children]
    drafts = _drafts(examiner.backend, Situation(steps, results, difference, matters))
    seconds = 1 + 3 * trial.patient_job["seconds"]

    def ending(version: VersionName, draft: Draft) -> str:
        call = GeneratorCall(source=draft.runner, size=0, seed=0, seconds=seconds)
        return examiner.runner.workers[version].generate_case(call)["error"] or ""

    with suppress(WorkerFailed):
        for draft in islice(drafts, _MOST_TRIED if trial.cost < _COSTLY else _MOST_TRIED_IF_COSTLY):
            if ending("original", draft).endswith(PASSED) and FAILED in ending("rewrite", draft):
                return draft.test
    return None


def _drafts(backend: Backend, situation: Situation) -> Iterator[Draft]:
    seen = set()
    for style in STYLES:
        # A value of an unforeseen form may cost the test, but never the rejection.
        with suppress(Exception):
            for draft in _writer(backend)(backend, situation, style).drafts():
                if len(draft.test) <= _LONGEST_TEST and draft.test not in seen:
                    seen.add(draft.test)
                    yield draft


def _writer(backend: Backend) -> type[DraftWriter]:
    if backend.request["runtime"]["language"] == "python":
        from .python.drafts import PythonDraftWriter

        return PythonDraftWriter
    from .javascript.drafts import JavaScriptDraftWriter

    return JavaScriptDraftWriter
