"""Names the places in a case, so that values which play the same part can be pooled.

A column is such a name: `rows[]` for the items of `rows`, `Invoice.number` for a field.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple, cast

from ..values.nodes import COLLECTIONS, SETS, Node, kind_of, type_of, walk
from ..values.recipes import is_plain_call

_OPEN_KINDS = COLLECTIONS | {"object", "array", "scalar", "series", "frame"}
_OPEN_KINDS |= {"history", "call", "mock", "file", "stream", "bigint"}
_LONGEST_RECORD = 4
_MOST_NODES = 500


class CasePlace(NamedTuple):
    """One key or item of one node of a case."""

    slots: list[object]
    at: int
    column: str
    holder: Node
    is_collection: bool
    """Whether the value is a node whose entries can be added to and taken away."""
    is_sealed: bool
    """Whether the place belongs to an object whose parts depend on each other."""

    @property
    def value(self) -> object:
        return self.slots[self.at]

    @property
    def node(self) -> Node:
        """The value of a place that is a collection."""
        return cast(Node, self.slots[self.at])

    @property
    def is_label(self) -> bool:
        return self.slots is self.holder.keys or self.holder.kind in SETS

    def put(self, value: object) -> None:
        self.slots[self.at] = value


def places(
    case: Node, fields: Collection[object], sealed: Collection[str], folds: Mapping[str, str]
) -> Iterator[CasePlace]:
    """Yields every place in the case, breadth first.

    A dictionary with a key among `fields` is a record. `sealed` is what `sealed_parts` gives,
    and `folds` what `recursive_columns` gives.
    """
    pending: list[tuple[Node, str, bool, bool]] = []
    for step in case.children:
        # Another function's parameters are other columns than the target's.
        owner = step.call.name.rpartition(":")[2] if step.call.how == "function" else ""
        pending += [
            (each, owner, False, False) for each in (step, step.extra) if type(each) is Node
        ]
    seen = set()
    for holder, column, is_collection, is_sealed in pending:
        for slots, at, inner in _slots(holder, column, is_collection):
            value = slots[at]
            node = value if type(value) is Node and _is_open(value) else None
            gathers = node is not None and _is_collection(node, holder, is_collection, fields)
            yield CasePlace(slots, at, inner, holder, gathers, is_sealed or inner in sealed)
            if node and id(node) not in seen:
                seen.add(id(node))
                is_closed = node.kind == "object" and type_of(node) in sealed
                pending.append((node, folds.get(inner, inner), gathers, is_sealed or is_closed))


def _is_open(node: Node) -> bool:
    """Whether the node's parts can be changed. A constructor checks those that it is given."""
    return node.kind in _OPEN_KINDS or (node.kind == "reduced" and is_plain_call(node))


def _slots(
    holder: Node, column: str, is_collection: bool
) -> Iterator[tuple[list[object], int, str]]:
    positions = range(len(holder.items))
    if holder.kind == "reduced":
        arguments = holder.children[1].items
        yield from ((arguments, at, f"{holder.tag}[{at}]") for at in range(len(arguments)))
    elif is_collection:
        if holder.keys:
            yield from ((holder.keys, at, column + "{}") for at in positions)
        inner = column + "[]"
        yield from ((holder.items, at, inner) for at in positions)
    elif holder.keys:
        owner = type_of(holder) if holder.kind in ("object", "call") and column else column
        prefix = owner and owner + "."
        yield from ((holder.items, at, f"{prefix}{holder.keys[at]}") for at in positions)
    else:
        yield from ((holder.items, at, f"{column}[{at}]") for at in positions)


