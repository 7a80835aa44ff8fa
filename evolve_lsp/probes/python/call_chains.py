"""Makes a case of a test's last call, and of the earlier calls that it depends on.

An object that an earlier call made is named by that call, its class and its position.
"""

from __future__ import annotations

import contextlib
import gc
import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any

from ..protocol import table
from ..protocol.table import LOCALS, PackedTable, Row
from ..values import classes, nodes
from ..values.capture import TooLarge
from ..values.names import NameResolver, attributes, is_test_file, resolve
from .argument_capture import ArgumentCapture, can_copy, plain_function
from .disguise import undisguised, without_defaults

_MOST_STEPS, _LARGEST = 10, 30_000


class OuterCall:
    """A call from a test, by the variables with which its frame started."""

    def __init__(self, code: CodeType, module: str, values: Mapping[str, Any]) -> None:
        self.code, self.module = code, module
        self.cells = [values.get(name) for name in code.co_freevars]
        count = code.co_argcount + code.co_kwonlyargcount
        given = [values.get(name) for name in code.co_varnames[: count + 2]]
        has_rest = bool(code.co_flags & inspect.CO_VARARGS)
        # A generator that is resumed may have rebound its parameters.
        rest, more = given[count] if has_rest else (), None
        if code.co_flags & inspect.CO_VARKEYWORDS:
            more = given[count + has_rest]
        self.args = [*given[: code.co_argcount], *(rest if type(rest) is tuple else ())]
        self.kwargs = dict(
            zip(code.co_varnames[code.co_argcount : count], given[code.co_argcount :])
        )
        self.kwargs.update(more if type(more) is dict else {})
        self.subject = self.args[0] if code.co_argcount else None
        self.result = self.subject if code.co_name == "__init__" else None
        self.is_entry = self.is_parser = self.is_packed = False

    @staticmethod
    def of_entry(
        entry: FunctionType, args: Sequence[object], kwargs: Mapping[str, Any]
    ) -> OuterCall:
        call = OuterCall(entry.__code__, "", {})
        call.args, call.kwargs, call.is_entry = list(args), dict(kwargs), True
        call.subject = args[0] if args else None
        return call

    def closure(self) -> FunctionType | None:
        """Finds the nested function that was called, which a frame does not name."""
        if not self.code.co_flags & inspect.CO_NESTED:
            return None
        alike = [each for each in gc.get_referrers(self.code) if type(each) is FunctionType]
        return max(alike, key=self._shared_cells, default=None)

    def _shared_cells(self, function: FunctionType) -> int:
        with contextlib.suppress(ValueError):
            pairs = zip(function.__closure__ or (), self.cells)
            return sum(cell.cell_contents is value for cell, value in pairs)
        return 0


def packed_chain(
    names: NameResolver, entry: object, calls: list[OuterCall], has_history: bool
) -> PackedTable | None:
    """Returns the case, unless it cannot be copied or the call itself is recorded as well."""
    with contextlib.suppress(AttributeError, LookupError, NameError, TypeError, TooLarge):
        chain = _CallChain(names, entry, calls)
        return None if has_history and chain.is_history else chain.packed()
    return None


class _ChainCapture(ArgumentCapture):
    def __init__(self, names: NameResolver, shared: Mapping[int, tuple[str, str]]) -> None:
        super().__init__(names)
        self._shared = shared

    def describe(self, value: object) -> Row:
        place = self._shared.get(id(value))
        return self.row("ref", (*place, ())) if place else super().describe(value)


