"""What types and defaults tell: the values that parameters take, and the few that some allow."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from evolve_lsp.probes.protocol.javascript import DeclaredSource
from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.languages import named
from evolve_lsp.syntax.languages.javascript.probing import jsdoc, signatures
from evolve_lsp.syntax.languages.javascript.probing.literals import is_inert, literal
from evolve_lsp.syntax.languages.javascript.probing.type_values import (
    BoundType,
    TypeTable,
    UnwritableType,
    ValueWriter,
    enum_values,
)
from evolve_lsp.syntax.languages.javascript.probing.version import ProbedFile, child
from evolve_lsp.syntax.nodes import code_in, field_text, text_of, with_wrappers

_EXAMPLES, _DRAWS, _DEEPEST_FIELD, _MOST_VALUES = 4, 6, 3, 300
_PROPERTIES = ("property_signature", "public_field_definition")


class _TypedParameter(NamedTuple):
    written: signatures.Parameter
    type: BoundType
    free: list[str]
    """The type variables that no other parameter depends on."""


class Annotations:
    def __init__(self, version: ProbedFile, imported: Sequence[Document]) -> None:
        """`imported` are the files that may declare the types which the version names."""
        self._version = version
        files = [*imported, version.file]
        restated = _typescript("\n".join(map(jsdoc.typedefs, files)))
        self._files = [restated, *files]
        self._types = TypeTable(self._files)

    def _parameters(self, function: Node | None) -> list[_TypedParameter]:
        taken, dialect = signatures.parameters(function), self._version.dialect
        comment = (
            jsdoc.comment_before(with_wrappers(function, dialect.wrappers)) if function else ""
        )
        told = jsdoc.parameter_types(comment)
        by_name = {each.path: each.type for each in told}
        if len(told) == len(taken):  # A pattern has no name, so its tag goes by position.
            by_name = {one.name: each.type for one, each in zip(taken, told, strict=True)} | by_name
        types = [each.annotation or _parsed(by_name.get(each.name)) for each in taken]
        own = code_in(child(function, "type_parameters"))
        declared = [*code_in(child(self._version.owner, "type_parameters")), *own]
        variables = dict.fromkeys(jsdoc.type_variables(comment), BoundType(None))
        free = {*variables, *(field_text(each, "name") for each in own)}
        variables |= {field_text(n, "name"): BoundType(child(n, "constraint")) for n in declared}
        uses = Counter(word for each in types for word in set(re.findall(r"\w+", text_of(each))))
        alone = [name for name in free if uses[name] == 1]
        pairs = zip(taken, types, strict=True)
        return [_TypedParameter(each, BoundType(kind, variables), alone) for each, kind in pairs]

    def _callables(self) -> Iterator[tuple[str, Node | None]]:
        """Yields the functions that a case calls, each with the start of its columns' names."""
        version = self._version
        constructor = signatures.constructor_of(version.owner)
        if version.entry.kind != "class":
            yield from (("", version.entry.node), ("__init__.", constructor))
            return
        yield "", constructor
        public = {name for _, name, _ in signatures.public_methods(version)}
        members = signatures.members(version.owner)
        yield from (("", each) for each in members if signatures.member_name(each) in public)

    def examples(self) -> list[str]:
        """Arguments for a function that no test calls, as arrays. An unknown type yields none."""
        every = self._parameters(self._version.entry.node)
        taken = [each for each in every if not each.written.is_optional]
        if self._version.owner or not taken or any(each.written.is_rest for each in taken):
            return []
        writer, rows = ValueWriter(self._types, guesses=True), []
        for writer.draw in range(_EXAMPLES):
            with suppress(UnwritableType):
                rows.append([writer.value(each.type) for each in taken])
        return [f"[{', '.join(row)}]" for row in rows]

    def declared(self) -> list[DeclaredSource]:
        found: dict[DeclaredSource, None] = {}
        writer = ValueWriter(self._types)
        for prefix, function in self._callables():
            for written, kind, writer.free in self._parameters(function):
                if written.is_rest:
                    continue
                column = prefix + written.name
                found |= dict.fromkeys(_defaults(column, written))
                for inner, part, is_varied in self._columns(column, kind, 0):
                    for writer.draw in range(_DRAWS * is_varied):
                        with suppress(UnwritableType):
                            found[inner, "type", writer.value(part)] = None
        return list(found)[:_MOST_VALUES]

    def _columns(
        self, column: str, kind: BoundType, depth: int
    ) -> Iterator[tuple[str, BoundType, bool]]:
        """Yields a column and those inside it, each with whether it needs values of its own."""
        with suppress(UnwritableType):
            options = self._types.alternatives(kind)
            yield column, kind, depth == 0 or len(options) > 1
            for option in options if depth < _DEEPEST_FIELD else ():
                if element := self._types.element(option):
                    yield from self._columns(f"{column}[]", element, depth + 1)
                for name, field in (self._types.fields(option) or {}).items():
                    yield from self._columns(f"{column}.{name}", field.type, depth + 1)

    def field_names(self) -> list[str]:
        """The properties of the records that the parameters' types name."""
        typed = (each for _, function in self._callables() for each in self._parameters(function))
        columns = (column for each in typed for column, _, _ in self._columns("", each.type, 0))
        return sorted({name for column in columns for name in re.findall(r"\.([\w$]+)", column)})

    def choices(self) -> dict[str, list[object]]:
        """The allowed values by name, with `[]` for an array's items. Namesakes are merged."""
        properties = (node for file in self._files for node in file.nodes(_PROPERTIES))
        typed = [(field_text(node, "name"), BoundType(child(node, "type"))) for node in properties]
        for function in (self._version.entry.node, *signatures.members(self._version.owner)):
            for written, kind, _ in self._parameters(function):
                typed.append((written.name, kind))
                inner = list(self._columns("", kind, 0))[1:]
                typed += [(c.rpartition(".")[2], t) for c, t, _ in inner if c[-1] != "]"]
        found: dict[str, list[object] | None] = {}
        for name, kind in typed:
            column, values = self._few_values(name, kind)
            known = found.get(column, [])
            found[column] = None if None in (known, values) else [*(known or ()), *(values or ())]
        return {column: list(dict.fromkeys(values)) for column, values in found.items() if values}

    def _few_values(self, column: str, kind: BoundType) -> tuple[str, list[object] | None]:
        values: list[object] = []
        try:
            while "[]" * 3 not in column and (
                inner := self._types.element(self._types.resolved(kind))
            ):
                column, kind = f"{column}[]", inner
            options = self._types.alternatives(kind)
        except UnwritableType:
            return column, None
        for node in (each.node for each in options):
            if node and node.type == "literal_type":
                values += [each for each in [literal(code_in(node)[0])] if each is not None]
            elif node and node.type == "enum_declaration" and (members := enum_values(node)):
                values += members
            else:
                return column, None
        return column, values


def _typescript(text: str) -> Document:
    return Document(named("typescript"), text.encode())


def _parsed(written: str | None) -> Node | None:
    root = _typescript(f"type T = {written};").root if written else None
    return child(code_in(root)[0], "value") if root and not root.has_error else None


def _defaults(column: str, parameter: signatures.Parameter) -> Iterator[DeclaredSource]:
    """Yields the parameter's default, and those that its pattern gives to its fields."""
    if is_inert(parameter.default):
        yield column, "default", text_of(parameter.default)
    parts = code_in(parameter.pattern) if parameter.pattern.type == "object_pattern" else []
    holders = ((child(n, "key") or child(n, "left"), child(n, "value") or n) for n in parts)
    given = ((text_of(name), child(holder, "right")) for name, holder in holders)
    defaults = {name: text_of(value) for name, value in given if is_inert(value)}
    yield from ((f"{column}.{name}", "default", text) for name, text in defaults.items())
    if defaults and (len(defaults) == len(parts) or text_of(parameter.default) == "{}"):
        yield column, "type", f"{{ {', '.join(f'{k}: {v}' for k, v in defaults.items())} }}"
        yield column, "type", "{}"
