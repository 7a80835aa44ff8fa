"""Text that is put into a file, round and between its nodes. Lines keep their numbers."""

from tree_sitter import Node

from evolve_lsp.core.text import Edit, apply_edits
from evolve_lsp.syntax.nodes import code_end

_CLOSING, _BETWEEN, _OPENING = range(3)


class Insertions:
    def __init__(self) -> None:
        self._found: list[tuple[int, int, int, int, str]] = []

    def at(self, offset: int, text: str) -> None:
        self._found.append((offset, _BETWEEN, 0, len(self._found), text))

    def round(self, node: Node, before: str, after: str = "") -> None:
        """Puts text round a node. The first call for a node gives the outermost text."""
        start, end, turn = node.start_byte, code_end(node), len(self._found)
        self._found.append((start, _OPENING, -end, turn, before))
        self._found.append((end, _CLOSING, -start, -turn, after))

    def applied(self, text: bytes) -> str:
        edits = [Edit(at, at, inserted.encode()) for at, *_, inserted in sorted(self._found)]
        return apply_edits(text, edits).decode()
