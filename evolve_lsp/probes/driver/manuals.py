"""Reads the project's manuals, whose literal blocks show the texts that its code is meant for."""

from __future__ import annotations

import glob
import os
import re
import textwrap
from collections.abc import Iterator
from itertools import islice

from ..inputs.domain import Domain
from ..values.nodes import Node
from .backend import Backend
from .frozen_state import project_texts

_MANUALS = ("README*", "doc*/**/*.rst", "doc*/**/*.md")
_MOST_FILES, _MOST_PLACES, _BASES = 60, 100, 2
_BLOCK = re.compile(
    r"^ *```.*\n((?:.*\n)*?) *```"
    r"|^( *)(?:\S.*::|\.\. (?:source)?code.*)\n(?: +:.*\n)*\n((?:\2 +\S.*\n|\n)+)",
    re.MULTILINE,
)
"""Finds Markdown's fenced blocks, and the literal blocks of reStructuredText."""
_STRUCTURED = re.compile(r"\w\W*[^\w\s]|[^\w\s]\W*\w")
_SHORTEST_PARSED, _LONGEST_BLOCK = 6, 600


def manuals(root: str) -> list[str]:
    patterns = (os.path.join(glob.escape(root), each) for each in _MANUALS)
    paths = (path for each in patterns for path in sorted(glob.iglob(each, recursive=True)))
    return project_texts(islice(paths, _MOST_FILES))


def _blocks(backend: Backend) -> list[str]:
    """Lists the literal blocks, first those that have the most of the target's words."""
    texts = [*manuals(backend.request["root"]), "\n".join(backend.source("original").lines)]
    code = (site["text"] for site in backend.sites("original") if site["is_own"])
    words = set(re.findall(r"[^\W_]+", " ".join([backend.entry_name, *code])))
    found = (each[1] or each[3] or "" for text in texts for each in _BLOCK.finditer(text))
    blocks = dict.fromkeys(textwrap.dedent(each).strip("\n") for each in found)
    usable = (each for each in blocks if 0 < len(each) < _LONGEST_BLOCK and ">>>" not in each)
    return sorted(usable, key=lambda each: -len(words.intersection(re.findall(r"\w+", each))))


def with_each_block(backend: Backend, cases: list[Node], domain: Domain) -> Iterator[Node]:
    """Puts each block in the place of a case's longest text, if that looks as if it were parsed."""
    spots: dict[str, tuple[Node, int]] = {}
    for case in cases:
        found = enumerate(islice(domain.places(case), _MOST_PLACES))
        texts = ((at, p) for at, p in found if type(p.value) is str and not p.is_sealed)
        parsed = [(len(str(p.value)), at, p.column) for at, p in texts if _is_parsed(str(p.value))]
        for _, at, column in sorted(parsed)[-1:]:
            spots.setdefault(column, (case, at))
    for block in _blocks(backend) if spots else ():
        for case, at in islice(spots.values(), _BASES):
            twin, place = domain.copy_at(case, at)
            place.put(block)
            yield twin


def _is_parsed(text: str) -> bool:
    return len(text) > _SHORTEST_PARSED and bool(_STRUCTURED.search(text))
