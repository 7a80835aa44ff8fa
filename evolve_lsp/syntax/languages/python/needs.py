"""Picks the imports and helpers that a new target needs and the file lacks."""

import builtins
import re

from evolve_lsp.core.text import encode
from evolve_lsp.syntax.languages.python.change import Change, Helper, attributes_in, member_anchor
from evolve_lsp.syntax.languages.python.grammar import shape
from evolve_lsp.syntax.languages.python.imports import (
    Import,
    imports_of,
    scope_imports,
    top_imports,
)
from evolve_lsp.syntax.languages.python.layout import Module, Statement
from evolve_lsp.syntax.languages.python.names import (
    Chain,
    Names,
    binders,
    first_names,
    local_names,
    names_in,
)

_NOT_ON_IMPORT = re.compile(rb"if\W+(?:(?:\w+\.)?TYPE_CHECKING\b|False\b|__name__\s*==)")
_POSTPONED = Import("__future__", "annotations")


class NameTaken(Exception):
    """A new helper or import would replace something that the file relies on."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name


def read_on_import(module: Module, names: Names) -> set[Chain]:
    is_postponed = any(_POSTPONED in imports_of(statement) for statement in module.prologue())
    return names.now if is_postponed else names.now | names.annotations


def needed(module: Module, old: Statement, offer: Change) -> Change:
    """Of two helpers or imports with one name, the later in `offer` wins. Raises `NameTaken`."""
    helpers = [h for h in _reachable(old, offer) if not _is_present(module, old, h)]
    users = [names_in(offer.definition), *(helper.names for helper in helpers)]
    defined = {name for helper in helpers if not helper.is_member for name in helper.bound}
    imports = _Imports(module, old, users).missing(offer.imports, defined)
    for name in sorted(defined | {each.name for each in imports}):
        if _would_hide(module, old, name):
            raise NameTaken(name)
    return Change(offer.definition, imports, helpers)


def _reachable(old: Statement, offer: Change) -> list[Helper]:
    anchor = member_anchor(old)
    owners = {"self", "cls", anchor.parent.name} if anchor and anchor.parent else set()
    latest = {(name, h.is_member): h for h in offer.helpers for name in h.bound}
    found: dict[Helper, bool] = {}
    pending = [offer.definition]
    while pending:
        code = pending.pop()
        names = names_in(code)
        wanted = [(latest.get((name, False)), False) for name in first_names(names.used)]
        for name in attributes_in(code) | first_names(names.now):
            # A reply without the class round it cannot show that a constant belongs in there.
            is_own = any(encode(f"{owner}.{name}") in code for owner in owners)
            is_loose = is_own and name not in first_names(names.used)
            loose = latest.get((name, False)) if is_loose else None
            wanted.append((latest.get((name, True)) or loose, True))
        for helper, is_member in wanted:
            if helper and helper not in found:
                found[helper] = is_member
                pending += [each.statement.text for each in _with_accessors(helper, offer)]
                found.update(dict.fromkeys(_with_accessors(helper, offer), is_member))
    return [Helper(h.statement, h.comments, found[h]) for h in offer.helpers if h in found]


def _with_accessors(helper: Helper, offer: Change) -> list[Helper]:
    """The helper, with the earlier namesakes that it builds on, as a setter does on its getter."""
    if not helper.bound & first_names(helper.names.now):
        return [helper]
    file = helper.statement.file
    return [h for h in offer.helpers if h.bound & helper.bound and h.statement.file is file]


def _is_present(module: Module, old: Statement, helper: Helper) -> bool:
    anchor = member_anchor(old)
    scope = module.siblings(anchor) if anchor and helper.is_member else module.body
    for name in sorted(helper.bound):
        if existing := binders(scope, name):
            if all(shape(each.text) != shape(helper.statement.text) for each in existing):
                raise NameTaken(name)
            return True
    return False


def _would_hide(module: Module, old: Statement, name: str) -> bool:
    """Whether the name means something else to the target, or to other code of the file."""
    if any(name in local_names(outer) for outer in old.ancestors if outer.keyword == b"def"):
        return True
    has_star = any(each.member == "*" for each in top_imports(module))
    if binders(module.body, name) or not (has_star or hasattr(builtins, name)):
        return False
    others = [s for step in (*old.ancestors, old) for s in module.siblings(step) if s is not step]
    word = encode(name)
    return any(word in s.text and name in first_names(names_in(s.text).used) for s in others)


class _Imports:
    def __init__(self, module: Module, old: Statement, users: list[Names]) -> None:
        self._module, self._old = module, old
        self._own = scope_imports(module)
        self._used = {chain for names in users for chain in names.used}
        self._early = first_names(c for names in users for c in read_on_import(module, names))
        self._running = self._early | first_names(c for names in users for c in names.later)
        before = names_in(old.text)
        self._worked_early = first_names(read_on_import(module, before))
        self._worked = self._worked_early | first_names(before.later)

    def missing(self, offered: list[Import], defined: set[str]) -> list[Import]:
        # Several `import a.b` share a name without competing for it.
        latest = {
            each.name if each.member or each.alias else each.module: each
            for each in [*(each for each, _ in self._own), *offered]
        }
        found = [
            each
            for each in latest.values()
            if each.name not in defined and self._is_used(each) and self._is_missing(each)
        ]
        return [a for a in found if not any(b != a and b.provides(a) for b in found)]

    def _is_used(self, new: Import) -> bool:
        path = (new.name,) if new.member or new.alias else tuple(new.module.split("."))
        return any(chain[: len(path)] == path[: len(chain)] for chain in self._used)

    def _is_missing(self, new: Import) -> bool:
        existing = binders(self._module.body, new.name)
        if existing and new.name not in self._running:
            return False
        if providers := [statement for each, statement in self._own if each.provides(new)]:
            return not any(self._is_in_time(new.name, statement) for statement in providers)
        if new.member and any(each == Import(new.module, "*") for each, _ in self._own):
            return new.name not in self._worked
        for statement in existing:
            rivals = [each for each in imports_of(statement) if each.name == new.name]
            if not rivals or any(each.member or each.alias for each in (*rivals, new)):
                raise NameTaken(new.name)
        return True

    def _is_in_time(self, name: str, statement: Statement) -> bool:
        if name in (self._worked_early if name in self._early else self._worked):
            return True
        guards = [s for s in (*statement.ancestors, statement) if s not in self._old.ancestors]
        if any(_skips(guard, statement) for guard in guards):
            return False
        top = self._old.top
        if statement.start < self._old.start:
            return True
        between = [s for s in self._module.body if top.start < s.start < statement.top.start]
        return name not in self._early and all(
            imports_of(s) or (s.keyword == b"def" and not s.decorators) for s in between
        )


def _skips(guard: Statement, statement: Statement) -> bool:
    in_first_block = not guard.clauses or statement.start < guard.clauses[0].start
    return in_first_block and bool(_NOT_ON_IMPORT.match(guard.code()))
