"""Keeps a run within `max-cost`: a request is made only if its worst case is covered."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from evolve_lsp.core.costs import Charge, Cost, unsettled_usd
from evolve_lsp.core.errors import ModelTimeout, OverBudget
from evolve_lsp.core.events import Emit, Spent

JUDGE = "judge"


class ChargeLog(Protocol):
    def charges(self) -> list[Charge]: ...

    def open_charge(self, charge: Charge) -> int: ...

    def settle_charge(self, charge_id: int, charge: Charge | None) -> None: ...


class MinimumCost(float):
    """The cost of what was seen of a reply that came with no count. Thinking may have been hidden.

    The rest of the request's worst case goes on counting against `max-cost`.
    """


@dataclass
class Reservation:
    """The money set aside for one request until its bill arrives."""

    choice: int
    """The index of the ceiling that the money covers."""
    usd: float | None = 0.0
    is_billed: bool = False
    is_partial: bool = False

    def bill(self, usd: float | None) -> None:
        self.usd = None if usd is None else float(usd)
        self.is_billed, self.is_partial = True, isinstance(usd, MinimumCost)


class Budget:
    def __init__(
        self,
        ledger: ChargeLog,
        limit: float,
        emit: Emit,
        assumed: Collection[str] = (),
        spent_elsewhere: Callable[[], float] = lambda: 0.0,
    ) -> None:
        """Opens a run's budget. The guessed prices of `assumed` models count, but are not shown."""
        self._spent_elsewhere = spent_elsewhere
        self._assumed = assumed
        self._ledger = ledger
        self._limit = limit
        self._emit = emit
        self._reserved: dict[int, float] = {}
        self._settled = asyncio.Event()
        charges = ledger.charges()
        self._cost = Cost.of(charges)
        self._unsettled = unsettled_usd(charges)
        self.judge = next((one.model for one in reversed(charges) if one.purpose == JUDGE), None)
        """The model that has marked the run's candidates so far."""
        self._highest_charge: dict[str, float] = {}
        for charge in charges:
            self._track_highest(charge)
        self.judge_reserve = 0.0
        """The money that other requests must leave, so that a leader can still be confirmed."""

    def _track_highest(self, charge: Charge) -> None:
        if charge.usd and (charge.is_settled or charge.model in self._assumed):
            highest = self._highest_charge.get(charge.model, 0.0)
            self._highest_charge[charge.model] = max(charge.usd, highest)

    def _left(self, purpose: str) -> float:
        gone = self._cost.usd + self._unsettled + self._spent_elsewhere()
        promised = sum(self._reserved.values()) + (0.0 if purpose == JUDGE else self.judge_reserve)
        return max(0.0, self._limit - gone - promised)

    async def _wait_for_money(
        self, model: str, purpose: str, ceilings: Sequence[float]
    ) -> tuple[int, float]:
        while True:
            # A server may count more tokens than we foresee. What it charged once, it may again.
            worst = [max(ceiling, self._highest_charge.get(model, 0.0)) for ceiling in ceilings]
            covered = [at for at, usd in enumerate(worst) if usd <= self._left(purpose)]
            may_be_freed = any(self._reserved.values())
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
    async def reserve(
        self, model: str, purpose: str, ceilings: Sequence[float]
    ) -> AsyncIterator[Reservation]:
        """Covers the first of the falling `ceilings`, or a later one if waiting cannot help.

        Raises `OverBudget`. The request is on record before it is made, in case we are killed.
        """
        choice, worst = await self._wait_for_money(model, purpose, ceilings)
        likely_usd = self._highest_charge.get(model, ceilings[-1])
        likely = Charge(model, purpose, likely_usd, is_settled=False)
        charge_id, reservation = self._ledger.open_charge(likely), Reservation(choice)
        self._reserved[charge_id] = worst
        is_lost = False
        try:
            yield reservation
        except (asyncio.CancelledError, ModelTimeout):
            is_lost = not reservation.is_billed
            raise
        finally:
            del self._reserved[charge_id]
            self._settled.set()
            if is_lost:
                self._unsettled += likely.usd or 0.0
            elif reservation.is_billed:
                if reservation.is_partial and (rest := worst - (reservation.usd or 0.0)) > 0:
                    self._count_without_a_bill(replace(likely, usd=rest))
                self._settle(charge_id, replace(likely, usd=reservation.usd, is_settled=True))
            else:
                self._ledger.settle_charge(charge_id, None)

    def _count_without_a_bill(self, charge: Charge) -> None:
        self._ledger.open_charge(replace(charge, is_settled=False))
        self._unsettled += charge.usd or 0.0

    def _settle(self, charge_id: int, charge: Charge) -> None:
        self._track_highest(charge)
        if charge.model in self._assumed:
            self._count_without_a_bill(charge)
            charge = replace(charge, usd=None)
        self._ledger.settle_charge(charge_id, charge)
        self._cost += Cost.of([charge])
        self._emit(Spent(self._cost))
