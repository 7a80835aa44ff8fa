"""Builds the evaluator of a text that a suite of tasks scores."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.evaluate.lab import open_lab
from evolve_lsp.evaluate.suites.checks import LabChecks
from evolve_lsp.evaluate.suites.evaluator import SuiteEvaluator
from evolve_lsp.evaluate.suites.file import Suite
from evolve_lsp.evaluate.suites.ledger import PassingLedger
from evolve_lsp.evaluate.suites.log import TrialLog
from evolve_lsp.evaluate.suites.pace import Pace
from evolve_lsp.evaluate.suites.referee import Referee
from evolve_lsp.evaluate.suites.runner import LocalRunner, Recipe
from evolve_lsp.evaluate.suites.watch import Watch
from evolve_lsp.service.harness import Harness
from evolve_lsp.service.planning import Plan
from evolve_lsp.service.suite_plan import place_of
from evolve_lsp.store.writer import RunWriter


@asynccontextmanager
async def open_suite(
    plan: Plan, suite: Suite, store: RunWriter | None, emit: Emit
) -> AsyncIterator[Harness]:
    emit(Working("Copying the workspace"))
    test = plan.job.test
    async with open_lab(plan.snapshot, plan.target, plan.toolchain, test, plan.lab_options) as lab:
        if lab.warning:
            emit(Warned(lab.warning))
        folder = place_of(suite.file.parent, plan.snapshot.root)
        runner = LocalRunner(lab, Recipe(suite.method, folder, suite.timeout))
        ledger, pace = store or PassingLedger(), Pace(suite.concurrency)
        log = TrialLog(store.folder.trial_log) if store else None
        disks = [store.folder.path, lab.scratch] if store else [lab.scratch]
        watch = Watch(ledger, pace, disks, suite.stall, emit)
        checks = LabChecks(lab, test)
        referee = Referee(suite, runner, ledger, pace, watch, log, emit)
        evaluator = SuiteEvaluator(plan.source, referee, checks)
        async with watch.running():
            yield Harness(evaluator, checks.verify, play_off=evaluator.play_off)
