"""Whether a function repeats anything. One that does not can only hand its work on."""

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.document import document
from evolve_lsp.syntax.languages import named
from evolve_lsp.syntax.nodes import downwards, field_text

_LOOPS = frozenset(
    ("for_statement", "for_in_statement", "for_in_clause", "while_statement", "do_statement")
)
_ITERATING_CALLS = frozenset(
    ("map", "filter", "reduce", "sort", "sorted", "min", "max", "sum", "any", "all")
) | frozenset(("forEach", "flatMap", "find", "findIndex", "some", "every", "toSorted", "from"))


def repeats(text: bytes, function: Target) -> bool:
    """Whether a Python or JavaScript function has a loop, or calls a built-in that is one."""
    root = document(named(function.language), text).root
    start, end = function.start, function.end
    nodes = downwards(root, into=lambda node: node.start_byte < end and node.end_byte > start)
    return any(
        node.type in _LOOPS or field_text(node, "function").rpartition(".")[2] in _ITERATING_CALLS
        for node in nodes
        if start <= node.start_byte < end
    )
