"""A file as statements nested by indentation. Works on fragments and on unfinished code."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import takewhile

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, with_line_ends
from evolve_lsp.syntax.languages.python.lines import CLAUSES, Line, colon, logical_lines
from evolve_lsp.syntax.languages.python.tokens import WORD, Token, tokens
from evolve_lsp.syntax.rows import previous_row

_NAME = re.compile(rb"(?:async\s+)?(?:def|class)(?:\s|\\)+(%b)" % WORD)
_FILE_COMMENT = re.compile(rb"(?i)^#!|coding[:=]|copyright|licen[cs]e|spdx|^# ///")
_PLAIN_STRING = re.compile(rb"[ruRU]?['\"]")


@dataclass(eq=False, repr=False)
class Statement:
    """With its decorators, and with its `else` and `except` clauses, whose blocks join `body`."""

    file: bytes
    head: Line
    decorators: list[Line]
    parent: "Statement | None"
    end: int
    clauses: list[Line] = field(default_factory=list)
    body: "list[Statement]" = field(default_factory=list)

    @property
    def start(self) -> int:
        return (self.decorators[0] if self.decorators else self.head).start

    @property
    def keyword(self) -> bytes:
        return self.head.keyword

    @property
    def text(self) -> bytes:
        """With LF line ends."""
        return with_line_ends(self.file[self.start : self.end])

    @cached_property
    def name(self) -> str:
        """Empty unless it is a function or a class."""
        match = self.keyword in (b"def", b"class") and _NAME.match(self.file, self.head.code)
        return decode(match[1]) if match else ""

    @property
    def qualified_name(self) -> str:
        return ".".join(each.name for each in (*self.ancestors, self) if each.name)

    @property
    def ancestors(self) -> "list[Statement]":
        """Outermost first."""
        found, parent = [], self.parent
        while parent:
            found.append(parent)
            parent = parent.parent
        return found[::-1]

    @property
    def top(self) -> "Statement":
        return (self.ancestors or [self])[0]

    @property
    def header_end(self) -> int:
        return colon(self.file, self.head) or self.head.code_end

    @property
    def docstring(self) -> tuple[int, int] | None:
        if self.body:
            return self.body[0].as_string
        return _string_span(self.file, self.header_end, self.head.code_end)

    @property
    def as_string(self) -> tuple[int, int] | None:
        """The span of the literal, if the statement is nothing else."""
        return _string_span(self.file, self.head.code, self.head.code_end)

    def code(self, line: Line | None = None) -> bytes:
        """One of its logical lines, by default the head, without indentation or comment."""
        line = line or self.head
        return self.file[line.code : line.code_end]

    def head_tokens(self) -> list[Token]:
        return list(tokens(self.file, self.head.code, self.head.code_end))

    def lines(self) -> list[tuple[Line, int]]:
        """Its logical lines in order, each with its depth of nesting."""
        found: list[tuple[Line, int]] = []
        pending = [(self, 0)]
        while pending:
            statement, depth = pending.pop()
            own = (*statement.decorators, statement.head, *statement.clauses)
            found += [(line, depth) for line in own]
            pending += [(child, depth + 1) for child in statement.body]
        return sorted(found, key=lambda pair: pair[0].start)


def walk(statements: list[Statement], *, into_definitions: bool = True) -> Iterator[Statement]:
    pending = statements[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if into_definitions or not statement.name:
            pending += statement.body[::-1]


def in_scope(statements: list[Statement]) -> Iterator[Statement]:
    """The statements with those under their `if`, `try` and other blocks."""
    return walk(statements, into_definitions=False)


class Module:
    """Its own statements may differ in indentation, as the parts of a reply do."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.lines = logical_lines(text)
        self.body = _nest(text, self.lines)

    def definitions(self) -> list[Statement]:
        return [statement for statement in walk(self.body) if statement.name]

    def namesakes(self, name: str) -> list[Statement]:
        last = name.rpartition(".")[2]
        return [s for s in walk(self.body) if s.name == last and s.qualified_name == name]

    def find(self, target: Target) -> Statement:
        """In the target's own file, or in a candidate that was made from it."""
        return self.namesakes(target.name)[target.ordinal]

    def siblings(self, statement: Statement) -> list[Statement]:
        return statement.parent.body if statement.parent else self.body

    def above(self, statement: Statement) -> int:
        """Where the comments that belong to the statement start."""
        index = bisect_left(self.lines, statement.start, key=lambda line: line.start)
        floor = self.lines[index - 1].end if index else -1
        start = statement.start
        while start and (row := previous_row(self.text, start)) > floor:
            comment = self.text[row:start]
            if not comment.startswith(statement.head.indent + b"#"):
                break
            if not index and _FILE_COMMENT.search(comment):
                is_directive = comment.startswith(b"#!") or b"coding" in comment
                return start if is_directive else statement.start
            start = row
        return start

    def prologue(self) -> list[Statement]:
        """The docstring and `__future__` imports, which nothing may precede."""
        docstring = self.body[:1] if self.body and self.body[0].as_string else []
        futures = takewhile(
            lambda statement: statement.code().split()[:2] == [b"from", b"__future__"],
            self.body[len(docstring) :],
        )
        return [*docstring, *futures]


