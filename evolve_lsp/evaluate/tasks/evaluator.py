"""Scores a task's programs against its seed, and confirms a gain."""

import random
import re
from dataclasses import dataclass
from functools import partial

from evolve_lsp.core.changes import ChangeSet, on_disk
from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.measurements import Baseline, BehaviourEvidence, Measurement, Metric
from evolve_lsp.core.protocols import Evaluator, OnEarlyBaseline
from evolve_lsp.core.scratch import machine_lock
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import one_line
from evolve_lsp.evaluate.scoring.eval_output import PrintedScore
from evolve_lsp.evaluate.scoring.eval_scores import REPEATS, ScoreComparison, ScorePair
from evolve_lsp.evaluate.scoring.paired import BASELINE_RUNS, pair_count, pair_orders
from evolve_lsp.evaluate.tasks.failure_signs import failure_sign, lacks_usual_fields
from evolve_lsp.evaluate.tasks.protocol import (
    Channel,
    EvaluationRequest,
    Invocation,
    Outcome,
    ResultAuthor,
    TaskRunner,
)
from evolve_lsp.evaluate.tasks.results import is_private
from evolve_lsp.workspace.workspace import BASELINE_SECONDS

_SLOW_SECONDS = 10.0
_RUNS_WHEN_SLOW = 2
_LEAST_SECONDS = 120.0
"""The shortest default timeout, since a trivial seed may lead to a long-running program."""
_PAIRS_SECONDS = 120.0
"""The time to spend on pairs. A program's own randomness needs more than a clock's does."""
_MISSING = re.compile(r"No module named '(\w+)|cannot import name '\w+' from '(openevolve)")
_DISTRIBUTIONS = {"shinka": "shinka-evolve", "openevolve": "openevolve"}


