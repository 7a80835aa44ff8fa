"""Whether an edit elsewhere in a file can change what the target does. In doubt, it can."""

import re
from dataclasses import dataclass

from tree_sitter import Node, Parser

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import with_line_ends
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.rows import without_lone_cr
from evolve_lsp.syntax.splice import fingerprint

_NAME = re.compile(rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*")
_IMPORT = re.compile(r"import|include|^use_|using")


@dataclass(frozen=True)
class _Statement:
    """One at the top of the file."""

    text: bytes
    names: frozenset[bytes]
    defines: frozenset[bytes]
    """The name of a plain function, which does nothing until it is called."""
    is_import: bool
    holds_target: bool


def is_undisturbed(target: Target, before: bytes, after: bytes) -> bool:
    """Whether all that the target can reach by name is the same in two versions of its file."""
    if before == after or fingerprint(before, target) == fingerprint(after, target):
        return True
    return target.kind != "block" and _reached(target, before) == _reached(target, after)


def _reached(target: Target, text: bytes) -> list[bytes]:
    statements = _statements(target, text)
    # A function that mentions a variable of the module may be what sets it.
    shared = {name for one in statements if not one.defines for name in one.names}
    reached = {one for one in statements if one.holds_target}
    while True:
        names = {name for one in reached for name in one.names}
        variables = names & shared
        found = {one for one in statements if one.defines & names or one.names & variables}
        if found <= reached:
            # An import need not spell out the names that it brings.
            return [one.text for one in statements if one in reached or one.is_import]
        reached |= found


def _statements(target: Target, text: bytes) -> list[_Statement]:
    outline = Outline(target.path, text)
    namesakes = outline.named(target.name)
    functions = {one.lines: one.name for one in outline.targets() if one.kind == "function"}
    statements = []
    for node in Parser(outline.language.grammar()).parse(without_lone_cr(text)).root_node.children:
        if "comment" in node.type:
            continue
        start, end = node.start_byte, node.end_byte
        function = functions.get((node.start_point[0] + 1, node.end_point[0] + 1), "")
        is_plain = not text.startswith(b"@", start)
        statements.append(
            _Statement(
                with_line_ends(text[start:end]),
                _names_in(node),
                frozenset(_NAME.findall(function.encode()) if is_plain else ()),
                bool(_IMPORT.search(node.type)),
                any(one.start < end and start < one.end for one in namesakes),
            )
        )
    return statements


def _names_in(statement: Node) -> frozenset[bytes]:
    """Keywords are no named nodes. Strings count, since a name can be looked up by one."""
    names, pending = set[bytes](), [statement]
    while pending:
        node = pending.pop()
        if children := node.named_children:
            pending += children
        elif "comment" not in node.type:
            names.update(_NAME.findall(node.text or b""))
    return frozenset(names)
