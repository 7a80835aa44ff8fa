"""How results are put into words, the same for people and for models."""

import re

from evolve_lsp.core import units
from evolve_lsp.core.iterations import Iteration, Operator
from evolve_lsp.core.measurements import (
    BehaviourCheck,
    BehaviourEvidence,
    ChangeCoverage,
    GapKind,
    Measurement,
    Metric,
    Score,
)
from evolve_lsp.core.records import HeldOutResult

_COMPARATIVES = {Metric.TIME: ("faster", "slower"), Metric.MEMORY: ("less memory", "more memory")}
_OPERATIONS = {
    Operator.DIFF: "patch to",
    Operator.FULL: "rewrite of",
    Operator.CROSSOVER: "cross of",
    Operator.FIX: "fix of",
}
_WEAKER_CHECKS: dict[BehaviourCheck | None, str] = {
    BehaviourCheck.TESTS: "checked by tests only",
    BehaviourCheck.EVAL: "checked by eval only",
    BehaviourCheck.NOTHING: "behaviour not checked",
}
GAP_LABELS = {
    GapKind.UNTESTED: "Untested",
    GapKind.TRADE_OFF: "Trade-off",
    GapKind.NOISE: "Noise",
    GapKind.NO_WORKLOAD: "Workload",
}


def gain(metric: Metric, score: Score) -> str:
    """Words a score, as in "3.0x faster". A difference that may be noise gets no ratio."""
    if metric is Metric.JUDGE:
        return f"model-judged {score.value:.3g}/10"
    if metric is Metric.EVAL:
        return f"score {score.value:.6g}"
    if metric is Metric.SUITE:
        return f"{difference(score.value)} a task"
    better, worse = _COMPARATIVES[metric]
    if score.low > 1:
        return f"{units.factor(score.value)} {better}"
    if score.high < 1:
        return f"{units.factor(1 / score.value)} {worse}"
    return "no clear change"


def difference(value: float) -> str:
    return f"{value + 0.0:+.3g}"


def interval(metric: Metric, score: Score) -> str | None:
    if score.low == score.high or metric is Metric.JUDGE:
        return None
    plain = difference if metric is Metric.SUITE else "{:.6g}".format
    show = units.factor if metric.is_ratio else plain
    is_loss = metric.is_ratio and score.high < 1
    low, high = (1 / score.high, 1 / score.low) if is_loss else (score.low, score.high)
    return f"95% interval {show(low)} to {show(high)}"


def gain_with_interval(metric: Metric, score: Score) -> str:
    bounds = interval(metric, score)
    return gain(metric, score) + (f" ({bounds})" if bounds else "")


def qualified(headline: str, behaviour: BehaviourEvidence) -> str:
    """Adds to a gain or a verdict, in a few words, whatever limits the trust in it."""
    assumed = len(behaviour.assumptions)
    limits = [
        _WEAKER_CHECKS.get(behaviour.checked_by),
        "partly untested" if behaviour.accepted_gap else None,
        f"with {units.count(assumed, 'assumption')}" if assumed else None,
    ]
    return ", ".join([headline, *filter(None, limits)])


def qualified_gain(metric: Metric, measured: Measurement) -> str:
    return qualified(gain(metric, measured.score), measured.behaviour)


def cautions(behaviour: BehaviourEvidence) -> list[tuple[str, str]]:
    """The gap and the assumptions in full, each sentence with its label."""
    rows = []
    if gap := behaviour.gap or behaviour.accepted_gap:
        rows += [(GAP_LABELS[gap.kind], gap.reason), ("Next step", gap.next_step)]
    return rows + [("Assumes", assumption) for assumption in behaviour.assumptions]


def caution_lines(behaviour: BehaviourEvidence) -> list[str]:
    return [f"{label}: {text}" for label, text in cautions(behaviour)]


def coverage(counts: ChangeCoverage) -> str:
    lines = f"{counts.lines_reached:,} of {units.count(counts.changed_lines, 'changed line')}"
    branches = f"{counts.branches_reached:,} of {counts.changed_branches:,} changed branch"
    branches += "es" * (counts.changed_branches != 1)
    faults = f"{counts.faults_exposed:,} of {units.count(counts.faults_planted, 'planted fault')}"
    reached = f"{lines} and {branches}" if counts.changed_branches else lines
    return f"The inputs reached {reached}{f', and exposed {faults}' * bool(counts.faults_planted)}."


def both_gains(final: HeldOutResult) -> list[str]:
    return [
        f"{name}: {gain_with_interval(Metric.SUITE, one.gain)}, from {one.original:.3g}, in "
        f"{units.count(one.pairs, 'pair')} on {units.count(one.tasks, 'task')}."
        for name, one in (("Visible gain", final.visible), ("Held-out gain", final.held_out))
        if one
    ]


def outcome(metric: Metric, iteration: Iteration) -> str:
    if iteration.score is None:
        return f"discarded: {iteration.reason}"
    show = gain_with_interval if metric is Metric.SUITE else gain
    return f"kept: {show(metric, iteration.score)}"


def origin(iteration: Iteration) -> str:
    """Words where an iteration came from, as in "rules, rewrite of iteration 2"."""
    parent = f"iteration {iteration.parent}" if iteration.parent else "the original"
    mate = f" and {iteration.mate}" if iteration.mate else ""
    return f"{iteration.model}, {_OPERATIONS[iteration.operator]} {parent}{mate}"


def fenced(text: str, language: str = "text") -> str:
    """A Markdown block that its content cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
