"""Ranks a run's iterations, and picks what to confirm."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.measurements import Score

_TIE_SHARE = 0.1
_VALUE = attrgetter("score.value")


def score_of(iteration: Iteration) -> Score:
    assert iteration.score is not None, "only discarded iterations lack a score"
    return iteration.score


def ranked(history: Sequence[Iteration]) -> list[Iteration]:
    """Returns the kept iterations, highest score first."""
    return sorted([one for one in history if one.score], key=_VALUE, reverse=True)


def is_tied(score: Score, leader: Score, baseline: float) -> bool:
    """Whether noise may explain the gap, and little of the gain is at stake if it does not."""
    gap = leader.value - score.value
    return score.high >= leader.low and gap <= _TIE_SHARE * abs(leader.value - baseline)


def confirmation_order(history: Sequence[Iteration], baseline: float) -> Iterator[Iteration]:
    """Yields the iterations that seem to beat the baseline, in the order to confirm them.

    Each costs a pass over the rest, so take only as many as are needed.
    """
    left = ranked(history)
    while left and (leader := score_of(left[0])).value > baseline:
        ties = (one for one in left if is_tied(score_of(one), leader, baseline))
        yield (smallest := min(ties, key=lambda one: one.changed_lines))
        left.remove(smallest)


def chain_tip(history: Sequence[Iteration], baseline: float) -> int:
    """Returns the latest iteration that is not clearly behind, for rewrites that compose.

    A step that gains nothing alone may be hidden behind a second bottleneck, so it stays.
    """
    scores = {0: Score.exact(baseline)} | {one.number: score_of(one) for one in ranked(history)}
    leader = max(scores.values(), key=lambda score: score.value)
    floor = leader.value - _TIE_SHARE * abs(leader.value)
    return max(n for n, score in scores.items() if score.high >= leader.low or score.value >= floor)
