"""The steps of a whole command's run, with what each adds to the gain."""

from typing import Any

from evolve_lsp.core import wording
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.profiles import percent
from evolve_lsp.core.records import RunRecord, Step


def shares_of_gain(record: RunRecord) -> dict[int, float]:
    """Divides the time saved among the kept steps, by number, going by each one's own gain."""
    left, saved = 1.0, {}
    for step in record.steps:
        if step.best and step.total:
            saved[step.number] = left - left / step.best.measurement.score.value
            left -= saved[step.number]
    return {number: time / (1 - left) for number, time in saved.items()}


def step_lines(record: RunRecord) -> list[str]:
    shares = shares_of_gain(record)
    return [f"{step_title(one)}: {_outcome(one, shares.get(one.number))}." for one in record.steps]


def step_title(step: Step) -> str:
    return f"`{step.target.label}`, {percent(step.share)} of the time"


def _outcome(step: Step, share: float | None) -> str:
    if step.best and share is not None:
        gain = wording.qualified_gain(Metric.TIME, step.best.measurement)
        return f"the command got {gain}, which is {percent(share)} of the time saved"
    if step.unconfirmed:
        return f"iteration {step.unconfirmed.iteration} is unconfirmed, and was not kept"
    return "no gain was kept" if step.is_done else "not finished"


def _speedup(step: Step) -> dict[str, float] | None:
    if not (step.best and step.total):
        return None
    score = step.best.measurement.score
    return {"estimate": score.value, "low": score.low, "high": score.high}


def steps_json(record: RunRecord) -> list[dict[str, Any]]:
    shares = shares_of_gain(record)
    return [
        {
            "step": step.number,
            "target": step.target.label,
            "share": step.share,
            "first_iteration": step.after + 1,
            "kept_iteration": step.best.iteration if step.best and step.total else None,
            "speedup": _speedup(step),
            "share_of_gain": shares.get(step.number, 0.0),
        }
        for step in record.steps
    ]
