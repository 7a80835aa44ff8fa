"""One step of a whole command's run, as a store of its own for the search."""

from dataclasses import replace

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.costs import Cost
from evolve_lsp.core.errors import Reason
from evolve_lsp.core.iterations import Iteration, Lesson, Operator, Reply, Topic
from evolve_lsp.core.measurements import Baseline, Score
from evolve_lsp.core.records import Best, Step
from evolve_lsp.store.writer import RunWriter


class StepStore:
    """To the search, the step's starting point is the original.

    The run's store has every candidate and score against the true original. The iterations of
    earlier steps keep their numbers, and are blank here.
    """

    def __init__(self, run: RunWriter, step: Step, scope: Scope) -> None:
        self._run = run
        self._scope = scope
        self.step = step
        self._earlier = run.changes(step.base).files if step.base else {}

    def scope(self) -> Scope:
        return self._scope

    def iterations(self) -> list[Iteration]:
        return [self._of_step(one) for one in self._run.iterations()]

    def _of_step(self, one: Iteration) -> Iteration:
        if one.number <= self.step.after:
            return Iteration(one.number, "", Operator.FULL, 0, "", reason=Reason.MODEL)
        score = one.score and scaled(one.score, 1 / self.step.gain_before)
        return replace(one, parent=self._own_number(one.parent), score=score)

    def of_run(self, one: Iteration) -> Iteration:
        score = one.score and scaled(one.score, self.step.gain_before)
        return replace(one, parent=one.parent or self.step.base, score=score)

    def _own_number(self, number: int) -> int:
        return number if number > self.step.after else 0

    def changes(self, iteration: int) -> ChangeSet:
        if not iteration:
            return self._scope.unchanged
        stored, scope = self._run.changes(iteration).files, self._scope
        own = {path: stored[path] for path in scope.sources if path in stored}
        kept = (p for p in own if p == scope.target.path or own[p] != scope.original(p))
        return ChangeSet({path: own[path] for path in kept})

    def waiting_replies(self) -> dict[int, Reply]:
        return {
            key: replace(one, move=replace(one.move, parent=self._own_number(one.move.parent)))
            for key, one in self._run.waiting_replies().items()
            if key > self.step.after_reply
        }

    def add_reply(self, reply: Reply) -> int:
        move = replace(reply.move, parent=reply.move.parent or self.step.base)
        return self._run.add_reply(replace(reply, move=move))

    def add_iteration(self, iteration: Iteration, changes: ChangeSet | None, reply_id: int) -> None:
        whole = changes and ChangeSet({**self._earlier, **changes.files})
        self._run.add_iteration(self.of_run(iteration), whole, reply_id)

    def update_iteration(self, iteration: Iteration) -> None:
        self._run.update_iteration(self.of_run(iteration))

    def lessons(self) -> list[Lesson]:
        """Advice about another target is left out. Strategies serve any."""
        return [
            replace(one, lines=())
            if one.topic is Topic.SCRATCHPAD and one.after <= self.step.after
            else one
            for one in self._run.lessons()
        ]

    def add_lesson(self, lesson: Lesson) -> None:
        self._run.add_lesson(lesson)

    def cost(self) -> Cost:
        return self._run.cost()

    def baseline(self) -> Baseline | None:
        return self.step.baseline

    def set_baseline(self, baseline: Baseline) -> None:
        self.save(replace(self.step, baseline=baseline))
        if self._run.baseline() is None:
            self._run.set_baseline(baseline)

    def best(self) -> Best | None:
        return self.step.best

    def set_best(self, best: Best | None) -> None:
        self.save(replace(self.step, best=best))

    def unconfirmed(self) -> Best | None:
        return self.step.unconfirmed

    def set_unconfirmed(self, leader: Best | None) -> None:
        self.save(replace(self.step, unconfirmed=leader))

    def save(self, step: Step) -> None:
        self._run.set_step(step)
        self.step = step


def scaled(score: Score, factor: float) -> Score:
    return Score(score.value * factor, score.low * factor, score.high * factor)
