"""Cases in which the caller changes what it has passed, and then makes the same call again."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from ..values import dialect, nodes
from ..values.nodes import Node
from .domain import Domain
from .places import CasePlace
from .sequences import add_step, repeat_step

_MOST_PLACES = 60
_Change = tuple[str, str, list[object]]
"""How a step is made, its method or attribute, and its arguments."""


def changed_between_calls(case: Node, domain: Domain) -> Iterator[tuple[Node, CasePlace]]:
    """Yields such cases, each with the place that changes. Some keep every size as it was."""
    for at, place in enumerate(islice(domain.places(case), _MOST_PLACES)):
        if type(place.value) is Node and not _is_private(place.column):
            for how, name, arguments in _changes(place, domain):
                twin, spot = domain.copy_at(case, at)
                last, names = twin.children[-1], ["changed", "key", "value"][: 1 + len(arguments)]
                add_step(twin, how, name, names, [spot.value, *map(nodes.copy, arguments)])
                yield repeat_step(twin, last), place


def _is_private(column: str) -> bool:
    return column.replace("__init__.", "").rpartition(".")[2][:1] in ("_", "#")


def _changes(place: CasePlace, domain: Domain) -> Iterator[_Change]:
    node, is_script = place.node, dialect.current().has_one_array_type
    is_record = node.kind == "object" or (is_script and nodes.type_of(node) != "Map")
    if not node.items:
        return
    if node.kind in ("list", "deque"):
        yield from [("method", "pop", []), ("method", "reverse", [])]
    elif node.kind == "set":
        yield "method", "delete" if is_script else "discard", [node.items[0]]
    elif node.kind == "dict" and not is_record:
        yield "method", "delete" if is_script else "pop", [node.names[-1]]
    if node.kind == "dict" or (node.kind == "object" and "frozen" not in node.tag[2]):
        for key, value in _other_values(node, domain):
            if not is_record:
                yield "method", "set" if is_script else "__setitem__", [key, value]
            elif type(key) is str and not _is_private(key):
                yield "set", key, [value]


def _other_values(node: Node, domain: Domain) -> Iterator[tuple[object, object]]:
    """Pairs some keys with another number or text that the project has put in such a place."""
    alone = Node("case", None, None, [Node("step", ("entry", "", 1, 0), ["changed"], [node])])
    own = (each for each in domain.places(alone) if each.slots is node.items)
    for place in islice((p for p in own if type(p.value) in (int, float, str)), 3):
        known = [*domain.pools.get(place.column, ()), *node.items]
        others = (v for v in known if type(v) is type(place.value) and v != place.value)
        for value in islice(others, 1):
            yield node.names[place.at], value
