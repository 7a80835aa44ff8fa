"""What source code, in any language, tells about the inputs that it is meant for."""

from __future__ import annotations

import re
from typing import NamedTuple

LONGEST_CONSTANT = 40
MOST_CONSTANTS = 300
IN_ORDER = re.compile(
    r"sorted|ascending|descending|creasing|chronolog|bisect|binary.?search"
    r"|(must|should) be (in (\w+ )?order|ordered)|(are|come|arrive|given) in (date|time) order"
)
SPANS = re.compile(r"interval|\bstart.*\bend|\branges\b|\bspans?\b|\blo\b.*\bhi\b", re.DOTALL)
_QUOTED = re.compile(r"""(?<![\w'"])(['"])([^'"\s]{1,20})\1""")
INTERRUPTION = "InterruptedError"
"""What a callback raises to test a `finally`. No code raises it by accident."""
SMALLEST_THRESHOLD, LOWERED_THRESHOLD = 1_000, 3
"""The least size in the code that inputs may not reach, and the size that replaces it."""


class Hints(NamedTuple):
    constants: list[object]
    expects_order: bool
    expects_spans: bool
    expects_rows: bool
    measures_rows: bool
    indexes_grid: bool
    makes_sets: bool = False
    documented_errors: frozenset[str] = frozenset()
    caught: tuple[str, ...] = ()
    """The built-in exceptions that the code handles."""
    gets: frozenset[str] = frozenset()
    """The keys that the code looks up with `get`."""
    iterables: frozenset[str] = frozenset()
    """The parameters that are annotated as iterable, or that the code first makes a list of."""
    fields: frozenset[str] = frozenset()
    """The keys that the code names without quotes."""
    choices: tuple[tuple[str, list[object]], ...] = ()
    """Parameters and fields, each with the only values that its declared type allows."""
    tries_other_types: bool = True
    """Whether values of other types are tried. They are not if the code would just coerce them."""
    docstring: str = ""
    """The documentation of the entry, and of its class."""
    deep_copied: frozenset[str] = frozenset()
    """The parameters of which the code makes a deep copy."""
    arrays: frozenset[str] = frozenset()
    """The parameters that the code first makes a NumPy array of."""
    subclassed: frozenset[str] = frozenset()
    """The kinds of collection of which the callers' files use a subclass, such as a named tuple."""
    widens: bool = False
    """Whether the code converts numbers, as it must if an array's type is narrow."""
    is_private: bool = False
    """Whether the entry's name keeps it from callers outside the project."""


def rounded_in(code: str) -> set[str]:
    """Lists the variables and attributes that the code rounds just as it was given them."""
    found = re.findall(r"\b(?:int|round|floor|ceil|trunc|modf)\(\s*([A-Za-z_][\w.]*)\s*[,)]", code)
    return {each for each in found if not re.search(rf"\b{re.escape(each)} *[-+*/]?=[^=>]", code)}


def quoted_in(docstring: str) -> list[object]:
    """Lists the short texts that the documentation quotes, which are often an option's values."""
    return list(dict.fromkeys(match[2] for match in _QUOTED.finditer(docstring)))[:30]
