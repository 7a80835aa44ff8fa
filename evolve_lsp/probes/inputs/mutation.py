"""Edge cases and random variations of a case. Values keep to the types of the domain."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import concat, methodcaller
from typing import Callable

from ..values import dialect, nodes
from ..values.nodes import Node, is_direct, needs, type_of
from . import atoms
from .domain import Domain
from .places import CasePlace, labels_in
from .texts import FOREIGN, edited

_LENGTHS = (1, 2, 2, 3, 3, 4, 5, 6, 8, 12, 20)
_LONGEST, _SHORT_TEXT = 60, 6
_LARGEST_COPY = 200
_LARGEST_OFFSET = 10**9
_MOST_CONSTANTS, _MOST_AIMED = 800, 60
_PlaceChange = Callable[[CasePlace], object]


@dataclass(eq=False)
class Mutator:
    """Makes changed copies of cases. `constants` are the source's, `defaults` the entry's."""

    domain: Domain
    constants: list[object]
    defaults: dict[str, object]
    rng: random.Random

    def __post_init__(self) -> None:
        domain = self.domain
        numbers = (each for each in self.constants if type(each) is int or type(each) is float)
        self._numbers = [each for each in numbers if abs(each) < 1e100]
        self._is_sealed = any(labels_in(domain.places(seed)) for seed in domain.seeds[:10])
        self._limits: dict[str, int] = {}
        """The number in each column above which the original was found to take too long."""
        self.steps = [
            step for seed in filter(is_direct, domain.seeds) for step in seed.children[1:]
        ]
        """The steps with which a case of several steps can be extended."""
        self._known = {(type(each), each) for each in self.constants}
        self._aimed: list[object] = []
        self._effects: dict[str, list[int]] = {}
        """For each column, how many changes altered what the code did, and how many were made."""
        self.varied_columns: list[str] = []
        """The columns that the last variation changed."""

    def learn(self, value: object, is_aimed: bool) -> None:
        """Adds a value that the code was seen to use. One that changed code used is drawn more."""
        if is_aimed and type(value) is str and value not in self._aimed[-_MOST_AIMED:]:
            self._aimed.append(value)
        is_new = type(value) in (int, float, str, bytes) and (type(value), value) not in self._known
        if is_new and value == value and len(self._known) < _MOST_CONSTANTS:
            self._known.add((type(value), value))
            self.constants.append(value)
            if (type(value) is int or type(value) is float) and abs(value) < 1e100:
                self._numbers.append(value)

    def credit(self, columns: list[str], has_effect: bool) -> None:
        """Steers later changes to the columns that the code heeds."""
        for column in columns:
            counts = self._effects.setdefault(column, [0, 0])
            counts[0] += has_effect
            counts[1] += 1

    def _weight(self, column: str) -> float:
        effects, tries = self._effects.get(column, (0, 0))
        return max(0.02, (1 + effects) / (1 + tries))

    def relabellings(self) -> list[Node]:
        """Gives each recorded call values that Python does not share, as it does small ints."""
        seeds = map(nodes.copy, self.domain.seeds)
        return [self._relabelled(seed, 1000, "··", follows=True) for seed in seeds]

    def edge_cases(self, seeds: list[Node]) -> Iterator[Node]:
        """Yields each kind of awkward value, once for each column."""
        done: set[tuple[str, str]] = set()
        rounds: list[Iterator[Node]] = []
        for seed in seeds:
            for at, place in enumerate(self.domain.places(seed)):
                part = (place.column, type_of(place.value))
                is_telling = type(place.value) is not Node or place.value.items
                if not place.is_sealed and part not in done:
                    done.update([part] if is_telling else [])
                    rounds.append(self._each_change(seed, at, self._edge_changes(place)))
        while rounds:
            cases = [next(each, None) for each in rounds]
            rounds = [each for each, case in zip(rounds, cases) if case]
            yield from filter(None, cases)

    def boundaries(self, seeds: list[Node]) -> Iterator[Node]:
        """Puts each number of the source in each place, since few places reach its comparison."""
        numbers = [each for each in self._numbers if each not in (1, -1)]
        for number in sorted(numbers, key=lambda each: each == 0):
            for seed in seeds:
                for at, place in enumerate(islice(self.domain.places(seed), _LONGEST)):
                    if type(place.value) in (type(number), float) and not place.is_sealed:
                        like = float(number) if type(place.value) is float else number
                        value = self._within_limit(place, like)
                        yield from self._each_change(seed, at, [methodcaller("put", value)])

    def _each_change(self, seed: Node, at: int, changes: list[_PlaceChange]) -> Iterator[Node]:
        return (self.domain.changed(seed, at, change) for change in changes)

    def _edge_changes(self, place: CasePlace) -> list[_PlaceChange]:
        def select(positions: list[int]) -> _PlaceChange:
            return lambda place: _select_copies(place.node, positions)

        def put(value: object) -> _PlaceChange:
            return lambda place: place.put(self._within_limit(place, value))

        if place.is_collection:
            every = list(range(len(place.node.items)))
            picks = [[], every[:1], every * 2, every[::-1], every[:1] * 3, every[1:] + every[:1]]
            return list(map(select, picks))
        values = self._constants_like(place.value)[:30]
        values = _interleaved(self._edges(place), values) + atoms.halves(place.value)
        return list(map(put, values))

    def avoid(self, too_slow: list[Node]) -> None:
        """Caps the column of each slow case's largest int, which is taken for a size."""
        for case in too_slow:
            found = self.domain.places(case)
            if ints := [(abs(p.value), p.column) for p in found if type(p.value) is int]:
                largest, column = max(ints, key=lambda each: each[0])
                limit = max(20, min(largest // 2, 10**5))
                self._limits[column] = min(limit, self._limits.get(column, limit))

    def _within_limit(self, place: CasePlace, value: object) -> object:
        limit = self._limits.get(place.column)
        return value % limit if limit and type(value) is int and abs(value) > limit else value

    def _edges(self, place: CasePlace) -> list[object]:
        found = atoms.edges(place.value)
        pool = self.domain.pools.get(place.column, ())
        if place.column.endswith(("[]", "{}")) and _are_characters(pool):
            texts = (each for each in (*found, *FOREIGN) if type(each) is str)
            return [text for text in texts if len(text) == 1]
        return found

    def _constants_like(self, value: object) -> list[object]:
        if type(value) is int:
            return [c + step for c in self._numbers if type(c) is int for step in (0, 1, -1)]
        if type(value) is float:
            return [float(c + step) for c in self._numbers for step in (0, 1, -1)]
        return [c for c in self.constants if type(c) is type(value)]

    def neighbour(self, seed: Node) -> Node:
        """Makes one change, so that the case most likely still takes the seed's path."""
        case = nodes.copy(seed)
        self._vary(case)
        self.domain.repair(case)
        return case

    def spliced(self, seed: Node, other: Node) -> Node:
        """Gives the seed a value, or half of a text or list, from another case."""
        rng, case = self.rng, nodes.copy(seed)
        donors = {place.column: place for place in self._free_places(other)}
        shared = [place for place in self._free_places(case) if place.column in donors]
        for place in rng.sample(shared, min(len(shared), 1)):
            old, new = place.value, nodes.copy(donors[place.column].value)
            if type(old) is str and type(new) is str:
                place.put(old[: rng.randint(0, len(old))] + new[rng.randint(0, len(new)) :])
            elif not stands_alone(old, place.holder) or not stands_alone(new, place.holder):
                continue
            elif type(new) is Node and new.kind == nodes.kind_of(old) == "list":
                place.node.items[rng.randint(0, len(place.node.items)) :] = new.items
            else:
                place.put(new)
        self.domain.repair(case)
        return case

    def variation(self, seed: Node) -> Node:
        rng, case = self.rng, nodes.copy(seed)
        has_steps = self.steps and len(case.items) > 1 and is_direct(case)
        if has_steps and rng.random() < 0.3:
            return self._crowded(case)
        if has_steps:
            self._vary_steps(case)
        if self._is_sealed and (labels := labels_in(self.domain.places(case))):
            self.domain.without_labels(case, {each for each in labels if rng.random() < 0.2})
        if rng.random() < 0.25:
            self._redraw_all(case)
        for _ in range(rng.choice((1, 1, 2, 3))):
            self._vary(case)
        if rng.random() < 0.2:
            shift = rng.choice((1000, 1000, -3, -1000, *dialect.current().far_shifts))
            mark = rng.choice(("··", *FOREIGN))
            self._relabelled(case, shift, mark, follows=rng.random() < 0.6)
        if rng.random() < 0.9:
            self.domain.repair(case)
        self.domain.recount(case)
        return case

    def scrambled(self, case: Node) -> Node:
        """Gives a large case the disorder, repeats and odd values that scaling does not add."""
        rng, found = self.rng, self._free_places(case)
        values = [place for place in found if type(place.value) is not Node]
        inner = [p for p in values if p.holder.kind not in ("step", "file", "stream")]
        huge = dialect.current().huge
        for place in rng.sample(inner, min(len(inner), 4)):
            place.put(rng.choice([e for e in self._edges(place) if e not in huge] or [None]))
        for place in values:
            if isinstance(place.value, str) and place.value[50:] and "[]" not in place.column:
                place.put(edited(place.value, [], rng) + rng.choice(FOREIGN))
        for node in dict.fromkeys(place.node for place in found if place.is_collection):
            if (count := len(node.items)) > _LENGTHS[-1]:
                positions = [*range(count), *rng.choices(range(count), k=count // 8)]
                _select_copies(node, rng.sample(positions, len(positions)))
        self.domain.repair(case)
        return case

    def nudged(self, seed: Node) -> Node:
        """Changes a copy of the seed a little, so that no table of the tests' answers holds it."""
        case = nodes.copy(seed)
        kinds = (int, float, str, bytes)
        found = [place for place in self._free_places(case) if type(place.value) in kinds]
        if not found:
            return self._relabelled(case, self.rng.randint(1, 99), "x", follows=True)
        for place in self.rng.sample(found, min(2, len(found))):
            value = place.value
            if isinstance(value, (int, float)):
                place.put(value + self.rng.randint(1, 9))
            elif isinstance(value, (str, bytes)):
                place.put(concat(value, value[-1:]))
        self.domain.repair(case)
        return case

    def _free_places(self, case: Node) -> list[CasePlace]:
        return [place for place in self.domain.places(case) if not place.is_sealed]

    def _vary(self, case: Node) -> None:
        rng, every = self.rng, list(self.domain.places(case))
        columns: dict[str, list[CasePlace]] = {}
        for place in every:
            if not place.is_sealed:
                columns.setdefault(place.column, []).append(place)
        if not columns:
            return
        [column] = rng.choices(list(columns), list(map(self._weight, columns)))
        self.varied_columns.append(column)
        place = rng.choice(columns[column])
        if self.domain.types.is_mixed(column) and rng.random() < 0.25:
            self._borrow(place, is_any_type=True)
        elif place.is_collection or self.domain.types.has_any_length(place):
            self._vary_collection(place)
        elif type(place.value) is Node and not atoms.edges(place.value):
            self._borrow(place)
        else:
            place.put(self._draw(place, [each.value for each in every]))

    def _draw(self, place: CasePlace, others: list[object]) -> object:
        rng, value = self.rng, place.value
        pool = self.domain.pools.get(place.column, [])
        is_character = _are_characters(pool) and "[" in place.column
        words = self._aimed[-_MOST_AIMED:] if self._aimed and rng.random() < 0.5 else self.constants
        sources = [
            [each for each in pool if None in (each, value) or type_of(each) == type_of(value)],
            [each for each in others[:200] if type_of(each) == type_of(value)],
            self._edges(place),
            [c for c in self._constants_like(value) if not is_character or _are_characters([c])],
            [] if is_character else [atoms.nearby(value, words, rng)],
        ]
        # A long text is most likely parsed, and so is better edited than replaced.
        edits = 24 if isinstance(value, (str, bytes)) and len(value) > _SHORT_TEXT else 4
        drawn = rng.choice(rng.choices(sources, (2, 2, 1.5, 1, edits))[0] or [value])
        return self._within_limit(place, nodes.copy(drawn))

    def _borrow(self, place: CasePlace, is_any_type: bool = False) -> None:
        pool = self.domain.pools.get(place.column, [])
        alike = [each for each in pool if each is None or type_of(each) == type_of(place.value)]
        donor = self.rng.choice((pool if is_any_type else alike) or [place.value])
        if all(stands_alone(each, place.holder) for each in (donor, place.value)):
            place.put(nodes.copy(donor))

    def _vary_collection(self, place: CasePlace) -> None:
        rng, node = self.rng, place.node
        how = rng.randrange(9)
        if how == 6 or (how and not node.items):
            self._add_entry(place)
        elif how == 0:
            self._borrow(place)
        elif how > 6:
            left_out = rng.choice((0, len(node.items) - 1, rng.randrange(len(node.items))))
            node.select([at for at in range(len(node.items)) if at != left_out])
        elif how == 1:
            positions = range(min(len(node.items), _LONGEST))
            _select_copies(node, [*positions, rng.choice(positions)])
        elif how == 2:
            node.select(rng.sample(range(len(node.items)), len(node.items)))
        elif how == 3:
            node.select([at for at in range(len(node.items)) if rng.random() < 0.6])
        else:
            _select_copies(node, rng.choices(range(len(node.items)), k=rng.choice(_LENGTHS)))

    def _add_entry(self, place: CasePlace) -> None:
        """Adds an entry from the column's pool. In a mapping it most likely gets a new key."""
        rng, node, pools = self.rng, place.node, self.domain.pools
        items, keys = (pools.get(place.column + mark) for mark in ("[]", "{}"))
        if not items or (node.keys is not None and not keys):
            return self._borrow(place)
        at, entry = rng.randint(0, len(node.items)), rng.choice(items)
        if not stands_alone(entry, node):
            return None
        if node.keys is not None and keys:
            key = rng.choice(keys)
            is_kept = type(key) is Node or key not in node.keys
            node.keys.insert(at, key if is_kept else atoms.nearby(key, self.constants, rng))
        return node.items.insert(at, nodes.copy(entry))

    def _redraw_all(self, case: Node) -> None:
        """Draws new contents from a few values a column, so that ties and matches are common."""
        rng = self.rng
        for place in self._free_places(case):
            if place.is_collection and place.node.items and place.column.count("[") < 2:
                count = rng.choice(_LENGTHS[: -4 if "[" in place.column else None])
                _select_copies(place.node, rng.choices(range(len(place.node.items)), k=count))
        found = [place for place in self._free_places(case) if type(place.value) is not Node]
        others = [place.value for place in found]
        few: dict[tuple[str, type], list[object]] = {}
        for place in found:
            part = (place.column, type(place.value))
            if part not in few:
                count = rng.choice((0, 2, 3, 5, 9))
                few[part] = [self._draw(place, others) for _ in range(count)]
            if few[part]:
                place.put(nodes.copy(rng.choice(few[part])))

    def _crowded(self, case: Node) -> Node:
        """Makes many calls on few values, with small settings, so that capacities are reached."""
        rng = self.rng
        for _ in range(3):
            self._vary_steps(case)
        first = case.children[0]
        for name, default in self.defaults.items():
            if type(default) is int and name not in first.names:
                first.names.append(name)
                first.items.append(default)
        for place in self._free_places(case):
            if place.holder is first and type(place.value) is int:
                place.put(rng.randint(1, 3))
            elif place.holder.kind == "step" and type(place.value) in (int, str):
                place.put(rng.choice("abcd") if type(place.value) is str else rng.randrange(4))
        return case

    def _vary_steps(self, case: Node) -> None:
        rng, first, rest = self.rng, case.children[0], case.children[1:_LONGEST]
        made = {step.call.number for step in case.children}
        donors = [step for step in self.steps if needs(step) <= {first.call.number}]
        if rng.random() < 0.3:
            rest = [step for step in rest if rng.random() < 0.7 or not needs(step)]
        for step in rng.choices(donors, k=rng.choice((0, 1, 3, 8, 15))) if donors else ():
            extra = nodes.copy(step)
            extra.renumber(max(made) + 1)
            rest.insert(rng.randint(0, len(rest)), extra)
        case.items = [first, *rest]

    def _relabelled(self, case: Node, shift: int, mark: str, *, follows: bool) -> Node:
        """Renames values in one way throughout, which keeps every structure whole.

        `follows` renames a lone argument too if it matches something, as a start node does.
        """
        plain = (each for each in self.domain.places(case) if type(each.value) in (int, float, str))
        found = [place for place in plain if place.holder.kind not in ("file", "stream")]
        inner = [place for place in found if place.holder.kind != "step"]
        labels = {place.value for place in inner if place.is_label or not place.is_sealed}
        if len(case.items) > 1:
            labels |= {place.value for place in found if place.holder is not case.items[0]}
        for place in found:
            value = place.value
            is_count = place.is_sealed and place.holder.kind == "object"
            is_lone = place.holder is case.items[0] and not follows
            if value in labels and value not in self.domain.fields and not (is_count or is_lone):
                if isinstance(value, str):
                    place.put(value + mark)
                elif isinstance(value, float):
                    place.put(value + max(-_LARGEST_OFFSET, min(shift, _LARGEST_OFFSET)))
                elif isinstance(value, int):
                    # A limit is one column's, and a sealed object's labels span several.
                    moved = value + shift
                    place.put(moved if place.is_sealed else self._within_limit(place, moved))
        self.domain.recount(case)
        return case


def _are_characters(values: Iterable[object]) -> bool:
    return dialect.current().has_characters and all(type(c) is str and len(c) == 1 for c in values)


def _select_copies(node: Node, positions: list[int]) -> None:
    """Keeps these entries. A repeated one is an equal object, not the same one."""
    node.select(positions)
    seen: set[int] = set()
    for at, item in enumerate(node.items):
        if type(item) is Node and id(item) in seen:
            node.items[at] = nodes.copy(item) if stands_alone(item, node) else item
        seen.add(id(item))


def stands_alone(value: object, holder: Node) -> bool:
    """Whether a value can be copied or replaced with nothing left pointing at the wrong object."""
    below = list(islice(nodes.walk(value), _LARGEST_COPY))
    is_tied = any(node is holder or node.kind == "made" or value in node.items for node in below)
    return not is_tied and len(below) < _LARGEST_COPY


def _interleaved(first: list[object], second: list[object]) -> list[object]:
    pairs = chain.from_iterable(zip(first, second))
    return [*pairs, *first[len(second) :], *second[len(first) :]]
