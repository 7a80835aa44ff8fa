"""Captures arguments so that another process can build them."""

from __future__ import annotations

import marshal
import math
import os
from contextlib import suppress
from itertools import islice
from types import AsyncGeneratorType, CodeType, FunctionType, SimpleNamespace

from ..protocol.table import PLAIN, Link, Row, Table, Tag
from ..values import arrays, classes, fixtures
from ..values.capture import Capture, TooLarge
from ..values.names import NameResolver
from . import orms
from .calling import Drained, settle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
    from typing import Any

LARGEST = 400_000
_CHARACTERS = 10
"""How many characters of a long text count as one entry."""
_LONG_TEXT = 1_000
_CUTS = (2_000, 200, 20)
_MOST_DRAINED = 2_000
_VARIADIC = 0x04


class ArgumentCapture(Capture):
    def __init__(
        self, names: NameResolver, *, may_drain: bool = False, longest: int | None = None
    ) -> None:
        super().__init__(names, LARGEST)
        self.longest = longest
        """How many entries of a collection are kept, unless all are."""
        self._may_drain = may_drain
        self._temporary = os.environ.get("TMPDIR") or "\0"
        self.live: list[object] = []
        """The values that have no copy, and so can be used only in this process."""
        self.keeps_databases = False
        """Whether a temporary database stays live, so that its rows count and not its bytes."""
        self.made: Mapping[int, tuple[object, int, object]] = {}
        """The results of earlier steps by id, each with its step's number and its part."""

    def add(self, value: object) -> object:
        # The tests' temporary files are gone when they end.
        if _is_path(value) and str(value).startswith(self._temporary):
            return self._file(value) or self.append(self.uncopyable(value))
        if value is math.nan:  # A NaN equals only itself, so its identity can matter.
            return self.append(("ref", ("math", "nan", ()), None, [], None))
        if isinstance(value, (str, bytes)) and type(value) in PLAIN and len(value) > _LONG_TEXT:
            value = _start_of(value, _CHARACTERS * self.longest) if self.longest else value
            self.spend(len(value) // _CHARACTERS)
        return super().add(value)

    def row(
        self,
        kind: str,
        tag: Tag,
        keys: Iterable[object] | None = None,
        items: Iterable[object] = (),
        extra: object = None,
    ) -> Row:
        if kind in ("list", "tuple", "deque", "bytearray", "view", "set", "frozenset", "dict"):
            keys = None if keys is None else islice(keys, self.longest)
            items = islice(items, self.longest or LARGEST)
        return super().row(kind, tag, keys, items, extra)

    def _file(self, path: object) -> Link | None:
        name = str(path)
        if self.keeps_databases and name.startswith(self._temporary) and fixtures.is_database(name):
            return self.append(self.uncopyable(path))
        contents = fixtures.file_contents(name)
        if contents is None and (os.path.exists(name) or not os.path.isdir(os.path.dirname(name))):
            return None
        tag = (type(path) is str, os.path.basename(name))
        return self.append(("file", tag, None, [contents], None))

    def _argument(self, value: object) -> object:
        """Captures an argument. If it names a data file, the file's contents are captured."""
        name = str(value) if _is_path(value) else ""
        is_data = "." in name[-6:] and not name.endswith(".py") and fixtures.file_contents(name)
        return self._file(value) if is_data else self.add(value)

    def describe(self, value: object) -> Row:
        if made := self.made.get(id(value)):
            return self.row("made", made[1:])
        if fixtures.is_mock(value):
            kind, settings = fixtures.mock_settings(value)
            return self.row("mock", kind, settings, settings.values())
        if place := self.names.of_singleton(value):
            return self.row("ref", (*place, ()))
        if orms.is_tied_to_database(value):
            return self.uncopyable(value)
        if (contents := fixtures.stream_contents(value)) is not None and _is_at_start(value):
            return self.row("stream", None, None, [contents])
        if type(value) is AsyncGeneratorType and self._may_drain:
            drained = settle(value, _MOST_DRAINED)
            assert isinstance(drained, Drained)
            return self.row("iter", "async", None, drained.items)
        value = arrays.start_of(value, self.longest) if self.longest else value
        if arrays.size_of(value) > LARGEST:
            raise TooLarge  # Listing its entries first could take gigabytes.
        return super().describe(value)

    def class_name(self, kind: type) -> tuple[str, str]:
        """Names a class. One that cannot be imported stays live, but its objects are copied."""
        place = self.names.of_definition(kind)
        if place is None and not any(each is kind for each in self.live):
            self.live.append(kind)
        return place or ("", kind.__qualname__)

    def iterator(self, value: Iterator[object]) -> Row | None:
        if classes.is_pure_python(type(value)):
            return None
        if self._may_drain:
            return self.row("iter", None, None, islice(value, _MOST_DRAINED))
        return self.uncopyable(value)

    def function(self, value: FunctionType) -> Row:
        used = sorted(names_used(value.__code__) & value.__globals__.keys())
        tag = (value.__name__, value.__module__, marshal.dumps(value.__code__))
        rest = (value.__defaults__, value.__kwdefaults__, value.__closure__)
        return self.row("function", tag, used, [value.__globals__[name] for name in used], rest)

    def uncopyable(self, value: object) -> Row:
        self.live.append(value)
        return self.row("live", (len(self.live) - 1, type(value).__name__))

    def call(
        self,
        tag: tuple[str, str, int],
        function: object,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        scope: Mapping[str, object] | None = None,
    ) -> Table:
        """Captures a case of one step. `tag` is how it calls, what, and the step's number."""
        how, name, number = tag
        subject = ["function"] * (how == "result")
        keys = [*subject, *parameter_names(function, len(args) - len(subject)), *kwargs]
        values = [*args, *kwargs.values()]
        extra = SimpleNamespace(**scope) if scope else None
        items = list(map(self._argument, values))
        step: Row = ("step", (how, name, len(args), number), [*keys], items, self.add(extra))
        return self.table(("case", None, None, [self.append(step)], None))


def fitted(
    names: NameResolver, capturing: Callable[[ArgumentCapture], bytes]
) -> tuple[ArgumentCapture, bytes]:
    """Captures a call whole if it fits, and otherwise with ever shorter collections and texts."""
    for longest in (None, *_CUTS):
        capture = ArgumentCapture(names, longest=longest)
        with suppress(TooLarge):
            return capture, capturing(capture)
    raise TooLarge


def _start_of(text: Any, length: int) -> Any:
    """Cuts a text after a whole line, if it has lines."""
    if len(text) <= length:
        return text
    return text[: text.rfind("\n" if type(text) is str else b"\n", 0, length) + 1 or length]


def can_copy(names: NameResolver, value: object) -> bool:
    capture = ArgumentCapture(names)
    try:
        capture.table(capture.row("list", None, None, [value]))
    except TooLarge:
        return False
    return not capture.live


def _is_path(value: object) -> bool:
    kind = type(value)
    return kind is str or (kind not in PLAIN and kind.__name__ == "PosixPath")


def _is_at_start(stream: Any) -> bool:
    try:
        return bool(stream.tell() == 0)
    except OSError:
        return False


def is_drainable(value: object) -> bool:
    return classes.is_iterator(type(value)) or type(value) is AsyncGeneratorType


def names_used(code: CodeType) -> set[str]:
    inner = (names_used(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def plain_function(callee: Any) -> tuple[FunctionType | None, int]:
    """Returns the function that a call reaches, and how many arguments are filled in for it."""
    is_class = isinstance(callee, type)
    filled = int(is_class or hasattr(callee, "__func__"))
    callee = callee.__init__ if is_class else getattr(callee, "__func__", callee)
    while hasattr(callee, "__wrapped__"):
        callee = callee.__wrapped__
    return (callee if type(callee) is FunctionType else None), filled


def parameter_names(callee: object, count: int) -> list[str]:
    """Names the first `count` positional arguments. All that `*args` takes share one name."""
    function, filled = plain_function(callee)
    if function is None:
        return [f"argument{at}" for at in range(count)]
    code = function.__code__
    names = list(code.co_varnames[filled : code.co_argcount])
    is_variadic = code.co_flags & _VARIADIC
    rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if is_variadic else "extra"
    return (names + [rest] * count)[:count]
