"""Makes a recorded call larger, in ways that keep what the function relies on.

A collection grows by copies of its own entries. Each copy renames its values in one way across
all the arguments, so keys that matched still match, and duplicates stay within their copy.
"""

from __future__ import annotations

import math
import random
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

from ..values import nodes
from ..values.compare import key_of
from ..values.nodes import SEQUENCES, Node, needs
from . import atoms
from .domain import Domain, common_order, sort
from .linked import bridge, bridge_of, free_links, grafted
from .places import CasePlace

_Part = Literal["", "outer", "every", "inner", "links", "steps", "rounds", "depth"]
_Renames = Literal["all", "keys", "none"]


class Growth(NamedTuple):
    """One way in which to make a case larger."""

    part: _Part = ""
    """What grows: `outer`, `every` or `inner` collections, or what another word names."""
    renames: _Renames = "all"
    """What differs between copies: `all` values, `keys` but no quantities, or `none`."""
    is_shuffled: bool = False
    numbers: Literal["stay", "follow", "miss", "root", "shared"] = "stay"
    """Lone values may `follow` what they match to its last copy, `miss`, or grow by the `root`.

    `shared` ones stay as they are in every copy.
    """
    is_distinct: bool = False
    """Whether repeats are left out, since the first one often ends the work."""
    sizes: tuple[str, ...] = ()
    """Columns of ints that are sizes, and grow in proportion."""
    is_prime: bool = False
    text: Literal["", "repeat", "words", "rows"] = ""
    """Lone strings `repeat`, repeat with new `words`, or do that to the `rows` below a header."""
    edge: tuple[object, object] | None = None
    """The edge by which the copies of a graph are joined."""
    is_chain: bool = False
    """Whether the copies of a graph or a tree are joined in a line, to make it deep."""
    takes_more: bool = False
    """Whether more is read from an endless result, while the arguments stay."""
    joint: tuple[object, object] | None = None
    """Chains the copies: each has, in place of the first value, the second of the copy before."""
    only: str = ""
    """The column of the one collection that grows, or the one method that is called more often."""

    @property
    def is_deep(self) -> bool:
        return bool(self.is_chain or self.joint or self.part == "depth")

    @property
    def is_reshaped(self) -> bool:
        """Whether the larger case has another shape than its seed."""
        return bool(self.is_deep or self.only or self.numbers == "shared")

    @property
    def is_of_one_method(self) -> bool:
        return self.part == "steps" and bool(self.only)

    @property
    def only_repeats(self) -> bool:
        return self.renames == "none" or self.text == "repeat"

    @property
    def is_numeric(self) -> bool:
        """Whether only numbers grow."""
        return bool(self.sizes) and not self.part

    @property
    def family(self) -> Hashable:
        part = "steps" if self.part in ("steps", "rounds") else bool(self.part)
        return part, self.numbers == "root", bool(self.sizes), bool(self.text)


def growths(seed: Node, domain: Domain) -> Iterator[Growth]:
    found = list(domain.places(seed))
    arguments = {id(each) for step in seed.children for each in (step, *step.items, step.extra)}
    lone = [
        place
        for place in found
        if (id(place.holder) in arguments and place.holder.kind in ("step", "object", "bigint"))
        or place.holder.kind in ("file", "stream")
        or place.column.startswith("__init__.")
        if not place.is_sealed
    ]
    ints = tuple(dict.fromkeys(p.column for p in lone if type(p.value) is int and p.value >= 0))
    has_text = any(type(place.value) in (str, bytes) and place.value for place in lone)
    collections = [place for place in found if place.is_collection and place.node.items]
    if len(seed.items) > 1:
        for part in ("steps", "rounds"):
            yield from (Growth(part, renames, True) for renames in ("all", "none"))
        yield Growth("steps", sizes=tuple(c for c in ints if c in seed.children[0].names))
    if collections:
        yield from _of_collections(collections, found, domain, bool(ints))
    if free_links(seed):
        yield Growth("links")
    if has_text:
        yield from (Growth(text=how) for how in ("repeat", "words", "rows"))
        yield from [Growth("outer", text="words")] * bool(collections)
    yield from (Growth(sizes=(column,)) for column in ints[:3])
    yield from [Growth(sizes=ints)] * (len(ints) > 1)
    yield from [Growth(sizes=ints, is_prime=True)] * (len(ints) == 1 and not collections)


