"""What source code tells about the inputs that it is meant for."""

import re
from typing import Any

from tree_sitter import Node

from evolve_lsp.probes.inputs.hints import (
    IN_ORDER,
    LONGEST_CONSTANT,
    MOST_CONSTANTS,
    SMALLEST_THRESHOLD,
    SPANS,
)
from evolve_lsp.syntax.languages.javascript.probing import jsdoc
from evolve_lsp.syntax.languages.javascript.probing.literals import literal
from evolve_lsp.syntax.languages.javascript.probing.signatures import parameters
from evolve_lsp.syntax.languages.javascript.probing.version import ProbedFile, child
from evolve_lsp.syntax.nodes import ancestors, code_in, field_text, text_of

_VALUES = ("number", "string", "unary_expression", "binary_expression")
_LARGEST_CONSTANT = 2**40
_BOUNDS = ("<", "<=", ">", ">=")
_CLONES = re.compile(r"(structuredClone|cloneDeep|deepClone|deepCopy)\(|^JSON.parse.JSON.stringify")
_HIGHER_ORDER = ("map", "flatMap", "filter", "find", "some", "every", "sort", "toSorted")
_ORDERS = re.compile(r"cmp|compar|equal|less|order|sort(ed)?$", re.IGNORECASE)
_DEFERS = re.compile(r"\b(async|await|then|Promise|queueMicrotask|nextTick|setImmediate)\b")
_HANDLES = re.compile(r"\b(catch|finally|allSettled)\b")
_ASKS_TYPE = re.compile(r"\b(typeof|instanceof|is[A-Z]\w*\()")
_OPTIONAL = re.compile(r"\.([\w$]+)\s*(?:\?\.|\?\?|\|\||[!=]==?\s*(?:undefined|null))")
_CHARACTERS = re.compile(r"""[cC]harCode|[cC]odePoint|join\((''|"")\)|\]\[\w|\b(ch|char)s?\b""")
_TAKES_PAIRS = re.compile(r"new Map\(\w|fromEntries\(")
_SIZE = re.compile(r"\.(length|size)\b")


def hints_of(version: ProbedFile) -> dict[str, Any]:
    """The fields of the driver's `Hints`. Only the constants of a rewrite are read."""
    comment = jsdoc.comment_before(version.entry.outer)
    words = (comment + text_of(version.entry.outer)).lower()
    code = "\n".join(map(text_of, version.reach))
    subscripts = version.nodes(("subscript_expression",), version.reach)
    nested = [each for each in subscripts if child(each, "object") in subscripts]
    defaulted = version.nodes(("object_assignment_pattern",), version.reach)
    types = {each.name: text_of(each.annotation) for each in parameters(version.entry.node)}
    types |= {each.path: each.type for each in jsdoc.parameter_types(comment)}
    return {
        "constants": _constants(version),
        "expects_order": bool(IN_ORDER.search(words)) and not re.search(r"[sS]ort(ed)?\(", code),
        "expects_spans": bool(SPANS.search(words)),
        "expects_rows": bool(nested) or bool(widths(version)),
        "measures_rows": bool(re.search(r"\]\??\.(length|map)|\brow\.(length|map)", code)),
        "indexes_grid": any(literal(child(each, "index")) is None for each in nested),
        "gets": [*_OPTIONAL.findall(code), *(field_text(each, "left") for each in defaulted)],
        "fields": sorted(_fields(version)),
        "iterables": [name for name, written in types.items() if written.startswith("Iterable<")],
        "docstring": _docstring(version),
        "deep_copied": _deep_copied(version),
        "callbacks": _callbacks(version),
        "tries_other_types": bool(_ASKS_TYPE.search(code)),
    }


def _constants(version: ProbedFile) -> list[Any]:
    """The numbers and short strings in the code, without those of messages and imports."""
    code = version.reach if version is version.original else version.own
    silent = ("throw_statement", "import_statement")
    found: dict[tuple[type, Any], None] = {}
    for node in version.nodes(_VALUES, code):
        value = literal(node)
        is_text = type(value) is str and len(value) <= LONGEST_CONSTANT
        is_number = type(value) in (int, float) and abs(value) <= _LARGEST_CONSTANT
        if (is_text or is_number) and not any(each.type in silent for each in ancestors(node)):
            found[type(value), value] = None
    return [value for _, value in found][:MOST_CONSTANTS]


def _docstring(version: ProbedFile) -> str:
    owner = version.entry.parent if version.owner else None
    return "\n\n".join(jsdoc.comment_before(each.outer) for each in (version.entry, owner) if each)


