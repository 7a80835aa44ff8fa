"""A table as a graph, which is the easier form to change and to compare."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar, cast, final

from ..protocol import table
from ..protocol.table import Link, PackedTable, Table, Tag

Value = TypeVar("Value")
SEQUENCES = frozenset({"list", "tuple", "deque", "bytearray", "iter", "view"})
SETS = frozenset({"set", "frozenset"})
COLLECTIONS = SEQUENCES | SETS | {"dict"}
_MUTABLE = frozenset({"list", "deque", "bytearray", "set", "dict", "array", "series", "frame"})


class StepTag(NamedTuple):
    """The tag of a `step` row, which is one call."""

    how: str
    """The kind of call: `entry`, `method`, `static`, `get`, `set`, `result`, `function` or `hold`.

    A `function` is another of the project's, named `module:path`. A `hold` calls nothing: its
    arguments are objects that the caller still has, and so are compared afterwards.
    """
    name: str
    positional: int
    """How many of the step's items are passed by position."""
    number: int
    """The number by which later steps refer to this one's result."""


class ObjectTag(NamedTuple):
    """The tag of an `object` row."""

    module: str
    name: str
    traits: str
    """The traits: `record` if a caller sets every attribute, and `frozen` if none can change."""
    free: tuple[str, ...] = ()
    """The attributes that the constructor takes."""


class RefTag(NamedTuple):
    """The tag of a `ref` row, which stands for something that can be imported."""

    module: str
    path: str
    members: tuple[str, ...]
    """The names of all members of the enumeration, if the value is a member of one."""


@final
class Node:
    """One row. Its keys, items and extra are atoms or other nodes."""

    __slots__ = ("extra", "items", "keys", "kind", "tag")

    def __init__(
        self,
        kind: str,
        tag: Tag = None,
        keys: list[object] | None = None,
        items: Iterable[object] = (),
        extra: object = None,
    ) -> None:
        self.kind = kind
        self.tag = tag
        self.keys = keys
        self.items = list(items)
        self.extra = extra

    @property
    def names(self) -> list[str]:
        """The keys of a node whose keys are all names, such as a step or an object."""
        return cast("list[str]", self.keys)

    @property
    def children(self) -> list[Node]:
        """The items of a node whose items are all nodes, such as the steps of a case."""
        return cast("list[Node]", self.items)

    @property
    def call(self) -> StepTag:
        return StepTag(*self.tag)

    @property
    def instance(self) -> ObjectTag:
        return ObjectTag(*self.tag)

    @property
    def ref(self) -> RefTag:
        return RefTag(*self.tag)

    @property
    def class_name(self) -> str:
        """The qualified name of the class of an object, a history or a collection's subclass."""
        name: str = self.tag[1]
        return name

    @property
    def is_mutable(self) -> bool:
        """Whether a caller could notice that two references lead to this one object."""
        if self.kind == "object":
            return bool(self.items) and "frozen" not in self.instance.traits
        return self.kind in _MUTABLE

    def renumber(self, number: int) -> None:
        self.tag = tuple(self.call._replace(number=number))

    def field(self, key: object) -> object:
        return self.items[self.keys.index(key)] if self.keys and key in self.keys else None

    def select(self, positions: list[int]) -> None:
        """Keeps these entries, in this order."""
        self.items = [self.items[at] for at in positions]
        if self.keys is not None:
            self.keys = [self.keys[at] for at in positions]


def kind_of(value: object) -> str:
    """Returns a node's kind, and an empty string for an atom."""
    return value.kind if type(value) is Node else ""


def needs(step: Node) -> set[int]:
    """Returns the numbers of the earlier steps whose results a step is given."""
    return {each.tag[0] for each in step.items if type(each) is Node and each.kind == "made"}


def is_direct(case: Node) -> bool:
    """Whether the case calls the target itself, and does not come to it through other functions."""
    return case.children[0].call.how != "function"


def walk(root: object) -> Iterator[Node]:
    """Yields each node once, breadth first."""
    queue, seen = [root] if type(root) is Node else [], {id(root)}
    for node in queue:
        yield node
        for child in (*(node.keys or ()), *node.items, node.extra):
            if type(child) is Node and id(child) not in seen:
                seen.add(id(child))
                queue.append(child)


def atoms(root: Node) -> Iterator[object]:
    """Yields the plain values that a node holds at any depth, with the keys of its mappings."""
    for node in walk(root):
        keys = (node.keys or ()) if node.kind in ("dict", "frame") else ()
        yield from (each for each in (*keys, *node.items) if type(each) is not Node)


def size(root: object) -> int:
    return sum(len(node.items) for node in walk(root))


def copy(root: Value) -> Value:
    originals = list(walk(root))
    twins = {id(node): Node(node.kind, node.tag) for node in originals}

    def twin(value: object) -> object:
        return twins[id(value)] if type(value) is Node else value

    for node, made in zip(originals, twins.values()):
        made.keys = None if node.keys is None else [twin(key) for key in node.keys]
        made.items = [twins[id(each)] if type(each) is Node else each for each in node.items]
        made.extra = twin(node.extra)
    return cast(Value, twin(root))


def pack(root: Node) -> PackedTable:
    links = {id(root): (0,)}
    queue = [root]

    def link(node: Node) -> Link:
        if id(node) not in links:
            links[id(node)] = (len(queue),)
            queue.append(node)
        return links[id(node)]

    rows: Table = []
    for node in queue:
        keys = node.keys and [link(key) if type(key) is Node else key for key in node.keys]
        items = [link(each) if type(each) is Node else each for each in node.items]
        extra = link(node.extra) if type(node.extra) is Node else node.extra
        rows.append((node.kind, node.tag, keys, items, extra))
    return table.dumps(rows)


def unpack(data: PackedTable) -> Node:
    rows = table.loads(data)
    nodes = [Node(row[0], row[1]) for row in rows]
    for node, (_, _, keys, items, extra) in zip(nodes, rows):
        node.keys = keys and [nodes[key[0]] if type(key) is tuple else key for key in keys]
        node.items = [nodes[each[0]] if type(each) is tuple else each for each in items]
        node.extra = nodes[extra[0]] if type(extra) is tuple else extra
    return nodes[0]


def type_of(value: object) -> str:
    """Names the type that the value has when it is built."""
    if type(value) is not Node:
        return type(value).__name__
    if value.kind == "ref":
        return value.ref.path.rpartition(".")[0] if value.ref.members else "reference"
    if value.kind in ("view", "reduced", "opaque", "scalar"):
        return str(value.tag)
    if value.kind in ("call", "history"):
        return str(value.tag[0]) if value.kind == "call" else value.class_name
    if value.kind in ("array", "series"):
        return f"{value.kind} of {value.tag[0] if value.kind == 'array' else value.tag}"
    if value.kind == "iter":
        return "iterator"
    if value.tag and (value.kind == "object" or value.kind in COLLECTIONS):
        return value.class_name.rpartition(".")[2]
    return value.kind
