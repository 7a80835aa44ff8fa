"""Builds the evaluator of functions, classes and marked blocks."""

import asyncio
import random
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from evolve_lsp.app.evaluators.suggestions import SuggestedInputs
from evolve_lsp.app.evaluators.workloads import RunWorkloads
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.core.changes import Scope
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.checks.gate import Gate
from evolve_lsp.evaluate.comparisons import Comparisons
from evolve_lsp.evaluate.formatting import Formatting
from evolve_lsp.evaluate.function import FunctionEvaluator
from evolve_lsp.evaluate.private_data import OutputFilter
from evolve_lsp.evaluate.probe import Allowances, Probe
from evolve_lsp.evaluate.scoring.selection import ScorerSelection
from evolve_lsp.propose.advice import Adviser
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.syntax.context import Context
from evolve_lsp.workspace.workspace import open_workspace


@asynccontextmanager
async def open_function(
    plan: Plan,
    context: Context,
    output_filter: OutputFilter,
    emit: Emit,
    folder: RunFolder | None = None,
    adviser: Adviser | None = None,
) -> AsyncIterator[FunctionEvaluator]:
    settings, job, scope = plan.settings, plan.job, plan.scope
    rng = random.Random(settings.seed)
    parts = (plan, context.test_files, output_filter, emit, rng)
    async with open_comparisons(*parts, is_search=bool(folder)) as checks:
        workspace = checks.workspace
        yield FunctionEvaluator(
            workspace,
            scope,
            emit,
            gate=checks.gate,
            probe=checks.open_probe(scope.target, frozenset()),
            workloads=RunWorkloads(plan, folder, adviser, emit),
            suggested_inputs=SuggestedInputs(plan, folder, adviser, emit).for_leader,
            scorers=ScorerSelection(workspace, scope, job, adviser, rng, emit),
            formatting=[Formatting(workspace, *each) for each in plan.formatters.items()],
            allowances=checks.allowances,
            comparisons=checks,
            share=plan.share,
        )


@asynccontextmanager
async def open_comparisons(
    plan: Plan,
    nearby_tests: Sequence[str],
    output_filter: OutputFilter,
    emit: Emit,
    rng: random.Random,
    *,
    is_search: bool = False,
) -> AsyncIterator[Comparisons]:
    """Copies the workspace, and sets up the checks that can serve any of its definitions."""
    settings, job = plan.settings, plan.job
    options = replace(plan.workspace_options, pass_env=())  # Tests and benchmarks get no model key.
    allowances = Allowances(settings.allow_cache, settings.allow_change, settings.allow_untested)
    emit(Working("Copying the workspace"))
    async with open_workspace(plan.snapshot, plan.toolchain, job.test, options) as workspace:
        if workspace.warning:
            emit(Warned(workspace.warning))
        await asyncio.to_thread(output_filter.watch, workspace)

        def open_probe(target: Target, reshaped: frozenset[str]) -> Probe | None:
            if target.kind == "block" or not (prober := plan.toolchain.prober_for(target)):
                return None
            scope = Scope((target,), plan.scope.sources)
            parts = (workspace, scope, prober, allowances, job.metric, rng, output_filter)
            profiles = is_search and target == plan.target and not reshaped
            return Probe(*parts, profiles, reshaped)

        is_free = not (settings.test or plan.needs_every_test)
        gate = None
        if job.test:
            tests = (workspace, job.test, emit, nearby_tests)
            gate = Gate(*tests, may_leave_out=is_free, starts_early=is_search)
        bench = None if job.bench == job.test else job.bench
        try:
            yield Comparisons(workspace, gate, bench, allowances, open_probe, emit)
        finally:
            if gate:
                await gate.close()
