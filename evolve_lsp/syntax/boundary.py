"""Finds what must behave the same after a change: that which the rest of the world can call.

Helpers, private signatures and private state may change form, so they are compared through the
definitions that use them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import encode
from evolve_lsp.syntax.bounds import is_test_path
from evolve_lsp.syntax.differences import ChangedPart, differences, target_of
from evolve_lsp.syntax.generic.parts import Part
from evolve_lsp.syntax.project_texts import module_of, source_texts, with_heirs

_MOST_USERS = 6
"""How many unchanged users of one changed part are compared."""
_STORE = re.compile(rb"\b(?:self|this)\.([#\w]+)\s*(?::[^=\n]+)?(?:\?\?|\|\|)?=(?!=)\s*([^\n;]*)")


@dataclass(frozen=True)
class Subject:
    """A definition of the original whose two versions are compared."""

    target: Target
    covers: tuple[ChangedPart, ...]
    """The changed and new parts that the comparison answers for."""
    reshaped: frozenset[str]
    """The names of the change's classes whose objects hold other attributes, and of their heirs."""

    def holds(self, other: Target) -> bool:
        own = self.target
        return own.path == other.path and own.start <= other.start and other.end <= own.end


@dataclass(frozen=True)
class Boundary:
    subjects: tuple[Subject, ...]
    removed: tuple[Target, ...]
    """The public definitions that are gone."""
    open_ends: tuple[str, ...]
    """Sentences on changes that may alter behaviour which no subject shows."""
    idle: tuple[str, ...]
    """The titles of the changed and new parts that none of the original's code uses."""


def boundary_of(scope: Scope, changes: ChangeSet, snapshot: Snapshot) -> Boundary:
    return _BoundarySearch(scope, changes, snapshot).boundary()