class _CallChain:
    def __init__(self, names: NameResolver, entry: Any, calls: list[OuterCall]) -> None:
        self._names, self._entry, self._calls = names, entry, calls
        self._shared = _shared_by_tests(names)
        self._made: dict[int, tuple[object, int, tuple[str, int] | None]] = {}
        self._closures: dict[int, FunctionType | None] = {}
        self._needed = {len(calls) - 1}
        pending = [len(calls) - 1]
        for at in pending:
            call = calls[at]
            self._closures[at] = closure = None if call.is_entry else call.closure()
            given = (*call.args[call.code.co_name == "__init__" :], *call.kwargs.values())
            for value in (closure, *given):
                new = [each for each in self._origins(value, at) if each not in self._needed]
                self._needed.update(new)
                pending += new

    @property
    def is_history(self) -> bool:
        """Whether all the calls are the target's object's own, and the last is the target's.

        A history is built untraced, so it will not do for a constructor that may parse a text.
        """
        first, last = self._calls[min(self._needed)], self._calls[-1]
        if any(type(each) is str and not each.isalnum() for each in first.args):
            return False
        return last.is_entry and all(self._calls[at].subject is last.subject for at in self._needed)

    def _origins(self, value: object, before: int) -> list[int]:
        """Finds the call that made an object, and the later calls of its methods."""
        kind, names = type(value), self._names
        if value is None or id(value) in self._shared or names.of_singleton(value):
            return []
        is_ours = names.is_project(kind.__module__)
        earlier = enumerate(self._calls[:before])
        for at, call in sorted(earlier, key=lambda pair: pair[1].result is not value):
            if not is_ours:
                is_result = undisguised(call.result) is undisguised(value)
                # A connection or a process has no copy, and its making is not repeated.
                is_parsed = is_result and call.is_parser and can_copy(names, value)
                if is_parsed or (is_result and kind is FunctionType):
                    self._made.setdefault(id(value), (value, at, None))
                    return [at]
                continue
            alike = classes.instances_in(call.result, kind.__qualname__)
            if (position := next((n for n, each in enumerate(alike) if each is value), -1)) >= 0:
                is_constructed = call.code.co_name == "__init__" and call.result is value
                part = None if is_constructed else (kind.__qualname__, position)
                self._made.setdefault(id(value), (value, at, part))
                subjects = ((n, self._calls[n].subject) for n in range(at + 1, before))
                return [at, *(n for n, each in subjects if each is value or each is call.result)]
        return []

    def packed(self) -> PackedTable | None:
        first = self._calls[min(self._needed)]
        if len(self._needed) > _MOST_STEPS or first.is_entry:
            return None
        numbers = {at: number for number, at in enumerate(sorted(self._needed))}
        steps = []
        for at, number in numbers.items():
            capture = _ChainCapture(self._names, self._shared)
            earlier = (each for each in self._made.values() if each[1] < at)
            made = {id(value): (value, numbers[n], part) for value, n, part in earlier}
            how, name, callee, args, kwargs = self._call_at(at)
            # Only a whole argument can stand for an earlier result.
            capture.made = {id(v): made[id(v)] for v in (*args, *kwargs.values()) if id(v) in made}
            rows = capture.call((how, name, number), callee, args, kwargs)
            if capture.live:
                return None
            steps += nodes.unpack(table.dumps(rows)).items
        data = nodes.pack(nodes.Node("case", None, None, steps))
        return data if len(data) < _LARGEST else None

    def _call_at(self, at: int) -> tuple[str, str, object, Sequence[object], Mapping[str, object]]:
        """Returns how a call is made again, of what, and with which arguments."""
        call, closure = self._calls[at], self._closures[at]
        if call.is_entry:
            return "entry", "", self._entry, call.args, call.kwargs
        if closure and id(closure) in self._made:
            args, kwargs = without_defaults(closure, call.args, call.kwargs)
            return "result", "", closure, (closure, *args), kwargs
        name, callee, function = self._callee(call, closure)
        args, kwargs = without_defaults(function, call.args, call.kwargs)
        return "function", name, callee, args[plain_function(callee)[1] :], kwargs

    def _callee(self, call: OuterCall, closure: object) -> tuple[str, object, FunctionType]:
        """Finds a call's name, callee and function. Raises `AttributeError` if it has no name."""
        for name, found in self._candidates(call, closure):
            callee = found.fget if isinstance(found, property) else found
            for function in _layers(callee):
                if getattr(function, "__code__", None) is call.code:
                    return name, callee, function
        raise AttributeError(call.code.co_name)

    def _candidates(self, call: OuterCall, closure: object) -> Iterator[tuple[str, object]]:
        """Yields the members of the first argument's classes, and then the module's function."""
        name = getattr(closure, "__name__", call.code.co_name)
        subject = call.args[0] if call.args else None
        for base in (subject if isinstance(subject, type) else type(subject)).__mro__:
            if place := self._names.of_definition(base):
                owner, is_made = ":".join(place), name == "__init__"
                yield (owner, base) if is_made else (f"{owner}.{name}", getattr(base, name, None))
        module = self._names.importable(getattr(closure, "__module__", call.module))
        path = getattr(closure, "__qualname__", getattr(call.code, "co_qualname", name))
        if module and LOCALS not in path:
            yield f"{module}:{path}", resolve(module, path)


def _layers(callee: Any) -> list[Any]:
    """Lists the function that a call reaches first, and those that its decorators hide."""
    is_class = isinstance(callee, type)
    found = [callee.__init__ if is_class else getattr(callee, "__func__", callee)]
    while hasattr(found[-1], "__wrapped__") and len(found) < _MOST_STEPS:
        found.append(found[-1].__wrapped__)
    return found


def _shared_by_tests(names: NameResolver) -> dict[int, tuple[str, str]]:
    """Finds the project's objects that a test module makes once for all its tests, by id."""
    found = {}
    for module in filter(names.is_project, list(sys.modules)):
        scope = attributes(sys.modules[module])
        if is_test_file(scope["__file__"]) and names.importable(module):
            ours = (pair for pair in scope.items() if names.is_project(type(pair[1]).__module__))
            found.update({id(value): (module, name) for name, value in ours})
    return found
