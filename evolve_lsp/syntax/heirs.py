"""Finds a class's subclasses by the headers in a project's files."""

import re
from collections.abc import Iterable

from evolve_lsp.core.text import decode, encode
from evolve_lsp.syntax.generic.tokens import words_in

_CLASS_HEAD = re.compile(r"\bclass\s+(\w+)\s*(\([^)]*\)|(?:<[^{]*>\s*)?extends\s[^{]*)")


def with_heirs(classes: Iterable[str], texts: Iterable[bytes]) -> set[str]:
    family, heads = (
        set(classes),
        [head for each in texts for head in _CLASS_HEAD.findall(decode(each))],
    )
    while heirs := {name for name, bases in heads if family & words_in(encode(bases))} - family:
        family |= heirs
    return family
