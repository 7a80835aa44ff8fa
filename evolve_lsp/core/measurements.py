"""What the checks and the measurement find out about a candidate."""

from dataclasses import dataclass
from enum import StrEnum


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
    lacks_workload: bool = False
    """Whether the original has loops that no input could make costly, which may hide a gain."""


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
    function_gain: Score | None = None
    """The target's own gain on the calls of the command that gave the score, if they were timed."""
