"""The flat form of an object graph, in which cases and outcomes travel.

A table is a list of rows `(kind, tag, keys, items, extra)`, and row 0 is the root. Keys, items
and extra are atoms, or links `(row,)`. No atom is a tuple, so the two cannot be confused.

Pickle alone would not do, since a pickle cannot be varied and fails on too much. The kinds are:

- `case`: its items are steps, and its tag is how many items to read from an endless result.
- `step`: a `StepTag` and the named arguments. `extra` has the globals that the tests had changed.
- `made`: an earlier step's result or a part of it, by that step's number.
- `list`, `dict`, `set` and the like: the entries, with a subclass's module and name as the tag.
- `object`: an `ObjectTag` and the attributes. `ref`: a `RefTag`.
- `history`: a class, the call of its constructor, and the list of later calls.
- `outcome`: the results, the arguments afterwards, the changed state, and the effects.
"""

from __future__ import annotations

import io
import pickle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

Tag: TypeAlias = "Any"
"""What a row needs besides its contents, such as its class. The row's kind sets its form."""
Link = tuple[int]
Row = tuple[str, Tag, "list[object] | None", list[object], object]
Table = list[Row]
PackedTable = bytes
"""A table as `dumps` gives it. In JSON it is the list of its rows."""

LOCALS = ".<locals>."
"""What stands between a test and a class that it defines, in the name of that class."""
TABLE_MARK = "table "
"""Starts the name under which a step's globals hold the rows of a database's table."""
ENVIRONMENT_MARKS = ("os.environ[", "process.env.")
"""Start the names under which a step's globals hold an environment variable."""
DAYS_LATER = "days_since_import"
"""The name under which a step's globals say how far the clock is moved on."""
PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_RICH = {
    "datetime": ("date", "datetime", "time", "timedelta"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "uuid": ("UUID",),
    "pathlib": ("PosixPath", "PurePosixPath"),
}


def is_rich_atom(value: object) -> bool:
    """Whether the value is an immutable one of the standard library that pickles by itself."""
    kind = type(value)
    if kind.__name__ not in _RICH.get(str(kind.__module__).partition(".")[0], ()):
        return False
    return type(getattr(value, "tzinfo", None)).__module__ in ("builtins", "datetime")


def dumps(table: Table) -> PackedTable:
    """Packs a table. Equal tables give equal bytes, and equal atoms load as distinct objects."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, 4)
    pickler.fast = True
    pickler.dump(table)
    return buffer.getvalue()


def loads(data: PackedTable) -> Table:
    table: Table = pickle.loads(data)
    return table
