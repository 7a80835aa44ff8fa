"""A run as JSON, and in words. Every front end shows these."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Any

from evolve_lsp.app.apply import presence
from evolve_lsp.app.present import suite_results
from evolve_lsp.app.present.credit import arms_of, strategies_of
from evolve_lsp.app.present.steps import steps_json
from evolve_lsp.app.runs.history import StoredCandidate, untried_leader
from evolve_lsp.core import curves, units, wording
from evolve_lsp.core.costs import Cost, unsettled_usd
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.measurements import (
    Baseline,
    BehaviourEvidence,
    Measurement,
    Metric,
    Score,
    SizePoint,
)
from evolve_lsp.core.model_catalogue import RULES
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.records import Best, RunRecord, State, StopReason
from evolve_lsp.core.target import Target
from evolve_lsp.search import lessons
from evolve_lsp.store.folder import RunFolder

FORMAT = 1
Json = dict[str, Any]

_ENDINGS = {
    StopReason.COST: "another call could pass max-cost",
    StopReason.TIME: "max-time is up",
    StopReason.PLATEAU: "the score has stopped rising",
    StopReason.EXHAUSTED: "the rules have nothing more to try",
    StopReason.NO_TARGET: "no function is left that is worth trying",
    StopReason.USER: "you stopped it",
    StopReason.ERROR: "an error ended it",
}
_NO_WORKLOAD = "inconclusive; no workload was found, so give a `workload` file or a `bench` command"


def run_json(record: RunRecord) -> Json:
    record = presence.observe(record)
    return {
        "format": FORMAT,
        "run": record.id,
        "state": record.state,
        "stop_reason": record.stop_reason,
        "folder": str(record.folder),
        "target": target_json(record.target),
        "command": record.job.bench if record.job.is_whole_command else None,
        "steps": steps_json(record),
        "hints": hints(record),
        "goal": record.job.goal,
        "started_at": record.started_at,
        "planned_iterations": record.planned_iterations,
        "baseline": record.baseline and baseline_json(record.baseline),
        "iterations": [iteration_json(iteration) for iteration in record.iterations],
        "best": record.best and best_json(record, record.best),
        "unconfirmed": record.unconfirmed and _unconfirmed_json(record, record.unconfirmed),
        "metric": record.metric,
        "suite": suite_results.suite_json(record),
        "decision": record.decision,
        "applied_iteration": record.applied,
        "cost_usd": record.cost.known,
        "unsettled_usd": round(unsettled_usd(record.charges), 6),
        "arms": [arm.json() for arm in arms_of(record)],
        "recommendations": list(lessons.recommendations(record.lessons)),
        "strategies": [one.json() for one in strategies_of(record)],
        "error": record.error,
        "warnings": list(record.warnings),
    }


def context_json(target: Target, page: str) -> Json:
    return {"format": FORMAT, "target": target_json(target), "context": page}


def target_json(target: Target) -> Json:
    return {"path": target.path, "name": target.name, "lines": list(target.lines)}


def baseline_json(baseline: Baseline) -> Json:
    return {
        "metric": baseline.metric,
        "score": baseline.score,
        "summary": baseline.summary,
        "lacks_workload": baseline.lacks_workload,
    }


def iteration_json(iteration: Iteration) -> Json:
    return {
        "iteration": iteration.number,
        "outcome": "kept" if iteration.kept else "discarded",
        "reason": iteration.reason,
        "score": iteration.score and iteration.score.value,
        "summary": iteration.summary,
        "note": iteration.note,
        "model": iteration.model,
        "operator": iteration.operator,
        "parent": iteration.parent,
        "mate": iteration.mate,
        "island": iteration.island,
        "strategy": iteration.strategy,
    }


def best_json(record: RunRecord, best: Best) -> Json:
    file = RunFolder(record.folder).best(record.target)
    return _leader_json(record, best) | {"headline": gain_text(record, best), "file": str(file)}


def _unconfirmed_json(record: RunRecord, leader: Best) -> Json:
    gap, suffix = leader.measurement.behaviour.gap, PurePosixPath(record.target.path).suffix
    return _leader_json(record, leader) | {
        "headline": unconfirmed_text(record, leader),
        "reason": gap and gap.reason,
        "next_step": gap and gap.next_step,
        "gap": gap and gap.kind,
        "file": str(RunFolder(record.folder).candidate(leader.iteration, suffix)),
    }


def _leader_json(record: RunRecord, leader: Best) -> Json:
    measured = leader.measurement
    return {
        "iteration": leader.iteration,
        "score": measured.score.value,
        "baseline_score": measured.baseline_score,
        "speedup": speedup_json(record.metric, measured.score),
        **function_json(measured, None if record.steps else _share_of_target(record)),
        **curve_json(measured.curve),
        **behaviour_json(measured.behaviour),
        "strategy": strategy(record, leader),
        "notes": list(measured.notes),
        "evidence": list(measured.evidence),
        "files": list(leader.paths or record.paths),
    }


def _share_of_target(record: RunRecord) -> float | None:
    found = record.profile and record.profile.find(record.target.path, record.target.name)
    return found.share if found else None


def function_json(measured: Measurement | None, share: float | None) -> Json:
    """The target's own figures, beside those of the `bench` command."""
    gain = measured and measured.function_gain
    return {"function_speedup": speedup_json(Metric.TIME, gain) if gain else None, "share": share}


