"""Tells a one-time set-up from the work of a call, so that it does not hide a gain."""

from __future__ import annotations

from typing import Any

from ..values import nodes
from ..values.nodes import Node
from . import verdicts
from .sides import Side
from .sizing import TARGET_SECONDS
from .stage import SetUp, Stage, Workload

_SHORTEST, _LONGEST = TARGET_SECONDS / 4, 1.0
"""Every comparison of behaviour pays for it again, which a longer one would make too slow."""
_PATIENCE = 10.0
_MOST_SEEDS = 8


def suspected(stage: Stage, side: Side) -> SetUp | None:
    """A recorded call that is far quicker once it has been made."""
    usual = [seed for seed in stage.seeds if seed.status == "ok"]
    seed = min(usual, key=lambda each: each.seconds, default=None)
    if not seed or stage.place or stage.is_alone or not _SHORTEST < seed.seconds < _LONGEST:
        return None
    job = stage.job(nodes.unpack(seed.data), "time", _PATIENCE)
    found = _survey(side, job)
    if found["status"] != "ok" or found["cold"] < max(_SHORTEST, 2 * found["warm"]):
        return None
    return SetUp(job, found["cold"] - found["warm"])


def is_invisible(stage: Stage, cold: Side, ready: Side) -> bool:
    """Whether results are the same after it. Only then do compared calls vouch for timed ones."""
    cases = [nodes.unpack(seed.data) for seed in stage.seeds if seed.status == "ok"][:_MOST_SEEDS]
    jobs = [stage.job(case, "outcome", _PATIENCE) for case in cases]
    return all(map(verdicts.same_returns, cold.trials(jobs), ready.trials(jobs)))


def is_complete(stage: Stage, side: Side, workloads: list[Workload]) -> bool:
    """Whether large calls add nothing to it. If they do it is a memo, and must start empty."""
    cases = (stage.make(side, each.recipe, each.factor, 0) for each in workloads)
    return any(each.has_grown for each in workloads) and all(
        isinstance(case, Node)
        and _survey(side, stage.job(case, "time", _PATIENCE))["status"] == "stateless"
        for case in cases
    )


def _survey(side: Side, job: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = side.ask("ask", "set_up", "survey", [job])[0]
    return found
