"""Has fresh, confined processes import one of the project's modules, with either version."""

from __future__ import annotations

import contextlib
import json
import marshal
import os
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from ..isolation.boundary import can_confine, confine
from ..protocol.commands import NodeRuntime, PythonRuntime
from ..protocol.first_import import (
    ImportConfig,
    ImportReport,
    NodeImportConfig,
    PythonImportConfig,
)
from .backend import Backend, VersionName

_PYTHON = "import sys; sys.path[0] = %r; from evolve_probe.python.first_import import main; main()"


class ImportUnfinished(Exception):
    """An import gave no report. The text says what it does instead."""


class FreshImporter(ABC):
    raises: str
    """The language's verb for ending with an error."""
    platform_modules: frozenset[str] = frozenset()
    """The standard modules that some systems, or some builds of the interpreter, lack."""

    def __init__(self, backend: Backend, deferred: list[str]) -> None:
        self._request, self._file_of = backend.request, backend.file_of
        self._deferred = deferred

    def run(
        self,
        version: VersionName,
        first: str | None = None,
        *,
        unavailable: Sequence[str] = (),
        untimed: Sequence[str] = (),
        timed: Sequence[str] = (),
    ) -> ImportReport:
        """Carries out an `ImportJob`, or raises `ImportUnfinished`."""
        request, folder = self._request, tempfile.mkdtemp(prefix="import-")
        source = self._file_of(version)
        root = os.path.realpath(request["root"])
        config: ImportConfig = {
            "first": first,
            "unavailable": [*unavailable],
            "untimed": [*untimed],
            "timed": [*timed],
            "root": request["root"],
            "file": request["file"],
            "source": source["path"],
            "others": {os.path.join(root, path): file for path, file in source["others"].items()},
            "deferred": self._deferred,
            "own_folders": list(map(os.path.realpath, (request["root"], tempfile.gettempdir()))),
            "report": os.path.join(folder, "report"),
        }
        return self._report(config, folder)

    @abstractmethod
    def _report(self, config: ImportConfig, folder: str) -> ImportReport: ...

    @abstractmethod
    def name(self, module: str) -> str:
        """Returns a module's name as a user would write it."""

    @abstractmethod
    def statement(self, module: str) -> str:
        """Returns the code that imports a module."""

    def _exchange(
        self,
        argv: list[str],
        config: bytes,
        folder: str,
        before: Callable[[], object] | None = None,
    ) -> bytes:
        """Runs a process on a configuration, and returns the report that it leaves."""
        with open(path := os.path.join(folder, "config"), "wb") as file:
            file.write(config)
        child = subprocess.Popen(
            [*argv, path],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "TMPDIR": folder, "PYTHONHASHSEED": "1"},
            start_new_session=True,
            preexec_fn=before,
        )
        try:
            child.wait(self._request["patience"])
            with open(os.path.join(folder, "report"), "rb") as report:
                return report.read()
        except subprocess.TimeoutExpired:
            raise ImportUnfinished("does not finish") from None
        except FileNotFoundError:
            raise ImportUnfinished("ends the process") from None
        finally:
            with contextlib.suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()


class PythonImporter(FreshImporter):
    raises = "raises"
    platform_modules = frozenset(
        {
            *("crypt", "curses", "fcntl", "grp", "nis", "pty", "pwd", "readline", "resource"),
            *("spwd", "syslog", "termios", "tty", "tkinter", "turtle", "msvcrt", "winreg"),
        }
    )

    def __init__(self, backend: Backend, deferred: list[str], runtime: PythonRuntime) -> None:
        super().__init__(backend, deferred)
        self._runtime = runtime
        self._settings = backend.settings

    def _report(self, config: ImportConfig, folder: str) -> ImportReport:
        runtime = self._runtime
        whole: PythonImportConfig = {
            **config,
            "module": self._settings.module or runtime["module"],
            "import_path": [*self._settings.import_path, runtime["import_root"]],
            "is_contained": self._request["is_contained"],
        }
        argv = [runtime["program"], "-c", _PYTHON % runtime["tools"]]
        data = marshal.dumps(whole)  # type: ignore[arg-type]  # A TypedDict is a dict.
        report: ImportReport = marshal.loads(self._exchange(argv, data, folder))
        return report

    def name(self, module: str) -> str:
        return module

    def statement(self, module: str) -> str:
        return f"import {module}"


class NodeImporter(FreshImporter):
    raises = "throws"

    def __init__(self, backend: Backend, deferred: list[str], runtime: NodeRuntime) -> None:
        super().__init__(backend, deferred)
        self._runtime = runtime
        self._is_confined = can_confine()

    def _report(self, config: ImportConfig, folder: str) -> ImportReport:
        runtime = self._runtime
        cache = runtime["transpile_cache"]
        own = [*config["own_folders"], os.path.realpath(os.path.dirname(cache))]
        whole: NodeImportConfig = {
            **config,
            "own_folders": own,
            "transpile_cache": cache,
            "is_confined": self._is_confined,
        }
        program = os.path.join(runtime["tools"], "node", "first_import.cjs")
        argv = [runtime["program"], "--no-warnings", program]
        data = self._exchange(argv, json.dumps(whole).encode(), folder, lambda: confine(own))
        report: ImportReport = json.loads(data)
        return report

    def name(self, module: str) -> str:
        root = os.path.realpath(self._request["root"])
        return f"./{os.path.relpath(module, root)}" if os.path.isabs(module) else module

    def statement(self, module: str) -> str:
        return f'import "{self.name(module)}"'


def importer_for(backend: Backend, deferred: list[str]) -> FreshImporter:
    runtime = backend.request["runtime"]
    if runtime["language"] == "python":
        return PythonImporter(backend, deferred, runtime)
    return NodeImporter(backend, deferred, runtime)
