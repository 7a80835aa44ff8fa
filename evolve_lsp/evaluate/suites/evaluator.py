"""Scores a text by its trials. Only `confirm` ever runs the held-out tasks."""

import statistics
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from evolve_lsp.core import units, wording
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.events import Warned
from evolve_lsp.core.measurements import Baseline, BehaviourEvidence, Measurement, Metric
from evolve_lsp.core.protocols import Evaluator, OnEarlyBaseline
from evolve_lsp.core.records import HeldOutResult, SuiteState
from evolve_lsp.core.source import Source
from evolve_lsp.core.trials import Pair
from evolve_lsp.evaluate.suites import messages
from evolve_lsp.evaluate.suites.intervals import PairScorer
from evolve_lsp.evaluate.suites.notes import shortfalls
from evolve_lsp.evaluate.suites.pair_batch import PairBatch, Slot, subject_of
from evolve_lsp.evaluate.suites.scheduler import Outage, PairScheduler
from evolve_lsp.evaluate.suites.tasks import shuffled
from evolve_lsp.evaluate.suites.verdict import held_out_verdict

_SURE_ENOUGH_TO_DROP = 0.99
"""The confidence needed to drop a text. It is high, since the test is repeated for each pair."""
_PAIRS_TO_DROP_EARLY = 50
_PLAY_OFF_ROUNDS = (4, 2)
"""For each round of the play-off, how many candidates run one more repeat."""


class SuiteChecks(Protocol):
    """The checks that a version must pass before any trial is paid for."""

    @property
    def workspace(self) -> str:
        """A digest of the files that trials run with."""

    @property
    def remedy(self) -> str:
        """Advice to add to the error if the original's trials cannot run."""

    async def prepare(self) -> None: ...

    async def verify(self, changes: ChangeSet) -> tuple[str, ...]:
        """Returns a sentence for each check that passed, or raises `Discard`."""


