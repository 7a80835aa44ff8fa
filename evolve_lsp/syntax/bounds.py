"""Holds a rewrite to the `scope` setting: what it may change beside its target."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from evolve_lsp.core.changes import ChangeSet, Scope, ScopeLevel
from evolve_lsp.syntax.differences import ChangedPart, differences, file_differences, is_within
from evolve_lsp.syntax.generic.context_project import TEST_PATH
from evolve_lsp.syntax.generic.interface import elisions
from evolve_lsp.syntax.generic.parts import Part
from evolve_lsp.syntax.languages import for_path, for_target
from evolve_lsp.syntax.notes import BesideTarget, check_no_new_elision

_BENCHMARKS_AND_SETTINGS = re.compile(
    r"(?:^|/)(?:bench(?:es|marks?)?|settings|migrations)/"
    r"|(?:^|[/._-])(?:bench(?:marks?)?(?:[._-][^/]*)?|(?:settings|conf|config|setup)\.\w+)$"
)


def is_test_path(path: str) -> bool:
    return bool(TEST_PATH.search(path))


def may_change_file(path: str) -> bool:
    """Whether a file other than the target's can be in a scope."""
    is_fixed = is_test_path(path) or _BENCHMARKS_AND_SETTINGS.search(path)
    return for_path(path) is not None and not is_fixed


@dataclass(frozen=True)
class Bounds:
    scope: Scope
    level: ScopeLevel = "target"
    callees: Collection[str] = ()
    """The names of definitions that the target is known to run, though it may not name them."""

    @property
    def is_wide(self) -> bool:
        return self.level != "target" and for_target(self.scope.target) is not None

    def check(self, changes: ChangeSet) -> None:
        """Raises `Discard` unless the change stays in bounds, and keeps what is public."""
        for file in differences(self.scope, changes):
            for difference in file.effective:
                self._check(difference)

    def _check(self, difference: ChangedPart) -> None:
        old, new, title = difference.old, difference.new, difference.title
        part, target = difference.part, self.scope.target
        is_own_file = difference.path == target.path
        if is_own_file and is_within(part, target) and old and new:
            if difference.has_new_signature:
                raise BesideTarget(f"The signature of {title} changed. Keep it.")
        elif part.kind == "action" or not self._may_change(difference):
            where = "" if is_own_file else f" in {difference.path}"
            raise BesideTarget(
                f"{title}{where} is a change outside {self._allowed}, which is all that `scope` "
                "allows. Leave that out."
            )
        elif old and old.kind != "import" and not old.is_private:
            if new is None:
                raise BesideTarget(f"Other code may use {title}, and it is gone. Keep it.")
            if difference.has_new_signature:
                raise BesideTarget(
                    f"Other code may use {title}, and its signature changed. Keep it."
                )
        if new and new.entry:
            marks = [
                elisions(p.statement.file, p.statement.start, p.statement.end) for p in (new, part)
            ]
            check_no_new_elision(title, marks[0], marks[1] if old else [])

    @property
    def _allowed(self) -> str:
        more = " and the functions that it calls" if self.level == "project" else ""
        return f"{self.scope.target.name}, its class, constants and helpers{more}"

    def _may_change(self, difference: ChangedPart) -> bool:
        part, is_own_file = difference.part, difference.path == self.scope.target.path
        if not is_own_file and difference.old and part.kind == "value" and not part.is_member:
            return False  # Another module's constant may be a setting.
        name = part.name if difference.old else part.owner_name
        return (difference.path, name) in self._reach

    @cached_property
    def _reach(self) -> set[tuple[str, str]]:
        """The parts that the target names, however indirectly, and the other members of each."""
        target, parts = self.scope.target, dict[Part, str]()
        for path, source in self.scope.sources.items():
            inside = target.name if path == target.path else ""
            found = file_differences(path, source.text, source.text, inside).before
            parts |= dict.fromkeys(found.values(), path)
        reached = {
            part
            for part, path in parts.items()
            if (path == target.path and is_within(part, target)) or part.name in self.callees
        }
        while True:
            names = {name for part in reached for name in part.mentions}
            classes = {p.owner for p in reached if p.is_member} | {p for p in reached if p.children}
            more = {p for p in parts if p.names & names or p in classes or p.owner in classes}
            if more <= reached:
                return {(parts[part], part.name) for part in reached}
            reached |= more
