"""What a run produces."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from evolve_lsp.core.errors import Reason
from evolve_lsp.core.target import Target


class Metric(StrEnum):
    TIME = "time"
    MEMORY = "memory"
    JUDGE = "judge"
    EVAL = "eval"
    SUITE = "suite"
    """The mean over a suite's tasks of the candidate's score less the original's."""

    @property
    def is_ratio(self) -> bool:
        """Whether a score is the original's figure over the candidate's."""
        return self in (Metric.TIME, Metric.MEMORY)


class Operator(StrEnum):
    DIFF = "diff"
    FULL = "full"
    CROSSOVER = "crossover"
    FIX = "fix"


class State(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


class StopReason(StrEnum):
    ITERATIONS = "iterations"
    COST = "cost"
    TIME = "time"
    PLATEAU = "plateau"
    EXHAUSTED = "exhausted"
    USER = "user"
    ERROR = "error"


class Decision(StrEnum):
    APPLIED = "applied"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Score:
    """An estimate inside its interval. Higher is better."""

    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> "Score":
        return cls(value, value, value)


@dataclass(frozen=True)
class Baseline:
    """The original, checked and measured."""

    metric: Metric
    score: float
    summary: str
    workspace: str
    """A digest of the files that the original was measured with."""
    briefing: str = ""
    """What a model should know about the measurement."""


class BehaviourCheck(StrEnum):
    """The strongest check that a rewrite's answers had."""

    COMPARISON = "comparison"
    TESTS = "tests"
    EVAL = "eval"
    NOTHING = "nothing"


@dataclass(frozen=True)
class ChangeCoverage:
    """How much of the changed code the compared inputs tested."""

    changed_lines: int
    lines_reached: int
    changed_branches: int
    branches_reached: int
    faults_planted: int
    faults_exposed: int


class GapKind(StrEnum):
    UNTESTED = "untested"
    TRADE_OFF = "trade-off"
    NOISE = "too-noisy"
    NO_WORKLOAD = "no-workload"


@dataclass(frozen=True)
class Gap:
    """Why the evidence cannot carry a verdict, and the one step that would mend that."""

    reason: str
    next_step: str
    kind: GapKind = GapKind.UNTESTED


@dataclass(frozen=True)
class BehaviourEvidence:
    """How far the checks vouch for a rewrite and its gain. A task or a suite has only a score."""

    checked_by: BehaviourCheck | None = None
    assumptions: tuple[str, ...] = ()
    """The differences and losses on inputs that the project does not show, a sentence each."""
    coverage: ChangeCoverage | None = None
    gap: Gap | None = None
    """The gap that makes the evidence inconclusive."""
    accepted_gap: Gap | None = None
    """The gap that `allow-untested` lets pass."""


@dataclass(frozen=True)
class SizePoint:
    """The seconds that a call of each version takes on an input of one size."""

    size: int
    original: float
    rewrite: float

    @property
    def gain(self) -> float:
        return self.original / self.rewrite


@dataclass(frozen=True)
class Measurement:
    """One candidate against the original."""

    score: Score
    baseline_score: float
    is_gain: bool
    """Whether the whole interval clears the baseline."""
    notes: tuple[str, ...] = ()
    """What a reviewer should see beside the diff."""
    evidence: tuple[str, ...] = ()
    """What was checked, and how."""
    behaviour: BehaviourEvidence = BehaviourEvidence()
    curve: tuple[SizePoint, ...] = ()
    """The times by ascending size, if the input could be grown."""


@dataclass(frozen=True)
class Move:
    """What the search asks for. Parent 0 is the original."""

    operator: Operator
    parent: int
    island: int = 0
    mate: int | None = None
    """The second parent of a crossover."""
    strategy: int | None = None
    """The version of the prompt's strategy paragraph, from 0. None for an arm with no prompt."""


@dataclass(frozen=True)
class Answer:
    """What one call of a model gave."""

    text: str
    usd: float | None = 0.0
    failure: str | None = None
    """Why the text cannot be used: a refusal, say."""


@dataclass(frozen=True)
class Reply:
    """An arm's answer to a move, as it came."""

    model: str
    move: Move
    answer: Answer


@dataclass(frozen=True)
class Sketch:
    """What the novelty check remembers of a candidate."""

    minhash: tuple[int, ...]
    unnamed: str
    """A digest that is blind to the names of local variables."""
    unordered: str
    """A digest that is blind to the order of the statements in each block."""


class Topic(StrEnum):
    """What a model is asked about the search itself."""

    SCRATCHPAD = "scratchpad"
    STRATEGY = "strategy"


@dataclass(frozen=True)
class Lesson:
    topic: Topic
    after: int
    """How many iterations the lesson was drawn from."""
    lines: tuple[str, ...]
    """The recommendations, or the one paragraph. Empty if the reply held none."""


@dataclass(frozen=True)
class Iteration:
    """One attempt, numbered from 1. Parent 0 is the original."""

    number: int
    model: str
    operator: Operator
    parent: int
    summary: str
    score: Score | None = None
    reason: Reason | None = None
    note: str = ""
    changed_lines: int = 0
    fingerprint: str | None = None
    """The candidate's digest, or None if the reply gave no candidate."""
    island: int = 0
    mate: int | None = None
    strategy: int | None = None
    usd: float | None = 0.0
    sketch: Sketch | None = None

    @property
    def kept(self) -> bool:
        return self.reason is None

    @property
    def followed(self) -> int | None:
        """The strategy paragraph that the prompt held. The prompt for a fix holds none."""
        return None if self.operator is Operator.FIX else self.strategy


@dataclass(frozen=True)
class Best:
    """A leader that was checked in full, with the fresh measurement that shows its gain."""

    iteration: int
    measurement: Measurement
    steps: tuple[int, ...] = ()
    """The iterations whose changes it holds, oldest first."""
    paths: tuple[str, ...] = ()
    """The files that it changes. A run from an earlier version does not list them."""


@dataclass(frozen=True)
class Charge:
    """One request to a model."""

    model: str
    purpose: str
    usd: float | None
    """The request's cost, or None if the model's price is unknown."""
    is_settled: bool = True
    """Whether the bill has come. Till then `usd` is an estimate that counts against `max-cost`."""


def unsettled_usd(charges: Iterable[Charge]) -> float:
    return math.fsum(charge.usd or 0.0 for charge in charges if not charge.is_settled)


@dataclass(frozen=True)
class Cost:
    usd: float = 0.0
    """The cost of the calls whose price is known."""
    complete: bool = True

    @classmethod
    def of(cls, charges: Iterable[Charge]) -> "Cost":
        amounts = [charge.usd for charge in charges if charge.is_settled]
        return cls(math.fsum(usd or 0.0 for usd in amounts), None not in amounts)

    @property
    def known(self) -> float | None:
        return round(self.usd, 6) if self.complete else None

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.usd + other.usd, self.complete and other.complete)


