"""Inputs that are longer or deeper than the platform's limits on arguments, variables and stack."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, islice

from ..values import nodes
from ..values.nodes import SEQUENCES, Node, kind_of
from .domain import Domain
from .mutation import stands_alone
from .places import CasePlace, own_kind_below
from .scaling import grown, growths

_LARGEST_LAYER, _MOST_PARTS = 30, 200_000


def can_lengthen(place: CasePlace) -> bool:
    if place.is_sealed or place.is_label or place.holder.kind in ("history", "frame", "array"):
        return False
    if isinstance(place.value, (str, bytes)):
        return len(place.value) > 1 and place.holder.kind == "step"
    return place.is_collection and bool(place.node.items)


def lengthened(
    case: Node, domain: Domain, at: int, length: int, is_distinct: bool, is_shared: bool = False
) -> Node | None:
    """Makes one collection or text long. With `is_shared`, repeated entries are not copied."""
    case, place = domain.copy_at(case, at)
    if isinstance(place.value, (str, bytes)):
        place.put(place.value * (length // len(place.value) + 1))
        return None if is_distinct else case
    node = place.node
    values = _distinct(node.keys or node.items, length) if is_distinct else None
    if values is None and (is_distinct or node.keys is not None or node.kind in nodes.SETS):
        return None
    can_copy = {id(each): stands_alone(each, node) for each in node.items}
    node.items = list(islice(cycle(node.items), len(values) if values else length))
    if not is_shared and any(type(each) is Node for each in node.items[:_LARGEST_LAYER]):
        node.items = [nodes.copy(each) if can_copy[id(each)] else each for each in node.items]
    if values and node.keys is not None:
        node.keys = values
    elif values:
        node.items = values
    domain.keep_order(case)
    domain.recount(case)
    return case


def _distinct(values: list[object], length: int) -> list[object] | None:
    first = values[0]
    if type(first) is str and len(first) > 1:
        return [*values, *(f"{number}{first}" for number in range(length))]
    if type(first) is int or type(first) is float:
        return [*values, *(first + number for number in range(length, 0, -1))]
    return None


def deepened(case: Node, domain: Domain, depth: int) -> Iterator[Node]:
    """Yields the case with each structure that can hold its own kind made this deep."""
    linked = [each for each in growths(case, domain) if each.edge or each.part == "links"]
    for growth in linked[:1] if nodes.size(case) * depth < _MOST_PARTS else ():
        yield grown(case, domain, growth._replace(is_chain=True), depth, 0)
    yield from nested(case, domain, depth)


def nested(case: Node, domain: Domain, depth: int) -> Iterator[Node]:
    """Yields the case with each collection that holds or names its own kind made this deep."""
    done = set()
    for at, place in enumerate(domain.places(case)):
        if type(place.value) is not Node or place.is_sealed or place.column in done:
            continue
        done.add(place.column)
        for deepen in (_chain, _chain_backwards, nest):
            twin, spot = domain.copy_at(case, at)
            if deepen(spot.node, depth):
                yield twin


def _chain(node: Node, depth: int) -> bool:
    """Lengthens a table in which entries name their parents, by a line below one of them."""
    if node.kind not in ("dict", "list", "tuple") or not node.items:
        return False
    keys = node.keys
    rows = (row for row in node.items if type(row) is Node and row.kind in SEQUENCES)
    pairs = [row.items for row in rows if len(row.items) == 2]
    names = keys or [pair[0] for pair in pairs]
    parents = node.items if keys else [pair[1] for pair in pairs]
    links = (
        (n, p) for n, p in zip(names, parents) if type(n) in (int, str) and n != p and p in names
    )
    if not (link := next(links, None)):
        return False
    last, start = link[0], max((each for each in names if type(each) is int), default=0) + 1
    for number in range(depth):
        name = start + number if type(last) is int else f"{link[0]}_{number}"
        if keys:
            keys.append(name)
        node.items.append(last if keys else Node(kind_of(node.items[0]), None, None, [name, last]))
        last = name
    return True


def _chain_backwards(node: Node, depth: int) -> bool:
    """Lists the deepest entry first, so that no remembered answer shortens a recursion."""
    is_chained = _chain(node, depth)
    if is_chained:
        node.select(list(range(len(node.items)))[::-1])
    return is_chained


def nest(node: Node, depth: int) -> bool:
    """Repeats the way from a node to one of its own kind below it."""
    if node.kind not in ("list", "tuple", "dict") or nodes.size(node) > _LARGEST_LAYER:
        return False
    if not (spot := own_kind_below(node)):
        return False
    for layer in [nodes.copy(node) for _ in range(depth)]:
        below = own_kind_below(layer)
        assert below is not None
        spot[0].items[spot[1]], spot = layer, below
    return True
