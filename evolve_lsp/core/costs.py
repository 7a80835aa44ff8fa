"""What requests to models cost."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Charge:
    """One request to a model."""

    model: str
    purpose: str
    usd: float | None
    """The request's cost, or None if the model's price is unknown."""
    is_settled: bool = True
    """Whether the bill has come. Till then `usd` is an estimate that counts against `max-cost`."""


def unsettled_usd(charges: Iterable[Charge]) -> float:
    return math.fsum(charge.usd or 0.0 for charge in charges if not charge.is_settled)


@dataclass(frozen=True)
class Cost:
    usd: float = 0.0
    """The cost of the calls whose price is known."""
    complete: bool = True

    @classmethod
    def of(cls, charges: Iterable[Charge]) -> "Cost":
        amounts = [charge.usd for charge in charges if charge.is_settled]
        return cls(math.fsum(usd or 0.0 for usd in amounts), None not in amounts)

    @property
    def known(self) -> float | None:
        return round(self.usd, 6) if self.complete else None

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.usd + other.usd, self.complete and other.complete)
