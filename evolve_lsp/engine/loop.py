"""The loop. It knows nothing of languages, models, commands or files."""

import asyncio
import random
from asyncio import FIRST_COMPLETED
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from evolve_lsp.core.errors import Discard, ModelDown, NoRoom, Reason
from evolve_lsp.core.events import BaselineMeasured, Emit, IterationDone, Working
from evolve_lsp.core.groups import task_group
from evolve_lsp.core.iterations import Iteration, Lesson, Reply, Topic
from evolve_lsp.core.measurements import Baseline
from evolve_lsp.core.protocols import (
    Candidate,
    Evaluator,
    Proposer,
    SearchAdviser,
    SearchProgress,
    Store,
)
from evolve_lsp.core.records import StopReason
from evolve_lsp.core.text import printable
from evolve_lsp.engine.confirmation import Confirmation
from evolve_lsp.engine.dispatch import Dispatch
from evolve_lsp.engine.memory import Memory
from evolve_lsp.search import lessons
from evolve_lsp.search.options import SearchOptions

_SECONDS_BEFORE_CONFIRMING = 0.5
"""How long to wait before confirming, so that a reply that is about to arrive goes first."""


@dataclass(frozen=True)
class SearchLimits:
    """How far a search goes, and with which options."""

    iterations: int
    jobs: int
    deadline: float | None = None
    """When the search ends, on the event loop's clock."""
    seed: int | None = None
    options: SearchOptions = field(default_factory=SearchOptions)

    @property
    def must_repeat(self) -> bool:
        """Whether the run must be repeatable, so that nothing may depend on a reply's timing."""
        return self.seed is not None and self.jobs == 1


