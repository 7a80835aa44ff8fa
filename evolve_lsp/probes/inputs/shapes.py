"""Ways of growing a case that change its shape, and how to name a grown case's shape and size.

Plain copies leave a walk as short as it was, and keep two collections in proportion.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..values import nodes
from ..values.nodes import Node
from . import extremes
from .domain import Domain
from .places import CasePlace
from .scaling import Growth

_MOST_JOINTS = _MOST_ALONE = 3
_NUMBERS = {
    "follow": "matching late",
    "miss": "matching nothing",
    "shared": "matching throughout",
    "root": "with larger numbers",
}


def reshapings(seed: Node, domain: Domain, plain: list[Growth]) -> Iterator[Growth]:
    """Yields the growths that connect or deepen the seed's copies, or enlarge one part alone."""
    found = list(domain.places(seed))
    yield from (each._replace(is_chain=True) for each in plain if each.edge or each.part == "links")
    if next(extremes.nested(seed, domain, 1), None):
        yield Growth("depth")
    methods = Counter(step.call.name for step in seed.children if step.call.how == "method")
    if len(methods) > 1:
        for name, _ in methods.most_common(_MOST_ALONE):
            yield Growth("steps", is_shuffled=True, only=name)
    if not any(each.part == "outer" for each in plain):
        return
    labels = [p for p in found if type(p.value) in (int, str) and p.value not in domain.fields]
    uses = Counter(place.value for place in labels if place.holder.kind != "step")
    starts = [p.value for p in labels if p.holder.kind == "step" and p.value in uses]
    for start in starts[:1]:
        yield from (Growth("outer", renames, numbers="shared") for renames in ("all", "keys"))
        # The ends of a structure are named least often.
        others = (each for each in uses if each != start and type(each) is type(start))
        ends = sorted(others, key=uses.__getitem__)[:_MOST_JOINTS]
        yield from (Growth("outer", joint=(start, end)) for end in ends)
    columns = _outermost_columns(found)
    yield from (Growth("outer", only=each) for each in columns[:_MOST_ALONE] if columns[1:])


def _outermost_columns(found: list[CasePlace]) -> list[str]:
    filled = [place for place in found if place.is_collection and place.node.items]
    inner = {id(part) for place in filled for item in place.node.items for part in nodes.walk(item)}
    # The columns of a frame, and the parts of a sealed object, must stay alike in length.
    free = (p for p in filled if not p.is_sealed and p.holder.kind != "frame")
    return list(dict.fromkeys(place.column for place in free if id(place.value) not in inner))


def unit_of(seed: Node, larger: Node, factor: float, domain: Domain, growth: Growth) -> int:
    """Returns what each unit of the factor adds to the longest part that grows."""
    before, after = (_sizes(case, domain, growth) for case in (seed, larger))
    added = max(size - before[name] for name, size in after.items())
    return max(1, round(added / (factor - 1)))


def _sizes(case: Node, domain: Domain, growth: Growth) -> Counter[str]:
    sizes = Counter({"": len(case.items)})
    if growth.part == "links":
        sizes.update(node.class_name for node in nodes.walk(case) if node.kind == "object")
    for place in domain.places(case):
        value, size = place.value, 0
        if place.is_collection:
            size = len(place.node.items)
        elif growth.text and isinstance(value, (str, bytes)):
            size = len(value)
        elif growth.is_numeric and type(value) is int:
            size = value
        sizes[place.column] = max(sizes[place.column], size)
    return sizes


def shape_of(growth: Growth) -> str:
    """Words what sets a growth's cases apart from others of their size, if anything does."""
    traits = [
        "deeply chained" if growth.is_deep else "connected" * bool(growth.edge),
        "grown in two dimensions" * (growth.part == "every"),
        "repeating its values" * growth.only_repeats,
        "without repeats" * growth.is_distinct,
        "shuffled" * growth.is_shuffled,
        _NUMBERS.get(growth.numbers),
    ]
    return ", ".join(filter(None, traits))
