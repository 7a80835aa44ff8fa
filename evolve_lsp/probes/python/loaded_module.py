"""The version of the target's file that this process has loaded."""

from __future__ import annotations

import marshal
import sys

from .clocks import real_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..protocol.worker import PythonConfig

    Function = Callable[..., object]

loaded: list[LoadedModule] = []


class LoadedModule:
    """The hooks that instrumented code calls, under the name `__evolve__`."""

    def __init__(self, scope: dict[str, Any], config: PythonConfig) -> None:
        self.scope = scope
        self.config = config
        self.entry: Any = None
        """The function or class through which the target is called."""
        self.wrap: Callable[[Function], Function] = lambda entry: entry
        self.hold_owner: Callable[[type], type] = lambda owner: owner
        """Decorates the class of which the entry is a method."""
        self.watch_callers: Callable[[], None] = lambda: None
        """Starts to note the calls by which other code comes to the target."""
        self.as_set: Callable[[object], object] = lambda members: members
        self.import_seconds = 0.0
        """The time spent in the target's definition and in what the rewrite adds."""
        self.import_bytes = 0
        self._began_at, self._began_with = 0.0, 0

    def hold(self, entry: Function) -> Function:
        self.entry = _memoized(entry) if self.config["memoizes"] else entry
        return self.wrap(self.entry)

    def begin(self) -> None:
        self._began_at, self._began_with = real_time(), _traced_bytes()

    def end(self) -> None:
        self.import_seconds += real_time() - self._began_at
        self.import_bytes += _traced_bytes() - self._began_with


def _memoized(function: Function) -> Function:
    answers: dict[str, object] = {}

    def memoized(*args: object, **kwargs: object) -> object:
        key = repr((args, kwargs))
        answer = answers[key] if key in answers else function(*args, **kwargs)
        if type(answer) in (int, float, bool, str):
            answers[key] = answer
        return answer

    return memoized


def _traced_bytes() -> int:
    tracing = sys.modules.get("_tracemalloc")
    return int(tracing.get_traced_memory()[0]) if tracing else 0


def read_config(path: str) -> PythonConfig:
    with open(path, "rb") as file:
        config: PythonConfig = marshal.loads(file.read())
    return config
