"""The loop. It knows nothing of languages, models, commands or files."""

import asyncio
import random
from dataclasses import replace

from evolve_lsp.core.errors import Discard, ModelDown, Reason
from evolve_lsp.core.events import BaselineMeasured, Emit, IterationDone, Working
from evolve_lsp.core.protocols import Brief, Candidate, Evaluator, Proposer, Store
from evolve_lsp.core.records import Baseline, Iteration, Reply, StopReason
from evolve_lsp.core.text import changed_lines, printable, unified_diff
from evolve_lsp.engine.confirmation import Confirmation
from evolve_lsp.engine.proposals import Budget, Proposals
from evolve_lsp.search.population import next_move


class Engine:
    """Proposals overlap; evaluations take turns, and are numbered in that order."""

    def __init__(
        self,
        proposer: Proposer,
        evaluator: Evaluator,
        store: Store,
        *,
        path: str,
        budget: Budget,
        rng: random.Random,
        emit: Emit,
    ) -> None:
        self._proposer = proposer
        self._evaluator = evaluator
        self._store = store
        self._path = path
        self._budget = budget
        self._rng = rng
        self._emit = emit
        self._original = store.text(0)
        self._history = store.iterations()
        self._seen = {one.fingerprint: one.number for one in reversed(self._history)}
        self._seen[proposer.fingerprint(self._original)] = 0

    async def run(self) -> StopReason:
        """Searches until a budget ends, then confirms the leader. Cancel it to stop at once."""
        baseline = await self._evaluator.prepare()
        earlier = self._store.baseline()
        if earlier and earlier.workspace != baseline.workspace:
            self._store.set_best(None)  # It has to earn its place again.
        self._store.set_baseline(baseline)
        self._emit(BaselineMeasured(baseline))
        confirmation = Confirmation(self._evaluator, self._store, baseline.score, self._emit)
        try:
            async with asyncio.timeout_at(self._budget.deadline):
                reason = await self._search(baseline, confirmation)
        except TimeoutError:
            reason = StopReason.TIME
        except ModelDown:
            await confirmation.conclude(self._history)
            raise
        await confirmation.conclude(self._history)
        return reason

    async def _search(self, baseline: Baseline, confirmation: Confirmation) -> StopReason:
        proposals = Proposals(self._proposer.arms, self._store, self._budget, self._emit)

        def next_brief() -> Brief:
            parent, operator = next_move(self._history, baseline.score, self._rng)
            return Brief(parent, operator, baseline, tuple(self._history), self._store.text)

        try:
            async with asyncio.TaskGroup() as group:
                while len(self._history) < self._budget.iterations:
                    proposals.launch(group, len(self._history), next_brief)
                    if proposals.waiting:
                        reply_id = min(proposals.waiting)
                        await self._iterate(reply_id, proposals.waiting[reply_id])
                        del proposals.waiting[reply_id]
                    elif proposals.in_flight:
                        await self._use_the_wait(proposals, confirmation)
                    else:
                        break
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from failures.exceptions[0].__cause__
        return proposals.why_idle(len(self._history))

    async def _use_the_wait(self, proposals: Proposals, confirmation: Confirmation) -> None:
        leader = confirmation.clear_leader(self._history) if proposals.awaits_only_models else None
        # A reply that is about to arrive goes first.
        patience = 0.5 if leader else None
        self._emit(Working("Waiting for a rewrite"))
        done, _ = await asyncio.wait(
            proposals.in_flight, timeout=patience, return_when=asyncio.FIRST_COMPLETED
        )
        if leader and not done:
            await confirmation.attempt(leader, self._history)

    async def _iterate(self, reply_id: int, reply: Reply) -> None:
        number = len(self._history) + 1
        self._emit(Working(f"Evaluating iteration {number}"))
        iteration = Iteration(number, reply.model, reply.operator, reply.parent, "No candidate")
        text = None
        try:
            candidate = await self._read(reply)
            text = candidate.text
            iteration = replace(
                iteration,
                summary=candidate.summary,
                fingerprint=candidate.fingerprint,
                changed_lines=changed_lines(self._original, text),
            )
            self._check_novelty(candidate, number)
            measured = await self._evaluator.evaluate(text)
            iteration = replace(iteration, score=measured.score, note=" ".join(measured.notes))
        except Discard as discard:
            iteration = replace(iteration, reason=discard.reason, note=printable(discard.note))
        self._store.add_iteration(iteration, text, reply_id)
        self._history.append(iteration)
        diff = unified_diff(self._path, self._original, text) if text else b""
        self._emit(IterationDone(iteration, diff, self._store.cost()))

    async def _read(self, reply: Reply) -> Candidate:
        if reply.failure:
            raise Discard(Reason.MODEL, reply.failure)
        return await asyncio.to_thread(self._proposer.read, reply, self._store.text(reply.parent))

    def _check_novelty(self, candidate: Candidate, number: int) -> None:
        first = self._seen.setdefault(candidate.fingerprint, number)
        if first != number:
            twin = f"iteration {first}" if first else "the original"
            raise Discard(Reason.DUPLICATE, f"It is the same code as {twin}.")
