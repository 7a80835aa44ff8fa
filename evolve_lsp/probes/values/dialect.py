"""How the target's language differs in its values. A driver serves one language all its life."""

from __future__ import annotations

from typing import NamedTuple

_BUILT_INS = tuple(("ref", ("builtins", n, ()), None) for n in ("abs", "len", "str", "bool", "max"))


class ValueDialect(NamedTuple):
    """The values that are awkward in one language. The defaults are Python's."""

    huge: tuple[int, ...] = (2**31, 2**53 + 1, 2**64 + 1, -(2**63) - 1, 10**30)
    far_shifts: tuple[int, int] = (2**53, 2**64)
    largest: float = float("inf")
    """The largest number that is made up, since arithmetic on larger ones would not be exact."""
    strings: tuple[str, ...] = ()
    """Strings that are awkward in this language alone."""
    letters: str = "bB. ,\n\\ß"
    """Characters with which all of a call's strings are respelled together."""
    absent: tuple[object, ...] = (None,)
    depth: int = 1_100
    """A depth of recursion that overflows the stack."""
    sequences: tuple[str, ...] = ("iter", "list", "tuple")
    """The kinds of sequence that callers use in each other's place."""
    callbacks: tuple[tuple[str, object, list[object] | None], ...] = _BUILT_INS
    """The kind, tag and keys of some plain functions."""
    variable: str = "os.environ['{}']"
    """How an environment variable is written."""
    namespace: tuple[object, ...] = ("types", "SimpleNamespace", "record", ())
    """The tag of a plain object."""
    has_characters: bool = True
    """Whether items that are one character long in every test must stay so."""
    has_one_array_type: bool = False
    """Whether a tuple stands for an array whose positions have a meaning."""
    has_one_number_type: bool = False
    """Whether an int stands for a number that happens to be whole."""
    has_distinct_atoms: bool = True
    """Whether two equal strings or numbers can be told apart."""


_current = ValueDialect()


def current() -> ValueDialect:
    return _current


def use(dialect: ValueDialect) -> None:
    global _current
    _current = dialect
