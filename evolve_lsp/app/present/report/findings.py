"""What a report says, whatever its format. All of it is plain text."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from evolve_lsp.app.apply import presence
from evolve_lsp.app.present import results, suite_results
from evolve_lsp.app.present.report.reproduction import Reproduction, reproduction
from evolve_lsp.core import wording
from evolve_lsp.core.changes import FileChange
from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.measurements import BehaviourEvidence, GapKind, Metric, SizePoint
from evolve_lsp.core.records import Best, RunRecord
from evolve_lsp.core.target import Target
from evolve_lsp.search import ancestry
from evolve_lsp.search.ranking import score_of
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.reader import RunReader
from evolve_lsp.syntax.change_sets import changed_targets

_ALWAYS_UNCHECKED = (
    "Inputs other than those that were tried. The checks are evidence, not proof.",
    "Threads, other interpreters and other platforms, unless the tests cover them.",
)
_EXACT = "the same in every measurement"
_CONFIRMED = "checked and scored afresh after the search chose it"
_INCONCLUSIVE = "which is not confirmed, since its evidence is inconclusive"
_GAIN_UNCHECKED = "The gain. It is the search's quick score, and was not measured again."
_UNCHECKED_OF_TEXTS = ("Tasks unlike the suite's, and other agents and models.",)


@dataclass(frozen=True)
class ReportedChange:
    """The rewrite that the report is about: the one that the file holds, else the first offer."""

    number: int
    is_confirmed: bool
    standing: str
    """Why the report is about this rewrite, as the end of a sentence that names it."""
    gain: str
    precision: str
    """How sure the gain is."""
    steps: list[str]
    checked: list[str]
    unchecked: list[str]
    notes: list[str]
    behaviour: BehaviourEvidence = field(default_factory=BehaviourEvidence)
    curve: tuple[SizePoint, ...] = ()
    targets: tuple[Target, ...] = ()
    """The definitions that it rewrites."""

    @property
    def headline(self) -> str:
        standing = "" if self.is_confirmed else " (unconfirmed)"
        return wording.qualified(self.gain, self.behaviour) + standing

    @property
    def gap(self) -> list[str]:
        """What the evidence lacks, and the step that would mend that."""
        gap = self.behaviour.gap or self.behaviour.accepted_gap
        return [gap.reason, gap.next_step] if gap else []

    @property
    def gap_label(self) -> str:
        gap = self.behaviour.gap
        return wording.GAP_LABELS[gap.kind if gap else GapKind.UNTESTED]


@dataclass(frozen=True)
class Findings:
    record: RunRecord
    files: dict[int, list[FileChange]]
    """What each candidate makes of the scope's files, by iteration."""
    change: ReportedChange | None
    reproduction: Reproduction | None

    @property
    def warnings(self) -> list[str]:
        told = self.change.unchecked if self.change else []
        return [warning for warning in self.record.warnings if warning not in told]

    @property
    def passed_over(self) -> list[str]:
        """What there is to say of an unconfirmed leader that the report is not about."""
        leader = self.record.unconfirmed
        if leader is None or (self.change and self.change.number == leader.iteration):
            return []
        text = results.unconfirmed_text(self.record, leader)
        return [
            f"{text[0].upper()}{text[1:]}.",
            *wording.caution_lines(leader.measurement.behaviour),
        ]

    @property
    def hints(self) -> list[str]:
        return results.hints(self.record)

    @property
    def facts(self) -> dict[str, str]:
        record, job = self.record, self.record.job
        without_tests = None if job.suite or job.task else "none found"
        rows = {
            "Goal": job.goal,
            "Baseline": record.baseline and record.baseline.summary,
            "Tests": f"`{job.test}`" if job.test else without_tests,
            "Task": job.task and f"`{job.task}`",
            "Trial": job.trial and f"`{job.trial}`",
            **suite_results.facts(record),
            "Eval": job.eval and f"`{job.eval}`",
            "Bench": job.bench and f"`{job.bench}`",
            "Models": ", ".join(dict.fromkeys(one.model for one in record.iterations)),
            "Search": results.state_text(record),
            "Cost": results.full_cost_text(record),
        }
        return {name: value for name, value in rows.items() if value}


