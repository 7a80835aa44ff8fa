"""Keeps calls in flight, and decides which arm may take the next."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evolve_lsp.core.events import Emit, ModelsDown, Warned
from evolve_lsp.core.health import outage_of
from evolve_lsp.core.iterations import Move, Reply
from evolve_lsp.core.protocols import Arm, ProposalRequest, Store
from evolve_lsp.core.records import StopReason

_FREE_TURNS_BESIDE_A_MODEL = 2
_LEAST_PATIENCE = 15.0
_PATIENCE_IN_REPLIES = 4
"""A call is overdue at this many times the slowest reply so far."""


@dataclass(frozen=True)
class Call:
    arm: Arm
    move: Move
    asked_at: float
    answers_before: int


class Dispatch:
    def __init__(self, arms: Sequence[Arm], store: Store, jobs: int, emit: Emit) -> None:
        self._arms = arms
        self._models = [arm for arm in arms if not arm.is_free]
        self._store = store
        self._jobs = jobs
        self._emit = emit
        self.calls: dict[asyncio.Task[None], Call] = {}
        self.waiting: dict[int, Reply] = store.waiting_replies()
        """The replies that have not yet become iterations, by id."""
        self._answers = Counter(iteration.model for iteration in store.iterations())
        self._answers.update(reply.model for reply in self.waiting.values())
        self._slowest: float | None = None
        self._has_reported_outage = False
        self._reported: set[str] = set()

    @property
    def pending(self) -> list[tuple[str, Move]]:
        """What was asked for and has no outcome yet."""
        replies = [(reply.model, reply.move) for reply in self.waiting.values()]
        return replies + [(call.arm.name, call.move) for call in self.calls.values()]

    @property
    def expected(self) -> int:
        """How many iterations are on their way. An overdue call is not counted on."""
        now = time.monotonic()
        return len(self.waiting) + sum(now < self._due(call) for call in self.calls.values())

    def _due(self, call: Call) -> float:
        if self._slowest is None:
            return float("inf")
        return call.asked_at + max(_LEAST_PATIENCE, _PATIENCE_IN_REPLIES * self._slowest)

    def ready(self) -> list[Arm]:
        """The arms that may be asked now. A free one goes first, while it has turns."""
        now = time.monotonic()
        ready = [a for a in self._usable() if a.health.ready_at <= now and self._has_room(a)]
        free = [arm for arm in ready if arm.is_free]
        return free or [arm for arm in ready if not self._lags(arm)] or ready

    def _usable(self) -> list[Arm]:
        """The arms that may yet be asked. One that is down is retried only while another works."""
        left = [arm for arm in self._arms if not (arm.health.is_retired or arm.health.over_budget)]
        any_works = any(not (arm.is_free or arm.health.outage) for arm in left)

        def has_turns(arm: Arm) -> bool:
            return not self._models or self._answers[arm.name] < _FREE_TURNS_BESIDE_A_MODEL

        return [arm for arm in left if (has_turns(arm) if arm.is_free else any_works)]

    def _has_room(self, arm: Arm) -> bool:
        if arm.is_free:  # A free arm's next step builds on the outcome of its last.
            return all(name != arm.name for name, _ in self.pending)
        # After a failure, one call finds out whether it has recovered.
        return not (arm.health.failures and any(c.arm is arm for c in self.calls.values()))

    def _lags(self, arm: Arm) -> bool:
        """Whether an arm holds half the slots, or has a call that a round of others overtook."""
        own = [call for call in self.calls.values() if call.arm is arm]
        overtaken = (self._answers.total() - call.answers_before for call in own)
        return 2 * len(own) >= self._jobs or max(overtaken, default=0) > 2 * self._jobs

    def ask(self, group: asyncio.TaskGroup, arm: Arm, request: ProposalRequest) -> None:
        task = group.create_task(self._ask(arm, request))
        self.calls[task] = Call(arm, request.move, time.monotonic(), self._answers.total())

    async def _ask(self, arm: Arm, request: ProposalRequest) -> None:
        task = asyncio.current_task()
        assert task is not None
        try:
            reply = await arm.propose(request)
        finally:
            call = self.calls.pop(task)
        if reply:
            self.waiting[self._store.add_reply(reply)] = reply
            self._answers[arm.name] += 1
            if not arm.is_free:
                self._slowest = max(self._slowest or 0.0, time.monotonic() - call.asked_at)
        self._report_losses()
        self._report_outage()

    def _report_losses(self) -> None:
        """Names the models that are down once another has answered, since all may share a key."""
        down = {arm.name: arm.health for arm in self._models if arm.health.outage}
        works = any(self._answers[arm.name] and arm.name not in down for arm in self._models)
        if works and (new := [down[name] for name in down if name not in self._reported]):
            self._reported.update(down)
            self._emit(Warned(f"The other models go on. {outage_of(new)}"))

    def _report_outage(self) -> None:
        """Says once that every model is down, unless the run is about to end and say so."""
        healths = [arm.health for arm in self._models]
        are_down = bool(healths) and all(health.outage for health in healths)
        if are_down and self._answers.total() and not self._has_reported_outage:
            self._has_reported_outage = True
            self._emit(ModelsDown(str(outage_of(healths))))

    def next_change(self) -> float | None:
        """The seconds until an arm has rested or a call is overdue, if either lies ahead."""
        now = time.monotonic()
        times = [arm.health.ready_at for arm in self._usable()]
        times += map(self._due, self.calls.values())
        return min((at - now for at in times if now < at < float("inf")), default=None)

    @property
    def can_go_on(self) -> bool:
        return bool(self._usable())

    def what_is_awaited(self) -> str:
        failing = next((arm for arm in self._usable() if arm.health.failures), None)
        if failing and all(call.arm.health.failures for call in self.calls.values()):
            return f"Trying {failing.name} again: {failing.health.cause}"
        return "Waiting for a rewrite"

    def why_idle(self) -> StopReason:
        """Says why no arm can be asked. Raises `ModelDown` if no model answers."""
        healths = [arm.health for arm in self._models]
        if dear := [health.over_budget for health in healths if health.over_budget]:
            if not any(self._answers[arm.name] for arm in self._models):
                self._emit(Warned(f"No model was asked for a rewrite. {dear[0]} Raise it."))
            return StopReason.COST
        if any(health.outage for health in healths):
            raise outage_of(healths)
        return StopReason.EXHAUSTED
