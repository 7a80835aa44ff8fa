"""Makes texts that a regular expression matches, or nearly: look-arounds are not heeded."""

from __future__ import annotations

import random
import re
import sys
import warnings
from importlib import import_module
from typing import Any

_PARSER = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_CATEGORIES = {"DIGIT": "0123456789", "SPACE": " \t\n", "WORD": "abZ_09"}
_ANY = "ab Z0-_.,"
_NAMED_GROUP = re.compile(r"\(\?<(?=[A-Za-z_])")
_LONGEST = 200


def examples(pattern: str | bytes, rng: random.Random, count: int) -> list[str | bytes]:
    source = pattern.decode("latin-1") if isinstance(pattern, bytes) else pattern
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parsed = _PARSER.parse(_NAMED_GROUP.sub("(?P<", source))  # As JavaScript spells it.
    except (re.error, OverflowError):
        return []
    texts = dict.fromkeys(_ExampleWriter(rng).text(parsed)[:_LONGEST] for _ in range(count))
    return [
        each.encode("latin-1", "replace") if isinstance(pattern, bytes) else each for each in texts
    ]


class _ExampleWriter:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._groups: dict[int, str] = {}

    def text(self, parts: Any) -> str:
        return "".join(self._part(str(kind), argument) for kind, argument in parts)

    def _part(self, kind: str, argument: Any) -> str:
        rng = self._rng
        if kind == "LITERAL":
            return chr(argument)
        if kind in ("ANY", "NOT_LITERAL"):
            return rng.choice([each for each in _ANY if ord(each) != argument])
        if kind == "IN":
            return self._member(argument)
        if kind == "BRANCH":
            return self.text(rng.choice(argument[1]))
        if kind == "SUBPATTERN":
            self._groups[argument[0]] = self.text(argument[-1])
            return self._groups[argument[0]]
        if kind.endswith("REPEAT"):
            low, high, inner = argument
            count = min(high, low + rng.choice((0, 0, 1, 1, 2, 3)), _LONGEST)
            return "".join(self.text(inner) for _ in range(count))
        if kind == "ATOMIC_GROUP":
            return self.text(argument)
        return self._groups.get(argument, "") if kind == "GROUPREF" else ""

    def _member(self, parts: Any) -> str:
        offers = [self._offer(str(kind), argument) for kind, argument in parts]
        if str(parts[0][0]) == "NEGATE":
            return self._rng.choice([each for each in _ANY if each not in "".join(offers)] or "§")
        return self._rng.choice(self._rng.choice(offers))

    def _offer(self, kind: str, argument: Any) -> str:
        if kind == "RANGE":
            low, high = argument
            return "".join(map(chr, (*range(low, min(high, low + 60)), high)))
        if kind == "CATEGORY":
            members = _CATEGORIES.get(str(argument).rpartition("_")[2], _ANY)
            return (
                "".join(c for c in _ANY if c not in members) if "NOT" in str(argument) else members
            )
        return chr(argument) if kind == "LITERAL" else ""
