"""What a run aims for when nobody said."""

from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.target import Target

USUAL_GOAL = "optimize code efficiency"
_SUITE_GOAL = "make an agent that follows this text succeed at more of its tasks"
_SCORE_GOAL = "raise the score"
_PROSE_GOAL = "make the text clearer and more precise"


def suited_goal(goal: str, target: Target, metric: Metric, *, is_task: bool = False) -> str:
    """Adapts the default goal, which is about speed, to a prompt or a task."""
    if goal != USUAL_GOAL:
        return goal
    if metric is Metric.SUITE:
        return _SUITE_GOAL
    is_prose = target.language == "prose"
    if metric is Metric.EVAL and (is_task or is_prose):
        return _SCORE_GOAL
    return _PROSE_GOAL if is_prose and metric is Metric.JUDGE else goal
