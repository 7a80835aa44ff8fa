"""Widens the domain by the project's defaults, types, literals and subclasses."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, zip_longest

from ...inputs import atoms
from ...inputs.options import call_taking, with_value
from ...inputs.sequences import INSTANCES, new_instance
from ...values import dialect, nodes
from ...values.nodes import Node, kind_of
from ..frozen_state import is_changed_from_outside, project_texts
from .input_search import InputSearch

_MOST_SUBCLASSES, _BASES, _MOST_EDGES, _MOST_SEEDS = 8, 3, 6, 10


def add_declared(search: InputSearch) -> None:
    by_column: dict[str, list[Node]] = {}
    bases = [*search.seeds[:_MOST_SEEDS], *search.callers[:_MOST_SEEDS]]
    columns = {seed: _declarable_columns(search, seed) for seed in bases}
    for declared in search.case_set.evidence.values:
        case, column = nodes.unpack(declared["case"]), declared["column"]
        seeds = [seed for seed, found in columns.items() if column in found]
        cases = _with_declared(search, seeds, column, case.children[0].items[0], declared["origin"])
        by_column.setdefault(column, []).extend(cases)
    in_turn = (case for turn in zip_longest(*by_column.values()) for case in turn)
    _add_subclasses(search)
    _add_assignments(search)
    search.compare_some(in_turn)


def _with_declared(
    search: InputSearch, seeds: list[Node], column: str, value: object, origin: str
) -> list[Node]:
    domain, is_option = search.domain, column in search.case_set.evidence.options
    pool = domain.pools.get(column, ())
    is_of_sets = bool(pool) and all(kind_of(each) in nodes.SETS for each in pool)
    if origin == "type" and is_of_sets and kind_of(value) in nodes.SEQUENCES:
        return []  # Where every caller gives a set, the code may rely on distinct items.
    if origin == "example" and dialect.current().has_one_array_type:
        _mark_tuples(search, column, value)
    made = (with_value(seed, domain, column, value, is_option, True) for seed in seeds)
    cases = list(islice(filter(None, made), 1 if origin == "type" else 2))
    is_of_method = column.isidentifier() or column.partition(".")[0] in _method_names(search)
    if not cases and is_of_method and not domain.types.is_known(column):
        domain.pools.setdefault(column, []).append(value)  # A method that no test calls takes it.
    for case in cases[:1]:
        domain.admit(case, is_pooled=True)
        if origin != "type" and value not in domain.pools.setdefault(column, []):
            domain.pools[column].append(value)
    if origin == "default" and cases and value is not None:
        edges = atoms.edges(value)[:_MOST_EDGES]
        cases += filter(None, (with_value(cases[0], domain, column, e, is_option) for e in edges))
    return cases


def _mark_tuples(search: InputSearch, column: str, value: object) -> None:
    """Reads a caller's array as a tuple where the recorded calls have one of that length."""
    step = Node("step", ("entry", "", 1, 0), [column], [value])
    for place in search.domain.places(Node("case", None, None, [step])):
        if kind_of(place.value) == "list":
            name = f"tuple of {len(place.node.items)}"
            if search.domain.types.has_any(place.column, [name]):
                place.node.kind = "tuple"


def _method_names(search: InputSearch) -> set[str]:
    described = search.case_set.evidence.classes.values()
    return {name for each in described for _, name, _ in each["methods"]}


def _declarable_columns(search: InputSearch, seed: Node) -> set[str]:
    """Lists the seed's columns, but not attributes that a constructor may make of its argument."""
    found = (place for place in search.domain.places(seed) if not place.is_sealed)
    given = {
        p.column for p in found if p.holder.kind != "object" or "record" in p.holder.instance.traits
    }
    return given | {each for each in search.case_set.evidence.options if call_taking(seed, each)}


def _add_subclasses(search: InputSearch) -> None:
    """Searches on from each subclass, whose overrides may take no new branch on a test's input."""
    made = (case for seed in search.seeds[:_BASES] for case in of_subclasses(search, seed))
    cases = list(islice(made, _BASES * _MOST_SUBCLASSES))
    for case in cases:
        search.domain.admit(case, is_pooled=True)
    for trial in search.compare(cases, keeps=False):
        if "sites" in trial.before:
            search.keep(trial)


def of_subclasses(search: InputSearch, seed: Node) -> Iterator[Node]:
    """Yields the case with one of its objects made an instance of a subclass."""
    classes = search.case_set.evidence.classes
    for at, value in enumerate(seed.children[0].items):
        if type(value) is Node and value.kind in INSTANCES and value.class_name in classes:
            described = classes[value.class_name]
            places = described["subclasses" if value.kind == "history" else "inheriting"]
            # A private class shows nothing of what a function elsewhere is given.
            is_subject = seed.children[0].names[at] in ("self", "this")
            public = [each for each in places if is_subject or each[1][0] != "_"]
            for place in public[:_MOST_SUBCLASSES]:
                search.domain.seal_like(place[1], value.class_name)
                case = nodes.copy(seed)
                case.children[0].children[at].tag = (*place, *value.tag[2:])
                yield case
            for place in () if is_subject else described["ready_made"][:_MOST_SUBCLASSES]:
                case = nodes.copy(seed)
                case.children[0].items[at] = new_instance(place, {})
                yield from [case] * (place[1][0] != "_")


def _add_assignments(search: InputSearch) -> None:
    """Lets sequences of calls on a class assign each attribute that the project's code changes."""
    pools, watched = search.domain.pools, search.backend.settings.watched
    texts = project_texts(search.examiner.findings.callers) if watched else []
    for name in watched:
        if pools.get(name) and is_changed_from_outside(name, texts):
            values = [Node("made", (0, None)), pools[name][0]]
            search.mutator.steps.append(Node("step", ("set", name, 2, 0), ["self", name], values))
