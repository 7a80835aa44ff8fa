"""Varies what a call reads besides its arguments: environment variables, and the date."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import chain

from ...protocol.table import DAYS_LATER
from ...values import dialect, nodes
from ...values.nodes import Node
from .input_search import InputSearch

_READ = re.compile(r"""(?:environ(?:\.get)?[\[(]|getenv\(|process\.env[.\[])\s*['"]?([A-Z_]\w+)""")
_SWITCHES = ("1", "true", "0", "")
_DAYS = (1, 2, 3, 4, 5, 6, 45, 200, 400)
_MOST_VARIABLES, _MOST_WORDS, _BASES = 6, 8, 2


def vary_environment(search: InputSearch) -> None:
    """Sets each variable that the original reads, alone and with the others."""
    columns = [dialect.current().variable.format(name) for name in _variables(search)]
    words = [each for each in search.case_set.hints.constants if type(each) is str]
    values = [each for each in words if not any(each in column for column in columns)]
    values = [*values[:_MOST_WORDS], *_SWITCHES]
    groups = [[column] for column in columns] + [columns] * (len(columns) > 1)
    settings = [dict.fromkeys(group, value) for value in values for group in groups]
    search.compare_some(_under(seed, each) for seed in search.seeds[:_BASES] for each in settings)


def _variables(search: InputSearch) -> list[str]:
    lines, sites = search.backend.source("original").lines, search.coverage.sites["original"]
    own = [site["line"] for site in sites if site["is_own"]] or [1]
    numbers = sorted({*range(min(own), max(own)), *(site["line"] for site in sites)})
    names = chain.from_iterable(_READ.findall(lines[number - 1]) for number in numbers)
    return list(dict.fromkeys(names))[:_MOST_VARIABLES]


def on_later_days(search: InputSearch) -> None:
    """Moves the clock on, since a program may run for long after it has imported the target."""
    if any(entry.trial.before.get("uses_chance") for entry in search.corpus.entries):
        cases = search.best_cases(_BASES)
        later = (_under(case, {DAYS_LATER: days}) for days in _DAYS for case in cases)
        search.compare_some(later, keeps=False)


def _under(case: Node, settings: Mapping[str, object]) -> Node:
    case = nodes.copy(case)
    step = case.children[0]
    if type(step.extra) is not Node:
        step.extra = Node("object", dialect.current().namespace, [], [])
    step.extra.keys = [*step.extra.names, *settings]
    step.extra.items += settings.values()
    return case
