"""What the recorded calls have in common: the values seen, and the rules that they all keep."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import cycle, islice
from typing import Any, NamedTuple

from ..values import nodes
from ..values.compare import key_of
from ..values.nodes import SEQUENCES, Node
from .arrays import ARRAY_KINDS, conform
from .back_links import BackLinks
from .hints import Hints
from .places import CasePlace, places, recursive_columns, sealed_parts
from .stated_rules import StatedRules
from .value_types import ColumnTypes

_POOL = 40
_LONGEST_ROW = 4
_COUNTS = ("n", "size", "length", "count", "total", "len", "num")


class SortOrder(NamedTuple):
    field: object
    """The key or position by which items are sorted, or None for the items themselves."""
    is_descending: bool

    def key(self, item: Any) -> Any:
        """Returns the item's sort key. An item without one raises, here or when it is compared."""
        if self.field is None:
            return item if type(item) is not Node else tuple(item.items)
        return item.field(self.field) if item.keys else item.items[self.field]


class Domain:
    """The inputs of which the project gives evidence: their types, and the rules that they keep.

    A rule is one that every recorded call keeps and the source hints at.
    """

    def __init__(self, seeds: list[Node], hints: Hints, unvaried: Iterable[str] = ()) -> None:
        self.seeds = seeds
        self.hints = hints
        self.types = ColumnTypes(unvaried)
        self.fields = hints.fields | {each for each in hints.constants if isinstance(each, str)}
        self._sealed = sealed_parts(seeds)
        self._folds: dict[str, str] = {}
        for seed in seeds[:_POOL]:
            self._folds = {**recursive_columns(self.places(seed)), **self._folds}
        self.pools: dict[str, list[object]] = {}
        seen: dict[str, list[CasePlace]] = defaultdict(list)
        for seed in seeds:
            for place in self.places(seed):
                self.types.add(place)
                if len(seen[place.column]) < 10 * _POOL:
                    seen[place.column].append(place)
        self._has_arrays = any(n.kind in ARRAY_KINDS for seed in seeds for n in nodes.walk(seed))
        self.orders: dict[str, SortOrder] = {}
        self._widths: dict[str, int | str] = {}
        self._spans: set[str] = set()
        self._tallies: dict[str, tuple[str, str]] = {}
        self._choices: dict[str, list[object]] = {}
        self.stated = StatedRules(hints.docstring, seen)
        for column, found in seen.items():
            distinct = {key_of(place.value, 3): place.value for place in found}
            self.pools[column] = list(distinct.values())[:_POOL]
            self._learn(column, found)

    def places(self, case: Node) -> Iterator[CasePlace]:
        return places(case, self.fields, self._sealed, self._folds)

    def admit(self, case: Node, is_pooled: bool = False) -> None:
        """Takes the case as evidence of its types. If pooled, others may take its new values."""
        for place in self.places(case):
            if self.types.add(place) and is_pooled:
                self.pools.setdefault(place.column, []).append(place.value)
        self._has_arrays |= any(node.kind in ARRAY_KINDS for node in nodes.walk(case))

    def seal_like(self, subclass: str, base: str) -> None:
        """Keeps the parts of a subclass's objects together wherever the base class's are."""
        old, new = (name.rpartition(".")[2] for name in (base, subclass))
        parts = (each.partition(".") for each in self._sealed)
        self._sealed |= {new + dot + field for owner, dot, field in parts if owner == old}

    def _learn(self, column: str, found: list[CasePlace]) -> None:
        values = [place.value for place in found]
        lists = [each for each in values if type(each) is Node and each.kind in SEQUENCES]
        if all(place.is_collection for place in found) and (order := common_order(lists)):
            self.orders[column] = order
        allowed = dict(self.hints.choices).get(column.rpartition(".")[2], [])
        if allowed and all(each in allowed for each in values if type(each) in (int, str)):
            self._choices[column] = allowed
        if self.hints.expects_rows and (width := self._width(lists)):
            self._widths[column] = width
        if self.hints.expects_spans and len(values) > 1 and all(map(_is_span, values)):
            self._spans.add(column)
        if all(type(each) is int for each in values) and any(values):
            tallies = set.intersection(*map(_tallies, found))
            name = column.rpartition(".")[2].strip("_").lower()
            is_named = any(word in _COUNTS for word in name.split("_"))
            if tallies and (is_named or _is_derived(found[0]) or len(set(values)) > 2):
                self._tallies[column] = min(tallies)

    def _width(self, tables: list[Node]) -> int | str | None:
        shapes = [(len(table.items), set(map(_length, table.items))) for table in tables]
        shapes = [(height, widths) for height, widths in shapes if height]
        if not shapes or any(len(widths) > 1 or None in widths for _, widths in shapes):
            return None
        sizes = [(height, widths.pop() or 0) for height, widths in shapes]
        is_square = all(height == width for height, width in sizes)
        if is_square and self.hints.indexes_grid and not self.hints.measures_rows:
            return "square"
        is_fixed = len({width for _, width in sizes}) == 1 and sizes[0][1] <= _LONGEST_ROW
        return sizes[0][1] if is_fixed and not self.hints.measures_rows else "even"

    def copy_at(self, case: Node, at: int) -> tuple[Node, CasePlace]:
        """Returns a copy of the case, and the copy's place of that number."""
        twin = nodes.copy(case)
        return twin, next(islice(self.places(twin), at, None))

    def changed(self, case: Node, at: int, change: Callable[[CasePlace], object]) -> Node:
        """Returns a repaired copy, with the change made at the place of that number."""
        twin, place = self.copy_at(case, at)
        change(place)
        self.repair(twin)
        return twin

    def without_labels(self, case: Node, labels: set[object]) -> Node:
        """Takes every trace of the labels out of a sealed structure, so that it stays whole."""
        for node in [place.node for place in self.places(case) if place.is_collection]:
            is_keyed = node.keys is not None or node.kind in nodes.SETS
            kept = [
                at
                for at, (key, item) in enumerate(zip(node.keys or node.items, node.items))
                if key not in labels and (is_keyed or labels.isdisjoint(_parts(item)))
            ]
            node.select(kept)
        self.recount(case)
        return case

    def repair(self, case: Node) -> list[str]:
        """Makes the case keep the assumed rules, and says which it broke."""
        broken, side = [], None
        if self._has_arrays:
            conform(case)
        for place in list(self.places(case)) if self._widths or self._spans else ():
            column, value = place.column, place.value
            is_square = self._widths.get(column) == "square"
            if is_square and type(value) is Node and value.kind == "list":
                side = len(value.items) if side is None else side
                if value.items and len(value.items) != side:
                    value.items = list(map(nodes.copy, islice(cycle(value.items), side)))
                    broken.append(f"`{column}` is not of the other matrix's size")
            if column in self._widths and _even_out(value, self._widths[column]):
                broken.append(f"the rows of `{column}` have another shape than in the tests")
            if column in self._spans and _is_pair(value) and not _is_span(value):
                place.node.items.reverse()
                broken.append(f"an interval in `{column}` ends before it starts")
        return broken + self.keep_order(case) + self.recount(case)

    def keep_order(self, case: Node) -> list[str]:
        orders = self.orders if self.hints.expects_order else {}
        found = [place for place in self.places(case) if place.column in orders] if orders else []
        unsorted = [place for place in found if sort(place.value, orders[place.column])]
        return [f"`{place.column}` is not sorted" for place in unsorted]

    def recount(self, case: Node) -> list[str]:
        """Sets what follows from the rest of the case, or from a declared type."""
        broken = []
        for place in self.places(case) if self._tallies or self._choices else ():
            allowed = self._choices.get(place.column)
            if allowed and type(place.value) in (int, str) and place.value not in allowed:
                place.put(allowed[sum(ascii(place.value).encode()) % len(allowed)])
                broken.append(f"`{place.column}` is outside its type")
            if place.column in self._tallies:
                how, sibling = self._tallies[place.column]
                tally = _tally(how, place.holder.field(sibling))
                if tally is not None and tally != place.value:
                    place.put(tally)
                    broken.append(f"`{place.column}` is not the {how} of `{sibling}`")
        return broken

    def excuse(self, case: Node) -> str | None:
        """Says how the case leaves the domain, if it does, in words that follow "when"."""
        return next((each for each in self._departures(case) if each not in self._usual), None)

    def _departures(self, case: Node) -> Iterator[str]:
        places = self.places(case)
        yield from filter(None, (self.types.departure(p) or self.stated.breach(p) for p in places))
        yield from self._back_links.breaches(case)
        yield from self.repair(nodes.copy(case))

    @cached_property
    def _back_links(self) -> BackLinks:
        return BackLinks(self.seeds, self.hints.is_private)

    @cached_property
    def _usual(self) -> set[str]:
        """What the project's own calls do is no departure, or it would excuse every difference."""
        return {each for seed in self.seeds[:_POOL] for each in self._departures(seed)}


