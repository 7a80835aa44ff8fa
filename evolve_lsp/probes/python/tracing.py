"""Finds what a call runs, for the input search. Code with hooks knows it as `__trace__`.

A trace function follows the lines of all the project's code. Hooks in the target's file
report sites and operands, and are where faults are planted. No hook changes a value otherwise.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    from ..protocol.worker import JobReport, TrialJob
    from .operands import OperandLog
    from .profiling import Tracer
    from .target import LoadedTarget

    _Hook = Callable[[Any, Any], object]

_NUMBERS = (int, float)
_MASKS = ("numpy", "pandas")
_MOST_BUCKETS = 5
_MOST_VALUES, _MOST_LOGGED_VALUES = 150, 30_000
_PASS_ON: _Hook = dict[object, object]().get
"""A hook that only returns its value. Being written in C, it is not traced itself."""


class OutOfSteps(BaseException):
    """Stops a call that has taken more steps than its job allows."""


class CallTracer:
    def __init__(self, target: LoadedTarget, job: TrialJob) -> None:
        self._root = target.config["root"]
        self._most_steps = job.get("steps", sys.maxsize)
        self._fault = job.get("fault", -1)
        self._steps = self._calls = self._imports = 0
        self._arcs: dict[tuple[str, int, int], int] = {}
        self._sites: set[int] = set()
        self._nearness: set[tuple[int, object]] = set()
        self._classes: set[str] = set()
        self._operands: dict[int, object] = {}
        self._log: OperandLog | None = None
        if job.get("logs_operands"):
            from .operands import OperandLog

            self._log = OperandLog(target, job)
        self._values_left = _MOST_LOGGED_VALUES if self._log else _MOST_VALUES
        self.hit = self._sites.add
        self.is_faulty: Callable[[int], object] = self._is_fault if self._fault >= 0 else self.hit
        self.number: _Hook = self._number
        self.first: _Hook = self._first
        self.second: _Hook = self._second
        self.holder: _Hook = self._first if self._log else _PASS_ON
        self.key: _Hook = self._second if self._log else _PASS_ON
        vars(sys.modules["builtins"])["__trace__"] = self
        target.use_hooks(True, in_callees=bool(self._log))

    def on_call(self, frame: FrameType, event: str, _: object) -> Tracer | None:
        code = frame.f_code
        file = code.co_filename
        if file is _THIS_FILE or self._imports:
            return None
        if code.co_name == "<module>":  # An import is paid once, and must not be cut short.
            self._imports += 1
            return self._on_import
        if not file.startswith(self._root) or "-packages" in file:
            self._calls += 1
            return None
        if self._log:
            self._log.add_call(frame)
        return self._lines_of(code, frame.f_lineno)

    def _on_import(self, frame: FrameType, event: str, _: object) -> Tracer:
        frame.f_trace_lines = False
        self._imports -= event == "return"
        return self._on_import

    def _lines_of(self, code: CodeType, last: int) -> Tracer:
        arcs, file = self._arcs, code.co_filename

        def on_line(frame: FrameType, event: str, _: object) -> Tracer:
            nonlocal last
            if event == "line":
                arc = (file, last, last := frame.f_lineno)
                arcs[arc] = arcs.get(arc, 0) + 1
                self._steps += 1
                if self._steps > self._most_steps:
                    raise OutOfSteps
            return on_line

        return on_line

    def fill(self, report: JobReport) -> None:
        if self._steps > self._most_steps:  # The project's code caught the exception.
            raise OutOfSteps
        counted = ((arc, min(n.bit_length(), _MOST_BUCKETS)) for arc, n in self._arcs.items())
        report["steps"], report["library_calls"] = self._steps, self._calls
        hooked = {site for site in self._sites if site >= 0}
        report["sites"] = hooked
        report["features"] = {*hooked, *map(hash, counted), *map(hash, self._nearness)}
        report["classes"] = self._classes
        if self._log:
            log, self._log = self._log, None
            report["operands"], report["callees"] = log.packed(), log.callees()

    def _is_fault(self, site: int) -> bool:
        self._sites.add(site)
        return site == self._fault

    def result(self, site: int, value: Any) -> object:
        """Notes a comparison whose result is used as a value, and so may be a mask or a query."""
        if type(value) is bool:
            return not self.is_faulty(site) if value else bool(self.is_faulty(site + 1))
        is_mask = type(value).__module__.startswith(_MASKS) and hasattr(value, "dtype")
        self._sites.update([site] * (not is_mask or bool(value.any())))
        self._sites.update([site + 1] * (not is_mask or not value.all()))
        return value

    def handles(self, kinds: tuple[object, ...]) -> object:
        """Notes which of a handler's exceptions was raised, since each speaks of other inputs."""
        self._note_classes(sys.exc_info()[1], kinds)
        return kinds

    def _number(self, key: tuple[int, int], value: Any) -> object:
        """Notes a number. `key` is its site, and the step by which a fault there moves it."""
        site, step = key
        self._spend()
        if type(value) not in _NUMBERS:
            return value
        self._sites.add(site)
        self._nearness.add((site, _sign(value)))
        return value + step if site == self._fault else value

    def _first(self, slot: int, value: object) -> object:
        self._operands[slot] = value
        return value

    def _second(self, key: tuple[int, str], value: Any) -> object:
        """Pairs an operand with the one before it. In `a < b < c` it then comes first itself."""
        slot, use = key
        other: Any = self._operands.get(slot)
        self._operands[slot] = value
        self._spend()
        if use == "compare" and type(value) in _NUMBERS and type(other) in _NUMBERS:
            is_alike = type(value) is type(other)  # A huge int cannot be taken from a float.
            self._nearness.add((~slot, _sign(other - value) if is_alike else other == value))
        elif use == "type":
            self._note_classes(other, value if type(value) is tuple else (value,))
        if self._log:
            self._log.add(slot, use, other, value)
        return value

    def _spend(self) -> None:
        """Switches the costly hooks off in a long call, whose later values add little."""
        self._values_left -= 1
        if self._values_left < 0:
            self.first = self.second = self.holder = self.key = _PASS_ON
            self.number = self.number if self._fault >= 0 else _PASS_ON

    def _note_classes(self, value: object, kinds: tuple[object, ...]) -> None:
        bases = type(value).__mro__
        self._classes.update(each.__name__ for each in bases if any(each is k for k in kinds))


_THIS_FILE = CallTracer.fill.__code__.co_filename


def _sign(number: float) -> int:
    """Tells 0, 1 and -1 apart from what lies beyond them."""
    return (number > 0) + (number > 1) - (number < 0) - (number < -1)
