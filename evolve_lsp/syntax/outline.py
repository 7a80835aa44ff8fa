"""The functions and classes of one file, kept up to date as it is edited."""

import re
from bisect import bisect_right
from collections import defaultdict

from tree_sitter import Parser, Tree

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import Edit, line_starts
from evolve_lsp.syntax.language import Definition
from evolve_lsp.syntax.languages import SUFFIXES, for_path

_LONE_CR = re.compile(rb"\r(?!\n)")


class Outline:
    """Parses on the first question after an edit, and reuses the tree from before it."""

    def __init__(self, path: str, text: bytes) -> None:
        language = for_path(path)
        if language is None:
            raise BadInput(
                f"{path} is not in a supported language. "
                f"Give a file that ends in {' or '.join(SUFFIXES)}."
            )
        self.path = path
        self.language = language
        self.text = text
        self._tree: Tree | None = None
        self._index: _Index | None = None

    def edit(self, edit: Edit) -> None:
        old = self.text
        self.text = old[: edit.start] + edit.text + old[edit.end :]
        self._index = None
        if self._tree is None:
            return
        if _LONE_CR.search(old) or _LONE_CR.search(self.text):
            # The parser saw those as LF, so its rows are not the ones counted below.
            self._tree = None
            return
        new_end = edit.start + len(edit.text)
        points = _point(old, edit.start), _point(old, edit.end), _point(self.text, new_end)
        self._tree.edit(edit.start, edit.end, new_end, *points)

    def at(self, offset: int) -> Target | None:
        """The innermost function round the offset, else the innermost class."""
        around = [d for d in self._indexed().definitions if d.start <= offset <= d.end]
        around = [d for d in around if d.kind == "function"] or around
        return self._target(around[-1]) if around else None

    def named(self, name: str) -> list[Target]:
        return [self._target(d) for d in self._indexed().namesakes.get(name, [])]

    def names(self) -> list[str]:
        return list(self._indexed().namesakes)

    def targets(self) -> list[Target]:
        return [self._target(definition) for definition in self._indexed().definitions]

    def _indexed(self) -> "_Index":
        if self._index is None:
            parser = Parser(self.language.grammar())
            text = _LONE_CR.sub(b"\n", self.text)
            self._tree = parser.parse(text, self._tree) if self._tree else parser.parse(text)
            self._index = _Index(self.language.definitions(self._tree, self.text), self.text)
        return self._index

    def _target(self, definition: Definition) -> Target:
        index = self._indexed()
        return Target(
            path=self.path,
            language=self.language.name,
            kind=definition.kind,
            name=definition.name,
            ordinal=index.namesakes[definition.name].index(definition),
            signature=self.language.signature(self.text, definition),
            start=definition.start,
            end=definition.end,
            lines=(index.line_of(definition.start), index.line_of(definition.end)),
        )


class _Index:
    """Plain data only: an edit of the tree invalidates its nodes."""

    def __init__(self, definitions: list[Definition], text: bytes) -> None:
        self.definitions = definitions
        self.namesakes: dict[str, list[Definition]] = defaultdict(list)
        for definition in definitions:
            self.namesakes[definition.name].append(definition)
        self._line_starts = line_starts(text)

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)


def _point(text: bytes, offset: int) -> tuple[int, int]:
    return text.count(b"\n", 0, offset), offset - text.rfind(b"\n", 0, offset) - 1
