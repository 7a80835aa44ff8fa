"""Makes calls that no test makes: of objects' public methods, and of returned functions."""

from __future__ import annotations

from collections.abc import Iterator

from ...inputs import sequences
from ...inputs.other_types import plain_functions
from ...values import nodes
from ...values.nodes import Node, kind_of
from .input_search import InputSearch

_Member = tuple[str, str, list[str]]
_COUNTS, _WEIGHT_IF_NAMED = (1, 1, 2, 3, 5), 8
_MOST_ASKED = 6
_MOST_STEPS, _LONGEST_HISTORY, _MOST_PARTS = 10, 30, 4


def with_each_question(search: InputSearch) -> Iterator[Node]:
    """Follows a class's recorded calls, or half of them, with each member that takes nothing."""
    for seed in filter(nodes.is_direct, search.seeds[:_MOST_ASKED]):
        for how, name, required in search.backend.public_methods():
            for length in () if required else {len(seed.items), 1 + len(seed.items) // 2}:
                case = nodes.copy(Node("case", seed.tag, None, seed.items[:length]))
                made = Node("made", (case.children[0].call.number, None))
                sequences.add_step(case, how, name, ["self"], [made])
                yield case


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
    if name and name == search.backend.entry_name.rpartition(".")[0]:
        members += [("set", each, [each]) for each in search.settings]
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
    domain, rng, values = search.domain, search.rng, []
    for name in parameters:
        known = sequences.known_values(domain, method, name)
        # A namesake may be an attribute, which holds the argument in another form.
        is_own = f"{method}.{name}" in domain.pools or name in domain.pools
        if (not known or (not is_own and rng.random() < 0.5)) and may_guess(search, prefix + name):
            values.append(sequences.guessed_value(case, domain, rng))
        elif known:
            values.append(nodes.copy(rng.choice(known)))
        else:
            return None
    return None if "made" in map(kind_of, values) else values


def may_guess(search: InputSearch, column: str) -> bool:
    """Allows guesses while code is unreached. They are outside the domain until they reach some."""
    types = search.domain.types
    if not (search.effort.is_thorough and search.coverage.unreached("original")):
        return False
    if not types.is_known(column) and column not in search.guessed:
        search.guessed.add(column)
        types.unfilled.add(column)
    return True


def with_result_called(search: InputSearch, case: Node) -> Node | None:
    """Calls what the last call returns, if the target makes functions."""
    if not search.returns_functions or len(case.items) > _MOST_STEPS:
        return None
    case, rng = nodes.copy(case), search.rng
    names = [f"argument{at}" for at in range(rng.choice((0, 1, 1, 1, 2)))]
    if not all(may_guess(search, name) for name in names):
        return None
    callbacks = list(plain_functions())
    guesses = (sequences.guessed_value(case, search.domain, rng) for _ in names)
    values = [rng.choice((each, each, rng.choice(callbacks or [each]))) for each in guesses]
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
