"""Puts related recorded calls together into cases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from itertools import zip_longest
from typing import NamedTuple

from ..protocol.recording import CallId, ObjectHistory, RecordedCall
from ..values import nodes
from ..values.nodes import Node

_MOST_SEEDS = 120


class RecordedCase(NamedTuple):
    case: Node
    call_id: CallId
    is_portable: bool
    by_history: Node | None = None
    """The same call, with a `self` that is made by calling its methods."""


def gather(processes: list[list[RecordedCall]]) -> list[RecordedCase]:
    cases = [each for calls in processes for each in _joined(calls)]
    distinct = {nodes.pack(each.case): each for each in reversed(cases)}
    return list(distinct.values())[::-1]


def callers_in(processes: list[list[RecordedCall]]) -> list[Node]:
    """Lists the calls of other functions that came to the target, the smallest first."""
    found = (call["caller"] for calls in processes for call in calls if "caller" in call)
    return list(map(nodes.unpack, sorted(dict.fromkeys(found), key=len)))


def _joined(calls: list[RecordedCall]) -> list[RecordedCase]:
    """Steps that use each other's results become one case, in the order in which they ran."""
    group_of: dict[int, list[Node]] = {}
    starts: dict[int, RecordedCall] = {}
    lone = []
    for call in (each for each in calls if each["case"]):
        case = nodes.unpack(call["case"])
        step = case.children[0]
        used = nodes.needs(step)
        inner = (n for v in step.items if type(v) is Node and v.items for n in nodes.walk(v))
        if any(node.kind == "made" for node in inner) or not used <= group_of.keys():
            continue
        if not call["is_portable"]:
            lone += [RecordedCase(case, call["call_id"], False)] * (not used)
            continue
        groups = list({id(group_of[number]): group_of[number] for number in used}.values())
        group = groups[0] if groups else []
        for other in groups[1:]:
            group += other
            group_of.update((each.call.number, group) for each in other)
        group.append(step)
        group_of[step.call.number], starts[step.call.number] = group, call
    cases = []
    for group in {id(group): group for group in group_of.values()}.values():
        group.sort(key=lambda step: step.call.number)
        start, case = starts[group[0].call.number], Node("case", None, None, group)
        _renumber(group)
        by_history = _by_history(case, start["history"])
        cases.append(RecordedCase(case, start["call_id"], True, by_history))
    for each in lone:
        _renumber(each.case.children)
    return cases + lone


def _by_history(case: Node, history: ObjectHistory | None) -> Node | None:
    if not history or not history["calls"]:
        return None
    steps = [nodes.unpack(data).children[0] for data in history["calls"]]
    first, *rest = (Node("call", (s.call.name, s.call.positional), s.keys, s.items) for s in steps)
    case = nodes.copy(case)
    owner, parts = (history["module"], history["name"]), [first, Node("list", None, None, rest)]
    case.children[0].items[0] = Node("history", owner, ["made", "calls"], parts)
    return case


def _renumber(steps: list[Node]) -> None:
    numbers = {step.call.number: at for at, step in enumerate(steps)}
    for step in steps:
        step.renumber(numbers[step.call.number])
        for made in {id(v): v for v in step.items if type(v) is Node and v.kind == "made"}.values():
            number, part = made.tag
            made.tag = (numbers[number], part)


def _shape(case: Node) -> Hashable:
    """Tells cases apart by the calls that they make, and the names and types of the arguments."""
    steps = (
        (step.call.how, step.call.name, *step.names, *map(nodes.type_of, step.items))
        for step in case.children
    )
    return tuple(dict.fromkeys(steps))


def varied(cases: list[Node], most: int = _MOST_SEEDS) -> list[Node]:
    """Picks one case of each shape in turn, and within a shape the richest first."""
    by_shape: dict[Hashable, list[Node]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: -min(richness(case), 200)):
        by_shape[_shape(case)].append(case)
    return [case for turn in zip_longest(*by_shape.values()) for case in turn if case][:most]


def richness(case: Node) -> int:
    texts = (v for step in case.children for v in step.items if isinstance(v, (str, bytes)))
    return nodes.size(case) + sum(map(len, texts))