@dataclass(frozen=True)
class Job:
    """What a run was asked to do. With the target's text, it decides which run is resumed."""

    goal: str
    metric: Metric
    test: str | None
    eval: str | None = None
    bench: str | None = None
    workload: str | None = None
    allowances: tuple[str, ...] = ()
    """The `allow-` settings that loosen the run's checks."""
    suite: str | None = None
    """The suite's file, relative to the workspace if it lies there."""
    trial: str | None = None
    """What runs one trial."""
    trials: str | None = None
    """A digest of the settings in the suite's file that decide a trial's result."""
    task: str | None = None
    """The task folder, relative to the workspace. `eval` then names its evaluator."""
    task_files: str | None = None
    """A digest of the task's evaluator, and of the settings in its config that decide a score."""


@dataclass(frozen=True)
class SuiteComparison:
    """A candidate against the original, on some of a suite's tasks."""

    gain: Score
    original: float
    """The original's mean score in the same pairs."""
    tasks: int
    pairs: int
    dropped: int
    """The pairs that stayed invalid, and do not count."""


@dataclass(frozen=True)
class HeldOutResult:
    """A finalist's result on the held-out tasks."""

    subject: str
    """A digest of the two versions."""
    iteration: int | None
    visible: SuiteComparison
    held_out: SuiteComparison | None
    """The comparison on held-out tasks, or None if too few were held out or could be measured."""
    is_gain: bool
    notes: tuple[str, ...] = ()
    workspace: str = ""
    """A digest of the files that the result was reached with."""
    repeats: int = 0
    """How often each held-out task has been run for this finalist, in all."""


@dataclass(frozen=True)
class Activity:
    """How a suite's trials are going."""

    trials: int = 0
    invalid: int = 0
    usd: float = 0.0
    """What trials said that they cost."""
    concurrency: int = 0
    last_trial_at: float | None = None
    """When the last trial ended, in seconds since the epoch."""
    slow: str | None = None
    paused: str | None = None
    stalled: str | None = None


@dataclass(frozen=True)
class SuiteState:
    visible: int
    held_out: int
    workspace: str
    """A digest of the files that the suite's first trials ran with."""
    activity: Activity = Activity()
    finals: tuple[HeldOutResult, ...] = ()


@dataclass(frozen=True)
class RunRecord:
    """All that is known about a run at one moment."""

    id: str
    folder: Path
    root: Path
    targets: tuple[Target, ...]
    """The definitions of the run's scope."""
    job: Job
    settings: dict[str, object]
    """The settings that shape the run's checks, by their names in files."""
    started_at: float
    """When the run was started or last resumed, in seconds since the epoch."""
    planned_iterations: int
    state: State
    stop_reason: StopReason | None
    error: str | None
    decision: Decision | None
    warnings: tuple[str, ...]
    baseline: Baseline | None
    iterations: tuple[Iteration, ...]
    best: Best | None
    cost: Cost
    models: tuple[str, ...] = ()
    """The models that the run was last started with."""
    charges: tuple[Charge, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    applied: int | None = None
    """The iteration that was applied, which need not be the best."""
    suite: SuiteState | None = None
    unconfirmed: Best | None = None
    """A leader that would be the best, but for a gap in its evidence."""

    @property
    def target(self) -> Target:
        """The definition that the run is named after."""
        return self.targets[0]

    @property
    def paths(self) -> list[str]:
        """The files that the run may change."""
        return list(dict.fromkeys(target.path for target in self.targets))

    @property
    def metric(self) -> Metric:
        """The job's metric, unless there was nothing to measure and a model judges instead."""
        return self.baseline.metric if self.baseline else self.job.metric

    @property
    def offers(self) -> list[Best]:
        """The best and then the unconfirmed leader, as far as the run has them."""
        return [leader for leader in (self.best, self.unconfirmed) if leader]

    def offer(self, number: int | None) -> Best | None:
        """The best or the unconfirmed leader, if that iteration is one of them."""
        return next((leader for leader in self.offers if leader.iteration == number), None)

    def stands_for_run(self, number: int) -> bool:
        """Whether to decline that iteration is to decline the whole run."""
        return any(leader.iteration == number for leader in self.offers[:1])

    @property
    def awaits_decision(self) -> bool:
        return bool(self.offers) and self.decision is None

    @property
    def is_unfinished(self) -> bool:
        return self.state is not State.FINISHED and self.decision is None

    def lineage(self, number: int) -> list[Iteration]:
        """The iterations that lead from the original to this one."""
        line = []
        while number:
            line.append(self.iterations[number - 1])
            number = line[-1].parent
        return line[::-1]
