"""Reads import statements."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from evolve_lsp.core.text import decode
from evolve_lsp.syntax.languages.python.layout import Module, Statement, in_scope
from evolve_lsp.syntax.languages.python.lines import Line, logical_lines
from evolve_lsp.syntax.languages.python.tokens import Token, tokens

# The project's Python may be older or newer than ours.
_STANDARD = sys.stdlib_module_names | {"annotationlib", "compression", "tomllib"}


class Import(NamedTuple):
    """One name of an import statement. A relative `module` starts with its dots."""

    module: str
    member: str = ""
    alias: str = ""

    @property
    def name(self) -> str:
        """What it binds."""
        return self.alias or self.member or self.package

    @property
    def package(self) -> str:
        """Empty for a relative import."""
        return self.module.partition(".")[0]

    @property
    def clause(self) -> str:
        return (self.member or self.module) + (f" as {self.alias}" if self.alias else "")

    def __str__(self) -> str:
        return (f"from {self.module} " if self.member else "") + f"import {self.clause}"

    def provides(self, other: "Import") -> bool:
        """Whether `other` would add nothing to this one."""
        if self.name != other.name:
            return False
        if not (self.member or self.alias or other.member or other.alias):
            return f"{self.module}.".startswith(f"{other.module}.")
        mine, theirs = self._path(), other._path()
        if self.package and other.package:
            return mine == theirs
        return mine.endswith(theirs) or theirs.endswith(mine)

    def _path(self) -> str:
        return "." + f"{self.module}.{self.member}".strip(".")


def is_standard(package: str) -> bool:
    return package in _STANDARD


def imports_of(statement: Statement) -> list[Import]:
    """Empty unless the statement does nothing but import."""
    if statement.keyword not in (b"import", b"from") or statement.head.problem:
        return []
    parts = [_read(part) for part in split(statement.head_tokens(), b";")]
    return [each for part in parts for each in part] if all(parts) else []


def top_imports(module: Module) -> list[Import]:
    return [each for statement in module.body for each in imports_of(statement)]


def imports_on(text: bytes, line: Line) -> list[Import]:
    """Also those that share the line with a header or another statement."""
    if text.find(b"import", line.code, line.code_end) < 0:
        return []
    parts = split(list(tokens(text, line.code, line.code_end)), b";", b":")
    return [each for part in parts for each in _read(part)]


def scope_imports(module: Module) -> list[tuple[Import, Statement]]:
    """Every import that binds a name of the module, under any condition."""
    return [
        (each, statement)
        for statement in in_scope(module.body)
        if not statement.name
        for line in (statement.head, *statement.clauses)
        for each in imports_on(module.text, line)
    ]


def imported_packages(text: bytes) -> set[str]:
    return {each.package for line in logical_lines(text) for each in imports_on(text, line)} - {""}


def split(found: list[Token], *marks: bytes, depth: int = 0) -> Iterator[list[Token]]:
    """The non-empty runs between the marks at this depth."""
    run: list[Token] = []
    for token in found:
        if token.text not in marks or token.depth != depth:
            run.append(token)
        elif run:
            yield run
            run = []
    if run:
        yield run


def _read(part: list[Token]) -> list[Import]:
    words = [decode(token.text) for token in part if token.text not in (b"(", b")")]
    if not words or words[0] not in ("import", "from") or "import" not in words:
        return []
    keyword = words.index("import")
    source = "".join(words[1:keyword])
    found = []
    for clause in " ".join(words[keyword + 1 :]).split(","):
        name, _, alias = (each.replace(" ", "") for each in clause.partition(" as "))
        if name:
            found.append(Import(source, name, alias) if source else Import(name, "", alias))
    return found
