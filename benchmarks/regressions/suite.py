"""Runs some of a collected pytest suite in a fork, which starts quickly and leaves no state."""

import inspect
import os
import pickle
import resource
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, NoReturn, TypeVar

import pytest
from _pytest.runner import runtestprotocol

if TYPE_CHECKING:
    from _typeshed import TraceFunction

Lines = dict[str, set[int]]
"""The lines that ran, by file."""

_Result = TypeVar("_Result")
_MOST_CASES = 300
_SLOW_SECONDS = 0.5
_MEMORY_BYTES = 1 << 30


def forked(work: Callable[[], _Result], cpu_seconds: int) -> _Result | None:
    """Returns None if the work crashed, hung or used up its time."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
            resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
            signal.alarm(cpu_seconds * 10)
            with os.fdopen(writing, "wb") as pipe:
                pipe.write(pickle.dumps(work()))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as source:
        data = source.read()
    is_whole = os.waitpid(child, 0)[1] == 0 and data
    result: _Result | None = pickle.loads(data) if is_whole else None
    return result


def too_slow(*_: object) -> NoReturn:
    pytest.fail("The test is too slow to be run for every change.")


class Suite:
    """A test is a test function with all of its parameters."""

    def __init__(self, items: Iterable[pytest.Item], files: Iterable[Path]) -> None:
        self._files = [str(file) for file in files]
        self._cases: dict[str, list[pytest.Function]] = defaultdict(list)
        for item in items:
            if isinstance(item, pytest.Function):
                self._cases[item.nodeid.partition("[")[0]].append(item)

    def definition(self, test: str) -> str:
        function = inspect.unwrap(self._cases[test][0].function)
        file = Path(inspect.getfile(sys.modules[function.__module__]))
        return f"{file.relative_to(Path.cwd()).as_posix()}::{function.__qualname__}"

    def failure(self, test: str) -> str | None:
        cases = self._cases[test]
        for case, following in zip(cases, [*cases[1:], None], strict=True):
            for report in runtestprotocol(case, log=False, nextitem=following):
                if report.failed:
                    case.session._setupstate.teardown_exact(None)
                    return report.longreprtext
        return None

    def passes(self, tests: Iterable[str]) -> bool:
        return all(self.failure(test) is None for test in tests)

    def lines_reached(self, tests: Iterable[str]) -> Lines | None:
        """Returns None if a test fails."""
        with self._traced() as lines:
            return lines if self.passes(tests) else None

    def survey(self) -> dict[str, Lines]:
        """The lines that each quick, passing test reaches."""
        signal.signal(signal.SIGVTALRM, too_slow)
        reached = {}
        for test, cases in self._cases.items():
            if len(cases) > _MOST_CASES or all(case.get_closest_marker("xfail") for case in cases):
                continue
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, _SLOW_SECONDS)
                lines = self.lines_reached([test])
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            except pytest.fail.Exception:  # The time ran out in pytest's own code.
                cases[0].session._setupstate.teardown_exact(None)
                continue
            if lines:
                reached[test] = lines
        return reached

    @contextmanager
    def _traced(self) -> Iterator[Lines]:
        def tracer(seen: set[int]) -> "TraceFunction":
            def trace(frame: FrameType, event: str, _: object) -> "TraceFunction":
                seen.add(frame.f_lineno)
                return trace

            return trace

        lines: Lines = {file: set() for file in self._files}
        tracers = {file: tracer(seen) for file, seen in lines.items()}
        sys.settrace(lambda frame, *_: tracers.get(frame.f_code.co_filename))
        try:
            yield lines
        finally:
            sys.settrace(None)
