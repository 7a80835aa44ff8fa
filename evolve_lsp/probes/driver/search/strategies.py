"""The ways in which the guided search makes a new case from one in the corpus.

To add one, write a function of the search and a case, and list it in `STRATEGIES`. Code that needs
only cases belongs in `inputs/`. A strategy that does not apply to the case returns None.
"""

from __future__ import annotations

from typing import Callable, Optional

from ...inputs import atoms, awkward_cases, sequences
from ...inputs.operands import length_at
from ...inputs.options import call_taking, with_value, without_option
from ...inputs.scaling import grown, growths
from ...values import nodes
from ...values.nodes import Node
from .declared import of_subclasses
from .input_search import InputSearch
from .methods import on_another_part, with_more_calls, with_result_called
from .rest import with_other_rest

Strategy = Callable[[InputSearch, Node], Optional[Node]]
_FACTORS = (2, 2, 3, 3, 5, 9, 17, 33)
_LARGEST_GROWN, _SHORTEST_HALVED = 40, 12
_MOST_STEPS = 3


def _other_case(search: InputSearch) -> Node:
    return search.rng.choice(
        [e.case for e in search.corpus.entries[-200:] if e.is_inside] or search.seeds
    )


def _option(search: InputSearch, case: Node) -> Node | None:
    """Gives an optional parameter a value, or leaves it out."""
    options = [each for each in search.case_set.evidence.options if call_taking(case, each)]
    if not options:
        return None
    rng, column = search.rng, search.rng.choice(options)
    pool = search.domain.pools.get(column)
    if not pool or rng.random() < 0.2:
        return without_option(case, column)
    value = rng.choice(pool)
    if value is not None and type(value) is not Node and rng.random() < 0.6:
        value = atoms.nearby(value, search.mutator.constants, rng)
    return with_value(case, search.domain, column, value, is_option=True)


def _as_subclass(search: InputSearch, case: Node) -> Node | None:
    found = list(of_subclasses(search, case))
    return search.mutator.neighbour(search.rng.choice(found)) if found else None


def _grown(search: InputSearch, case: Node) -> Node | None:
    if nodes.size(case) > _LARGEST_GROWN or not (ways := list(growths(case, search.domain))):
        return None
    growth, factor = search.rng.choice(ways), search.rng.choice(_FACTORS)
    factor = min(factor, 5) if growth.part == "every" else factor
    return grown(case, search.domain, growth, factor, search.rng.randrange(2**32))


def _halved(search: InputSearch, case: Node) -> Node | None:
    """Cuts a long text or collection, since a cheap case can be changed many more times."""
    case = nodes.copy(case)
    found = [place for place in search.domain.places(case) if not place.is_sealed]
    lengths = [length_at(place) or 0 for place in found]
    if max(lengths, default=0) < _SHORTEST_HALVED:
        return None
    [(place, length)] = search.rng.choices(list(zip(found, lengths)), [n * n for n in lengths])
    start = search.rng.choice((0, length // 2, search.rng.randint(0, length // 2)))
    if isinstance(place.value, (str, bytes)):
        place.put(place.value[start : start + length // 2])
    else:
        place.node.select(list(range(start, start + length // 2)))
    search.domain.repair(case)
    return case


def _is_single_call(search: InputSearch, case: Node) -> bool:
    calls = [step.call.how for step in case.children]
    is_class = bool(search.mutator.steps or search.backend.public_methods())
    return not is_class and calls[0] == "entry" and len(calls) < _MOST_STEPS


def called_thrice(search: InputSearch, case: Node) -> Node | None:
    is_single = _is_single_call(search, case)
    return sequences.repeated(case, [nodes.copy(case)] * 2) if is_single else None


def _called_again(search: InputSearch, case: Node) -> Node | None:
    """Makes a second and a third call, on the same object and in the same state of the module."""
    if not _is_single_call(search, case):
        return None
    others = (case, case, search.mutator.neighbour(case), _other_case(search))
    donors = [each for each in others if each.children[0].call.how == "entry"]
    return sequences.repeated(case, search.rng.choices(donors, k=search.rng.randint(1, 2)))


STRATEGIES: tuple[tuple[Strategy, float], ...] = (
    (lambda search, case: search.mutator.neighbour(case), 10),
    (lambda search, case: search.mutator.variation(case), 8),
    (lambda search, case: search.mutator.spliced(case, _other_case(search)), 2),
    (_option, 3),
    (lambda search, case: awkward_cases.respelled(case, search.domain, search.rng), 2),
    (lambda s, case: awkward_cases.collided(case, s.domain, s.new_constants, s.rng), 1.5),
    (lambda search, case: awkward_cases.nested(case, search.domain, search.rng), 0.5),
    (_as_subclass, 3),
    (_grown, 0.5),
    (_halved, 1.5),
    (_called_again, 1),
    (with_more_calls, 4),
    (with_other_rest, 2),
    (on_another_part, 1),
    (with_result_called, 4),
)
"""Each strategy with its share of the inputs. One that turns up something new gets more."""
