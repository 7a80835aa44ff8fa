"""Reads signatures and annotations, which from Python 3.14 are evaluated when they are read."""

from __future__ import annotations

import inspect
import sys
from typing import Any

if sys.version_info >= (3, 14):
    import annotationlib


def parameters_of(callee: Any) -> list[inspect.Parameter]:
    """A name that is imported only for type checkers becomes a forward reference."""
    if sys.version_info >= (3, 14):
        signature = inspect.signature(callee, annotation_format=annotationlib.Format.FORWARDREF)
    else:
        signature = inspect.signature(callee)
    return list(signature.parameters.values())


def annotations_of(owner: Any) -> dict[str, Any]:
    if sys.version_info >= (3, 14):
        return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)
    return dict(getattr(owner, "__annotations__", {}))
