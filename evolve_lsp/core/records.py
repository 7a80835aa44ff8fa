"""What is known about a run."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from evolve_lsp.core.costs import Charge, Cost
from evolve_lsp.core.iterations import (
    Iteration,
    Lesson,
)
from evolve_lsp.core.measurements import (
    Baseline,
    Measurement,
    Metric,
    Score,
)
from evolve_lsp.core.profiles import Profile
from evolve_lsp.core.target import Target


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
    NO_TARGET = "no-target"
    USER = "user"
    ERROR = "error"


class Decision(StrEnum):
    APPLIED = "applied"
    REJECTED = "rejected"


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
class Step:
    """One target's turn in a run that makes a whole command faster."""

    number: int
    target: Target
    """The target, in the text that the step starts from."""
    share: float
    """The target's share of the command's time at that start."""
    base: int
    """The iteration that the step starts from."""
    gain_before: float
    after: int
    """How many iterations the earlier steps had."""
    after_reply: int
    iterations: int
    """How many iterations the step may take."""
    baseline: Baseline | None = None
    best: Best | None = None
    """The step's best, measured against its starting point."""
    unconfirmed: Best | None = None
    total: Score | None = None
    """The command's gain with this step and all before it, if the step was kept."""
    is_done: bool = False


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
    is_whole_command: bool = False
    """Whether the run takes its targets from the profile of `bench`."""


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
    """The definitions that the run has taken on."""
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
    files: tuple[str, ...] = ()
    profile: Profile | None = None
    """The profile of the `bench` command on the original."""
    steps: tuple[Step, ...] = ()

    @property
    def target(self) -> Target:
        """The definition that the run is named after."""
        return self.targets[0]

    @property
    def paths(self) -> list[str]:
        """The files that the run may change."""
        return list(dict.fromkeys([*(target.path for target in self.targets), *self.files]))

    @property
    def title(self) -> str:
        """What the run is about: its command, or else its target's name."""
        return self.job.bench if self.job.is_whole_command and self.job.bench else self.target.name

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
