"""Hears what a call does to the world, and stops what could do harm or could not be undone.

The monitor sees only what Python itself does. `isolation` stops the rest.
"""

from __future__ import annotations

import io
import os
import sys
import warnings

from ..isolation.audit import FORBIDDEN_IN_CALLS, WRITING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from logging import LogRecord
    from types import ModuleType
    from typing import Any, TypeVar

    Result = TypeVar("Result")

_BY_PRODUCTS = ("encountered in", "never awaited", "empty slice", "egrees of freedom")


class Blocked(BaseException):
    """Stops a call that tries something harmful."""


class EffectMonitor:
    """Captures and undoes a call's effects. A process has one, as audit hooks stay for good."""

    is_paused = False
    """Whether the recorder is doing its own work inside a watched call."""

    def __init__(self, root: str) -> None:
        self._root = os.path.realpath(root) + os.sep
        self._temporary = os.path.realpath(os.environ.get("TMPDIR") or root) + os.sep
        self._is_listening = self._has_logging = False
        self._streams = sys.stdout, sys.stderr
        self._printed = self._complained = io.StringIO()
        self._logged: list[tuple[str, str]] = []
        self._warned: set[tuple[str, str]] = set()
        self._overwritten: dict[str, bytes | None] = {}
        self._databases: dict[str, bytes | None] = {}
        self._folders: list[str] = []
        self._written: dict[str, bytes | None] = {}
        self.blocked: str | None = None
        """What the call tried to do, also if it caught the exception."""
        self.starts_threads = False
        self.compared_databases: set[str] = set()
        """The files whose rows are compared and put back elsewhere."""
        sys.dont_write_bytecode = True
        sys.addaudithook(self._hear)
        warnings.simplefilter("always")
        warnings.showwarning = self._warn

    def __enter__(self) -> None:
        if not self._has_logging and "logging" in sys.modules:
            self._take_logging(sys.modules["logging"])
        self._streams = sys.stdout, sys.stderr
        sys.stdout, sys.stderr = self._printed, self._complained = io.StringIO(), io.StringIO()
        self._logged, self._warned, self.blocked = [], set(), None
        self.starts_threads = False
        if threading := sys.modules.get("threading"):  # Not every version audits a thread's start.
            threading.setprofile(self._on_thread)
        self._is_listening = True

    def __exit__(self, *_: object) -> None:
        self._is_listening = False
        sys.stdout, sys.stderr = self._streams
        self._written = {}
        while self._overwritten:
            path, before = self._overwritten.popitem()
            self._written[path.replace(self._temporary, "").replace(self._root, "")] = _read(path)
            _put_back(path, before)
        while self._databases:
            path, before = self._databases.popitem()
            # Equal rows need not be equal bytes, so a change cannot be compared.
            if (_read(path) or None) != (before or None):
                self.blocked = "changes a database file"
                _put_back(path, before)
        while self._folders:
            if os.path.isdir(folder := self._folders.pop()) and not os.listdir(folder):
                os.rmdir(folder)

    def checking(self, work: Callable[[], Result]) -> Result:
        """Stops what is harmful, and neither captures nor undoes the rest."""
        self._is_listening = True
        try:
            return work()
        finally:
            self._is_listening = False
            self._overwritten, self._databases, self._folders = {}, {}, []

    def heard(self) -> dict[str, object]:
        """Returns each kind of effect that the last call had, under the verb that names it."""
        kinds = {
            "prints": self._printed.getvalue(),
            "prints to stderr": self._complained.getvalue(),
            "logs": self._logged,
            "warns": sorted(self._warned),
            "writes": dict(sorted(self._written.items())),
        }
        return {name: value for name, value in kinds.items() if value}

    def _take_logging(self, logging: ModuleType) -> None:
        def handle(_: object, record: LogRecord) -> None:
            if record.pathname.startswith(self._root) and "-packages" not in record.pathname:
                self._logged.append((record.levelname, record.getMessage()))

        self._has_logging = True
        logging.Logger.callHandlers = handle
        logging.root.setLevel(1)

    def _on_thread(self, *_: object) -> None:
        sys.setprofile(None)
        self.starts_threads = True

    def _warn(self, message: object, category: type, *_: object, **__: object) -> None:
        text = str(message)
        if category is not ResourceWarning and not any(part in text for part in _BY_PRODUCTS):
            self._warned.add((category.__name__, text))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_listening or self.is_paused:
            return
        if event == "open":
            is_write = arguments[2] & WRITING
            if is_write and not isinstance(arguments[0], int) and arguments[0] != os.devnull:
                path = self._own(arguments[0])
                if path not in self._overwritten:
                    self._overwritten[path] = _read(path)
        elif event == "os.mkdir" and not os.path.exists(arguments[0]):
            self._folders.append(self._own(arguments[0]))
        elif event == "sqlite3.connect" and not _is_in_memory(os.fsdecode(arguments[0])):
            name = os.fsdecode(arguments[0])
            name = name[5:].partition("?")[0] if name.startswith("file:") else name
            path = self._own(name, "opens a database outside the project")
            files = set() if path in self.compared_databases else {path, f"{path}-wal"}
            for file in files - self._databases.keys():
                self._databases[file] = _read(file)
        elif event.startswith("_thread.start_"):
            self.starts_threads = True
        elif event in FORBIDDEN_IN_CALLS:
            self._block(FORBIDDEN_IN_CALLS[event])

    def _own(self, name: str | bytes, otherwise: str = "writes outside the project") -> str:
        path = os.path.realpath(os.fsdecode(name))
        if not path.startswith((self._root, self._temporary)):
            self._block(otherwise)
        return path

    def _block(self, what: str) -> None:
        self.blocked = what
        raise Blocked(what)


def _is_in_memory(database: str) -> bool:
    name, _, query = database.partition("?")
    is_named = name.startswith("file:") and "mode=memory" in query.split("&")
    return is_named or name in ("", ":memory:", "file::memory:")


def _read(path: str) -> bytes | None:
    """Reads a file, or returns None if it is missing. The other version may remove it any time."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def _put_back(path: str, content: bytes | None) -> None:
    if content is not None:
        with open(path, "wb") as file:
            file.write(content)
    elif os.path.isfile(path):
        try:  # noqa: SIM105 - contextlib would slow every start
            os.remove(path)
        except FileNotFoundError:
            pass
