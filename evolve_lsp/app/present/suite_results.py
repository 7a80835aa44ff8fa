"""A suite's part of a run, as JSON and in words."""

from dataclasses import replace
from typing import Any

from evolve_lsp.core import units, wording
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.records import Activity, HeldOutResult, RunRecord, State, SuiteComparison
from evolve_lsp.evaluate.suites.status import lack_of_room


def final_of(record: RunRecord, iteration: int | None = None) -> HeldOutResult | None:
    """Returns the held-out result of the iteration, else of the best, else the latest."""
    finals = record.suite.finals if record.suite else ()
    iteration = iteration or (record.best.iteration if record.best else None)
    return next((one for one in reversed(finals) if iteration in (None, one.iteration)), None)


def suite_json(record: RunRecord) -> dict[str, Any] | None:
    if record.suite is None:
        return None
    final, activity = final_of(record), _activity(record)
    return {
        "file": record.job.suite,
        "visible_tasks": record.suite.visible,
        "held_out_tasks": record.suite.held_out,
        "trials": activity.trials,
        "invalid_trials": activity.invalid,
        "trials_cost_usd": round(activity.usd, 6),
        "concurrency": activity.concurrency,
        "last_trial_at": activity.last_trial_at,
        "slow": activity.slow,
        "paused": activity.paused,
        "stalled": activity.stalled,
        "finalist": final and final.iteration,
        "visible_gain": final and _comparison_json(final.visible),
        "held_out_gain": final and final.held_out and _comparison_json(final.held_out),
        "notes": list(final.notes if final else ()),
    }


def _comparison_json(comparison: SuiteComparison) -> dict[str, float]:
    gain = comparison.gain
    return {
        "estimate": gain.value,
        "low": gain.low,
        "high": gain.high,
        "original_score": comparison.original,
        "tasks": comparison.tasks,
        "pairs": comparison.pairs,
        "dropped_pairs": comparison.dropped,
    }


def _activity(record: RunRecord) -> Activity:
    """Returns the suite's activity, corrected for a process that died or has a full disk."""
    activity = record.suite.activity if record.suite else Activity()
    if record.state is State.RUNNING:
        return replace(activity, paused=activity.paused or lack_of_room(record.folder))
    return replace(activity, slow=None, paused=None, stalled=None)


def verdict_text(final: HeldOutResult) -> str:
    if final.held_out is None:
        return "no confirmed gain; too few held-out tasks were measured"
    gain = wording.gain_with_interval(Metric.SUITE, final.held_out.gain)
    return f"{gain} on held-out tasks" if final.is_gain else f"no confirmed gain; held out: {gain}"


def facts(record: RunRecord) -> dict[str, str]:
    """Returns a suite's facts by their labels. A best has its two gains in its own evidence."""
    if record.suite is None:
        return {}
    final, activity = None if record.best else final_of(record), _activity(record)
    invalid = f", {activity.invalid:,} of them invalid" * bool(activity.invalid)
    cost = f"; they report a cost of ${activity.usd:.2f}" * bool(activity.usd)
    at_once = f"{units.count(activity.concurrency, 'trial')} at once."
    rows = {
        "Tasks": f"{record.suite.visible:,} visible, {record.suite.held_out:,} held out",
        "Trials": f"{activity.trials:,}{invalid}{cost}",
        "Slow": activity.slow and f"This is a slow window. {activity.slow} It runs {at_once}",
        "Paused": activity.paused,
        "Stalled": activity.stalled,
        "Finalist": final
        and "\n".join([f"Iteration {final.iteration}.", *wording.both_gains(final), *final.notes]),
    }
    return {label: text for label, text in rows.items() if text}
