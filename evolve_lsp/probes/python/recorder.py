"""Notes the calls that the tests make. In live mode it hands one call to the driver instead."""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import os
import sys
import threading
import tokenize
from collections.abc import Mapping
from types import FunctionType
from typing import Any, Callable, Optional

from ..isolation.boundary import CHECKED, CannotIsolate, isolate
from ..isolation.handles import Handles
from ..protocol import channel, table
from ..protocol.program import IN_PROGRAM
from ..protocol.recording import CallId, ObjectHistory, RecordedCall
from ..values.capture import TooLarge
from ..values.classes import inherits
from ..values.names import NameResolver, is_memo, is_test_file
from .argument_capture import ArgumentCapture, fitted, is_drainable, names_used
from .callers import CallerRecorder
from .clocks import real_time
from .disguise import LAZY, disguised, without_defaults
from .effects import Blocked, EffectMonitor
from .forks import each_in_fork
from .histories import HistoryRecorder
from .loaded_module import LoadedModule
from .state import StateSnapshot

_ALWAYS = 300
_FIRST_OF_EACH_TEST = 3
_MOST_CALLS = 2_000
_MOST_SECONDS = 3.0
_MOST_STEPS = 300
_LEFT_ALONE = frozenset(
    f"__{name}__"
    for name in "getattribute getattr setattr delattr del new init_subclass class_getitem hash "
    "subclasshook post_init set_name reduce reduce_ex getstate setstate copy deepcopy "
    "annotate_func".split()
)

Function = Callable[..., object]
Args = tuple[object, ...]
Kwargs = Mapping[str, object]
Made = dict[int, tuple[object, int, Optional[int]]]
_Capturing = Callable[[ArgumentCapture], bytes]


