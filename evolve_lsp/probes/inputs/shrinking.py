"""Smaller versions of a case, so that a counterexample is one that a person can read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from operator import methodcaller

from ..values import nodes, repetition
from ..values.nodes import Node, needs
from . import atoms
from .domain import Domain
from .options import without_option
from .places import CasePlace, labels_in

_MOST_PLACES = 150
_VERY_LONG = 200


def smaller(case: Node, domain: Domain, options: Iterable[str] = ()) -> Iterator[Node]:
    """Yields smaller cases that keep the domain's rules. The boldest cuts come first.

    `options` are the columns that a call may leave out.
    """
    yield from _fewer_steps(case)
    found = list(islice(domain.places(case), 20 * _MOST_PLACES))
    free = [(at, place) for at, place in enumerate(found) if not place.is_sealed]
    collections = [pair for pair in free if pair[1].is_collection][:_MOST_PLACES]
    long = [pair for pair in collections if len(pair[1].node.items) > _VERY_LONG]
    depth = len(repetition.spine(case))
    is_deep = depth > _VERY_LONG
    # A large value that follows a rule is written as a short expression, so the rule is kept.
    is_regular = all(repetition.is_regular(place.node) for _, place in long)
    is_regular = is_regular and (not is_deep or bool(repetition.nesting(case)))
    for at, place in long:
        count = len(place.node.items)
        for kept in (range(count // 2), range(count // 2, count)):
            yield domain.changed(case, at, partial(_select, list(kept)))
    if depth > repetition.DEEP:
        yield from _shallower(case, domain)
    if not is_regular:
        yield from (_regular(case, domain, is_counted) for is_counted in (False, True))
    yield from _fewer_arguments(case, options)
    labels = labels_in(found)
    for start, end in atoms.cuts(len(labels)):
        yield domain.without_labels(nodes.copy(case), set(labels[start:end]))
    keeps_rule = is_regular and bool(long or is_deep)
    if keeps_rule:
        uses = Counter(place.column for place in found)
        free = [(at, p) for at, p in free if uses[p.column] < _VERY_LONG and not is_deep]
        collections = [pair for pair in free if pair[1].is_collection][:_MOST_PLACES]
    for at, place in collections:
        count = len(place.node.items)
        for start, end in atoms.cuts(count, 0 if keeps_rule and count > _VERY_LONG else 16):
            kept_items = [*range(start), *range(end, count)]
            yield domain.changed(case, at, partial(_select, kept_items))
    yield from _simpler_values(case, domain, free)


def _simpler_values(
    case: Node, domain: Domain, free: list[tuple[int, CasePlace]]
) -> Iterator[Node]:
    for value in list(dict.fromkeys(p.value for _, p in free if type(p.value) is not Node))[:30]:
        for new in atoms.simpler(value):
            yield _with_value(nodes.copy(case), value, new, domain)
    for at, place in free[:_MOST_PLACES]:
        for new in _simpler(place):
            yield domain.changed(case, at, methodcaller("put", new))


def _shallower(case: Node, domain: Domain) -> Iterator[Node]:
    """Takes the upper or the lower half out of the deepest value."""
    for is_upper in (True, False):
        twin = nodes.copy(case)
        path = repetition.spine(twin)
        start = 3 if is_upper else len(path) // 2
        holder, cut = path[start - 1 : start + 1]
        alike = [each for each in path[start + 1 :] if (each.kind, each.tag) == (cut.kind, cut.tag)]
        alike = [each for each in alike if each.keys == cut.keys]
        if alike:
            new = alike[len(alike) // 2] if is_upper else alike[-1]
            holder.items = [new if each is cut else each for each in holder.items]
            domain.repair(twin)
            yield twin


def _regular(case: Node, domain: Domain, is_counted: bool) -> Node:
    """Makes the items of each long value alike. Their keys count up, and the rest may too."""
    case = nodes.copy(case)
    found = [place for place in domain.places(case) if not place.is_sealed]
    uses = Counter(place.column for place in found)
    firsts = {place.column: place.value for place in reversed(found)}
    varied = {place.column for place in found if place.value != firsts[place.column]}
    for node in (place.node for place in found if place.is_collection):
        if len(node.items) > _VERY_LONG and type(node.items[0]) is Node:
            first, is_shared = node.items[0], node.items.count(node.items[0]) > 1
            node.items = [first if is_shared else nodes.copy(first) for _ in node.items]
    counts: Counter[str] = Counter()
    for place in domain.places(case):
        column, model = place.column, firsts.get(place.column)
        if uses[column] > _VERY_LONG and column in varied and type(place.value) is not Node:
            counts[column] += 1
            if (is_counted or place.is_label) and type(model) in (int, str):
                number = counts[column] - 1
                place.put(number if type(model) is int else f"{str(model)[:1]}_{number}")
            elif type(model) is type(place.value) and not place.is_label:
                place.put(model)
    domain.repair(case)
    return case


def _fewer_arguments(case: Node, options: Iterable[str]) -> Iterator[Node]:
    """Leaves out an optional argument, or an object that the caller holds."""
    columns = list(options)
    for at, step in enumerate(case.children):
        turned = Node("case", case.tag, None, case.items[at:] + case.items[:at])
        for twin in filter(None, (without_option(turned, column) for column in columns)):
            twin.items = twin.items[-at:] + twin.items[:-at]
            yield twin
        for kept in range(len(step.items)) if step.call.how == "hold" and step.items[1:] else ():
            twin = nodes.copy(case)
            twin.children[at].select([kept])
            twin.children[at].tag = tuple(step.call._replace(positional=1))
            yield twin


def _select(positions: list[int], place: CasePlace) -> None:
    place.node.select(positions)


def _simpler(place: CasePlace) -> Iterator[object]:
    value, holder = place.value, place.holder
    if type(value) is not Node:
        yield from atoms.simpler(value)
    elif value.kind == holder.kind == "object" and value.class_name == holder.class_name:
        yield None


def _fewer_steps(case: Node) -> Iterator[Node]:
    first, *rest = case.children
    for start, end in atoms.cuts(len(rest)):
        kept, made = [first], {first.call.number}
        for step in rest[:start] + rest[end:]:
            if needs(step) <= made:
                kept.append(step)
                made.add(step.call.number)
        yield nodes.copy(Node("case", case.tag, None, kept))
    if (
        rest
        and rest[0].call.how == "entry"
        and not any(first.call.number in needs(s) for s in rest)
    ):
        twin = nodes.copy(case)
        twin.children[1].extra = twin.children[1].extra or twin.children[0].extra
        del twin.items[0]
        yield twin


def _with_value(case: Node, old: object, new: object, domain: Domain) -> Node:
    """Replaces a value everywhere at once, so that what was equal stays equal."""
    for place in list(domain.places(case)):
        if type(place.value) is type(old) and place.value == old and not place.is_sealed:
            place.put(new)
    domain.repair(case)
    return case
