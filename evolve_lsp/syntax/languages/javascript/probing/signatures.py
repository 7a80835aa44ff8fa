"""How the entry, and the methods of its class, are called."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from tree_sitter import Node

from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.languages.javascript.probing import jsdoc
from evolve_lsp.syntax.languages.javascript.probing.literals import literal
from evolve_lsp.syntax.languages.javascript.probing.version import FIELDS, ProbedFile, child
from evolve_lsp.syntax.nodes import ancestors, body_field, child_of, code_in, field_text, text_of


class Parameter(NamedTuple):
    name: str
    default: Node | None
    is_optional: bool
    is_rest: bool
    annotation: Node | None
    pattern: Node


def parameters(function: Node | None) -> list[Parameter]:
    lone = child(function, "parameter")
    listed = [lone] if lone else code_in(child(function, "parameters"))
    listed = [each for each in listed if field_text(each, "pattern") != "this"]
    return [_parameter(node, at) for at, node in enumerate(listed)]


def _parameter(node: Node, at: int) -> Parameter:
    pattern = child(node, "pattern") or child(node, "left") or node
    default = child(node, "value") or child(node, "right")
    name = text_of(pattern) if pattern.type == "identifier" else f"argument{at + 1}"
    is_optional = bool(default) or node.type == "optional_parameter"
    annotation = next(iter(code_in(child(node, "type"))), None)
    return Parameter(
        name, default, is_optional, pattern.type == "rest_pattern", annotation, pattern
    )


def names_of(function: Node | None) -> list[str]:
    return [each.name for each in parameters(function)]


def members(kind: Node | None) -> list[Node]:
    return code_in(body_field(kind))


def member_name(member: Node) -> str:
    return text_of(child(member, "name") or child(member, "property"))


def constructor_of(kind: Node | None) -> Node | None:
    methods = (each for each in members(kind) if each.type == "method_definition")
    return next((each for each in methods if member_name(each) == "constructor"), None)


def entry_facts(version: ProbedFile) -> dict[str, Any]:
    """The entry's description, as `EntryFacts` in `probes/protocol` has it."""
    node, is_class = version.entry.node, version.entry.kind == "class"
    taken = parameters(constructor_of(node) if is_class else node)
    accessor = next((word for word in ("get", "set") if child_of(node, word)), None)
    defaults = {each.name: literal(each.default) for each in taken if each.default}
    methods = [each for each in members(version.owner) if each.type == "method_definition"]
    told = jsdoc.parameter_types(jsdoc.comment_before(version.entry.outer))
    optional = {each.path for each in told if each.is_optional}
    return {
        "name": version.entry.name,
        "form": "new" if is_class else accessor or "call",
        "is_class": is_class,
        "uses_this": not is_class and (_needs_owner(version) or _uses_this(version)),
        "has_closures": len(version.nodes(version.dialect.functions, [node])) > 1,
        "parameters": [each.name for each in taken],
        "rest": next((each.name for each in taken if each.is_rest), None),
        "bound_methods": [
            member_name(each)
            for each in members(version.owner)
            if (value := child(each, "value")) and value.type in version.dialect.functions
        ],
        "optional": [each.name for each in taken if each.is_optional or each.name in optional],
        "defaults": {name: value for name, value in defaults.items() if value is not None},
        "signatures": {member_name(each): names_of(each) for each in methods},
    }


def _needs_owner(version: ProbedFile) -> bool:
    """Whether the entry needs its class or an object, as all but a public static method do."""
    member = version.entry.outer
    is_method = member.type == "method_definition" and not member_name(member).startswith("#")
    return bool(version.owner) and not (is_method and child_of(member, "static"))


def _uses_this(version: ProbedFile) -> bool:
    node = version.entry.node
    binders = {*version.dialect.functions, "class_body"} - {"arrow_function"}
    return any(
        next((each for each in ancestors(word) if each.type in binders), None) == node
        for word in version.nodes(("this",), [node])
    )


def public_methods(version: ProbedFile) -> list[tuple[str, str, list[str]]]:
    """Each public method of a class: how it is called, its name, and its required parameters."""
    found = []
    for each in members(version.entry.node) if version.entry.kind == "class" else []:
        name = member_name(each)
        is_named = name.isidentifier() or name == "[Symbol.iterator]"
        if each.type == "method_definition" and is_named and name != "constructor":
            needed = [one.name for one in parameters(each) if not (one.is_optional or one.is_rest)]
            if _is_public(each, name) and not child_of(each, "set"):
                found.append(("get" if child_of(each, "get") else "method", name, needed))
    return found


def _is_public(member: Node, name: str) -> bool:
    words = {text_of(each) for each in member.children if each.type == "accessibility_modifier"}
    is_static = child_of(member, "static") or child_of(member, "static get")
    return name[0] not in "_#" and words <= {"public"} and not is_static


def hidden_members(files: Iterable[Document]) -> list[str]:
    """The methods that TypeScript keeps callers from, though they can be reached when it runs."""
    methods = (each for file in files for each in file.nodes(("method_definition",)))
    modified = ((member_name(each), child_of(each, "accessibility_modifier")) for each in methods)
    return sorted({name for name, word in modified if text_of(word) not in ("", "public")})


def attributes(version: ProbedFile) -> list[str]:
    """The public properties that a class sets."""
    if version.entry.kind != "class":
        return []
    node = version.entry.node
    stores = (child(each, "left") for each in version.nodes(("assignment_expression",), [node]))
    names = {field_text(s, "property") for s in stores if field_text(s, "object") == "this"}
    declared = [(member_name(each), each) for each in members(node) if each.type in FIELDS]
    declared += [
        (field_text(each, "pattern"), each)
        for each in code_in(child(constructor_of(node), "parameters"))
        if child_of(each, "accessibility_modifier") or child_of(each, "readonly")
    ]
    names |= {name for name, _ in declared}
    names -= {name for name, each in declared if name and not _is_public(each, name)}
    return sorted(name for name in names if name and name[0] not in "_#")
