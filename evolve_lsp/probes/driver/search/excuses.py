"""Finds out whether a difference needs the unusual input that would excuse it."""

from __future__ import annotations

from collections.abc import Iterator

from ...values import nodes
from ...values.nodes import Node, kind_of
from .input_search import InputSearch

_MOST_ARGUMENTS, _REPLACEMENTS = 12, 3


def retry_inside_the_domain(search: InputSearch) -> None:
    """Compares each excused case again, with one of its arguments as the project gives it."""
    for excuse, finding in list(search.examiner.outside.items()):
        if excuse in search.examiner.circumstances:  # It lies in the steps, which stay.
            continue
        twins = _with_a_usual_argument(search, finding.trial.case)
        search.compare((each for each in twins if not search.domain.excuse(each)), keeps=False)


def _with_a_usual_argument(search: InputSearch, case: Node) -> Iterator[Node]:
    domain = search.domain
    given = [
        (at, place.column)
        for at, place in enumerate(domain.places(case))
        if place.holder.kind == "step" and kind_of(place.value) != "made"
    ]
    for at, column in given[:_MOST_ARGUMENTS]:
        for value in domain.pools.get(column, [])[:_REPLACEMENTS]:
            if kind_of(value) != "made":
                twin, spot = domain.copy_at(case, at)
                spot.put(nodes.copy(value))
                yield twin
