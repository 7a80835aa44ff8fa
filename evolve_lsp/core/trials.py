"""What a suite's trials produce."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trial:
    """One version on one task."""

    score: float | None
    """None for a failure that gave no score: a timeout, or an exit status other than 0."""
    notes: str = ""
    seconds: float = 0.0
    is_valid: bool = True
    """If not, the infrastructure failed, and nothing was learnt about the version."""
    timed_out: bool = False
    usd: float = 0.0
    spoiled: int = 0
    """How many attempts at its pair were invalid on its side."""


@dataclass(frozen=True)
class Pair:
    """Valid trials that ran side by side. The first look at the original has no candidate."""

    task: str
    repeat: int
    original: Trial
    candidate: Trial | None = None

    @property
    def latest(self) -> Trial:
        """The candidate's half, if it has one."""
        return self.candidate or self.original
