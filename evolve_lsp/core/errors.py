"""What can go wrong. The text of an `EvolveError` gives the cause and the remedy."""

import sqlite3
from enum import StrEnum
from pathlib import Path

from evolve_lsp.core.disks import is_out_of_room

INTERRUPTED = 130
"""The exit status after Ctrl+C."""


class EvolveError(Exception):
    """A failure that is shown to the user as it is, without a traceback."""

    exit_status = 3


class BadInput(EvolveError):
    """The request, a setting or the project's set-up is wrong."""

    exit_status = 2


class TestsFail(BadInput):
    """The tests fail on the original."""

    __test__ = False


class Uncheckable(BadInput):
    """Nothing would notice a wrong rewrite of the target."""


class NothingToMeasure(BadInput):
    """The target's behaviour can be checked, but there is no work to score it by."""

    def __init__(self, reason: str, next_step: str) -> None:
        super().__init__(f"{reason} {next_step}")
        self.next_step = next_step

    @property
    def reason(self) -> str:
        """The message's first part, with any masks that it has been given since."""
        return str(self).partition(self.next_step)[0].strip()


class Conflict(EvolveError):
    """There is nothing to show or apply, or the file no longer allows it."""

    exit_status = 1


class RunFailed(EvolveError):
    """A run cannot go on, through no fault of its input."""


class ModelDown(RunFailed):
    """A model gives no answer, and asking again soon will not help. Others may still work."""


class NoRoom(RunFailed):
    """A disk is full."""

    def __init__(self, place: Path, setting: str) -> None:
        super().__init__(
            f"The disk of {place} is full, or nearly. Free some space, or name another with "
            f"{setting}. A run can then be resumed."
        )


SHOWN = (EvolveError, OSError, sqlite3.OperationalError)
"""The failures that are no bug of ours. A front end catches these, and shows them `explained`."""


def explained(error: Exception) -> EvolveError:
    if isinstance(error, EvolveError):
        return error
    if is_out_of_room(error):
        return RunFailed("A disk is full. Free some space for the output folder and TMPDIR.")
    return RunFailed(f"{error}. Check permissions and free disk space.")


def picklable(error: Exception) -> EvolveError:
    """Explains an error with a plain class: pickle cannot rebuild one with other arguments."""
    return (BadInput if isinstance(error, BadInput) else RunFailed)(str(explained(error)))


class TryAgain(Exception):
    """A request failed for a reason that may pass. Its text is that reason."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait
        """The seconds that the server asked for."""


class ModelTimeout(TryAgain):
    """No answer came in time. The request may have been billed all the same."""


class UnusableReply(TryAgain):
    """The model answers, but with nothing that can be used. Waiting will not help."""


class TooLong(Exception):
    """The prompt, with the room that it asks for its reply, does not fit the model."""


class OverBudget(Exception):
    """A call could pass `max-cost`, so it was not made."""


class Reason(StrEnum):
    """Why a candidate was discarded."""

    MODEL = "model"
    INVALID = "invalid"
    UNSAFE = "unsafe"
    DUPLICATE = "duplicate"
    BEHAVIOUR = "behaviour"
    TESTS = "tests"
    TIMEOUT = "timeout"
    SCORE = "score"


class Discard(Exception):
    """One candidate failed a check. The note is for the model and the user alike."""

    def __init__(
        self, reason: Reason, note: str, counterexample: str | None = None, test: str | None = None
    ) -> None:
        super().__init__(note)
        self.counterexample = counterexample
        self.test = test
        """The counterexample as a test to paste into the project."""
        self.reason = reason
        self.note = note


class OriginalFailed(Discard):
    """The original failed beside a candidate, of which nothing is therefore known."""

    def __init__(self, note: str) -> None:
        super().__init__(Reason.SCORE, note)


class ProbeCrashed(OriginalFailed):
    """The probe's driver, which runs none of the project's code, ended with an error."""


class ReplyTruncated(Discard):
    """A reply was cut off because the prompt left it too little of the context window."""
