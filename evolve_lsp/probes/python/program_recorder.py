"""Samples the calls that a program makes, of which there may be millions.

Arguments must be captured before a call, and its cost is known only afterwards. So calls are
picked by the size of their arguments, and by their cost too if the target leaves those alone.
"""

from __future__ import annotations

import inspect
import os
import sys
from types import FunctionType
from typing import Any, Callable

from ..protocol import program
from ..protocol.program import CALLS, LATER_CALLS, LATER_SECONDS
from ..protocol.recording import CallId, RecordedCall
from .call_sample import CallSample, SampledCase, class_of
from .clocks import real_time
from .disguise import LAZY, disguised, without_defaults
from .loaded_module import LoadedModule
from .program_watch import LiveProfile, QueryCounter, watch_reads
from .recorder import Args, CallRecorder, Function, Kwargs

_MOST_STEPS = 3_000
_COUNTED, _PROFILED = 6, 200
"""The first calls whose queries are counted, and the first later calls that may be profiled. Ever
fewer are after those."""
_CHECKS, _QUICK_CAPTURE = 3, 0.05
"""This many calls must leave their arguments alone, if capturing them again is this quick."""
_ALL_CALLS, _TRIVIAL_SECONDS = 20_000, 20e-6
"""After this many calls, ever fewer of those that take a trivial time are looked at."""
_SIZED = frozenset({str, bytes, bytearray, list, tuple, dict, set, frozenset})


