"""Reads what the recorder wrote, and puts related calls together into cases."""

from __future__ import annotations

from collections import defaultdict
from itertools import zip_longest
from typing import Any, NamedTuple

from ..inputs.mutation import needs
from ..values import nodes
from ..values.nodes import Node
from .task import Place

_MOST_SEEDS = 120


class Recorded(NamedTuple):
    case: Node
    place: Place
    is_portable: bool
    by_history: Node | None = None
    """The same call, with a `self` that is made by calling its methods."""


class Recordings(NamedTuple):
    cases: list[Recorded]
    module: str | None
    path: list[str]
    strangers: list[str]
    """What could not be copied, where the recorder says."""


def gather(processes: list[list[dict[str, Any]]]) -> Recordings:
    cases: list[Recorded] = []
    entries: list[dict[str, Any]] = []
    for found in processes:
        cases += _joined(found)
        entries += found
    distinct = {nodes.pack(each.case): each for each in reversed(cases)}
    last = entries[-1] if entries else {"module": None, "path": []}
    strangers = [each["stranger"] for each in entries if each.get("stranger")]
    return Recordings(list(distinct.values())[::-1], last["module"], last["path"], strangers)


def _joined(entries: list[dict[str, Any]]) -> list[Recorded]:
    """Steps that use each other's results become one case, in the order in which they ran."""
    group_of: dict[int, list[Node]] = {}
    starts: dict[int, dict[str, Any]] = {}
    lone = []
    for entry in entries:
        case = nodes.unpack(entry["case"])
        step, used = case.items[0], needs(case.items[0])
        inner = (
            n for value in step.items if getattr(value, "items", ()) for n in nodes.walk(value)
        )
        if any(node.kind == "made" for node in inner) or not used <= group_of.keys():
            continue
        if not entry["portable"]:
            lone += [Recorded(case, entry["place"], False)] * (not used)
            continue
        groups = list({id(group_of[number]): group_of[number] for number in used}.values())
        group = groups[0] if groups else []
        for other in groups[1:]:
            group += other
            group_of.update((each.tag[3], group) for each in other)
        group.append(step)
        group_of[step.tag[3]], starts[step.tag[3]] = group, entry
    cases = []
    for group in {id(group): group for group in group_of.values()}.values():
        group.sort(key=lambda step: step.tag[3])
        start, case = starts[group[0].tag[3]], Node("case", None, None, group)
        _renumber(group)
        cases.append(Recorded(case, start["place"], True, _by_history(case, start["history"])))
    for each in lone:
        _renumber(each.case.items)
    return cases + lone


def _by_history(case: Node, history: tuple[Any, list[bytes]] | None) -> Node | None:
    if not history or not history[1]:
        return None
    steps = [nodes.unpack(data).items[0] for data in history[1]]
    first, *rest = (Node("call", each.tag[1:3], each.keys, each.items) for each in steps)
    case = nodes.copy(case)
    parts = [first, Node("list", None, None, rest)]
    case.items[0].items[0] = Node("history", history[0], ["made", "calls"], parts)
    return case


def _renumber(steps: list[Node]) -> None:
    numbers = {step.tag[3]: at for at, step in enumerate(steps)}
    for step in steps:
        step.tag = (*step.tag[:3], numbers[step.tag[3]])
        for made in {id(v): v for v in step.items if getattr(v, "kind", "") == "made"}.values():
            made.tag = (numbers[made.tag[0]], made.tag[1])


def shape(case: Node) -> tuple[Any, ...]:
    """Which calls it makes, with which arguments, of which types."""
    steps = ((*s.tag[:2], *s.keys, *map(nodes.type_of, s.items)) for s in case.items)
    return tuple(dict.fromkeys(steps))


def varied(cases: list[Node], most: int = _MOST_SEEDS) -> list[Node]:
    """One of each shape in turn, and within a shape the richest first."""
    by_shape: dict[Any, list[Node]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: -min(richness(case), 200)):
        by_shape[shape(case)].append(case)
    return [case for turn in zip_longest(*by_shape.values()) for case in turn if case][:most]


def richness(case: Node) -> int:
    texts = (each for step in case.items for each in step.items if isinstance(each, (str, bytes)))
    return nodes.size(case) + sum(map(len, texts))
