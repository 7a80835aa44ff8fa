"""Passes all that an evaluator says through its `OutputFilter`, and reports a full disk."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.core import disks
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import (
    BadInput,
    Discard,
    EvolveError,
    ModelDown,
    NoRoom,
    NothingToMeasure,
    OriginalFailed,
    RunFailed,
    TestsFail,
    Uncheckable,
)
from evolve_lsp.core.events import Emit, Event, Warned
from evolve_lsp.core.measurements import Baseline, BehaviourEvidence, Gap, Measurement, Metric
from evolve_lsp.core.privacy.gate import ANY_MASK, masked
from evolve_lsp.core.protocols import Evaluator, OnEarlyBaseline
from evolve_lsp.core.text import decode
from evolve_lsp.evaluate.private_data import OutputFilter


class Screen:
    def __init__(self, output_filter: OutputFilter, plan: Plan, emit: Emit) -> None:
        self._filter = output_filter
        self._has_feedback = plan.job.metric in (Metric.EVAL, Metric.SUITE)
        self._given = masked(f"{plan.snapshot.root} {plan.job} {plan.settings}")
        self._emit = emit
        self._warnings: dict[str, str] = {}
        """Each warning as it was shown, since a result's notes repeat them."""

    def emit(self, event: Event) -> None:
        if isinstance(event, Warned):
            shown = self._warnings[event.message] = self._filter.output(event.message, self._given)
            event = Warned(shown)
        self._emit(event)

    @contextmanager
    def failures(self, changes: ChangeSet) -> Iterator[None]:
        """Filters a failure's text, which may use the candidate's words and no private ones."""
        public = " ".join([self._given, *(masked(decode(text)) for text in changes.files.values())])
        try:
            yield
        except OriginalFailed as failure:
            raise type(failure)(self._filter.output(failure.note, public)) from None
        except Discard as discard:
            test = self._test(discard.test, public)
            if discard.counterexample:
                shown = self._filter.counterexample(discard.counterexample, public)
                raise Discard(discard.reason, shown, shown, test) from None
            shown = self._filter.output(discard.note, public)
            raise Discard(discard.reason, shown, None, test) from None
        except (BadInput, RunFailed) as error:
            if type(error) in (BadInput, NothingToMeasure, RunFailed, TestsFail, Uncheckable):
                shown = self._filter.output(str(error), public)
                why = self._filter.explanation if shown != str(error) else None
                error.args = ("\n".join(filter(None, [shown, why])),)
            raise

    def _test(self, test: str | None, public: str) -> str | None:
        """Withholds a test that needs a mask, since it could not be run with one."""
        is_public = test and not ANY_MASK.search(self._filter.output(test, public))
        return test if is_public else None

    def explain(self) -> None:
        if why := self._filter.explanation:
            self._emit(Warned(why))

    def baseline(self, found: Baseline) -> Baseline:
        briefing = self._note(found.briefing)
        return replace(found, summary=masked(found.summary), briefing=briefing)

    def measurement(self, found: Measurement) -> Measurement:
        notes = tuple(self._warnings.get(note) or self._note(note) for note in found.notes)
        behaviour = self.behaviour(found.behaviour)
        return replace(found, notes=notes, evidence=masked(found.evidence), behaviour=behaviour)

    def behaviour(self, found: BehaviourEvidence) -> BehaviourEvidence:
        return replace(
            found,
            assumptions=tuple(map(self._note, found.assumptions)),
            gap=self._gap(found.gap),
            accepted_gap=self._gap(found.accepted_gap),
        )

    def _gap(self, gap: Gap | None) -> Gap | None:
        return gap and Gap(self._note(gap.reason), self._note(gap.next_step), gap.kind)

    def _note(self, text: str) -> str:
        return self._filter.feedback(text) if self._has_feedback else masked(text)


class ScreenedEvaluator(Evaluator):
    """An evaluator whose words are safe to show, and which blames no candidate for a full disk."""

    def __init__(self, inner: Evaluator, screen: Screen) -> None:
        self._inner = inner
        self._screen = screen
        self.confirmed_by = inner.confirmed_by
        self.shares_confirmations = inner.shares_confirmations

    async def prepare(self, on_early_baseline: OnEarlyBaseline | None = None) -> Baseline:
        def early(baseline: Baseline) -> None:
            assert on_early_baseline
            on_early_baseline(self._screen.baseline(baseline))

        with reporting_full_disk(), self._screen.failures(ChangeSet()):
            baseline = await self._inner.prepare(early if on_early_baseline else None)
        self._screen.explain()
        return self._screen.baseline(baseline)

    async def evaluate(self, changes: ChangeSet) -> Measurement:
        with reporting_full_disk(), self._screen.failures(changes):
            return self._screen.measurement(await self._inner.evaluate(changes))

    async def confirm(self, changes: ChangeSet) -> Measurement:
        with reporting_full_disk(), self._screen.failures(changes):
            return self._screen.measurement(await self._inner.confirm(changes))

    async def check_behaviour(self, changes: ChangeSet) -> BehaviourEvidence:
        with reporting_full_disk(), self._screen.failures(changes):
            return self._screen.behaviour(await self._inner.check_behaviour(changes))

    async def formatted(self, changes: ChangeSet) -> ChangeSet:
        return await self._inner.formatted(changes)

    async def finalists(self, leaders: Mapping[int, ChangeSet], *, is_final: bool) -> list[int]:
        return await self._inner.finalists(leaders, is_final=is_final)

    @property
    def inputs_compared(self) -> int:
        return self._inner.inputs_compared


@contextmanager
def reporting_full_disk() -> Iterator[None]:
    """Reports a failure on a full disk as `NoRoom`. A candidate that filled it is discarded."""
    try:
        yield
    except (NoRoom, ModelDown):
        raise
    except (Discard, EvolveError, OSError) as error:
        if disks.is_out_of_room(error) or disks.is_nearly_full(disks.temp_folder()):
            raise NoRoom(disks.temp_folder(), "TMPDIR") from None
        raise
