"""Measures how alike two candidates are, and rejects duplicates before they are evaluated."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from evolve_lsp.core.iterations import Iteration, Sketch
from evolve_lsp.core.shapes import ShapeLine

_HASHES = 64
_SHINGLE = 4


def sketch(lines: Sequence[ShapeLine]) -> Sketch:
    words = []
    for line in lines:
        words += [b"\n", *(b"_" if word in line.variables else word for word in line.words)]
    shingles = (words[at : at + _SHINGLE] for at in range(max(1, len(words) - _SHINGLE + 1)))
    hashes = {int(_digest(shingle)[:8], 16) for shingle in shingles}
    return Sketch(tuple(heapq.nsmallest(_HASHES, hashes)), _unnamed(lines), _unordered(lines))


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(b"%d:%b" % (len(part), part) for part in parts)).hexdigest()[:24]


def _unnamed(lines: Sequence[ShapeLine]) -> str:
    """Returns a digest that ignores the names of variables."""
    numbers: dict[bytes, int] = {}
    parts = []
    for line in lines:
        parts.append(b"\n%d" % line.depth)
        for word in line.words:
            is_variable = word in line.variables
            parts.append(b"$%d" % numbers.setdefault(word, len(numbers)) if is_variable else word)
    return _digest(parts)


def _unordered(lines: Sequence[ShapeLine]) -> str:
    """Returns a digest that ignores the order of neighbouring lines that may be moved."""
    ordered: list[ShapeLine] = []
    for _, stretch in groupby(lines, lambda line: (line.is_movable, line.depth)):
        # The sort is stable, so two values for one name keep their order.
        ordered += sorted(stretch, key=lambda line: line.words[0] if line.is_movable else b"")
    return _digest(word for line in ordered for word in (b"\n%d" % line.depth, *line.words))


def similarity(one: Sketch | None, other: Sketch | None) -> float:
    """Estimates the share of four-word runs that two candidates share, by bottom-k MinHash."""
    if not (one and other):
        return 0.0
    shared = set(one.minhash).intersection(other.minhash)
    sample = sorted({*one.minhash, *other.minhash})[:_HASHES]
    return len(shared.intersection(sample)) / len(sample)


class Novelty:
    """Detects duplicates. Similarity alone never discards, since a tiny change may be a fix."""

    def __init__(self, threshold: float, noun: str = "code") -> None:
        self._noun = noun
        self._threshold = threshold
        self._by_fingerprint: dict[str, int] = {}
        self._by_unnamed: dict[str, int] = {}
        self._by_unordered: dict[str, list[tuple[int, Sketch]]] = defaultdict(list)

    def add(self, number: int, fingerprint: str, sketch: Sketch | None, *, is_sound: bool) -> None:
        self._by_fingerprint.setdefault(fingerprint, number)
        if sketch:
            self._by_unnamed.setdefault(sketch.unnamed, number)
            if is_sound:  # Another order may be just what a discard needs.
                self._by_unordered[sketch.unordered].append((number, sketch))

    def objection(self, iteration: Iteration) -> str | None:
        """Returns a note that names the earlier candidate which this one repeats, if any."""
        if (earlier := self._by_fingerprint.get(iteration.fingerprint or "")) is not None:
            return f"It is the same {self._noun} as {_named(earlier)}."
        if not (new := iteration.sketch) or self._threshold >= 1:
            return None
        if (earlier := self._by_unnamed.get(new.unnamed)) is not None:
            return f"It is {_named(earlier)} with other names for its variables."
        for earlier, old in self._by_unordered.get(new.unordered, ()):
            if similarity(new, old) >= self._threshold:
                return f"It is {_named(earlier)} with its variables set up in another order."
        return None


def _named(number: int) -> str:
    return f"iteration {number}" if number else "the original"
