"""Messages as lines of JSON, which is how Node reads and writes them.

A table is the list of its rows. A link is `[row]`, and an atom that JSON lacks is `[kind, text]`.
"""

from __future__ import annotations

import datetime
import json
import math
from functools import lru_cache
from typing import Any

from ...protocol import table
from ...protocol.table import PackedTable

UNDEFINED, HOLE = ..., NotImplemented
_EPOCH = datetime.datetime(1970, 1, 1)
_MILLISECOND = datetime.timedelta(milliseconds=1)
_AS_THEY_ARE = frozenset({type(None), bool, int, str})


def encode(message: object) -> bytes:
    return json.dumps(message, default=_as_list).encode() + b"\n"


def decode(line: bytes) -> Any:
    return json.loads(line, object_hook=_as_declared)


def _as_declared(message: dict[str, Any]) -> dict[str, object]:
    """Converts the fields that the protocol declares as tables or as sets."""
    for name in ("case", "outcome", "operands"):
        if type(message.get(name)) is list:
            message[name] = _packed(message[name])
    if type(message.get("calls")) is list:
        message["calls"] = list(map(_packed, message["calls"]))
    for name in ("sites", "features", "classes"):
        if type(message.get(name)) is list:
            message[name] = set(message[name])
    return message


def _packed(rows: table.Table) -> PackedTable:
    def read(values: list[object]) -> list[object]:
        if list not in map(type, values):
            return values
        return [_read(*each) if type(each) is list else each for each in values]

    converted: table.Table = [
        (kind, _frozen(tag), keys and read(keys), read(items), read([extra])[0])
        for kind, tag, keys, items, extra in rows
    ]
    return table.dumps(converted)


def _read(kind: str | int, text: str | float | None = None) -> object:
    if isinstance(kind, int):
        return (kind,)
    if text is None:
        return UNDEFINED if kind == "undefined" else HOLE
    if not isinstance(text, str):
        return _EPOCH + text * _MILLISECOND
    if kind == "bytes":
        return text.encode("latin-1")
    return int(text, 16) if kind == "digits" else float(text)


def _frozen(tag: object) -> object:
    return tuple(map(_frozen, tag)) if type(tag) is list else tag


def _as_list(value: PackedTable | set[object]) -> list[object] | table.Table:
    return list(value) if isinstance(value, set) else _json_rows(value)


@lru_cache(maxsize=1)  # A large case is sent alone, to one version after the other.
def _json_rows(data: PackedTable) -> table.Table:
    def written(values: list[object]) -> list[object]:
        if _AS_THEY_ARE.issuperset(map(type, values)):
            return values
        return [each if type(each) in _AS_THEY_ARE else _written(each) for each in values]

    return [
        (kind, tag, None, [["digits", f"{items[0]:x}"]], None)
        if kind == "bigint" and type(items[0]) is int
        else (kind, tag, keys and written(keys), written(items), written([extra])[0])
        for kind, tag, keys, items, extra in table.loads(data)
    ]


def _written(value: object) -> object:
    if type(value) is float and not math.isfinite(value):
        return ["number", number_text(value)]
    if type(value) is bytes:
        return ["bytes", value.decode("latin-1")]
    if type(value) is datetime.datetime:
        return ["date", (value - _EPOCH) // _MILLISECOND]
    if value is UNDEFINED or value is HOLE:
        return ["undefined" if value is UNDEFINED else "hole", None]
    return value


def number_text(value: float) -> str:
    return repr(value).replace("nan", "NaN").replace("inf", "Infinity").removesuffix(".0")
