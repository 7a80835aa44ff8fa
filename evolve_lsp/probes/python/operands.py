"""Logs the values that a call compares, looks up and matches, so that inputs can take them."""

from __future__ import annotations

import contextlib
import os
import random
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from types import BuiltinMethodType, CodeType, FrameType, FunctionType, MappingProxyType
from typing import Any

from ..protocol import table
from ..protocol.sites import SLOTS_OF_A_FILE
from ..protocol.table import PLAIN, PackedTable, is_rich_atom
from ..protocol.worker import OperandUse, TrialJob
from ..values import classes
from ..values.names import is_test_file
from .annotation_inputs import value_for
from .argument_capture import ArgumentCapture, can_copy, names_used
from .effects import Blocked
from .target import LoadedTarget

_MOST_OF_A_SLOT, _MOST_OPERANDS, _MOST_CONSTANTS = 4, 200, 150
_MOST_KEYS, _MOST_CHOICES, _MOST_READ = 12, 100, 500
_LONGEST_TEXT, _LONGEST_PATTERN = 300, 4_000
_SHORTEST_SECRET = 6
_DEEPEST_CALL = 5
_NUMERAL = r"0|1|-?\d+(\.\d+)?"
_TEXTS = (str, bytes)
_TABLES = (tuple, list, set, frozenset)
_Operands = tuple[OperandUse, object, object]


class OperandLog:
    def __init__(self, target: LoadedTarget, job: TrialJob) -> None:
        self._target = target
        self._rng = random.Random(len(job["case"]))  # It picks the keys that stand for a table.
        self._case = job["case"]
        self._lines = set(target.config["lines"])
        self._aims = set(job.get("aims", ()))
        self._counts: dict[tuple[int, int, int], int] = {}
        self._aimed_rows: list[_Operands] = []
        self._own_rows: list[_Operands] = []
        self._other_rows: list[_Operands] = []
        self._rows = self._own_rows
        self._types: dict[type, object] = {}
        self._functions: dict[CodeType, dict[str, object]] = {}

    def add_call(self, frame: FrameType) -> None:
        """Notes a function that runs, and the words that the version's own code hands to it."""
        self._functions[frame.f_code] = frame.f_globals
        caller, config = frame.f_back, self._target.config
        if (
            caller
            and caller.f_code.co_filename == config["file"]
            and caller.f_lineno in self._lines
        ):
            self._lines.remove(caller.f_lineno)
            words = islice(_words_in(tuple(frame.f_locals.values())), 2 * _MOST_KEYS)
            rows = self._aimed_rows if caller.f_lineno in self._aims else self._own_rows
            rows += [("constant", None, word) for word in words]

    def callees(self) -> list[tuple[str, int]]:
        """Lists the functions that ran in the project's files."""
        places = ((code.co_filename, code.co_firstlineno) for code in self._functions)
        return [(file, line) for file, line in places if not is_test_file(file)]

    def add(self, slot: int, use: str, first: Any, second: Any) -> None:
        """Logs a pair of operands. `use` is the hook's word for the operation."""
        aim = self._aim_under_way()
        # One line of a lexer may try all its patterns.
        key = (slot, aim, id(first) if isinstance(first, re.Pattern) else 0)
        self._counts[key] = count = self._counts.get(key, 0) + 1
        unaimed = self._own_rows if slot < SLOTS_OF_A_FILE else self._other_rows
        self._rows = self._aimed_rows if aim else unaimed
        if count > _MOST_OF_A_SLOT or len(self._rows) > _MOST_OPERANDS:
            return
        if use == "compare":
            self._rows.append(("equal", first, second))
        elif use == "type":
            kinds = second if type(second) is tuple else getattr(second, "__args__", (second,))
            self._types.update((kind, first) for kind in kinds if isinstance(kind, type))
        elif use == "number":
            self._rows += [("pattern", second, _NUMERAL)] * isinstance(second, str)
        elif use == "in":
            self._add_lookup(second, first)
        elif isinstance(first, re.Pattern) or use == "pattern":
            self._rows.append(("pattern", second, _source_of(first)))
        else:
            self._add_lookup(first, second)

    def _aim_under_way(self) -> int:
        """Returns the aimed line that is being run, or has made one of the last few calls, or 0."""
        frame: FrameType | None = sys._getframe(3) if self._aims else None
        for _ in range(_DEEPEST_CALL):
            if frame is None:
                break
            if (
                frame.f_code.co_filename == self._target.config["file"]
                and frame.f_lineno in self._aims
            ):
                return frame.f_lineno
            frame = frame.f_back
        return 0

    def _add_lookup(self, holder: object, key: object) -> None:
        if isinstance(holder, _TEXTS):
            parts = key if type(key) is tuple else (key,)
            self._rows += [("part", holder, part) for part in parts if isinstance(part, _TEXTS)]
            letters = [holder[at : at + 1] for at in range(min(len(holder), _MOST_READ))]
            self._rows.append(("member", key, self._some(letters)))
        elif (keys := _keys_of(holder)) is not None:
            self._rows.append(("member", key, self._some(keys)))
            if len(keys) <= _MOST_KEYS:
                self._rows.append(("key", key, tuple(keys)))
            elif len(keys) <= _MOST_CHOICES and type(key) is str and self._is_given(key):
                self._rows.append(("choices", key, (*filter(_is_name, keys),)))

    def _is_given(self, text: str) -> bool:
        return _is_name(text) and text.encode() in self._case

    def _some(self, keys: Sequence[object]) -> tuple[object, ...]:
        return tuple(self._rng.sample(keys, min(len(keys), _MOST_KEYS)))

    def _constants(self) -> list[_Operands]:
        """Lists the constants, tables and patterns that the functions which ran refer to."""
        found: list[_Operands] = []
        for ran, scope in self._functions.items():
            if not (code := self._target.unhooked(ran)):
                continue
            named = [scope[name] for name in sorted(names_used(code)) if name in scope]
            for value in (*_constants_of(code), *named):
                value = value.__self__ if isinstance(value, BuiltinMethodType) else value
                if isinstance(value, re.Pattern):
                    found.append(("pattern", None, _source_of(value)))
                    continue
                keys = self._some(_keys_of(value) or [value])
                words = (k for k in keys if type(k) is int or (type(k) in _TEXTS and _is_word(k)))
                found += [("constant", None, word) for word in words]
        return found[:_MOST_CONSTANTS]

    def _examples(self, kind: type, value: object) -> list[object]:
        """Makes objects of a type that the code asked about, from the value that it was given."""
        makers: list[Callable[[], object]] = [lambda: value_for(kind, self._rng, {}, 1), kind]
        is_data = type(value) in (*PLAIN, list, tuple, dict) and not isinstance(value, int)
        if is_data or type(value) is FunctionType:
            makers.insert(0, lambda: kind(value))
        for make in makers:
            with contextlib.suppress(Exception):
                return [make()]
        return []

    def packed(self) -> PackedTable:
        self._target.use_hooks(False)
        blocked, rows = self._target.effects.blocked, []
        for use, first, second in (
            *self._aimed_rows,
            *self._own_rows,
            *self._other_rows,
            *self._constants(),
        ):
            longest = _LONGEST_PATTERN if use == "pattern" else _LONGEST_TEXT
            most = _MOST_CHOICES if use == "choices" else _MOST_KEYS
            rows.append((use, self._kept(first, _LONGEST_TEXT), self._kept(second, longest, most)))
        with contextlib.suppress(Blocked):
            for kind, value in self._types.items():
                examples = (
                    e for e in self._examples(kind, value) if can_copy(self._target.names, e)
                )
                rows += [("type", None, each) for each in examples]
        self._target.effects.blocked = blocked  # What a constructor tried, the call did not.
        capture = ArgumentCapture(self._target.names, may_drain=True)
        aimed = len(self._aimed_rows)
        links = [
            capture.append(capture.row("operands", use, None, pair, at < aimed))
            for at, (use, *pair) in enumerate(rows)
        ]
        return table.dumps(capture.table(("list", None, None, [*links], None)))

    def _kept(self, value: Any, longest: int, most: int = _MOST_KEYS) -> object:
        """Returns the value if an input can take it, and None if not."""
        kind, names = type(value), self._target.names
        if kind is tuple:
            return tuple(self._kept(each, longest) for each in value[:most])
        if isinstance(value, str) and not hasattr(kind, "_member_map_"):
            value = str.__str__(value) if kind is str else "".join(str.__iter__(value))
            return value if len(value) <= longest and not _is_from_environment(value) else None
        if kind in PLAIN or is_rich_atom(value):
            return None if kind is bytes and len(value) > longest else value
        is_member = hasattr(kind, "_member_map_") and names.of_definition(kind)
        return value if is_member or names.of_singleton(value) else None


