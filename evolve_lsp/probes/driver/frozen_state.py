"""Finds state that the project changes, and that only the rewrite reads just once.

No input can show that, since every compared call starts from the state that the import left.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable

from ..protocol.commands import EvidenceGap
from .backend import VERSIONS, Backend

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_NO_VALUE = re.compile(
    r"(export )?(async )?(def|class|function|import|from)\b|[@#/]"
    r"|.*= *(async )?(function\b|\([^)]*\) *=>)"
)
_CHANGERS = "append|extend|add|update|pop|remove|clear|insert|set|setdefault|discard|push|delete"
_STORES = rf"(\[[^\]\n]*\]|\.\w+)* *[-+|*]?=(?![=>])|\.({_CHANGERS})\("
_MOST_FILES = 200


def project_texts(paths: Iterable[str]) -> list[str]:
    texts = []
    for path in filter(os.path.isfile, paths):
        with open(path, encoding="utf-8", errors="replace") as file:
            texts.append(file.read())
    return texts


def settings_of(owner: str, texts: list[str]) -> list[str]:
    """Lists the public attributes that code assigns on a variable which holds such an object."""
    found: set[str] = set()
    for text in texts:
        for name in set(re.findall(rf"(\w+) *[:=] *(?:new )?(?:\w+\.)*{re.escape(owner)}\b", text)):
            found.update(re.findall(rf"\b{name}\.([a-zA-Z]\w*) *=(?!=)", text))
    return sorted(found)


def is_changed_from_outside(attribute: str, texts: list[str]) -> bool:
    """Whether code changes the attribute of an object other than its own."""
    pattern = rf"(?<!self)(?<!this)\.{re.escape(attribute)}\b({_STORES})"
    return any(re.search(pattern, text) for text in texts)


def frozen_state(backend: Backend, callers: list[str]) -> EvidenceGap | None:
    old, new = (backend.source(version).lines for version in VERSIONS)
    on_import = _lines_run_on_import(new, set(old))
    before, after = ({s["line"] for s in backend.sites(v) if s["is_own"]} for v in VERSIONS)
    dropped = _words(old, before) - _words(new, after - on_import)
    if not (hoisted := sorted(dropped & _words(new, on_import))):
        return None
    file = backend.request["file"]
    pattern = os.path.join(glob.escape(os.path.dirname(file)), "*" + os.path.splitext(file)[1])
    beside = sorted(set(glob.glob(pattern)) - {file})[:_MOST_FILES]
    texts = ["\n".join(old), *project_texts([*beside, *callers])]
    if not (name := next((each for each in hoisted if _is_changed_later(each, texts)), None)):
        return None
    return {
        "reason": f"The rewrite reads `{name}` once, on import, and the project changes it later.",
        "next_step": f"Add a test that changes `{name}` and then calls {backend.entry_name}.",
    }


def _words(lines: list[str], numbers: set[int]) -> set[str]:
    return {word for number in numbers for word in _WORD.findall(lines[number - 1])}


def _lines_run_on_import(lines: list[str], known: set[str]) -> set[int]:
    """Finds the lines of the module's new statements, but not those of its new definitions."""
    found, is_value = set(), False
    for number, line in enumerate(lines, 1):
        if line[:1].strip() and line[0] not in ")]}":
            is_value = line not in known and not _NO_VALUE.match(line)
        if is_value:
            found.add(number)
    return found


def _is_changed_later(name: str, texts: list[str]) -> bool:
    """Whether the name is a module's variable that some function rebinds or changes."""
    word = re.escape(name)
    defined = rf"(?m)^(export )?(let |const |var )?{word}\b[^=\n(]*="
    changed = rf"(?m)\bglobal [\w, ]*\b{word}\b|(^[ \t]+|[{{;>] *)([\w$]+\.)*{word}\b({_STORES})"
    return all(any(re.search(each, text) for text in texts) for each in (defined, changed))
