"""Finds the first difference between two values: in type, content, order or aliasing."""

from __future__ import annotations

import math
import zlib
from collections.abc import Collection
from typing import Literal, NamedTuple

from . import dialect
from .nodes import SETS, Node, kind_of, type_of

RELATIVE_TOLERANCE = 1e-9
# The remarks on differences that reject nothing.
ROUNDING = "Floats differ by rounding, within 1e-9"
SIGNED_ZERO = "One gives 0 where the other gives -0"
SET_ORDER = "What comes out of a set comes in another order"
MESSAGE = "An exception's message differs"
EARLIER = "It raises earlier than the original, which raises only when iterated"
CONSUMED = "It consumes another amount of an iterator that it is given"
OVERLAP = "One awaits each call of a callback where the other has several under way"
_KEY_DEPTH, _LONGEST_KEY = 6, 300
DifferenceKind = Literal["value", "type", "order", "alias", "attribute"]
"""An `attribute` difference is an attribute that only the rewrite sets."""


KEY, EXTRA = -1, -2
"""The positions of a node's parts that are not among its items."""


class Origin(NamedTuple):
    """The part of an outcome that is compared."""

    part: Literal["result", "argument", "state", "effect"] = "result"
    step: int = 0
    at: int = 0
    """An argument's position in its step."""
    name: str = ""


class Trail(NamedTuple):
    """Two values that are held against each other, and the way to them."""

    before: object
    after: object
    origin: Origin
    above: Trail | None = None
    at: int = 0
    """The position of both values in the nodes above."""

    def below(self, before: object, after: object, at: int) -> Trail:
        return Trail(before, after, self.origin, self, at)

    def from_top(self) -> list[Trail]:
        found = [self]
        while above := found[-1].above:
            found.append(above)
        return found[::-1]


class Difference(NamedTuple):
    kind: DifferenceKind
    trail: Trail
    twin: Trail | None = None
    """The other place at which one version has the same object, if that is the difference."""

    @property
    def private(self) -> str:
        """The outermost private attribute that holds the difference, if one does."""
        way = self.trail.from_top()
        for holder, at in ((one.before, other.at) for one, other in zip(way, way[1:])):
            is_named = type(holder) is Node and holder.kind not in ("dict", "frame") and at >= 0
            name = str(holder.keys[at]) if type(holder) is Node and is_named and holder.keys else ""
            if name[:1] in ("_", "#") and name[1:]:
                return name
        return ""


_RESULT = Origin()


class Comparison:
    """Compares values. It remembers paired objects, so one instance must see a whole outcome."""

    def __init__(self, floor: float = 0.0, *, new_attributes: bool = False) -> None:
        self.floor = floor
        """The gap below which floats are equal, as cancellation leaves no relative precision."""
        self.new_attributes = new_attributes
        self.any_order = False
        self.hidden: Collection[str] = ()
        """The private attributes that are not compared."""
        self.reshaped: Collection[str] = ()
        """The classes whose objects may have other attributes in the new version."""
        self.remarks: set[str] = set()
        self._firsts: dict[int, Trail] = {}
        """The place at which each mutable node was first met."""
        self._met: set[tuple[int, int]] = set()

    def difference(
        self, before: object, after: object, origin: Origin = _RESULT
    ) -> Difference | None:
        return self._first([Trail(before, after, origin)])

    def among_items(self, trail: Trail) -> Difference | None:
        """Finds the first difference between two nodes' items, position by position."""
        old, new = trail.before, trail.after
        is_pair = type(old) is Node and type(new) is Node
        return self._first(_children(trail)[::-1]) if is_pair else None

    def _first(self, pending: list[Trail]) -> Difference | None:
        while pending:
            trail = pending.pop()
            old, new = trail.before, trail.after
            if type(old) is not Node or type(new) is not Node:
                kind = self._atoms(old, new)
            elif (id(old), id(new)) in self._met:
                continue
            else:
                self._met.add((id(old), id(new)))
                kind = _of_another_kind(old, new)
                if not kind and old.is_mutable and (twin := self._twin(trail)):
                    return Difference("alias", trail, twin)
                if not (kind := kind or self._nodes(old, new)):
                    pending += reversed(_children(trail))
            if kind:
                return Difference(kind, trail)
        return None

    def _twin(self, trail: Trail) -> Trail | None:
        """Finds where one of the two nodes was paired with another."""
        firsts = (self._firsts.setdefault(id(each), trail) for each in (trail.before, trail.after))
        return next((each for each in firsts if each is not trail), None)

    def _atoms(self, old: object, new: object) -> DifferenceKind | None:
        is_mixed = {type(old), type(new)} == {int, float} and dialect.current().has_one_number_type
        if is_mixed and isinstance(old, (int, float)) and isinstance(new, (int, float)):
            old, new = float(old), float(new)
            self.remarks.update([SIGNED_ZERO] * (old == new == 0))
        if type(old) is not type(new):
            return "type"
        if isinstance(old, complex) and isinstance(new, complex):
            return self._atoms(old.real, new.real) or self._atoms(old.imag, new.imag)
        if old == new or (old != old and new != new):
            return None
        if not (isinstance(old, float) and isinstance(new, float)):
            return "value"
        if not math.isclose(old, new, rel_tol=RELATIVE_TOLERANCE, abs_tol=self.floor):
            return "value"
        self.remarks.add(ROUNDING)
        return None

    def _nodes(self, old: Node, new: Node) -> DifferenceKind | None:
        if old.kind == "object" and self.hidden:
            for node in (old, new):
                node.select([at for at, name in enumerate(node.names) if name not in self.hidden])
        if old.kind in ("rest", "raised"):
            if old.items != new.items:
                self.remarks.add(CONSUMED if old.kind == "rest" else MESSAGE)
            return None
        if old.kind == "object" and old.keys != new.keys:
            return self._attributes(old, new)
        if old.kind == "iter" and _raises_earlier(old, new):
            self.remarks.add(EARLIER)
            old.items = old.items[: len(new.items)]
        return "value" if len(old.items) != len(new.items) else self._order(old, new)

    def _attributes(self, old: Node, new: Node) -> DifferenceKind | None:
        is_reshaped = old.class_name.rpartition(".")[2] in self.reshaped
        # A private attribute that is gone then differs like any other, so later calls judge it.
        for name in old.names if is_reshaped else ():
            if name[0] in "_#" and name not in new.names:
                new.keys, new.items = [*new.names, name], [*new.items, Node("opaque", "absent")]
        if not set(old.names) <= set(new.names):
            return "value"
        if len(new.names) > len(old.names) and not (self.new_attributes or is_reshaped):
            return "attribute"
        new.select([new.names.index(name) for name in old.names])
        return None

    def _order(self, old: Node, new: Node) -> DifferenceKind | None:
        """Lines up what may come in any order, and tells a new order from new content."""
        is_free = old.kind in SETS or self.any_order
        if old.kind not in ("dict", "list", "tuple", "deque", "iter", "view", *SETS):
            return None
        before, after = (old.keys, new.keys) if old.kind == "dict" else (old.items, new.items)
        known: dict[tuple[int, int], str] = {}
        first, second = ([key_of(e, known=known) for e in side or ()] for side in (before, after))
        if first == second:
            return None
        if not is_free:
            return "order" if sorted(first) == sorted(second) else None
        for node, keys in ((old, first), (new, second)):
            node.select(sorted(range(len(keys)), key=keys.__getitem__))
        self.remarks.add(SET_ORDER)
        return None


