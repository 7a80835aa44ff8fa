"""Finds the ancestors whose changes survive in a candidate."""

from collections.abc import Callable, Sequence

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.iterations import Iteration

_SURVIVING_SHARE = 0.5


def surviving_steps(
    history: Sequence[Iteration], number: int, scope: Scope, changes_of: Callable[[int], ChangeSet]
) -> tuple[int, ...]:
    """Returns the ancestors whose changes are still in an iteration, then the iteration itself."""
    family, pending = set(), [number]
    while pending:
        if (member := pending.pop()) and member not in family:
            family.add(member)
            pending += [history[member - 1].parent, history[member - 1].mate or 0]
    lines = {member: _lines(scope, changes_of(member)) for member in (0, *family)}

    def has_survived(step: Iteration) -> bool:
        origin = step.parent
        while origin and not history[origin - 1].kept:
            origin = history[origin - 1].parent
        added, removed = lines[step.number] - lines[origin], lines[origin] - lines[step.number]
        if added:
            return len(added & lines[number]) >= _SURVIVING_SHARE * len(added)
        return removed.isdisjoint(lines[number])

    ancestors = (history[member - 1] for member in sorted(family - {number}))
    return (*(step.number for step in ancestors if step.kept and has_survived(step)), number)


def _lines(scope: Scope, changes: ChangeSet) -> set[bytes]:
    lines = (line for file in scope.files(changes) for line in file.modified.splitlines())
    return {line.strip() for line in lines} - {b""}
