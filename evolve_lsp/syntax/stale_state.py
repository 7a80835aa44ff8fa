"""Finds unchanged code that writes what a change has copied into an index or a cache.

The comparison calls only the changed code, so it would not see that copy go stale.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.text import decode
from evolve_lsp.syntax.bounds import is_test_path
from evolve_lsp.syntax.differences import FileDifferences, differences, file_differences, target_of
from evolve_lsp.syntax.generic.parts import Part
from evolve_lsp.syntax.guard import added_state
from evolve_lsp.syntax.languages import for_path
from evolve_lsp.syntax.project_texts import module_of, source_texts, with_heirs

_LANGUAGES = ("python", "javascript", "typescript", "tsx")
_OWN = r"\b(?:self|this)\."
_ASSIGNING = r"\s*(?:[-+*/%|&^]|//|\?\?|\|\|)?=(?![=>])"
_MUTATORS = (
    r"add|append\w*|clear|delete|discard|extend\w*|fill|insert|pop\w*|push|remove|reverse|set"
    r"|setdefault|shift|sort|splice|unshift|\w*update"
)


def stale_risks(scope: Scope, changes: ChangeSet, snapshot: Snapshot) -> tuple[str, ...]:
    """Returns a sentence for each such writer."""
    if scope.target.language not in _LANGUAGES or scope.target.kind == "block":
        return ()
    search = _WriterSearch(scope, list(differences(scope, changes)), snapshot)
    return tuple(dict.fromkeys(search.sentences()))


def _changing(place: str) -> str:
    """Returns a pattern for code that changes what a place holds, without assigning the place."""
    inside = r"(?:\[[^\n=]*\]|\.\w+)"
    return (
        rf"{place}(?:{inside}+{_ASSIGNING}|{inside}*\.(?:{_MUTATORS})\()"
        rf"|\b(?:del|delete)\s+[\w.]*{place}|\b(?:heap\w+|insort\w*|assign)\([\w.]*{place}"
    )


def _text(part: Part | None) -> str:
    return decode(part.statement.text) if part else ""


def _stored(part: Part | None) -> set[str]:
    return set(re.findall(rf"{_OWN}([#\w]+)\s*(?::[^=\n]+)?(?:\?\?|\|\|)?=(?!=)", _text(part)))


def _attributes(part: Part | None) -> set[str]:
    return set(re.findall(rf"{_OWN}([#\w]+)", _text(part)))


class _WriterSearch:
    def __init__(self, scope: Scope, files: list[FileDifferences], snapshot: Snapshot) -> None:
        self._scope = scope
        self._files = {file.path: file for file in files if not is_test_path(file.path)}
        self._snapshot = snapshot

    def sentences(self) -> Iterator[str]:
        for file in self._files.values():
            for key, old in file.before.items():
                if old.kind == "class" and (new := file.after.get(key)):
                    yield from self._of_class(file, old, new)
            yield from self._of_variables(file)

    @cached_property
    def _texts(self) -> dict[str, bytes]:
        found = source_texts(self._snapshot, self._scope.target.language)
        return {path: text for path, text in found.items() if not is_test_path(path)}

    def _writers(self, pattern: str) -> Iterator[tuple[str, Part, str]]:
        """Yields each match in a function that the change leaves as it was, with its file."""
        for path, text in self._texts.items():
            if for_path(path) and re.search(pattern, decode(text)):
                file = self._files.get(path) or file_differences(path, text, text)
                changed = {each.old for each in file.found}
                for part in file.before.values():
                    if part.kind == "function" and part not in changed:
                        for match in re.finditer(pattern, _text(part)):
                            yield path, part, match[0]

    def _of_class(self, file: FileDifferences, old: Part, new: Part) -> Iterator[str]:
        if not (added := _stored(new) - _stored(old)):
            return
        sources = set[str]()
        for each in (each for each in file.found if old.holds(each.part) or new.holds(each.part)):
            if _attributes(each.new) & added:
                unread = _attributes(each.old) - _attributes(each.new)
                sources |= unread | (_attributes(each.new) - _attributes(each.old))
        for name in sorted(sources & _stored(old)):
            family = with_heirs(old.names, self._texts.values())
            place = rf"(?:{_OWN}|\.){re.escape(name)}\b"
            for path, part, code in self._writers(f"{place}{_ASSIGNING}|{_changing(place)}"):
                if self._may_be_of(family, name, path, part, code) and not old.holds(part):
                    yield (
                        f"{part.name} in {path} changes `{name}` of {old.name}, and may leave the "
                        f"new `{min(added)}` stale."
                    )

    def _may_be_of(self, family: set[str], name: str, path: str, part: Part, code: str) -> bool:
        """Whether the code may write the attribute of one of these classes, and not a namesake."""
        if re.search(_OWN + re.escape(name), code):
            return bool(part.owner and part.owner.names & family)
        return name[0] == "_" or not family.isdisjoint(
            re.findall(r"\w+", decode(self._texts[path]))
        )

    def _of_variables(self, file: FileDifferences) -> Iterator[str]:
        reach = self._reach(file, self._keepers(file))
        module = module_of(file.path)
        for variable in (p for p in reach if p.kind in ("value", "import") and not p.owner):
            if file.is_new(variable) or not (name := variable.name).isidentifier():
                continue
            own = {part.name for part in reach}
            assigning = rf"\bglobal\s[^\n]*\b{name}\b|\b{re.escape(module)}\.{name}{_ASSIGNING}"
            if variable.statement.text.startswith((b"let", b"var", b"export let")):
                assigning += rf"|(?m:^\s*){name}{_ASSIGNING}"
            place = rf"\b{name}\b"
            for path, part, _ in self._writers(f"{assigning}|{_changing(place)}"):
                is_near = path == file.path or module.encode() in self._texts[path]
                is_shared = is_near if variable.kind == "value" else name.isupper()
                if is_shared and not (path == file.path and part.name in own):
                    writer = f"{part.name} in {path}"
                    yield f"{writer} changes `{name}`, and may leave the new cache stale."

    def _keepers(self, file: FileDifferences) -> list[Part]:
        """The changed functions that keep state which the original did not."""
        changed = [each.new for each in file.found if each.new and each.new.kind == "function"]
        old = (p for key, p in file.before.items() if p.kind == "function" and key in file.after)
        if not (changed and (anchor := next(old, None))):
            return []
        texts = (anchor.statement.file.text, changed[0].statement.file.text)
        names = added_state(texts[0], target_of(file.path, anchor), texts[1])
        words = {name.rpartition(".")[2] for name in names}
        return [part for part in changed if words & set(re.findall(r"\w+", _text(part)))]

    @staticmethod
    def _reach(file: FileDifferences, roots: list[Part]) -> list[Part]:
        found = list(roots)
        for part in found:
            named = (p for p in file.after.values() if p.names & part.mentions and p not in found)
            found += list(named) if part.kind == "function" else []
        return found
