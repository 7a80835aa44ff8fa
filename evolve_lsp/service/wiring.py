"""Builds the parts that a plan calls for."""

import asyncio
import random
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.events import Emit, Working
from evolve_lsp.core.protocols import Arm
from evolve_lsp.core.records import StopReason
from evolve_lsp.engine.loop import Engine
from evolve_lsp.engine.proposals import Budget
from evolve_lsp.evaluate.commands import BenchScorer, EvalScorer
from evolve_lsp.evaluate.function import FunctionEvaluator
from evolve_lsp.evaluate.gate import Gate
from evolve_lsp.evaluate.lab import LabOptions, open_lab
from evolve_lsp.evaluate.scorer import Scorer
from evolve_lsp.propose.arms import ModelArm, RulesArm
from evolve_lsp.propose.catalogue import RULES, ModelSpec
from evolve_lsp.propose.prompts import Prompts
from evolve_lsp.propose.proposer import CodeProposer, open_models
from evolve_lsp.service.context import context_page
from evolve_lsp.service.planning import Plan
from evolve_lsp.store.writer import RunWriter
from evolve_lsp.syntax.context import Context, gather


@asynccontextmanager
async def open_evaluator(
    plan: Plan, context: Context, emit: Emit
) -> AsyncIterator[FunctionEvaluator]:
    settings, job = plan.settings, plan.job
    if settings.sandbox == "required":
        raise BadInput("No sandbox is available. Set `sandbox` to auto to use a plain copy.")
    options = LabOptions(plan.output_dir, settings.timeout, settings.include, settings.exclude)
    rng = random.Random(settings.seed)
    emit(Working("Copying the workspace"))
    async with open_lab(plan.snapshot, plan.target, plan.toolchain, job.test, options) as lab:
        gate = Gate(lab, job.test, context.test_files, emit) if job.test else None
        scorer: Scorer
        if job.eval:
            scorer = EvalScorer(lab, job.eval, rng, emit)
        elif job.bench:
            scorer = BenchScorer(lab, job.bench, rng, emit)
        else:
            raise BadInput("There is nothing to measure. Give a `bench` or an `eval` command.")
        yield FunctionEvaluator(lab, gate, scorer, settings.allow_untested, emit)


async def evolve(
    plan: Plan, specs: Sequence[ModelSpec], store: RunWriter, emit: Emit
) -> StopReason:
    settings, original, target = plan.settings, plan.source.text, plan.target
    deadline = settings.max_time and asyncio.get_running_loop().time() + settings.max_time
    context = await asyncio.to_thread(gather, plan.snapshot, target)
    page = context_page(plan.snapshot, target, context)
    store.folder.write(store.folder.context(target), page.encode(errors="replace"))
    prompts = Prompts(
        original,
        target,
        settings.goal,
        context.markdown(),
        allow_change=settings.allow_change,
        allow_cache=settings.allow_cache,
    )
    async with (
        open_models(specs, plan.prices) as models,
        open_evaluator(plan, context, emit) as evaluator,
    ):
        arms: list[Arm] = [ModelArm(model, prompts) for model in models]
        if ModelSpec(RULES) in specs:
            arms.append(RulesArm(original, target))
        engine = Engine(
            CodeProposer(arms, original, target),
            evaluator,
            store,
            path=target.path,
            budget=Budget(settings.iterations, settings.jobs, settings.max_cost, deadline),
            rng=random.Random(settings.seed),
            emit=emit,
        )
        return await engine.run()
