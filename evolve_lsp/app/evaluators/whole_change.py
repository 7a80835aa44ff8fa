"""Checks and measures a change to many definitions, and gives each of them a verdict."""

import asyncio
import random
from collections.abc import Awaitable
from dataclasses import dataclass, replace

from evolve_lsp.app.evaluators.screening import Screen
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.verdicts import Check, DefinitionCheck, Verdict
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import Discard, NothingToMeasure, OriginalFailed, Reason
from evolve_lsp.core.events import BaselineMeasured, Working
from evolve_lsp.core.measurements import Baseline, BehaviourEvidence, Gap, GapKind
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.checks.source import SourceCheck
from evolve_lsp.evaluate.comparisons import Checked, Comparisons
from evolve_lsp.evaluate.probe import Probe
from evolve_lsp.evaluate.scoring.call_figures import WORKLOAD_STEP
from evolve_lsp.evaluate.scoring.selection import ScorerSelection
from evolve_lsp.syntax.boundary import Boundary, Subject

_WORST_FIRST = (Verdict.REJECTED, Verdict.INCONCLUSIVE, Verdict.NO_GAIN, Verdict.BETTER)
_Outcome = Checked | Discard


@dataclass
class WholeChangeJudge:
    plan: Plan
    changes: ChangeSet
    boundary: Boundary
    comparisons: Comparisons
    screen: Screen
    rng: random.Random

    def __post_init__(self) -> None:
        self._metric = self.plan.job.metric
        self._emit = self.screen.emit
        allow_cache = self.comparisons.allowances.cache
        self._source = SourceCheck(self.plan.snapshot, self.plan.scope, allow_cache=allow_cache)

    async def verdict(self) -> Check:
        with self.screen.failures(ChangeSet()):
            await self._prepare()
        self.screen.explain()
        subjects = self.boundary.subjects
        if isinstance(broken := await self._outcome(self._compile()), Discard):
            return Check(self._metric, discard=broken, targets=())
        compared = {each: await self._outcome(self._compare(each)) for each in subjects}
        tested = await self._outcome(self._test())
        outcomes = [tested, *compared.values(), Checked.of_open_ends(self.boundary.open_ends)]
        sound = [each for each in outcomes if isinstance(each, Checked)]
        whole = Checked.joined(sound).allowing(self.comparisons.allowances)
        # A counterexample says more than a failed test.
        fault = next(
            (each for each in outcomes[1:] + outcomes[:1] if isinstance(each, Discard)), None
        )
        if self.plan.job.bench and not fault:
            top = await self._measured(self.plan.target, None, whole)
            checks = {each: self._beside(top, found) for each, found in compared.items()}
        else:
            checks = {
                each: await self._alone(each, found, tested) for each, found in compared.items()
            }
            top = Check(self._metric, discard=fault) if fault else self._summed_up(whole, checks)
        return replace(
            top,
            inputs_compared=whole.inputs,
            targets=_by_definition(checks, not self.plan.job.bench or bool(fault)),
        )

    async def _prepare(self) -> None:
        gate, target = self.comparisons.gate, self.plan.target
        await self.comparisons.workspace.compile_error(
            ChangeSet({target.path: self.plan.source.text})
        )
        if gate:
            await gate.prepare(target, narrows=False)

    async def _outcome(self, check: Awaitable[Checked]) -> _Outcome:
        try:
            with self.screen.failures(self.changes):
                return await check
        except OriginalFailed as failure:
            return Checked(BehaviourEvidence(gap=Gap(failure.note, WORKLOAD_STEP)))
        except Discard as discard:
            return discard

    async def _compile(self) -> Checked:
        workspace, sources = self.comparisons.workspace, self.plan.scope.sources
        if not workspace.toolchain.builds and (
            problem := await workspace.compile_error(self.changes, list(sources))
        ):
            raise Discard(Reason.INVALID, f"It does not compile: {problem}")
        return Checked()

    async def _compare(self, subject: Subject) -> Checked:
        found = await self.comparisons.study(subject)
        paths = {subject.target.path, *(each.path for each in subject.covers)}
        for targets in self._source.changed_by_file(self.changes):
            if targets[0].path in paths:
                check = self._source.check_guard
                await asyncio.to_thread(check, targets, self.changes, is_probed=bool(found.probe))
        checked = await self.comparisons.compare(subject, self.changes, thorough=True)
        return checked.allowing(self.comparisons.allowances)

    async def _test(self) -> Checked:
        if not (gate := self.comparisons.gate):
            return Checked(notes=("No tests were found.",))
        self._emit(Working("Running the tests"))
        return Checked(evidence=(await gate.check(self.changes, whole=True),), notes=gate.caveats)

    async def _alone(self, subject: Subject, found: _Outcome, tested: _Outcome) -> Check:
        """Gives a definition its verdict by the time of its own calls."""
        if isinstance(found, Discard):
            return Check(self._metric, discard=found)
        if isinstance(tested, Discard):
            gap = Gap("No difference was found, but the tests fail.", "Make them pass.")
            return self._unmeasured(replace(found, behaviour=replace(found.behaviour, gap=gap)))
        probe = (await self.comparisons.study(subject)).probe
        return await self._measured(subject.target, probe, found, uses_bench=False)

    async def _measured(
        self, target: Target, probe: Probe | None, checked: Checked, *, uses_bench: bool = True
    ) -> Check:
        job = self.plan.job if uses_bench else replace(self.plan.job, bench=None)
        scope, workspace = replace(self.plan.scope, targets=(target,)), self.comparisons.workspace
        try:
            with self.screen.failures(self.changes):
                selection = ScorerSelection(workspace, scope, job, None, self.rng, self._emit)
                scorer = (await selection.choose(probe)).scorer
                summary = (await scorer.prepare()).summary
                if uses_bench:
                    baseline = Baseline(self._metric, 1.0, summary, workspace.digest)
                    self._emit(BaselineMeasured(self.screen.baseline(baseline)))
                self._emit(Working(f"Measuring {job.bench or target.name}"))
                measured = await scorer.measure(self.changes, thorough=True)
        except NothingToMeasure as lack:
            return replace(self._unmeasured(checked), unmeasured=lack)
        except OriginalFailed as failure:
            gap = checked.behaviour.gap or Gap(failure.note, WORKLOAD_STEP, GapKind.NO_WORKLOAD)
            return self._unmeasured(replace(checked, behaviour=replace(checked.behaviour, gap=gap)))
        except Discard as discard:
            return Check(self._metric, discard=discard)
        measured = self.screen.measurement(checked.with_measurement(measured, ()))
        return Check(self._metric, checked.inputs, measured, behaviour=measured.behaviour)

    def _unmeasured(self, checked: Checked) -> Check:
        behaviour = self.screen.behaviour(checked.behaviour)
        return Check(self._metric, checked.inputs, behaviour=behaviour)

    def _beside(self, top: Check, found: _Outcome) -> Check:
        """Gives a definition its own evidence, with the whole command's gain."""
        assert isinstance(found, Checked)
        if not top.measurement:
            gap = found.behaviour.gap or Gap(
                "The command gave no gain to report.", "See why above."
            )
            return self._unmeasured(replace(found, behaviour=replace(found.behaviour, gap=gap)))
        timing = top.behaviour.gap
        timing = timing if timing and timing.kind is not GapKind.UNTESTED else None
        bare = replace(
            top.measurement, notes=(), evidence=(), behaviour=BehaviourEvidence(gap=timing)
        )
        measured = self.screen.measurement(found.with_measurement(bare, ()))
        return Check(self._metric, found.inputs, measured, behaviour=measured.behaviour)

    def _summed_up(self, whole: Checked, checks: dict[Subject, Check]) -> Check:
        """With no command to time, a change is better if some definition is, and none is slower."""
        if rejected := next((each for each in checks.values() if each.discard), None):
            return Check(self._metric, discard=rejected.discard)
        scores = {s.target.name: c.measurement.score for s, c in checks.items() if c.measurement}
        is_better = any(each.verdict is Verdict.BETTER for each in checks.values())
        gaps = [each.gap for each in checks.values() if each.gap and not is_better]
        gap = next(map(_as_gap, gaps), None)
        if is_better and (
            slower := [name for name, score in scores.items() if score.high < 1 / 1.1]
        ):
            reason = f"Some definitions are faster, but {', '.join(slower)} is slower."
            gap = Gap(reason, "Give a `bench` command, to weigh them.", GapKind.TRADE_OFF)
        timed = [one for each in checks.values() for one in each.behaviour.assumptions]
        behaviour = self.screen.behaviour(whole.behaviour)
        assumptions = tuple(dict.fromkeys([*behaviour.assumptions, *timed]))
        behaviour = replace(behaviour, assumptions=assumptions, gap=behaviour.gap or gap)
        remark = "No `bench` was given, so each definition was timed on its own calls."
        return Check(self._metric, behaviour=behaviour, remark=remark, has_gain_in_parts=is_better)


def _as_gap(lack: Gap | NothingToMeasure) -> Gap:
    return lack if isinstance(lack, Gap) else Gap(lack.reason, lack.next_step, GapKind.NO_WORKLOAD)


def _by_definition(
    checks: dict[Subject, Check], is_timed_alone: bool
) -> tuple[DefinitionCheck, ...]:
    """Gives each changed part the worst verdict of the definitions that it was compared by."""
    through: dict[str, list[Subject]] = {}
    for subject in checks:
        for each in subject.covers:
            if each.part.kind != "import" and each.part.name:
                through.setdefault(f"{each.path}::{each.part.name}", []).append(subject)
    return tuple(
        DefinitionCheck(
            label,
            tuple(each.target.label for each in subjects),
            min(
                (checks[each] for each in subjects), key=lambda one: _WORST_FIRST.index(one.verdict)
            ),
            is_timed_alone,
        )
        for label, subjects in through.items()
    )