def hints(record: RunRecord) -> list[str]:
    """Says which setting stood in the way of what may have been the fix."""
    cached = [one for one in record.iterations if not one.kept and "`allow-cache`" in one.note]
    if not cached:
        return []
    which = (
        "Iteration"
        + "s" * bool(cached[1:])
        + " "
        + units.listed([str(one.number) for one in cached])
    )
    return [f"{which} kept a cache between calls. If a cache may be the fix, give `allow-cache`."]


def resume_command(record: RunRecord) -> str:
    job = record.job
    what = ["--bench", record.title] if job.is_whole_command else [job.task or record.target.label]
    return shlex.join(["evolve-lsp", "run", *what, "--resume"])


def behaviour_json(behaviour: BehaviourEvidence) -> Json:
    gap = behaviour.accepted_gap
    return {
        "assumptions": list(behaviour.assumptions),
        "checked_by": behaviour.checked_by,
        "coverage": behaviour.coverage and asdict(behaviour.coverage),
        "accepted_gap": gap and {"reason": gap.reason, "next_step": gap.next_step},
    }


def curve_json(curve: Sequence[SizePoint]) -> Json:
    points = [
        {"size": p.size, "original_seconds": p.original, "rewrite_seconds": p.rewrite}
        for p in curve
    ]
    return {"curve": points, "break_even_size": curves.break_even(curve)}


def speedup_json(metric: Metric, score: Score) -> Json | None:
    interval = {"estimate": score.value, "low": score.low, "high": score.high}
    return interval if metric is Metric.TIME else None


def cost_text(cost: Cost) -> str:
    dollars = f"${cost.usd:.4f}" if 0 < cost.usd < 0.01 else f"${cost.usd:.2f}"
    if cost.complete:
        return dollars
    return f"{dollars} plus calls of unknown price" if cost.usd else "unknown"


def full_cost_text(record: RunRecord) -> str:
    estimate = unsettled_usd(record.charges) if record.cost.complete else 0.0
    calls = "in flight" if record.state is State.RUNNING else "that were cut off"
    extra = f", and perhaps {cost_text(Cost(estimate))} for calls {calls}" if estimate else ""
    return cost_text(record.cost) + extra


def state_text(record: RunRecord) -> str:
    record = presence.observe(record)
    done = f"{len(record.iterations)} of {units.count(record.planned_iterations, 'iteration')}"
    ending = f": {_ENDINGS[record.stop_reason]}" if record.stop_reason in _ENDINGS else ""
    decision = f"iteration {record.applied} applied" if record.applied else record.decision
    return f"{record.state} at {done}{ending}" + (f"; {decision}" if decision else "")


