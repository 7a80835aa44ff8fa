"""Picks the scorer for a function: the user's command, the probe, a benchmark or a judge."""

import random
from dataclasses import dataclass

from evolve_lsp.core.changes import Scope
from evolve_lsp.core.errors import NothingToMeasure
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.records import Job
from evolve_lsp.evaluate.probe import Probe
from evolve_lsp.evaluate.scoring.calls import CallScorer
from evolve_lsp.evaluate.scoring.commands import BenchScorer, EvalScorer
from evolve_lsp.evaluate.scoring.judge import Judge, JudgeScorer
from evolve_lsp.evaluate.scoring.paired import PairedCommand
from evolve_lsp.evaluate.scoring.program_calls import ProgramScorer
from evolve_lsp.evaluate.scoring.project_benchmarks import NoBenchmark, own_benchmarks
from evolve_lsp.evaluate.scoring.scorer import Scorer
from evolve_lsp.workspace.workspace import Workspace


@dataclass(frozen=True)
class Scoring:
    scorer: Scorer
    caveats: tuple[str, ...] = ()
    """What the result must say about its score."""


@dataclass(frozen=True)
class ScorerSelection:
    workspace: Workspace
    scope: Scope
    job: Job
    judge: Judge | None
    rng: random.Random
    emit: Emit

    async def choose(self, probe: Probe | None) -> Scoring:
        """Picks the scorer. The probe's study tells whether the target's calls can be measured."""
        job = self.job
        if job.eval:
            return Scoring(EvalScorer(self._paired("eval", job.eval)))
        if job.bench:
            # The tests' output tells of the tests, and they judge a rewrite themselves.
            compares = "allow-change" not in job.allowances and job.bench != job.test
            paired = self._paired("bench", job.bench)
            scorer = BenchScorer(paired, job.metric, compares_output=compares)
            return Scoring(ProgramScorer(scorer, probe, job.metric) if probe else scorer)
        if job.metric is Metric.JUDGE and self.judge:
            return Scoring(JudgeScorer(self.scope.unchanged, self.judge))
        if probe and probe.findings["is_measurable"]:
            return Scoring(CallScorer(probe, job.metric, has_workload=bool(job.workload)))
        if probe:
            why = probe.findings["obstacle"] or "every recorded call raises"
            remedy = "Give a `workload` file, or a `bench` or an `eval` command"
            return self._unmeasured(why, remedy)
        try:
            command = await own_benchmarks(self.workspace, self.scope, job.metric, self.emit)
        except NoBenchmark as lack:
            return self._unmeasured(str(lack), "Give a `bench` or an `eval` command")
        return Scoring(
            BenchScorer(self._paired("bench", command), job.metric, compares_output=False)
        )

    def _paired(self, role: str, command: str) -> PairedCommand:
        target, test = self.scope.target, self.job.test
        return PairedCommand(self.workspace, target, role, command, test, self.rng, self.emit)

    def _unmeasured(self, why: str, remedy: str) -> Scoring:
        if self.judge is None:
            name = self.scope.target.name
            raise NothingToMeasure(f"There is nothing to measure in {name}: {why}.", f"{remedy}.")
        warning = f"There is nothing to measure ({why}), so scores are model-judged. {remedy}."
        self.emit(Warned(warning))
        judged = JudgeScorer(self.scope.unchanged, self.judge)
        return Scoring(judged, (f"{remedy} to get a measured score.",))