def _of_collections(
    collections: list[CasePlace], found: list[CasePlace], domain: Domain, has_ints: bool
) -> Iterator[Growth]:
    # Order that every test keeps may be relied on, and small ints may be positions.
    keeps_order = any(
        (p.column in domain.orders and (domain.hints.expects_order or len(p.node.items) > 2))
        or (p.is_sealed and p.node.kind in SEQUENCES)
        for p in collections
    )
    has_fields = any(_is_field(place) and atoms.position(place.value) for place in found)
    for renames in ("all", "keys", "none") if has_fields else ("all", "none"):
        yield from (Growth("outer", renames, each) for each in {False, not keeps_order})
    if any(place.holder.kind == "step" and type(place.value) is not Node for place in found):
        yield from (Growth("outer", numbers=how) for how in ("follow", "miss"))
    if any(len(_distinct(place.node)) < len(place.node.items) for place in collections):
        yield Growth("outer", is_shuffled=not keeps_order, is_distinct=True)
    if has_ints:
        yield Growth("outer", is_shuffled=not keeps_order, numbers="root")
    starts = [place.value for place in found if place.holder.kind == "step"]
    graphs = [p.node for p in collections if p.node.keys or not domain.hints.indexes_grid]
    if edge := bridge_of(graphs, starts):
        yield from [Growth("outer", "keys", edge=edge)] * has_fields
        yield Growth("outer", "all", edge=edge)
    members = {id(item) for place in collections for item in place.node.items}
    if any(id(place.value) in members for place in collections):
        for part in ("every", "inner"):
            yield from (Growth(part, renames) for renames in ("all", "none"))


def _is_field(place: CasePlace) -> bool:
    return place.holder.kind != "step" and not place.column.endswith(("[]", "{}"))


def grown(seed: Node, domain: Domain, growth: Growth, factor: float, salt: int) -> Node:
    case = _Scaler(seed, domain, growth, factor, random.Random(salt)).case()
    domain.keep_order(case)
    domain.recount(case)
    return case


