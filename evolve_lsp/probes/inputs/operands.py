"""Changes a case so that a comparison, a lookup or a match that it reached goes the other way.

One operand usually stands in the input just as the code saw it, so it is replaced by the other.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from operator import methodcaller
from typing import Any, Callable

from ..values import nodes
from ..values.compare import key_of
from ..values.nodes import Node, kind_of, type_of
from . import patterns
from .domain import Domain
from .places import CasePlace

_MOST_PLACES, _MOST_SPOTS, _MOST_EXAMPLES = 400, 3, 8
_LONGEST = 300
Change = tuple[int, Callable[[CasePlace], object]]
"""The number of a place, and what to do there."""


class Substitutions:
    def __init__(self, case: Node, domain: Domain, rng: random.Random) -> None:
        self._rng = rng
        found = enumerate(islice(domain.places(case), _MOST_PLACES))
        self._places = [(at, place) for at, place in found if not place.is_sealed]

    def changes(self, use: str, first: object, second: object) -> Iterator[Change]:
        if use == "equal":
            yield from self._equal(first, second)
            yield from self._equal(second, first)
        elif use == "member" and type(second) is Node:
            for member in second.items:
                yield from self._equal(first, member, is_exact=True)
        elif use == "key" and type(second) is Node:
            yield from self._keyed(first, second.items)
        elif use == "part":
            yield from self._texts(first, lambda text: _around(text, second, self._rng))
        elif use == "pattern" and isinstance(second, (str, bytes)):
            made = patterns.examples(second, self._rng, _MOST_EXAMPLES)
            yield from self._texts(
                first, lambda text: [*made, *_around(text, made[0], self._rng)] if made else []
            )

    def _spots(self, is_wanted: Callable[[CasePlace], object]) -> list[tuple[int, CasePlace]]:
        found = [(at, place) for at, place in self._places if is_wanted(place)]
        return self._rng.sample(found, min(len(found), _MOST_SPOTS))

    def _equal(self, old: Any, new: Any, is_exact: bool = False) -> Iterator[Change]:
        if old is None or new is None:
            return
        if type(old) is float and type(new) is int and abs(new) < 1e100:
            new = float(new)
        steps = (0,) if is_exact else (0, 1, -1)
        values = [new + step for step in steps] if type(new) in (int, float) else [new]
        key = key_of(old)
        same = self._spots(lambda place: _is_small(place.value) and key_of(place.value) == key)
        if type_of(old) != type_of(new):
            yield from ((at, methodcaller("put", new)) for at, _ in same[:1])
            return
        yield from ((at, methodcaller("put", value)) for at, _ in same for value in values)
        if isinstance(old, (str, bytes)):
            yield from self._within(old, new)
        elif type(old) in (int, float):
            yield from self._derived(old, values, is_found=bool(same))
        elif kind_of(old) == "tuple":
            for pair in zip(old.items, new.items):
                yield from self._equal(*pair, is_exact=True)

    def _within(self, old: Any, new: Any) -> Iterator[Change]:
        """Replaces a piece of a longer text, which the code may have put in another case."""
        for at, place in self._spots(lambda place: _holds(place.value, old)):
            text: Any = place.value
            folded, piece = (text, old) if old in text else (text.lower(), old.lower())
            for start in dict.fromkeys((folded.find(piece), folded.rfind(piece))):
                yield at, methodcaller("put", text[:start] + new + text[start + len(old) :])

    def _derived(self, old: float, values: list[Any], is_found: bool) -> Iterator[Change]:
        """Takes the number for a length, for digits in a text, or for a sum of the input's."""
        sized = self._spots(lambda place: length_at(place) == old)
        sizes = [each for each in values if type(each) is int and 0 <= each <= _LONGEST]
        yield from ((at, partial(_resize, size)) for at, _ in sized for size in sizes)
        if is_found:
            return
        if type(old) is int and abs(old) < 1e15 and abs(values[0]) < 1e15:
            yield from self._within(str(old), str(values[0]))
        for at, place in self._spots(lambda place: type(place.value) is type(old)):
            now: Any = place.value
            gap = values[0] - old
            yield from ((at, methodcaller("put", each)) for each in (now + gap, now - gap))

    def _keyed(self, key: object, keys: list[object]) -> Iterator[Change]:
        """Adds the key to the collection that was asked for it, or takes it out."""
        wanted = list(map(key_of, keys))

        def is_asked(place: CasePlace) -> bool:
            node = place.value
            if type(node) is not Node or not (place.is_collection or node.kind == "dict"):
                return False
            return list(map(key_of, (node.keys or node.items)[: len(wanted) + 1])) == wanted

        if key is not None:
            yield from ((at, partial(_toggle, key)) for at, _ in self._spots(is_asked))

    def _texts(self, subject: Any, others: Callable[[Any], list[Any]]) -> Iterator[Change]:
        """Puts other texts in the subject's place. With no subject, any text may be meant."""
        is_text = isinstance(subject, (str, bytes))
        spots = self._spots(lambda p: is_text and (p.value == subject or _holds(p.value, subject)))
        for at, place in spots or self._spots(lambda p: isinstance(p.value, (str, bytes)))[:1]:
            text: Any = place.value
            old = subject if spots and subject in text else text
            for new in (each for each in others(old) if type(each) is type(text)):
                start = self._rng.choice((text.find(old), text.rfind(old)))
                yield at, methodcaller("put", text[:start] + new + text[start + len(old) :])


def _is_small(value: object) -> bool:
    return type(value) is not Node or value.kind in ("ref", "tuple")


def _holds(text: Any, piece: Any) -> bool:
    return (
        type(text) is type(piece) and 0 < len(piece) < len(text) and piece.lower() in text.lower()
    )


def _around(text: Any, part: Any, rng: random.Random) -> list[Any]:
    if type(text) is not type(part):
        return []
    at = rng.randint(0, len(text))
    inside = text[:at] + part + text[at:]
    ends = [part + text, text + part, part + text + part, inside + part]
    space: Any = " " if isinstance(text, str) else b" "
    ends += [space.join((text, part, text)), space.join((text, part))]
    return [*ends, inside, part, part + part, text.replace(part, part[:0])]


def length_at(place: CasePlace) -> int | None:
    if isinstance(place.value, (str, bytes)):
        return len(place.value)
    return len(place.node.items) if place.is_collection else None


def _resize(size: int, place: CasePlace) -> None:
    value = place.value
    if isinstance(value, (str, bytes)):
        place.put((value * size)[:size])
    elif place.node.items:
        place.node.select(list(islice(cycle(range(len(place.node.items))), size)))
        place.node.items = list(map(nodes.copy, place.node.items))


def _toggle(key: object, place: CasePlace) -> None:
    node = place.node
    present = [key_of(each) == key_of(key) for each in node.keys or node.items]
    if any(present):
        node.select([at for at, is_key in enumerate(present) if not is_key])
    elif node.keys is None:
        node.items.append(key)
    else:
        node.keys = [*node.keys, key]
        node.items.append(nodes.copy(node.items[-1]) if node.items else None)
