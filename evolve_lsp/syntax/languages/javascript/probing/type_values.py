"""Writes values of a TypeScript type as JavaScript. In that text, `tuple$` marks a tuple."""

import json
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.languages.javascript.probing.literals import literal
from evolve_lsp.syntax.languages.javascript.probing.signatures import parameters
from evolve_lsp.syntax.languages.javascript.probing.version import child
from evolve_lsp.syntax.nodes import body_field, child_of, code_in, field_text, text_of

_DEEPEST, _LONGEST_DETOUR = 6, 20
_NUMBERS = (3, 1, 12, 3, 7, 2, 1, 25, 4)
_WORDS = ("pear", "fig", "Plum tree", "fig", "apple", "kiwi", "pear")
_ANYTHING = ("3", '"fig"', "null", "[1, 2]", "{ size: 1 }")
_TRANSPARENT = ("parenthesized_type", "readonly_type", "type_annotation", "constraint")
_DECLARATIONS = ("type_alias_declaration", "interface_declaration", "enum_declaration")
_MAKERS = {"Array": "", "Iterable": "", "ArrayLike": "", "Set": "new Set", "Map": "new Map"}
_MAKERS |= {"Record": "Object.fromEntries"}
_TYPED_ARRAYS = ("Uint8Array", "Int32Array", "Uint32Array", "Float32Array", "Float64Array")
_INDEXES = ("i", "idx", "index", "at", "position")


class UnwritableType(Exception):
    """A type of which no value can be written."""


class BoundType(NamedTuple):
    """A type, with the types that its variables stand for."""

    node: Node | None
    variables: Mapping[str, "BoundType"] = {}

    def inner(self, node: Node | None) -> "BoundType":
        return BoundType(node, self.variables)


class TypeField(NamedTuple):
    type: BoundType
    is_optional: bool


class TypeTable:
    """The types that some files declare. A later file's hides an earlier one's of that name."""

    def __init__(self, files: Sequence[Document]) -> None:
        found = (node for file in files for node in file.nodes(_DECLARATIONS))
        self._declared = {field_text(node, "name"): node for node in found}

    def resolved(self, given: BoundType) -> BoundType:
        """Follows names and brackets to what a type is."""
        for _ in range(_LONGEST_DETOUR):
            if (node := given.node) is None or node.has_error:
                break
            name = text_of(child(node, "name") if node.type == "generic_type" else node)
            arguments = [given.inner(each) for each in code_in(child(node, "type_arguments"))]
            if node.type in _TRANSPARENT:
                given = given.inner(code_in(node)[0])
            elif name in given.variables and given.variables[name].node:
                given = given.variables[name]
            elif name == "Readonly" and arguments:
                given = arguments[0]
            elif name not in given.variables and (declared := self._declared.get(name)):
                names = (field_text(n, "name") for n in code_in(child(declared, "type_parameters")))
                given = BoundType(
                    child(declared, "value") or declared, dict(zip(names, arguments, strict=False))
                )
            else:
                return given
        raise UnwritableType

    def alternatives(self, given: BoundType, depth: int = 0) -> list[BoundType]:
        if depth > 5 * _LONGEST_DETOUR:
            raise UnwritableType
        found = self.resolved(given)
        if not found.node or found.node.type != "union_type":
            return [found]
        members = map(found.inner, code_in(found.node))
        return [each for member in members for each in self.alternatives(member, depth + 1)]

    def fields(self, given: BoundType, depth: int = 0) -> dict[str, TypeField] | None:
        """The properties of a type that is a record."""
        found = self.resolved(given)
        node = found.node
        if not node or depth > _DEEPEST:
            raise UnwritableType
        bases = code_in(child_of(node, "extends_type_clause"))
        is_partial = field_text(node, "name") == "Partial"
        if is_partial or node.type == "intersection_type":
            bases = code_in(child(node, "type_arguments") or node)
        elif node.type not in ("object_type", "interface_declaration"):
            return None
        members = code_in(node if node.type == "object_type" else body_field(node))
        if any(each.type == "index_signature" for each in members):
            return None
        fields: dict[str, TypeField] = {}
        for base in bases:
            if (inherited := self.fields(found.inner(base), depth + 1)) is None:
                raise UnwritableType
            fields |= {k: TypeField(t, is_ or is_partial) for k, (t, is_) in inherited.items()}
        for each in members:
            kind = child(each, "type") if each.type == "property_signature" else None
            fields[field_text(each, "name")] = TypeField(
                found.inner(kind), bool(child_of(each, "?"))
            )
        return fields

    def element(self, given: BoundType) -> BoundType | None:
        """The type of an array's items."""
        if (node := given.node) and node.type == "array_type":
            return given.inner(code_in(node)[0])
        is_array = field_text(node, "name") in ("Array", "ReadonlyArray")
        return given.inner(code_in(child(node, "type_arguments"))[0]) if is_array else None


