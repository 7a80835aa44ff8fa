"""Gives each evaluation a fork of an interpreter in which nothing of the task has run.

Its stdin is a socket, which carries marshalled requests and reports, each after its length.
"""

from __future__ import annotations

import gc
import marshal
import os
import sys
from functools import partial

from ..supervise import Child, adopt_orphans, hear_signals, see_out
from . import evaluation

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any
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


def send(message: Any) -> None:
    data = marshal.dumps(message, MARSHAL_VERSION)
    with open(0, "wb", closefd=False) as channel:
        channel.write(len(data).to_bytes(LENGTH_BYTES, "big") + data)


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


def fork(request: dict[str, Any], stdout: int, stderr: int) -> int:
    if pid := os.fork():
        try:  # noqa: SIM105 - the child may have done it first, and gone on
            os.setpgid(pid, pid)
        except OSError:
            pass
        return pid
    try:
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        stdin = os.open(os.devnull, os.O_RDONLY)
        for new, old in enumerate((stdin, stdout, stderr)):
            os.dup2(old, new)
        os.closerange(3, max(stdin, stderr) + 1)
        evaluation.run(request)
    except BaseException:  # noqa: BLE001 - a fork must never come back to serve
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def serve() -> None:
    try:
        adopt_orphans()
        can_go_on = True
    except ImportError:  # Without ctypes, only our own end is sure to end what a program started.
        can_go_on = False
    wakeup = hear_signals()
    served = 0
    while True:
        request, limits = marshal.loads(receive(int.from_bytes(receive(LENGTH_BYTES), "big")))
        if served == 1:  # Most servers are asked once.
            warm_up(request["folder"])
        if served <= 1:
            gc.freeze()  # A collection in the fork would copy every page.
        child = Child(partial(fork, request), limits["kept_output"])
        send((see_out(child, limits, wakeup), can_go_on))
        served += 1
