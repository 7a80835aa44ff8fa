"""The flat form of an object graph.

A table is a list of rows `(kind, tag, keys, items, extra)`, and row 0 is the root. Keys, items
and extra are atoms, or links `(row,)`. No atom is a tuple, so the two cannot be confused.
"""

from __future__ import annotations

import io
import pickle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Row = tuple[str, Any, Any, list[Any], Any]
    Table = list[Row]

PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_RICH = {
    "datetime": ("date", "datetime", "time", "timedelta"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "uuid": ("UUID",),
    "pathlib": ("PosixPath", "PurePosixPath"),
}


def is_rich_atom(value: Any) -> bool:
    """Whether it is an immutable value of the standard library that pickles by itself."""
    kind = type(value)
    if kind.__name__ not in _RICH.get(str(kind.__module__).partition(".")[0], ()):
        return False
    return type(getattr(value, "tzinfo", None)).__module__ in ("builtins", "datetime")


def dumps(table: Table) -> bytes:
    """Equal tables give equal bytes, and equal atoms come back as distinct objects."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, 4)
    pickler.fast = True
    pickler.dump(table)
    return buffer.getvalue()


def loads(data: bytes) -> Table:
    table: Table = pickle.loads(data)
    return table
