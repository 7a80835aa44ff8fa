"""Which parts of its files a change set adds, removes and modifies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, one_line
from evolve_lsp.syntax.generic.document import document
from evolve_lsp.syntax.generic.parts import Part, PartKey, parts_of
from evolve_lsp.syntax.languages import for_path
from evolve_lsp.syntax.outline import Outline

_ONE_EXPORT = re.compile(rb"(?:module\.)?(exports\.[\w$]+)\s*=(?!=)")
_EXPORT_LIST = re.compile(rb"(?:module\.exports\s*=|export)\s*\{([\w$\s,:]*)\};?")


@dataclass(frozen=True)
class ChangedPart:
    """One part in two versions of a file. An added one has no `old`, a removed one no `new`."""

    path: str
    old: Part | None
    new: Part | None

    @property
    def part(self) -> Part:
        part = self.old or self.new
        assert part is not None
        return part

    @property
    def title(self) -> str:
        """The part's name, or else the start of its code."""
        return self.part.name or f"`{one_line(decode(self.part.statement.text), 60)}`"

    @property
    def has_new_signature(self) -> bool:
        """Whether the header has other parameters or bases, or lacks one of its attributes."""
        old, new = (part and part.header for part in (self.old, self.new))
        return bool(old and new and (old.core != new.core or old.marks_beyond(new)))


@dataclass(frozen=True)
class FileDifferences:
    path: str
    before: dict[PartKey, Part]
    after: dict[PartKey, Part]
    found: tuple[ChangedPart, ...]

    def is_new(self, part: Part) -> bool:
        return any(each.new is part and each.old is None for each in self.found)

    def is_mentioned(self, part: Part) -> bool:
        """Whether other code of the new version names the part."""
        names = {name.partition(".")[0] for name in part.names}
        return any(each is not part and names & each.mentions for each in self.after.values())

    @property
    def effective(self) -> list[ChangedPart]:
        """The differences that matter by themselves, unlike a helper that only new code calls."""
        return [each for each in self.found if self._matters(each)]

    def _matters(self, difference: ChangedPart) -> bool:
        part = difference.part
        if part.kind == "action" and self._only_exports_more(difference):
            return False
        if difference.new is None:
            is_gone_too = part.parent and any(
                each.old is part.parent and not each.new for each in self.found
            )
            is_dropped = part.kind == "import" or part.is_private or is_gone_too
            return not is_dropped or self.is_mentioned(part)
        if difference.old is not None:
            return True
        if part.parent and part.parent.kind != "action" and self.is_new(part.parent):
            return False
        if part.kind == "action":
            return not self._only_fills_new_values(part)
        if part.kind == "import":
            return False
        # A member that nothing calls, or whose name was in use, is there to override one.
        was_named = any(
            part.names & each.mentions for each in self.before.values() if each.is_member
        )
        return part.is_member and (part.is_special or was_named or not self.is_mentioned(part))

    def _only_exports_more(self, difference: ChangedPart) -> bool:
        text = difference.part.statement.text
        if added := _ONE_EXPORT.match(text):
            known = (each.statement.text for each in self.before.values())
            return difference.old is None and all(added[1] not in each for each in known)
        if not _EXPORT_LIST.fullmatch(text):
            return False
        old, new = (
            {
                b" ".join(entry.split())
                for part in parts.values()
                if (listed := _EXPORT_LIST.fullmatch(part.statement.text))
                for entry in listed[1].split(b",")
            }
            for parts in (self.before, self.after)
        )
        return old - {b""} <= new

    def _only_fills_new_values(self, action: Part) -> bool:
        if action.children:
            return all(each.kind != "action" or self.is_new(each) for each in action.children)
        new = (each.new for each in self.found if each.new and not each.old)
        return any(each.kind == "value" and each.names & action.mentions for each in new)


@lru_cache(maxsize=32)
def file_differences(path: str, before: bytes, after: bytes, inside: str = "") -> FileDifferences:
    """Compares two versions of a file that has a dialect. `inside` names a nested target."""
    dialect = for_path(path, before)
    assert dialect is not None
    old, new = (parts_of(document(dialect, text), inside) for text in (before, after))
    found = [
        ChangedPart(path, old.get(key), new.get(key))
        for key in {**old, **new}
        if key not in old or key not in new or not old[key].is_same_as(new[key])
    ]
    return FileDifferences(path, old, new, tuple(found))


def differences(scope: Scope, changes: ChangeSet) -> Iterator[FileDifferences]:
    """Compares each file of the scope that has a dialect and is changed."""
    for file in scope.files(changes):
        if file.is_changed and for_path(file.path, file.original.text):
            inside = next((each.name for each in scope.targets_in(file.path)), "")
            yield file_differences(file.path, file.original.text, file.modified, inside)


def is_within(part: Part, target: Target) -> bool:
    """Whether a part of the target's file is the target, or one of its members."""
    return f"{part.name or part.owner_name}.".startswith(f"{target.name}.")


def is_narrow(scope: Scope, changes: ChangeSet) -> bool:
    """Whether a change set rewrites the scope's first target alone, with new helpers."""
    target = scope.target
    if target.kind == "block":
        return True
    return all(
        file.path == target.path and all(is_within(each.part, target) for each in file.effective)
        for file in differences(scope, changes)
    )


def target_of(path: str, part: Part) -> Target:
    """The function or class as a target in its own version of the file."""
    file, entry = part.statement.file, part.entry
    assert entry is not None
    return Outline(path, file.text).named(entry.name)[file.namesakes(entry.name).index(entry)]


def changed_definitions(scope: Scope, changes: ChangeSet) -> list[Target]:
    """The original's functions and classes whose own code the change set modifies."""
    return [
        target_of(file.path, each.old)
        for file in differences(scope, changes)
        for each in file.found
        if each.old and each.new and each.old.entry and each.old.entry.kind != "scope"
    ]
