"""Checks what a candidate's source shows: the guard's rules, and its new imports."""

from collections.abc import Iterator
from functools import cache, partial

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.syntax.context import is_standard, project_imports
from evolve_lsp.syntax.differences import changed_definitions, differences, is_narrow, target_of
from evolve_lsp.syntax.guard import guard
from evolve_lsp.syntax.splice import new_imports


class SourceCheck:
    def __init__(self, snapshot: Snapshot, scope: Scope, *, allow_cache: bool) -> None:
        self._scope = scope
        self._allow_cache = allow_cache
        self._project_imports = cache(partial(project_imports, snapshot))

    def check(self, changes: ChangeSet, *, is_probed: bool) -> None:
        """Raises `Discard`. With `is_probed`, a probe will watch the candidate's calls."""
        for targets in self.changed_by_file(changes):
            self.check_guard(targets, changes, is_probed=is_probed)
            self._check_imports(targets[0], changes)

    def check_guard(self, targets: list[Target], changes: ChangeSet, *, is_probed: bool) -> None:
        """Holds one file to the guard's rules. `targets` are its changed definitions."""
        scope, (first, *others) = self._scope, targets
        original, text = scope.original(first.path), scope.text(changes, first.path)
        # No probe watches the state of a file that has only gained helpers.
        is_probed &= first == scope.target or first in changed_definitions(scope, changes)
        guard(original, first, text, self._allow_cache, is_probed=is_probed, others=others)

    def changed_by_file(self, changes: ChangeSet) -> Iterator[list[Target]]:
        scope = self._scope
        if scope.target.kind == "block":
            return
        if is_seen := is_narrow(scope, changes):
            yield [scope.target]
        for file in differences(scope, changes):
            if not (is_seen and file.path == scope.target.path):
                kept = [p for key, p in file.before.items() if p.entry and key in file.after]
                functions = [each for each in kept if each.kind == "function"]
                changed = [p for p in functions if any(each.old is p for each in file.found)]
                if targets := [target_of(file.path, each) for each in changed or functions[:1]]:
                    yield targets

    def _check_imports(self, target: Target, changes: ChangeSet) -> None:
        scope = self._scope
        original, text = scope.original(target.path), scope.text(changes, target.path)
        for package in sorted(new_imports(original, target, text)):
            if not is_standard(target, package) and package not in self._project_imports(target):
                raise Discard(
                    Reason.INVALID,
                    f"It imports {package}, which the project does not use. Only the standard "
                    "library and the project's present dependencies may be imported.",
                )
