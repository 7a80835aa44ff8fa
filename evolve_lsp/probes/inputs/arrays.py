"""Keeps changed arrays and data frames well formed, and gives them other dtypes and labels."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice

from ..values import nodes
from ..values.nodes import Node, kind_of

ARRAY_KINDS = ("array", "series", "frame")
_INTEGER = re.compile(r"(u?)int(\d+)")
_NARROWER = {"int": ("uint8", "uint16", "int16", "int32"), "flo": ("float32",)}


def conform(case: Node) -> None:
    """Makes rows and columns equally long, and wraps integers into their dtype's range."""
    for node in nodes.walk(case):
        if node.kind == "array":
            _even_out([node.items[0]])
            _wrap(node.items, node.tag[0])
        elif node.kind in ARRAY_KINDS and node.items:
            _equalise(node.children)
            for column, dtype in zip(node.children, node.tag if node.keys else [node.tag]):
                _wrap(column.items, dtype)
            labels = _index_entry(node).items
            if kind_of(labels[1]) == "list" and _length(labels[1]) != _length(node.items[0]):
                labels[1] = _gapped(_length(node.items[0]))


def _length(value: object) -> int:
    return len(value.items) if type(value) is Node else 0


def _equalise(lists: list[Node]) -> None:
    """Gives all lists the rarest length among them, which is that of the one that was changed."""
    counts = Counter(len(each.items) for each in lists)
    length = min(counts, key=counts.__getitem__)
    spare = next((each.items for each in lists if each.items), [])
    for each in lists if len(counts) > 1 else ():
        each.items = list(map(nodes.copy, islice(cycle(each.items or spare), length)))


def _even_out(level: list[object]) -> None:
    while lists := [each for each in level if type(each) is Node and each.kind == "list"]:
        _equalise(lists)
        level = [item for each in lists for item in each.items]


def _wrap(values: list[object], dtype: str) -> None:
    if not (match := _INTEGER.fullmatch(dtype.lower())):
        return
    size = 1 << int(match[2])
    low = 0 if match[1] else -size // 2
    for at, value in enumerate(values):
        if type(value) is Node:
            _wrap(value.items, dtype)
        elif type(value) is int and not low <= value < low + size:
            values[at] = (value - low) % size + low
        elif type(value) is int and size > 2**32 and abs(value) > 2**40:
            values[at] = value % 2**40  # Overflow of the widest dtype is no caller's concern.


def _index_entry(node: Node) -> Node:
    assert type(node.extra) is Node
    return next(each for each in node.extra.children if each.items[0] == "index")


def _gapped(length: int) -> Node:
    return Node("list", None, None, range(2 * length, 0, -2))


def filtered(node: Node) -> Node:
    """Returns a copy of a frame or series with the labels that filtering and sorting leave."""
    twin = nodes.copy(node)
    _index_entry(twin).items[1] = _gapped(_length(twin.items[0]) if twin.items else 0)
    return twin


def made_of(sequence: Node) -> Iterator[Node]:
    """Yields arrays of a list's numbers, which a conversion would pass on without a copy."""
    types = set(map(type, nodes.atoms(sequence)))
    for dtype, kind in (("float64", float), ("int64", int)):
        if types and types <= {int, kind}:
            rows = nodes.copy(sequence)
            for node in nodes.walk(rows):
                node.kind = "list"
                node.items = [kind(each) if type(each) is int else each for each in node.items]
            yield Node("array", (dtype, None), None, [rows])


def narrower(node: Node) -> Iterator[Node]:
    """Yields copies of an array with narrower dtypes."""
    for dtype in _NARROWER.get(node.tag[0][:3], ()):
        twin = nodes.copy(node)
        twin.tag = (dtype, node.tag[1])
        yield twin