def _parts(value: object) -> list[object]:
    return value.items if type(value) is Node and value.kind != "list" else []


def _keeps(node: Node, order: SortOrder) -> bool:
    try:
        keys = [order.key(item) for item in node.items]
        return all(b <= a if order.is_descending else a <= b for a, b in zip(keys, keys[1:]))
    except (TypeError, AttributeError, IndexError, ArithmeticError):
        return False


def common_order(sequences: list[Node]) -> SortOrder | None:
    """Finds an order that all sequences keep, and that at least one shows."""
    longest = max(sequences, key=lambda node: len(node.items), default=None)
    if longest is None or len(longest.items) < 2:
        return None
    first = longest.items[0]
    fields = (first.keys or range(len(first.items))) if type(first) is Node else ()
    for order in (SortOrder(field, down) for field in (None, *fields) for down in (False, True)):
        reverse = SortOrder(order.field, not order.is_descending)
        is_kept = all(_keeps(node, order) for node in sequences)
        if is_kept and not all(_keeps(node, reverse) for node in sequences):
            return order
    return None


def sort(node: object, order: SortOrder) -> bool:
    """Sorts a sequence, and returns whether that changed it."""
    if type(node) is not Node or node.kind not in SEQUENCES or _keeps(node, order):
        return False
    try:
        node.items = sorted(node.items, key=order.key, reverse=order.is_descending)
    except (TypeError, AttributeError, IndexError, ArithmeticError):
        return False
    return True


