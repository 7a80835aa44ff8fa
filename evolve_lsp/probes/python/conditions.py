"""Gives compared calls a virtual clock and seeded random numbers, the same for both versions.

Waiting costs no real time. A timed call never runs under these conditions.
"""

from __future__ import annotations

import _datetime  # type: ignore[import-not-found]
import _thread
import gc
import os
import random
import sys
import time
from functools import partial

from ..values.names import NameResolver, attributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_TICK = 2.0**-17
"""What each reading adds to the clock. Sums of it are exact, even beside a Unix time."""
_PACES = (1.0, 3.0, 0.25, 9.0, 1.5)
_SHIFTS = (0.0, 1.25, -1.25, 0.375, -0.625, 0.875, -0.125)
_SEED = 20_011
_GRACE_SECONDS = 0.05
"""How long an event loop really waits for another thread, before its clock jumps ahead."""
_REAL: dict[str, Any] = {**vars(time), "urandom": os.urandom}


class VirtualClock:
    """Stands in for the functions of `time`. It moves only when it is read or waited for."""

    def __init__(self, wall: float, monotonic: float, file: str) -> None:
        self._starts, self._file = (wall, monotonic), file
        self.start(0)

    def start(self, number: int) -> None:
        self._pace, self._shift = _PACES[number % len(_PACES)], _SHIFTS[number % len(_SHIFTS)]
        self._thread, self._threads = _thread.get_ident(), _thread._count()
        self._ticks = self.days_later = 0.0
        self._waits = {self._thread: 0.0}
        self.was_read = False
        self.slept = 0.0
        """The seconds for which the target's own file has asked to sleep."""

    @property
    def waited(self) -> float:
        return max(self._waits.values())

    @property
    def has_threads(self) -> bool:
        return _thread._count() > self._threads

    def _elapsed(self) -> float:
        """Counts the reader's waits, and not those of threads that wait beside it."""
        self._ticks += _TICK
        threads = {self._thread, _thread.get_ident()}
        return self._ticks + sum(self._waits.get(each, 0.0) for each in threads)

    def _read(self, start: float) -> float:
        self.was_read = True
        return start + 86_400 * self.days_later + self._shift + self._pace * self._elapsed()

    def time(self) -> float:
        return self._read(self._starts[0])

    def monotonic(self) -> float:
        return self._read(self._starts[1])

    def loop_time(self) -> float:
        """Reads the clock at one pace under all conditions, so that timers keep their order."""
        return self._starts[1] + self._elapsed()

    def advance(self, seconds: float) -> None:
        thread = _thread.get_ident()
        self._waits[thread] = self._waits.get(thread, 0.0) - (-seconds // _TICK) * _TICK

    def sleep(self, seconds: float) -> None:
        is_awaiting_threads = self.has_threads and _thread.get_ident() == self._thread
        _REAL["sleep"](min(seconds, 0.002 * is_awaiting_threads))  # It refuses what it always does.
        self.advance(float(seconds))
        self.slept += float(seconds) * (sys._getframe(1).f_code.co_filename == self._file)

    def replacements(self) -> dict[str, Callable[..., object]]:
        """Returns the functions by their names in `time`. None binds when a class holds it."""
        readers = {"time": self.time, "monotonic": self.monotonic, "perf_counter": self.monotonic}
        found: dict[str, Callable[..., object]] = {"sleep": self.sleep, "strftime": self._strftime}
        for name, read in readers.items():
            found[name], found[f"{name}_ns"] = read, partial(_in_nanoseconds, read)
        for name in ("localtime", "gmtime", "ctime"):
            found[name] = partial(self._converted, _REAL[name])
        return found

    def _converted(self, convert: Callable[[float], object], at: float | None = None) -> object:
        return convert(self.time() if at is None else at)

    def _strftime(self, form: str, *moment: object) -> object:
        return _REAL["strftime"](form, *(moment or [_REAL["localtime"](self.time())]))


def _in_nanoseconds(read: Callable[[], float]) -> int:
    seconds, fraction = divmod(read(), 1)
    return int(seconds) * 10**9 + int(fraction * 1e9)


class FixedConditions:
    """Puts the clock and the seeds in place while it is entered."""

    def __init__(self, names: NameResolver, start: tuple[float, float], file: str) -> None:
        self.clock = clock = VirtualClock(*start, file)
        self.on_loop_turn: Callable[[], None] = lambda: None
        self._entropy = random.Random()
        self._generators: list[Any] = [random.random.__self__]  # type: ignore[attr-defined]
        self._first_draws: list[object] = []
        self._number = self._drawn_bytes = 0
        self._padding: list[object] = []
        self._undo: list[tuple[dict[str, object], str, object, object]] = []
        replacements = clock.replacements()
        self._patches: list[tuple[dict[str, object], str, object]] = [
            *((vars(time), name, each) for name, each in replacements.items()),
            (vars(os), "urandom", self._urandom),
            (vars(random), "_urandom", self._urandom),
        ]
        by_id = {id(_REAL[name]): each for name, each in replacements.items()}
        by_id[id(_REAL["urandom"])] = self._urandom
        for module in filter(names.is_project, list(sys.modules)):
            scope = attributes(sys.modules[module])
            self._patches += [(scope, n, by_id[id(v)]) for n, v in scope.items() if id(v) in by_id]
            self._generators += filter(_is_generator, scope.values())
        self._refresh = _type_refresher()
        self._patches += self._date_patches() if self._refresh else []

    def _date_patches(self) -> list[tuple[dict[str, object], str, object]]:
        """Changes the classes themselves, so that it does not matter how they were imported."""
        read, utc = self.clock.time, _datetime.timezone.utc

        def now(kind: Any, tz: object = None) -> object:
            return kind.fromtimestamp(read(), tz)

        def utcnow(kind: Any) -> object:
            return kind.fromtimestamp(read(), utc).replace(tzinfo=None)

        def today(kind: Any) -> object:
            return kind.fromtimestamp(read())

        [date], [moment] = (gc.get_referents(vars(k)) for k in (_datetime.date, _datetime.datetime))
        found = ((moment, "now", now), (moment, "utcnow", utcnow), (date, "today", today))
        return [(space, name, classmethod(function)) for space, name, function in found]

    def start(self, number: int) -> None:
        """Sets the clock and the seeds. Each number has its own, and its own addresses."""
        self._number, self._drawn_bytes = number, 0
        self.clock.start(number)
        legacy = attributes(sys.modules.get("numpy.random.mtrand")).get("_rand")
        self._seeded = list(
            {id(each): each for each in (*self._generators, legacy) if each}.values()
        )
        self._first_draws = []
        for at, generator in enumerate(self._seeded):
            _seed(generator, _SEED + 100 * number + at)
            self._first_draws.append(generator.random())
            _seed(generator, _SEED + 100 * number + at)
        if number:
            sizes = [size for size in range(0, 480, 8) for _ in range(1 + number % 7)]
            self._padding += [(bytes(size), [size], {size: size}) for size in sizes]

    def were_used(self) -> bool:
        """Whether the clock was read or a number was drawn. It may be asked once for a start."""
        draws = [each.random() for each in self._seeded]
        return self.clock.was_read or self._drawn_bytes > 0 or draws != self._first_draws

    def _urandom(self, size: int) -> bytes:
        if not self._drawn_bytes:
            self._entropy.seed(_SEED - 1 - self._number)
        self._drawn_bytes += size
        return self._entropy.randbytes(size)

    def __enter__(self) -> None:
        for space, name, value in self._patches:
            # A clock that the tests have replaced stays theirs.
            if type(space.get(name)).__name__ in ("builtin_function_or_method", _CLASS_METHOD):
                self._undo.append((space, name, space[name], value))
                space[name] = value
        if uuid := sys.modules.get("uuid"):
            vars(uuid)["_last_timestamp"] = None  # `uuid1` would go on from the last call's time.
        self._refresh_dates()
        self._loop_patches = self._patch_loops() if "asyncio" in sys.modules else []

    def __exit__(self, *_: object) -> None:
        while self._undo:
            space, name, real, value = self._undo.pop()
            if space.get(name) is value:  # What the call has put there must be seen.
                space[name] = real
        self._refresh_dates()
        for owner, name, real in self._loop_patches:
            setattr(owner, name, real)

    def _refresh_dates(self) -> None:
        if self._refresh:
            self._refresh(_datetime.date)

    def _patch_loops(self) -> list[tuple[type, str, object]]:
        loop, selector = sys.modules["asyncio"].BaseEventLoop, sys.modules["selectors"]
        real_select, clock = selector.DefaultSelector.select, self.clock

        def select(selector: object, timeout: float | None = None) -> object:
            self.on_loop_turn()
            if timeout is None:
                return real_select(selector, None)
            events = real_select(selector, min(timeout, _GRACE_SECONDS * clock.has_threads))
            clock.advance(0.0 if events else max(0.0, timeout))
            return events

        undo = [(loop, "time", loop.time), (selector.DefaultSelector, "select", real_select)]
        loop.time, selector.DefaultSelector.select = clock.loop_time, select
        return undo


_CLASS_METHOD = type(vars(dict)["fromkeys"]).__name__


def _type_refresher() -> Callable[[type], object] | None:
    """Returns the function that tells Python that a class written in C has been changed."""
    try:
        import ctypes

        return ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))
    except (ImportError, AttributeError):
        return None


def _is_generator(value: object) -> bool:
    kind = type(value)
    is_numpy = kind.__name__ in ("Generator", "RandomState")
    return kind is random.Random or (is_numpy and kind.__module__.startswith("numpy.random"))


def _seed(generator: Any, seed: int) -> None:
    if bits := getattr(generator, "bit_generator", None):
        bits.state = type(bits)(seed).state
    else:
        generator.seed(seed)
