"""Captures calls from their frames: a documented call, or the one that led a test to the target.

Varying a caller's arguments gives the target objects just as the project builds them.
"""

from __future__ import annotations

import inspect
import sys
from types import FrameType

from ..protocol import table
from ..values.capture import TooLarge
from ..values.names import NameResolver, is_test_file, resolve
from .argument_capture import ArgumentCapture, plain_function

_MOST_CALLERS = 40
_LARGEST = 30_000


def call_in(frame: FrameType, callee: object) -> tuple[list[object], dict[str, object]]:
    """Reads a call's arguments from its frame, without those that have their defaults."""
    function, filled = plain_function(callee)
    assert function is not None
    args, kwargs, values, is_positional = [], {}, frame.f_locals, True
    for each in list(inspect.signature(function).parameters.values())[filled:]:
        value = values[each.name]
        if each.kind is each.VAR_POSITIONAL:
            args += value
        elif each.kind is each.VAR_KEYWORD:
            kwargs.update(value)
        elif value is each.default and not function.__code__.co_flags & inspect.CO_VARARGS:
            is_positional = False
        elif is_positional and each.kind is not each.KEYWORD_ONLY:
            args.append(value)
        else:
            kwargs[each.name] = value
    return args, kwargs


class CallerRecorder:
    def __init__(self, names: NameResolver) -> None:
        self._names = names
        self._count = 0

    def outermost(self, entry: object) -> bytes | None:
        """Captures the outermost call of the project's own code that is now under way."""
        if self._count == _MOST_CALLERS or isinstance(entry, type):
            return None
        self._count += 1
        frames = []
        frame: FrameType | None = sys._getframe()
        while frame and not _is_of_tests(frame):
            frames += [frame] * self._names.is_project(frame.f_globals.get("__name__"))
            frame = frame.f_back
        return next(filter(None, map(self._captured, frames[::-1])), None)

    def _captured(self, frame: FrameType) -> bytes | None:
        code, capture = frame.f_code, ArgumentCapture(self._names)
        module, path = frame.f_globals["__name__"], getattr(code, "co_qualname", code.co_name)
        if code.co_name == "__init__" and code.co_argcount:
            owner = type(frame.f_locals.get(code.co_varnames[0]))
            module, path = self._names.of_definition(owner) or ("", "")
        if module in ("", "__main__") or "<" in path:
            return None
        try:
            callee = resolve(module, path)
            callee = callee.fget if isinstance(callee, property) else callee
            if getattr(plain_function(callee)[0], "__code__", None) is not code:
                return None
            rows = capture.call(
                ("function", f"{module}:{path}", 0), callee, *call_in(frame, callee)
            )
        except (AttributeError, KeyError, NameError, TypeError, ValueError, TooLarge):
            return None  # It cannot be found by its name, or it has rebound an argument.
        data = table.dumps(rows)
        return None if capture.live or len(data) > _LARGEST else data


def _is_of_tests(frame: FrameType) -> bool:
    return is_test_file(frame.f_code.co_filename)
