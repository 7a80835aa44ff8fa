"""The pairs of one comparison, as they come in."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from evolve_lsp.core.trials import Pair, Trial

Slot = tuple[str, int]
"""A task, and which of its repeats."""


def subject_of(versions: Sequence[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(one).digest() for one in versions)).hexdigest()


@dataclass
class Match:
    """Versions on some tasks, as far as that has been played."""

    title: str
    versions: tuple[bytes, ...]
    slots: Sequence[Slot]
    played: dict[Slot, Pair] = field(default_factory=dict)
    dropped: dict[Slot, Sequence[Trial]] = field(default_factory=dict)
    """Each with its last attempt."""
    dropped_in_a_row: int = 0
    """Since the last that counted, and through no fault of the candidate."""

    @property
    def pairs(self) -> list[Pair]:
        return self.first(len(self.slots))

    def first(self, count: int) -> list[Pair]:
        """Up to the first that is still open, since quick trials are no fair sample."""
        pairs = []
        for slot in self.slots[:count]:
            if slot in self.played:
                pairs.append(self.played[slot])
            elif slot not in self.dropped:
                break
        return pairs

    @property
    def is_too_thin(self) -> bool:
        return 2 * len(self.dropped) > len(self.slots)

    @property
    def is_lopsided(self) -> bool:
        """Whether chance is a poor reason for the candidate's share of the invalid trials."""
        blame = [pair.latest.spoiled - pair.original.spoiled for pair in self._all_pairs]
        return sum(blame) > 2 * math.hypot(*blame)

    @property
    def at_worst(self) -> list[Pair]:
        """With a failure for the candidate wherever it spoiled more attempts than the original."""
        return [
            replace(pair, candidate=Trial(None))
            if pair.latest.spoiled > pair.original.spoiled
            else pair
            for pair in self._all_pairs
            if pair.original.is_valid
        ]

    @property
    def _all_pairs(self) -> list[Pair]:
        return [*self.pairs, *(Pair(*slot, *trials) for slot, trials in self.dropped.items())]

    @property
    def why_dropped(self) -> str:
        trials = (trial for attempt in reversed(self.dropped.values()) for trial in attempt)
        return next((one.notes for one in trials if one.notes and not one.is_valid), "")
