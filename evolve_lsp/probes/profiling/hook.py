"""Readies each Python process of a profiled command: to be sampled, or to count its calls.

It works in the folder that it has been copied to.
"""

from __future__ import annotations

import atexit
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _lsprof import Profiler
    from types import CodeType, FrameType
    from typing import Any

FOLDER = os.path.dirname(__file__)
_SECONDS_TO_ATTACH = 0.2
_SECONDS_OF_RETRIES = 0.07
_MOST_WAITS = 40
_HELPERS = ("resource_tracker", "forkserver")
_RESUMABLE = 0x20 | 0x80 | 0x200
"""The flags of generators and coroutines, of which each resumption looks like a call."""


def _new_file(suffix: str) -> str:
    path = os.path.join(FOLDER, os.urandom(8).hex() + suffix)
    open(path, "w").close()
    return path


def wait_for_sampler() -> None:
    """py-spy looks for new processes ten times a second, and would miss the start of each."""
    if len(os.listdir(FOLDER)) < _MOST_WAITS:
        _new_file(".waited")
        time.sleep(_SECONDS_TO_ATTACH)


def _age() -> float:
    """The seconds since this process began, which may have been as another program."""
    with open("/proc/self/stat", "rb") as file:
        ticks = int(file.read().rpartition(b")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")


def move_to_new_process() -> None:
    """Goes on in a fork, for which the old process waits and stands in."""
    if not (child := os.fork()):
        return
    import signal

    os.closerange(0, 1024)
    for forwarded in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(forwarded, lambda number, _: os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os._exit(status if status >= 0 else 128 - status)


def report_threads() -> None:
    """Tells how long the other threads really ran, and where those that never ended are stuck."""
    seconds = time.process_time() - time.thread_time()
    import json
    from _thread import get_ident

    stacks = [_lines(frame) for one, frame in sys._current_frames().items() if one != get_ident()]
    with open(os.path.join(FOLDER, f"{os.getpid()}.threads"), "w") as file:
        json.dump({"seconds": seconds, "abandoned": stacks}, file)


def _lines(frame: FrameType | None) -> list[tuple[str, int]]:
    lines = []
    while frame:
        lines.append((frame.f_code.co_filename, frame.f_lineno or 0))
        frame = frame.f_back
    return lines[::-1]


class CallCounter:
    """Runs cProfile's engine in all threads. A file that stays empty shows a lost process."""

    def __init__(self) -> None:
        self._profilers: list[Profiler] = []
        self._file = ""

    def install(self) -> None:
        leave = os._exit

        def save_and_leave(status: int) -> None:
            try:
                self.save()
            finally:
                leave(status)

        setattr(os, "_exit", save_and_leave)  # noqa: B010 (a fork ends with no `atexit`)
        atexit.register(self.save)
        os.register_at_fork(after_in_child=self.start)
        if sys.version_info < (3, 12):  # Since then, one profiler sees every thread.
            import threading

            threading.setprofile(lambda *_: self._watch_thread())
        # These helpers outlive the command, so they could never report.
        command = " ".join(getattr(sys, "orig_argv", ()))
        if not any(f"from multiprocessing.{name} import" in command for name in _HELPERS):
            self.start()

    def start(self) -> None:
        import signal

        for inherited in self._profilers:
            inherited.disable()
        self._profilers, self._file = [], _new_file(".calls")
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:  # A pool ends its workers so.
            signal.signal(signal.SIGTERM, self._save_and_die)
        self._watch_thread()

    def _watch_thread(self) -> None:
        # Importing `cProfile` would also import `profile`, in place of the project's of that name.
        from _lsprof import Profiler

        self._profilers.append(Profiler())
        self._profilers[-1].enable(subcalls=True, builtins=False)

    def _save_and_die(self, number: int, _: object) -> None:
        import signal

        self.save()
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        os.kill(os.getpid(), number)

    def save(self) -> None:
        import signal

        if not self._file:
            return
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        self._profilers[0].disable()
        entries: list[Any] = [entry for one in self._profilers for entry in one.getstats()]
        functions = [
            {
                "place": _place(entry.code),
                "calls": None if entry.code.co_flags & _RESUMABLE else entry.callcount,
                "seconds": entry.inlinetime,
                "callees": [(_place(call.code), call.totaltime) for call in entry.calls or ()],
            }
            for entry in entries
        ]
        import json

        with open(self._file, "w") as file:
            json.dump({"busy": _busy_seconds(), "functions": functions}, file)


def _place(code: CodeType) -> tuple[str, str, int]:
    return code.co_filename, code.co_name, code.co_firstlineno


def _busy_seconds() -> float:
    """The time on a processor, and that spent queuing for one on a busy machine."""
    try:
        with open("/proc/self/schedstat") as file:
            return time.process_time() + int(file.read().split()[1]) / 1e9
    except (OSError, ValueError, IndexError):
        return time.process_time()


def start(mode: str) -> None:
    if mode == "count":
        CallCounter().install()
    else:
        # py-spy tries each process once, so it misses a wrapper that turns into Python late.
        if _age() > _SECONDS_OF_RETRIES:
            move_to_new_process()
        atexit.register(report_threads)
        os.register_at_fork(after_in_child=wait_for_sampler)
        wait_for_sampler()
