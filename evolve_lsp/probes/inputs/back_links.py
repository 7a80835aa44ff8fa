"""The rules of a structure whose objects point back at what holds them, as to a `parent`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from ..values.nodes import COLLECTIONS, Node, walk

_MOST_NODES = 5_000


class BackLinks:
    def __init__(self, seeds: list[Node], is_private: bool) -> None:
        """A private function gets only what the project builds, by rules that no link shows."""
        self._links = {
            (name, field)
            for seed in seeds
            for holder in _objects(seed)
            for field, member in _members(holder)
            for name, value in zip(member.names, member.items)
            if value is holder
        }
        """Each attribute that points back, with the one by which its object is held."""
        steps = (step for seed in seeds for step in seed.children)
        self._shapes = set(map(self._shape, steps)) if self._links and is_private else None

    def breaches(self, case: Node) -> Iterator[str]:
        """Says how the case's links disagree, in words that follow "when"."""
        objects = _objects(case) if self._links else []
        for name, field in sorted(self._links):
            held = [(h, m) for h in objects for f, m in _members(h) if f == field]
            if any(name in m.names and m.field(name) is not h for h, m in held):
                yield f"`{name}` is not what has the object among its `{field}`"
            pairs = {(id(holder), id(member)) for holder, member in held}
            ups = ((each.field(name), each) for each in objects)
            holders = ((up, each) for up, each in ups if type(up) is Node and up.field(field))
            if any((id(up), id(each)) not in pairs for up, each in holders):
                yield f"`{name}` lacks the object among its `{field}`"
            if self._shapes and held and set(map(self._shape, case.children)) - self._shapes:
                yield f"the objects that `{name}` links are not as the project built them"

    def _shape(self, step: Node) -> int:
        """A hash of which objects a call's arguments hold, and of the linked ones' values."""
        objects, names = _objects(step), {name for name, _ in self._links}
        numbers = {id(each): at for at, each in enumerate(objects)}
        held = ((*each.items, *(one for _, one in _members(each))) for each in (step, *objects))
        edges = [[numbers.get(id(item)) for item in each] for each in held]
        linked = (each for each in objects if names.intersection(each.names))
        return hash(repr((edges, [v for n in linked for v in n.items if type(v) is not Node])))


def _objects(root: Node) -> list[Node]:
    return [each for each in islice(walk(root), _MOST_NODES) if each.kind == "object"]


def _members(holder: Node) -> Iterator[tuple[str, Node]]:
    """Yields the objects in an object's collections, each with the collection's attribute."""
    for field, value in zip(holder.names, holder.items):
        if type(value) is Node and value.kind in COLLECTIONS:
            yield from ((field, m) for m in value.items if type(m) is Node and m.kind == "object")
