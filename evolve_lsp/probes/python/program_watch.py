"""Watches a program as it runs, for its queries, its costly lines and the files that it reads."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any

from ..protocol import program
from ..protocol.worker import LineCost
from .clocks import real_time
from .profiling import profiler

if TYPE_CHECKING:
    from .profiling import Tracer

_DRIVERS = ("sqlite3", "psycopg2", "pyodbc", "duckdb")
_PROFILE_SECONDS = 0.5
_STATEMENTS = ("execute", "executemany", "executescript")


class QueryCounter:
    """Counts the statements that one thread gives to a compiled database driver."""

    def __init__(self) -> None:
        self.count = 0

    @staticmethod
    def is_usable() -> bool:
        return any(map(sys.modules.__contains__, _DRIVERS)) and sys.getprofile() is None

    def __call__(self, frame: FrameType, event: str, callee: Any) -> None:
        if event == "c_call" and callee.__name__ in _STATEMENTS:
            kind = type(callee.__self__)
            self.count += hasattr(kind, "fetchone") or hasattr(kind, "cursor")


class LiveProfile:
    """A line profile of some calls in the program itself, for those that cannot be made again."""

    def __init__(self, file: str, lines: list[int]) -> None:
        self._file, self._lines = file, set(lines)
        self._totals: dict[int, LineCost] = {}
        self._spent, self._created = 0.0, real_time()

    def start(self) -> tuple[list[LineCost], float] | None:
        """Traces this thread, if there is time. Returns what `stop` takes."""
        started = real_time()
        left = _PROFILE_SECONDS + (started - self._created) / 5 - self._spent
        if left < 0 or sys.gettrace():
            return None
        costs: list[LineCost] = []
        on_event, deadline = profiler(self._file, self._lines, costs), started + _PROFILE_SECONDS

        def until_deadline(frame: FrameType, event: str, argument: object) -> Tracer | None:
            if real_time() > deadline:
                sys.settrace(None)
            return until_deadline if on_event(frame, event, argument) else None

        sys.settrace(until_deadline)
        return costs, started

    def stop(self, traced: tuple[list[LineCost], float], weight: float) -> bytes:
        """Counts the call as `weight` like it, and returns the profile so far."""
        sys.settrace(None)
        costs, started = traced
        self._spent += min(real_time() - started, _PROFILE_SECONDS)
        for cost in costs:
            total = self._totals.setdefault(cost["line"], {**cost, "hits": 0, "seconds": 0.0})
            total["hits"] += round(weight * cost["hits"])
            total["seconds"] += weight * cost["seconds"]
        return json.dumps(list(self._totals.values())).encode()


def watch_reads(folder: str, own_folders: Sequence[str]) -> None:
    """Leaves a mark in `folder` once this process opens a data file outside its own folders."""
    known = (*own_folders, os.path.dirname(folder), sys.prefix, sys.base_prefix)
    own = tuple(os.path.realpath(each) + os.sep for each in known)
    not_data, mark = re.compile(program.NOT_DATA), os.path.join(folder, program.OUTSIDE)

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "sqlite3.connect") or isinstance(arguments[0], int):
            return
        try:
            path = os.path.realpath(os.fsdecode(arguments[0]))
            if not (path.startswith(own) or not_data.search(path)) and os.path.isfile(path):
                os.close(os.open(mark, os.O_WRONLY | os.O_CREAT, 0o600))
        except (OSError, TypeError, ValueError):
            return

    sys.addaudithook(on_event)