def verdict_text(record: RunRecord) -> str:
    """The result in one phrase."""
    if (final := suite_results.final_of(record)) and (record.best or not record.is_unfinished):
        return suite_results.verdict_text(final)
    if record.best:
        return gain_text(record, record.best)
    if record.unconfirmed:
        return f"inconclusive; {unconfirmed_text(record, record.unconfirmed)}"
    if leader := untried_leader(record):
        return f"none confirmed yet; iteration {leader.number} leads"
    if record.state is State.RUNNING or (record.iterations and record.state is not State.FINISHED):
        return "no result yet"
    if any(iteration.kept for iteration in record.iterations):
        return (
            _NO_WORKLOAD
            if record.baseline and record.baseline.lacks_workload
            else "no measurable gain"
        )
    if record.iterations:
        return "no measurable gain; every rewrite was discarded"
    is_beyond_rules = record.stop_reason is StopReason.EXHAUSTED or (
        record.stop_reason is StopReason.NO_TARGET and record.models == (RULES,)
    )
    return "nothing was tried" + ("; no built-in rule fits, so add a model" * is_beyond_rules)


def gain_text(record: RunRecord, leader: Best) -> str:
    measured = leader.measurement
    before = "" if record.metric.is_ratio else f", up from {measured.baseline_score:.6g}"
    gain = wording.gain_with_interval(record.metric, measured.score) + before
    return wording.qualified(gain, measured.behaviour)


def unconfirmed_text(record: RunRecord, leader: Best) -> str:
    gain = wording.qualified_gain(record.metric, leader.measurement)
    return f"iteration {leader.iteration} is unconfirmed ({gain})"


def only_undecided(
    newest: RunRecord, records: Iterable[RunRecord], iteration: int | None
) -> RunRecord:
    """The run that an apply means when it names none. Lists them if there are several."""
    waiting = [record for record in records if record.best and record.awaits_decision]
    # An iteration's number means something only in the run that `diff` and `status` show.
    if iteration is not None and newest.decision is None and not newest.best:
        waiting.insert(0, newest)
    if len(waiting) > 1:
        rows = "".join(
            f"\n  {one.id}  {one.title if one.steps else one.target.label}  {verdict_text(one)}"
            for one in waiting
        )
        raise BadInput(f"Several runs await a decision. Name the one to apply:{rows}")
    return next(iter(waiting), newest)


def outcome_text(record: RunRecord, iteration: Iteration) -> str:
    """Words an iteration's outcome for a list, in which an offer shows its fresh measurement."""
    text, best = wording.outcome(record.metric, iteration), record.best
    if offer := record.offer(iteration.number):
        standing = "best" if offer is best else "unconfirmed"
        return f"{standing}: {wording.qualified_gain(record.metric, offer.measurement)}"
    # A score above the best's is marked, or it would seem that the wrong one was chosen.
    is_above = best and iteration.score and iteration.score.value > best.measurement.score.value
    return f"{text}, unconfirmed" if is_above else text


def strategy(record: RunRecord, leader: Best) -> list[str]:
    """The changes that led to the leader."""
    return list(dict.fromkeys(record.iterations[number - 1].summary for number in leader.steps))


def masked_diff(shown: StoredCandidate) -> bytes:
    """A diff for reading, which may have masks in it and is then no patch."""
    # Whole files are masked and then compared: a hunk may lack the line that marks a key.
    return b"".join(masked(file).diff() for file in shown.files)


def masked_diff_json(record: RunRecord, shown: StoredCandidate) -> Json:
    diff = masked_diff(shown)
    return {
        "format": FORMAT,
        "run": record.id,
        "iteration": shown.iteration.number,
        "diff": diff.decode(errors="replace"),
        "masked": diff != shown.diff(),
    }
