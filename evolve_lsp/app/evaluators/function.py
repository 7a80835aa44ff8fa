"""Builds the evaluator of functions, classes and marked blocks."""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from evolve_lsp.app.evaluators.suggestions import SuggestedInputs
from evolve_lsp.app.evaluators.workloads import RunWorkloads
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.evaluate.checks.gate import Gate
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
    options = replace(plan.workspace_options, pass_env=())  # Tests and benchmarks get no model key.
    allowances = Allowances(settings.allow_cache, settings.allow_change, settings.allow_untested)
    rng = random.Random(settings.seed)
    emit(Working("Copying the workspace"))
    async with open_workspace(plan.snapshot, plan.toolchain, job.test, options) as workspace:
        if workspace.warning:
            emit(Warned(workspace.warning))
        await asyncio.to_thread(output_filter.watch, workspace)
        probe, prober = None, plan.toolchain.prober
        # The probe swaps one file between the versions, so it would miss a change in another.
        if prober and scope.target.kind != "block" and len(scope.targets) == 1:
            parts = (workspace, scope, prober, allowances, job.metric, rng)
            probe = Probe(*parts, output_filter, profiles=bool(folder))
        yield FunctionEvaluator(
            workspace,
            scope,
            emit,
            gate=Gate(workspace, job.test, emit, context.test_files) if job.test else None,
            probe=probe,
            workloads=RunWorkloads(plan, folder, adviser, emit),
            suggested_inputs=SuggestedInputs(plan, folder, adviser, emit).for_leader,
            scorers=ScorerSelection(workspace, scope, job, adviser, rng, emit),
            formatting=[Formatting(workspace, *each) for each in plan.formatters.items()],
            allowances=allowances,
        )
