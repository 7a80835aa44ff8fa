"""A table as a graph, which is the easier form to change and to compare."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar, cast

from . import table

Value = TypeVar("Value")
SEQUENCES = frozenset({"list", "tuple", "deque", "bytearray", "iter", "view"})
SETS = frozenset({"set", "frozenset"})
COLLECTIONS = SEQUENCES | SETS | {"dict"}
_MUTABLE = frozenset({"list", "deque", "bytearray", "set", "dict", "array", "series", "frame"})


class Node:
    """One row. Its keys, items and extra are atoms or other nodes."""

    __slots__ = ("extra", "items", "keys", "kind", "tag")

    def __init__(
        self, kind: str, tag: Any = None, keys: Any = None, items: Any = (), extra: Any = None
    ) -> None:
        self.kind = kind
        self.tag = tag
        self.keys = keys
        self.items: list[Any] = list(items)
        self.extra = extra

    @property
    def is_mutable(self) -> bool:
        """Whether a caller could notice that two references lead to this one object."""
        if self.kind == "object":
            return bool(self.items) and "frozen" not in self.tag[2]
        return self.kind in _MUTABLE

    def field(self, key: str) -> Any:
        return self.items[self.keys.index(key)] if key in self.keys else None

    def select(self, positions: list[int]) -> None:
        """Keeps these entries, in this order."""
        self.items = [self.items[at] for at in positions]
        if self.keys is not None:
            self.keys = [self.keys[at] for at in positions]


def walk(root: Any) -> Iterator[Node]:
    """Each node once, breadth first."""
    queue, seen = [root] if type(root) is Node else [], {id(root)}
    for node in queue:
        yield node
        for child in (*(node.keys or ()), *node.items, node.extra):
            if type(child) is Node and id(child) not in seen:
                seen.add(id(child))
                queue.append(child)


def size(root: Any) -> int:
    return sum(len(node.items) for node in walk(root))


def copy(root: Value) -> Value:
    twins = {id(node): (node, Node(node.kind, node.tag)) for node in walk(root)}

    def twin(value: Any) -> Any:
        return twins[id(value)][1] if type(value) is Node else value

    for node, made in twins.values():
        made.keys = None if node.keys is None else [twin(key) for key in node.keys]
        made.items = [twins[id(each)][1] if type(each) is Node else each for each in node.items]
        made.extra = twin(node.extra)
    return cast(Value, twin(root))


def pack(root: Node) -> bytes:
    links = {id(root): (0,)}
    queue = [root]

    def link(node: Node) -> tuple[int]:
        if id(node) not in links:
            links[id(node)] = (len(queue),)
            queue.append(node)
        return links[id(node)]

    rows = []
    for node in queue:
        keys = node.keys and [link(key) if type(key) is Node else key for key in node.keys]
        items = [link(each) if type(each) is Node else each for each in node.items]
        extra = link(node.extra) if type(node.extra) is Node else node.extra
        rows.append((node.kind, node.tag, keys, items, extra))
    return table.dumps(rows)


def unpack(data: bytes) -> Node:
    rows = table.loads(data)
    nodes = [Node(row[0], row[1]) for row in rows]
    for node, (_, _, keys, items, extra) in zip(nodes, rows):
        node.keys = keys and [nodes[key[0]] if type(key) is tuple else key for key in keys]
        node.items = [nodes[each[0]] if type(each) is tuple else each for each in items]
        node.extra = nodes[extra[0]] if type(extra) is tuple else extra
    return nodes[0]


def type_of(value: Any) -> str:
    """The name of the type that the value has when it is built."""
    if type(value) is not Node:
        return type(value).__name__
    if value.kind == "ref":
        return str(value.tag[1].rpartition(".")[0] if value.tag[2] else "reference")
    if value.kind in ("view", "reduced", "opaque", "scalar"):
        return str(value.tag)
    if value.kind in ("call", "history"):
        return str(value.tag[0] if value.kind == "call" else value.tag[1])
    if value.kind in ("array", "series"):
        return f"{value.kind} of {value.tag[0] if value.kind == 'array' else value.tag}"
    if value.kind == "iter":
        return "iterator"
    if value.tag and (value.kind == "object" or value.kind in COLLECTIONS):
        return str(value.tag[1].rpartition(".")[2])
    return value.kind
