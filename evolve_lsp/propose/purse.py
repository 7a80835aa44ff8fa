"""Keeps a run within `max-cost`: a request is made only if its worst case is covered."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from evolve_lsp.core.errors import OverBudget
from evolve_lsp.core.events import Emit, Spent
from evolve_lsp.core.records import Charge, Cost

JUDGE = "judge"


class Ledger(Protocol):
    def charges(self) -> list[Charge]: ...

    def open_charge(self, charge: Charge) -> int: ...

    def settle_charge(self, charge_id: int, charge: Charge | None) -> None: ...


@dataclass
class Tab:
    """One request's."""

    choice: int
    """Which of the ceilings was covered."""
    usd: float | None = 0.0
    is_billed: bool = False

    def bill(self, usd: float | None) -> None:
        self.usd, self.is_billed = usd, True


class Purse:
    def __init__(self, ledger: Ledger, limit: float, emit: Emit) -> None:
        self._ledger = ledger
        self._limit = limit
        self._emit = emit
        self._held: dict[int, float] = {}
        self._settled = asyncio.Event()
        charges = ledger.charges()
        self._cost = Cost.of(charges)
        self.lost = [charge for charge in charges if not charge.is_settled]
        """Requests that were in flight when an earlier process died. They may have been billed."""
        self._dearest: dict[str, float] = {}
        for charge in charges:
            self._note(charge)
        self.for_the_judge = 0.0
        """What other requests must leave, so that a leader can still be confirmed."""

    def _note(self, charge: Charge) -> None:
        if charge.is_settled and charge.usd:
            self._dearest[charge.model] = max(charge.usd, self._dearest.get(charge.model, 0.0))

    def _left(self, purpose: str) -> float:
        gone = self._cost.usd + sum(charge.usd or 0.0 for charge in self.lost)
        promised = sum(self._held.values()) + (0.0 if purpose == JUDGE else self.for_the_judge)
        return max(0.0, self._limit - gone - promised)

    async def _cover(
        self, model: str, purpose: str, ceilings: Sequence[float]
    ) -> tuple[int, float]:
        while True:
            # A server may count more tokens than we foresee. What it charged once, it may again.
            worst = [max(ceiling, self._dearest.get(model, 0.0)) for ceiling in ceilings]
            covered = [at for at, usd in enumerate(worst) if usd <= self._left(purpose)]
            may_be_freed = any(self._held.values())
            if covered and (covered[0] == 0 or not may_be_freed):
                return covered[0], worst[covered[0]]
            if not may_be_freed:
                raise OverBudget(
                    f"A call of {model} could cost ${worst[-1]:.3f}, and max-cost leaves "
                    f"${self._left(purpose):.3f}."
                )
            self._settled.clear()
            await self._settled.wait()

    @asynccontextmanager
    async def tab(self, model: str, purpose: str, ceilings: Sequence[float]) -> AsyncIterator[Tab]:
        """Covers the first of the falling `ceilings`, or a later one if waiting cannot help.

        Raises `OverBudget`. The request is on record before it is made, in case we are killed.
        """
        choice, worst = await self._cover(model, purpose, ceilings)
        likely = Charge(model, purpose, self._dearest.get(model, ceilings[-1]), is_settled=False)
        charge_id, tab = self._ledger.open_charge(likely), Tab(choice)
        self._held[charge_id] = worst
        try:
            yield tab
        finally:
            del self._held[charge_id]
            self._settled.set()
            charge = replace(likely, usd=tab.usd, is_settled=True) if tab.is_billed else None
            self._ledger.settle_charge(charge_id, charge)
            if charge:
                self._note(charge)
                self._cost += Cost.of([charge])
                self._emit(Spent(self._cost))