class ValueWriter:
    def __init__(self, types: TypeTable, *, guesses: bool = False) -> None:
        """With `guesses`, values are plain ones, and a free type variable is a number."""
        self._types = types
        self._guesses = guesses
        self._rng = random.Random(0)
        self._turn = 0
        self.draw = 0
        """The first draw has every optional field, and the second has none."""
        self.free: Sequence[str] = ()
        """The type variables that may stand for anything."""

    def value(self, given: BoundType, depth: int = 0) -> str:
        if depth > 2 * _DEEPEST:
            raise UnwritableType
        self._turn += 1
        options = self._types.alternatives(given)
        if depth > _DEEPEST:  # What ends a recursive type is usually written last.
            options.reverse()
        else:
            start = self._rng.randrange(len(options)) if depth else self.draw % len(options)
            options = options[start:] + options[:start]
        for option in options:
            try:
                return self._one(option, depth)
            except UnwritableType:
                continue
        raise UnwritableType

    def _one(self, given: BoundType, depth: int) -> str:
        node, inner = given.node, code_in(given.node)
        assert node
        if node.type == "literal_type":
            return text_of(node)
        if node.type == "enum_declaration" and (values := enum_values(node)):
            return json.dumps(self._rng.choice(values))
        if node.type == "array_type":
            return self._several([given.inner(inner[0])], depth)
        if node.type == "tuple_type":
            parts = (self.value(given.inner(child(n, "type") or n), depth + 1) for n in inner)
            return f"tuple$([{', '.join(parts)}])"
        if node.type == "function_type":
            return self._callback(node)
        if (fields := self._types.fields(given)) is not None:
            return f"{{ {', '.join(self._properties(fields, depth))} }}"
        members = inner if node.type == "object_type" else code_in(body_field(node))
        if [each.type for each in members] == ["index_signature"]:
            pair = [given.inner(child(members[0], field)) for field in ("index_type", "type")]
            return f"Object.fromEntries({self._several(pair, depth)})"
        if node.type == "generic_type":
            return self._generic(
                text_of(inner[0]), list(map(given.inner, code_in(inner[1]))), depth
            )
        return self._named(text_of(node), text_of(node) in given.variables)

    def _properties(self, fields: dict[str, TypeField], depth: int) -> Iterator[str]:
        for name, (kind, is_optional) in fields.items():
            is_wanted = self.draw == 0 or (self.draw > 1 and self._rng.random() < 0.5)
            if is_optional and (depth > _DEEPEST or not is_wanted):
                continue
            try:
                yield f"{name}: {self.value(kind, depth + 1)}"
            except UnwritableType:
                if not is_optional:
                    raise

    def _several(self, types: list[BoundType], depth: int) -> str:
        """The text of an array: of values for one type, and of pairs for two."""
        count = 0 if depth > _DEEPEST else 5 if depth == 0 else 2
        rows = [", ".join(self.value(each, depth + 2) for each in types) for _ in range(count)]
        return f"[{', '.join(f'[{row}]' if types[1:] else row for row in rows)}]"

    def _generic(self, name: str, arguments: list[BoundType], depth: int) -> str:
        if (maker := _MAKERS.get(name.removeprefix("Readonly"))) is None:
            raise UnwritableType
        if name == "Record" and text_of(arguments[0].node) not in ("string", "number"):
            keys = self._types.alternatives(arguments[0])
            if any(not each.node or each.node.type != "literal_type" for each in keys):
                raise UnwritableType
            fields = {text_of(each.node): TypeField(arguments[1], False) for each in keys}
            return f"{{ {', '.join(self._properties(fields, depth))} }}"
        if name == "Iterable" and not self._guesses:
            maker = ("", "new Set")[self.draw % 2]
        return f"{maker}({self._several(arguments, depth)})"

    def _callback(self, node: Node) -> str:
        """A callback that reads the index, if its type offers one."""
        names = [each.name for each in parameters(node)]
        at = next((at for at, name in enumerate(names) if at and name in _INDEXES), None)
        answers = {"boolean": "{} % 2 === 0", "string": '"k" + ({} % 2)', "number": "{}"}
        answer = answers.get(field_text(node, "return_type"))
        if at is None or answer is None:
            raise UnwritableType
        return f"({', '.join(names[: at + 1])}) => {answer.format(names[at])}"

    def _named(self, name: str, is_variable: bool) -> str:
        number = _NUMBERS[self._turn % len(_NUMBERS)]
        plain = {
            "number": str(number),
            "bigint": f"{number}n",
            "string": json.dumps(_WORDS[self._turn % len(_WORDS)]),
            "boolean": json.dumps(self._rng.random() < 0.5),
            "Date": f"new Date(Date.UTC(2020, 0, {number}))",
            "RegExp": "/[aeiou]/",
            "Buffer": f"Buffer.from([{number}, 200, 0])",
            **{each: f"{each}.of({number}, 200, 0)" for each in _TYPED_ARRAYS},
        }
        if is_variable and self._guesses:
            return plain["number"]
        if name in self.free:
            return (plain["number"], plain["string"], f"{{ size: {number} }}")[self.draw % 3]
        if name in ("any", "unknown") and not self._guesses:
            return _ANYTHING[(self.draw + self._turn) % len(_ANYTHING)]
        if name not in plain:
            raise UnwritableType
        return plain[name]


def enum_values(enum: Node) -> list[object] | None:
    values: list[object] = []
    for member in code_in(body_field(enum)):
        last = values[-1] if values else None
        following = last + 1 if type(last) is int else 0
        values.append(literal(given) if (given := child(member, "value")) else following)
    # Members that are worked out, such as `1 << 2`, are flags that callers combine.
    return None if None in values or "<<" in text_of(enum) else values
