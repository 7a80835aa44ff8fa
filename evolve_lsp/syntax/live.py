"""An outline that keeps up with typing, however long the file is."""

from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Parser

from evolve_lsp.core.text import Edit
from evolve_lsp.syntax.language import Definition, ParsedLanguage
from evolve_lsp.syntax.outline import Outline, Reading
from evolve_lsp.syntax.rows import without_lone_cr
from evolve_lsp.syntax.window import Change, Window, cuts_round


class _Base(NamedTuple):
    text: bytes
    reading: Reading


class LiveOutline(Outline):
    """Parses only the definitions round the edits since it was last sure of the file.

    While those have a syntax error that hides their neighbours, it shows the structure from before
    the error. So it is for display: what starts a run or changes a file asks an `Outline`.
    """

    def __init__(self, path: str, text: bytes) -> None:
        super().__init__(path, text)
        self._base: _Base | None = None
        self._same_head = self._same_tail = 0
        """How many bytes at each end no edit has touched since `_base`."""

    def edit(self, edit: Edit) -> None:
        self._same_head = min(self._same_head, edit.start)
        self._same_tail = min(self._same_tail, len(self.text) - edit.end)
        super().edit(edit)

    def _definitions(self) -> list[Definition]:
        found = self._near_edits(self._base) if self._base else None
        return self._settle(self._read_all()) if found is None else found

    def _near_edits(self, base: _Base) -> list[Definition] | None:
        known, size = base.reading.definitions, len(base.text)
        change = Change(self._same_head, size - self._same_tail, len(self.text) - size)
        old = Window(base.text, cuts_round(change, base.text, known))
        if len(old.text) + change.growth > len(self.text) // 2:
            return None
        before = _read(self.language, old.text)
        if old.filled(old.in_file(before.definitions), known) != known:
            return None  # The cuts took away something that the rest needs.
        if before.has_error and not base.reading.has_error:
            return None
        new, moved = old.after(change, self.text), change.moved(known)
        now = _read(self.language, new.text)
        found = new.filled(new.in_file(now.definitions), moved)
        if now.has_error:
            return moved if found is None and not base.reading.has_error else found
        if found is None or before.has_error:  # A mended error may have hidden much more.
            return None
        return self._settle(Reading(found, base.reading.has_error))

    def _settle(self, reading: Reading) -> list[Definition]:
        self._base = _Base(self.text, reading)
        self._same_head = self._same_tail = len(self.text)
        return reading.definitions


@lru_cache(maxsize=2)
def _read(language: ParsedLanguage, text: bytes) -> Reading:
    """A keystroke's text before is the last one's text before or after."""
    tree = Parser(language.grammar()).parse(without_lone_cr(text))
    return Reading(language.definitions(tree, text), tree.root_node.has_error)