class SuiteEvaluator(Evaluator):
    confirmed_by = "on the held-out tasks"
    shares_confirmations = False
    _scorer: PairScorer
    _baseline_scores: dict[str, float]

    def __init__(self, original: Source, scheduler: PairScheduler, checks: SuiteChecks) -> None:
        self._original = original
        self._scheduler = scheduler
        self._checks = checks
        self._suite, self._store = scheduler.suite, scheduler.store
        self._lead = 0.0
        self._finalist: int | None = None

    async def prepare(self, on_early_baseline: OnEarlyBaseline | None = None) -> Baseline:
        suite, workspace = self._suite, self._checks.workspace
        if self._store.suite() is None:
            self._store.set_suite(SuiteState(len(suite.visible), len(suite.held_out), workspace))
        await self._checks.prepare()
        versions = (self._original.on_disk(),)
        if earlier := self._store.pairs(subject_of(versions)):
            for pair in earlier:
                self._scheduler.concurrency.remember(pair.task, pair.original)
            if self._state.workspace != workspace:
                self._scheduler.emit(Warned(messages.CHANGED_WORKSPACE))
        else:
            self._store.set_suite(replace(self._state, workspace=workspace))
        batch = await self._run_baseline(versions)
        self._scorer = PairScorer.of(batch.pairs)
        self._baseline_scores = {pair.task: self._scorer.scores(pair)[0] for pair in batch.pairs}
        for message in messages.on_baseline(batch, self._checks.remedy):
            self._scheduler.emit(Warned(message))
        mean, tasks = statistics.fmean(self._baseline_scores.values()), len(self._baseline_scores)
        summary = f"mean score {mean:.3g} on {units.count(tasks, 'visible task')}"
        briefing = f"The original: {summary}. {shortfalls(batch.pairs)}"
        return Baseline(Metric.SUITE, 0.0, summary, workspace, briefing)

    async def _run_baseline(self, versions: tuple[bytes, ...]) -> PairBatch:
        try:
            batch = await self._scheduler.run("The original", versions, self._visible(versions, 1))
        except Outage as outage:
            if self._scheduler.concurrency.last_task:
                raise
            raise BadInput(messages.unusable(outage.cause, self._checks.remedy)) from None
        if batch.is_mostly_invalid:
            raise BadInput(messages.unusable(batch.why_dropped, self._checks.remedy))
        return batch

    async def evaluate(self, changes: ChangeSet) -> Measurement:
        await self._checks.verify(changes)
        versions = self._versions(changes)
        slots = self._visible(versions, self._suite.search_repeats)
        batch = await self._scheduler.run("Visible tasks", versions, slots, self._is_hopeless)
        is_hopeless = self._is_hopeless(batch)
        gain = None if is_hopeless else self._scorer.gain(batch.pairs)
        self._scheduler.reporter.scored(takes_lead=gain is not None and gain.value > self._lead)
        if gain is None:
            raise Discard(Reason.SCORE, self._why_hopeless(batch))
        self._lead = max(self._lead, gain.value)
        note = "\n".join([shortfalls(batch.pairs), *messages.on_dropped(batch)])
        return Measurement(gain, 0.0, gain.low > 0, (note,))

    def _is_hopeless(self, batch: PairBatch) -> bool:
        if batch.is_mostly_invalid:
            return True
        pairs = batch.first(_PAIRS_TO_DROP_EARLY)
        return bool(pairs) and self._scorer.gain(pairs, _SURE_ENOUGH_TO_DROP).high < 0

    def _why_hopeless(self, batch: PairBatch) -> str:
        if batch.is_mostly_invalid:
            return f"Most of its pairs stayed invalid. {batch.why_dropped}".rstrip()
        seen = self._scorer.comparison(batch.pairs, 0)
        gain = wording.gain(Metric.SUITE, seen.gain)
        return (
            f"It is clearly worse than the original ({gain}), and was dropped after "
            f"{units.count(seen.tasks, 'task')}.\n{shortfalls(batch.pairs)}"
        )

    async def finalists(self, leaders: Mapping[int, ChangeSet], *, is_final: bool) -> list[int]:
        """Picks at most one finalist, at the search's end, since held-out tasks run only once."""
        winner = await self.play_off(leaders) if is_final else None
        return [] if winner is None else [winner]

    async def check_behaviour(self, changes: ChangeSet) -> BehaviourEvidence:
        await self._checks.verify(changes)
        return BehaviourEvidence()

    async def play_off(self, contenders: Mapping[int, ChangeSet]) -> int | None:
        """Picks the one candidate to confirm, since the highest noisy score is often luck."""
        pairs = {}
        for number, changes in contenders.items():
            with suppress(Discard):
                finished = await self._visible_pairs(changes)
                pairs[number] = [one for one in finished if one.repeat < self._suite.search_repeats]
        left = [number for number in pairs if pairs[number]]
        rounds = _PLAY_OFF_ROUNDS if any(map(self._shows_noise, pairs.values())) else ()
        for extra, size in enumerate(rounds, 1):
            left = self._close_to_first(left, pairs)[:size]
            if len(left) < 2:
                break
            for number in left:
                versions = self._versions(contenders[number])
                slots = self._visible(versions, self._suite.search_repeats + extra)
                batch = await self._scheduler.run(f"Play-off, iteration {number}", versions, slots)
                pairs[number] = batch.pairs
            left.sort(key=lambda number: -self._scorer.gain(pairs[number]).value)
        self._finalist = next(iter(left), None)
        return self._finalist

    def _shows_noise(self, pairs: Sequence[Pair]) -> bool:
        scores = ((pair.task, self._scorer.scores(pair)[0]) for pair in pairs)
        return any(score != self._baseline_scores.get(task, score) for task, score in scores)

    def _close_to_first(self, left: list[int], pairs: Mapping[int, list[Pair]]) -> list[int]:
        gains = {number: self._scorer.gain(pairs[number]) for number in left}
        return [number for number in left if gains[number].high >= gains[left[0]].low]

    async def confirm(self, changes: ChangeSet) -> Measurement:
        checked = await self._checks.verify(changes)
        subject = subject_of(self._versions(changes))
        final = next((one for one in self._state.finals[::-1] if one.subject == subject), None)
        # After a change of files a gain must hold again. A loss gets no second chance.
        if final is None or (final.is_gain and final.workspace != self._checks.workspace):
            final = await self._run_held_out(changes, subject, final.repeats if final else 0)
            self._store.set_suite(replace(self._state, finals=(*self._state.finals, final)))
        gain = (final.held_out or final.visible).gain
        evidence = (*checked, *wording.both_gains(final))
        return Measurement(gain, 0.0, final.is_gain, final.notes, evidence)

    async def _run_held_out(self, changes: ChangeSet, subject: str, finished: int) -> HeldOutResult:
        suite, seen = self._suite, await self._visible_pairs(changes)
        unfinished = len(suite.visible) * (1 + max(pair.repeat for pair in seen)) - len(seen)
        visible, repeats = self._scorer.comparison(seen, unfinished), finished + suite.repeats
        slots = _slots(suite.held_out, subject, range(finished, repeats))
        batch = await self._scheduler.run("Held-out tasks", self._versions(changes), slots)
        others = {one.subject for one in self._state.finals if one.held_out} - {subject}
        verdict = held_out_verdict(self._scorer, seen, visible, batch, len(others))
        workspace = self._checks.workspace
        return HeldOutResult(subject, self._finalist, visible, *verdict, workspace, repeats)

    @property
    def _state(self) -> SuiteState:
        state = self._store.suite()
        assert state is not None, "prepare comes first"
        return state

    def _versions(self, changes: ChangeSet) -> tuple[bytes, ...]:
        return self._original.on_disk(), self._original.on_disk(changes.only_text)

    def _visible(self, versions: tuple[bytes, ...], repeats: int) -> list[Slot]:
        return _slots(self._suite.visible, subject_of(versions), range(repeats))

    async def _visible_pairs(self, changes: ChangeSet) -> list[Pair]:
        """Returns a text's visible pairs, and first runs them if there are none, as for `check`."""
        subject, visible = subject_of(self._versions(changes)), set(self._suite.visible)
        if not self._store.pairs(subject):
            await self.evaluate(changes)
        return [pair for pair in self._store.pairs(subject) if pair.task in visible]


def _slots(tasks: Sequence[str], subject: str, repeats: range) -> list[Slot]:
    """Orders the pairs with a task's repeats far apart, so one bad hour cannot hit them all."""
    order = shuffled(tasks, subject)
    return [(task, repeat) for repeat in repeats for task in order]
