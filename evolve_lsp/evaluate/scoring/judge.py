"""Scores a candidate by a model's opinion, for what cannot be measured."""

import statistics
from typing import Protocol

from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import Discard, RunFailed
from evolve_lsp.core.measurements import Measurement, Metric, Score
from evolve_lsp.evaluate.scoring.scorer import Calibration

_OPINIONS = 3
_CAVEAT = "The score is a model's opinion. Nothing was measured."


class Judge(Protocol):
    async def judge(self, changes: ChangeSet) -> tuple[float, str]:
        """Gives a candidate a mark from 1 to 10, and the reason. May raise `Discard`."""


class JudgeScorer:
    def __init__(self, original: ChangeSet, judge: Judge) -> None:
        self._original = original
        self._mark = judge.judge
        self._baseline = 0.0

    async def prepare(self) -> Calibration:
        try:
            self._baseline, reason = await self._mark(self._original)
        except Discard as discard:
            raise RunFailed(f"The model did not judge the original. {discard.note}") from None
        summary = f"model-judged {self._baseline:.3g}/10"
        briefing = f"A model marks each rewrite from 1 to 10. The original: {summary}. {reason}"
        return Calibration(Metric.JUDGE, self._baseline, summary, briefing)

    async def measure(self, changes: ChangeSet, *, thorough: bool) -> Measurement:
        if not thorough:
            mark, reason = await self._mark(changes)
            return Measurement(Score.exact(mark), self._baseline, mark > self._baseline, (reason,))
        before = [(await self._mark(self._original))[0] for _ in range(_OPINIONS)]
        opinions = [await self._mark(changes) for _ in range(_OPINIONS)]
        after = [mark for mark, _ in opinions]
        score = Score(statistics.median(after), min(after), max(after))
        evidence = f"A model marked each version {_OPINIONS} times afresh. {opinions[0][1]}".strip()
        is_gain = min(after) > max(before)
        return Measurement(score, statistics.median(before), is_gain, (_CAVEAT,), (evidence,))
