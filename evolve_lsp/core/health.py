"""Whether a model can be asked now, and if not, when. Times are on the monotonic clock."""

import math
import re
import time
from collections.abc import Iterable

from evolve_lsp.core.errors import ModelDown, ModelTimeout, OverBudget, TryAgain, UnusableReply

_REMEDIES: dict[type[TryAgain], str] = {
    UnusableReply: "Give it a larger context window or name another model, then resume the run.",
    ModelTimeout: "If it needs longer, raise `model-timeout`, then resume the run.",
}
_FIRST_REST = 0.5
_LONGEST_REST = 120.0
_REST_WHEN_DOWN = 60.0
_ATTEMPTS = 5
_ATTEMPTS_ONCE_IT_WORKED = 7
"""The attempts for a model that has answered before, whose outage is worth a longer wait."""


class Health:
    def __init__(self, name: str, remedy: str = "") -> None:
        self._name = name
        self._remedy = remedy
        self._has_answered = False
        self._failed_at = -math.inf
        self.failures = 0
        """Failures in a row. Requests that were in flight together count as one."""
        self.cause = ""
        self.ready_at = 0.0
        self.outage: ModelDown | None = None
        """Why the model is down. Unless it is retired, it is still tried now and then."""
        self.over_budget: OverBudget | None = None
        """Why the budget allows no more rewrites. A cheaper request may still fit."""

    @property
    def is_retired(self) -> bool:
        return self.ready_at == math.inf

    def answered(self) -> None:
        self._has_answered = True
        if not self.is_retired:
            self.failures, self.outage = 0, None

    def failed(self, failure: TryAgain, asked_at: float) -> None:
        if self.is_retired:
            return
        now = time.monotonic()
        if asked_at > self._failed_at:
            self.failures, self._failed_at = self.failures + 1, now
        self.cause = str(failure)
        is_useless = isinstance(failure, UnusableReply)
        backoff = 0.0 if is_useless else _FIRST_REST * 2 ** min(self.failures - 1, 6)
        rest = max(backoff, failure.wait or 0.0)
        if rest > _LONGEST_REST:
            self._give_up(f"asks for a wait of {rest:,.0f} s", "Resume the run after that.")
        elif self.failures >= (_ATTEMPTS_ONCE_IT_WORKED if self._has_answered else _ATTEMPTS):
            remedy = _REMEDIES.get(type(failure), self._remedy)
            self._give_up(f"gave no usable answer in {self.failures} attempts", remedy)
            rest = max(rest, _REST_WHEN_DOWN)
        self.ready_at = max(self.ready_at, now + rest)

    def _give_up(self, what: str, remedy: str) -> None:
        self.outage = ModelDown(f"{self._name} {what}: {self.cause}. {remedy}".strip())

    def retire(self, outage: ModelDown | None = None) -> None:
        """Stops using the model in this run. With no outage, it has nothing left to offer."""
        if not self.is_retired:
            self.ready_at, self.outage = math.inf, outage


def outage_of(healths: Iterable[Health]) -> ModelDown:
    """Why none of these models answers. A remedy that several share is given once."""
    causes = [str(health.outage) for health in healths if health.outage]
    sentences = [part for cause in causes for part in re.split(r"(?<=\.) (?=[A-Z])", cause)]
    return ModelDown(" ".join(reversed(dict.fromkeys(reversed(sentences)))))
