"""Gives a value to a column, which may be an optional parameter that the case leaves out."""

from __future__ import annotations

from ..values import nodes
from ..values.nodes import Node
from .domain import Domain


def call_taking(case: Node, column: str) -> Node | None:
    """Finds the call of the target, its constructor or another function that has the option."""
    first, owner = case.children[0], column.rpartition(".")[0]
    if owner == "__init__":
        subjects = first.items[: first.call.how == "entry"]
        histories = (each for each in subjects if type(each) is Node and each.kind == "history")
        return next((each.children[0] for each in histories), None)
    if owner:
        others = (step for step in case.children if step.call.how == "function")
        return next((step for step in others if step.call.name.endswith(f":{owner}")), None)
    return first if first.call.how == "entry" else None


def with_value(
    case: Node,
    domain: Domain,
    column: str,
    value: object,
    is_option: bool,
    everywhere: bool = False,
) -> Node | None:
    """Returns a copy with the value in the column's first place, or None if there is no place."""
    if is_option and "." in column and not call_taking(case, column):
        return None
    case = nodes.copy(case)
    found = [each for each in domain.places(case) if each.column == column and not each.is_sealed]
    for place in found if everywhere else found[:1]:
        place.put(nodes.copy(value))
    if not found:
        if not (call := call_taking(case, column) if is_option else None):
            return None
        call.keys = [*call.names, column.rpartition(".")[2]]
        call.items.append(nodes.copy(value))
    domain.repair(case)
    return case


def without_option(case: Node, column: str) -> Node | None:
    """Returns a copy that leaves the parameter out, unless a later argument needs its position."""
    case = nodes.copy(case)
    call, name = call_taking(case, column), column.rpartition(".")[2]
    if call is None or name not in call.names:
        return None
    at, slot = call.names.index(name), 2 if call.kind == "step" else 1
    positional = call.tag[slot]
    if at < positional - 1:
        return None
    call.select([each for each in range(len(call.items)) if each != at])
    call.tag = (
        *call.tag[:slot],
        min(positional, at) if at < positional else positional,
        *call.tag[slot + 1 :],
    )
    return case
