"""What the canaries of languages with braces share."""

import json
from collections.abc import Callable, Sequence

from tree_sitter import Node

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import Edit, apply_edits, encode
from evolve_lsp.syntax.generic.document import Document, Entry, is_comment


def planted(
    file: Document,
    target: Target,
    on_entry: Callable[[Entry], Edit | None],
    support: Sequence[Edit] = (),
) -> bytes:
    """The file with an edit in the target, or in each method of a class. Unchanged if none fits."""
    edits = list(filter(None, map(on_entry, _functions(file, file.find(target)))))
    return apply_edits(file.text, [*support, *edits]) if edits else file.text


def _functions(file: Document, entry: Entry) -> list[Entry]:
    if entry.kind == "function":
        return [entry]
    members = (member for member in file.entries if member.parent is entry)
    return [function for member in members for function in _functions(file, member)]


def statements(block: Node) -> list[Node]:
    return [child for child in block.named_children if not is_comment(child)]


def at_start(block: Node | None, code: bytes, after: Sequence[str] = ()) -> Edit | None:
    """Inserts into a block, past the statements of the types that have to come first."""
    if block is None or not block.children or block.children[0].type != "{":
        return None
    leading = [child for child in block.named_children if child.type in after]
    at = (leading[-1] if leading else block.children[0]).end_byte
    return Edit(at, at, code)


def literal(text: str) -> bytes:
    return encode(json.dumps(text, ensure_ascii=False))
