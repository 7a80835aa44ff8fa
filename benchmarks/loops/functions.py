"""Functions with loops, and the two edits that the benchmark makes to each."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.regressions.definitions import Definition, Edit

_STATEMENTS = (ast.For, ast.While)
DELAYS = (100, 10_000, 300_000)
"""How many numbers a delay counts. The longer ones are for loops whose turns are slow already."""


@dataclass(frozen=True)
class Looped:
    package: str
    target: str
    tests: list[str]
    """The tests that reach it."""
    harmless: str
    """The function with an assignment that nothing reads."""
    delayed: list[str]
    """The function with each of the delays in every turn of its loops."""


def has_loop(definition: Definition) -> bool:
    return any(isinstance(node, (*_STATEMENTS, ast.comprehension)) for node in definition.nodes)


def harmless(definition: Definition) -> str:
    first = definition.body[0]
    return definition.variant("unused", first, definition.inserting("_unused = None", first)).code


def delayed(definition: Definition, count: int) -> str:
    return definition.variant("delay", definition.node, *_delays(definition, count)).code


def _delays(definition: Definition, count: int) -> Iterator[Edit]:
    # A package may have a `sum` or a `range` of its own.
    delay = f"((0,) * {count}).count(1) == 0"
    for node in definition.nodes:
        if isinstance(node, _STATEMENTS):
            yield definition.inserting(delay, node.body[0])
        elif isinstance(node, ast.comprehension):
            start, end = definition.span(node.iter)
            yield start, start, "(_each for _each in ("
            yield end, end, f") if {delay})"
