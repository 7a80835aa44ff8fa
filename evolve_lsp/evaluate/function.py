"""Evaluates rewrites of a function or class, cheapest check first."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import BadInput, Discard, OriginalFailed, Reason
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.measurements import (
    Baseline,
    BehaviourCheck,
    BehaviourEvidence,
    Measurement,
)
from evolve_lsp.core.profiles import percent
from evolve_lsp.core.protocols import Evaluator, OnEarlyBaseline
from evolve_lsp.core.text import one_line
from evolve_lsp.evaluate import caveats
from evolve_lsp.evaluate.checks.gate import Gate
from evolve_lsp.evaluate.checks.source import SourceCheck
from evolve_lsp.evaluate.comparisons import NO_PROBE, Checked, Comparisons, Studied
from evolve_lsp.evaluate.formatting import Formatting
from evolve_lsp.evaluate.probe import Allowances, Probe
from evolve_lsp.evaluate.scoring import briefing
from evolve_lsp.evaluate.scoring.calls import CallScorer
from evolve_lsp.evaluate.scoring.scorer import Scorer
from evolve_lsp.evaluate.scoring.selection import ScorerSelection, Scoring
from evolve_lsp.probes.protocol.commands import (
    GeneratorSource,
)
from evolve_lsp.syntax.boundary import Boundary, boundary_of
from evolve_lsp.syntax.context import project_imports
from evolve_lsp.syntax.differences import is_narrow
from evolve_lsp.syntax.stale_state import stale_risks
from evolve_lsp.workspace.workspace import Workspace


class Workloads(Protocol):
    """Where a generator of inputs comes from, and where the timed inputs are described."""

    def generator(self) -> GeneratorSource | None:
        """Returns the user's generator, or the one that a model has written for the run."""

    @property
    def can_ask(self) -> bool:
        """Whether there is a model to ask for a generator, which has not been asked yet."""

    async def ask(self) -> None: ...

    def save_description(self, page: str) -> None: ...