class _Scaler:
    def __init__(
        self, seed: Node, domain: Domain, growth: Growth, factor: float, rng: random.Random
    ) -> None:
        self._seed = seed
        self._growth = growth
        self._factor = factor
        self._keywords = set(_WORD.findall(" ".join(domain.fields)))
        self._count = count = max(1, round(factor)) if growth.part or growth.text else 1
        found = list(domain.places(seed))
        self._places = {(id(place.slots), place.at): place for place in found}
        self._collections = {id(place.value) for place in found if place.is_collection}
        self._alone = {id(place.value) for place in found if place.column == growth.only}
        self._renamed = _renamed_values(found, growth, domain, len(seed.items) > 1)
        self._spans = _spans(self._renamed)
        # The seed's own copy comes last, so that a search for one of its values goes all the way.
        rest = range(1, count)
        self._order = [*rng.sample(rest, len(rest)), 0] if growth.is_shuffled else [0, *rest]
        self._digits = len(str(count))
        self._salt = str(rng.randrange(10))
        self._grown: list[Node] = []
        self._made: dict[tuple[int, int | None], Node] = {}

    def case(self) -> Node:
        part, steps = self._growth.part, self._seed.children
        if part == "links":
            copies = [self._node(self._seed, copy, 1) for copy in self._order]
            return grafted(copies, self._growth.is_chain)
        if part not in ("steps", "rounds"):
            case = self._node(self._seed, 0, 0)
            if self._growth.edge:
                fan = 1 if self._growth.is_chain else 2
                bridge(self._grown, self._growth.edge, self._count, fan, self._rename)
            return case
        makers = set().union(*map(needs, steps)) | {steps[0].call.number}
        once = [self._node(step, 0, 0) for step in steps if step.call.number in makers]
        rest = [step for step in steps if step.call.number not in makers]
        repeats = {step: self._growth.only in ("", step.call.name) for step in rest}
        pairs = [(step, copy) for step in rest for copy in (self._order if repeats[step] else [0])]
        if part == "rounds":
            pairs = [(step, copy) for copy in self._order for step in rest]
        return Node("case", None, None, once + [self._node(*pair, 1) for pair in pairs])

    def _node(self, node: Node, copy: int, depth: int) -> Node:
        """Copies a node. `depth` is 0 outside what grows, and counts the collections inside."""
        known = self._made.get((id(node), None)) or self._made.get((id(node), copy))
        if known or node.kind in ("ref", "live", "function", "reduced", "made", "lock"):
            return known or node
        is_collection, grows = id(node) in self._collections, self._grows(node, depth)
        keys = None if node.keys is None else list(node.keys)
        made = Node(node.kind, node.tag, keys, (), node.extra)
        # What holds the copies is one object for all of them that point back at it.
        is_single = not depth and (grows or self._holds_collection(node))
        self._made[id(node), None if is_single else copy] = made
        below = depth + (grows or (is_collection and depth > 0))
        is_thinned = grows and self._growth.is_distinct
        positions = _distinct(node) if is_thinned else range(len(node.items))
        entries = [(at, c) for c in (self._order if grows else [copy]) for at in positions]
        made.items = [self._value(node.items, at, c, below) for at, c in entries]
        if node.keys and is_collection:
            made.keys = [self._value(node.keys, at, c, below) for at, c in entries]
        if node.kind == "step" and type(node.extra) is Node:
            made.extra = self._node(node.extra, copy, depth)
        self._grown += [made] * grows
        if grows and not self._growth.is_shuffled:
            self._keep_order(node, made)
        return made

    def _keep_order(self, node: Node, made: Node) -> None:
        order = node.kind in SEQUENCES and common_order([node])
        # Records that are renamed keep their order by themselves, and may be parallel to others.
        if order and (type(node.items[0]) is not Node or self._growth.renames != "all"):
            sort(made, order)

    def _holds_collection(self, node: Node) -> bool:
        return any(id(item) in self._collections for item in node.items)

    def _grows(self, node: Node, depth: int) -> bool:
        part = self._growth.part
        if id(node) not in self._collections or part in ("", "links"):
            return False
        if self._growth.only:
            return not depth and id(node) in self._alone
        if part == "inner":
            return not depth and not self._holds_collection(node)
        # With `every`, each pair of copies is linked: a matrix stays square, and a graph whole.
        return depth <= (part == "every")

    def _value(self, slots: list[object], at: int, copy: int, depth: int) -> object:
        value = slots[at]
        if type(value) is Node:
            return self._node(value, copy, depth)
        place = self._places.get((id(slots), at))
        if place is None or value is None or type(value) is bool:
            return value
        if not depth:
            return self._lone(place)
        return self._rename(value, copy) if place.column in self._renamed.get(value, ()) else value

    def _rename(self, value: object, copy: int) -> object:
        if not copy:
            return value
        if (joint := self._growth.joint) and value == joint[0]:
            return self._rename(joint[1], copy - 1)
        if isinstance(value, str) and _DELIMITER.search(value) and _FIELD.search(value):
            # Any field of a line such as `T-1;INV-3;500` may be its key.
            return _FIELD.sub(partial(self._renamed_word, copy), value)
        if isinstance(value, (str, bytes)):
            mark = f"{self._salt}{copy:0{self._digits}}"
            if isinstance(value, bytes):
                return value + mark.encode()
            return value + (mark.translate(_LETTERS) if value.isalpha() else mark)
        return atoms.shifted(value, copy, self._spans.get(type(value), 1))

    def _lone(self, place: CasePlace) -> object:
        value, growth = place.value, self._growth
        if place.column in growth.sizes and type(value) is int:
            size = round(max(value, 1) * self._factor)
            return _next_prime(size) if growth.is_prime else size
        if place.is_sealed:
            return value
        if growth.text and isinstance(value, (str, bytes)) and self._is_longest(value):
            return self._text(value)
        if growth.numbers == "root" and type(value) is int:
            return round(value * math.sqrt(self._factor))
        if growth.numbers == "miss" and place.holder.kind == "step":
            beyond = atoms.shifted(value, 3 * self._count, self._spans.get(type(value), 1))
            return value + "?" if type(value) is str else beyond
        is_matched = growth.numbers == "follow" and value in self._renamed
        return self._rename(value, self._order[-1]) if is_matched else value

    def _is_longest(self, text: str | bytes) -> bool:
        """Whether the text is among the longest arguments. A shorter one is a separator or key."""
        texts = (p.value for p in self._places.values() if p.holder.kind == "step")
        alike = (t for t in texts if isinstance(t, (str, bytes)) and type(t) is type(text))
        return 2 * len(text) > max(map(len, alike), default=0)

    def _text(self, text: str | bytes) -> str | bytes:
        if self._growth.text == "repeat" or isinstance(text, bytes):
            return text * self._count
        header = "".join(text.splitlines(keepends=True)[: self._growth.text == "rows"])
        body = text[len(header) :]
        separator = next((each for each in "\n,; " if each in text.strip()), " ")
        separator = "" if body.endswith(separator) else separator
        return header + separator.join(self._reworded(body, copy) for copy in self._order)

    def _reworded(self, text: str, copy: int) -> str:
        return _WORD.sub(partial(self._renamed_word, copy), text)

    def _renamed_word(self, copy: int, match: re.Match[str]) -> str:
        return str(match[0] if match[0] in self._keywords else self._rename(match[0], copy))