class ProgramRecorder(CallRecorder):
    def __init__(self, module: LoadedModule) -> None:
        super().__init__(module)
        module.hold_owner = self._histories.watch
        self._folder = os.path.join(os.path.dirname(self._config["calls_folder"]), program.FOLDER)
        self._checks_left = _CHECKS
        self._changes_arguments = False
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)
        watch_reads(self._folder, self._config["own_folders"])

    def _start_afresh(self) -> None:
        self._sample: CallSample | None = None
        self._by_size = [0] * program.CLASSES
        self._cases: dict[int, SampledCase] = {}
        """The sampled case that made each object, by the object's id."""
        self._profile: LiveProfile | None = None
        self._to_skip = self._skipped = self._implied = 0

    def _watched(self, function: Function, how: str, name: str) -> Function:
        if type(function) is not FunctionType:
            return function
        thread, flags = self._thread, function.__code__.co_flags
        is_first = how in ("entry", "static", "class") or name == "__init__"
        call = self._first_call if is_first else self._later_call
        is_resumed = flags & LAZY and not flags & inspect.CO_ASYNC_GENERATOR

        def watched(*args: object, **kwargs: object) -> object:
            if getattr(thread, "is_inside", False):
                return function(*args, **kwargs)
            thread.is_inside = True
            try:
                if (sample := self._sample) is None:
                    sample = self._sample = CallSample(self._folder)
                sample.tally[CALLS] += 1
                result = call(sample, function, how, name, args, kwargs)
                return _Resumed(result, thread, sample) if is_resumed else result
            finally:
                thread.is_inside = False

        return disguised(watched, function)

    def _first_call(
        self, sample: CallSample, function: Any, how: str, name: str, args: Args, kwargs: Kwargs
    ) -> object:
        """Makes a call that starts a case."""
        if self._to_skip > 0:
            self._to_skip -= 1
            started = real_time()
            result = function(*args, **kwargs)
            if (seconds := real_time() - started) < _TRIVIAL_SECONDS:
                self._skipped += 1
            else:
                self._offer(sample, (function, how, name, args, kwargs), _size(args), seconds)
            return result
        number, priority, size = int(sample.tally[CALLS]), sample.draw(), _size(args)
        self._to_skip = int(sample.draw() * number / _ALL_CALLS * 2) if number > _ALL_CALLS else 0
        self._by_size[size] = seen = self._by_size[size] + 1
        case, made, call = SampledCase(priority), (function, how, name, args, kwargs), None
        is_picked = priority * seen < program.SLOTS
        if is_picked and sample.has_time(seen == 1):
            call = self._captured(sample, case, *made)
            if call and number == 1:
                sample.keep_first(call)
            if not (call and call["is_portable"] and not call["is_cut"]):
                self._start_profiling()
        stop = self._observe(sample, max(1.0, seen / program.SLOTS) if is_picked else 0.0)
        has_raised, started = True, real_time()
        try:
            result = function(*args, **kwargs)
            has_raised = False
        finally:
            seconds = real_time() - started
            if stop:
                stop()
            if call:
                call["has_raised"] = has_raised
                self._check_arguments(sample, made, call)
            self._offer(sample, made, size, seconds, case, call, has_raised)
        return self._adopted(case, args[0] if name == "__init__" else result, result, how)

    def _observe(self, sample: CallSample, weight: float) -> Callable[[], None] | None:
        """Now and then counts a call's queries, and with a weight may profile it.

        Returns what to call when it has ended, if anything.
        """
        is_counted = sample.draw() * sample.tally[CALLS] < _COUNTED and QueryCounter.is_usable()
        queries, profile = QueryCounter() if is_counted else None, self._profile if weight else None
        traced = profile and profile.start()
        if not (queries or traced):
            return None

        def stop() -> None:
            if queries:
                sys.setprofile(None)
                sample.tally[program.QUERIES] += queries.count
                sample.tally[program.QUERY_CALLS] += 1
            if profile and traced:
                sample.keep_profile(profile.stop(traced, weight))

        if queries:
            sys.setprofile(queries)
        return stop

    def _start_profiling(self) -> None:
        self._profile = self._profile or LiveProfile(self._config["file"], self._config["lines"])

    def _offer(
        self,
        sample: CallSample,
        made: tuple[Any, str, str, Args, Kwargs],
        size: int,
        seconds: float,
        case: SampledCase | None = None,
        call: RecordedCall | None = None,
        has_raised: bool = False,
    ) -> None:
        """Counts a call that has ended, and keeps it if its stratum wants it."""
        calls = 1
        if seconds < _TRIVIAL_SECONDS:
            calls, self._skipped = 1 + self._skipped, 0
        stratum = sample.count(size, seconds, calls)
        case = case or SampledCase(sample.draw())
        if not sample.wants(stratum, case.priority):
            return
        is_intact = not (self._checks_left or self._changes_arguments or has_raised)
        if not call and is_intact and sample.has_time(sample.lacks(stratum)):
            call = self._captured(sample, case, *made) if _size(made[3]) == size else None
        if call and (dropped := sample.keep(stratum, case, call)):
            for key in dropped.made:
                self._cases.pop(key, None)

    def _check_arguments(
        self, sample: CallSample, made: tuple[Any, str, str, Args, Kwargs], before: RecordedCall
    ) -> None:
        """Finds out whether a call could as well have been captured after it ended."""
        if self._changes_arguments or not (self._checks_left or sample.spent < _QUICK_CAPTURE):
            return
        is_quick = sample.spent < _QUICK_CAPTURE * _CHECKS * 2 and before["is_portable"]
        after = self._captured(sample, SampledCase(0.0), *made) if is_quick else None
        self._changes_arguments = not after or after["case"] != before["case"]
        self._checks_left = max(0, self._checks_left - 1)

    def _later_call(
        self, sample: CallSample, function: Any, how: str, name: str, args: Args, kwargs: Kwargs
    ) -> object:
        """Makes a call of an object or a closure, which joins the case that made it."""
        owner = function if how == "result" else args[0] if args else None
        case = self._cases.get(id(owner)) or self._implied_case(sample, owner)
        call = None
        if case and case.path and case.steps < _MOST_STEPS:
            case.steps += 1
            if sample.has_time(False):
                call = self._captured(sample, case, function, how, name, args, kwargs)
            if call:
                sample.extend(case, call)
            else:
                case.steps = _MOST_STEPS  # With a call left out, the rest would never have run.
            if case.steps == _MOST_STEPS or not (call and call["is_portable"]):
                self._start_profiling()
        sample.tally[LATER_CALLS] += 1
        weight = max(1.0, sample.tally[LATER_CALLS] / _PROFILED)
        stop = self._observe(sample, weight) if sample.draw() * weight < 1 else None
        started = real_time()
        try:
            result = function(*args, **kwargs)
        finally:
            sample.tally[LATER_SECONDS] += real_time() - started
            if stop:
                stop()
        return self._adopted(case, result, result, how) if case and call else result

    def _implied_case(self, sample: CallSample, owner: object) -> SampledCase | None:
        """Starts a case for one of the first objects of a class that has no constructor."""
        entry = self._module.entry
        if type(owner) is not entry or self._implied >= program.SLOTS or "__init__" in vars(entry):
            return None
        self._implied += 1
        case, made = SampledCase(0.0), (None, "method", "__init__", (owner,), dict[str, object]())
        self._offer(sample, made, 0, 0.0, case, self._captured(sample, case, *made))
        self._adopted(case, owner, None, "method")
        return case

    def _adopted(self, case: SampledCase, value: object, result: object, how: str) -> object:
        """Has the later calls of `value` join the case, and returns the result for the caller."""
        if not case.path:
            return result
        self._adopt(value, case.steps, case.made)
        if how in ("entry", "result"):
            result = self._follow(result, case.steps, None, case.made)
        self._cases.update(dict.fromkeys(case.made, case))
        return result

    def _captured(
        self,
        sample: CallSample,
        case: SampledCase,
        function: Any,
        how: str,
        name: str,
        args: Args,
        kwargs: Kwargs,
    ) -> RecordedCall | None:
        started = real_time()
        try:
            if function:
                args, kwargs = without_defaults(function, args, kwargs)
            function, how, name, args = self._as_step(function, how, name, args)
            history = self._histories.of(args[0]) if how == "entry" and args else None
            capturing = self._capturing((how, name, case.steps), function, args, kwargs, case.made)
            return self._call_of(CallId(test=program.IN_PROGRAM, number=0), history, capturing)
        except Exception:  # noqa: BLE001 - the program goes on, whatever becomes of the recording
            return None
        finally:
            sample.spent += real_time() - started


class _Resumed:
    """Stands for a generator or a coroutine, and counts the time for which it runs."""

    def __init__(self, inner: Any, thread: Any, sample: CallSample) -> None:
        self._inner, self._thread, self._tally = inner, thread, sample.tally
        self.close = inner.close

    def __iter__(self) -> _Resumed:
        return self

    __await__ = __iter__

    def __next__(self) -> object:
        return self._timed(self._inner.send, None)

    def send(self, value: object) -> object:
        return self._timed(self._inner.send, value)

    def throw(self, *error: object) -> object:
        return self._timed(self._inner.throw, *error)

    def _timed(self, resume: Function, *given: object) -> object:
        thread = self._thread
        was_inside, thread.is_inside = getattr(thread, "is_inside", False), True
        started = real_time()
        try:
            return resume(*given)
        finally:
            self._tally[LATER_SECONDS] += real_time() - started
            thread.is_inside = was_inside


def _size(args: tuple[Any, ...]) -> int:
    """Classes a call by its arguments' lengths, without running any of the project's code."""
    total = 0
    for each in args:
        kind = type(each)
        total += len(each) if kind in _SIZED else each.bit_length() if kind is int else 0
    return class_of(total)
