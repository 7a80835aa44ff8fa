"""Answers the driver's requests about one version of the target."""

from __future__ import annotations

import os
import sys
from importlib import import_module

from .. import channel
from ..values.names import Names
from . import loading
from .forks import Lost, be_mortal, each_in_fork
from .subject import HOUSEKEEPING_SECONDS, Subject

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from .stopwatch import Stopwatch


class Worker:
    """A request is the name of one of these methods, with its arguments."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._stopwatch: Stopwatch
        self._offsets = _offsets_of(subject.live)

    def _each(self, work: Callable[[Any], Any], jobs: list[Any], **options: Any) -> list[Any]:
        options["is_alone"] = options.get("is_alone") or self._subject.config["mode"] == "live"
        results = each_in_fork(work, jobs, HOUSEKEEPING_SECONDS, after_fork=self._rewind, **options)
        return [{"status": each.why} if type(each) is Lost else each for each in results]

    def _rewind(self) -> None:
        """A fork shares the position of each open file."""
        for descriptor, offset in self._offsets:
            os.lseek(descriptor, offset, os.SEEK_SET)

    def trials(self, jobs: list[Any], is_alone: bool, losses: int) -> list[Any]:
        return self._each(self._subject.trial, jobs, is_alone=is_alone, losses=losses)

    def ask(self, module: str, function: str, jobs: list[Any]) -> list[Any]:
        """Has a function of a sibling module do each job, given the subject."""
        work = getattr(import_module(f"{__package__}.{module}"), function)
        return self._each(lambda job: work(self._subject, job), jobs, losses=3)

    def set_up(self, job: Any) -> float:
        """All later calls start from the state that this one leaves. Returns its seconds."""
        from . import set_up

        be_mortal()
        seconds = set_up.call(self._subject, job)
        set_up.keep(self._subject)
        return seconds

    def prepare_timing(self, jobs: list[Any], warm_up: Any) -> None:
        from .stopwatch import Stopwatch

        be_mortal()
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        self._stopwatch = Stopwatch(self._subject, jobs)
        if warm_up:
            self._stopwatch.warm_up(warm_up)

    def pin(self, processor: int) -> None:
        if sys.platform == "linux":
            os.sched_setaffinity(0, {processor})

    def slice(self, index: int, is_cold: bool, is_alone: bool) -> Any:
        return self._timed(lambda _: self._stopwatch.slice(index, is_cold), is_alone)

    def timed_outcome(self, index: int, is_alone: bool) -> Any:
        return self._timed(lambda _: self._stopwatch.outcome(index), is_alone)

    def _timed(self, work: Callable[[None], Any], is_alone: bool) -> Any:
        return self._each(work, [None])[0] if is_alone else work(None)


def _offsets_of(values: list[Any]) -> list[tuple[int, int]]:
    offsets = []
    for value in values:
        try:
            descriptor = type(value).fileno(value)
            offsets.append((descriptor, os.lseek(descriptor, 0, os.SEEK_CUR)))
        except (AttributeError, OSError, TypeError, ValueError):
            continue
    return offsets


def serve(version: loading.Version, names: Names, live: list[Any]) -> NoReturn:
    requests = os.open(version.config["requests"], os.O_RDONLY)
    replies = os.open(version.config["replies"], os.O_WRONLY)
    try:
        sys.settrace(None)
        worker = Worker(Subject(version, names, live))
        channel.send(replies, (True, (version.import_seconds, version.import_bytes)))
        while True:
            name, *arguments = channel.receive(requests)
            try:
                channel.send(replies, (True, getattr(worker, name)(*arguments)))
            except (Exception, SystemExit) as error:  # noqa: BLE001 - raised by a timed call
                channel.send(replies, (False, f"{type(error).__name__}: {error}"))
    finally:
        os._exit(0)


def main() -> None:
    config = loading.read(os.environ[loading.VARIABLE])
    sys.path[:] = dict.fromkeys([*config["path"], *sys.path[1:]])
    if config["traces_memory"]:
        import_module("_tracemalloc").start()
    try:
        import_module(config["module"])
    except ModuleNotFoundError as error:
        if not config["module"].startswith(error.name or "\0"):
            raise
    if not loading.loaded:
        _import_file(config["module"], config["file"])
    if loading.loaded[-1].entry is None:
        sys.exit("importing its file does not define it")
    serve(loading.loaded[-1], Names(config["root"], None), [])


def _import_file(module: str, file: str) -> None:
    from importlib.machinery import SourceFileLoader
    from importlib.util import module_from_spec, spec_from_loader

    loader = SourceFileLoader(module, file)
    spec = spec_from_loader(module, loader)
    assert spec is not None
    sys.modules[module] = module_from_spec(spec)
    loader.exec_module(sys.modules[module])
