"""What a run reports as it goes. Every front end renders these."""

from collections.abc import Callable
from dataclasses import dataclass

from evolve_lsp.core.costs import Cost
from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.measurements import Baseline
from evolve_lsp.core.records import Best, RunRecord, Step


class Event:
    """The base of all that a run reports."""


@dataclass(frozen=True)
class Started(Event):
    record: RunRecord
    """The run so far, which already has iterations if it is resumed."""


@dataclass(frozen=True)
class Working(Event):
    """The step that the run has reached, for a progress display."""

    message: str


@dataclass(frozen=True)
class Warned(Event):
    """Something that qualifies the result. It is kept with the run."""

    message: str


@dataclass(frozen=True)
class ModelsDown(Event):
    """No model can be asked any more, and the run goes on with what needs none."""

    cause: str
    """The run's error too, if it then ends for want of a model."""


@dataclass(frozen=True)
class Spent(Event):
    """A call was paid for."""

    cost: Cost
    """The cost of the whole run so far."""


@dataclass(frozen=True)
class StepStarted(Event):
    """A whole command's run has turned to another target."""

    step: Step


@dataclass(frozen=True)
class BaselineMeasured(Event):
    baseline: Baseline


@dataclass(frozen=True)
class IterationDone(Event):
    iteration: Iteration
    diff: bytes
    """The candidate's diff against the original; empty if the reply gave no candidate."""
    cost: Cost


@dataclass(frozen=True)
class NotConfirmed(Event):
    """A leader failed its fresh checks, showed no gain when measured again, or has a gap."""

    iteration: Iteration
    unconfirmed: Best | None
    """The run's unconfirmed leader from here on, which may be this one."""


@dataclass(frozen=True)
class BestConfirmed(Event):
    best: Best


@dataclass(frozen=True)
class Finished(Event):
    """The last event of every run, however it ended."""

    record: RunRecord


Emit = Callable[[Event], None]
