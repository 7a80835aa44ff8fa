"""Evaluates the programs of a task folder: for a run, and once for whoever wrote the task."""

import random
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from evolve_lsp.app import targets
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.task_plan import TaskPlan, settled
from evolve_lsp.app.task_formats import read_task
from evolve_lsp.core.events import Emit, Event, Warned
from evolve_lsp.core.source import Source
from evolve_lsp.evaluate.cluster.opening import open_cluster
from evolve_lsp.evaluate.cluster.tasks import TaskService
from evolve_lsp.evaluate.tasks.evaluator import TaskEvaluator
from evolve_lsp.evaluate.tasks.local import open_local_runner, with_task_files
from evolve_lsp.evaluate.tasks.protocol import TaskRunner
from evolve_lsp.settings.model import Settings


@asynccontextmanager
async def open_task(
    plan: Plan, task: TaskPlan, emit: Emit, seed: Source | None = None
) -> AsyncIterator[TaskEvaluator]:
    """Opens a task's evaluator. `seed` is evaluated in place of the task's own."""
    seed = seed or plan.source
    timeout, rng = plan.settings.timeout, random.Random(plan.settings.seed)
    async with _open_runner(plan, task, emit) as runner:
        yield TaskEvaluator(runner, task.invocation, seed, timeout=timeout, rng=rng, emit=emit)


def _open_runner(plan: Plan, task: TaskPlan, emit: Emit) -> AbstractAsyncContextManager[TaskRunner]:
    snapshot, options = plan.snapshot, plan.workspace_options
    if not (scheduler := plan.settings.scheduler):
        return open_local_runner(snapshot, task.invocation, task.toolchain, options, emit)
    service = TaskService(plan.target, plan.settings.python)
    options = with_task_files(options, task.invocation)
    return open_cluster(scheduler, snapshot, options, service, emit)


@dataclass(frozen=True)
class SeedResult:
    score: float | None
    error: str | None
    """Why the evaluator failed or refused the seed, with what it printed."""
    feedback: str
    warnings: tuple[str, ...]

    @property
    def correct(self) -> bool:
        return self.error is None


async def evaluate_seed(
    folder: Path, settings: Settings, program: bytes | None = None
) -> SeedResult:
    """Evaluates the seed, or `program` in its place, once and as a run would. Leaves no file.

    Raises `BadInput` for a fault in the set-up or the config.
    """
    folder = folder.resolve()
    snapshot, path, name = targets.task_snapshot(folder, folder)
    target, found = targets.find_target(snapshot, path, name), read_task(folder)
    own = {**found.definition.defaults, **found.definition.settings}
    timeout, python = settings.timeout or own.get("timeout"), settings.python or own.get("python")
    settings = replace(settings, timeout=timeout, python=python)
    task = settled(found, folder, snapshot, target, settings)
    plan = Plan(snapshot, target, settings, task.job, task.toolchain, (), (), {}, task=task)
    warnings = list(found.warnings)

    def hear(event: Event) -> None:
        if isinstance(event, Warned):
            warnings.append(event.message)

    seed = None if program is None else Source(program)
    async with open_task(plan, task, hear, seed) as evaluator:
        outcome = await evaluator.try_seed()
        error = evaluator.explain_failure(outcome) if outcome.score is None else None
    return SeedResult(outcome.score, error, outcome.feedback, tuple(warnings))