class CallRecorder:
    def __init__(self, module: LoadedModule) -> None:
        self._module = module
        self._config = config = module.config
        is_main = module.scope["__name__"] == "__main__"
        self._names = NameResolver(config["root"], config["module"] if is_main else None)
        self._state: StateSnapshot | None = None
        self._thread = threading.local()
        self._is_serving = False
        self._calls = self._recorded = 0
        self._seconds = 0.0
        self._calls_by_test: dict[str, int] = {}
        self._made: Made = {}
        """The results that later steps may use, as `ArgumentCapture.made` takes them."""
        self._steps_on: dict[int, int] = {}
        self._histories = HistoryRecorder(self._names)
        self._callers = CallerRecorder(self._names, config["root"], self._write_caller)
        module.wrap = self._wrap
        if config["mode"] == "record":
            module.hold_owner = self._histories.watch
            module.watch_callers = lambda: self._callers.start(module.entry)
        # With the wrapper, each level of a recursion takes three frames.
        sys.setrecursionlimit(sys.getrecursionlimit() * 3)
        with tokenize.open(config["source"]) as source:
            lines, file = source.readlines(), config["file"]
        linecache.cache[file] = (0, None, lines, file)

    def module_is_loaded(self) -> None:
        self._state = StateSnapshot(self._module.scope, self._module.entry, self._names)
        self._module.watch_callers()

    def _wrap(self, entry: Function) -> Function:
        if not isinstance(entry, type):
            return self._watched(entry, "entry", "")
        # An inherited method, such as a parser's `feed`, may be what calls all the others.
        members = {n: each for base in entry.__mro__[::-1] for n, each in vars(base).items()}
        for name, member in members.items():
            is_watched = name not in _LEFT_ALONE and (name[0] != "_" or name[-2:] == "__")
            if is_watched and (watched := self._watched_member(name, member)) is not member:
                type.__setattr__(entry, name, watched)
        return entry

    def _watched_member(self, name: str, member: object) -> object:
        if isinstance(member, FunctionType):
            return self._watched(member, "method", name)
        if isinstance(member, staticmethod):
            return staticmethod(self._watched(member.__func__, "static", name))
        if isinstance(member, classmethod):
            return classmethod(self._watched(member.__func__, "class", name))
        if type(member) is property and member.fget:
            setter: Any = member.fset and self._watched(member.fset, "set", name)
            getter = self._watched(member.fget, "get", name)
            return property(getter, setter, member.fdel, member.__doc__)
        return member

    def _watched(self, function: Function, how: str, name: str) -> Function:
        if type(function) is not FunctionType:
            return function
        note = functools.partial(self._note, function, how, name)

        def lazy(*args: object, **kwargs: object) -> object:
            note(args, kwargs)
            return function(*args, **kwargs)

        def plain(*args: object, **kwargs: object) -> object:
            if self._is_serving or getattr(self._thread, "is_inside", False):
                return function(*args, **kwargs)
            number = note(args, kwargs)
            self._thread.is_inside = True
            try:
                result = function(*args, **kwargs)
            finally:
                self._thread.is_inside = False
            if number is None:
                return result
            self._adopt(args[0] if name == "__init__" else result, number, self._made)
            is_followed = how in ("entry", "result")
            return self._follow(result, number, None, self._made) if is_followed else result

        return disguised(lazy if function.__code__.co_flags & LAZY else plain, function)

    def _adopt(self, value: object, number: int, made: Made) -> None:
        entry = self._module.entry
        if inherits(type(value), entry):
            made.setdefault(id(value), (value, number, None))

    def _follow(self, result: object, number: int, part: int | None, made: Made) -> object:
        """Watches the closures that a factory returns, so that their calls join the case."""
        if type(result) is tuple and part is None and any(map(self._is_closure, result)):
            return tuple(self._follow(each, number, at, made) for at, each in enumerate(result))
        if type(result) is not FunctionType or not self._is_closure(result):
            return result
        watched = self._watched(result, "result", "")
        made[id(result)] = (result, number, part)
        return watched

    def _is_closure(self, value: object) -> bool:
        if type(value) is not FunctionType or not value.__code__.co_flags & inspect.CO_NESTED:
            return False
        file = value.__code__.co_filename
        return self._names.is_project(value.__globals__.get("__name__")) and not is_test_file(file)

    def _note(self, function: Any, how: str, name: str, args: Args, kwargs: Kwargs) -> int | None:
        """Notes a call, and returns its step's number if it was recorded."""
        if self._is_serving or getattr(self._thread, "is_inside", False):
            return None
        test = os.environ.get("PYTEST_CURRENT_TEST", "")
        if (wanted := self._config["call_id"]) and wanted["test"] == IN_PROGRAM:
            test = IN_PROGRAM
        call_id = CallId(test=test, number=self._calls_by_test.get(test, 0))
        self._calls_by_test[test] = call_id["number"] + 1
        self._calls += 1
        self._thread.is_inside = True
        EffectMonitor.is_paused = self._config["mode"] == "record"
        started = real_time()
        try:
            args, kwargs = without_defaults(function, args, kwargs)
            if self._config["mode"] == "live":
                self._serve_if_wanted(call_id, function, args, kwargs)
                return None
            return self._record(call_id, function, how, name, args, kwargs)
        except (TooLarge, RecursionError, RuntimeError, OSError):
            return None  # The tests go on, whatever becomes of the recording.
        finally:
            self._thread.is_inside = EffectMonitor.is_paused = False
            self._seconds += real_time() - started

    def _record(
        self, call_id: CallId, function: Any, how: str, name: str, args: Args, kwargs: Kwargs
    ) -> int | None:
        if self._recorded >= _MOST_CALLS or self._seconds > _MOST_SECONDS:
            return None
        function, how, name, args = self._as_step(function, how, name, args)
        if how in ("entry", "static"):
            if not self._is_sampled(call_id["number"]):
                return None
        elif not self._has_room(call_id, args[0] if args else None):
            return None
        self._recorded = number = self._recorded + 1
        history = self._histories.of(args[0]) if how == "entry" and args else None
        is_early = how == "entry" and call_id["number"] < _FIRST_OF_EACH_TEST
        is_whole = history is not None and history["name"] == type(args[0]).__qualname__
        if is_early:
            self._callers.note_entry(args, kwargs, is_whole)
        capturing = self._capturing((how, name, number), function, args, kwargs, self._made)
        self._append(self._call_of(call_id, history, capturing))
        return number

    def _as_step(
        self, function: Any, how: str, name: str, args: Args
    ) -> tuple[object, str, str, Args]:
        """Writes a call as it is made again: a constructor's through its class, for example."""
        entry = self._module.entry
        if name == "__init__":
            return entry, "entry", "", args[1:]
        if how == "class":
            return function.__get__(entry), "static", name, args[1:]
        return function, how, name, (function, *args) if how == "result" else args

    def _is_sampled(self, number_in_test: int) -> bool:
        """Takes all of the first calls, then ever fewer, so that a hot target stays quick."""
        stride = 1 << max(0, self._calls.bit_length() - 6)
        is_early = self._calls <= _ALWAYS or number_in_test < _FIRST_OF_EACH_TEST
        return is_early or self._calls % stride == 0

    def _has_room(self, call_id: CallId, owner: object) -> bool:
        entry = self._module.entry
        if id(owner) not in self._made and type(owner) is entry and "__init__" not in vars(entry):
            number = self._record(call_id, None, "method", "__init__", (owner,), {})
            if number is not None:
                self._adopt(owner, number, self._made)
        self._steps_on[id(owner)] = self._steps_on.get(id(owner), 0) + 1
        return id(owner) in self._made and self._steps_on[id(owner)] <= _MOST_STEPS

    def _capturing(
        self, tag: tuple[str, str, int], function: object, args: Args, kwargs: Kwargs, made: Made
    ) -> _Capturing:
        def into(capture: ArgumentCapture) -> bytes:
            capture.made = made
            capture.keeps_databases = not isinstance(self._module.entry, type)
            return table.dumps(capture.call(tag, function, args, kwargs, self._changed_globals()))

        return into

    def _changed_globals(self) -> dict[str, object]:
        """Returns the globals that the target reads and that differ from what the import left."""
        scope, entry = self._module.scope, self._module.entry
        if self._state is None or isinstance(entry, type):
            return {}
        paths = self._state.changes()
        roots = {path.partition("[")[0].partition(".")[0] for path in paths}
        names = sorted(roots & _globals_read(entry, scope)) if roots else []
        read = {name: scope[name] for name in names if not is_memo(name)}
        return {n: v for n, v in read.items() if n in paths or not self._names.of_definition(v)}

    def _call_of(
        self,
        call_id: CallId,
        history: ObjectHistory | None,
        capturing: _Capturing,
    ) -> RecordedCall:
        capture, data = fitted(self._names, capturing)
        is_portable = not capture.live
        # In a fork, an iterator can be read to its end without the tests noticing.
        if capture.live and all(map(is_drainable, capture.live)):
            drained = functools.partial(self._drained, capturing)
            [copied] = each_in_fork(drained, [Handles(self._config["own_folders"])], seconds=2.0)
            if isinstance(copied, bytes):
                data, is_portable = copied, True
        call = self._blank_call(call_id)
        call.update({"case": data, "history": history, "is_portable": is_portable})
        return {**call, "is_cut": bool(capture.longest)}

    def _write_caller(self, caller: bytes) -> None:
        was_paused, EffectMonitor.is_paused = EffectMonitor.is_paused, True
        with contextlib.suppress(OSError):
            self._append({**self._blank_call(CallId(test="", number=0)), "caller": caller})
        EffectMonitor.is_paused = was_paused

    def _blank_call(self, call_id: CallId) -> RecordedCall:
        return {
            "case": b"",
            "call_id": call_id,
            "history": None,
            "is_portable": True,
            "uncopyable": None,
            "module": self._names.importable(self._module.scope["__name__"]),
            "import_path": list(map(os.path.abspath, sys.path)),
            "thread": threading.get_ident(),
        }

    def _append(self, call: RecordedCall) -> None:
        path = os.path.join(self._config["calls_folder"], f"{os.getpid()}-{id(self)}")
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | CHECKED, 0o600)
        try:
            channel.send(descriptor, call)
        finally:
            os.close(descriptor)

    def _drained(self, capturing: _Capturing, handles: Handles) -> bytes | None:
        """Reads iterators in isolation, since one may take its items from a real queue."""
        again = ArgumentCapture(self._names, may_drain=True)
        try:
            isolate(handles, self._config["own_folders"])
            effects, EffectMonitor.is_paused = EffectMonitor(self._config["root"]), False
            data = effects.checking(lambda: capturing(again))
        except (CannotIsolate, Blocked):
            return None
        return None if again.live or effects.blocked or handles.were_written() else data

    def _serve_if_wanted(
        self, call_id: CallId, function: object, args: Args, kwargs: Kwargs
    ) -> None:
        if call_id == self._config["call_id"]:
            from .serving import serve

            capture, _ = fitted(
                self._names, self._capturing(("entry", "", 0), function, args, kwargs, {})
            )
            self._is_serving = True
            serve(self._module, self._names, capture.live)
            if self._config["is_contained"]:
                os._exit(0)  # Otherwise the tests go on, since they may have real data to clean up.


def _globals_read(entry: object, scope: dict[str, object]) -> set[str]:
    found: set[str] = set()
    pending = [entry]
    for function in pending:
        if type(function) is FunctionType and function.__globals__ is scope:
            new = (names_used(function.__code__) & scope.keys()) - found
            found |= new
            pending += [scope[name] for name in new]
    return found
