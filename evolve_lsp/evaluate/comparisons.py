"""Compares the two versions of each definition at the boundary of a change."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field, replace

from evolve_lsp.core import units, wording
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.events import Emit, Working
from evolve_lsp.core.measurements import (
    BehaviourCheck,
    BehaviourEvidence,
    ChangeCoverage,
    Gap,
    Measurement,
)
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import one_line, printable
from evolve_lsp.evaluate.checks.gate import Gate
from evolve_lsp.evaluate.probe import Allowances, Probe
from evolve_lsp.probes.protocol.commands import ExamineResult, GeneratorSource
from evolve_lsp.syntax.boundary import Subject
from evolve_lsp.workspace.workspace import Workspace

NO_PROBE = "in this language a rewrite's answers are not compared with the original's"


@dataclass(frozen=True)
class Checked:
    """What a rewrite's checks found, short of a fault."""

    behaviour: BehaviourEvidence = field(default_factory=BehaviourEvidence)
    evidence: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    inputs: int = 0

    @classmethod
    def of(cls, report: ExamineResult, origin: str, lead: str = "") -> "Checked":
        """Words a comparison. `lead` names its subject, where there are several."""
        counts, found = report["coverage"], report["gap"]
        coverage = ChangeCoverage(**counts) if counts else None
        gap = Gap(printable(found["reason"]), printable(found["next_step"])) if found else None
        inputs = units.count(report["inputs"], "input")
        exception = ", except where an assumption says so" * bool(report["assumptions"])
        limit = " They do not test the whole change." * bool(gap)
        lines = [f"No difference on {inputs}: {origin}, varied and scaled up{exception}.{limit}"]
        lines += [wording.coverage(coverage)] if coverage else []
        assumptions = tuple(one_line(each, 400) for each in report["assumptions"])
        return cls(
            BehaviourEvidence(BehaviourCheck.COMPARISON, assumptions, coverage, gap),
            tuple(lead + line for line in lines),
            tuple(one_line(note, 400) for note in report["notes"]),
            report["inputs"],
        )

    @classmethod
    def of_open_ends(cls, sentences: Sequence[str]) -> "Checked":
        if not sentences:
            return cls()
        reason = f"{' '.join(sentences[:3])} What that does was not compared."
        return cls(BehaviourEvidence(gap=Gap(reason, "Review that part, or leave it out.")))

    @classmethod
    def joined(cls, parts: Sequence["Checked"]) -> "Checked":
        return cls(
            joined_behaviour([each.behaviour for each in parts]),
            tuple(line for each in parts for line in each.evidence),
            tuple(dict.fromkeys(note for each in parts for note in each.notes)),
            sum(each.inputs for each in parts),
        )

    def with_measurement(self, measured: Measurement, caveats: Sequence[str]) -> Measurement:
        compared, timed = self.behaviour, measured.behaviour
        assumptions, gap = compared.assumptions + timed.assumptions, compared.gap or timed.gap
        second_gap = [timed.gap.reason] if compared.gap and timed.gap else []
        return replace(
            measured,
            notes=(*caveats, *self.notes, *second_gap, *measured.notes),
            evidence=self.evidence + measured.evidence,
            behaviour=replace(compared, assumptions=assumptions, gap=gap),
        )

    def allowing(self, allowances: Allowances) -> "Checked":
        found = self.behaviour
        if not (found.gap and allowances.untested):
            return self
        return replace(self, behaviour=replace(found, gap=None, accepted_gap=found.gap))


def joined_behaviour(parts: Sequence[BehaviourEvidence]) -> BehaviourEvidence:
    """The evidence for a change whose parts were checked apart. It is as weak as the weakest."""
    checks = [each.checked_by for each in parts if each.checked_by]
    counts = [astuple(each.coverage) for each in parts if each.coverage]
    return BehaviourEvidence(
        max(checks, key=list(BehaviourCheck).index, default=BehaviourCheck.TESTS),
        tuple(dict.fromkeys(one for each in parts for one in each.assumptions)),
        ChangeCoverage(*map(sum, zip(*counts, strict=True))) if counts else None,
        next((each.gap for each in parts if each.gap), None),
        next((each.accepted_gap for each in parts if each.accepted_gap), None),
    )


@dataclass(frozen=True)
class Studied:
    """How one definition of the original can be checked."""

    probe: Probe | None
    uncompared: str | None
    """Why its behaviour cannot be compared."""
    untested: str | None
    """Why the tests cannot judge it either."""


@dataclass
class Comparisons:
    workspace: Workspace
    gate: Gate | None
    bench: str | None
    allowances: Allowances
    open_probe: Callable[[Target, frozenset[str]], Probe | None]
    emit: Emit
    studied: dict[tuple[Target, frozenset[str]], Studied] = field(default_factory=dict)
    """Each definition's study, by the classes whose recorded objects it leaves out."""
    _studying: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def record_and_study(
        self, probe: Probe, test: str | None, generator: GeneratorSource | None = None
    ) -> None:
        """Studies the calls of a probe's target that the test command and the bench make."""
        workspace = self.workspace
        async with workspace.lock_for_tests():
            if test and self.gate:
                await probe.record(test, self.gate.limits)
            if self.bench:
                await probe.record_program(self.bench, workspace.baseline_limits)
        async with workspace.lock_for_probe():
            await probe.study(generator)

    def why_uncompared(self, probe: Probe) -> str | None:
        findings, name = probe.findings, probe.scope.target.name
        if self.allowances.change:
            return "behaviour is not compared, because of `allow-change`"
        if findings["obstacle"]:
            return f"the behaviour of {name} cannot be compared ({findings['obstacle']})"
        if not findings["is_steady"]:
            cause = "time, randomness or I/O"
            return f"the original disagrees with itself ({cause}), so behaviour cannot be compared"
        return None

    async def study(self, subject: Subject) -> Studied:
        key = (subject.target, subject.reshaped)
        async with self._studying:
            if key not in self.studied:
                self.studied[key] = await self._study(*key)
        return self.studied[key]

    async def _study(self, target: Target, reshaped: frozenset[str]) -> Studied:
        uncompared: str | None = NO_PROBE
        if probe := self.open_probe(target, reshaped):
            self.emit(Working(f"Recording and studying the calls of {target.name}"))
            await probe.install()
            test = (await self.gate.whole_suite()).command if self.gate else None
            await self.record_and_study(probe, test)
            if not (uncompared := self.why_uncompared(probe)):
                return Studied(probe, None, None)
        untested = await self.gate.why_untested(target) if self.gate else "No tests were found"
        return Studied(probe, uncompared, untested)

    async def compare(
        self, subject: Subject, changes: ChangeSet, *, thorough: bool, suggested: Sequence[str] = ()
    ) -> Checked:
        """Raises `Discard` if the two versions of the subject differ."""
        name = subject.target.name
        found = await self.study(subject)
        if probe := found.probe:
            self.emit(Working(f"Comparing the two versions of {name}"))
            async with self.workspace.lock_for_probe():
                report = await probe.examine(
                    changes, subject.covers, thorough=thorough, suggested=suggested
                )
            if not found.uncompared:
                return Checked.of(report, probe.findings["origin"], f"{name}: ")
        if not found.untested:
            note = f"Only the tests check {name}, since {found.uncompared}."
            return Checked(BehaviourEvidence(BehaviourCheck.TESTS), notes=(note,))
        gap = Gap(f"{found.untested}, and {found.uncompared}.", f"Add a test that calls {name}.")
        return Checked(BehaviourEvidence(BehaviourCheck.NOTHING, gap=gap))
