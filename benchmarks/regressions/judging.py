"""Asks the product about the changes to one function, given three of its tests."""

import asyncio
import tempfile
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from benchmarks.regressions.labels import Change, Label, Subject
from benchmarks.regressions.packages import command_for, interpreter, lay_out
from evolve_lsp.app import targets
from evolve_lsp.app.evaluators.function import open_function
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.app.runs.plan import Plan, make_plan
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import Discard, EvolveError, NothingToMeasure, Reason
from evolve_lsp.core.events import Event, Warned
from evolve_lsp.core.measurements import ChangeCoverage, Gap
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.function import FunctionEvaluator
from evolve_lsp.evaluate.private_data import OutputFilter
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.context import gather
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import verbatim

Outcome = Literal["rejected", "inconclusive", "accepted", "uncompared", "refused", "crashed"]


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    reason: str = ""
    note: str = ""
    notes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    coverage: ChangeCoverage | None = None
    gap: Gap | None = None
    inputs: int = 0


@dataclass(frozen=True)
class Row:
    id: str
    label: Label
    kind: str
    package: str
    target: str
    before: str
    after: str
    is_reached: bool
    judgement: Judgement
    warnings: tuple[str, ...]
    seconds: float
    preparing_seconds: float


def judge(subject: Subject, seed: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        return asyncio.run(_judge(subject, lay_out(subject, Path(scratch)), seed))


async def _judge(subject: Subject, root: Path, seed: int) -> list[Row]:
    warnings: list[str] = []

    def emit(event: Event) -> None:
        if isinstance(event, Warned):
            warnings.append(event.message)

    def row(change: Change, judgement: Judgement, seconds: float, preparing: float) -> Row:
        lines = subject.diff(change, 0)
        before, after = ("\n".join(one[1:] for one in lines if one[0] == sign) for sign in "-+")
        about = (change.id, change.label, change.kind, subject.package, subject.target)
        times = (round(seconds, 2), round(preparing, 2))
        return Row(*about, before, after, change.is_reached, judgement, tuple(warnings), *times)

    started, rows = time.monotonic(), []
    async with AsyncExitStack() as stack:
        try:
            snapshot, path, name = targets.snapshot_for(subject.target, root)
            given = {"python": str(interpreter()), "test": command_for(subject), "seed": seed}
            plan = make_plan(snapshot, _target(snapshot, path, name, subject), RawSettings(given))
            private = OutputFilter(await survey_privacy(snapshot, path, plan.settings))
            opening = open_function(plan, gather(snapshot, plan.target), private, emit)
            evaluator = await stack.enter_async_context(opening)
            with suppress(NothingToMeasure):  # `check` then compares behaviour all the same.
                await evaluator.prepare()
        except Exception as error:  # noqa: BLE001 - one function's failure is a result.
            spent = time.monotonic() - started
            return [row(change, _failed(error), 0, spent) for change in subject.changes]
        preparing = time.monotonic() - started
        for change in subject.changes:
            started = time.monotonic()
            judgement = await _verify(evaluator, plan, change)
            judgement = replace(judgement, inputs=evaluator.inputs_compared)
            rows.append(row(change, judgement, time.monotonic() - started, preparing))
    return rows


def _target(snapshot: Snapshot, path: str, name: str | int, subject: Subject) -> Target:
    """Finds the function by its code where several definitions have its name."""
    text = snapshot.read(path).text
    namesakes = Outline(path, text).named(str(name))
    code = subject.code.encode().split()
    lines = text.split(b"\n")
    same = (t for t in namesakes if b" ".join(lines[t.lines[0] - 1 : t.lines[1]]).split() == code)
    return next(same, None) or targets.find_target(snapshot, path, name)


def _failed(error: Exception) -> Judgement:
    is_explained = isinstance(error, EvolveError | Discard)
    return Judgement("refused" if is_explained else "crashed", type(error).__name__, str(error))


async def _verify(evaluator: FunctionEvaluator, plan: Plan, change: Change) -> Judgement:
    try:
        text = verbatim(plan.source.text, plan.target, change.code.encode())
        checked = await evaluator.verify(ChangeSet({plan.target.path: text}))
    except Discard as discard:
        # Nothing is timed here, so a discard for the score means that the probe itself failed.
        outcome: Outcome = "crashed" if discard.reason is Reason.SCORE else "rejected"
        return Judgement(outcome, discard.reason.value, discard.note)
    except Exception as error:  # noqa: BLE001 - one change's failure is a result.
        return _failed(error)
    passed: Outcome = "accepted" if evaluator.inputs_compared else "uncompared"
    return Judgement(
        passed if checked.behaviour.gap is None else "inconclusive",
        notes=checked.notes,
        assumptions=checked.behaviour.assumptions,
        coverage=checked.behaviour.coverage,
        gap=checked.behaviour.gap,
    )
