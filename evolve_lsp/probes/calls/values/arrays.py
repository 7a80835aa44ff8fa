"""NumPy and pandas values, as lists that can be varied and compared like any others."""

from __future__ import annotations

import sys
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .capture import Capture
    from .table import Row

_LISTABLE = "biufcUSO"


def describe(capture: Capture, value: Any) -> Row | None:
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    kind = type(value)
    if numpy and issubclass(kind, numpy.generic) and value.dtype.kind in _LISTABLE:
        return capture.row("scalar", _dtype(value), None, [value.item()])
    if numpy and kind is numpy.ndarray and value.dtype.kind in _LISTABLE:
        # A view of an argument is an alias of it, and an empty list has lost its shape.
        base = value.base if value.base is not None and capture.has(value.base) else None
        tag = (_dtype(value), None if value.size else value.shape)
        return capture.row("array", tag, None, [value.tolist()], base)
    if pandas and kind is pandas.Series:
        labels = {"name": value.name, **_index(value.index)}
        return capture.row(
            "series", str(value.dtype), None, [value.tolist()], tuple(labels.items())
        )
    if pandas and kind is pandas.DataFrame:
        columns = [column for _, column in value.items()]
        dtypes = tuple(str(column.dtype) for column in columns)
        lists = [column.tolist() for column in columns]
        return capture.row(
            "frame", dtypes, value.columns, lists, tuple(_index(value.index).items())
        )
    return None


def _dtype(value: Any) -> str:
    # The width of a string type follows from the strings.
    return str(value.dtype.kind if value.dtype.kind in "US" else value.dtype)


def _index(index: Any) -> dict[str, Any]:
    labels = index.tolist()
    is_default = labels == list(range(len(labels)))
    return {"index": None if is_default else labels, "names": tuple(index.names)}


def build(kind: str, tag: Any, keys: Any, items: list[Any], extra: Any) -> Any:
    numpy = import_module("numpy")
    if kind == "scalar":
        return numpy.array(items[0], dtype=tag)[()]
    if kind == "array":
        array = numpy.array(items[0], dtype=tag[0])
        return array if array.size or tag[1] is None else array.reshape(tag[1])
    pandas, labels = import_module("pandas"), dict(extra)
    if kind == "series":
        made = pandas.Series(items[0], dtype=tag, name=labels["name"])
    else:
        if len(set(map(len, items))) > 1:
            raise ValueError("columns of different lengths")
        columns = (pandas.Series(column, dtype=dtype) for column, dtype in zip(items, tag))
        made = pandas.DataFrame(dict(zip(keys, columns)))
    if labels["index"] is not None:
        made.index = pandas.Index(labels["index"])
    made.index.names = labels["names"]
    return made
