"""Gives each evaluation a fork of an interpreter in which nothing of the task has run.

Its stdin is a socket, which carries marshalled requests and reports, each after its length.
"""

from __future__ import annotations

import gc
import marshal
import os
import sys
import time

from ..supervise import Child, adopt_orphans, hear_signals, see_out
from . import evaluation

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any

    from ..supervise import Report
else:
    import _signal as signal

LENGTH_BYTES = 8
MARSHAL_VERSION = 4
"""The newest that every supported Python reads."""
# None of these starts a thread, and `random` seeds itself again in a fork. NumPy does neither.
COMMON_MODULES = (
    *("argparse", "dataclasses", "hashlib", "importlib.util", "locale", "math", "pathlib"),
    *("pkgutil", "random", "runpy", "shutil", "subprocess", "tempfile", "traceback", "typing"),
)


def receive(count: int) -> bytes:
    data = b""
    while len(data) < count:
        data += os.read(0, count - len(data)) or os._exit(0)
    return data


def write(descriptor: int, data: bytes) -> None:
    left = memoryview(data)
    while left:
        left = left[os.write(descriptor, left) :]


def send(message: Any) -> None:
    data = marshal.dumps(message, MARSHAL_VERSION)
    write(0, len(data).to_bytes(LENGTH_BYTES, "big") + data)


def warm_up(folder: str) -> None:
    """Imports what most evaluators do, unless the task has a module with one of those names."""
    before = set(sys.modules)
    for name in COMMON_MODULES:
        __import__(name)
    added = set(sys.modules) - before
    for _, folders, files in os.walk(folder):
        if not added.isdisjoint(name.removesuffix(".py") for name in folders + files):
            for name in added:
                del sys.modules[name]
            return


class Fork:
    """A process that waits to be told what to evaluate."""

    def __init__(self, kept_output: int) -> None:
        self._its_end, self._our_end = os.pipe()
        self._child = Child(self._start, kept_output)
        os.close(self._its_end)

    def _start(self, stdout: int, stderr: int) -> int:
        if pid := os.fork():
            os.setpgid(pid, pid)
            return pid
        try:
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGCHLD, signal.SIGTERM):
                signal.signal(number, signal.SIG_DFL)
            for new, old in enumerate((self._its_end, stdout, stderr)):
                os.dup2(old, new)
            os.closerange(3, max(self._our_end, stderr) + 1)
            evaluation.rehearse()
            with open(0, "rb") as pipe:
                request = marshal.loads(pipe.read())
            os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)  # The new stdin.
            evaluation.run(request)
        except BaseException:  # noqa: BLE001 - a fork must never come back to serve
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(1)

    def evaluate(self, request: Any, limits: dict[str, float], wakeup: int) -> Report:
        self._child.started = time.perf_counter()
        write(self._our_end, marshal.dumps(request))
        os.close(self._our_end)
        return see_out(self._child, limits, wakeup)


def serve() -> None:
    try:
        adopt_orphans()
        can_go_on = True
    except ImportError:  # Without ctypes, only our own end is sure to end what a program started.
        can_go_on = False
    wakeup, spare, served = hear_signals(), None, 0
    while True:
        request, limits = marshal.loads(receive(int.from_bytes(receive(LENGTH_BYTES), "big")))
        if served == 1:  # Most servers are asked once, and need neither this nor a spare.
            warm_up(request["folder"])
            sys.dont_write_bytecode = True  # That of the libraries has been written by now.
        gc.freeze()  # A collection in the fork would copy every page.
        fork = spare or Fork(limits["kept_output"])
        send((fork.evaluate(request, limits, wakeup), can_go_on))
        spare = Fork(limits["kept_output"]) if served else None
        served += 1
