"""Prepares the project's other modules that the target uses, for the process that compares.

Their branches and operands guide the search, and the state that they share is compared.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence

from tree_sitter import Node

from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.languages.javascript.probing.insertions import Insertions
from evolve_lsp.syntax.languages.javascript.probing.tracing import Tracing
from evolve_lsp.syntax.languages.javascript.probing.version import NAMES, child
from evolve_lsp.syntax.nodes import child_of, code_in, text_of

MOST_TRACED_BYTES = 60_000
_VARIABLES = ("lexical_declaration", "variable_declaration")
_MEMO = re.compile("cache|memo", re.IGNORECASE)


def with_hooks(
    path: str, file: Document, first: int, own: Sequence[Node] = ()
) -> tuple[str, Tracing]:
    """Returns the module's text with hooks numbered from `first` on. `own` is its changed code."""
    insertions = Insertions()
    tracing = Tracing(file, insertions, own, first)
    tracing.insert([file.root] if len(file.text) < MOST_TRACED_BYTES else own)
    rows = ", ".join(_shared_variables(file))
    shared = f"\n;__evolve.share({json.dumps(path)}, [{rows}]);\n" if rows else ""
    return insertions.applied(file.text) + shared, tracing


def _shared_variables(file: Document) -> list[str]:
    """Lists the variables through which one function, or an importer, can see another's work."""
    statements = code_in(file.root)
    users = Counter(
        name
        for part in statements
        for user in (code_in(child(_declared(part), "body")) if _is_class(part) else [part])
        for name in set(map(text_of, file.nodes(NAMES, user)))
    )
    rows = []
    for statement in statements:
        node = _declared(statement)
        for declarator in code_in(node) if node.type in _VARIABLES else ():
            value = child(declarator, "value")
            is_code = value and value.type in (*file.dialect.functions, *file.dialect.classes)
            for name in (
                () if is_code or "require(" in text_of(value) else file.dialect.binds(declarator)
            ):
                if (node != statement or users[name] > 2) and not _MEMO.search(name):
                    setter = (
                        "" if child_of(node, "const") else f", (value$) => {{ {name} = value$; }}"
                    )
                    rows.append(f'["{name}", "used", () => {name}{setter}]')
    is_script = b"module.exports" in file.text and not child_of(file.root, "export_statement")
    return rows + ['["exports", "used", () => module.exports]'] * is_script


def _declared(statement: Node) -> Node:
    return child(statement, "declaration") or statement


def _is_class(statement: Node) -> bool:
    return _declared(statement).type == "class_declaration"
