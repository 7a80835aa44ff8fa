"""Asks the project's own constructors whether a generated object could exist."""

from __future__ import annotations

from typing import Any

from ..values import classes, nodes, table
from ..values.compare import Comparison
from .effects import Blocked
from .forks import allow
from .observation import Observation
from .subject import Subject

_MOST_OBJECTS = 2_000


def misfits(subject: Subject, job: dict[str, Any]) -> dict[str, Any]:
    """The classes whose constructor refuses or changes the attributes of an object in the case."""
    found = set()
    allow(job["seconds"])
    with subject.effects:
        for made in subject.build(job)[0].objects[:_MOST_OBJECTS]:
            kind: Any = type(made)
            if kind.__qualname__ not in found and not _is_constructible(subject, made):
                found.add(kind.__qualname__)
    return {"classes": found}


def _is_constructible(subject: Subject, made: Any) -> bool:
    kind: Any = type(made)
    fields, state = classes.fields_of(kind), classes.state_of(made)
    given = {name.lstrip("_"): value for name, value in state.items() if name.lstrip("_") in fields}
    before = _picture(subject, state)
    try:
        again = classes.state_of(kind(**given))
    except (Exception, Blocked):  # noqa: BLE001 - foreign code, which may refuse in any way
        return False
    return Comparison().difference(before, _picture(subject, again)) is None


def _picture(subject: Subject, state: dict[str, Any]) -> nodes.Node:
    observation = Observation(subject, [], 1, 1_000_000)
    names = sorted(state)
    root = observation.row("state", None, names, map(state.get, names))
    return nodes.unpack(table.dumps(observation.table(root)))