class _BoundarySearch:
    def __init__(self, scope: Scope, changes: ChangeSet, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._language = scope.target.language
        self._files = [each for each in differences(scope, changes) if not is_test_path(each.path)]
        self._paths = {part: file.path for file in self._files for part in file.before.values()}
        self._changed = {each.old: each for file in self._files for each in file.found if each.old}
        self._effective = [each for file in self._files for each in file.effective]
        self._open_ends: list[str] = []

    def boundary(self) -> Boundary:
        covers = defaultdict[Part, list[ChangedPart]](list)
        removed, idle = [], []
        for each in self._effective:
            part = each.part
            if each.new is None and part.entry and not part.is_private:
                removed.append(target_of(each.path, part))
            elif subjects := list(dict.fromkeys(self._subjects_of(each))):
                for subject in subjects:
                    covers[subject].append(each)
            elif part.kind == "action":
                self._open_ends.append(f"{each.title} in {each.path} runs when the file is loaded.")
            else:
                idle.append(f"{each.title} in {each.path}")
        for each in self._helpers:
            users = [p for p, own in covers.items() if each in self._with_helpers(own)]
            for subject in users or self._through_unchanged_users(each):
                covers[subject].append(each)
            if each.new and each.new.entry and not any(each in own for own in covers.values()):
                idle.append(f"{each.title} in {each.path}")
        classes = {each.name.rpartition(".")[2] for each in self._reshaped}
        reshaped = frozenset(with_heirs(classes, self._texts.values() if classes else ()))
        found = (
            Subject(target_of(self._paths[part], part), tuple(own), reshaped)
            for part, own in covers.items()
        )
        return Boundary(tuple(found), tuple(removed), tuple(self._open_ends), tuple(idle))

    @cached_property
    def _helpers(self) -> list[ChangedPart]:
        """The outermost parts that are new or gone, and matter only through their users."""
        found = (each for file in self._files for each in file.found)
        spare = [each for each in found if each not in self._effective]
        parts = [each.part for each in (*spare, *self._effective) if not (each.old and each.new)]
        return [e for e in spare if not (e.part.owner and e.part.owner in parts)]

    def _with_helpers(self, changed: list[ChangedPart]) -> list[ChangedPart]:
        """Adds the new and dropped parts that these name, directly or not."""
        found = list(changed)
        for each in found:
            named = {name for part in (each.old, each.new) if part for name in _named_in(part)}
            found += [h for h in self._helpers if h not in found and named & _first_names(h.part)]
        return found

    def _through_unchanged_users(self, added: ChangedPart) -> Iterator[Part]:
        """Yields the subjects for a new name that old code uses, as when it hides a built-in."""
        part = added.part
        if added.new and not part.is_member:
            own = (each for each, path in self._paths.items() if path == added.path)
            for user in (each for each in own if each.mentions & _first_names(part)):
                yield from self._through(user, set())

    @cached_property
    def _texts(self) -> dict[str, bytes]:
        return source_texts(self._snapshot, self._language)

    def _subjects_of(self, difference: ChangedPart) -> Iterator[Part]:
        if difference.old:
            yield from self._through(difference.old, set())
        elif owner := self._original_of(difference.part.owner):
            yield from self._through(owner, set())

    def _original_of(self, new: Part | None) -> Part | None:
        pairs = ((file, key) for file in self._files for key, p in file.after.items() if p is new)
        return next((file.before.get(key) for file, key in pairs), None)

    def _through(self, part: Part, seen: set[Part]) -> Iterator[Part]:
        """Yields the definitions through which a part that may act differently is compared."""
        if part in seen or part.kind == "action":
            return
        seen.add(part)
        if part.owner and (part.owner.kind == "function" or part.owner in self._inseparable):
            yield from self._through(part.owner, seen)
            return
        users = [p for p in self._paths if p is not part and p.mentions & _first_names(part)]
        users = [each for each in users if not part.holds(each)]
        if self._stands_alone(part, users):
            yield part
            return
        title = f"{part.name} in {self._paths[part]}"
        if part.kind != "import" and (other := self._other_user(part)):
            self._open_ends.append(f"{title} changed, and {other} may use it.")
        unchanged = [each for each in users if each not in self._changed]
        if len(unchanged) > _MOST_USERS:
            self._open_ends.append(f"{title} changed, and has too many users to compare them all.")
        for user in (each for each in users if each not in unchanged[_MOST_USERS:]):
            yield from self._through(user, seen)

    def _stands_alone(self, part: Part, users: list[Part]) -> bool:
        """Whether a part can be called in both versions, and has callers that were not adapted."""
        difference = self._changed.get(part)
        if not part.entry or part.entry.kind == "scope" or (difference and not difference.new):
            return False
        if not (part.is_private and difference):
            return True
        if difference.has_new_signature:
            return False
        is_adapted = bool(users) and all(each in self._changed for each in users)
        return not is_adapted or self._other_user(part) is not None

    @cached_property
    def _members(self) -> dict[Part, list[ChangedPart]]:
        """The differences within each class that both versions have."""
        members = defaultdict[Part, list[ChangedPart]](list)
        for each in (each for file in self._files for each in file.found):
            owner = each.old.owner if each.old else self._original_of(each.part.owner)
            if owner and owner.kind == "class" and owner.entry and owner.entry.kind == "class":
                members[owner].append(each)
        return members

    @cached_property
    def _reshaped(self) -> set[Part]:
        """The classes whose objects hold other attributes, or start with other values in them."""
        return {
            owner
            for owner, changed in self._members.items()
            if owner in self._changed
            or any(each.part.kind == "value" and each.part.is_special for each in changed)
            or _stores([each.old for each in changed], owner)
            != _stores([each.new for each in changed], owner)
        }

    @cached_property
    def _inseparable(self) -> set[Part]:
        """The classes of which no method can be compared alone."""
        return self._reshaped | {
            owner
            for owner, changed in self._members.items()
            if any(e.part.is_constructor or (not e.old and e in self._effective) for e in changed)
        }

    def _other_user(self, part: Part) -> str | None:
        """An unchanged source file that names both the part and its module or class."""
        path = self._paths[part]
        holder = part.owner_name.rpartition(".")[2] or module_of(path)
        wanted = [rb"\b%b\b" % re.escape(encode(name)) for name in (min(part.names), holder)]
        others = (p for p in self._texts if p not in self._paths.values() and not is_test_path(p))
        return next((p for p in others if all(re.search(w, self._texts[p]) for w in wanted)), None)


def _stores(members: list[Part | None], owner: Part) -> set[tuple[bytes, bytes]]:
    """What these members put into an object: new attributes, first values and fields."""
    known = {name for name, _ in _STORE.findall(owner.statement.text)}
    return {
        (name, b"".join(value.split()) * each.is_constructor)
        for each in filter(None, members)
        for name, value in _STORE.findall(each.statement.text)
        if each.is_constructor or name not in known
    } | {(each.shape, b"") for each in filter(None, members) if _is_field(each)}


def _is_field(member: Part) -> bool:
    """Whether a member declares what each object holds, as in a dataclass or in JavaScript."""
    text, is_python = member.statement.text, member.statement.file.dialect.name == "python"
    return member.kind == "value" and (
        b":" in text.partition(b"=")[0] if is_python else not text.startswith(b"static")
    )


def _named_in(part: Part) -> set[str]:
    return part.mentions.union(*map(_named_in, part.children))


def _first_names(part: Part) -> set[str]:
    return {name.partition(".")[0] for name in part.names}