def _length(value: object) -> int | None:
    return len(value.items) if type(value) is Node and value.kind == "list" else None


def _even_out(table: object, rule: int | str) -> bool:
    entries = table.items if type(table) is Node else ()
    rows = [row for row in entries if type(row) is Node and row.kind == "list"]
    if not rows:
        return False
    width = len(rows) if rule == "square" else len(rows[0].items) if rule == "even" else int(rule)
    spare = [item for row in rows for item in row.items] or [0]
    uneven = [row for row in rows if len(row.items) != width]
    for row in uneven:
        row.items = list(islice(cycle(row.items or spare), width))
    return bool(uneven)


def _is_pair(value: object) -> bool:
    if type(value) is not Node or len(value.items) != 2 or value.kind == "set":
        return False
    first, second = map(type, value.items)
    return first is second and first.__name__ in ("int", "float", "date", "datetime")


def _is_span(value: Any) -> bool:
    return _is_pair(value) and value.items[0] <= value.items[1]


def _is_derived(place: CasePlace) -> bool:
    holder = place.holder
    return holder.kind == "object" and holder.names[place.at] not in holder.instance.free


def _tally(how: str, value: object) -> int | None:
    if type(value) is not Node or value.kind not in nodes.COLLECTIONS:
        return len(value) if how == "length" and type(value) is str else None
    if how == "length":
        return len(value.items)
    ints = [each for each in value.items if type(each) is int]
    return sum(ints) if len(ints) == len(value.items) else None


def _tallies(place: CasePlace) -> set[tuple[str, str]]:
    holder, count = place.holder, place.value
    ways = ("length", "sum") if holder.kind == "object" else ("length",)
    siblings = zip(holder.names, holder.items) if holder.kind in ("step", "object") else ()
    return {(how, key) for key, value in siblings for how in ways if _tally(how, value) == count}
