"""The types of which the project gives evidence, column by column."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ..values import dialect
from ..values.nodes import Node, kind_of, type_of
from ..values.render import show, type_name
from .places import CasePlace

_CALLBACKS = ("function", "reference", "mock")
_ANY_TUPLE = "tuple"


def type_class(value: object) -> str:
    """Names the value's type, as finely as code commonly tells types apart."""
    if type(value) is float and not math.isfinite(value):
        return "NaN" if value != value else "infinite"
    if type(value) is Node and value.kind == "tuple" and not value.tag:
        return f"tuple of {len(value.items)}"
    # A history may hold a call of any method.
    name = "call" if kind_of(value) == "call" else type_of(value)
    return "callable" if name in _CALLBACKS else name


class ColumnTypes:
    """A column that has never been seen allows anything, since its holder is then the departure."""

    def __init__(self, unfilled: Iterable[str]) -> None:
        self.unfilled = set(unfilled)
        """The optional parameters of which nothing shows that a caller fills them."""
        self._types: dict[str, set[str]] = {}
        self._required: dict[str, list[object]] = {}
        """The keys that all of a column's records have."""

    def add(self, place: CasePlace) -> bool:
        """Takes the value as evidence, and returns whether its type is new to the column."""
        value, known = place.value, self._types.setdefault(place.column, set())
        name = type_class(value)
        is_new = name not in known
        known.add(name)
        if name == "float" and dialect.current().has_one_number_type:
            known.add("int")
        lengths = sum(each.startswith("tuple of") for each in known) if is_new else 0
        if name.startswith("tuple of") and (place.is_collection or lengths > 1):
            known.add(_ANY_TUPLE)
        if type(value) is Node and value.kind == "dict":
            own = [] if place.is_collection else value.names
            required = self._required.get(place.column, own)
            self._required[place.column] = [key for key in required if key in value.names]
        return is_new

    def open(self, column: str) -> None:
        """Notes a column that the code reads, and of whose type there is no evidence yet."""
        self._types.setdefault(column, set())

    def is_known(self, column: str) -> bool:
        return column in self._types

    def is_untyped(self, column: str) -> bool:
        return self._types.get(column, set()) <= {"NoneType", "ellipsis"}

    def is_mixed(self, column: str) -> bool:
        return len(self._types.get(column, ())) > 1

    def has_any(self, column: str, names: Iterable[str]) -> bool:
        return not self._types.get(column, set()).isdisjoint(names)

    def has_any_length(self, place: CasePlace) -> bool:
        is_tuple = type(place.value) is Node and place.node.kind == "tuple"
        return is_tuple and _ANY_TUPLE in self._types.get(place.column, ())

    def holds(self, column: str, value: object) -> bool:
        known, name = self._types.get(column), type_class(value)
        return (
            known is None or name in known or (_ANY_TUPLE in known and name.startswith("tuple of"))
        )

    def departure(self, place: CasePlace) -> str | None:
        """Says how the value lacks evidence, in words that follow "when"."""
        column, value = place.column, place.value
        name = column.replace("__init__.", "")
        if column in self.unfilled:
            return f"`{name}` is given, which no caller or test does"
        if not self.holds(column, value):
            return f"`{name}` {self._described(column, value)}"
        if type(value) is Node and value.kind == "dict":
            missing = [key for key in self._required.get(column, ()) if key not in value.names]
            return f"`{name}` has no {show(missing[0])}" if missing else None
        return None

    def _described(self, column: str, value: object) -> str:
        name = type_class(value)
        if name == "float" and dialect.current().has_one_number_type and self.holds(column, 1):
            return "is not a whole number"
        if value is None or value is ... or name in ("NaN", "infinite"):
            return f"is {show(value)}"
        name = name if name.startswith("tuple of") else type_name(value)
        name = {"failing": "function that raises", "reference": "function"}.get(name, name)
        return f"is {'an' if name[0] in 'aeiou' else 'a'} {name}"
