"""Leaves out of two outcomes just the parts that depend on the seed, the instant or the process.

Those parts are found by holding each outcome against further ones of the same version and case.
"""

from __future__ import annotations

import datetime
import re
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, takewhile
from typing import Any, NamedTuple

from ..protocol.worker import JobReport, TrialJob
from ..values import nodes
from ..values.compare import key_of
from ..values.nodes import Node, type_of
from ..values.render import show
from .repeated_draws import repeated_draws

_MARK = "<varies>"
_TOKEN = re.compile(r"\w+|\W")
_NAMED = ("object", "state", "effects", "arguments")
"""The kinds of node whose items are matched by their names."""
_ORDERED = ("list", "tuple", "deque", "iter", "view", "dict")
_EARLIEST_MOMENT, _NARROW, _MARGIN = 1e8, 1e-5, 3
ADDRESSES = range(2**44, 2**48, 8)
_LONGEST_RECORD = 6
_ABSENT = Node("opaque", "nothing")
_Group = Sequence[Any]
"""One part of an outcome, followed by the same part of that version's further outcomes."""
_Edit = tuple[Node, str, object, object]
"""What to put where: a node, which of its slots, the position or name, and the value."""


class SteadyPair(NamedTuple):
    """Two reports without their volatile parts."""

    before: JobReport
    after: JobReport
    left_out: list[str]
    """The name of each part that was left out."""
    has_result: bool
    """Whether any value of the results is the same, and in the same place, every time."""


def under_other_conditions(job: TrialJob, numbers: Iterable[int]) -> list[TrialJob]:
    return [{**job, "conditions": number} for number in numbers]


def steady_parts(originals: list[JobReport], rewrites: list[JobReport]) -> SteadyPair:
    """Masks the first report of each list. The others are its version's under other conditions."""
    old, new = (
        [nodes.unpack(each["outcome"]) for each in reports if "outcome" in each]
        for reports in (originals, rewrites)
    )
    masker = _Masker()
    # Arguments come first, so that a result which is one of them by chance is what is left out.
    for at, name in ((1, ""), (0, "the result"), (2, ""), (3, "what it ")):
        masker.walk([each.items[at] for each in old], [each.items[at] for each in new], name)
    masker.apply()
    kept = (node for node in nodes.walk(old[0].items[0]) if id(node) not in masker.shuffled)
    values = (each for node in kept for each in node.items)
    return SteadyPair(
        {**originals[0], "outcome": nodes.pack(old[0])},
        {**rewrites[0], "outcome": nodes.pack(new[0])},
        list(masker.left_out),
        any(type(each) is not Node and each not in (_MARK, _MARK.encode()) for each in values),
    )


def _is_volatile(old: Sequence[Hashable], new: Sequence[Hashable]) -> bool:
    """Whether the original varies, or the rewrite differs from it only now and then."""
    return len(set(old)) > 1 or (new[0] != old[0] and old[0] in new)


class _Masker:
    def __init__(self) -> None:
        self.left_out: dict[str, None] = {}
        self.shuffled: set[int] = set()
        self._varying: list[tuple[_Group, _Group, list[_Edit]]] = []
        """Both versions' values at each place that varies, and the edits that mask it."""
        self._visits: dict[int, int] = {}
        self._pairs: set[tuple[int, int]] = set()
        self._pending: list[tuple[_Group, _Group, str]] = []

    def walk(self, old: _Group, new: _Group, path: str) -> None:
        self._pending = [(old, new, path)]
        for group in self._pending:
            self._children(*group)

    def apply(self) -> None:
        shown = repeated_draws([(old, new) for old, new, _ in self._varying])
        masks = (edits for place, (*_, edits) in enumerate(self._varying) if place not in shown)
        for node, slot, at, value in chain.from_iterable(masks):
            if slot == "extra":
                node.extra = value
            elif slot != "named":
                getattr(node, slot)[at] = value
            elif at in node.names:
                node.items[node.names.index(str(at))] = value
            else:
                node.keys, node.items = [*node.names, at], [*node.items, value]

    def _children(self, old: _Group, new: _Group, path: str) -> None:
        first: Node = old[0]
        slots: list[tuple[str, object]] = [("extra", None)]
        if first.kind in _NAMED and first.keys is not None:
            names = dict.fromkeys(name for node in (*old, *new) for name in node.names)
            is_plain = len(set(first.names)) == len(first.names)  # `*args` share one name.
            slots += [("named", name) for name in names] if is_plain else []
            slots += [] if is_plain else [("items", at) for at in range(len(first.items))]
        else:
            if _line_up(old, new):
                self.left_out[f"the order of {path}"] = None
                self.shuffled.add(id(first))
            slots += [("keys", at) for at in range(len(first.keys or ()))]
            slots += [("items", at) for at in range(len(first.items))]
        for slot, at in slots:
            before, after = ([_part(node, slot, at) for node in group] for group in (old, new))
            if type(after[0]) is not Node and before.count(after[0]) == len(before):
                continue
            inner = _path(first, slot, at, path)
            if masked := self._masked(before, after, inner):
                self.left_out[inner] = None
                edits = [(old[0], slot, at, masked[0]), (new[0], slot, at, masked[1])]
                self._varying.append((before, after, edits))

    def _masked(self, old: _Group, new: _Group, path: str) -> tuple[object, object] | None:
        """Returns what takes the place of both values, or None if they stay."""
        before, after = ([self._signature(each) for each in group] for group in (old, new))
        if _is_volatile(before, after) and not _is_another_type(old, new):
            if all(type(each) is str for each in (*old, *new)):
                return _masked_texts(old, new)
            if all(type(each) is bytes for each in (*old, *new)):
                return _masked_bytes(old, new)
            return None if _is_another_moment(old, new[0]) else (_varies(), _varies())
        is_alike = type(old[0]) is Node and _shape(old[0]) == _shape(new[0])
        if is_alike and (id(old[0]), id(new[0])) not in self._pairs:
            self._pairs.add((id(old[0]), id(new[0])))
            new = [each for each, signature in zip(new, after) if signature == after[0]]
            for node in (*old, *new) if old[0].items else ():
                self._visits.setdefault(id(node), len(self._pairs))
            self._pending.append((old, new, path))
        return None

    def _signature(self, value: object) -> Hashable:
        """Tells values apart by all but their contents, and objects by where they were met."""
        return _shape(value), self._visits.get(id(value)) if type(value) is Node else None


