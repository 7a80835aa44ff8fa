"""Finds the first difference between two values: in type, content, order or aliasing."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Literal, NamedTuple

from . import dialect
from .nodes import SETS, Node, kind_of, type_of
from .render import show

RELATIVE_TOLERANCE = 1e-9
# The remarks on differences that reject nothing.
ROUNDING = "Floats differ by rounding, within 1e-9"
SIGNED_ZERO = "One gives 0 where the other gives -0"
SET_ORDER = "What comes out of a set comes in another order"
MESSAGE = "An exception's message differs"
EARLIER = "It raises earlier than the original, which raises only when iterated"
CONSUMED = "It consumes another amount of an iterator that it is given"
_KEY_DEPTH = 6
DifferenceKind = Literal["value", "type", "order", "alias", "attribute"]
"""An `attribute` difference is an attribute that only the rewrite sets."""


class Difference(NamedTuple):
    path: str
    kind: DifferenceKind
    before: object
    after: object


class Comparison:
    """Compares values. It remembers paired objects, so one instance must see a whole outcome."""

    def __init__(self, floor: float = 0.0, *, new_attributes: bool = False) -> None:
        self.floor = floor
        """The gap below which floats are equal, as cancellation leaves no relative precision."""
        self.new_attributes = new_attributes
        self.any_order = False
        self.hidden: Collection[str] = ()
        """The private attributes that are not compared."""
        self.remarks: set[str] = set()
        self._partners: dict[int, Node] = {}
        self._met: set[tuple[int, int]] = set()

    def difference(self, before: object, after: object) -> Difference | None:
        pending = [(before, after, "")]
        while pending:
            old, new, path = pending.pop()
            if type(old) is not Node or type(new) is not Node:
                kind = self._atoms(old, new)
            elif (id(old), id(new)) in self._met:
                continue
            else:
                self._met.add((id(old), id(new)))
                kind = self._nodes(old, new)
                if kind is None:
                    pending += reversed(self._children(old, new, path))
            if kind:
                return Difference(path, kind, old, new)
        return None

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
        if "shared" in (old.kind, new.kind) and (old.kind, old.tag) != (new.kind, new.tag):
            return "alias"
        if old.kind != new.kind or _class_of(old) != _class_of(new):
            return "value" if old.kind == new.kind == "ref" else "type"
        if old.is_mutable and (
            self._partners.setdefault(id(old), new) is not new
            or self._partners.setdefault(id(new), old) is not old
        ):
            return "alias"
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
        if not set(old.names) <= set(new.names):
            return "value"
        if len(new.names) > len(old.names) and not self.new_attributes:
            return "attribute"
        new.select([new.names.index(name) for name in old.names])
        return None

    def _order(self, old: Node, new: Node) -> DifferenceKind | None:
        """Lines up what may come in any order, and tells a new order from new content."""
        is_free = old.kind in SETS or self.any_order
        if old.kind not in ("dict", "list", "tuple", "deque", "iter", "view", *SETS):
            return None
        before, after = (old.keys, new.keys) if old.kind == "dict" else (old.items, new.items)
        first, second = ([key_of(each) for each in side or ()] for side in (before, after))
        if first == second:
            return None
        if not is_free:
            return "order" if sorted(first) == sorted(second) else None
        for node, keys in ((old, first), (new, second)):
            node.select(sorted(range(len(keys)), key=keys.__getitem__))
        self.remarks.add(SET_ORDER)
        return None

    def _children(self, old: Node, new: Node, path: str) -> list[tuple[object, object, str]]:
        if old.kind in ("rest", "raised"):
            return [(old.extra, new.extra, path)]
        pairs = []
        for at, (first, second) in enumerate(zip(old.items, new.items)):
            if old.kind in ("dict", "frame") and old.keys and new.keys:
                pairs.append((old.keys[at], new.keys[at], path))
            if type(first) is Node or type(first) is not type(second) or first != second:
                pairs.append((first, second, path + _segment(old, at)))
        return [*pairs, (old.extra, new.extra, path)]


def _class_of(node: Node) -> object:
    if node.kind == "raised":
        return node.tag[0]
    return node.tag[:2] if node.kind == "object" else node.tag


def _raises_earlier(old: Node, new: Node) -> bool:
    return kind_of(old.extra) == kind_of(new.extra) == "raised" and len(new.items) < len(old.items)


def _segment(node: Node, at: int) -> str:
    if node.kind in ("dict", "frame") and node.keys:
        return f"[{show(node.keys[at], 30)}]"
    if node.keys:
        return f".{node.keys[at]}"
    return f"[{at}]" if node.kind in ("list", "tuple", "deque", "iter") else ""


def key_of(value: object, depth: int = _KEY_DEPTH) -> str:
    """Returns a text that is the same for equal values, and nearly always differs for others."""
    if type(value) is not Node:
        if type(value) is float:
            return f"{value:.7g}f"
        return hex(value) if type(value) is int else repr(value)
    if not depth:
        return type_of(value)
    # An object may lead back to its whole graph, so less of it is looked at.
    inner = min(depth - 1, 2) if value.kind == "object" else depth - 1
    parts = [key_of(item, inner) for item in value.items]
    if value.keys:
        parts = [f"{key_of(key, inner)}:{part}" for key, part in zip(value.keys, parts)]
    is_unordered = value.kind in SETS or value.kind == "object"
    return f"{value.kind}{_class_of(value)}({','.join(sorted(parts) if is_unordered else parts)})"
