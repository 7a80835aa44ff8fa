"""Puts one rewrite through the checks and the measurement of a run, with no model and no store."""

import asyncio
import os
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import PurePosixPath

from evolve_lsp.app.evaluators import open_evaluator
from evolve_lsp.app.present import results
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.core import wording
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput, Discard, NothingToMeasure, OriginalFailed, Reason
from evolve_lsp.core.events import BaselineMeasured, Emit, Event, Warned
from evolve_lsp.core.git import git
from evolve_lsp.core.measurements import BehaviourEvidence, Gap, GapKind, Measurement, Metric
from evolve_lsp.core.privacy.placeholders import check_unmasked
from evolve_lsp.core.protocols import Evaluator
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.scoring.call_figures import WORKLOAD_STEP
from evolve_lsp.syntax.context import Context, gather
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import fingerprint, verbatim

_SAME_CODE = "The rewrite is the same code as the original."


class Verdict(StrEnum):
    BETTER = "better"
    NO_GAIN = "no-gain"
    REJECTED = "rejected"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Check:
    metric: Metric
    inputs_compared: int = 0
    measurement: Measurement | None = None
    discard: Discard | None = None
    warnings: tuple[str, ...] = ()
    behaviour: BehaviourEvidence = field(default_factory=BehaviourEvidence)
    unmeasured: NothingToMeasure | None = None

    @property
    def gap(self) -> Gap | NothingToMeasure | None:
        """What makes the verdict inconclusive."""
        return self.behaviour.gap or self.unmeasured

    @property
    def _gap_kind(self) -> GapKind | None:
        if gap := self.behaviour.gap:
            return gap.kind
        return GapKind.NO_WORKLOAD if self.unmeasured else None

    @property
    def headline(self) -> str:
        reason = f" ({self.discard.reason})" if self.discard else ""
        return wording.qualified(f"{self.verdict}{reason}", self.behaviour)

    @property
    def verdict(self) -> Verdict:
        if self.discard:
            return Verdict.REJECTED
        if self.gap:
            return Verdict.INCONCLUSIVE
        return Verdict.BETTER if self.measurement and self.measurement.is_gain else Verdict.NO_GAIN

    @property
    def notes(self) -> tuple[str, ...]:
        if self.measurement:
            return self.measurement.notes
        if self.discard:
            return (self.discard.note,)
        return () if self.gap else (_SAME_CODE,)

    def json(self) -> results.Json:
        measured, discard, gap = self.measurement, self.discard, self.gap
        return {
            "format": results.FORMAT,
            "verdict": self.verdict,
            "headline": self.headline,
            "reason": discard.reason if discard else gap.reason if gap else None,
            "next_step": gap.next_step if gap else None,
            "gap": self._gap_kind,
            "speedup": measured and results.speedup_json(self.metric, measured.score),
            **results.curve_json(measured.curve if measured else ()),
            **results.behaviour_json(self.behaviour),
            "counterexample": discard and discard.counterexample,
            "test": discard and discard.test,
            "inputs_compared": self.inputs_compared,
            "notes": list(self.notes),
            "metric": self.metric,
            "score": measured and measured.score.value,
            "baseline_score": measured and measured.baseline_score,
            "evidence": list(measured.evidence if measured else ()),
            "warnings": [each for each in self.warnings if each not in self.notes],
        }


async def at_revision(
    snapshot: Snapshot, target: Target, ref: str
) -> tuple[Snapshot, Target, list[str]]:
    """Puts the target's file back to `ref`, and lists the other source files that changed since."""
    root, path = snapshot.root, target.path
    commit = await git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if commit is None:
        raise BadInput(f"git knows no commit {ref} in {root}. Give a branch, a tag or HEAD~1, say.")
    data = await git(root, "cat-file", "blob", f"{commit.decode().strip()}:./{path}")
    if data is None:
        remedy = "Give its earlier version with --candidate instead."
        raise BadInput(f"{path} is not in {ref}. {remedy}")
    source = Source.from_disk(data, root / path)
    namesakes = Outline(path, source.text).named(target.name)
    if not namesakes:
        raise BadInput(f"{path} has no {target.name} at {ref}. Give a revision that has it.")
    earlier = namesakes[min(target.ordinal, len(namesakes) - 1)]
    pattern = f"*{PurePosixPath(path).suffix}"
    listing = await git(root, "diff", "--name-only", "--relative", "-z", ref, "--", pattern)
    changed = [one for one in os.fsdecode(listing or b"").split("\0")[:-1] if one != path]
    return snapshot.holding(path, source), earlier, changed


async def check_rewrite(
    plan: Plan, rewrite: Source, emit: Emit, changed: list[str] | None = None
) -> Check:
    """Checks and measures a rewrite: the whole file, or the target with what it adds.

    With `changed`, it is the work tree's file, and those are the others that changed with it.
    """
    original, target, metric = plan.source.text, plan.target, plan.job.metric
    if metric is Metric.JUDGE:
        raise BadInput("`check` asks no model, so `metric` must be time or memory.")
    told: list[str] = []

    def report(event: Event) -> None:
        if isinstance(event, Warned):
            told.append(event.message)
        emit(event)

    for warning in (*plan.warnings, *_unchecked(changed or [])):
        report(Warned(warning))
    privacy = await survey_privacy(plan.snapshot, target.path, plan.settings)
    context = await asyncio.to_thread(gather, plan.snapshot, target)
    try:
        _check_dependencies(context, changed or [])
        check_unmasked(rewrite.text, original, "Copy the real text from the file.")
        text = verbatim(original, target, rewrite.text, is_file=changed is not None)
    except Discard as discard:
        return Check(metric, discard=discard, warnings=tuple(told))
    if fingerprint(text, target) == fingerprint(original, target):
        return Check(metric, warnings=tuple(told))
    async with open_evaluator(plan, context, privacy, report) as evaluator:
        found = await judged(evaluator, metric, ChangeSet({target.path: text}), report)
        return replace(found, inputs_compared=evaluator.inputs_compared, warnings=tuple(told))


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
        gap = Gap(failure.note, WORKLOAD_STEP, GapKind.NO_WORKLOAD)
        return Check(metric, behaviour=BehaviourEvidence(gap=gap))
    except Discard as discard:
        return Check(metric, discard=discard)
    return Check(metric, measurement=measured, behaviour=measured.behaviour)


def _unchecked(changed: list[str]) -> list[str]:
    names = ", ".join(changed[:3]) + (f" and {len(changed) - 3} more" if changed[3:] else "")
    return [f"The changes in {names} apply to both versions, and are not checked."] * bool(changed)


def _check_dependencies(context: Context, changed: list[str]) -> None:
    """Refuses a changed helper: the original would run on it too, and hide its faults."""
    for piece in (*context.pieces, *context.left_out):
        if piece.path in changed and piece.role in ("constant", "type", "helper"):
            raise Discard(
                Reason.INVALID,
                f"{piece.path} changed too, and the target depends on it. Check one change at a "
                "time, or give the target alone with --candidate.",
            )
