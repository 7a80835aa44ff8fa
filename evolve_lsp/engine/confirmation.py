"""Turns a leader into the best. The highest of many noisy scores is biased upward."""

from dataclasses import replace

from evolve_lsp.core.errors import Discard
from evolve_lsp.core.events import BestConfirmed, Emit, NotConfirmed, Working
from evolve_lsp.core.protocols import Evaluator, Store
from evolve_lsp.core.records import Best, Iteration
from evolve_lsp.engine.memory import Memory
from evolve_lsp.search.heritage import steps
from evolve_lsp.search.ranking import finalists, score_of

_ATTEMPTS = 3


class Confirmation:
    def __init__(
        self, evaluator: Evaluator, store: Store, memory: Memory, baseline: float, emit: Emit
    ) -> None:
        self._evaluator = evaluator
        self._store = store
        self._memory = memory
        self._baseline = baseline
        self._emit = emit
        self._failed: set[int] = set()

    def clear_leader(self) -> Iteration | None:
        """One that is worth confirming while the run waits for models, so it can be offered."""
        leader = next(iter(self._contenders()), None)
        if leader is None or len(self._failed) >= _ATTEMPTS - 1:
            return None
        return leader if score_of(leader).low > self._baseline else None

    async def conclude(self) -> None:
        """Tries the leader, then its runners-up. Each try is a chance for noise to win."""
        for contender in self._contenders()[: _ATTEMPTS - len(self._failed)]:
            if await self.attempt(contender):
                return

    def _contenders(self) -> list[Iteration]:
        """The finalists that are ahead of the present best."""
        best = self._store.best()
        ahead = []
        for finalist in finalists(self._memory.history, self._baseline):
            if best and finalist.number == best.iteration:
                break
            if finalist.number not in self._failed:
                ahead.append(finalist)
        return ahead

    async def attempt(self, contender: Iteration) -> bool:
        self._emit(Working(f"Confirming iteration {contender.number}"))
        try:
            measured = await self._evaluator.confirm(self._store.text(contender.number))
        except Discard as discard:
            verdict = replace(contender, score=None, reason=discard.reason, note=discard.note)
        else:
            best = self._store.best()
            is_behind = best is not None and measured.score.high < best.measurement.score.low
            if measured.is_gain and not is_behind:
                held = steps(self._memory.history, contender.number, self._store.text)
                best = Best(contender.number, measured, held)
                self._store.set_best(best)
                self._emit(BestConfirmed(best))
                return True
            note = "It is behind the best" if measured.is_gain else "It shows no clear gain"
            verdict = replace(contender, note=f"{note} when measured again.")
        self._failed.add(contender.number)
        self._store.update_iteration(verdict)
        self._memory.reload()
        self._emit(NotConfirmed(verdict))
        return False