def _varies() -> Node:
    return Node("opaque", "varies")


def _shape(value: object) -> Hashable:
    if type(value) is not Node:
        return type(value), value if value == value else None
    if value.kind in _NAMED and value.keys is not None:
        return value.kind, repr(value.tag and value.tag[:2])
    return value.kind, repr(value.tag), len(value.items)


def _part(node: Node, slot: str, at: Any) -> object:
    if slot == "named":
        return node.field(at) if at in node.names else _ABSENT
    if slot == "extra":
        return node.extra
    parts = getattr(node, slot) or ()
    return parts[at] if at < len(parts) else _ABSENT


def _path(node: Node, slot: str, at: Any, path: str) -> str:
    if slot == "named" and node.kind != "object":
        return path + at if node.kind == "effects" else f"`{at}`"
    if slot == "keys":
        return f"the keys of {path}"
    if slot == "extra" or node.kind == "results" or len(path) > 80:
        return path
    if slot == "named":
        return _followed_by(path, f".{at}")
    if node.kind == "dict" and type(node.names[at]) is str and node.names[at].isidentifier():
        return _followed_by(path, f"[{show(node.names[at], 30)}]")
    if node.kind == "tuple" and len(node.items) <= _LONGEST_RECORD:
        return _followed_by(path, f"[{at}]")
    return _followed_by(path, "[…]") if node.kind in _ORDERED else path


def _followed_by(path: str, part: str) -> str:
    return f"{path[:-1]}{part}`" if path.endswith("`") else path + part


def _line_up(old: _Group, new: _Group) -> bool:
    """Sorts sets, and what the original shuffles. Returns whether it was the latter."""
    kind, groups = old[0].kind, (*old, *new)
    if len(old[0].items) < 2 or kind not in (*_ORDERED, *nodes.SETS):
        return False
    depth = 6 if kind in nodes.SETS else 3
    labels = [[key_of(each, depth) for each in node.keys or node.items] for node in groups]
    own = labels[: len(old)]
    is_shuffled = any(each != own[0] for each in own) and len({(*sorted(e),) for e in own}) == 1
    if is_shuffled or kind in nodes.SETS:
        for node, keys in zip(groups, labels):
            node.select(sorted(range(len(keys)), key=keys.__getitem__))
    return is_shuffled and kind not in nodes.SETS


def _masked_texts(old: Sequence[str], new: Sequence[str]) -> tuple[str, str] | None:
    """Leaves out the words that vary, or if their number does, all between the steady ends."""
    before, after = ([_TOKEN.findall(text) for text in group] for group in (old, new))
    if not _is_volatile(list(map(len, before)), list(map(len, after))):
        if len(before[0]) != len(after[0]):
            return None
        alike = [each for each in after if len(each) == len(after[0])]
        varies = list(map(_is_volatile, zip(*before), zip(*alike)))
        first, second = (
            "".join(_MARK if is_out else word for word, is_out in zip(words, varies))
            for words in (before[0], after[0])
        )
        return first, second
    head = _steady_words(before, after)
    tail = _steady_words(*([words[head:][::-1] for words in group] for group in (before, after)))
    first, second = (
        "".join([*words[:head], _MARK, *words[len(words) - tail :]])
        for words in (before[0], after[0])
    )
    return first, second


def _masked_bytes(old: Sequence[bytes], new: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    texts = _masked_texts(*([each.decode("latin-1") for each in group] for group in (old, new)))
    return texts and (texts[0].encode("latin-1"), texts[1].encode("latin-1"))


def _steady_words(old: list[list[str]], new: list[list[str]]) -> int:
    columns = zip(zip(*old), zip(*new))
    return len(list(takewhile(lambda column: not _is_volatile(*column), columns)))


def _seconds(value: object) -> float | None:
    if type(value) is datetime.datetime:
        return (value.replace(tzinfo=None) - datetime.datetime(1970, 1, 1)).total_seconds()
    if type(value) is float or (type(value) is int and value not in ADDRESSES):
        return float(value) if _EARLIEST_MOMENT < value < 1e20 else None
    return None


def _is_another_type(old: _Group, new: _Group) -> bool:
    """Whether the original's value varies within one type, which the rewrite's never has."""
    before, after = (
        {"int" if type(each) is float else type_of(each) for each in group} for group in (old, new)
    )
    return len(before) == 1 and before.isdisjoint(after)


def _is_another_moment(old: _Group, new: object) -> bool:
    """Whether the original gives a time, and the rewrite one that no pace of the clock explains."""
    times = [each for each in map(_seconds, old) if each is not None]
    if len(times) < len(old) or not 0 < (spread := max(times) - min(times)) < _NARROW * times[0]:
        return False
    other, margin = _seconds(new), _MARGIN * spread
    if type(new) is not type(old[0]) or other is None:
        return not (type(new) is int and new in ADDRESSES)
    return not min(times) - margin <= other <= max(times) + margin
