"""Puts a harmless edit of one function through a whole check, with no settings."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.loops.functions import Looped
from benchmarks.regressions.packages import PACKAGES, interpreter, unpacked
from evolve_lsp.app import targets
from evolve_lsp.app.evaluators.function import open_function
from evolve_lsp.app.runs.check import judged
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.app.runs.plan import Plan, make_plan
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import Discard, EvolveError
from evolve_lsp.evaluate.function import FunctionEvaluator
from evolve_lsp.evaluate.private_data import OutputFilter
from evolve_lsp.evaluate.scoring.calls import CallScorer
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.context import gather
from evolve_lsp.syntax.splice import verbatim

_SLOWER = 0.8


@dataclass
class Row:
    package: str
    target: str
    test_seconds: float
    """One run of the tests that reach the function."""
    seconds: float = 0.0
    verdict: str = "refused"
    is_compared: bool = False
    gain: float | None = None
    runs_loops: bool | None = None
    """Whether a delay in the loops slows the timed inputs. None if that was not tried."""
    has_grown: bool = False
    said: list[str] = field(default_factory=list)


def lay_out(name: str, folder: Path) -> Path:
    """Returns the root of a copy of the package, with an environment where users have theirs."""
    package = PACKAGES[name]
    root = unpacked(package, folder)
    for file in package.left_out:
        (root / package.tests / file).unlink()
    (root / ".venv").symlink_to(interpreter().parents[1])
    return root


def check(function: Looped, tries_delay: bool) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        root = lay_out(function.package, Path(scratch))
        row = Row(function.package, function.target, _test_seconds(function, root))
        try:
            asyncio.run(_check(function, root, row, tries_delay=tries_delay))
        except EvolveError as error:
            row.said.append(str(error))
        return row


def _test_seconds(function: Looped, root: Path) -> float:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    argv = [str(interpreter()), "-m", "pytest", "-q", *function.tests]
    subprocess.run([*argv, "--collect-only"], cwd=root, env=env, capture_output=True)
    started = time.monotonic()
    subprocess.run(argv, cwd=root, env=env, capture_output=True)
    return time.monotonic() - started


async def _check(function: Looped, root: Path, row: Row, *, tries_delay: bool) -> None:
    started = time.monotonic()
    snapshot, path, name = targets.snapshot_for(function.target, root)
    plan = make_plan(snapshot, targets.find_target(snapshot, path, name), RawSettings({}))
    private = OutputFilter(await survey_privacy(snapshot, path, plan.settings))
    context = gather(snapshot, plan.target)
    async with open_function(plan, context, private, lambda _: None) as evaluator:
        changes = _changes(plan, function.harmless)
        done = await judged(evaluator, plan.job.metric, changes, lambda _: None)
        row.seconds, row.verdict = time.monotonic() - started, done.verdict
        row.is_compared = evaluator.inputs_compared > 0
        row.said = [*done.notes, *([done.gap.reason] if done.gap else [])]
        if measured := done.measurement:
            row.gain, row.has_grown = measured.score.value, bool(measured.curve)
            row.said += measured.evidence
            if tries_delay:
                row.runs_loops = await _feels_delay(evaluator, plan, function, row)


async def _feels_delay(
    evaluator: FunctionEvaluator, plan: Plan, function: Looped, row: Row
) -> bool:
    """Times the function with a delay in its loops, on inputs drawn as a confirmation's are."""
    if not (evaluator.probe and isinstance(evaluator.scorer, CallScorer)):
        return False
    for code in function.delayed:
        changes = _changes(plan, code)
        try:
            await evaluator.probe.draw(changes, thorough=True)
            report = await evaluator.probe.measure(changes, 1, thorough=True)
        except Discard as discard:
            row.said.append(f"With a delay: {discard.note}")
            return False
        timed = zip(report["inputs"], report["pairs"][0]["cold"], strict=False)
        ratios = [times["ratio"] for each, times in timed if each["role"] == "scored"]
        if ratios and statistics.geometric_mean(ratios) < _SLOWER:
            return True
    return False


def _changes(plan: Plan, code: str) -> ChangeSet:
    return ChangeSet({plan.target.path: verbatim(plan.source.text, plan.target, code.encode())})
