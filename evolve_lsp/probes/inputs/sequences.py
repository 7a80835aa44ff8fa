"""Cases of several calls, which show what one call leaves for its caller or for the next."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import islice

from ..values import dialect, nodes
from ..values.nodes import Node, kind_of
from .domain import Domain

INSTANCES = ("object", "history")
MUTABLE = ("list", "dict", "set", "deque", "bytearray")
_MOST_HELD, _LARGEST_ARGUMENT = 8, 40
_LONG_ITERATOR, _FEW_TAKEN = 200, 2


def add_step(case: Node, how: str, name: str, names: list[str], values: list[object]) -> Node:
    """Appends a call whose arguments are all passed by position, and returns its step."""
    number = 1 + max(step.call.number for step in case.children)
    case.items.append(step := Node("step", (how, name, len(values), number), [*names], values))
    return step


def repeat_step(case: Node, step: Node) -> Node:
    """Appends the step's call again, with the very same arguments, and returns the case."""
    case.items.append(again := Node("step", step.tag, list(step.names), step.items))
    again.renumber(1 + max(each.call.number for each in case.children))
    return case


def repeated(case: Node, donors: list[Node]) -> Node:
    """Calls the target again with each donor's arguments, and on the same object if it has one.

    Where the donor is the case itself, all arguments are the very same objects.
    """
    longer = nodes.copy(case)
    first = longer.children[0]
    for donor in donors:
        source = first if donor is case else nodes.copy(donor.children[0])
        step = repeat_step(longer, source).children[-1]
        if first.items and step.items and kind_of(first.items[0]) in INSTANCES:
            step.items[0] = first.items[0]
    return longer


def constructed(case: Node) -> Iterator[Node]:
    """Gives the call a new `self`, made from the attributes that its constructor takes by name."""
    first = case.children[0]
    subject = first.items[0] if first.names[:1] in (["self"], ["this"]) else None
    if type(subject) is not Node or subject.kind != "object" or len(case.items) > 1:
        return
    module, name, traits, free = subject.instance
    if "record" in traits:
        return
    given = [(key.lstrip("_"), subject.field(key)) for key in free]
    plain = [(key, value) for key, value in given if value is not None and type(value) is not Node]
    small = [(key, value) for key, value in given if nodes.size(value) < _LARGEST_ARGUMENT]
    for arguments in (plain, small):
        twin = nodes.copy(case)
        twin.children[0].items[0] = new_instance((module, name), dict(arguments))
        yield twin


def new_instance(place: tuple[str, str], keywords: dict[str, object]) -> Node:
    call = Node("call", ("__init__", 0), [*keywords], keywords.values())
    return Node("history", place, ["made", "calls"], [nodes.copy(call), Node("list")])


def known_values(domain: Domain, method: str, parameter: str) -> list[object]:
    """Lists what the project gives to this parameter, or else to others of its name."""
    pools = domain.pools
    namesakes = (pool for column, pool in pools.items() if column.endswith(f".{parameter}"))
    pool = pools.get(f"{method}.{parameter}") or pools.get(parameter) or next(namesakes, [])
    return [] if all(each is None for each in pool) else pool


def guessed_value(case: Node, domain: Domain, rng: random.Random) -> object:
    """Picks a type, and then a plain value of that type or one of the case's own."""
    found = (place for place in islice(domain.places(case), 100) if not place.is_sealed)
    given = (p.value for p in found if p.holder.kind != "history")
    usable = (each for each in given if kind_of(each) not in ("call", "made"))
    by_type: dict[str, list[object]] = {
        "bool": [True, False],
        "int": [0, 1],
        "str": ["1", "1", "a"],
    }
    by_type["str"] += (
        name for step in case.children for name in step.names[step.call.positional :]
    )
    for value in (each for each in usable if nodes.size(each) < _LARGEST_ARGUMENT):
        by_type.setdefault(nodes.type_of(value), []).append(value)
    values = by_type[rng.choice(("int", "str", *by_type))]
    return nodes.copy(rng.choice(rng.choice((values, values[:2]))))


def holding(case: Node, domain: Domain) -> Node | None:
    """Has the caller keep the collections that it put inside its arguments."""
    case = nodes.copy(case)
    held = [
        place
        for place in islice(domain.places(case), 200)
        if kind_of(place.value) in MUTABLE and _is_given(place.holder, place.at)
    ][:_MOST_HELD]
    if not held:
        return None
    names = [place.column.replace("__init__.", "") for place in held]
    add_step(case, "hold", "", names, [place.value for place in held])
    return case


def reusing(case: Node) -> Iterator[Node]:
    """Has the caller empty a collection that it passed, which shows a lazy result or a view."""
    for at, value in enumerate(case.children[-1].items):
        if type(value) is Node and value.items and (call := _emptying(value)):
            twin, (method, arguments) = nodes.copy(case), call
            names = [twin.children[-1].names[at], *["value"] * len(arguments)]
            add_step(twin, "method", method, names, [twin.children[-1].items[at], *arguments])
            yield twin


def _emptying(value: Node) -> tuple[str, list[object]] | None:
    if not dialect.current().has_one_array_type:
        is_plain = value.kind in MUTABLE and not value.tag
        return ("fill", [0]) if value.kind == "array" else ("clear", []) if is_plain else None
    if value.kind == "list":
        return ("fill" if value.tag else "splice", [0])
    return ("clear", []) if value.kind == "set" or nodes.type_of(value) == "Map" else None


def _is_given(holder: Node, at: int) -> bool:
    """Whether the caller made the value, and so may still have it."""
    if holder.kind == "object":
        return holder.names[at] in holder.instance.free and holder.names[at][0] not in "_#"
    return holder.kind in ("call", *MUTABLE)


def reading_first(case: Node, attribute: str) -> Node:
    """Has the caller take an attribute of the first argument before the call, and keep it."""
    case = nodes.copy(case)
    step = add_step(case, "get", attribute, ["self"], [case.children[0].items[0]])
    case.items = [step, *case.items[:-1]]
    return case


def read_in_part(case: Node, domain: Domain) -> Iterator[Node]:
    """Gives each iterator many items, of which a lazy function reads only the first few."""
    for at, place in enumerate(domain.places(case)):
        if kind_of(place.value) == "iter" and place.node.items and place.holder.kind == "step":
            twin, spot = domain.copy_at(case, at)
            repeats = _LONG_ITERATOR // len(spot.node.items) + 1
            spot.node.items = list(map(nodes.copy, spot.node.items * repeats))
            twin.tag = _FEW_TAKEN
            yield twin
