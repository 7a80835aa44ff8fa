"""Finds the examples in the project's docstrings and manuals."""

from __future__ import annotations

import ast
import doctest
from collections.abc import Iterator
from contextlib import suppress

from ...protocol.worker import ExampleDocument
from ..manuals import manuals
from .source import FUNCTIONS

_MOST_DOCUMENTS, _MOST_EXAMPLES = 80, 150


def documents(root: str, trees: dict[str, ast.Module], names: list[str]) -> list[ExampleDocument]:
    """Lists the docstrings of these files and the manuals, first those that use one of `names`."""
    texts = [("", text) for text in manuals(root)]
    texts += ((file, text) for file, tree in trees.items() for text in _docstrings(tree))
    texts = [(file, text) for file, text in texts if ">>>" in text]
    texts.sort(key=lambda each: [name not in each[1] for name in names])
    return [{"file": file, "examples": _examples(text)} for file, text in texts[:_MOST_DOCUMENTS]]


def _docstrings(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.ClassDef, *FUNCTIONS)):
            yield ast.get_docstring(node) or ""


def _examples(text: str) -> list[str]:
    found: list[doctest.Example] = []
    for paragraph in text.split("\n\n"):
        with suppress(ValueError):  # A paragraph that doctest cannot read costs only itself.
            found += doctest.DocTestParser().get_examples(paragraph)
    return [each.source for each in found if doctest.SKIP not in each.options][:_MOST_EXAMPLES]
