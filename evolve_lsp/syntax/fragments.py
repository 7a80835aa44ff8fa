"""Questions about loose pieces of code, as they come in a reply."""

from collections.abc import Sequence

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, encode
from evolve_lsp.syntax.languages import for_target


def string_rows(code: str, target: Target) -> set[int]:
    """The lines, from 0, that start inside a string, also one that is never closed."""
    return for_target(target).string_rows(encode(code))


def without_prose(text: str, target: Target) -> str:
    """The code in a text that has no fences."""
    return decode(for_target(target).without_prose(encode(text)))


def versions(blocks: Sequence[str], target: Target) -> list[str]:
    """Each block that defines the target, joined with the blocks of imports and helpers."""
    return [decode(code) for code in for_target(target).versions([*map(encode, blocks)], target)]


def is_fence_name(name: str, target: Target) -> bool:
    """Whether a fence with this label may hold code in the target's language."""
    return not name or name.lower() in for_target(target).fence_names
