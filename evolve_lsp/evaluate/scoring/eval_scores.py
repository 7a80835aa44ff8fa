"""Decides whether the scores from a user's own `eval` command or task evaluator show a gain.

Scores that repeat exactly are compared directly. Scores that vary are compared in pairs of runs,
by an interval.
"""

import statistics
from collections.abc import Awaitable, Callable, Sequence

from evolve_lsp.core.measurements import Measurement, Score
from evolve_lsp.core.stats import mean_interval
from evolve_lsp.evaluate.scoring.eval_output import PrintedScore

ScorePair = tuple[PrintedScore, PrintedScore]
"""The original's score and the candidate's, from runs next to each other."""
RunPairs = Callable[[int, bool], Awaitable[Sequence[ScorePair]]]
"""Runs a number of pairs. The second argument is whether the scores are known to vary."""

REPEATS = 4
"""How often a score must come again to count as exact. A coarse one can repeat by chance."""
_CONFIDENCE_TO_STEER, _CONFIDENCE_TO_CONFIRM = 0.95, 0.999
"""A score has no natural smallest gain, so confirmation takes a wider interval instead."""
_ROUNDING = 1e-9
"""A sum taken in another order differs in its last bits, and that is no gain."""


class ScoreComparison:
    """Compares candidates with the original, and remembers whether its score has ever varied."""

    def __init__(self, scorer: str) -> None:
        """`scorer` names the command or the file that gives the scores."""
        self._scorer = scorer
        self._original_scores: list[float] = []
        self.baseline = 0.0

    def add_baseline(self, score: float) -> None:
        self._original_scores.append(score)
        self.baseline = statistics.median(self._original_scores)

    @property
    def is_exact(self) -> bool:
        return len(set(self._original_scores)) == 1

    def of_one_run(self, printed: PrintedScore) -> Measurement:
        """Measures one run. If scores vary, it borrows the original's spread as its interval."""
        value, baseline, notes = printed.score, self.baseline, _notes(printed)
        if self.is_exact:
            is_gain = value - baseline > _ROUNDING * abs(baseline)
            evidence = f"`{self._scorer}` gives the same scores on every run."
            return Measurement(Score.exact(value), baseline, is_gain, notes, (evidence,))
        margin = 2 * statistics.stdev(self._original_scores)
        score = Score(value, value - margin, value + margin)
        return Measurement(score, baseline, score.low > baseline, notes)

    def of_pairs(self, pairs: Sequence[ScorePair]) -> Measurement:
        """Measures pairs for the search. They share one baseline, so drift does not rank them."""
        return self._paired(pairs, self.baseline, _CONFIDENCE_TO_STEER)

    async def confirm(self, run_pairs: RunPairs, count: int, repeats: int = REPEATS) -> Measurement:
        """Measures afresh: exactly if both versions repeat their scores, else in `count` pairs."""
        if self.is_exact:
            pairs = await run_pairs(repeats, False)
            self._original_scores += [before.score for before, _ in pairs]
            if self.is_exact and len({after.score for _, after in pairs}) == 1:
                return self.of_one_run(pairs[0][1])
        pairs = await run_pairs(count, True)
        fresh = [before.score for before, _ in pairs]
        self._original_scores += fresh
        return self._paired(pairs, statistics.median(fresh), _CONFIDENCE_TO_CONFIRM)

    def _paired(
        self, pairs: Sequence[ScorePair], baseline: float, confidence: float
    ) -> Measurement:
        gains = [after.score - before.score for before, after in pairs]
        gain = mean_interval(gains)
        score = Score(baseline + gain.value, baseline + gain.low, baseline + gain.high)
        is_clear = mean_interval(gains, confidence).low > _ROUNDING * abs(baseline)
        # The interval leaves out the extremes, but a program's rare bad runs are its own.
        is_gain = is_clear and sum(gains) > 0
        evidence = f"`{self._scorer}` was run on both versions, in {len(gains)} pairs."
        return Measurement(score, baseline, is_gain, _notes(pairs[-1][1]), (evidence,))


def _notes(printed: PrintedScore) -> tuple[str, ...]:
    return (printed.notes,) if printed.notes else ()