@dataclass
class FunctionEvaluator(Evaluator):
    workspace: Workspace
    scope: Scope
    emit: Emit
    gate: Gate | None
    """The project's tests, if it has any."""
    probe: Probe | None
    """The probe, unless the target's calls cannot be recorded."""
    workloads: Workloads
    suggested_inputs: Callable[[ChangeSet], Awaitable[Sequence[str]]]
    """Gives a `make_inputs` for each input on which a model expects a leader to differ."""
    scorers: ScorerSelection
    formatting: Sequence[Formatting]
    allowances: Allowances
    comparisons: Comparisons
    share: float | None = None
    """The target's share of the bench's time, if that was profiled."""

    def __post_init__(self) -> None:
        self._scoring: Scoring
        self._versions: asyncio.Task[dict[str, str]]
        self._compiles_apart = not self.workspace.toolchain.builds
        self._caveats: list[str] = []
        self._checked_by = BehaviourCheck.NOTHING
        self._inputs_compared = 0
        self._has_checks = False
        snapshot = self.workspace.snapshot
        self._source = SourceCheck(snapshot, self.scope, allow_cache=self.allowances.cache)
        self._scorers: dict[Probe, Scorer] = {}
        self._confirming: Scorer | None = None
        """The scorer of confirmations, if they have more of the tests' calls than the search."""

    @property
    def scorer(self) -> Scorer:
        return self._scoring.scorer

    @property
    def inputs_compared(self) -> int:
        return self._inputs_compared

    async def prepare(self, on_early_baseline: OnEarlyBaseline | None = None) -> Baseline:
        # Reading the project's imports takes a while, so it overlaps with the tests.
        self._versions = asyncio.create_task(asyncio.to_thread(self._library_versions))
        try:
            await self._prepare_checks(on_early_baseline)
        finally:
            await asyncio.gather(self._versions, return_exceptions=True)
        self._has_checks = True
        self.emit(Working("Measuring the original"))
        return await self._baseline()

    async def _baseline(self) -> Baseline:
        workspace, probe = self.workspace, self.probe
        if probe and probe.findings["is_measurable"]:
            self.workloads.save_description(briefing.workload_page(probe.findings))
        self._scoring = await self.scorers.choose(probe)
        found = await self.scorer.prepare()
        told = f"{briefing.runtime(workspace.tools, await self._versions)} {found.briefing}"
        return Baseline(
            found.metric, found.score, found.summary, workspace.digest, told, found.lacks_workload
        )

    def _library_versions(self) -> dict[str, str]:
        if self.share:  # With a profile, the context has the versions.
            return {}
        packages = project_imports(self.workspace.snapshot, self.scope.target)
        return self.workspace.toolchain.library_versions(packages)

    async def _prepare_checks(self, on_early_baseline: OnEarlyBaseline | None) -> None:
        workspace, scope = self.workspace, self.scope
        if problem := await self._compile_error(self._original):
            raise BadInput(
                f"{scope.target.path} does not compile with {workspace.tools}: {problem}. "
                "Finish or correct that line, then start again."
            )
        untested = await self._prepare_gate()
        if untested and scope.target.kind == "block" and self.scorers.job.eval:
            self._caveat("Only the eval command checks a rewrite.")
            self._checked_by = BehaviourCheck.EVAL
            return
        unchecked: str | None = _why_no_probe(scope)
        if self.probe:
            unchecked = await self._study(self.probe, None if untested else on_early_baseline)
        self.comparisons.studied[scope.target, frozenset()] = Studied(
            self.probe, unchecked, untested
        )
        if not unchecked:
            self._checked_by = BehaviourCheck.COMPARISON
        elif not untested:
            self._checked_by = BehaviourCheck.TESTS
        obstacle = self.gate.obstacle if self.gate else None
        if untested and unchecked and not self.allowances.untested:
            raise caveats.unguarded(untested, unchecked, obstacle)
        if untested:
            self._caveat(caveats.of_untested(untested, obstacle))
        if untested and workspace.toolchain.builds:
            await self._prepare_compiler()
        if unchecked:
            rest = "." if untested else ". Only the tests check a rewrite."
            self._caveat(f"{unchecked[0].upper()}{unchecked[1:]}{rest}")

    @property
    def _original(self) -> ChangeSet:
        path = self.scope.target.path
        return ChangeSet({path: self.scope.original(path)})

    async def _prepare_compiler(self) -> None:
        """Has candidates compiled apart, since tests that miss the target may not build it."""
        self._compiles_apart = True
        if problem := await self._compile_error(self._original):
            self._compiles_apart = False
            self._caveat(
                "A rewrite may not even compile, since the original could not be built by "
                f"itself: {one_line(problem, 200)}"
            )

    async def _prepare_gate(self) -> str | None:
        """Returns why the tests cannot judge the target, if so."""
        gate, probe = self.gate, self.probe
        installing = asyncio.create_task(probe.install() if probe else asyncio.sleep(0))
        try:
            untested = await gate.prepare(self.scope.target) if gate else "No tests were found"
            await installing
        finally:
            installing.cancel()
            await asyncio.wait([installing])
        return untested

    def _caveat(self, text: str) -> None:
        self._caveats.append(text)
        self.emit(Warned(text))

    def _note_study(self, probe: Probe) -> None:
        is_called = bool(self.gate and self.gate.covering_command)
        for text in caveats.of_study(probe, is_called_by_tests=is_called):
            if text not in self._caveats:
                self._caveat(text)

    async def _record_and_study(
        self, probe: Probe, on_early_baseline: OnEarlyBaseline | None
    ) -> GeneratorSource | None:
        gate, workspace, workloads = self.gate, self.workspace, self.workloads
        self.emit(Working("Recording and studying the target's calls"))
        test, generator = gate.covering_command if gate else None, workloads.generator()
        await self.comparisons.record_and_study(probe, test, generator)
        if self.comparisons.why_uncompared(probe) or not _has_workload(probe):
            probe = self.probe = await self._probe_with_more_tests() or probe
        if not (workloads.can_ask and probe.findings["wants_generator"]):
            return generator
        if not any(each["has_grown"] for each in probe.findings["workloads"]):
            self.emit(Warned(briefing.lack_of_workload(probe.findings)))
        elif on_early_baseline:
            on_early_baseline(await self._baseline())
        await workloads.ask()
        if generator := workloads.generator():
            async with workspace.lock_for_probe():
                await probe.study(generator)
        return generator

    async def _probe_with_more_tests(self) -> Probe | None:
        """After an early start, studies the calls of all the tests near the target."""
        if not (self.gate and await self.gate.widen() and self.probe):
            return None
        if probe := self.comparisons.open_probe(self.scope.target, frozenset()):
            self.emit(Working("Recording and studying the other tests' calls"))
            test, generator = self.gate.covering_command, self.workloads.generator()
            await self.comparisons.record_and_study(probe, test, generator)
        return probe

    async def _end_early_start(self) -> None:
        """Gives a leader the evidence that a `check` would have."""
        probe = await self._probe_with_more_tests()
        if not probe or self.comparisons.why_uncompared(probe):
            return
        self.probe = probe
        self.comparisons.studied[self.scope.target, frozenset()] = Studied(probe, None, None)
        self._note_study(probe)
        times_as_much = _has_workload(probe) and not probe.findings["generator_problem"]
        if isinstance(self.scorer, CallScorer) and times_as_much:
            self._confirming = (await self.scorers.choose(probe)).scorer

    async def _study(self, probe: Probe, on_early_baseline: OnEarlyBaseline | None) -> str | None:
        """Returns why behaviour is not compared, if it is not."""
        workload = await self._record_and_study(probe, on_early_baseline)
        probe = self.probe or probe
        if workload and workload["is_users"]:
            caveats.check_users_workload(probe)
        for warning in caveats.warnings_of_study(probe):
            self.emit(Warned(warning))
        self._note_study(probe)
        return self.comparisons.why_uncompared(probe)

    async def formatted(self, changes: ChangeSet) -> ChangeSet:
        files = dict(changes.files)
        for formatting in self.formatting:
            if formatting.path in files:
                files[formatting.path] = await formatting.tidy(files[formatting.path])
        return ChangeSet(files)

    async def evaluate(self, changes: ChangeSet) -> Measurement:
        checked = await self._check(changes, whole=False)
        scorer = await self._scorer_for(changes, self.scorer)
        measured = await scorer.measure(changes, thorough=False)
        return replace(measured, behaviour=checked.behaviour)

    async def confirm(self, changes: ChangeSet) -> Measurement:
        return await self.measure(changes, await self.verify(changes))

    async def measure(self, changes: ChangeSet, checked: Checked) -> Measurement:
        """Measures a rewrite that `verify` has passed, and joins the two findings."""
        self.emit(Working("Measuring both versions"))
        scorer = await self._scorer_for(changes, self._confirming or self.scorer)
        measured = await scorer.measure(changes, thorough=True)
        about_tests = self.gate.caveats if self.gate else ()
        notes = (*self._caveats, *about_tests, *self._scoring.caveats)
        if self.share is not None:
            share = f"{self.scope.target.name} took {percent(self.share)} of the command's time."
            measured = replace(measured, evidence=(*measured.evidence, share))
        return checked.with_measurement(measured, notes)

    async def _scorer_for(self, changes: ChangeSet, usual: Scorer) -> Scorer:
        """A method whose class has changed form is timed with the making of its object."""
        target, job = self.scope.target, self.scorers.job
        if job.bench or is_narrow(self.scope, changes) or not self.probe:
            return usual
        for subject in (await self._boundary(changes)).subjects:
            probe = (await self.comparisons.study(subject)).probe
            if probe and probe is not self.probe and subject.holds(target):
                if probe not in self._scorers:
                    self._scorers[probe] = await self._scorer_of_class(probe)
                return self._scorers[probe]
        return usual

    async def _scorer_of_class(self, probe: Probe) -> Scorer:
        metric = self.scorers.job.metric
        if not isinstance(self.scorer, CallScorer):
            return self.scorer
        if not probe.findings["is_measurable"]:
            name = probe.scope.target.name
            raise OriginalFailed(f"It changes the form of objects, so {name} cannot be timed.")
        return CallScorer(probe, metric, has_workload=False)

    async def check_behaviour(self, changes: ChangeSet) -> BehaviourEvidence:
        if not self._has_checks:
            await self._prepare_checks(None)
        return (await self.verify(changes)).behaviour

    async def verify(self, changes: ChangeSet) -> Checked:
        """Runs every check but the score, on inputs that no earlier check has used."""
        await self._end_early_start()
        return await self._check(changes, whole=True)

    async def _check(self, changes: ChangeSet, *, whole: bool) -> Checked:
        self._inputs_compared = 0
        self.scope.check_encodable(changes)
        if problem := await self._compile_error(changes):
            raise Discard(Reason.INVALID, f"It does not compile: {problem}")
        await asyncio.to_thread(self._source.check, changes, is_probed=self.probe is not None)
        asks = whole and self._checked_by is BehaviourCheck.COMPARISON
        suggested = await self.suggested_inputs(changes) if asks else ()
        compare = self._compare if is_narrow(self.scope, changes) else self._compare_boundary
        compared = await compare(changes, whole, suggested)
        if not self.allowances.change:
            parts = (self.scope, changes, self.workspace.snapshot)
            if risks := await asyncio.to_thread(stale_risks, *parts):
                compared = Checked.joined([compared, Checked.of_open_ends(risks)])
        tested = (await self.gate.check(changes, whole=whole),) if self.gate else ()
        self._inputs_compared = compared.inputs
        return replace(compared, evidence=tested + compared.evidence).allowing(self.allowances)

    async def _compare(self, changes: ChangeSet, whole: bool, suggested: Sequence[str]) -> Checked:
        if probe := self.probe:
            if whole:
                self.emit(Working("Comparing the two versions"))
            async with self.workspace.lock_for_probe():
                report = await probe.examine(changes, thorough=whole, suggested=suggested)
            if self._checked_by is BehaviourCheck.COMPARISON:
                return Checked.of(report, probe.findings["origin"])
        return Checked(BehaviourEvidence(self._checked_by))

    async def _boundary(self, changes: ChangeSet) -> Boundary:
        return await asyncio.to_thread(boundary_of, self.scope, changes, self.workspace.snapshot)

    async def _compare_boundary(
        self, changes: ChangeSet, whole: bool, suggested: Sequence[str]
    ) -> Checked:
        boundary = await self._boundary(changes)
        found = [
            await self.comparisons.compare(
                subject,
                changes,
                thorough=whole,
                suggested=suggested if subject.target == self.scope.target else (),
            )
            for subject in boundary.subjects
        ]
        return Checked.joined([*found, Checked.of_open_ends(boundary.open_ends)])

    async def _compile_error(self, changes: ChangeSet) -> str | None:
        return await self.workspace.compile_error(changes) if self._compiles_apart else None


def _has_workload(probe: Probe) -> bool:
    return probe.findings["is_measurable"] and not probe.findings["lacks_workload"]


def _why_no_probe(scope: Scope) -> str:
    if scope.target.kind == "block":
        return "a marked block's behaviour is not compared with the original's"
    return NO_PROBE
