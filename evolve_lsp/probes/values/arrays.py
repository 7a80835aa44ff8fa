"""NumPy and pandas values, as lists that can be varied and compared like any others."""

from __future__ import annotations

import sys
from importlib import import_module

from ..protocol.table import Row, Tag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_LISTABLE = "biufcUSO"


def describe(
    value: Any, row: Callable[..., Row], is_captured: Callable[[object], bool]
) -> Row | None:
    """Describes an array through `Capture.row`. `is_captured` tells if the table has an object."""
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    kind = type(value)
    if numpy and issubclass(kind, numpy.generic) and value.dtype.kind in _LISTABLE:
        return row("scalar", _dtype(value), None, [value.item()])
    if numpy and kind is numpy.ndarray and value.dtype.kind in _LISTABLE:
        # A view of an argument is an alias of it, and an empty list has lost its shape.
        base = value.base if value.base is not None and is_captured(value.base) else None
        tag = (_dtype(value), None if value.size else value.shape)
        return row("array", tag, None, [value.tolist()], base)
    if pandas and kind is pandas.Series:
        labels = {"name": value.name, **_index(value.index)}
        return row("series", str(value.dtype), None, [value.tolist()], tuple(labels.items()))
    if pandas and kind is pandas.DataFrame:
        columns = [column for _, column in value.items()]
        dtypes = tuple(str(column.dtype) for column in columns)
        lists = [column.tolist() for column in columns]
        return row("frame", dtypes, value.columns, lists, tuple(_index(value.index).items()))
    return None


def size_of(value: Any) -> int:
    """Counts the entries of an array, a series or a frame. Any other value has none."""
    return int(value.size) if _is_array(value) else 0


def start_of(value: Any, longest: int) -> Any:
    """Keeps an array's first entries along each axis, and a frame's first rows."""
    if not _is_array(value) or max(value.shape, default=0) <= longest:
        return value
    is_labelled = hasattr(value, "iloc")
    start = value.iloc[:longest] if is_labelled else value[(slice(longest),) * value.ndim]
    return start.copy()  # A view would count as an alias of the whole.


def _is_array(value: object) -> bool:
    kind = type(value)
    is_named = kind.__name__ in ("ndarray", "Series", "DataFrame")
    return is_named and kind.__module__.startswith(("numpy", "pandas"))


def _dtype(value: Any) -> str:
    # The width of a string type follows from the strings.
    return str(value.dtype.kind if value.dtype.kind in "US" else value.dtype)


def _index(index: Any) -> dict[str, object]:
    labels = index.tolist()
    is_default = labels == list(range(len(labels)))
    return {"index": None if is_default else labels, "names": tuple(index.names)}


def build(kind: str, tag: Tag, keys: list[str], items: list[Any], extra: Any) -> object:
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
