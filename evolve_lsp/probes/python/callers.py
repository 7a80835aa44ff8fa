"""Records the calls of the project's code by which a test comes to the target.

Varying those, such as the text that a parser is given, yields objects just as the project builds
them. An object that an earlier call made is named by that call, its class and its position.
"""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from types import CodeType, FrameType
from typing import Any

from ..protocol import table
from ..values import classes, nodes
from ..values.capture import TooLarge
from ..values.names import NameResolver, is_test_file, resolve
from .argument_capture import ArgumentCapture, plain_function

_MOST_CASES, _MOST_STEPS, _REMEMBERED = 40, 10, 40
_MOST_EVENTS = 3_000_000
"""After this many calls of any function, the tests go on at full speed."""
_LARGEST = 30_000
_LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def _call_in(values: Mapping[str, Any], callee: object) -> tuple[list[object], dict[str, object]]:
    """Reads a call's arguments from its frame's variables, without those at their defaults."""
    function, filled = plain_function(callee)
    assert function is not None
    args, kwargs, is_positional = [], {}, True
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


class _OuterCall:
    """A call of the project's code from outside it."""

    def __init__(self, code: CodeType, module: str, values: dict[str, Any]) -> None:
        self.code, self.module = code, module
        # The function may change its own `**kwargs`.
        self.values = {n: dict(v) if type(v) is dict else v for n, v in values.items()}
        self.subject = values.get(code.co_varnames[0]) if code.co_argcount else None
        self.result = self.subject if code.co_name == "__init__" else None
        self.is_entry = False


class CallerRecorder:
    def __init__(self, names: NameResolver, root: str) -> None:
        self._names, self._root = names, root
        self._calls: deque[_OuterCall] = deque(maxlen=_REMEMBERED)
        self._open: FrameType | None = None
        self._events = self._cases = 0

    def start(self) -> None:
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        self._events += 1
        if self._events > _MOST_EVENTS or self._cases == _MOST_CASES:
            sys.settrace(None)
            self._open = None
            self._calls.clear()
            return None
        code = frame.f_code
        if self._open or not (file := code.co_filename).startswith(self._root):
            return None
        if "-packages" in file or is_test_file(file):
            return None
        is_resumed = code.co_flags & _LAZY and self._calls and self._calls[-1].code is code
        if not is_resumed:
            values = {} if code.co_name == "<module>" else dict(frame.f_locals)
            self._calls.append(_OuterCall(code, frame.f_globals.get("__name__", ""), values))
        self._open, frame.f_trace_lines = frame, False
        return self._on_return

    def _on_return(self, frame: FrameType, event: str, result: object) -> Any:
        if event == "return" and self._open:
            self._open, call = None, self._calls[-1]
            if call.code.co_name != "__init__" and not call.code.co_flags & _LAZY:
                call.result = result
        return self._on_return

    def leading_to(
        self, entry: object, args: Sequence[object], kwargs: Mapping[str, object], has_history: bool
    ) -> bytes | None:
        """Captures the outermost call under way, after those that made and changed its objects."""
        function, _ = plain_function(entry)
        if function is None or isinstance(entry, type) or not self._calls:
            return None
        self._cases += 1
        calls, tracer = list(self._calls), sys.gettrace()
        sys.settrace(None)
        try:
            with contextlib.suppress(AttributeError, KeyError, NameError, TypeError, TooLarge):
                if not self._open:
                    bound = inspect.signature(function).bind(*args, **kwargs)
                    bound.apply_defaults()
                    calls.append(_OuterCall(function.__code__, "", bound.arguments))
                    calls[-1].is_entry = True
                chain = _CallChain(self._names, entry, calls)
                return None if has_history and chain.is_history else chain.packed()
            return None
        finally:
            sys.settrace(tracer)