def _of_another_kind(old: Node, new: Node) -> DifferenceKind | None:
    if "shared" in (old.kind, new.kind) and (old.kind, old.tag) != (new.kind, new.tag):
        return "alias"
    if old.kind != new.kind or _class_of(old) != _class_of(new):
        return "value" if old.kind == new.kind == "ref" else "type"
    return None


def _children(trail: Trail) -> list[Trail]:
    old, new, found = trail.before, trail.after, []
    assert type(old) is Node and type(new) is Node
    pairs = () if old.kind in ("rest", "raised") else zip(old.items, new.items)
    for at, (first, second) in enumerate(pairs):
        is_keyed = old.kind in ("dict", "frame")
        if is_keyed and old.keys and new.keys and _may_differ(old.keys[at], new.keys[at]):
            found.append(trail.below(old.keys[at], new.keys[at], KEY))
        if _may_differ(first, second):
            found.append(trail.below(first, second, at))
    if _may_differ(old.extra, new.extra):
        found.append(trail.below(old.extra, new.extra, EXTRA))
    return found


def _may_differ(first: object, second: object) -> bool:
    return type(first) is Node or type(first) is not type(second) or first != second


def _class_of(node: Node) -> object:
    if node.kind == "raised":
        return node.tag[0]
    return node.tag[:2] if node.kind == "object" else node.tag


def _raises_earlier(old: Node, new: Node) -> bool:
    return kind_of(old.extra) == kind_of(new.extra) == "raised" and len(new.items) < len(old.items)


def key_of(
    value: object, depth: int = _KEY_DEPTH, known: dict[tuple[int, int], str] | None = None
) -> str:
    """Returns a text that is the same for equal values, and nearly always differs for others.

    `known` keeps the keys of nodes, since each of a tree's children leads back to all the others.
    """
    if type(value) is not Node:
        if type(value) is float:
            return f"{value:.7g}f"
        return hex(value) if type(value) is int else repr(value)
    if not depth:
        return type_of(value)
    known = {} if known is None else known
    if (id(value), depth) not in known:
        known[id(value), depth] = _key_of_node(value, depth, known)
    return known[id(value), depth]


def _key_of_node(node: Node, depth: int, known: dict[tuple[int, int], str]) -> str:
    # An object may lead back to its whole graph, so less of it is looked at.
    inner = min(depth - 1, 2) if node.kind == "object" else depth - 1
    parts = [key_of(item, inner, known) for item in node.items]
    if node.keys:
        parts = [f"{key_of(key, inner, known)}:{part}" for key, part in zip(node.keys, parts)]
    text = ",".join(sorted(parts) if node.kind in SETS or node.kind == "object" else parts)
    if len(text) > _LONGEST_KEY:
        text = f"{len(text)} {zlib.crc32(text.encode(errors='replace'))}"
    return f"{node.kind}{_class_of(node)}({text})"
