"""One step of a search: what is asked of a model, its reply, and what became of that."""

from dataclasses import dataclass
from enum import StrEnum

from evolve_lsp.core.errors import Reason
from evolve_lsp.core.measurements import (
    Score,
)


class Operator(StrEnum):
    DIFF = "diff"
    FULL = "full"
    CROSSOVER = "crossover"
    FIX = "fix"


@dataclass(frozen=True)
class Move:
    """What the search asks for. Parent 0 is the original."""

    operator: Operator
    parent: int
    island: int = 0
    mate: int | None = None
    """The second parent of a crossover."""
    strategy: int | None = None
    """The version of the prompt's strategy paragraph, from 0. None for an arm with no prompt."""


@dataclass(frozen=True)
class Answer:
    """What one call of a model gave."""

    text: str
    usd: float | None = 0.0
    failure: str | None = None
    """Why the text cannot be used: a refusal, say."""


@dataclass(frozen=True)
class Reply:
    """An arm's answer to a move, as it came."""

    model: str
    move: Move
    answer: Answer


@dataclass(frozen=True)
class Sketch:
    """What the novelty check remembers of a candidate."""

    minhash: tuple[int, ...]
    unnamed: str
    """A digest that is blind to the names of local variables."""
    unordered: str
    """A digest that is blind to the order of the statements in each block."""


class Topic(StrEnum):
    """What a model is asked about the search itself."""

    SCRATCHPAD = "scratchpad"
    STRATEGY = "strategy"


@dataclass(frozen=True)
class Lesson:
    topic: Topic
    after: int
    """How many iterations the lesson was drawn from."""
    lines: tuple[str, ...]
    """The recommendations, or the one paragraph. Empty if the reply held none."""


@dataclass(frozen=True)
class Iteration:
    """One attempt, numbered from 1. Parent 0 is the original."""

    number: int
    model: str
    operator: Operator
    parent: int
    summary: str
    score: Score | None = None
    reason: Reason | None = None
    note: str = ""
    changed_lines: int = 0
    fingerprint: str | None = None
    """The candidate's digest, or None if the reply gave no candidate."""
    island: int = 0
    mate: int | None = None
    strategy: int | None = None
    usd: float | None = 0.0
    sketch: Sketch | None = None

    @property
    def kept(self) -> bool:
        return self.reason is None

    @property
    def followed(self) -> int | None:
        """The strategy paragraph that the prompt held. The prompt for a fix holds none."""
        return None if self.operator is Operator.FIX else self.strategy
