"""Remembers how the tests have failed on the original, to tell those failures from a rewrite's."""

import re
from dataclasses import dataclass

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.process import Completed
from evolve_lsp.core.text import one_line

# Temporary paths, ids and numbers. A digit that ends a name, as in `test_2`, is part of it.
_VARYING = re.compile(r"\S*/\.?tmp\S*|\b[0-9a-f]{6,}(?:-[0-9a-f]+)*\b|-?\b\d[\w.+-]*|\W{4,}")
_WORD = re.compile(r"[^\W\d_][^\W\d_A-Z]{2}|FAIL|ERR")
"""Matches a word, which a row of progress marks lacks."""


def _lines(result: Completed) -> frozenset[str]:
    masked = (_VARYING.sub("#", line).strip() for line in result.output.splitlines())
    return frozenset(filter(_WORD.search, masked))


@dataclass(frozen=True)
class FailedRun:
    result: Completed
    note: str
    reason: Reason = Reason.TESTS

    def discard(self, doubt: str = "") -> Discard:
        return Discard(self.reason, f"{doubt} {self.note}".lstrip())


class FlakeHistory:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._usual: set[str] = set()
        self._unusual: set[str] = set()
        self._endings: set[str] = set()
        self.warning: str | None = None
        """The warning about flaky tests, once the original has both passed and failed."""

    def passed(self, result: Completed) -> None:
        """Records a passing run of the original."""
        self._usual |= _lines(result)

    def failed(self, failure: FailedRun) -> None:
        """Records a failed run of the original."""
        self._unusual |= _lines(failure.result)
        self._endings.add(failure.result.ending)

    def explains(self, result: Completed) -> bool:
        """Whether the original has failed in the same way. A silent failure never matches."""
        own = _lines(result) - self._usual
        is_telling = bool(own or result.overrun)
        return is_telling and own <= self._unusual and result.ending in self._endings

    def report(self, command: str, failure: FailedRun) -> None:
        """Records a failure of an original that has also passed, and warns of the first."""
        self.failed(failure)
        if self.warning is None:
            self.warning = (
                f"The tests are flaky: `{command}` both passes and fails on the original code. "
                "A rewrite that fails in just that way is tested again, so these tests say less "
                f"about it. {one_line(failure.note, 400)}"
            )
            self._emit(Warned(self.warning))
