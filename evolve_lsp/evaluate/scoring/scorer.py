"""The interface that turns a candidate which passed the gate into a score."""

from dataclasses import dataclass
from typing import Protocol

from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.measurements import Measurement, Metric


@dataclass(frozen=True)
class Calibration:
    """The original's score, with a `summary` for the user and a `briefing` for the model."""

    metric: Metric
    score: float
    summary: str
    briefing: str
    lacks_workload: bool = False


class Scorer(Protocol):
    async def prepare(self) -> Calibration:
        """Measures the original."""

    async def measure(self, changes: ChangeSet, *, thorough: bool) -> Measurement:
        """Scores the candidate against the original. May raise `Discard`."""
