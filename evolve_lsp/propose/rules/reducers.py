"""Lists that are built only to be reduced."""

import ast
from collections.abc import Callable, Iterator
from functools import partial

from .analysis.scopes import called
from .analysis.tree import Function, walk
from .document import Document
from .rewrite import Rewrite, quoted


def flatten_sums(document: Document, function: Function) -> Iterator[Callable[[], Rewrite | None]]:
    for node in walk(function):
        match node:
            case ast.Call(_, [lists, ast.List([])], []) if called(node) == "sum":
                yield partial(_flatten, document, function, node, lists)


def _flatten(document: Document, function: Function, call: ast.Call, lists: ast.expr) -> Rewrite:
    rewrite = Rewrite(document, function, f"Flatten {quoted(lists)} in one pass, not with `sum`")
    item, part = rewrite.fresh("item"), rewrite.fresh("part")
    rewrite.replace(call, f"[{item} for {part} in {document.clause(lists)} for {item} in {part}]")
    return rewrite
