"""One version of the target's file."""

from __future__ import annotations

import ast
import tokenize
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Union

from ...protocol.commands import VersionFile

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
Definition = Union[Function, ast.ClassDef]
_PLAIN_DECORATORS = "property setter staticmethod classmethod cache wraps contextmanager".split()


class OtherFile(NamedTuple):
    """Another changed file, with the statements in it that the comparison answers for."""

    path: str
    tree: ast.Module
    own: list[ast.stmt]
    lines_before: int
    """How many of the version's lines come before its first."""


class PythonSource:
    def __init__(self, file: VersionFile, home: str, original: PythonSource | None = None) -> None:
        """`home` is the path of the target's file in the workspace."""
        self.path = file["path"]
        self.line = line = file["line"]
        self.original = original or self
        self.text = _read(self.path)
        self.lines = self.text.split("\n")
        self.tree = ast.parse(self.text)
        changed = file["changed_lines"]
        self._changed_lines = None if changed is None else changed.get(home, [])
        self.others: list[OtherFile] = []
        for path in sorted((changed or {}).keys() & file["others"].keys()):
            tree = ast.parse(text := _read(file["others"][path]))
            own = list(_within(tree, (changed or {})[path]))
            self.others.append(OtherFile(path, tree, own, len(self.lines)))
            self.lines += text.split("\n")
        self.chain = chain_to(self.tree, line)
        self.target = self.chain[-1]
        self.target_lines = range(line, (self.target.end_lineno or line) + 1)
        self.entry = entry_of(self.chain)
        outer = self.chain[: self.chain.index(self.entry) + 1]
        self.entry_name = ".".join(each.name for each in outer)
        self.is_nested = self.target is not self.entry

    @property
    def form(self) -> str:
        """How the entry is used: by a `call`, or as a property to `get` or to `set`."""
        names = [ast.unparse(each).rpartition(".")[2] for each in self.entry.decorator_list]
        is_read = any(name.endswith("property") for name in names)
        return "set" if "setter" in names else "get" if is_read else "call"

    def text_of(self, node: ast.stmt) -> str:
        return "\n".join(self.lines[first_line(node) - 1 : node.end_lineno])

    @cached_property
    def _outer_statements(self) -> list[ast.stmt]:
        """The statements of the module and of the target's enclosing scopes, but not its own."""
        bodies = (scope.body for scope in (self.tree, *self.chain[:-1]))
        return [each for body in bodies for each in body if not holds_line(each, self.line)]

    @cached_property
    def additions(self) -> list[ast.stmt]:
        """The changed or new code beside the target that its comparison answers for."""
        if self._changed_lines is not None:
            found, own = _within(self.tree, self._changed_lines), self.target
            return [s for s in found if not (holds_line(s, self.line) or holds_line(own, s.lineno))]
        known = set(map(self.original.text_of, self.original._outer_statements))
        return [each for each in self._outer_statements if self.text_of(each) not in known]

    @property
    def own(self) -> list[ast.stmt]:
        return [self.target, *self.additions]

    @cached_property
    def reach(self) -> list[ast.stmt]:
        """The version's own code, and what that names in this file, and so on."""
        found = [self.entry, *self.additions]
        named: set[str] = set()
        definitions = [(each, _bound_names(each)) for each in self._outer_statements]
        for statement in found:
            names = {n.id for n in ast.walk(statement) if isinstance(n, ast.Name)}
            names |= {n.attr for n in ast.walk(statement) if isinstance(n, ast.Attribute)}
            new, named = names - named, named | names
            found += [each for each, bound in definitions if bound & new and each not in found]
        return found

    @cached_property
    def statements(self) -> list[range]:
        """The lines of each statement that a call of its own code can run, blocks left out."""
        functions = (n for n in walk_all(self.own) if isinstance(n, FUNCTIONS))
        inner = {id(s): s for f in functions for s in walk_all(f.body) if isinstance(s, ast.stmt)}
        return [_head_lines(each) for each in inner.values() if does_something(each)]


def _read(path: str) -> str:
    with tokenize.open(path) as file:
        return file.read()


def _within(node: ast.AST, spans: list[tuple[int, int]]) -> Iterator[ast.stmt]:
    """Yields the outermost statements that lie within some span of lines."""
    for each in ast.iter_child_nodes(node):
        if isinstance(each, ast.stmt) and any(
            first <= each.lineno and (each.end_lineno or 0) <= last for first, last in spans
        ):
            yield each
        elif not isinstance(each, ast.expr):
            yield from _within(each, spans)


def walk_all(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])


def holds_line(node: ast.stmt, line: int) -> bool:
    return first_line(node) <= line <= (node.end_lineno or node.lineno)


def chain_to(tree: ast.AST, line: int) -> list[Definition]:
    """Lists the definitions that hold this line, outermost first."""
    kinds = (*FUNCTIONS, ast.ClassDef)
    return [node for node in ast.walk(tree) if isinstance(node, kinds) and holds_line(node, line)]


def entry_of(chain: list[Definition]) -> Definition:
    """Returns the outermost function of the chain, through which the target is called."""
    return next((each for each in chain if isinstance(each, FUNCTIONS)), chain[-1])


def _bound_names(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
        return {statement.name}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _head_lines(statement: ast.stmt) -> range:
    """Returns the statement's lines, without those of its blocks."""
    patterns = [case.pattern for case in getattr(statement, "cases", ())]
    blocks = getattr(statement, "body", None) or patterns
    last = blocks[0].lineno - 1 if blocks else statement.end_lineno
    return range(statement.lineno, max(statement.lineno, last or 0) + 1)


def does_something(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return not isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.AnnAssign):
        return statement.value is not None
    if isinstance(statement, ast.While):
        return not isinstance(statement.test, ast.Constant)
    silent = (ast.Global, ast.Nonlocal, ast.Pass, ast.Try, ast.Continue, ast.Break)
    return not isinstance(statement, silent)


def has_plain_decorators(definition: Definition) -> bool:
    """Whether no decorator may compile the function or change its arguments."""
    names = map(ast.unparse, definition.decorator_list)
    return all(any(word in name for word in _PLAIN_DECORATORS) for name in names)