def _constants_of(code: CodeType) -> Iterator[object]:
    for each in code.co_consts:
        yield from _constants_of(each) if type(each) is CodeType else [each]


def _keys_of(holder: Any) -> list[object] | None:
    base: Any = classes.container_of(type(holder))
    if base is None and type(holder) not in (range, MappingProxyType, type({}.keys())):
        return None
    return list(islice(base.__iter__(holder) if base else holder, _MOST_READ))


def _source_of(pattern: Any) -> object:
    if not isinstance(pattern, re.Pattern):
        return pattern
    is_verbose = pattern.flags & re.VERBOSE and isinstance(pattern.pattern, str)
    return "(?x)" + pattern.pattern if is_verbose else pattern.pattern


def _words_in(value: object, depth: int = 3) -> Iterator[object]:
    if type(value) in _TEXTS and _is_word(value):
        yield value
    for each in (_keys_of(value) or ()) if depth and type(value) in _TABLES else ():
        yield from _words_in(each, depth - 1)


def _is_word(text: Any) -> bool:
    return len(text) <= 40 and len(text.split()) < 3


def _is_name(value: object) -> bool:
    return type(value) is str and bool(re.fullmatch(r"[\w.-]{2,40}", value))


def _is_from_environment(text: str) -> bool:
    """Whether the text may hold a setting of the user's, which no input may show."""
    values = os.environ.values()
    return len(text) >= _SHORTEST_SECRET and any(
        text in each or (len(each) >= _SHORTEST_SECRET and each in text) for each in values
    )