@dataclass
class TaskEvaluator(Evaluator):
    """Evaluates each candidate once during the search, and only a leader again."""

    runner: TaskRunner
    invocation: Invocation
    seed: Source
    timeout: float | None
    rng: random.Random
    emit: Emit

    def __post_init__(self) -> None:
        self._seeds: list[Outcome] = []
        """The seed's evaluations that passed."""
        self._comparison = ScoreComparison(self.invocation.evaluator)
        self._search_hash_seed = self._new_hash_seed()
        """The search's one hash seed, so it needs one interpreter. Confirmation draws others."""

    async def try_seed(self, hash_seed: int | None = None) -> Outcome:
        """Evaluates the seed once, and learns from it how the evaluator answers."""
        self.emit(Working("Evaluating the seed"))
        async with machine_lock(alone=False):
            outcome = await self._run(self.seed.text, hash_seed)
        if outcome.score is not None:
            self._seeds.append(outcome)
            self._comparison.add_baseline(outcome.score)
        return outcome

    def explain_failure(self, outcome: Outcome) -> str:
        """Explains to the user why the seed failed."""
        remedy = self._missing_module(outcome)
        if outcome.reason is Reason.TIMEOUT:
            remedy = "Raise `timeout`."
        last_finished = self._seeds[-1] if self._seeds and not outcome.tools else outcome
        remedy = remedy or f"Correct the seed or the evaluator. {last_finished.remedy}"
        lead = "The seed does not pass {} every time." if self._first else "The seed fails {}."
        printed = "" if outcome.output in outcome.note else f"It printed:\n{outcome.output}"
        heading = f"{lead.format(self.invocation.evaluator)} {remedy}".rstrip()
        return "\n".join(filter(None, [heading, outcome.note, printed]))

    def _missing_module(self, outcome: Outcome) -> str | None:
        printed = outcome.output if outcome.score is None else ""
        if not (match := _MISSING.search(f"{outcome.note}\n{printed}")):
            return None
        name = match[1] or match[2]
        how = f" (pip install {_DISTRIBUTIONS[name]})" if name in _DISTRIBUTIONS else ""
        return (
            f"The task needs `{name}`, which {outcome.tools} lacks. Install it there{how}, "
            "or name another interpreter with `python`."
        )

    async def _pass_seed(self, hash_seed: int | None = None) -> Outcome:
        outcome = await self.try_seed(hash_seed)
        if outcome.score is None:
            raise BadInput(self.explain_failure(outcome))
        return outcome

    async def prepare(self, on_early_baseline: OnEarlyBaseline | None = None) -> Baseline:
        first = await self._pass_seed()
        if lack := self._missing_module(first):
            self.emit(Warned(lack))
        runs = _RUNS_WHEN_SLOW if first.seconds > _SLOW_SECONDS else BASELINE_RUNS
        while len(self._seeds) < runs - 1:
            await self._pass_seed()
        await self._pass_seed(self._search_hash_seed)  # The search inherits this interpreter.
        baseline = self._comparison.baseline
        summary = f"score {baseline:.6g} from `{self.invocation.evaluator}`"
        summary += "" if self._comparison.is_exact else ", which varies from run to run"
        briefing = (
            "An evaluator checks and scores each candidate; higher is better. It must end within "
            f"{self._seconds:.4g} s. The original: {summary}.\n{first.feedback}"
        )
        return Baseline(Metric.EVAL, baseline, summary, self.runner.digest, briefing.strip())

    async def check_behaviour(self, changes: ChangeSet) -> BehaviourEvidence:
        await self._pass_seed()
        return (await self.evaluate(changes)).behaviour

    async def evaluate(self, changes: ChangeSet) -> Measurement:
        async with machine_lock(alone=False):
            printed = await self._score(changes.only_text, self._search_hash_seed)
        return self._comparison.of_one_run(printed)

    async def confirm(self, changes: ChangeSet) -> Measurement:
        assert self._first is not None
        count = pair_count(self._first.seconds, _PAIRS_SECONDS, fewest=8, most=30)
        repeats = _RUNS_WHEN_SLOW if self._first.seconds > _SLOW_SECONDS else REPEATS
        pairs = partial(self._pairs, changes.only_text)
        return await self._comparison.confirm(pairs, count, repeats)

    async def _pairs(self, text: bytes, count: int, is_noisy: bool) -> list[ScorePair]:
        """Evaluates the seed and a program in turn. Noisy scores get the machine to themselves."""
        if is_noisy:
            self.emit(Working("Evaluating both versions in turn"))
        pairs = []
        async with machine_lock(alone=is_noisy):
            for order in pair_orders(True, False, count, self.rng):
                scores = {}
                for is_seed in order:
                    scores[is_seed] = await (self._score_seed() if is_seed else self._score(text))
                pairs.append((scores[True], scores[False]))
        return pairs

    @property
    def _first(self) -> Outcome | None:
        return self._seeds[0] if self._seeds else None

    @property
    def _seconds(self) -> float:
        usual = max(_LEAST_SECONDS, 5 * self._first.seconds) if self._first else BASELINE_SECONDS
        return self.timeout or usual

    def _new_hash_seed(self) -> int:
        return self.rng.randrange(1, 2**32)

    async def _run(self, text: bytes, hash_seed: int | None = None) -> Outcome:
        program, hash_seed = on_disk(self.seed, text), hash_seed or self._new_hash_seed()
        channel = self._first.channel if self._first else None
        evaluation = EvaluationRequest(self.invocation, program, self._seconds, hash_seed, channel)
        return await self.runner.run(evaluation)

    async def _score_seed(self) -> PrintedScore:
        outcome = await self._run(self.seed.text)
        if outcome.score is None:
            raise Discard(Reason.SCORE, f"On the original, not the candidate: {outcome.note}")
        self._seeds.append(outcome)
        return PrintedScore(outcome.score)

    async def _score(self, text: bytes, hash_seed: int | None = None) -> PrintedScore:
        outcome = await self._run(text, hash_seed)
        if outcome.score is None:
            raise Discard(outcome.reason or Reason.SCORE, outcome.note)
        if why := self._why_suspect(outcome, outcome.score):
            raise Discard(Reason.SCORE, f"{why}\n{outcome.feedback}".rstrip())
        return PrintedScore(outcome.score, outcome.feedback)

    def _why_suspect(self, outcome: Outcome, score: float) -> str | None:
        """Returns why a score cannot be compared with the seed's, if it cannot."""
        if not outcome.has_returned and all(seed.has_returned for seed in self._seeds):
            return "The process ended before the evaluator had finished."
        for source, author in outcome.authors.items():
            usual = [seed.authors.get(source) for seed in self._seeds]
            if author is not ResultAuthor.EVALUATOR and author not in usual:
                rule = "A program may not write one."
                return f"The result in {source} is not the evaluator's. {rule}"
        if score <= self._comparison.baseline:
            return None
        if name := failure_sign(outcome, self._seeds):
            where = "" if is_private(name) else f" in `{one_line(name, 60)}`"
            return f"The evaluator reports a failure{where}, as it never does for the original."
        if lacks_usual_fields(outcome, self._seeds):
            return "The evaluator gave it 0, and none of the metrics that it gives the original."
        if all(outcome.stages < seed.stages for seed in self._seeds):
            return f"It got no further than stage {outcome.stages}, which the original passes."
        usual_channels = {seed.channel for seed in self._seeds}
        if outcome.channel is Channel.MEAN and usual_channels <= {Channel.COMBINED}:
            return "The evaluator gave it no combined_score, as it does the original."
        return None