_LETTERS = str.maketrans("0123456789", "aeioulnrst")
_WORD = re.compile(r"[^\W\d_]+")
_DELIMITER = re.compile(r"\w[;,|\t]\w")
_FIELD = re.compile(r"(?<![^;,|\t])(?:[A-Za-z][\w-]*|\d+)(?![^;,|\t\n])")


def _distinct(node: Node) -> Sequence[int]:
    """Lists the position of each entry that equals no earlier one."""
    if node.kind not in SEQUENCES:
        return range(len(node.items))
    return sorted({key_of(item): at for at, item in reversed(list(enumerate(node.items)))}.values())


def _renamed_values(
    found: list[CasePlace], growth: Growth, domain: Domain, has_steps: bool
) -> dict[object, set[str]]:
    """Maps each value that differs from copy to copy to the columns in which it does."""
    plain = (p for p in found if type(p.value) is not Node and p.value not in domain.fields)
    inner = [place for place in plain if has_steps or place.holder.kind != "step"]
    if growth.numbers == "shared":
        lone = {place.value for place in found if place.holder.kind == "step"}
        inner = [place for place in inner if place.value not in lone]
    keys = {place.value for place in inner if place.is_label}
    columns: dict[object, set[str]] = {}
    for place in inner:
        is_quantity = atoms.position(place.value) is not None and place.value not in keys
        stays = is_quantity and (place.is_sealed or (growth.renames == "keys" and _is_field(place)))
        # Without new keys, a dictionary or a set cannot grow.
        if place.value in keys or (growth.renames != "none" and not stays):
            columns.setdefault(place.value, set()).add(place.column)
    return columns


def _spans(values: Iterable[object]) -> dict[type, int]:
    """Finds, for each type, the shift at which a copy clears the one before it."""
    spots: dict[type, list[float]] = {}
    for value in values:
        if (spot := atoms.position(value)) is not None:
            spots.setdefault(type(value), []).append(spot)
    numbers = [*spots.get(int, ()), *spots.get(float, ())]
    spots.update({kind: numbers for kind in (int, float) if numbers})
    return {kind: math.floor(max(each) - min(each)) + 1 for kind, each in spots.items()}


def _next_prime(number: int) -> int:
    while number < 10**12 and any(number % d == 0 for d in range(2, math.isqrt(number) + 1)):
        number += 1
    return number


def length_of(seed: Node, domain: Domain, growth: Growth) -> int:
    """Measures the smallest part that grows, whose length or size is the unit of the factor."""
    found = list(domain.places(seed))
    lengths = [max(1, p.value) for p in found if p.column in growth.sizes and type(p.value) is int]
    if growth.text:
        texts = (p.value for p in found if isinstance(p.value, (str, bytes)))
        lengths.append(max(map(len, texts), default=1))
    if growth.part in ("outer", "every", "inner"):
        outermost = [p for p in found if p.is_collection and p.node.items]
        depth = min(p.column.count("[") for p in outermost)
        lengths += [len(p.node.items) for p in outermost if p.column.count("[") == depth]
    return min(lengths, default=1)


def weight(case: Node) -> int:
    """Estimates what the case costs to build."""
    found = list(nodes.walk(case))
    texts = (item for node in found for item in node.items[:5] if isinstance(item, (str, bytes)))
    return sum(3 + len(node.items) for node in found) + sum(len(text) // 10 for text in texts)