class _CallChain:
    """The last of some calls, with the earlier ones that it depends on."""

    def __init__(self, names: NameResolver, entry: object, calls: list[_OuterCall]) -> None:
        self._names, self._entry, self._calls = names, entry, calls
        self._made: dict[int, tuple[object, int, tuple[str, int] | None]] = {}
        self._needed = {len(calls) - 1}
        pending = [len(calls) - 1]
        for at in pending:
            values = (v for each in calls[at].values.values() for v in _spread(each))
            is_made = calls[at].code.co_name == "__init__"
            for value in (each for each in values if not (is_made and each is calls[at].subject)):
                new = [each for each in self._origins(value, at) if each not in self._needed]
                self._needed.update(new)
                pending += new

    @property
    def is_history(self) -> bool:
        """Whether all the calls are the target's object's own, and the last is the target's."""
        last = self._calls[-1]
        return last.is_entry and all(self._calls[at].subject is last.subject for at in self._needed)

    def _origins(self, value: object, before: int) -> list[int]:
        """Finds the call that made an object, and the later calls of its methods."""
        kind, names = type(value), self._names
        if not names.is_project(kind.__module__) or names.of_singleton(value):
            return []
        earlier = enumerate(self._calls[:before])
        for at, call in sorted(earlier, key=lambda pair: pair[1].result is not value):
            alike = classes.instances_in(call.result, kind.__qualname__)
            if (position := next((n for n, each in enumerate(alike) if each is value), -1)) >= 0:
                is_constructed = call.code.co_name == "__init__" and call.result is value
                part = None if is_constructed else (kind.__qualname__, position)
                self._made.setdefault(id(value), (value, at, part))
                subjects = ((n, self._calls[n].subject) for n in range(at + 1, before))
                return [at, *(n for n, each in subjects if each is value or each is call.result)]
        return []

    def packed(self) -> bytes | None:
        if len(self._needed) > _MOST_STEPS or self._calls[min(self._needed)].is_entry:
            return None
        numbers = {at: number for number, at in enumerate(sorted(self._needed))}
        steps = []
        for at, number in numbers.items():
            call, capture = self._calls[at], ArgumentCapture(self._names)
            earlier = (each for each in self._made.values() if each[1] < at)
            made = {id(value): (value, numbers[n], part) for value, n, part in earlier}
            name, callee = ("", self._entry) if call.is_entry else self._callee(call)
            args, kwargs = _call_in(call.values, callee)
            # Only a whole argument can stand for an earlier result.
            capture.made = {id(v): made[id(v)] for v in (*args, *kwargs.values()) if id(v) in made}
            rows = capture.call(
                ("function" if name else "entry", name, number), callee, args, kwargs
            )
            if capture.live:
                return None
            steps += nodes.unpack(table.dumps(rows)).items
        data = nodes.pack(nodes.Node("case", None, None, steps))
        return data if len(data) < _LARGEST else None

    def _callee(self, call: _OuterCall) -> tuple[str, object]:
        """Finds a call's function by name. Raises `AttributeError` if it has none."""
        name, subject = call.code.co_name, call.subject
        bases = (subject if isinstance(subject, type) else type(subject)).__mro__
        owners = filter(None, map(self._names.of_definition, bases))
        places = [
            (module, path if name == "__init__" else f"{path}.{name}") for module, path in owners
        ]
        qualified = getattr(call.code, "co_qualname", name)
        for module, path in (*places, (self._names.importable(call.module), qualified)):
            with contextlib.suppress(AttributeError):
                callee = resolve(module, path) if module else None
                callee = callee.fget if isinstance(callee, property) else callee
                if getattr(plain_function(callee)[0], "__code__", None) is call.code:
                    return f"{module}:{path}", callee
        raise AttributeError(name)


def _spread(value: Any) -> Sequence[object]:
    """Lists a value, or what it gathers if it may be `*args` or `**kwargs`."""
    if type(value) in (tuple, dict):
        return list(value.values() if type(value) is dict else value)[:_MOST_STEPS]
    return [value]
