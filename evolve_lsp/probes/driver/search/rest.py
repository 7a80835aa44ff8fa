"""Gives more or fewer arguments to a parameter that takes any number."""

from __future__ import annotations

from collections.abc import Iterator

from ...inputs import atoms, sequences
from ...values import nodes
from ...values.nodes import Node
from .input_search import InputSearch


def with_few_arguments(search: InputSearch) -> Iterator[Node]:
    """Yields the first seeds with none of those arguments, and with one."""
    for seed, count in ((each, count) for each in search.seeds[:3] for count in (0, 1)):
        if span := _span(search, seed):
            case = nodes.copy(seed)
            yield _with_rest(search, case, span, case.children[0].items[span][:count])


def with_other_rest(search: InputSearch, case: Node) -> Node | None:
    if not (rest := search.case_set.evidence.rest) or not (span := _span(search, case)):
        return None
    case, rng = nodes.copy(case), search.rng
    values, pool = case.children[0].items[span], search.domain.pools.get(rest[0])
    if values and rng.random() < 0.4:
        del values[rng.randrange(len(values))]
    elif pool:
        value = nodes.copy(rng.choice(pool))
        value = rng.choice((value, atoms.nearby(value, search.mutator.constants, rng)))
        values.insert(rng.randint(0, len(values)), value)
    elif search.effort.is_thorough:  # The signature is evidence that some caller gives them.
        count = rng.randint(1, 2)
        values += [sequences.guessed_value(case, search.domain, rng) for _ in range(count)]
    return _with_rest(search, case, span, values)


def _span(search: InputSearch, case: Node) -> slice | None:
    """Finds where the first call has those arguments, if it can have any."""
    rest, step = search.case_set.evidence.rest, case.children[0]
    if not rest or step.call.how != "entry":
        return None
    start = rest[1] + (step.names[:1] == ["this"])
    return slice(start, step.call.positional) if start <= step.call.positional else None


def _with_rest(search: InputSearch, case: Node, span: slice, values: list[object]) -> Node:
    step, rest = case.children[0], search.case_set.evidence.rest
    assert rest is not None
    step.names[span], step.items[span] = [rest[0]] * len(values), values
    step.tag = tuple(step.call._replace(positional=span.start + len(values)))
    return case
