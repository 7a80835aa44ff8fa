"""Two versions of a file as rows of a table, coloured by syntax, with what differs marked."""

import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, takewhile, zip_longest

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype
from pygments.util import ClassNotFound

from evolve_lsp.core.changes import FileChange
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, lines, printable

_CONTEXT_LINES = 3
_SHOWN_WHOLE = 60
"""A target of up to this many lines is shown with nothing left out."""
_LONGEST_MARKED = 400
_ALIKE = 0.4
_WORD = re.compile(r"\w+|\s+|.")
_STYLES = {
    Comment: "comment",
    String: "string",
    Number: "number",
    Keyword: "keyword",
    Operator.Word: "keyword",
    Name.Function: "name",
    Name.Class: "name",
}

Pair = tuple[int | None, int | None, bool]
"""A line of each version, counted from 0, and whether they differ."""


@dataclass(frozen=True)
class Cell:
    number: int
    indent: str
    """The indentation, kept apart so that a line that wraps stays indented."""
    spans: list[tuple[str, str]]
    """Text with its CSS classes."""


@dataclass(frozen=True)
class Row:
    old: Cell | None
    new: Cell | None
    is_changed: bool


def hunks(targets: Sequence[Target], file: FileChange) -> list[list[Row]]:
    before, after = lines(file.original.text), lines(file.modified)
    pairs = list(_pairs(before, after))
    old_lines = [old for old, _, _ in pairs]
    own = [one.lines for one in targets if one.path == file.path]
    spans = [[old_lines.index(line - 1) for line in each] for each in own]
    shown = set[int]()
    for at, (_, _, differs) in enumerate(pairs):
        if differs:
            shown.update(range(len(pairs))[max(0, at - _CONTEXT_LINES) : at + _CONTEXT_LINES + 1])
    for first, last in spans:
        shown.update(range(first, last + 1) if last - first < _SHOWN_WHOLE else ())
    found = []
    for _, run in groupby(enumerate(sorted(shown)), key=lambda item: item[1] - item[0]):
        places = [at for _, at in run]
        # Lexing starts at a definition's top or the file's, since a hunk may begin in a string.
        start = max((first for first, _ in spans if first <= places[0]), default=0)
        rows = _rows(pairs[start : places[-1] + 1], before, after, _lexer(targets[0], file.path))
        found.append(rows[places[0] - start :])
    return found


def _pairs(before: list[bytes], after: list[bytes]) -> Iterator[Pair]:
    for tag, i1, i2, j1, j2 in difflib.SequenceMatcher(None, before, after).get_opcodes():
        for old, new in zip_longest(range(i1, i2), range(j1, j2)):
            yield old, new, tag != "equal"


def _rows(pairs: list[Pair], before: list[bytes], after: list[bytes], lexer: Lexer) -> list[Row]:
    olds = _styled({old: before[old] for old, _, _ in pairs if old is not None}, lexer)
    news = _styled({new: after[new] for _, new, _ in pairs if new is not None}, lexer)
    rows = []
    for old, new, is_changed in pairs:
        if is_changed and old is not None and new is not None:
            _mark(olds[old], news[new])
        left = None if old is None else _cell(old, olds[old])
        right = None if new is None else _cell(new, news[new])
        rows.append(Row(left, right, is_changed))
    return rows


def _lexer(target: Target, path: str) -> Lexer:
    with suppress(ClassNotFound):
        return get_lexer_by_name(target.language, startinline=True)  # PHP without its opening tag
    with suppress(ClassNotFound):
        return get_lexer_for_filename(path)
    return get_lexer_by_name("text")


def _styled(rows: dict[int, bytes], lexer: Lexer) -> dict[int, list[tuple[str, str]]]:
    """Each line as its words, with their styles."""
    text = "".join(printable(decode(row.rstrip(b"\r\n"))) + "\n" for row in rows.values())
    styled: list[list[tuple[str, str]]] = [[]]
    for _, kind, token in lexer.get_tokens_unprocessed(text):
        styles = (name for family, name in _STYLES.items() if is_token_subtype(kind, family))
        style = next(styles, "")
        for index, part in enumerate(token.split("\n")):
            styled += [[]] if index else []
            styled[-1] += [(word, style) for word in _WORD.findall(part)]
    return dict(zip(rows, styled, strict=False))


def _mark(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> None:
    """Marks the words that differ, if the two lines have enough in common for that to help."""
    if len(old) + len(new) > _LONGEST_MARKED:
        return
    places = [[at for at, (word, _) in enumerate(side) if word.strip()] for side in (old, new)]
    before, after = ([word for word, _ in side if word.strip()] for side in (old, new))
    matcher = difflib.SequenceMatcher(None, before, after)
    if matcher.ratio() < _ALIKE:
        return
    for tag, i1, i2, j1, j2 in matcher.get_opcodes():
        for side, changed in ((old, places[0][i1:i2]), (new, places[1][j1:j2])):
            if tag != "equal" and changed:
                for at in range(changed[0], changed[-1] + 1):
                    side[at] = (side[at][0], f"{side[at][1]} differs".strip())


def _cell(index: int, words: list[tuple[str, str]]) -> Cell:
    indent = [*takewhile(str.isspace, (text for text, _ in words))]
    runs = groupby(words[len(indent) :], key=lambda word: word[1])
    spans = [("".join(text for text, _ in run), style) for style, run in runs]
    return Cell(index + 1, "".join(indent), spans)
