"""Notices what a program does beside its calls: the queries it runs, and the files it reads."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any

from ..protocol import program

_DRIVERS = ("sqlite3", "psycopg2", "pyodbc", "duckdb")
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
