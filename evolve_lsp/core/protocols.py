"""The parts that the engine is handed, and what passes between them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.costs import Cost
from evolve_lsp.core.health import Health
from evolve_lsp.core.iterations import Iteration, Lesson, Move, Reply, Sketch, Topic
from evolve_lsp.core.measurements import Baseline, BehaviourEvidence, Measurement
from evolve_lsp.core.records import Best, SuiteState
from evolve_lsp.core.trials import Pair

Bill = Callable[[float | None], None]
"""Takes what a request cost in US dollars; None if its price is unknown."""
OnEarlyBaseline = Callable[[Baseline], None]
"""Takes a first baseline, if the original is sound but the final one has to wait for a model."""


@dataclass(frozen=True)
class Prompt:
    system: str
    prefix: str
    """The part that is the same for a whole run, so that providers can cache it."""
    request: str
    least_tokens: int = 1000
    """The room that a sound reply needs, without any thinking."""
    most_tokens: int | None = None
    """A limit for the reply, if it must be below the model's usual one."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def thinks(self) -> bool: ...

    @property
    def remedy(self) -> str:
        """What the user should check if the model gives no answer."""

    def ceiling(self, prompt: Prompt) -> float | None:
        """The most that a request can cost; None if the price is unknown."""

    async def complete(self, prompt: Prompt, bill: Bill) -> str:
        """Makes one request. Raises `Discard`, `TryAgain`, `TooLong` or `ModelDown`."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class SearchProgress:
    """The search so far."""

    baseline: Baseline
    history: Sequence[Iteration]
    lessons: Sequence[Lesson]
    changes_of: Callable[[int], ChangeSet]
    leaders: Sequence[Iteration]
    """The few iterations with the highest scores, the highest first."""


@dataclass(frozen=True)
class ProposalRequest:
    """What the search asks of an arm."""

    move: Move
    progress: SearchProgress
    inspirations: tuple[int, ...] = ()
    turn: int = 0
    """Counts the run's proposals, so that personas and recommendations can take turns."""


class Arm(Protocol):
    """One source of rewrites."""

    @property
    def name(self) -> str: ...

    @property
    def is_free(self) -> bool:
        """Whether the arm is instant and deterministic, and so is asked for one step at a time."""

    @property
    def health(self) -> Health: ...

    async def propose(self, request: ProposalRequest) -> Reply | None:
        """Returns a reply, or None if none came. `health` then says when to ask again."""


class SearchAdviser(Protocol):
    async def teach(self, topic: Topic, progress: SearchProgress) -> tuple[str, ...]:
        """Returns the lines of a `Lesson`, or none if no model gave any."""


@dataclass(frozen=True)
class Candidate:
    changes: ChangeSet
    summary: str
    fingerprint: str
    """A digest that is equal for candidates that differ only in layout and comments."""
    sketch: Sketch | None = None


class Proposer(Protocol):
    @property
    def arms(self) -> Sequence[Arm]: ...

    @property
    def search_adviser(self) -> SearchAdviser | None: ...

    def read(self, reply: Reply, parent: ChangeSet) -> Candidate:
        """Turns a reply into a candidate. Raises `Discard` if it does not apply."""

    def describe(self, changes: ChangeSet, summary: str) -> Candidate: ...


class Evaluator(ABC):
    """Checks and scores candidates. Each check raises `Discard` for one that fails it."""

    confirmed_by = "when measured again"
    """Ends the sentence that says why a leader was not confirmed."""
    shares_confirmations = True
    """Whether the search, and so a later prompt, may learn how a confirmation went."""

    @abstractmethod
    async def prepare(self, on_early_baseline: OnEarlyBaseline | None = None) -> Baseline:
        """Checks and measures the original. Raises `BadInput` if it cannot be evolved."""

    @abstractmethod
    async def evaluate(self, changes: ChangeSet) -> Measurement:
        """Checks and scores a candidate well enough to steer the search."""

    @abstractmethod
    async def confirm(self, changes: ChangeSet) -> Measurement:
        """Checks in full and measures afresh: the only figures that are reported."""

    @abstractmethod
    async def check_behaviour(self, changes: ChangeSet) -> BehaviourEvidence:
        """Runs every check but the gain. It needs no `prepare`."""

    async def formatted(self, changes: ChangeSet) -> ChangeSet:
        """Lays a candidate out as its project would, and keeps its meaning."""
        return changes

    async def finalists(self, leaders: Mapping[int, ChangeSet], *, is_final: bool) -> list[int]:
        """Picks the iterations to confirm, in order, from leaders that are given best first.

        `is_final` is false while the search may go on, now or when the run is resumed.
        """
        return list(leaders)

    @property
    def inputs_compared(self) -> int:
        """The number of inputs on which the last candidate was compared with the original."""
        return 0


class TrialStore(Protocol):
    """Keeps a suite's finished trials, so that none is paid for twice."""

    def pairs(self, subject: str) -> list[Pair]:
        """Returns the stored pairs. `subject` is a digest of the versions compared."""

    def add_pair(self, subject: str, pair: Pair) -> None: ...

    def suite(self) -> SuiteState | None: ...

    def set_suite(self, state: SuiteState) -> None: ...


class Store(Protocol):
    """A run's records. Every change is on disk when its call returns."""

    def iterations(self) -> list[Iteration]: ...

    def scope(self) -> Scope: ...

    def changes(self, iteration: int) -> ChangeSet:
        """Returns an iteration's candidate. Iteration 0 is the original."""

    def waiting_replies(self) -> dict[int, Reply]:
        """Returns the replies that were stored and never evaluated, by id."""

    def add_reply(self, reply: Reply) -> int: ...

    def add_iteration(
        self, iteration: Iteration, changes: ChangeSet | None, reply_id: int
    ) -> None: ...

    def update_iteration(self, iteration: Iteration) -> None: ...

    def lessons(self) -> list[Lesson]: ...

    def add_lesson(self, lesson: Lesson) -> None: ...

    def cost(self) -> Cost: ...

    def baseline(self) -> Baseline | None: ...

    def set_baseline(self, baseline: Baseline) -> None: ...

    def best(self) -> Best | None: ...

    def set_best(self, best: Best | None) -> None: ...

    def unconfirmed(self) -> Best | None: ...

    def set_unconfirmed(self, leader: Best | None) -> None: ...
