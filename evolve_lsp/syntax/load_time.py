"""Reads from the source whether a rewrite may change what importing its file does.

It serves Python, JavaScript and TypeScript, and only spares the probe a needless check.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.document import document
from evolve_lsp.syntax.languages import named
from evolve_lsp.syntax.nodes import ancestors, code_in, field_text, text_of

_STATEMENTS = ("import_statement", "import_from_statement", "export_statement")
_FUNCTIONS = (
    *("function_definition", "lambda", "function_declaration", "generator_function_declaration"),
    *("method_definition", "arrow_function", "function_expression", "generator_function"),
)
_BRANCHES = ("if_statement", "try_statement", "with_statement", "ternary_expression")
_CALLS = ("call", "call_expression", "argument_list", "arguments", "keyword_argument")
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")


class ImportChange(NamedTuple):
    """The imports that the probe needs to know of, as the file spells them."""

    deferred: list[str]
    """What the original imports only inside a function or a branch."""
    unconditional: list[str]
    """What the rewrite imports outside any function or branch."""


class _Import(NamedTuple):
    module: str
    is_standard: bool
    is_local: bool
    is_conditional: bool
    node: Node

    @property
    def is_unconditional(self) -> bool:
        return not (self.is_local or self.is_conditional)


def import_change(original: bytes, target: Target, candidate: bytes) -> ImportChange | None:
    """Returns None if the candidate's import can load, and use, no more than the original's."""
    before, after = _LoadTime(original, target), _LoadTime(candidate, target)
    deferred = {each.module for each in before.imports} - before.unconditional
    moved = [each for each in after.imports if not before.has_as_early(each, after)]
    # A new definition mentions its own name once.
    mentions = after.mentions - before.mentions - (after.definitions - before.definitions)
    needs_check = any(each.module in deferred or not each.is_standard for each in moved)
    if needs_check or not after.names_that_may_import.isdisjoint(mentions):
        return ImportChange(sorted(deferred), sorted(after.unconditional))
    return None


class _LoadTime:
    """What one version of a file does while it is imported."""

    def __init__(self, text: bytes, target: Target) -> None:
        self._file = document(named(target.language), text)
        self.imports = list(self._find_imports())
        self.unconditional = {each.module for each in self.imports if each.is_unconditional}
        self.definitions = Counter(entry.last_name for entry in self._file.entries)

    def _find_imports(self) -> Iterator[_Import]:
        for node in self._file.nodes((*_STATEMENTS, "call_expression", "call")):
            for module in _imported_by(node):
                types = {each.type for each in ancestors(node)}
                package = module.partition(".")[0]
                is_standard = bool(package) and self._file.dialect.is_standard(package)
                is_local, is_conditional = (
                    not types.isdisjoint(x) for x in (_FUNCTIONS, _BRANCHES)
                )
                yield _Import(module, is_standard, is_local, is_conditional, node)

    def has_as_early(self, wanted: _Import, other: "_LoadTime") -> bool:
        """Whether this version has another's import, as guarded and after no more definitions."""
        return any(
            each.module == wanted.module
            and _setting(each.node) == _setting(wanted.node)
            and (each.is_local or self._defined_above(each) <= other._defined_above(wanted))
            for each in self.imports
        )

    def _defined_above(self, found: _Import) -> set[str]:
        return {each.name for each in self._file.entries if each.end <= found.node.start_byte}

    @cached_property
    def mentions(self) -> Counter[str]:
        """The names in the code that may run during the import."""
        later = [
            body
            for function in self._file.nodes(_FUNCTIONS)
            if not _may_be_called_at_once(function)
            and (body := function.child_by_field_name("body"))
        ]
        names = set(self._file.nodes(_NAMES))
        names -= {name for body in later for name in self._file.nodes(_NAMES, body)}
        return Counter(map(text_of, names))

    @cached_property
    def names_that_may_import(self) -> set[str]:
        """The names whose use can load a module, or read one that is half loaded."""
        others = [each for each in self.imports if not each.is_standard]
        holders = (_binder(each.node) for each in others if not each.is_local)
        names = {text_of(name) for each in holders for name in self._file.nodes(_NAMES, each)}
        may_import = others or any(each.is_local for each in self.imports)
        return (names | set(self.definitions if may_import else ())) - {"require"}


def _imported_by(node: Node) -> list[str]:
    """The modules that a node imports. A name taken from a Python package may be one."""
    if node.type in ("call", "call_expression"):
        callee = field_text(node, "function").rpartition("importlib.")[2]
        if callee not in ("require", "import", "import_module", "__import__"):
            return []
        arguments = code_in(node.child_by_field_name("arguments"))[:1]
        return [text_of(each)[1:-1] for each in arguments if each.type == "string"]
    clauses = (node, *(each for each in node.children if each.type == "import_require_clause"))
    if sources := [
        field_text(each, "source")[1:-1] for each in clauses if field_text(each, "source")
    ]:
        return sources
    names = [
        field_text(each, "name") or text_of(each) for each in node.children_by_field_name("name")
    ]
    if module := field_text(node, "module_name"):
        return [module, *(f"{module.removesuffix('.')}.{name}" for name in names)]
    return names


def _setting(node: Node) -> tuple[str, list[str]]:
    """An import's text, with the types of the functions and branches round it."""
    types = (each.type for each in ancestors(node))
    return text_of(_binder(node)), [each for each in types if each in (*_FUNCTIONS, *_BRANCHES)]


def _binder(node: Node) -> Node:
    """The statement or declarator that gives names to what a node imports."""
    while node.parent and node.type.endswith(("_expression", "call")):
        node = node.parent
    return node


def _may_be_called_at_once(function: Node) -> bool:
    holders = (each for each in ancestors(function) if each.type != "parenthesized_expression")
    return next(holders, function).type in _CALLS