def _is_collection(node: Node, holder: Node, is_entry: bool, fields: Collection[object]) -> bool:
    if node.kind == "tuple":
        is_uniform = len(set(map(type_of, node.items))) <= 1
        return is_uniform and (holder.kind == "step" or len(node.items) > _LONGEST_RECORD)
    if node.kind != "dict" or node.tag or not node.keys:
        return node.kind in COLLECTIONS
    if not all(type(key) is str for key in node.keys):
        return True
    if any(key in fields for key in node.keys):
        return False
    if is_entry and holder.kind != "dict":
        return not all(name.isidentifier() for name in node.names)
    first, last = holder.items[0], holder.items[-1]
    is_like_siblings = getattr(first, "keys", 0) == getattr(last, "keys", 1) == node.keys
    return not (is_entry and first is not last and is_like_siblings)


def sealed_parts(seeds: list[Node]) -> frozenset[str]:
    """Finds the classes whose parts depend on each other, and attributes that only a class sets."""
    reached = (node for seed in seeds for node in islice(walk(seed), _MOST_NODES))
    instances = (node for node in reached if node.kind == "object")
    objects = [node for node in instances if "record" not in node.instance.traits]
    by_class: dict[str, list[Node]] = {}
    values: dict[str, set[object]] = {}
    for node in objects:
        by_class.setdefault(type_of(node), []).append(node)
        for name, value in zip(node.names, node.items):
            if type(value) is not Node and name not in node.instance.free:
                values.setdefault(f"{type_of(node)}.{name}", set()).add(value)
    classes = {name for name, found in by_class.items() if any(map(_is_redundant, found[:40]))}
    # An attribute that the constructor does not take is data only if it is public and varied.
    return frozenset(classes | {c for c, seen in values.items() if "._" in c or len(seen) == 1})


def recursive_columns(found: Iterable[CasePlace]) -> dict[str, str]:
    """Maps each column that holds more of an outer one's kind to that one, at whatever depth."""
    listed = [place for place in islice(found, _MOST_NODES) if type(place.value) is Node]
    columns = {id(place.value): place.column for place in listed[::-1]}
    folds: dict[str, str] = {}
    for place in listed:
        if place.node.kind in ("list", "tuple", "dict") and (spot := own_kind_below(place.node)):
            if not place.is_collection and place.node.keys != getattr(
                spot[0].items[spot[1]], "keys", 0
            ):
                continue  # A record that holds another kind of record.
            inner = columns.get(id(spot[0].items[spot[1]]), "")
            if inner.startswith(place.column) and inner != place.column:
                folds.setdefault(inner, folds.get(place.column, place.column))
    return folds


def own_kind_below(node: Node) -> tuple[Node, int] | None:
    """Finds a like record at any depth, or a like collection that stands beside plain values."""
    is_mixed = any(item is not None and type(item) is not Node for item in node.items)
    for holder in islice(walk(node), _MOST_NODES // 10):
        for at, item in enumerate(holder.items):
            if type(item) is not Node or item.kind != node.kind or item is node:
                continue
            if (node.keys and item.keys == node.keys) or (holder is node and is_mixed):
                return holder, at
    return None


def labels_in(found: Iterable[CasePlace]) -> list[object]:
    """Lists the keys and set members inside sealed objects."""
    labels = (place.value for place in found if place.is_sealed and place.is_label)
    return [label for label in dict.fromkeys(labels) if type(label) is not Node]


def _is_redundant(node: Node) -> bool:
    """Whether the object holds the same things in two places, as an index or a graph does."""
    parts = [item for item in node.items if type(item) is Node and item.kind in COLLECTIONS]
    earlier: set[object] = set()
    for part in parts:
        contents = _contents(part)
        inner = (_contents(each) for each in part.items[:50] if type(each) is Node)
        keys = part.keys or ()
        is_graph = part.kind == "dict" and not all(each.isdisjoint(keys) for each in inner)
        if is_graph or contents & earlier:
            return True
        earlier |= contents
    return False


def _contents(root: Node, most: int = 200) -> set[object]:
    found: set[object] = set()
    for node in islice(walk(root), most):
        if node.kind != "ref":
            keys = node.keys if node.keys and node.kind == "dict" else []
            found.update(node.items[:most], keys[:most])
    return {each for each in found if each is not None and kind_of(each) != "ref"}
