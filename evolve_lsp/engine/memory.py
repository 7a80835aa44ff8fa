"""What the search remembers. It is rebuilt from the store alone, so nothing is lost in a crash."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evolve_lsp.core.iterations import Iteration, Lesson, Move
from evolve_lsp.core.measurements import Baseline, Metric
from evolve_lsp.core.protocols import Arm, Candidate, ProposalRequest, SearchProgress, Store
from evolve_lsp.search import lessons
from evolve_lsp.search.novelty import Novelty
from evolve_lsp.search.options import SearchOptions
from evolve_lsp.search.policy import SearchPolicy
from evolve_lsp.search.ranking import ranked

_LEADERS = 10


@dataclass
class Memory:
    store: Store
    baseline: Baseline
    original: Candidate
    options: SearchOptions
    iterations: int
    seed: int

    def __post_init__(self) -> None:
        self.lessons = self.store.lessons()
        self.reload()
        self._resumed_at = len(self.history)

    def reload(self) -> None:
        """Replays the store's iterations, as is needed after one's outcome has changed."""
        self.history: list[Iteration] = []
        self._leaders: list[Iteration] = []
        self._policy = SearchPolicy(self.options, self.baseline, self.iterations)
        # To a judge of readability, new names are a change.
        metric = self.baseline.metric
        threshold = 1 if metric is Metric.JUDGE else self.options.novelty
        self.novelty = Novelty(threshold, "text" if metric is Metric.SUITE else "code")
        self.novelty.add(0, self.original.fingerprint, self.original.sketch, is_sound=True)
        for iteration in self.store.iterations():
            self.add(iteration)

    def add(self, iteration: Iteration) -> None:
        self.history.append(iteration)
        self._leaders = ranked([*self._leaders, iteration])[:_LEADERS]
        self._policy.add(iteration)
        if iteration.fingerprint:
            number, sketch = iteration.number, iteration.sketch
            self.novelty.add(number, iteration.fingerprint, sketch, is_sound=iteration.kept)

    def learn(self, lesson: Lesson) -> None:
        self.store.add_lesson(lesson)
        self.lessons.append(lesson)

    @property
    def progress(self) -> SearchProgress:
        history, learnt = tuple(self.history), tuple(self.lessons)
        return SearchProgress(self.baseline, history, learnt, self.store.changes, self._leaders)

    @property
    def has_plateaued(self) -> bool:
        """Whether the score has stopped rising. Resuming starts the count again."""
        stale = len(self.history) - max(self._policy.fitness.leader, self._resumed_at)
        return 0 < self.options.patience(self.iterations) <= stale

    def plan(
        self, ready: Sequence[Arm], pending: Sequence[tuple[str, Move]]
    ) -> tuple[Arm, ProposalRequest]:
        arms = {arm.name: arm for arm in ready}
        name = self._policy.arms.choose(list(arms), Counter(name for name, _ in pending))
        moves = [move for _, move in pending]
        # Seeded by its place in the run, so that a retry or a resume makes the same choice.
        rng = random.Random(f"{self.seed} {len(self.history) + len(pending)}")
        move = self._policy.next_move(moves, 1 + len(lessons.strategies(self.lessons)), rng)
        move = self._policy.suited_to(name, move)
        turn = self._policy.prompted + sum(each.strategy is not None for each in moves)
        inspirations = self._policy.inspirations(move)
        return arms[name], ProposalRequest(move, self.progress, inspirations, turn)
