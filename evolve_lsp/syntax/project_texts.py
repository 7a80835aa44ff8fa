"""A project's source files as plain text, and what their names and class headers show."""

import re
from collections.abc import Iterable
from contextlib import suppress

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.text import decode, encode
from evolve_lsp.syntax.generic.tokens import words_in
from evolve_lsp.syntax.languages import related_suffixes

_CLASS_HEAD = re.compile(r"\bclass\s+(\w+)\s*(\([^)]*\)|(?:<[^{]*>\s*)?extends\s[^{]*)")


def source_texts(snapshot: Snapshot, language: str) -> dict[str, bytes]:
    """Returns the project's readable source files of a language, by path."""
    found = {}
    for path in snapshot.source_files(related_suffixes(language)):
        with suppress(BadInput):
            found[path] = snapshot.read(path).text
    return found


def module_of(path: str) -> str:
    """Returns the word by which other files import this one."""
    return path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]


def with_heirs(classes: Iterable[str], texts: Iterable[bytes]) -> set[str]:
    family = set(classes)
    heads = [head for each in texts for head in _CLASS_HEAD.findall(decode(each))]
    while heirs := {name for name, bases in heads if family & words_in(encode(bases))} - family:
        family |= heirs
    return family
