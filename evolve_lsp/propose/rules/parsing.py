"""Parse a file, also when its syntax is newer than this interpreter."""

import ast
import re
import warnings


def parse(source: str) -> ast.Module | None:
    """The tree of `source`, with positions that are true of `source`."""
    if module := _parse_here(source):
        return module
    from .masking import mask_new_syntax  # libcst is slow to import, and seldom needed

    masked = mask_new_syntax(source)
    return _parse_here(masked) if masked else None


def _parse_here(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return None


def line_starts(source: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer("\n", source))]
