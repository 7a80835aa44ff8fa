"""One evaluation, as plain data in and out, so that it can happen anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from evolve_lsp.core.errors import Reason

Field = float | bool | str | None


class Format(StrEnum):
    CLAUDE_EVOLVE = "claude-evolve"
    SHINKA = "ShinkaEvolve"
    OPENEVOLVE = "OpenEvolve"


class Channel(StrEnum):
    """Where a score was found."""

    FILE = "file"
    STDOUT = "stdout"
    COMBINED = "combined_score"
    MEAN = "mean"


class Author(StrEnum):
    """Who wrote or printed a result."""

    EVALUATOR = "evaluator"
    CALLBACK = "callback"
    """The evaluator's code, called by the program."""
    OTHER = "other"
    """The program, or another process."""


@dataclass(frozen=True)
class Recipe:
    """How a task's evaluator is called. Paths are relative to the workspace."""

    format: Format
    folder: str
    evaluator: str
    suffix: str
    """That of the seed's file."""
    arguments: tuple[str, ...] = ()
    thresholds: tuple[float, ...] | None = None
    """Of OpenEvolve's cascade; None if it is off."""
    features: tuple[str, ...] = ()
    """Metrics that are left out of a mean."""
    gives_text: bool = True
    """Whether `text_feedback` and artifacts may be shown."""
    keywords: str = "{}"
    """For OpenEvolve's `evaluate`, as JSON."""


@dataclass(frozen=True)
class Assignment:
    recipe: Recipe
    program: bytes
    """As it is on disk."""
    seconds: float
    hash_seed: int
    """Evaluations in a row that share one may be forked from one interpreter."""
    channel: Channel | None = None
    """The seed's, once it is known. A good score that comes by another is not the evaluator's."""


@dataclass(frozen=True)
class Outcome:
    score: float | None = None
    """Finite. None unless the program is correct."""
    reason: Reason | None = None
    error: str = ""
    feedback: str = ""
    """Like `error`, it holds nothing that the evaluator calls private."""
    output: str = ""
    """The end of what was printed. It may hold anything, so no model sees it."""
    channel: Channel | None = None
    stages: int = 1
    has_returned: bool = True
    """False if something ended the process before the evaluator's code did."""
    seconds: float = 0.0
    authors: Mapping[str, Author] = field(default_factory=dict)
    """Of each file that the result was read from, or of `stdout`."""
    fields: Mapping[str, Field] = field(default_factory=dict)
    """OpenEvolve's other metrics and its artifacts, with texts cut short. No model sees them."""

    @property
    def note(self) -> str:
        return "\n".join(filter(None, [self.error, self.feedback]))


class Runner(Protocol):
    """It is given the task's files once, and starts every evaluation from them as they were."""

    @property
    def tools(self) -> str:
        """A description of the interpreter."""

    @property
    def digest(self) -> str:
        """Of the task's files."""

    @property
    def remedy(self) -> str:
        """What its surroundings may have to do with a failure of the seed, if anything."""

    async def run(self, assignment: Assignment) -> Outcome:
        """One at a time. A program's failure is an outcome, and is never raised."""