def _deep_copied(version: ProbedFile) -> list[str]:
    """Lists the variables that are cloned, or of which a method's callback clones something."""
    found = []
    for call in version.nodes(("call_expression",), [version.entry.node]):
        if _CLONES.search(text_of(call)[: len(field_text(call, "function")) + 16]):
            callees = (field_text(each, "function") for each in ancestors(call))
            found += [field_text(call, "arguments"), *callees]
    return sorted({name for text in found for name in re.findall(r"[\w$]+", text)})


def _callbacks(version: ProbedFile) -> list[str]:
    """Functions to try as callbacks: for one that may be left out, is given an index, or may fail.

    No made-up function keeps the rules of an order, so code that takes one gets none.
    """
    node = version.entry.node
    names = {each.name for each in parameters(node)}
    calls = version.nodes(("call_expression",), [node])
    direct = [each for each in calls if field_text(each, "function") in names]
    handed = [(call, one) for call in calls for one in code_in(child(call, "arguments"))[:1]]
    methods = ((field_text(child(call, "function"), "property"), one) for call, one in handed)
    uses = {text_of(one): method for method, one in methods if method in _HIGHER_ORDER}
    called = {field_text(each, "function") for each in direct} | (names & uses.keys())
    is_signed = any(field_text(each.parent, "operator") in _BOUNDS for each in direct)
    if is_signed or any(_ORDERS.search(f"{name} {uses.get(name)}") for name in called):
        return []
    tests = (
        rf"(typeof |!|if \(){re.escape(n)}\b(?!\()|\b{re.escape(n)} *(\?|\|\||&&|=)" for n in called
    )
    found = ["(x) => x"] * any(re.search(test, text_of(node)) for test in tests)
    found += ["(x, y) => y"] * any(code_in(child(each, "arguments"))[1:] for each in direct)
    found += ['() => { throw new Error("failed"); }'] * bool(_HANDLES.search(text_of(node)))
    return [f"async {each}" if defers(version) else each for each in found]


def _fields(version: ProbedFile) -> set[str]:
    """The properties that the code uses by name. An object with one of them is a record."""
    shorthands = version.nodes(("shorthand_property_identifier_pattern",), version.reach)
    found = set(map(text_of, shorthands))
    for node in version.nodes(("member_expression", "pair_pattern"), version.reach):
        if child(node.parent, "function") != node:
            found.add(text_of(child(node, "property") or child(node, "key")))
    return found - {"length", "prototype", "constructor", "__proto__"}


def widths(version: ProbedFile) -> list[int]:
    """The lengths of the arrays that the code takes apart, by a pattern or by fixed positions."""
    found = [len(code_in(each)) for each in version.nodes(("array_pattern",), version.reach)]
    subscripts = version.nodes(("subscript_expression",), version.reach)
    indexes = (literal(child(each, "index")) for each in subscripts)
    found += [index + 1 for index in indexes if type(index) is int]
    return found + [2] * any(_TAKES_PAIRS.search(text_of(each)) for each in version.reach)


def reads_characters(version: ProbedFile) -> bool:
    """Whether the tests' strings of one letter may be meant as characters."""
    return any(_CHARACTERS.search(text_of(each)) for each in version.reach)


def callees(version: ProbedFile) -> list[str]:
    """The dotted names that the version's own code calls."""
    calls = version.nodes(("call_expression", "new_expression"), version.own)
    names = (field_text(each, "function") or field_text(each, "constructor") for each in calls)
    return sorted({name for name in names if re.fullmatch(r"[\w$.]+", name)})


def defers(version: ProbedFile) -> bool:
    """Whether the code may leave work that runs after its result is settled."""
    return any(_DEFERS.search(text_of(each)) for each in version.reach)


def bounds(version: ProbedFile) -> list[int]:
    """Large numbers that bound a length."""
    declarators = version.nodes(("variable_declarator",), version.reach)
    assigned = {field_text(each, "name"): child(each, "value") for each in declarators}

    def meaning(node: Node | None) -> Node | None:
        return assigned.get(text_of(node), node)

    found: list[Node | None] = []
    for node in version.nodes(("binary_expression", "call_expression"), version.own):
        sides = [child(node, "left"), child(node, "right")]
        is_comparison = field_text(node, "operator") in _BOUNDS
        if is_comparison and any(_SIZE.search(text_of(meaning(side))) for side in sides):
            found += sides
        if field_text(node, "function").endswith(".slice"):
            found += code_in(child(node, "arguments"))[1:]
    numbers = (literal(meaning(each)) for each in found)
    return sorted({each for each in numbers if type(each) is int and each >= SMALLEST_THRESHOLD})
