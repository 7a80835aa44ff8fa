"""Finds the functions and classes of a file."""

import re
from collections.abc import Iterator

from tree_sitter import Node, Tree

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, one_line
from evolve_lsp.syntax.language import Definition, Flaw
from evolve_lsp.syntax.languages.python.layout import first_problem, module_of
from evolve_lsp.syntax.languages.python.tokens import CLOSERS, OPENERS, tokens
from evolve_lsp.syntax.rows import row_end, row_number, row_start

_HOLDS_STATEMENTS = ("_statement", "_clause", "block")
_OVERLOAD = re.compile(r"(?:@\S+ )*@(?:\w+\.)*overload ")


def definitions(tree: Tree, text: bytes) -> list[Definition]:
    if not tree.root_node.has_error:
        return list(_in_tree(tree.root_node, text))
    return [
        Definition(
            s.qualified_name, "class" if s.keyword == b"class" else "function", s.start, s.end
        )
        for s in module_of(text).definitions()
    ]


def _in_tree(root: Node, text: bytes) -> Iterator[Definition]:
    pending = [(root, "")]
    while pending:
        node, scope = pending.pop()
        if node.type.endswith("_definition"):
            inner = node.child_by_field_name("definition") or node
            name = inner.child_by_field_name("name") or inner
            scope += decode(text[name.start_byte : name.end_byte])
            yield Definition(
                scope,
                "class" if inner.type == "class_definition" else "function",
                row_start(text, node.start_byte),
                row_end(text, _code_end(inner)),
            )
            node, scope = inner.child_by_field_name("body") or name, scope + "."
        elif node is not root and not node.type.endswith(_HOLDS_STATEMENTS):
            continue
        start, end = node.byte_range
        if text.find(b"def", start, end) >= 0 or text.find(b"class", start, end) >= 0:
            pending += [(child, scope) for child in reversed(node.named_children)]


def _code_end(node: Node) -> int:
    """The grammar counts the comments below a block as part of it."""
    while node.type.endswith((*_HOLDS_STATEMENTS, "_definition")):
        last = node.child(node.child_count - 1) if node.child_count else None
        while last and (last.type == "comment" or last.start_byte == last.end_byte):
            last = last.prev_sibling
        if last is None:
            break
        node = last
    return node.end_byte


def signature(text: bytes, definition: Definition) -> str:
    """The header on one line, after the names of its decorators."""
    words: list[bytes] = []
    in_header, done = False, definition.start
    for token in tokens(text, definition.start, definition.end):
        if token.text == b":" and not token.depth:
            break
        in_header = in_header or token.text in (b"def", b"class")
        if in_header or not (token.depth or token.text in OPENERS + CLOSERS):
            is_tight = not words or words[-1] in OPENERS or token.text in CLOSERS
            if words[-1:] == [b","] and token.text == b")" and not token.depth:
                words.pop()
            words += [token.text] if is_tight or token.start == done else [b" ", token.text]
        done = token.end
    return one_line(decode(b"".join(words)), 200)


def is_stub(target: Target) -> bool:
    return bool(_OVERLOAD.match(target.signature))


def flaw(text: bytes, target: Target) -> Flaw | None:
    namesakes = module_of(text).namesakes(target.name)
    if target.ordinal >= len(namesakes):
        return Flaw(target.lines[0], "its indentation fits no block")
    problem = first_problem(namesakes[target.ordinal])
    return Flaw(row_number(text, problem[0].start), problem[1]) if problem else None
