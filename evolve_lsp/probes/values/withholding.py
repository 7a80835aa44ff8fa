"""Says which values may be written out, where a project's data is private."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .nodes import Node, atoms

_shown: set[object] | None = None
"""The only values that may be written out, if the data is private."""
_are_inputs_public = False


def withhold(public: list[str], are_inputs_public: bool) -> None:
    """Has all values but the public ones written by their types and sizes."""
    global _shown, _are_inputs_public
    _shown, _are_inputs_public = {*public, None, True, False, -1, ""}, are_inputs_public


def admit(case: Node) -> None:
    """Lets a case's own values be written out, unless the inputs are private."""
    if _shown is not None and _are_inputs_public:
        _shown.update(each for each in atoms(case) if isinstance(each, (str, bytes, int, float)))


def is_withheld(value: object) -> bool:
    if _shown is None or value is Ellipsis or value is NotImplemented:
        return False
    return not (value is None or isinstance(value, (str, bytes, int, float))) or value not in _shown


@contextmanager
def all_withheld() -> Iterator[None]:
    global _shown, _are_inputs_public
    before = _shown, _are_inputs_public
    withhold([], False)
    try:
        yield
    finally:
        _shown, _are_inputs_public = before
