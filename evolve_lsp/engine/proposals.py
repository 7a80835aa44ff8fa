"""Keeps proposals in flight, within the run's budget."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from evolve_lsp.core.errors import ModelDown
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.protocols import Arm, Brief, Store
from evolve_lsp.core.records import Reply, StopReason

_FREE_TURNS_BESIDE_A_MODEL = 2


@dataclass(frozen=True)
class Budget:
    iterations: int
    jobs: int
    usd: float
    deadline: float | None = None
    """On the event loop's clock."""


class Proposals:
    def __init__(self, arms: Sequence[Arm], store: Store, budget: Budget, emit: Emit) -> None:
        self._arms = list(arms)
        self._has_model = not all(arm.is_free for arm in arms)
        self._store = store
        self._budget = budget
        self._emit = emit
        self.waiting: dict[int, Reply] = store.waiting_replies()
        """By id, until each has become an iteration."""
        self._in_flight: dict[asyncio.Task[None], tuple[Arm, float]] = {}
        self._turns = Counter(iteration.model for iteration in store.iterations())
        self._turns.update(reply.model for reply in self.waiting.values())
        self._outage: ModelDown | None = None
        self._is_over_budget = False

    @property
    def in_flight(self) -> list[asyncio.Task[None]]:
        return [task for task in self._in_flight if not task.done()]

    @property
    def awaits_only_models(self) -> bool:
        return not any(self._in_flight[task][0].is_free for task in self.in_flight)

    def launch(self, group: asyncio.TaskGroup, done: int, next_brief: Callable[[], Brief]) -> None:
        """Fills the free slots, given the number of iterations that are done."""
        self._in_flight = {task: self._in_flight[task] for task in self.in_flight}
        room = min(self._budget.jobs, self._budget.iterations - done)
        while len(self._in_flight) + len(self.waiting) < room and (ready := self._ready_arms()):
            brief = next_brief()
            reserved = sum(ceiling for _, ceiling in self._in_flight.values())
            left = self._budget.usd - self._store.cost().usd - reserved
            arm = next((a for a in ready if a.is_free or (a.ceiling(brief) or 0) < left), None)
            self._is_over_budget = arm is None
            if arm is None:
                return
            self._turns[arm.name] += 1
            task = group.create_task(self._ask(arm, brief))
            self._in_flight[task] = (arm, arm.ceiling(brief) or 0.0)

    def _ready_arms(self) -> list[Arm]:
        """Those that may be asked now, the least used first."""
        busy = {arm.name for arm, _ in self._in_flight.values()}
        busy |= {reply.model for reply in self.waiting.values()}

        def is_resting(arm: Arm) -> bool:
            has_had_its_turns = self._turns[arm.name] >= _FREE_TURNS_BESIDE_A_MODEL
            return arm.is_free and (arm.name in busy or (self._has_model and has_had_its_turns))

        ready = (arm for arm in self._arms if not is_resting(arm))
        return sorted(ready, key=lambda arm: (not arm.is_free, self._turns[arm.name]))

    async def _ask(self, arm: Arm, brief: Brief) -> None:
        try:
            reply = await arm.propose(brief, partial(self._store.charge, arm.name))
        except ModelDown as outage:
            reply, self._outage = None, outage
            if arm in self._arms and sum(not other.is_free for other in self._arms) > 1:
                self._emit(Warned(f"{outage} The other models go on."))
        if reply is not None:
            self.waiting[self._store.add_reply(reply)] = reply
        elif arm in self._arms:
            self._arms.remove(arm)

    def why_idle(self, done: int) -> StopReason:
        """Why nothing is in flight. Raises `ModelDown` if that is because no model answers."""
        if done >= self._budget.iterations:
            return StopReason.ITERATIONS
        if self._is_over_budget:
            return StopReason.COST
        if self._outage:
            raise self._outage
        return StopReason.EXHAUSTED
