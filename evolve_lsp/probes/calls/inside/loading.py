"""Stands in for the target's file, and runs the version of it that this process is meant to have.

The file in the copy is one line that calls `load`, so this works however it is imported or run.
"""

from __future__ import annotations

import marshal
import os
import sys
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

VARIABLE = "EVOLVE_PROBE"
loaded: list[Version] = []


class Version:
    """The instrumented code knows this as `__evolve__`."""

    def __init__(self, scope: dict[str, Any], config: dict[str, Any]) -> None:
        self.scope = scope
        self.config = config
        self.entry: Any = None
        """The function or class through which the target is called."""
        self.wrap: Callable[[Any], Any] = lambda entry: entry
        self.hold_owner: Callable[[Any], Any] = lambda owner: owner
        """Is given the class of which the entry is a method."""
        self.as_set: Callable[[Any], Any] = lambda members: members
        self.import_seconds = 0.0
        """Spent in the target's definition and in what the rewrite adds."""
        self.import_bytes = 0
        self._began = (0.0, 0)

    def hold(self, entry: Any) -> Any:
        self.entry = _remembering(entry) if self.config.get("remembers") else entry
        return self.wrap(self.entry)

    def begin(self) -> None:
        self._began = (perf_counter(), _traced_bytes())

    def end(self) -> None:
        self.import_seconds += perf_counter() - self._began[0]
        self.import_bytes += _traced_bytes() - self._began[1]


def _remembering(function: Any) -> Any:
    answers: dict[str, Any] = {}

    def remembering(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, kwargs))
        answer = answers[key] if key in answers else function(*args, **kwargs)
        if type(answer) in (int, float, bool, str):
            answers[key] = answer
        return answer

    return remembering


def _traced_bytes() -> int:
    tracing = sys.modules.get("_tracemalloc")
    return int(tracing.get_traced_memory()[0]) if tracing else 0


def read(path: str) -> Any:
    with open(path, "rb") as file:
        return marshal.loads(file.read())


def load(scope: dict[str, Any], usual_config: str) -> None:
    config = read(os.environ.get(VARIABLE) or usual_config)
    scope["__evolve__"] = version = Version(scope, config)
    loaded.append(version)
    recorder = None
    if config["mode"] in ("record", "live"):
        from .recorder import Recorder

        recorder = Recorder(version)
    exec(read(config["code"]), scope)
    if recorder:
        recorder.module_is_loaded()
