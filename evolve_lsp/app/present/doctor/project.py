"""Checks the project's tools and tests, by starting them just as a run does."""

import asyncio
from collections.abc import Awaitable
from contextlib import closing

from evolve_lsp.app.evaluators.task import open_task
from evolve_lsp.app.present.doctor.result import CheckResult, CheckStatus
from evolve_lsp.app.present.doctor.set_up import CheckedSetUp
from evolve_lsp.app.runs.plan import Plan, workspace_options_of
from evolve_lsp.app.runs.task_plan import TaskPlan
from evolve_lsp.core.errors import SHOWN, BadInput
from evolve_lsp.core.scratch import Scratch
from evolve_lsp.core.target import SourceFile
from evolve_lsp.evaluate.checks.gate import Gate
from evolve_lsp.toolchains import toolchain_for
from evolve_lsp.toolchains.base import Toolchain
from evolve_lsp.workspace.workspace import open_workspace

_ANY_PYTHON = SourceFile("main.py", "python")


async def check_project(set_up: CheckedSetUp, can_run: bool) -> list[CheckResult]:
    """Checks the tools, then the tests. `can_run` is whether the sandbox's settings can be met."""
    target, plan = set_up.target or _ANY_PYTHON, set_up.plan
    test = set_up.settings.test
    try:
        toolchain = plan.toolchain if plan else _toolchain(set_up, target)
        if plan:
            test = plan.job.test
        elif set_up.target:
            test = test or toolchain.detect_test()
        with closing(await asyncio.to_thread(Scratch)) as scratch:
            tools = CheckResult.ok("interpreter", await toolchain.start(scratch.path, test))
    except SHOWN as error:
        remedy = "Install it, or name another with `python`."
        tools = CheckResult.from_error("interpreter", error, remedy)
    if not (set_up.has_settings and can_run and tools.status is CheckStatus.OK):
        return [tools, CheckResult.note("tests", "They were not run.", "Mend what failed.")]
    if plan and plan.task:
        return [tools, await _time_limited("evaluator", _check_evaluator(plan, plan.task), set_up)]
    return [tools, await _time_limited("tests", _check_tests(set_up, test), set_up)]


async def _time_limited(
    name: str, check: Awaitable[CheckResult], set_up: CheckedSetUp
) -> CheckResult:
    try:
        async with asyncio.timeout(set_up.wait_seconds):
            return await check
    except TimeoutError:
        detail = f"It had not ended after {set_up.wait_seconds} s, and was stopped."
        return CheckResult.note(name, detail, "To wait for it, give `--timeout`.")
    except SHOWN as error:
        return CheckResult.from_error(name, error, "Correct it, and run this again.")


async def _check_evaluator(plan: Plan, task: TaskPlan) -> CheckResult:
    async with open_task(plan, task, lambda _: None) as evaluator:
        outcome = await evaluator.try_seed()
        if outcome.score is None:
            raise BadInput(evaluator.explain_failure(outcome))
    return CheckResult.ok("evaluator", f"the seed scores {outcome.score:.6g}")


def _toolchain(set_up: CheckedSetUp, file: SourceFile) -> Toolchain:
    return toolchain_for(set_up.snapshot.root, file, set_up.settings.python)


async def _check_tests(set_up: CheckedSetUp, command: str | None) -> CheckResult:
    target = set_up.target
    if target is None:
        remedy = "Run this in a project, or name a target."
        return CheckResult.note("tests", f"{set_up.snapshot.root} has no project.", remedy)
    if command is None and set_up.plan and set_up.plan.suite:
        return CheckResult.ok("tests", "a suite needs none; no trial was run")
    if command is None:
        return CheckResult.note("tests", "No test command was found.", "Name one with `test`.")
    toolchain, options = _toolchain(set_up, target), workspace_options_of(set_up.settings)
    async with open_workspace(set_up.snapshot, toolchain, command, options) as workspace:
        gate = Gate(workspace, command, lambda _: None, may_leave_out=not set_up.settings.test)
        passed = await gate.check_original()
    return CheckResult.ok("tests", passed.removesuffix("."))
