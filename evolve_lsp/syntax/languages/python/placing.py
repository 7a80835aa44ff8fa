"""Writes a change into a file, in that file's habits."""

from collections import Counter, defaultdict

from evolve_lsp.core.text import Edit, apply_edits, with_line_ends
from evolve_lsp.syntax.languages.python.change import Change, Helper, member_anchor
from evolve_lsp.syntax.languages.python.import_edits import import_edit, import_order
from evolve_lsp.syntax.languages.python.indent import (
    Style,
    over_original,
    reindent,
    unit_of,
    usual_unit,
)
from evolve_lsp.syntax.languages.python.layout import Module, Statement
from evolve_lsp.syntax.languages.python.names import binders, first_names, names_in
from evolve_lsp.syntax.languages.python.needs import read_on_import
from evolve_lsp.syntax.rows import blank_rows_above, usual_line_end


def place(module: Module, old: Statement, change: Change) -> bytes:
    before = module.text[old.start : old.end]
    line_end = usual_line_end(before, module.text)
    edits = [Edit(old.start, old.end, over_original(before, change.definition, line_end))]
    if not (change.helpers or change.imports):
        return apply_edits(module.text, edits)
    unit = unit_of(old) or usual_unit(module)
    top = _Level(module, old.top, unit)
    insertions = []
    if anchor := member_anchor(old):
        members = [helper for helper in change.helpers if helper.is_member]
        insertions += _Level(module, anchor, unit).members(members, change.definition)
    insertions += top.helpers([helper for helper in change.helpers if not helper.is_member])
    edits += [Edit(at, at, with_line_ends(text, line_end)) for at, text in insertions]
    text, limit = apply_edits(module.text, edits), top.start
    for new in sorted(change.imports, key=import_order):
        edit = import_edit(Module(text), new, limit, line_end, top.gap)
        text, limit = apply_edits(text, [edit]), limit + len(edit.text)
    return text


class _Level:
    """The module or a class, round the statement in it that is or holds the target."""

    def __init__(self, module: Module, anchor: Statement, unit: bytes) -> None:
        self._module = module
        self._siblings = module.siblings(anchor)
        self._style = Style(anchor.head.indent, unit)
        # Overloads, and a property's accessors, stay together.
        first = last = self._siblings.index(anchor)
        names = [sibling.name for sibling in self._siblings]
        while anchor.name and first and names[first - 1] == anchor.name:
            first -= 1
        while anchor.name and names[last + 1 : last + 2] == [anchor.name]:
            last += 1
        self._first, self._last = self._siblings[first], self._siblings[last]
        self.start = module.above(self._first)
        gaps = Counter(
            blank_rows_above(module.text, module.above(sibling))
            for previous, sibling in zip(self._siblings, self._siblings[1:], strict=False)
            if sibling.name
            and sibling.name != previous.name
            and (previous.name or not anchor.parent)
        )
        self.gap = gaps.most_common(1)[0][0] if gaps else 1 if anchor.parent else 2

    def helpers(self, helpers: list[Helper]) -> list[tuple[int, bytes]]:
        """Each goes above the target, or else below the last thing that it needs on import."""
        groups: dict[Statement | None, list[Helper]] = defaultdict(list)
        for helper in self._in_order(helpers):
            below = [s for s in self._prerequisites(helper, helpers) if s.end >= self._first.end]
            last = max([*below, self._last], key=lambda s: s.end) if below else None
            groups[last].append(helper)
        return [self._insertion(group, after) for after, group in groups.items()]

    def members(self, helpers: list[Helper], definition: bytes) -> list[tuple[int, bytes]]:
        """Methods go below the target; constants, and what its decorators use, above."""
        early = first_names(names_in(definition).now)
        early |= first_names(chain for helper in helpers for chain in helper.names.now)
        ordered = self._in_order(helpers)
        above = [h for h in ordered if not h.statement.name or h.bound & early]
        groups = ((above, None), ([h for h in ordered if h not in above], self._last))
        return [self._insertion(group, after) for group, after in groups if group]

    def _insertion(self, group: list[Helper], after: Statement | None) -> tuple[int, bytes]:
        text, gap = b"", b"\n" * (self.gap + 1)
        for previous, helper in zip([None, *group], group, strict=False):
            if previous:
                text += gap if previous.statement.name or helper.statement.name else b"\n"
            for row in helper.comments.splitlines():
                text += self._style.base + row.lstrip() + b"\n"
            text += reindent(helper.statement, self._style)
        return (after.end, gap + text) if after else (self.start, text + gap)

    def _in_order(self, helpers: list[Helper]) -> list[Helper]:
        """As given, but with each after the helpers that it needs on import."""
        needs = {helper: self._needs(helper, helpers) - helper.bound for helper in helpers}
        ordered, waiting = [], list(helpers)
        while waiting:
            unbound = {name for helper in waiting for name in helper.bound}
            ordered.append(next((h for h in waiting if not needs[h] & unbound), waiting[0]))
            waiting.remove(ordered[-1])
        return ordered

    def _prerequisites(self, helper: Helper, helpers: list[Helper]) -> list[Statement]:
        """Not imports: one that comes too late is repeated at the top."""
        found = [
            s for name in self._needs(helper, helpers) for s in binders(self._siblings, name)[:1]
        ]
        return [s.top for s in found if s.keyword not in (b"import", b"from")]

    def _needs(self, helper: Helper, helpers: list[Helper]) -> set[str]:
        """The names that must exist for the helper's own statement to run."""
        may_call = not helper.statement.name and b"(" in helper.statement.text
        found: set[str] = set()
        pending = first_names(read_on_import(self._module, helper.names))
        while pending:
            found.add(name := pending.pop())
            sources = [each.statement for each in helpers if name in each.bound]
            if may_call:
                sources += [each for each in binders(self._siblings, name) if each.name]
            for names in (names_in(source.text) for source in sources):
                reads = read_on_import(self._module, names) | (names.later if may_call else set())
                pending |= first_names(reads) - found
        return found