async def gather(record: RunRecord) -> Findings:
    record = await asyncio.to_thread(presence.observe, record)
    with RunReader(RunFolder(record.folder)) as reader:
        scope, last_applied = reader.scope(), reader.record().applied
        numbers = [one.number for one in record.iterations if one.fingerprint]
        changes = {number: reader.changes(number) for number in (0, *numbers)}
    files = {
        number: [file for file in scope.files(changes[number]) if file.is_changed]
        for number in numbers
    }
    if record.applied and not record.offer(record.applied):
        iteration = record.iterations[record.applied - 1]
        changes_of = changes.__getitem__
        held = ancestry.surviving_steps(record.iterations, iteration.number, scope, changes_of)
        change = _unmeasured_change(
            record, iteration, held, is_checked=record.applied == last_applied
        )
    elif record.offers:
        change = _offered_change(record, record.offer(record.applied) or record.offers[0])
    else:
        return Findings(record, files, None, None)
    change = replace(change, targets=tuple(changed_targets(scope, changes[change.number])))
    how = await reproduction(record, change.number, scope.files(changes[change.number]))
    return Findings(record, files, change, how)


def _offered_change(record: RunRecord, leader: Best) -> ReportedChange:
    measured, is_confirmed = leader.measurement, leader is record.best
    interval = wording.interval(record.metric, measured.score)
    before = None if record.metric.is_ratio else f"up from {measured.baseline_score:.6g}"
    before = "on held-out tasks" if record.suite else before
    caveats = _caveats(record, [leader])
    precision = ", ".join(filter(None, [None if is_confirmed else "unconfirmed", before, interval]))
    return ReportedChange(
        leader.iteration,
        is_confirmed=is_confirmed,
        standing=_CONFIRMED if is_confirmed else _INCONCLUSIVE,
        gain=wording.gain(record.metric, measured.score),
        precision=wording.qualified(precision or _EXACT, measured.behaviour),
        steps=results.strategy(record, leader),
        checked=list(measured.evidence),
        unchecked=[*caveats, _unmeasured(record), *_never_checked(record)],
        notes=[note for note in measured.notes if note not in caveats],
        behaviour=measured.behaviour,
        curve=measured.curve,
    )


def _unmeasured_change(
    record: RunRecord, iteration: Iteration, held: tuple[int, ...], *, is_checked: bool
) -> ReportedChange:
    """Describes an applied rewrite that was not offered. A pasted one had no full check."""
    checks = "the run's checks in full when it was applied" if is_checked else "the search's checks"
    # The check before an apply keeps its findings as warnings that start with the iteration.
    found = [one for one in record.warnings if one.startswith(f"Iteration {iteration.number} ")]
    change = ReportedChange(
        iteration.number,
        is_confirmed=False,
        standing="which was applied although it is not the confirmed best",
        gain=wording.gain(record.metric, score_of(iteration)),
        precision="unconfirmed",
        steps=[record.iterations[number - 1].summary for number in held],
        checked=[f"It passed {checks}."],
        unchecked=[
            _GAIN_UNCHECKED,
            *found,
            *_caveats(record, record.offers),
            *_never_checked(record),
        ],
        notes=[iteration.note] if iteration.note else [],
    )
    final = suite_results.final_of(record, iteration.number)
    if not (final and final.held_out):
        return change
    return replace(
        change,
        gain=wording.gain(record.metric, final.held_out.gain),
        precision="on held-out tasks, unconfirmed",
        checked=wording.both_gains(final),
        unchecked=change.unchecked[1:],
        notes=list(final.notes),
    )


def _caveats(record: RunRecord, leaders: Iterable[Best]) -> list[str]:
    """The checks that could not be made: the warnings that a result repeats, and no others."""
    notes = {note for leader in leaders for note in leader.measurement.notes}
    return [warning for warning in record.warnings if warning in notes]


def _never_checked(record: RunRecord) -> tuple[str, ...]:
    return _UNCHECKED_OF_TEXTS if record.suite else _ALWAYS_UNCHECKED


def _unmeasured(record: RunRecord) -> str:
    if record.suite:
        return "Any cost that the trials do not score."
    if record.metric is Metric.JUDGE:
        return "Speed and memory. Nothing was measured."
    if record.job.eval or record.job.bench:
        return "Any cost that the scoring command does not measure."
    return "The gain on your real data. It was measured on one machine, on the inputs named here."
