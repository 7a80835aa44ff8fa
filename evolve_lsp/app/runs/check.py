"""Puts one rewrite through the checks and the measurement of a run, with no model and no store."""

from collections.abc import Callable
from dataclasses import replace

from evolve_lsp.app.evaluators import open_evaluator
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.revision import Revision
from evolve_lsp.app.runs.survey import Survey, surveyed, with_profile
from evolve_lsp.app.runs.verdicts import Check
from evolve_lsp.core import units
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import (
    BadInput,
    Discard,
    NothingToMeasure,
    OriginalFailed,
    ProbeCrashed,
    Reason,
    RunFailed,
    TestsFail,
)
from evolve_lsp.core.events import BaselineMeasured, Emit, Event, Warned
from evolve_lsp.core.measurements import BehaviourEvidence, Gap, GapKind, Metric
from evolve_lsp.core.privacy.placeholders import check_unmasked
from evolve_lsp.core.protocols import Evaluator
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.scoring.call_figures import WORKLOAD_STEP
from evolve_lsp.syntax import change_sets
from evolve_lsp.syntax.differences import is_narrow
from evolve_lsp.syntax.languages import for_path
from evolve_lsp.syntax.notes import BesideTarget
from evolve_lsp.syntax.splice import verbatim

Planner = Callable[[Snapshot, Target], Plan]
"""Plans a check with the user's settings. A front end may show the plan, or refuse it."""


class WarningLog:
    """Passes events on, and keeps the warnings for the result."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self.told: list[str] = []

    def __call__(self, event: Event) -> None:
        if isinstance(event, Warned):
            if event.message in self.told:
                return
            self.told.append(event.message)
        self._emit(event)


async def check_rewrite(plan: Plan, rewrite: Source, emit: Emit) -> Check:
    """Checks and measures a rewrite: the whole file, or the definitions that it changes or adds."""
    return await _check(plan, lambda survey: _read(survey, rewrite.text), WarningLog(emit))


async def check_target_against(
    revision: Revision, target: Target, planner: Planner, bench: str | None, emit: Emit
) -> Check:
    """Checks what has become of a target and its scope since a revision. Other code stays there."""
    earlier, log = revision.earlier(target), WarningLog(emit)
    added = {path for path, old in revision.before.items() if old is None} - revision.tests
    as_now = (added | revision.workload(bench)) - {target.path}

    def read(survey: Survey) -> ChangeSet:
        scope = survey.plan.scope
        changed = {path for path in revision.before if for_path(path)} - as_now - revision.tests
        _check_dependencies(survey, changed - scope.sources.keys())
        if left := sorted(changed - scope.sources.keys()):
            log(Warned(f"The changes in {units.listed(left)} are left out, and not checked."))
        own = revision.changes(changed.intersection(scope.sources) - {target.path}).files
        text = revision.snapshot.read(target.path).text
        changes = _read(survey, text, is_file=True)
        changes = ChangeSet({**changes.files, **own})
        if own:
            survey.bounds.check(changes)
        return changes

    def plan(paths: set[str]) -> Plan:
        snapshot = revision.original(paths)
        return planner(snapshot.holding(target.path, snapshot.read(target.path)), earlier)

    tests = revision.tests - {target.path}
    try:
        return await _check(replace(plan(as_now | tests), needs_every_test=bool(tests)), read, log)
    except TestsFail:
        if not tests:
            raise
        log(Warned(f"Today's tests fail on {revision.ref}, so that revision's own are used."))
        return await _check(plan(as_now), read, log)


async def _check(plan: Plan, read: Callable[[Survey], ChangeSet], log: WarningLog) -> Check:
    metric = plan.job.metric
    if metric is Metric.JUDGE:
        raise BadInput("`check` asks no model, so `metric` must be time or memory.")
    for warning in plan.warnings:
        log(Warned(warning))
    survey = await surveyed(await with_profile(plan, log))
    plan, scope = survey.plan, survey.plan.scope
    try:
        changes = read(survey)
    except Discard as discard:
        return Check(metric, discard=discard, warnings=tuple(log.told))
    if change_sets.fingerprint(scope, changes) == change_sets.fingerprint(scope, ChangeSet()):
        return Check(metric, warnings=tuple(log.told))
    async with open_evaluator(plan, survey.context, survey.privacy, log) as evaluator:
        found = await judged(evaluator, metric, changes, log)
        inputs = evaluator.inputs_compared
        return replace(found, inputs_compared=inputs, warnings=tuple(log.told), share=plan.share)


def _read(survey: Survey, code: bytes, *, is_file: bool = False) -> ChangeSet:
    """Reads code that will be merged as it is written. Raises `Discard`."""
    scope, bounds, target = survey.plan.scope, survey.bounds, survey.plan.target
    original = scope.original(target.path)
    check_unmasked(code, original, "Copy the real text from the file.")
    try:
        return ChangeSet({target.path: verbatim(original, target, code, is_file=is_file)})
    except Discard as refusal:
        if not bounds.is_wide:
            raise
        try:
            changes = change_sets.as_written(scope, code, is_file=is_file)
        except Discard as other:
            raise other if isinstance(other, BesideTarget) else refusal from None
        if is_narrow(scope, changes):
            raise
    bounds.check(changes)
    return changes


async def judged(evaluator: Evaluator, metric: Metric, changes: ChangeSet, emit: Emit) -> Check:
    """A rewrite that cannot be measured may still be shown to be wrong."""
    try:
        try:
            emit(BaselineMeasured(await evaluator.prepare()))
        except NothingToMeasure as lack:
            behaviour = await evaluator.check_behaviour(changes)
            return Check(metric, behaviour=behaviour, unmeasured=lack)
        measured = await evaluator.confirm(changes)
    except OriginalFailed as failure:
        return unmeasurable(metric, failure)
    except Discard as discard:
        return Check(metric, discard=discard)
    return Check(metric, measurement=measured, behaviour=measured.behaviour)


def unmeasurable(metric: Metric, failure: OriginalFailed) -> Check:
    if isinstance(failure, ProbeCrashed):
        raise RunFailed(failure.note)
    gap = Gap(failure.note, WORKLOAD_STEP, GapKind.NO_WORKLOAD)
    return Check(metric, behaviour=BehaviourEvidence(gap=gap))


def _check_dependencies(survey: Survey, changed: set[str]) -> None:
    """Refuses a changed helper outside the scope, since the target may need that change."""
    for piece in (*survey.context.pieces, *survey.context.left_out):
        if piece.path in changed and piece.role in ("constant", "type", "helper"):
            raise Discard(
                Reason.INVALID,
                f"{piece.path} changed too, and the target depends on it. Leave out the target "
                "to have the whole change checked, or give the target alone with --candidate.",
            )
