"""The parts that the engine is handed, and what passes between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from evolve_lsp.core.records import Baseline, Best, Cost, Iteration, Measurement, Operator, Reply

Charge = Callable[[float | None], None]
"""Books one billed request in US dollars; None if its price is unknown."""


@dataclass(frozen=True)
class Prompt:
    system: str
    prefix: str
    """The same for a whole run, so that providers can cache it."""
    request: str


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def ceiling(self, prompt: Prompt) -> float | None:
        """The most that a call can cost; None if the price is unknown."""

    async def complete(self, prompt: Prompt, charge: Charge) -> str:
        """Raises `Discard` for an unusable reply, `ModelDown`, or `RunFailed` for a bad key."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Brief:
    """What the search asks of an arm."""

    parent: int
    operator: Operator
    baseline: Baseline
    history: Sequence[Iteration]
    text_of: Callable[[int], bytes]


class Arm(Protocol):
    """One source of rewrites."""

    @property
    def name(self) -> str: ...

    @property
    def is_free(self) -> bool:
        """A free arm is instant and deterministic, so it is asked for one step at a time."""

    def ceiling(self, brief: Brief) -> float | None: ...

    async def propose(self, brief: Brief, charge: Charge) -> Reply | None:
        """None when the arm has nothing left to try."""


@dataclass(frozen=True)
class Candidate:
    text: bytes
    """The whole file."""
    summary: str
    fingerprint: str


class Proposer(Protocol):
    @property
    def arms(self) -> Sequence[Arm]: ...

    def read(self, reply: Reply, parent: bytes) -> Candidate:
        """Raises `Discard` if the reply does not apply."""

    def fingerprint(self, text: bytes) -> str:
        """Equal for files that differ only in layout and comments."""


class Evaluator(Protocol):
    """Each check raises `Discard` for a candidate that fails it."""

    async def prepare(self) -> Baseline:
        """Checks and measures the original. Raises `BadInput` if it cannot be evolved."""

    async def evaluate(self, text: bytes) -> Measurement:
        """Checks and scores a candidate well enough to steer the search."""

    async def confirm(self, text: bytes) -> Measurement:
        """Checks in full and measures afresh: the only figures that are reported."""


class Store(Protocol):
    """Every change is on disk when its call returns."""

    def iterations(self) -> list[Iteration]: ...

    def text(self, iteration: int) -> bytes: ...

    def waiting_replies(self) -> dict[int, Reply]:
        """By id, those that were stored and never evaluated."""

    def add_reply(self, reply: Reply) -> int: ...

    def add_iteration(self, iteration: Iteration, text: bytes | None, reply_id: int) -> None: ...

    def update_iteration(self, iteration: Iteration) -> None: ...

    def charge(self, model: str, usd: float | None) -> None: ...

    def cost(self) -> Cost: ...

    def baseline(self) -> Baseline | None: ...

    def set_baseline(self, baseline: Baseline) -> None: ...

    def best(self) -> Best | None: ...

    def set_best(self, best: Best | None) -> None: ...
