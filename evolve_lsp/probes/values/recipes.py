"""Reads a value that travels by its pickle recipe as the call that a person would write."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress
from typing import Any, NamedTuple

from .nodes import Node, kind_of, walk

_UNITS = {7: "s", 8: "ms", 9: "us", 10: "ns"}
"""The units of time, by the numbers that NumPy and pandas give them."""
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EPOCH = datetime.datetime(1970, 1, 1)
_PATTERN_FLAGS = {"a": re.A, "i": re.I, "m": re.M, "s": re.S, "x": re.X}


class Construction(NamedTuple):
    module: str
    name: str
    """The callee, which starts with its module if it is usually written so."""
    positional: list[object]
    named: dict[str, object]
    is_whole: bool = True
    """Whether the call alone makes the value. If not, `named` is state that is set afterwards."""


def is_plain_call(node: Node) -> bool:
    """Whether the recipe only calls the value's class, with arguments that a person would write."""
    make, given, *rest = node.items
    is_class = type(make) is Node and make.kind == "ref" and make.ref.path == node.tag
    is_written = type(given) is Node and bytes not in map(type, given.items)
    return is_class and is_written and not any(rest)


def construction(node: Node) -> Construction:
    make, given, state, items, pairs = (*node.items, None, None, None)[:5]
    arguments = given.items if type(given) is Node else []
    # A library may change its recipe, which is then read as any other.
    with suppress(ValueError, TypeError, LookupError, OverflowError, AttributeError):
        if known := _known(node.tag, arguments):
            return known
    if type(make) is Node and make.kind == "ref" and make.ref.path == "__newobj__":
        make, *arguments = arguments
    is_named = type(make) is Node and make.kind == "ref"
    module, name = make.ref[:2] if type(make) is Node and is_named else ("", node.tag)
    rest = [each for each in (state, items, pairs) if each is not None]
    if is_named and not rest and name.rpartition(".")[2] == node.tag:
        return Construction(module, name, arguments, {})
    if type(state) is Node and state.keys and all(type(key) is str for key in state.keys):
        return Construction("", node.tag, [], dict(zip(state.names, state.items)), False)
    data = [each for each in (*arguments, *rest) if kind_of(each) != "ref"]
    return Construction("", node.tag, data or arguments, {}, False)


def _known(kind: str, arguments: list[Any]) -> Construction | None:
    if kind in ("datetime", "time"):
        return _moment(kind, *arguments)
    if kind == "ZoneInfo":
        return Construction("zoneinfo", kind, arguments[:1], {})
    if kind == "Pattern":
        return _pattern(*arguments)
    if kind == "Timestamp":
        return _timestamp(*arguments)
    if kind == "Timedelta":
        return Construction("pandas", kind, arguments[:1], {"unit": _UNITS[arguments[1]]})
    if kind == "NaTType":
        return Construction("pandas", "Timestamp", ["NaT"], {})
    if kind in ("datetime64", "timedelta64"):
        dtype, data = arguments
        [unit] = (each for node in walk(dtype) for each in node.items if type(each) is bytes)
        count = int.from_bytes(data, "little", signed=True)
        return Construction("numpy", f"numpy.{kind}", [count, unit.decode()], {})
    return None


def _moment(kind: str, data: bytes, zone: object = None) -> Construction:
    plain = getattr(datetime, kind)(data)
    day = [plain.year, plain.month, plain.day] if kind == "datetime" else []
    seconds = [plain.second, plain.microsecond][: 2 if plain.microsecond else bool(plain.second)]
    named = {"tzinfo": zone, **({"fold": 1} if plain.fold else {})}
    fields = [*day, plain.hour, plain.minute, *seconds]
    return Construction("datetime", f"datetime.{kind}", fields, named)


def _pattern(pattern: str | bytes, flags: int) -> Construction:
    flags &= ~re.U
    letters = "".join(letter for letter, flag in _PATTERN_FLAGS.items() if flags & flag)
    if isinstance(pattern, str) and letters and not pattern.startswith("(?"):
        return Construction("re", "re.compile", [f"(?{letters}){pattern}"], {})
    return Construction("re", "re.compile", [pattern, *[int(flags)] * bool(flags)], {})


def _timestamp(count: int, _: object, zone: object, unit: int = 10) -> Construction:
    per_second = _PER_SECOND[_UNITS[unit]]
    seconds, part = divmod(count, per_second)
    text = str(_EPOCH + datetime.timedelta(seconds=seconds))
    text += f".{part * 10**9 // per_second:09}".rstrip("0") if part else ""
    if zone is None:
        return Construction("pandas", "Timestamp", [text], {})
    return Construction("pandas", "Timestamp", [f"{text}Z"], {"tz": zone})
