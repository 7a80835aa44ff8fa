"""Finds the rule behind a long or deep value, so that it can be written as an expression.

A template is a value that may hold `counter` nodes, whose tag is `(start, step, prefix)`. A counter
stands for `start + step * i`, or with a prefix for that text followed by the number.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .nodes import Node

LONG, DEEP = 12, 24
"""The most items, and the most levels, that are written out one by one."""
_NUMBERED = re.compile(r"(.*?)(0|[1-9][0-9]{0,15})", re.DOTALL)
_REPEATABLE = ("list", "tuple", "set", "frozenset", "dict", "iter")
_DEEPEST_TEMPLATE, _LONGEST_PERIOD = 6, 4


class _Irregular(Exception):
    """The values follow no rule."""


class Nesting(NamedTuple):
    """A chain that results from putting `core` in a level, and that in a level, and so on."""

    top: Node
    level: object
    """A template that holds an `inner` node where the next level goes."""
    times: int
    core: Node


def templates(node: Node) -> list[object] | None:
    """Returns a template of a long collection's items, after one of its keys if it has any."""
    if len(node.items) <= LONG or node.kind not in _REPEATABLE or node.extra:
        return None
    try:
        return [_template(column, 0) for column in (node.keys, node.items) if column]
    except _Irregular:
        return None


def pieces(node: Node) -> list[Node] | None:
    """Splits a long list or dictionary into a regular stretch and the few entries at its ends.

    A `cycle` node stands for its one item, a list, as many times over as its tag says.
    """
    count, sample = len(node.items), 2 * LONG
    if count < 3 * sample or node.kind not in ("list", "dict") or node.tag or node.extra:
        return None

    def piece(start: int, end: int) -> Node:
        return Node(node.kind, None, node.keys and node.keys[start:end], node.items[start:end])

    for period in range(2, sample) if node.keys is None else ():
        unit, times = piece(0, period), count // period
        if node.items[period:] == node.items[:-period] and len({*map(type, unit.items)}) == 1:
            rest = [piece(times * period, count)] * bool(count % period)
            return [Node("cycle", times, None, [unit]), *rest]
    starts = (at for at in range(LONG) if templates(piece(at, at + sample)))
    ends = (at for at in range(count, count - LONG, -1) if templates(piece(at - sample, at)))
    start, end = next(starts, None), next(ends, None)
    if start is None or end is None or end - start == count or not templates(piece(start, end)):
        return None
    return [each for each in (piece(0, start), piece(start, end), piece(end, count)) if each.items]


def is_regular(node: Node) -> bool:
    return bool(templates(node) or pieces(node))


def _template(column: Sequence[object], depth: int) -> object:
    first = column[0]
    if any(type(each) is not type(first) for each in column):
        raise _Irregular
    if all(each is first or each == first for each in column):
        return first
    if type(first) is not Node:
        return _counter(column)
    found = [each for each in column if type(each) is Node]
    shape = (first.kind, first.tag, first.keys, len(first.items), None)
    is_small = len(first.items) <= LONG and depth < _DEEPEST_TEMPLATE
    if not is_small or any((n.kind, n.tag, n.keys, len(n.items), n.extra) != shape for n in found):
        raise _Irregular
    parts = [_template(each, depth + 1) for each in zip(*(node.items for node in found))]
    return Node(first.kind, first.tag, first.keys, parts)


def _counter(column: Sequence[object]) -> Node:
    prefix: str | None = None
    numbers = [each for each in column[:2] if type(each) is int]
    if matches := [m for e in column[:2] if type(e) is str and (m := _NUMBERED.fullmatch(e))]:
        prefix, numbers = matches[0][1], [int(match[2]) for match in matches]
    if len(numbers) < 2:
        raise _Irregular
    start, step = numbers[0], numbers[1] - numbers[0]
    for at, each in enumerate(column):
        if each != (start + step * at if prefix is None else f"{prefix}{start + step * at}"):
            raise _Irregular
    return Node("counter", (start, step, prefix))


def unit_of(text: str | bytes) -> str | bytes:
    """Returns the shortest text of which this one is a repetition."""
    period = (text * 2).find(text, 1)  # type: ignore[arg-type]  # Both are of one type.
    return text[: max(period, 1)]


def spine(root: Node) -> list[Node]:
    """Lists the nodes on the way to the one that lies deepest."""
    holders: dict[Node, Node | None] = {root: None}
    queue = [root]
    for node in queue:
        for child in node.items:
            if type(child) is Node and child not in holders:
                holders[child] = node
                queue.append(child)
    found = [queue[-1]]
    while holder := holders[found[-1]]:
        found.append(holder)
    return found[::-1]


def nesting(root: Node) -> Nesting | None:
    """Finds the regular part of a deep value. A few levels at either end may differ."""
    path, inner = spine(root), Node("inner")
    for period in range(1, _LONGEST_PERIOD + 1) if len(path) > DEEP else ():
        for start in range(_LONGEST_PERIOD + 1):
            tops = range(start, len(path) - period - _LONGEST_PERIOD, period)
            levels = [_level(path[at : at + period + 1], inner) for at in reversed(tops)]
            try:
                return Nesting(
                    path[start], _template(levels, 0), len(tops), path[tops[-1] + period]
                )
            except _Irregular:
                continue
    return None


def _level(path: list[Node], inner: Node) -> Node:
    """Copies a stretch of a spine, with `inner` in place of its last node."""
    if len(path) == 1:
        return inner
    node, below = path[0], _level(path[1:], inner)
    items = [below if each is path[1] else each for each in node.items]
    return Node(node.kind, node.tag, node.keys, items, node.extra)
