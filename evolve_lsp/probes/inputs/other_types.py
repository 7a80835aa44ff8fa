"""Values of a type that no test gives, and what the source says of whether they can occur."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ..protocol.table import ENVIRONMENT_MARKS
from ..values import dialect, nodes
from ..values.compare import key_of
from ..values.nodes import Node, kind_of
from . import arrays
from .domain import Domain
from .hints import INTERRUPTION
from .places import CasePlace
from .sequences import INSTANCES
from .value_types import type_class

_ABSENT = Node("absent")
_NESTED = re.compile(r"nested|json|yaml", re.IGNORECASE)
_LAZY = re.compile(r"itera(ble|tor)|generator", re.IGNORECASE)
_CONTAINERS = ("list", "dict")
_TABLES = ("frame", "series")
_NAMED_PAIR = ("urllib.parse", "DefragResult", "record frozen"), ("url", "fragment")
_SUBCLASSES = {"OrderedDict": "dict", "DefragResult": "tuple"}
_STEP_DOWN = re.compile(r"[.\[{]")


class OfferedValue(NamedTuple):
    value: object
    is_likely: bool
    """Whether a caller might give it, so that a difference on it is worth stating."""
    is_foreseen: bool
    """Whether the source or its documentation says that it occurs, with no branch for it."""
    is_asked_for: bool
    """Whether some code that the target runs tests for its type."""

    def put(self, place: CasePlace) -> None:
        if self.value is _ABSENT:
            place.holder.select([at for at in range(len(place.slots)) if at != place.at])
        else:
            place.put(nodes.copy(self.value))


def is_replaceable(place: CasePlace) -> bool:
    is_plumbing = kind_of(place.value) in ("made", "history", "call", "live")
    is_inner = place.holder.kind in ("history", "file", "stream", "bigint", *arrays.ARRAY_KINDS)
    is_subject = place.column in ("self", "cls", "this")
    is_text_only = place.column.startswith(ENVIRONMENT_MARKS)
    return not (place.is_sealed or is_plumbing or is_inner or is_subject or is_text_only)


def offers(
    place: CasePlace, domain: Domain, learned: Collection[object]
) -> dict[str, OfferedValue]:
    """Lists values for the place, the likeliest first. The code has asked about `learned`."""
    is_entry = place.holder.kind != "step" and not place.is_label
    is_untyped = domain.types.is_untyped(place.column)
    found = [(each, True) for each in dialect.current().absent]
    asked = {type_class(each): each for each in learned}
    found += [(each, False) for each in learned]
    if "list" in asked and type(place.value) in (int, str):  # One value or a list of such.
        found += [(Node("list", None, None, [place.value]), False)]
    found += [(each, True) for each in _of_subclass(place.value, asked.values())]
    found += [(Node("failing", "ValueError"), False)] * (type_class(place.value) == "callable")
    found += [(each, True) for each in _relatives(place, domain)]
    if domain.hints.tries_other_types or is_untyped:
        entry = place.value if type(place.value) in (int, str) else 1
        callbacks = list(plain_functions()) if is_untyped else []
        found += [(each, is_untyped) for each in (2, *callbacks, "x")]
        found += [(Node("list", None, None, [entry]), is_entry), (True, False), (1.5, False)]
        found += [(Node("dict", None, ["x"], [entry]), False)]
    named = [(_name(value), value, is_likely) for value, is_likely in found]
    if not dialect.current().has_one_array_type:
        named += [(f"its {_name(each)}", each, False) for each in _conversions(place)]
    return {
        name: OfferedValue(value, is_likely, _is_foreseen(place, domain, value), name in asked)
        for name, value, is_likely in named
        if _is_news(place, domain, value)
    }


def _of_subclass(value: object, asked: Iterable[object]) -> Iterator[Node]:
    """Yields the same items in a subclass, which a test of type lets through as well."""
    if type(value) is not Node or value.tag or value.kind not in map(kind_of, asked):
        return
    if value.kind == "dict":
        yield Node("dict", ("collections", "OrderedDict"), value.keys, value.items)
    elif value.kind == "tuple" and value.items:
        tag, fields = _NAMED_PAIR
        yield Node("object", tag, [*fields], (value.items * 2)[:2])


def _conversions(place: CasePlace) -> Iterator[object]:
    """Yields the same data in the other forms that functions often take as well."""
    value, kinds = place.value, ("list", "tuple")
    if place.holder.kind not in ("step", "call"):
        return
    if type(value) is Node and value.kind == "dict":
        pairs = (Node("tuple", None, None, pair) for pair in zip(value.names, value.items))
        yield Node("list", None, None, pairs)
    elif type(value) is Node and value.kind in nodes.SEQUENCES:
        yield from value.items[:1]
        rows = [each.items for each in value.items if type(each) is Node and each.kind in kinds]
        if rows and all(len(row) == 2 and type(row[0]) is not Node for row in rows):
            yield Node("dict", None, [row[0] for row in rows], [row[1] for row in rows])
    elif type(value) is not Node and value is not None:
        yield from (Node(kind, None, None, [value, value]) for kind in kinds)
        yield value.encode(errors="replace") if type(value) is str else str(value)
    yield from (each for each in place.holder.items[:1] if kind_of(each) in INSTANCES)


def plain_functions() -> Iterator[Node]:
    return (Node(kind, tag, keys) for kind, tag, keys in dialect.current().callbacks)


def _name(value: object) -> str:
    is_one_of_many = kind_of(value) in ("ref", "function", "failing")
    return key_of(value) if is_one_of_many else type_class(value)


def _is_news(place: CasePlace, domain: Domain, value: object) -> bool:
    if place.is_label and kind_of(value) in (*_CONTAINERS, "absent"):
        return False
    is_one_of_many = kind_of(value) in ("ref", "function", *_TABLES)
    return is_one_of_many or not domain.types.holds(place.column, value)


def _relatives(place: CasePlace, domain: Domain) -> Iterator[object]:
    """Yields values that callers use in the place of this one."""
    value, kind, current = place.value, kind_of(place.value), dialect.current()
    if type_class(value) == "callable":
        yield from (Node("failing", name) for name in domain.hints.caught)
        # A mock stands for a collaborator, whose answers have a form that no plain function keeps.
        yield from plain_functions() if kind != "mock" else ()
    elif kind == "array":
        yield from arrays.narrower(place.node)
    elif kind in _TABLES:
        yield arrays.filtered(place.node)
    elif type(value) is float or (type(value) is int and current.has_one_number_type):
        yield from (float("nan"), float("inf"), value + 0.125)
    elif place.is_collection and kind in nodes.SEQUENCES and place.holder.kind in ("step", "call"):
        yield from (Node(each, None, None, place.node.items) for each in current.sequences)
        yield from arrays.made_of(place.node) if place.column in domain.hints.arrays else ()
    elif (
        kind == "tuple" and not place.node.tag and len(set(map(type_class, place.node.items))) == 1
    ):
        items = place.node.items
        yield from (Node("tuple", None, None, each) for each in (items[:-1], items + items[-1:]))
    if place.holder.kind == "dict" and not place.column.endswith(("[]", "{}")):
        yield _ABSENT


def _is_foreseen(place: CasePlace, domain: Domain, value: object) -> bool:
    hints, column, name = domain.hints, place.column, type_class(value)
    parameter = _STEP_DOWN.split(column)[0]
    about = " ".join(re.findall(rf"\b{re.escape(parameter)}\b[^.]{{0,80}}", hints.docstring))
    if place.holder.kind == "reduced" and place.holder.tag == "slice":
        return value is None or type(value) is int
    if value is _ABSENT:
        return place.holder.names[place.at] in hints.gets
    if type(value) is Node and value.kind == "failing":
        return bool(value.tag == INTERRUPTION)
    if name in _SUBCLASSES:
        # What a private function's callers pass it is tried through those callers.
        return _SUBCLASSES[name] in hints.subclassed and not hints.is_private
    if name == "iterator":
        return column in hints.iterables or (
            column == parameter and bool(_LAZY.search(column + about))
        )
    if name == "NaN":
        is_in_table = any(kind_of(each) in _TABLES for each in domain.pools.get(parameter, ()))
        return is_in_table or bool(re.search(r"\bnans?\b", hints.docstring, re.IGNORECASE))
    if kind_of(value) == "array":
        dtype = name.rpartition(" ")[2]
        is_named = re.search(rf"\b{dtype}\b|\b{dtype.removeprefix('uint')}.bit", hints.docstring)
        is_converted = column in hints.arrays and dtype.endswith("64")
        return bool(is_named) or is_converted or (hints.widens and dtype == "uint8")
    if name in _CONTAINERS and place.holder.kind in _CONTAINERS:
        is_entry = not _STEP_DOWN.search(column[len(parameter) + 1 :])
        is_flat = is_entry and not domain.types.has_any(column, _CONTAINERS)
        says_nested = _NESTED.search(about) or (_NESTED.search(hints.docstring) and not about)
        return is_flat and (parameter in hints.deep_copied or bool(says_nested))
    return kind_of(value) in _TABLES
