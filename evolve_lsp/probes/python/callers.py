"""Notes the calls that a test makes of the project's code, by which it comes to the target.

Varying those, such as the text that a parser is given, yields objects just as the project builds
them. `call_chains.py` makes a case of them.
"""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any, Callable

from ..protocol.table import PLAIN, PackedTable, is_rich_atom
from ..values import classes
from ..values.names import NameResolver, is_test_file
from .call_chains import OuterCall, packed_chain
from .disguise import LAZY

_MOST_CASES, _MOST_OF_A_TEST, _REMEMBERED = 40, 3, 40
_MOST_EVENTS = 6_000_000
"""After this many calls of any function, the tests go on at full speed."""
_TEST_FOLDERS = frozenset({"test", "tests"})


class CallerRecorder:
    def __init__(
        self, names: NameResolver, root: str, write: Callable[[PackedTable], None]
    ) -> None:
        self._names, self._root, self._write = names, root, write
        self._calls: deque[OuterCall] = deque(maxlen=_REMEMBERED)
        self._open: FrameType | None = None
        self._entry: FunctionType | None = None
        self._closures: set[CodeType] = set()
        self._tests: list[str] = []
        """The test that gave each case of a closure."""
        self._events = self._cases = 0
        self._role = cache(self._role_of)

    def start(self, entry: object) -> None:
        if type(entry) is FunctionType:
            self._entry, self._closures = entry, set(_inner_functions(entry.__code__))
        sys.settrace(self._on_call)

    def _role_of(self, file: str) -> str:
        if not file.startswith(self._root) or "-packages" in file:
            return "generated" if file[:1] == "<" else "library"
        folders = file[len(self._root) :].split(os.sep)
        return "test" if is_test_file(file) or _TEST_FOLDERS.intersection(folders) else "project"

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        self._events += 1
        if self._events > _MOST_EVENTS or self._cases >= _MOST_CASES:
            sys.settrace(None)
            self._open = None
            self._calls.clear()
            return None
        code, tracer = frame.f_code, None
        if not self._open:
            role = self._role(code.co_filename)
            if role == "project":
                tracer = self._opened(frame)
            elif role == "library" and frame.f_back:
                is_direct = self._role(frame.f_back.f_code.co_filename) == "test"
                return self._parsing(frame) if is_direct else None
        if self._closures and self._open and code in self._closures:
            self._follow_closure()
        return tracer

    def _opened(self, frame: FrameType) -> Any:
        code = frame.f_code
        if not (code.co_flags & LAZY and self._calls and self._calls[-1].code is code):
            values = {} if code.co_name == "<module>" else frame.f_locals
            self._calls.append(OuterCall(code, frame.f_globals.get("__name__", ""), values))
        self._open, frame.f_trace_lines = frame, False
        return self._on_return

    def _on_return(self, frame: FrameType, event: str, result: object) -> Any:
        if event == "return" and self._open:
            self._open, call = None, self._calls[-1]
            if call.code.co_name != "__init__" and not call.code.co_flags & LAZY:
                call.result = result
        return self._on_return

    def _parsing(self, frame: FrameType) -> Any:
        """Notes a library's function that makes an object of a text, as `ast.parse` does."""
        call = OuterCall(frame.f_code, frame.f_globals.get("__name__", ""), frame.f_locals)
        if type(call.subject) not in (str, bytes) or call.code.co_flags & LAZY:
            return None

        def on_return(frame: FrameType, event: str, result: object) -> Any:
            is_editable = type(result) in (*PLAIN, *classes.CONTAINERS) or is_rich_atom(result)
            if event == "return" and not is_editable and not self._open:
                call.result, call.is_parser = result, True
                self._calls.append(call)
            return on_return

        frame.f_trace_lines = False
        return on_return

    def _follow_closure(self) -> None:
        """Records a call in which a closure runs that the target has made earlier."""
        test, call = os.environ.get("PYTEST_CURRENT_TEST", ""), self._calls[-1]
        if not call.is_packed and self._tests.count(test) < _MOST_OF_A_TEST:
            self._tests.append(test)
            self._record(list(self._calls), has_history=False)

    def note_entry(
        self, args: Sequence[object], kwargs: Mapping[str, object], has_history: bool
    ) -> None:
        """Records the outermost call under way, after those that made and changed its objects."""
        if self._open and not self._calls[-1].is_packed:
            self._record(list(self._calls), has_history)
        elif self._entry and self._calls and not self._open:
            self._record([*self._calls, OuterCall.of_entry(self._entry, args, kwargs)], has_history)

    def _record(self, calls: list[OuterCall], has_history: bool) -> None:
        self._cases += 1
        calls[-1].is_packed, tracer = True, sys.gettrace()
        sys.settrace(None)
        try:
            if case := packed_chain(self._names, self._entry, calls, has_history):
                self._write(case)
        finally:
            sys.settrace(tracer)


def _inner_functions(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if type(each) is CodeType:
            yield from [each] * (each.co_name[0] != "<" or each.co_name == "<lambda>")
            yield from _inner_functions(each)
