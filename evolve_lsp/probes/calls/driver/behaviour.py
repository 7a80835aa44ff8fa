"""Compares a rewrite with the original, on the cheapest inputs first."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from ..code.thresholds import LOWERED
from ..values import nodes
from . import study
from .examiner import Examiner, Rejected
from .large import LargeInputs
from .sides import SideFailed
from .small import SmallInputs
from .stage import Stage
from .task import Task, Version

_FEW_INPUTS = 20


def examine(task: Task) -> dict[str, Any]:
    request, studied = task.request, study.load(task)
    if objection := task.objection():
        raise Rejected("unsafe", objection)
    # A stage in the tests' process costs two runs of the tests.
    stages = studied.stages if request["is_thorough"] else studied.stages[:1]
    examiners = []
    for stage in stages:
        with ExitStack() as stack:
            examiners.append(examiner := Examiner(task, studied, stage, stack))
            try:
                _try_all(task, studied, stage, examiner)
            except SideFailed as failure:
                if failure.side is not examiner.after:
                    raise
                reason = "timeout" if failure.is_late else "tests" if stage.place else "invalid"
                raise Rejected(reason, f"The rewrite {failure}.") from None
    notes = {key: note for each in examiners[::-1] for key, note in each.notes.items()}
    compared = sum(len(each.compared) for each in examiners)
    gaps = _gaps(task, examiners, compared) if examiners and request["is_thorough"] else []
    if any(stage.mutes for stage in stages):
        gaps.append(
            "What it prints, logs or writes varies by itself, so that text is not compared."
        )
    return {"inputs": compared, "notes": [*notes.values(), *_neglect(task), *gaps]}


def _neglect(task: Task) -> list[str]:
    """Comes after the inputs, since a counterexample says more."""
    found = [] if task.request["allows_change"] else task.neglected()
    if name := next((each.name for each in found if each.is_certain), None):
        raise Rejected(
            "behaviour",
            f"The original calls `{name}`, and the rewrite never does. "
            "They would differ for a caller who gives another function there.",
        )
    return [
        f"The rewrite ignores `{each.name}`, which the original reads. Check its other values."
        for each in found
    ]


def _try_all(task: Task, studied: study.Study, stage: Stage, examiner: Examiner) -> None:
    recorded = [nodes.unpack(seed.data) for seed in stage.seeds]
    examiner.examine(recorded, 2 + 10 * max(s.seconds for s in stage.seeds), is_recorded=True)
    new = [c for c in task.candidate_constants() if c not in stage.hints.constants]
    mutator = study.mutator_for(task, studied, stage, [*new, *stage.hints.constants])
    small = SmallInputs(task, stage, examiner, mutator, new)
    large = LargeInputs(task, stage, examiner, mutator)
    if not examiner.compares:
        large.try_workload()  # The guard must see the inputs that will be timed.
        return
    small.try_usual()
    small.try_numbers()
    small.try_odd()
    small.try_fractions()
    large.try_workload()
    large.try_other_sizes()
    large.try_thresholds(new)
    if task.request["is_thorough"]:
        large.try_with_memo()
        _try_lowered(task, stage, examiner, small, large.passed)


def _try_lowered(
    task: Task, stage: Stage, examiner: Examiner, small: SmallInputs, passed: set[int]
) -> None:
    """A size that no input could reach is made small, in whichever version has it."""
    unreached = [lines.start for lines in examiner.unreached[1]]
    added = task.thresholds(task.candidate, stage.hints.constants, unreached)
    kept = task.thresholds(task.original, (), ())
    beyond = tuple(sorted((kept - passed) | (added if unreached else added - passed)))
    if not beyond:
        return
    examiner.replace(original={"lowers": beyond}, candidate={"lowers": beyond})
    try:
        small.try_usual()
    except Rejected as rejected:
        text = (
            f"The two differ above {beyond[0]:,}, a size that could not be tried. "
            f"With that number lowered to {LOWERED}:\n{rejected}"
        )
        raise Rejected(str(rejected.report["reason"]), text, text) from None


def _gaps(task: Task, examiners: list[Examiner], compared: int) -> list[str]:
    """What the comparison says nothing about."""
    notes = []
    for at, (whose, source) in enumerate(
        (("original", task.original), ("rewrite", task.candidate))
    ):
        if lines := set.intersection(*(set(each.unreached[at]) for each in examiners)):
            which = "compared" if at else "small"
            notes.append(f"No {which} input reaches the {whose}'s {_quoted(source, lines)}.")
    if compared < _FEW_INPUTS:
        notes.append("Its arguments could hardly be varied, so the comparison says little.")
    return notes


def _quoted(source: Version, statements: set[range]) -> str:
    first = source.lines[min(each.start for each in statements) - 1].strip()
    return f"`{first[:80]}`" + (f" and {len(statements) - 1} more" if len(statements) > 1 else "")