@lru_cache(maxsize=8)
def module_of(text: bytes) -> Module:
    """A run asks about the same few files again and again. The result is not to be changed."""
    return Module(text)


def first_problem(statement: Statement) -> tuple[Line, str] | None:
    """A syntax error that is one in every version of Python."""
    for each in walk([statement]):
        blocks = (each.head, *each.clauses)
        for line in blocks:
            if line.problem:
                return line, line.problem
        if each.head.opens_block and not each.body:
            return each.head, "an indented block is missing"
        for before, after in zip(each.body, each.body[1:], strict=False):
            same_block = not any(before.start < line.start < after.start for line in blocks)
            if same_block and before.head.width != after.head.width:
                return after.head, "the indentation fits no block"
    return None


def _string_span(text: bytes, start: int, end: int) -> tuple[int, int] | None:
    found = []
    for token in tokens(text, start, end):
        if token.text == b";":
            break
        if token.text not in (b"(", b")") and not _PLAIN_STRING.match(token.text):
            return None
        found.append(token)
    return (found[0].start, found[-1].end) if any(token.is_string for token in found) else None


def _nest(text: bytes, lines: list[Line]) -> list[Statement]:
    top: list[Statement] = []
    blocks: list[Statement] = []
    decorators: list[Line] = []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if line.keyword == b"@" and not line.problem and following:
            decorators.append(line)
            continue
        if line.problem and following and _interrupts(line, following, blocks):
            continue
        width = line.width
        while blocks and blocks[-1].head.width >= width:
            blocks.pop()
        siblings = blocks[-1].body if blocks else top
        if line.keyword in CLAUSES and siblings and _takes_clause(siblings[-1], line):
            statement = siblings[-1]
            statement.clauses.append(line)
        else:
            statement = Statement(text, line, decorators, blocks[-1] if blocks else None, line.end)
            siblings.append(statement)
        decorators = []
        for each in (*blocks, statement):
            each.end = line.end
        if line.opens_block:
            blocks.append(statement)
    return top


def _takes_clause(statement: Statement, clause: Line) -> bool:
    return statement.head.width == clause.width and statement.keyword in (
        (b"if", b"for", b"while", b"try")
    )


def _interrupts(line: Line, following: Line, blocks: list[Statement]) -> bool:
    """Whether a half-typed line stands too far left in a class that goes on below it."""
    return (
        following.keyword in (b"def", b"@")
        and line.keyword != b"class"
        and any(
            block.keyword == b"class"
            and line.width <= block.head.width < following.width
            and (not block.body or block.body[0].head.width == following.width)
            for block in blocks
        )
    )
