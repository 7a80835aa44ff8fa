"""Changes that catch a careless shortcut: colliding entries, more nesting and respelled strings."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from ..values import dialect, nodes
from ..values.nodes import SEQUENCES, Node
from .domain import Domain
from .extremes import nest
from .places import CasePlace

_MOST_COLLISIONS = 6
_DEPTHS = (1, 2, 12)
_SPELLINGS = (
    ("ß", "ss", "SS"),
    ("é", "É", "e\u0301", "e"),
    ("ς", "\u03c3", "Σ"),
    ("İ", "i", "I", "\u0131"),
    ("ﬁ", "fi"),
    ("", " ", "  ", "\t", "\u00a0"),
    ("-", "_", " ", ""),
)
_NUMERALS = (("", "0", ".0"), (str(2**53), str(2**53 + 1)))
_SPELLED_LENGTHS = (1, 2, 2, 3, 3, 4, 5, 7)


def collided(
    seed: Node, domain: Domain, constants: list[object], rng: random.Random
) -> Node | None:
    """Adds entries that a careless key cannot tell apart, or tells apart wrongly.

    `constants` are the rewrite's, one of which may be the separator or the multiplier.
    """
    case = nodes.copy(seed)
    found = (p.node for p in domain.places(case) if p.is_collection and not p.is_sealed)
    lists = [node for node in found if node.kind in SEQUENCES and node.items]
    if not lists or not (
        pairs := list(_near_twins((node := rng.choice(lists)).items[0], constants))
    ):
        return None
    node.items[:0] = rng.choice(pairs)
    domain.repair(case)
    return case


def _near_twins(entry: object, constants: list[object]) -> Iterator[list[Node]]:
    if type(entry) is not Node or nodes.size(entry) > 30:
        return
    if entry.kind == "dict":
        reordered = nodes.copy(entry)
        reordered.select(list(range(len(entry.items)))[::-1])
        yield [nodes.copy(entry), reordered]
    for first, second in islice(combinations(range(len(entry.items)), 2), _MOST_COLLISIONS):
        for pairs in _colliding(entry.items[first], entry.items[second], constants):
            twins = [nodes.copy(entry) for _ in pairs]
            for twin, pair in zip(twins, pairs):
                twin.items[first], twin.items[second] = pair
            yield twins


def _colliding(
    a: object, b: object, constants: list[object]
) -> Iterator[Sequence[tuple[object, object]]]:
    if type(a) is str and type(b) is str:
        yield [(a, b), (b, a)]
        joints = ["", *(each for each in constants if type(each) is str and len(each) == 1)]
        yield from ([(a + j + "x", b), (a, "x" + j + b)] for j in joints[:_MOST_COLLISIONS])
    if type(a) is int and type(b) is int:
        yield [(a, b), (b, a)]
        steps = [each for each in constants if type(each) is int and each > 1]
        steps += [1 << each for each in steps if each in (8, 16, 20, 32)]
        yield from ([(a, b + step), (a + 1, b)] for step in steps[:_MOST_COLLISIONS])
        yield [(1, 23), (12, 3)]


def nested(seed: Node, domain: Domain, rng: random.Random) -> Node | None:
    """Deepens a structure that holds its own kind."""
    case = nodes.copy(seed)
    found = [p.node for p in domain.places(case) if type(p.value) is Node and not p.is_sealed]
    picked = rng.sample(found, min(len(found), 4))
    return case if any(nest(node, rng.choice(_DEPTHS)) for node in picked) else None


def respelled(seed: Node, domain: Domain, rng: random.Random) -> Node | None:
    """Changes all of a call's strings together, so that they still match where they are awkward."""
    case = nodes.copy(seed)
    if not (texts := _texts(case, domain)):
        return None
    respell = rng.choice((_substitute, _spell_anew, _spell_alike, _spell_two_ways))
    respell(texts, rng.choice(dialect.current().letters), rng)
    domain.repair(case)
    return case


def _texts(case: Node, domain: Domain) -> list[CasePlace]:
    texts = (place for place in domain.places(case) if type(place.value) is str and place.value)
    return [place for place in texts if not place.is_sealed and place.value not in domain.fields]


def _substitute(texts: list[CasePlace], letter: str, rng: random.Random) -> None:
    """Swaps two characters throughout: a palindrome stays one, and a word stays found."""
    old = rng.choice(str(rng.choice(texts).value))
    swap = str.maketrans({old.lower()[0]: letter, old: letter, letter: old})
    for place in texts:
        place.put(str(place.value).translate(swap))


def _spell_two_ways(texts: list[CasePlace], _: str, rng: random.Random) -> None:
    """Gives two places one word in two spellings, which only some normal forms make equal."""
    first = rng.choice(texts)
    elsewhere = [place for place in texts if place.column != first.column]
    second = rng.choice(rng.choice((elsewhere, texts)) or texts)
    word = str(first.value)
    one, other = rng.sample(rng.choice(_NUMERALS if word.isdigit() else _SPELLINGS), 2)
    at = rng.choice((0, 1, len(word)))
    first.put(word[:at] + one + word[at:])
    second.put(word[:at] + other + word[at:])


def _spell_anew(texts: list[CasePlace], letter: str, rng: random.Random) -> None:
    """Spells each string from two characters, so that matches are many, and overlap."""
    alphabet = (rng.choice(str(texts[0].value)), letter)
    weights = rng.choice(((1, 1), (1, 0), (1, 4)))
    for place in texts:
        if not place.is_label:
            length = 1 if len(str(place.value)) == 1 else rng.choice(_SPELLED_LENGTHS)
            place.put("".join(rng.choices(alphabet, weights, k=length)))


def _spell_alike(texts: list[CasePlace], letter: str, rng: random.Random) -> None:
    """Spells each string from two awkward characters, and keeps equal lengths equal."""
    alphabet = (letter, rng.choice(dialect.current().letters))
    lengths = {1: 1}
    for place in texts:
        if not place.is_label:
            length = lengths.setdefault(len(str(place.value)), rng.choice(_SPELLED_LENGTHS))
            place.put("".join(rng.choices(alphabet, k=length)))
