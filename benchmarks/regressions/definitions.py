"""A function's text and syntax tree, and edits that leave the rest of its text as it is."""

import ast
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

Located = ast.stmt | ast.expr
Edit = tuple[int, int, str]
"""The start and end of a span of a definition's text, and what replaces it."""

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


@dataclass(frozen=True)
class Variant:
    kind: str
    line: int
    """The changed line of the original's file; the first, if there are several."""
    code: str


@dataclass(frozen=True)
class Definition:
    node: ast.FunctionDef
    owner: str | None
    """The name of its class."""
    lines: list[str]
    """Its lines, without decorators."""

    @property
    def name(self) -> str:
        return f"{self.owner}.{self.node.name}" if self.owner else self.node.name

    @cached_property
    def text(self) -> str:
        return "".join(self.lines)

    @property
    def body(self) -> list[ast.stmt]:
        """Its statements, without the docstring."""
        return self.node.body[ast.get_docstring(self.node) is not None :]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for statement in self.body for node in ast.walk(statement)]

    @property
    def body_lines(self) -> range:
        return range(self.node.body[0].lineno, self.node.lineno + len(self.lines))

    def span(self, first: Located, last: Located | None = None) -> tuple[int, int]:
        last = last or first
        assert last.end_lineno is not None and last.end_col_offset is not None
        start = self._offset(first.lineno, first.col_offset)
        return start, self._offset(last.end_lineno, last.end_col_offset)

    def _offset(self, line: int, column: int) -> int:
        index = line - self.node.lineno
        return sum(map(len, self.lines[:index])) + len(self.lines[index].encode()[:column].decode())

    def source(self, node: Located) -> str:
        return self.text[slice(*self.span(node))]

    def block(self, statements: list[ast.stmt]) -> str:
        """The text of consecutive statements, with no indentation."""
        text = self.text[slice(*self.span(statements[0], statements[-1]))]
        return text.replace("\n" + " " * statements[0].col_offset, "\n")

    def replacing(self, statements: list[ast.stmt], text: str) -> Edit:
        indented = textwrap.indent(text, " " * statements[0].col_offset).lstrip(" ")
        return (*self.span(statements[0], statements[-1]), indented)

    def inserting(self, text: str, before: ast.stmt) -> Edit:
        start = self.span(before)[0]
        margin = self.text[:start].rpartition("\n")[2]
        return start, start, f"{text}\n{margin}" if margin.isspace() else f"{text}; "

    def variant(self, kind: str, at: Located, *edits: Edit) -> Variant:
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        return Variant(kind, at.lineno, text)


def first_line(node: ast.FunctionDef) -> int:
    """The line of its first decorator, if it has one."""
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


def lines_of(source: str) -> list[str]:
    """Splits as Python's parser does, which takes no form feed for the end of a line."""
    return [line + "\n" for line in source.removesuffix("\n").split("\n")]


def definitions_in(source: str) -> Iterator[Definition]:
    """The top-level functions, and the methods of top-level classes."""
    lines = lines_of(source)
    for top in ast.parse(source).body:
        owner, members = (top.name, top.body) if isinstance(top, ast.ClassDef) else (None, [top])
        for node in members:
            if isinstance(node, ast.FunctionDef):
                yield Definition(node, owner, lines[node.lineno - 1 : node.end_lineno])


def source_files(package: str) -> list[Path]:
    """The package's files below the working directory, without its tests."""
    sources = Path(package.replace("-", "_")).resolve().rglob("*.py")
    return sorted(file for file in sources if file.parent.name not in ("test", "tests"))


def targets_in(files: Iterable[Path]) -> Iterator[tuple[str, Path, Definition]]:
    """Each definition, with the TARGET that names it from the working directory."""
    for file in files:
        found = list(definitions_in(file.read_text()))
        names, path = Counter(each.name for each in found), file.relative_to(Path.cwd())
        for each in found:
            place = f":{each.name}" if names[each.name] == 1 else each.node.lineno
            yield f"{path.as_posix()}:{place}", file, each
