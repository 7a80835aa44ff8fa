"""A version of the target that shows whether the tests reach it."""

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.languages import for_target


def canary(original: bytes, target: Target, loaded_mark: str, entered_mark: str) -> bytes:
    """The file, made to create `loaded_mark` when it is loaded.

    Its target, or each method of a class, creates `entered_mark` on entry and then fails.
    """
    return for_target(target).canary(original, target, loaded_mark, entered_mark)
