"""JavaScript has one kind of array and of object. The recorded calls show which part each plays."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ..inputs.domain import Hints
from ..inputs.places import places
from ..values.nodes import Node, type_of, walk

_LONGEST_TUPLE = 4


def mark_tuples(cases: list[Node], hints: Hints) -> None:
    """Short arrays whose positions have a meaning, such as pairs, must keep their length."""
    columns: dict[str, list[Node]] = defaultdict(list)
    for case in cases:
        for place in places(case, hints.fields, ()):
            value = place.value
            if type(value) is Node and value.kind == "list" and not value.tag:
                columns[place.column] += [value] * (place.holder.kind != "history")
    for column, arrays in columns.items():
        lengths = {len(each.items) for each in arrays}
        if len(arrays) < 2 or len(lengths) > 1 or not 2 <= min(lengths) <= _LONGEST_TUPLE:
            continue
        layouts = {tuple(map(_type, each.items)) for each in arrays}
        is_mixed = len(layouts) == 1 and len(set(min(layouts))) > 1
        is_row = column.endswith("[]") and hints.expects_rows
        if is_mixed or (is_row and not (hints.indexes_grid or hints.measures_rows)):
            for each in arrays:
                each.kind = "tuple"


def _type(value: Any) -> str:
    return "int" if type(value) is float else type_of(value)


def mark_links(cases: list[Node]) -> None:
    """Plain objects that lead to more of their kind are the nodes of a list or a tree."""
    plain = [node for case in cases for node in walk(case) if _shape(node)]
    linked = {
        _shape(node) for node in plain if any(_shape(each) == _shape(node) for each in node.items)
    }
    for node in plain:
        if (shape := _shape(node)) in linked:
            node.kind, node.tag = "object", ("", shape, "record", tuple(node.keys))


def _shape(value: Any) -> str:
    is_plain = type(value) is Node and value.kind == "dict" and not value.tag and value.keys
    is_record = is_plain and all(type(key) is str and key.isidentifier() for key in value.keys)
    return f"{{{','.join(sorted(value.keys))}}}" if is_record else ""
