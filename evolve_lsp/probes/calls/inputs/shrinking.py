"""Smaller versions of a case, so that a counterexample is one that a person can read."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..values import nodes
from ..values.nodes import Node
from . import atoms
from .domain import Domain
from .mutation import needs
from .places import Place
from .sealed import labels_in, without_labels

_MOST_PLACES = 150


def smaller(case: Node, domain: Domain) -> Iterator[Node]:
    """The boldest cuts come first."""
    yield from _fewer_steps(case)
    found = list(islice(domain.places(case), 20 * _MOST_PLACES))
    labels = labels_in(found)
    for start, end in atoms.cuts(len(labels)):
        yield without_labels(nodes.copy(case), set(labels[start:end]), domain)
    free = [(at, place) for at, place in enumerate(found) if not place.is_sealed]
    for at, place in [pair for pair in free if pair[1].is_collection][:_MOST_PLACES]:
        count = len(place.value.items)
        for start, end in atoms.cuts(count):
            kept = [*range(start), *range(end, count)]
            yield domain.changed(case, at, lambda place, kept=kept: place.value.select(kept))  # type: ignore[misc]
    for value in list(dict.fromkeys(p.value for _, p in free if type(p.value) is not Node))[:30]:
        for new in atoms.simpler(value):
            yield _with_value(nodes.copy(case), value, new, domain)
    for at, place in free[:_MOST_PLACES]:
        for new in _simpler(place):
            yield domain.changed(case, at, lambda place, new=new: place.put(new))  # type: ignore[misc]


def _simpler(place: Place) -> Iterator[Any]:
    value = place.value
    if type(value) is not Node:
        yield from atoms.simpler(value)
    elif value.kind == place.holder.kind == "object" and value.tag[1] == place.holder.tag[1]:
        yield None


def _fewer_steps(case: Node) -> Iterator[Node]:
    first, *rest = case.items
    for start, end in atoms.cuts(len(rest)):
        kept, made = [first], {first.tag[3]}
        for step in rest[:start] + rest[end:]:
            if needs(step) <= made:
                kept.append(step)
                made.add(step.tag[3])
        yield nodes.copy(Node("case", case.tag, None, kept))


def _with_value(case: Node, old: Any, new: Any, domain: Domain) -> Node:
    """Everywhere at once, so that what was equal stays equal."""
    for place in list(domain.places(case)):
        if type(place.value) is type(old) and place.value == old and not place.is_sealed:
            place.put(new)
    domain.repair(case)
    return case
