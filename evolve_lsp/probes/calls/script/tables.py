"""Tables as JSON, which is how Node reads and writes them.

A link is `[row]`, and an atom that JSON lacks is `[kind, text]`.
"""

from __future__ import annotations

import datetime
import math
from typing import Any

from ..values import table

UNDEFINED, HOLE = ..., NotImplemented
_EPOCH = datetime.datetime(1970, 1, 1)
_MILLISECOND = datetime.timedelta(milliseconds=1)
_AS_THEY_ARE = frozenset({type(None), bool, int, str})
_READERS: dict[str, Any] = {
    "undefined": lambda _: UNDEFINED,
    "hole": lambda _: HOLE,
    "number": float,
    "digits": lambda text: int(text, 16),
    "date": lambda time: _EPOCH + time * _MILLISECOND,
    "bytes": lambda text: text.encode("latin-1"),
}


def from_json(rows: list[Any]) -> bytes:
    def read(values: list[Any]) -> list[Any]:
        return [_read(each) if type(each) is list else each for each in values]

    return table.dumps(
        [
            (kind, _frozen(tag), keys and read(keys), read(items), read([extra])[0])
            for kind, tag, keys, items, extra in rows
        ]
    )


def _read(value: list[Any]) -> Any:
    return (value[0],) if len(value) == 1 else _READERS[value[0]](value[1])


def _frozen(tag: Any) -> Any:
    return tuple(map(_frozen, tag)) if type(tag) is list else tag


def to_json(data: bytes) -> list[Any]:
    def written(values: list[Any]) -> list[Any]:
        return [each if type(each) in _AS_THEY_ARE else _written(each) for each in values]

    return [
        (kind, tag, None, [["digits", f"{items[0]:x}"]], None)
        if kind == "bigint" and type(items[0]) is int
        else (kind, tag, keys and written(keys), written(items), written([extra])[0])
        for kind, tag, keys, items, extra in table.loads(data)
    ]


def _written(value: Any) -> Any:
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
