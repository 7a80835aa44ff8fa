"""JavaScript has one kind of array and of object. The recorded calls show which part each plays."""

from __future__ import annotations

import re
from collections import defaultdict

from ...inputs.hints import Hints
from ...inputs.places import places
from ...values.nodes import Node, type_of, walk

_LONGEST_TUPLE = 4
_UNNAMED = re.compile(r"argument\d+")
_OPTIONS = re.compile(r"(opts|options|config|settings)$", re.IGNORECASE)
_WHOLE = re.compile("0|[1-9][0-9]{0,11}")


def mark_tuples(cases: list[Node], hints: Hints, widths: list[int]) -> None:
    """Marks short arrays whose positions have a meaning as tuples, so that they keep their length.

    `widths` are the lengths of the arrays that the source takes apart.
    """
    columns: dict[str, list[Node]] = defaultdict(list)
    for case in cases:
        for place in places(case, hints.fields, (), {}):
            value = place.value
            if type(value) is Node and value.kind == "list" and not value.tag:
                columns[place.column] += [value] * (place.holder.kind != "history")
    for column, arrays in columns.items():
        lengths = {len(each.items) for each in arrays}
        if len(lengths) != 1 or not 2 <= min(lengths) <= _LONGEST_TUPLE:
            continue
        layouts = {tuple(map(_type, each.items)) for each in arrays}
        is_mixed = len(arrays) > 1 and len(layouts) == 1 and len(set(min(layouts))) > 1
        is_row = column.endswith("[]") and min(lengths) in widths
        if is_mixed or (is_row and not hints.indexes_grid):
            for each in arrays:
                each.kind = "tuple"


def _type(value: object) -> str:
    return "int" if type(value) is float else type_of(value)


def omitted(cases: list[Node], parameters: list[str]) -> list[str]:
    """Lists the parameters that some call leaves out, as JavaScript lets any call do."""
    steps = (step for case in cases for step in case.children if step.call.how == "entry")
    given = [step.names for step in steps]
    named = (name for name in parameters[1:] if not _UNNAMED.fullmatch(name))
    return [name for name in named if any(name not in names for names in given)]


def named_options(cases: list[Node]) -> dict[str, str]:
    """Finds the parameters for options that are given a constant of the module, with its path."""
    steps = (step for case in cases for step in case.children)
    given = (pair for step in steps for pair in zip(step.names, step.items))
    nodes = ((name, value) for name, value in given if type(value) is Node)
    return {name: n.ref.path for name, n in nodes if n.kind == "ref" and _OPTIONS.search(name)}


def mark_number_keys(cases: list[Node]) -> None:
    """Turns digit keys, as in `{1: [2], 2: []}`, into ints, so that they go on matching values."""
    found = [node for case in cases for node in walk(case)]
    if any(_is_whole(item) for node in found for item in node.items):
        return
    for node in found:
        if node.kind == "dict" and not node.tag and node.keys and all(map(_is_whole, node.keys)):
            node.keys = list(map(int, node.names))


def _is_whole(text: object) -> bool:
    return type(text) is str and bool(_WHOLE.fullmatch(text))


def mark_links(cases: list[Node]) -> None:
    """Marks plain objects that lead to more of their kind as the nodes of a list or a tree."""
    plain = [node for case in cases for node in walk(case) if _shape(node)]
    linked = {_shape(node) for node in plain if _shape(node) in map(_shape, node.items)}
    for node in plain:
        if (shape := _shape(node)) in linked:
            node.kind, node.tag = "object", ("", shape, "record", tuple(node.names))


def _shape(value: object) -> str:
    if type(value) is not Node or value.kind != "dict" or value.tag or not value.keys:
        return ""
    is_record = all(type(key) is str and key.isidentifier() for key in value.keys)
    return f"{{{','.join(sorted(value.names))}}}" if is_record else ""