@dataclass
class Engine:
    """Runs a search. Proposals overlap; evaluations take turns, and are numbered in that order."""

    proposer: Proposer
    evaluator: Evaluator
    store: Store
    limits: SearchLimits
    emit: Emit
    make_room: Callable[[], None] = lambda: None
    """Raises `NoRoom` unless more replies could be stored."""

    def __post_init__(self) -> None:
        self._scope = self.store.scope()
        self._dispatch = Dispatch(self.proposer.arms, self.store, self.limits.jobs, self.emit)
        self._learning: dict[Topic, asyncio.Task[None]] = {}
        self._confirmation: Confirmation | None = None

    async def run(self) -> StopReason:
        """Searches until a budget ends, then confirms the leader. Cancel it to stop at once."""
        try:
            reason = await self._prepare_and_search() or self._why_it_ended()
        except ModelDown:
            if self._confirmation:
                await self._confirmation.conclude(is_final=False)
            raise
        assert self._confirmation is not None
        await self._confirmation.conclude(is_final=True)
        return reason

    async def _prepare_and_search(self) -> StopReason | None:
        reason = None
        async with task_group() as group, self._keeping_replies():
            confirmation = self._confirmation = await self._prepare(group)
            try:
                async with asyncio.timeout_at(self.limits.deadline):
                    await self._search(group, confirmation)
            except TimeoutError:
                reason = StopReason.TIME
            for task in self._tasks:
                task.cancel()
        return reason

    @asynccontextmanager
    async def _keeping_replies(self) -> AsyncIterator[None]:
        """Lets the calls in flight end when a disk fills, since they are already paid for."""
        try:
            yield
        except NoRoom:
            if tasks := self._tasks:
                self.emit(Working("A disk is full. Waiting for the replies that were asked for"))
                await asyncio.wait(tasks)
            raise

    async def _prepare(self, group: asyncio.TaskGroup) -> Confirmation:
        store, limits, options = self.store, self.limits, self.limits.options
        original = await asyncio.to_thread(self.proposer.describe, self._scope.unchanged, "")
        seed = random.getrandbits(64) if limits.seed is None else limits.seed

        def remember(baseline: Baseline) -> None:
            self._memory = Memory(store, baseline, original, options, limits.iterations, seed)

        def open_early(baseline: Baseline) -> None:
            """Asks for the first rewrites beside the workload, which takes one of the jobs."""
            remember(baseline)
            self._launch(group, limits.jobs - 1)

        is_new = not store.iterations()
        baseline = await self.evaluator.prepare(open_early if is_new and limits.jobs > 1 else None)
        earlier = store.baseline()
        if earlier and earlier.workspace != baseline.workspace:
            # The changed files may undo the best's confirmation, or close a leader's gap.
            store.set_best(None)
            store.set_unconfirmed(None)
        store.set_baseline(baseline)
        self.emit(BaselineMeasured(baseline))
        remember(baseline)
        return Confirmation(self.evaluator, store, self._memory, baseline.score, self.emit)

    async def _search(self, group: asyncio.TaskGroup, confirmation: Confirmation) -> None:
        dispatch = self._dispatch
        while self._left > 0:
            self._launch(group, self.limits.jobs)
            if dispatch.waiting:
                reply_id = min(dispatch.waiting)
                await self._iterate(reply_id, dispatch.waiting[reply_id])
                del dispatch.waiting[reply_id]
            elif dispatch.calls or (dispatch.can_go_on and not self._memory.has_plateaued):
                await self._wait(confirmation)
            else:
                return

    def _why_it_ended(self) -> StopReason:
        if self._left <= 0:
            return StopReason.ITERATIONS
        return StopReason.PLATEAU if self._memory.has_plateaued else self._dispatch.why_idle()

    @property
    def _left(self) -> int:
        return self.limits.iterations - len(self._memory.history)

    @property
    def _tasks(self) -> list[asyncio.Task[None]]:
        return [*self._dispatch.calls, *self._learning.values()]

    def _launch(self, group: asyncio.TaskGroup, jobs: int) -> None:
        """Fills the free slots: with a lesson if one is due, else with proposals."""
        self.make_room()
        dispatch, memory, adviser = self._dispatch, self._memory, self.proposer.search_adviser
        while len(self._tasks) + len(dispatch.waiting) < jobs:
            unasked = self._left - dispatch.expected
            if unasked <= 0 or memory.has_plateaued or not (ready := dispatch.ready()):
                return
            due = lessons.due(self.limits.options, memory.lessons, len(memory.history), unasked)
            topic = next((topic for topic in due if topic not in self._learning), None)
            if adviser and topic:
                lesson = self._learn(adviser, topic, memory.progress)
                self._learning[topic] = group.create_task(lesson)
            else:
                dispatch.ask(group, *memory.plan(ready, dispatch.pending))

    async def _learn(self, adviser: SearchAdviser, topic: Topic, progress: SearchProgress) -> None:
        try:
            lines = await adviser.teach(topic, progress)
        finally:
            del self._learning[topic]
        self._memory.learn(Lesson(topic, len(progress.history), lines))

    async def _wait(self, confirmation: Confirmation) -> None:
        """Waits for a call to end or an arm to rest, and confirms a clear leader meanwhile."""
        dispatch = self._dispatch
        self.emit(Working(dispatch.what_is_awaited()))
        is_soon = any(call.arm.is_free for call in dispatch.calls.values())
        if not (is_soon or self.limits.must_repeat):
            is_idle = await self._pause(_SECONDS_BEFORE_CONFIRMING)
            if not is_idle or await confirmation.try_clear_leader():
                return
        await self._pause(None)

    async def _pause(self, seconds: float | None) -> bool:
        """Waits until something changes, or for that long. Returns whether nothing did."""
        change = self._dispatch.next_change()
        timeout = min(filter(None, (seconds, change)), default=None)
        if tasks := self._tasks:
            done, _ = await asyncio.wait(tasks, timeout=timeout, return_when=FIRST_COMPLETED)
            return not done and timeout != change
        await asyncio.sleep(timeout if timeout and change else 0)
        return change is not None and timeout != change

    async def _iterate(self, reply_id: int, reply: Reply) -> None:
        number = len(self._memory.history) + 1
        self.emit(Working(f"Evaluating iteration {number}"))
        move, usd = vars(reply.move), reply.answer.usd
        iteration = Iteration(number, reply.model, summary="No candidate", usd=usd, **move)
        changes = None
        try:
            candidate = await self._read(reply)
            changes = candidate.changes
            iteration = replace(
                iteration,
                summary=candidate.summary,
                fingerprint=candidate.fingerprint,
                sketch=candidate.sketch,
                changed_lines=self._scope.changed_lines(changes),
            )
            if objection := self._memory.novelty.objection(iteration):
                raise Discard(Reason.DUPLICATE, objection)
            measured = await self.evaluator.evaluate(changes)
            note = " ".join([*measured.notes, *measured.behaviour.assumptions])
            iteration = replace(iteration, score=measured.score, note=note)
        except Discard as discard:
            iteration = replace(iteration, reason=discard.reason, note=printable(discard.note))
        self.store.add_iteration(iteration, changes, reply_id)
        self._memory.add(iteration)
        diff = self._scope.diff(changes) if changes else b""
        self.emit(IterationDone(iteration, diff, self.store.cost()))

    async def _read(self, reply: Reply) -> Candidate:
        if reply.answer.failure:
            raise Discard(Reason.MODEL, reply.answer.failure)
        parent = self.store.changes(reply.move.parent)
        candidate = await asyncio.to_thread(self.proposer.read, reply, parent)
        formatted = await self.evaluator.formatted(candidate.changes)
        if formatted == candidate.changes:
            return candidate
        return await asyncio.to_thread(self.proposer.describe, formatted, candidate.summary)
