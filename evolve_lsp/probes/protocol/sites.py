"""The places in a version's code that a traced call reports on, and where faults are planted."""

from __future__ import annotations

from typing import Literal, TypedDict

SiteKind = Literal["statement", "arm", "true", "false", "number", "call", "filter"]
"""What a site is, and so what a fault planted there does.

- `statement`: the fault skips it.
- `arm`: part of a statement that need not run, such as a handler or the right side of `or`.
- `true`, `false`: one outcome of a condition. The fault gives the other outcome in its place.
- `number`: a constant, a sum or a bound, which the fault puts off by one.
- `call`: a call that tidies a value, such as `strip`. The fault passes the value on as it is.
- `filter`: such a call that leaves out items or rows, by a condition that no branch shows.
"""
LOCAL_MARK = "§"
"""Stands before each local variable in a site's key, so that a renamed one can be recognised."""
SLOTS_OF_A_FILE = 100_000
"""How many numbers for pairs of operands each hooked file has, the target's first."""


class CodeSite(TypedDict):
    """One site. Its number is its position in the version's list, which is in source order."""

    kind: SiteKind
    line: int
    """Its place among the version's lines. Other files' lines follow those of the target's."""
    place: str
    """Its line in words, with the file unless that is the target's."""
    text: str
    key: str
    """Text that is equal for the same code in both versions, whatever its layout."""
    is_own: bool
    """Whether the site is in the target, or in what the rewrite adds."""
    tests_type: bool
    """Whether reaching the site depends on a value's type, or on its being absent."""
    has_fault: bool
    leads_in: bool
    """Whether the site is the outcome of a condition that leads towards the code it guards."""
