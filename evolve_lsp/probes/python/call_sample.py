"""Keeps a bounded sample of one process's calls on disk, and counts all of them.

Each call draws a random priority, and each stratum keeps the lowest. So the sample is spread over
the whole run, a rare costly call has its place, and ever fewer calls need be captured.
"""

from __future__ import annotations

import mmap
import os
import random
import shutil
import tempfile
import threading
from contextlib import suppress

from ..protocol import channel, program
from ..protocol.recording import RecordedCall
from .clocks import real_time

_FREE_SECONDS, _SHARE, _MOST_SECONDS = 0.4, 0.3, 8.0
"""Capturing may take the free seconds and this share of the run, and never more than the most."""


class SampledCase:
    """A call, with the later calls of what it made."""

    def __init__(self, priority: float) -> None:
        self.priority = priority
        self.path = ""
        """Its file, for as long as it is in the sample."""
        self.steps = 1
        self.made: dict[int, tuple[object, int, int | None]] = {}


class CallSample:
    def __init__(self, folder: str) -> None:
        number = _next_process(folder)
        self.draw = random.Random(number).random
        self._folder = _take_seat(folder, number, self.draw())
        self.is_seated = bool(self._folder)
        # A mapped file has the counts however the process ends.
        size = 8 * program.TALLY_LENGTH
        memory = _mapped(f"{self._folder}/{program.TALLY}", size) if self._folder else None
        self.tally = memoryview(memory or bytearray(size)).cast("d")
        self.spent = 0.0
        """The seconds that capturing has taken."""
        self._started = real_time()
        self._kept: dict[int, list[SampledCase]] = {}
        self._bars: dict[int, float] = {}
        """The priority that a call must be under to enter each full stratum."""
        self._lock = threading.Lock()

    def has_time(self, is_novel: bool) -> bool:
        """Whether a call may be captured. The first of its kind has a larger allowance."""
        usual = _FREE_SECONDS + _SHARE * (real_time() - self._started)
        return self.is_seated and self.spent < _MOST_SECONDS and (self.spent < usual or is_novel)

    def count(self, size: int, seconds: float, calls: int) -> int:
        """Counts a call as `calls` like it, and returns its stratum."""
        stratum = size * program.CLASSES + class_of(int(seconds * 1e6) >> 1)
        self.tally[program.STRATA + 2 * stratum] += calls
        self.tally[program.STRATA + 2 * stratum + 1] += calls * seconds
        return stratum

    def wants(self, stratum: int, priority: float) -> bool:
        return priority < self._bars.get(stratum, 1.0)

    def lacks(self, stratum: int) -> bool:
        return stratum not in self._kept

    def keep(self, stratum: int, case: SampledCase, call: RecordedCall) -> SampledCase | None:
        """Adds a case, and returns the one that made room for it."""
        with self._lock:
            kept, dropped = self._kept.setdefault(stratum, []), None
            if len(kept) < program.SLOTS:
                case.path = f"{self._folder}/{stratum}-{len(kept)}"
            else:
                kept.remove(dropped := max(kept, key=lambda each: each.priority))
                case.path, dropped.path = dropped.path, ""
            kept.append(case)
            if len(kept) == program.SLOTS:
                self._bars[stratum] = max(each.priority for each in kept)
            _write(case.path, call, os.O_TRUNC)
        return dropped

    def extend(self, case: SampledCase, call: RecordedCall) -> None:
        with self._lock:
            _write(case.path, call, os.O_APPEND)

    def keep_first(self, call: RecordedCall) -> None:
        _write(f"{self._folder}/{program.FIRST}", call, os.O_TRUNC)

    def keep_profile(self, profile: bytes) -> None:
        with self._lock, suppress(OSError), open(f"{self._folder}/{program.PROFILE}", "wb") as file:
            file.write(profile)


def class_of(amount: int) -> int:
    return min((amount.bit_length() + 1) >> 1, program.CLASSES - 1)


def _next_process(folder: str) -> int:
    try:
        with open(os.path.join(folder, program.PROCESSES), "ab", buffering=0) as file:
            file.write(b".")
            return file.tell()
    except OSError:
        return 0


def _take_seat(folder: str, number: int, chance: float) -> str:
    """Makes this process's folder, unless it is not one of those that are sampled."""
    seat, seats = number, program.FIXED_SEATS + program.SHARED_SEATS
    if number > seats:
        seat = program.FIXED_SEATS + 1 + int(chance * (number - program.FIXED_SEATS))
    if not 0 < seat <= seats:
        return ""
    for name in os.listdir(folder):
        if name.startswith(f"{seat}-"):
            shutil.rmtree(os.path.join(folder, name), ignore_errors=True)
    return tempfile.mkdtemp(prefix=f"{seat}-", dir=folder)


def _mapped(path: str, size: int) -> mmap.mmap | None:
    try:
        with open(path, "w+b", buffering=0) as file:
            file.write(bytes(size))
            return mmap.mmap(file.fileno(), size)
    except OSError:
        return None


def _write(path: str, call: RecordedCall, how: int) -> None:
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | how, 0o600), "wb") as file:
            channel.send(file.fileno(), call)
    except OSError:
        return  # A later process has taken the seat, or the case has left the sample.
