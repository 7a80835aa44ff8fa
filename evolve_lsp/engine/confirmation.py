"""Turns a leader into the best. The highest of many noisy scores is biased upward."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from evolve_lsp.core.errors import Discard
from evolve_lsp.core.events import BestConfirmed, Emit, NotConfirmed, Working
from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.measurements import GapKind, Measurement
from evolve_lsp.core.protocols import Evaluator, Store
from evolve_lsp.core.records import Best
from evolve_lsp.engine.memory import Memory
from evolve_lsp.search.ancestry import surviving_steps
from evolve_lsp.search.ranking import confirmation_order, score_of

_ATTEMPTS = 3
_LEADERS = 10
"""How many leaders the evaluator is offered, to pick its finalists from."""
_INCONCLUSIVE = "Its evidence is inconclusive."


@dataclass
class Confirmation:
    evaluator: Evaluator
    store: Store
    memory: Memory
    baseline: float
    emit: Emit
    _failed: set[int] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        stored = self.store.unconfirmed()
        self._inconclusive = {stored.iteration} if stored else set()
        """The leaders that a gap holds back. Those tried early leave the last tries to others."""

    async def try_clear_leader(self) -> bool:
        """Confirms a clear leader while the run waits for models. Returns whether it tried."""
        leader = next(self._contenders(), None)
        if leader is None or len(self._failed | self._inconclusive) >= _ATTEMPTS - 1:
            return False
        is_clear = score_of(leader).low > self.baseline
        if not (is_clear and await self._finalists([leader], is_final=False)):
            return False
        await self._attempt(leader)
        return True

    async def conclude(self, *, is_final: bool) -> None:
        """Tries the leader, then its runners-up. Each try is a chance for noise to win."""
        contenders = {one.number: one for one in self._contenders()}
        if not contenders:
            return
        # The present best is offered too, so that a run which is not extended ends as before.
        leaders = islice(confirmation_order(self.memory.history, self.baseline), _LEADERS)
        picked = await self._finalists(leaders, is_final=is_final)
        finalists = [contenders[number] for number in picked if number in contenders]
        for finalist in finalists[: _ATTEMPTS - len(self._failed)]:
            if await self._attempt(finalist):
                return

    async def _finalists(self, leaders: Iterable[Iteration], *, is_final: bool) -> list[int]:
        offered = {one.number: self.store.changes(one.number) for one in leaders}
        return await self.evaluator.finalists(offered, is_final=is_final)

    def _contenders(self) -> Iterator[Iteration]:
        """The leaders that are ahead of the present best, and have not been tried."""
        best = self.store.best()
        for leader in confirmation_order(self.memory.history, self.baseline):
            if best and leader.number == best.iteration:
                return
            if leader.number not in self._failed | self._inconclusive:
                yield leader

    async def _attempt(self, contender: Iteration) -> bool:
        self.emit(Working(f"Confirming iteration {contender.number}"))
        try:
            measured = await self.evaluator.confirm(self.store.changes(contender.number))
        except Discard as discard:
            self._failed.add(contender.number)
            self._decline(replace(contender, score=None, reason=discard.reason, note=discard.note))
            return False
        best = self.store.best()
        is_behind = best is not None and measured.score.high < best.measurement.score.low
        gap = measured.behaviour.gap
        is_open = gap is not None and gap.kind in (GapKind.NOISE, GapKind.NO_WORKLOAD)
        if is_behind or not (measured.is_gain or is_open):
            self._failed.add(contender.number)
            note = "It is behind the best" if measured.is_gain else "It shows no clear gain"
            self._decline(replace(contender, note=f"{note} {self.evaluator.confirmed_by}."))
            return False
        leader = self._leader(contender, measured)
        if gap:
            self._inconclusive.add(contender.number)
            if not any(_is_ahead(other, leader) for other in (best, self.store.unconfirmed())):
                self.store.set_unconfirmed(leader)
            self._decline(replace(contender, note=f"{_INCONCLUSIVE} {gap.reason} {gap.next_step}"))
            return False
        self._accept(contender, leader)
        return True

    def _leader(self, contender: Iteration, measured: Measurement) -> Best:
        scope, changes_of = self.store.scope(), self.store.changes
        steps = surviving_steps(self.memory.history, contender.number, scope, changes_of)
        files = scope.files(changes_of(contender.number))
        paths = tuple(file.path for file in files if file.is_changed)
        return Best(contender.number, measured, steps, paths)

    def _accept(self, contender: Iteration, best: Best) -> None:
        if (unconfirmed := self.store.unconfirmed()) and _is_ahead(best, unconfirmed):
            self.store.set_unconfirmed(None)
        if contender.note.startswith(_INCONCLUSIVE):  # The gap has been closed since.
            self._update(replace(contender, note=" ".join(best.measurement.behaviour.assumptions)))
        self.store.set_best(best)
        self.emit(BestConfirmed(best))

    def _decline(self, verdict: Iteration) -> None:
        if self.evaluator.shares_confirmations:
            self._update(verdict)
        self.emit(NotConfirmed(verdict, self.store.unconfirmed()))

    def _update(self, iteration: Iteration) -> None:
        self.store.update_iteration(iteration)
        self.memory.reload()


def _is_ahead(leader: Best | None, other: Best) -> bool:
    return leader is not None and leader.measurement.score.value > other.measurement.score.value
