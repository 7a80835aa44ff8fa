"""Makes a whole command faster: profile, evolve the best target, keep its gain, and again."""

import asyncio
import math
from collections.abc import Iterator
from dataclasses import replace

from evolve_lsp.app.evaluators.total import measure_total
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.profile import profile_command
from evolve_lsp.app.runs.search import Search
from evolve_lsp.app.runs.survey import surveyed
from evolve_lsp.app.runs.whole_command import worthwhile
from evolve_lsp.core import events, wording
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput, Discard, ModelDown, Uncheckable
from evolve_lsp.core.events import Emit, Event, Warned
from evolve_lsp.core.measurements import Measurement, Metric
from evolve_lsp.core.profiles import Profile
from evolve_lsp.core.records import Best, Step, StopReason
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.comparisons import joined_behaviour
from evolve_lsp.propose.arms import RulesArm
from evolve_lsp.store.step_store import StepStore, scaled
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.workspace.workspace import digest_of

_FEWEST_ITERATIONS = 3
_ENDS_THE_RUN = (StopReason.COST, StopReason.TIME)


class Steps:
    def __init__(self, search: Search, plan: Plan, emit: Emit) -> None:
        self._search = search
        self._store = search.store
        self._plan = plan
        self._emit = emit
        self._profiles: dict[int, Profile | None] = {0: plan.profile or self._store.profile()}
        """The profile of each starting point, by its iteration."""

    async def run(self) -> StopReason:
        if self._profiles[0] is None:
            plan = self._plan
            self._profiles[0] = await profile_command(plan.snapshot, plan.settings, self._emit)
        self._store.set_profile(self._profiles[0])
        while True:
            steps = self._store.steps()
            if steps and not steps[-1].is_done:
                step: Step | None = steps[-1]
            elif reason := self._spent():
                return reason
            else:
                step = await self._next_step(steps)
            if step is None:
                return StopReason.NO_TARGET
            if (reason := await self._take(step)) in _ENDS_THE_RUN:
                return reason

    def _spent(self) -> StopReason | None:
        deadline = self._search.deadline
        if deadline and asyncio.get_running_loop().time() >= deadline:
            return StopReason.TIME
        return StopReason.ITERATIONS if self._iterations_left <= 0 else None

    @property
    def _iterations_left(self) -> int:
        return self._plan.settings.iterations - len(self._store.iterations())

    def _snapshot_at(self, iteration: int) -> Snapshot:
        """The workspace with that iteration's changes."""
        store, snapshot = self._store, self._plan.snapshot
        files = store.scope().files(store.changes(iteration))
        held = {each.path: replace(each.original, text=each.modified) for each in files}
        return replace(snapshot, held={**snapshot.held, **held})

    async def _profile_at(self, iteration: int) -> Profile | None:
        if iteration not in self._profiles:
            snapshot, settings = self._snapshot_at(iteration), self._plan.settings
            try:
                self._profiles[iteration] = await profile_command(snapshot, settings, self._emit)
            except BadInput:  # It has become too quick, or has no time left in the project.
                self._profiles[iteration] = None
        return self._profiles[iteration]

    async def _next_step(self, steps: list[Step]) -> Step | None:
        best = self._store.best()
        base = best.iteration if best else 0
        if not (profile := await self._profile_at(base)):
            return None
        found = await asyncio.to_thread(
            list, self._targets(profile, self._snapshot_at(base), steps)
        )
        if not found:
            return None
        (target, share), left = found[0], self._iterations_left
        allowed = max(_FEWEST_ITERATIONS, math.ceil(left / 2))
        is_last = not found[1:] or left - allowed < _FEWEST_ITERATIONS - 1
        return Step(
            *(len(steps) + 1, target, share, base),
            gain_before=best.measurement.score.value if best else 1.0,
            after=len(self._store.iterations()),
            after_reply=self._store.last_reply(),
            iterations=left if is_last or not self._search.callers else allowed,
        )

    def _targets(
        self, profile: Profile, snapshot: Snapshot, steps: list[Step]
    ) -> Iterator[tuple[Target, float]]:
        """Yields the functions to try, in order. One that gained comes again after the rest."""
        last = {step.target.label: step for step in steps}
        found = list(worthwhile(profile, snapshot))
        for target, share in sorted(found, key=lambda each: each[0].label in last):
            earlier = last.get(target.label)
            if earlier and not (earlier.total and self._search.callers):
                continue
            if not (plan := self._plan.for_target(snapshot, target)):
                continue
            if self._search.callers or (RulesArm.suits(target) and RulesArm(plan.scope).has_step()):
                yield target, share

    async def _take(self, step: Step) -> StopReason | None:
        store, search = self._store, self._search
        plan = self._plan.for_target(self._snapshot_at(step.base), step.target)
        if plan is None:
            store.set_step(replace(step, is_done=True))
            return None
        survey = await surveyed(replace(plan, profile=await self._profile_at(step.base)))
        is_as_measured = await self._is_as_measured()
        search.widen(survey)
        self._note_target(step.target)
        await self._note_workspace(is_as_measured)
        own = StepStore(store, step, survey.plan.scope)
        own.save(step)
        self._emit(events.StepStarted(step))
        until = min(step.after + step.iterations, self._plan.settings.iterations)
        folder = store.folder.of_step(step.number)
        try:
            reason = await search.run(survey, own, folder, until, lambda one: self._relay(own, one))
        except Uncheckable as obstacle:
            self._emit(Warned(f"{step.target.name} is left as it is. {obstacle}"))
            reason = None
        except ModelDown:
            await self._keep(own)
            raise
        await self._keep(own)
        own.save(replace(own.step, is_done=reason not in _ENDS_THE_RUN))
        if not step.after:
            await self._note_workspace(is_as_measured)
        return reason

    def _note_target(self, target: Target) -> None:
        """Adds the target to the run's, unless it is a helper that an earlier step wrote."""
        original = Outline(target.path, self._store.scope().original(target.path))
        for found in original.named(target.name)[target.ordinal :][:1]:
            self._store.add_target(found)

    async def _digest(self) -> str:
        plan = self._plan
        return await digest_of(self._snapshot_at(0), plan.toolchain, plan.workspace_options)

    async def _is_as_measured(self) -> bool:
        baseline = self._store.baseline()
        return baseline is None or baseline.workspace == await self._digest()

    async def _note_workspace(self, is_as_measured: bool) -> None:
        """Keeps the digest true of the wider scope. Without one, an apply checks again."""
        if baseline := self._store.baseline():
            digest = await self._digest() if is_as_measured else ""
            self._store.set_baseline(replace(baseline, workspace=digest))

    def _relay(self, own: StepStore, event: Event) -> None:
        """Passes on a step's event, with its figures against the true original."""
        store, step = self._store, own.step
        match event:
            case events.IterationDone(iteration, diff, cost):
                whole = store.scope().diff(store.changes(iteration.number)) if diff else b""
                self._emit(events.IterationDone(own.of_run(iteration), whole, cost))
            case events.NotConfirmed(iteration, leader):
                if leader:
                    self._offer_unconfirmed(step, leader)
                self._emit(events.NotConfirmed(own.of_run(iteration), store.unconfirmed()))
            case events.BestConfirmed(best) if not step.base:
                self._set_best(own, best, best.measurement)
            case events.BestConfirmed():
                pass  # It is the run's best once all the steps have been measured together.
            case events.BaselineMeasured() if step.after:
                pass
            case _:
                self._emit(event)

    def _offer_unconfirmed(self, step: Step, leader: Best) -> None:
        measured = leader.measurement
        score, other = scaled(measured.score, step.gain_before), self._store.unconfirmed()
        if not other or other.measurement.score.value <= score.value:
            self._store.set_unconfirmed(
                self._with_earlier(step, leader, replace(measured, score=score, evidence=()))
            )

    async def _keep(self, own: StepStore) -> None:
        """Measures the original against all the steps together, and makes that the run's best."""
        store, best, current = self._store, own.step.best, self._store.best()
        if best is None or (current and current.iteration == best.iteration):
            return
        plan = replace(self._plan, snapshot=self._snapshot_at(0))
        changes: ChangeSet = store.changes(best.iteration)
        try:
            total = await measure_total(plan, changes, self._emit)
        except Discard as discard:
            self._emit(Warned(f"Iteration {best.iteration} is not kept. {discard.note}"))
            return
        if total.is_gain and total.score.high > own.step.gain_before:
            self._set_best(own, best, total)
        else:
            gain = wording.gain(Metric.TIME, total.score)
            self._emit(
                Warned(f"Iteration {best.iteration} is not kept: with it, all steps give {gain}.")
            )

    def _set_best(self, own: StepStore, best: Best, total: Measurement) -> None:
        store = self._store
        whole = self._with_earlier(own.step, best, total)
        store.set_best(whole)
        own.save(replace(own.step, total=total.score))
        if (other := store.unconfirmed()) and other.measurement.score.value < total.score.value:
            store.set_unconfirmed(None)
        self._emit(events.BestConfirmed(whole))

    def _with_earlier(self, step: Step, leader: Best, total: Measurement) -> Best:
        """A step's leader as a change to the original, with the evidence of every step in it."""
        store = self._store
        kept = [each for each in store.steps()[: step.number - 1] if each.total and each.best]
        named = [(each.target.name, each.best) for each in kept if each.best]
        named.append((step.target.name, leader))
        files = store.scope().files(store.changes(leader.iteration))
        paths = tuple(file.path for file in files if file.is_changed)
        if not kept:
            return replace(leader, paths=paths)
        parts = [(name, best.measurement) for name, best in named]
        own = [f"Step for {name}: {line}" for name, each in parts for line in each.evidence]
        measured = Measurement(
            *(total.score, total.baseline_score, total.is_gain),
            notes=tuple(dict.fromkeys(note for _, each in parts for note in each.notes)),
            evidence=(*total.evidence, *own),
            behaviour=joined_behaviour([each.behaviour for _, each in parts]),
        )
        numbers = tuple(number for _, best in named for number in best.steps)
        return Best(leader.iteration, measured, numbers, paths)
