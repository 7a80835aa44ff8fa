"""Brings the objects of a case into other states, by calling their public methods."""

from __future__ import annotations

from itertools import islice

from ...inputs import sequences
from ...inputs.other_types import plain_functions
from ...values import nodes
from ...values.nodes import Node, kind_of
from .input_search import InputSearch

_Member = tuple[str, str, list[str]]
_COUNTS, _WEIGHT_IF_NAMED = (1, 1, 2, 3, 5), 8
_MOST_STEPS, _LONGEST_HISTORY, _LARGEST_GUESS, _MOST_PARTS = 10, 30, 30, 4


def with_more_calls(search: InputSearch, case: Node) -> Node | None:
    if search.backend.public_methods() or len(case.items) > _MOST_STEPS:
        return None
    case, rng = nodes.copy(case), search.rng
    last = case.children[-1]
    subjects = [each for each in last.items if type(each) is Node and _methods(search, case, each)]
    if not subjects:
        return None
    subject = rng.choice(subjects[:1] * 3 + subjects)
    methods = rng.choices(_methods(search, case, subject), k=rng.choice(_COUNTS))
    if subject.kind == "history" and all(how == "method" for how, _, _ in methods):
        return _with_longer_history(search, case, subject, methods)
    known = len(case.items)
    for how, name, parameters in methods:
        if (values := _arguments(search, case, name, parameters, "")) is not None:
            sequences.add_step(case, how, name, ["self", *parameters], [subject, *values])
    if len(case.items) == known:
        return None
    # The new calls may come to the target themselves, and else the last call does again.
    return sequences.repeat_step(case, last)


def _methods(search: InputSearch, case: Node, value: Node) -> list[_Member]:
    name = value.class_name if value.kind in sequences.INSTANCES else ""
    if value.kind == "made":
        number, part = value.tag
        makers = (step.call.name for step in case.children if step.call.number == number)
        name = part[0] if isinstance(part, tuple) else next(makers, "").partition(":")[2]
    described = search.case_set.evidence.classes.get(name)
    members = described["methods"] if described else []
    members = [each for each in members if each[0] != "get"]
    # A class may have many members, of which those named in the target matter most.
    return members + [each for each in members if each[1] in search.words] * _WEIGHT_IF_NAMED


def _with_longer_history(
    search: InputSearch, case: Node, history: Node, methods: list[_Member]
) -> Node | None:
    calls = history.children[1].items
    known = len(calls)
    for _, name, parameters in methods if known < _LONGEST_HISTORY else ():
        if (values := _arguments(search, case, name, parameters, f"{name}.")) is not None:
            at = search.rng.choice((len(calls), search.rng.randint(0, len(calls))))
            calls.insert(at, Node("call", (name, len(values)), [*parameters], values))
    return case if len(calls) > known else None


def _arguments(
    search: InputSearch, case: Node, method: str, parameters: list[str], prefix: str
) -> list[object] | None:
    """Takes what the project gives a parameter of that name. It guesses only as a last resort."""
    pools, values = search.domain.pools, []
    for name in parameters:
        namesakes = (pool for column, pool in pools.items() if column.endswith(f".{name}"))
        pool = pools.get(f"{method}.{name}") or pools.get(name) or next(namesakes, None)
        if not pool or all(each is None for each in pool):
            pool = _guesses(search, case, prefix + name)
        if not pool:
            return None
        values.append(nodes.copy(search.rng.choice(pool)))
    return None if "made" in map(kind_of, values) else values


def _guesses(search: InputSearch, case: Node, column: str) -> list[object]:
    """Lists the case's own values. They are outside the domain until they reach new code."""
    types = search.domain.types
    if not (search.effort.is_thorough and search.coverage.unreached("original")):
        return []
    if not types.is_known(column) and column not in search.guessed:
        search.guessed.add(column)
        types.unfilled.add(column)
    found = (place for place in islice(search.domain.places(case), 100) if not place.is_sealed)
    given = [p.value for p in found if p.holder.kind != "history" and kind_of(p.value) != "call"]
    return [0, 1, "1", *(each for each in given if nodes.size(each) < _LARGEST_GUESS)]


def with_result_called(search: InputSearch, case: Node) -> Node | None:
    """Calls what the last call returns, if the target makes functions."""
    if not search.returns_functions or len(case.items) > _MOST_STEPS:
        return None
    case, rng = nodes.copy(case), search.rng
    names = [f"argument{at}" for at in range(rng.choice((0, 1, 1, 1, 2)))]
    guesses = [_guesses(search, case, name) for name in names]
    if not all(guesses):
        return None
    callbacks = list(plain_functions())
    values = [nodes.copy(rng.choice(rng.choice((each, each, callbacks)))) for each in guesses]
    made = Node("made", (case.children[-1].call.number, None))
    sequences.add_step(case, "result", "", ["function", *names], [made, *values])
    return case


def on_another_part(search: InputSearch, case: Node) -> Node | None:
    """Picks another of the like objects that an earlier call has made, such as a tree's node."""
    if len(case.items) == 1:
        return None
    case = nodes.copy(case)
    made = [n for n in nodes.walk(case) if n.kind == "made" and isinstance(n.tag[1], tuple)]
    if not made:
        return None
    chosen = search.rng.choice(made)
    chosen.tag = (chosen.tag[0], (chosen.tag[1][0], search.rng.randrange(_MOST_PARTS)))
    return case
