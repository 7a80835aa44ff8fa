"""Notes how the `self` of a method came to be, so that other states can be reached the same way.

Varying its attributes instead would give states that the class never allows.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Callable

from ..protocol import table
from ..protocol.recording import ObjectHistory
from ..values.capture import TooLarge
from ..values.classes import inherits
from ..values.names import NameResolver
from .argument_capture import ArgumentCapture
from .clocks import real_time
from .disguise import LAZY, disguised, without_defaults

_MOST_CALLS, _MOST_OBJECTS, _MOST_SECONDS = 100, 300, 1.5
_CHANGERS = ("__init__", "__setitem__", "__delitem__", "__iadd__", "__call__")


class HistoryRecorder:
    def __init__(self, names: NameResolver) -> None:
        self._names = names
        self._owner: type | None = None
        self._is_inside = False
        self._seconds = 0.0
        self._histories: dict[int, list[bytes]] = {}
        self._instances: dict[int, object] = {}
        """The followed objects, which are held so that their ids are not used again."""
        self._states: dict[int, bytes | None] = {}

    def watch(self, owner: type) -> type:
        self._owner = owner
        bases = [each for each in owner.__mro__[:0:-1] if self._names.is_project(each.__module__)]
        inherited = {name: each for base in bases for name, each in vars(base).items()}
        found = {n: each for n, each in inherited.items() if getattr(owner, n, None) is each}
        for name, member in {**found, **vars(owner)}.items():
            is_eager = type(member) is FunctionType and not member.__code__.co_flags & LAZY
            if is_eager and (name[0] != "_" or name in _CHANGERS):
                type.__setattr__(owner, name, self._watched(member, name))
        return owner

    def of(self, instance: object) -> ObjectHistory | None:
        calls = self._histories.get(id(instance))
        if calls is None or not (place := self._names.of_definition(self._owner)):
            return None
        module, name = place
        return {"module": module, "name": name, "calls": list(calls)}

    def _watched(self, method: FunctionType, name: str) -> Callable[..., object]:
        def watched(*args: object, **kwargs: object) -> object:
            if self._is_inside or not args or not self._follows(args[0], name):
                return method(*args, **kwargs)
            given, named = without_defaults(method, args, kwargs)
            call = self._captured(method.__get__(args[0]), name, given[1:], named)
            self._is_inside = True
            try:
                return method(*args, **kwargs)
            finally:
                self._is_inside = False
                self._add(args[0], call)

        return disguised(watched, method)

    def _follows(self, instance: object, name: str) -> bool:
        has_room = self._seconds < _MOST_SECONDS and len(self._histories) < _MOST_OBJECTS
        # What a subclass does with the class's own methods is a history of the class too.
        if name == "__init__" and inherits(type(instance), self._owner) and has_room:
            self._histories[id(instance)], self._instances[id(instance)] = [], instance
        return id(instance) in self._histories

    def _add(self, instance: object, call: bytes | None) -> None:
        calls = self._histories[id(instance)]
        state = self._captured(None, "", [instance], {})
        if call is None or len(calls) == _MOST_CALLS or self._seconds > _MOST_SECONDS:
            del self._histories[id(instance)], self._instances[id(instance)]
        elif not calls or state is None or state != self._states.get(id(instance)):
            calls.append(call)
        self._states[id(instance)] = state

    def _captured(
        self, method: object, name: str, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> bytes | None:
        started, capture = real_time(), ArgumentCapture(self._names)
        try:
            rows = capture.call(("method", name, 0), method, args, kwargs)
        except (TooLarge, RuntimeError):
            return None
        finally:
            self._seconds += real_time() - started
        return None if capture.live else table.dumps(rows)
