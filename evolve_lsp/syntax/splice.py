"""Puts a rewrite into its file, and takes it out again.

`target` always refers to `original`. A candidate or a parent is a whole file that `splice` made.
A target without a dialect is a block of lines.
"""

from evolve_lsp.core.shapes import ShapeLine
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, encode, with_line_ends
from evolve_lsp.syntax import blocks, filling, prose
from evolve_lsp.syntax.generic import change, imports, shapes
from evolve_lsp.syntax.generic import splice as splicing
from evolve_lsp.syntax.generic import verbatim as checking
from evolve_lsp.syntax.languages import for_target
from evolve_lsp.syntax.locate import find_again
from evolve_lsp.syntax.notes import invalid
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.regions import open_lines, span_of


def splice(original: bytes, target: Target, code: str, parent: bytes | None = None) -> bytes:
    """`original` with the target replaced, and the imports and helpers that it needs added.

    `code` is the target with what it adds, or a whole file. What it uses of `parent` is carried
    over. Raises `Discard` if it changes anything else, or the target's interface.
    """
    try:
        text = with_line_ends(encode(code.removeprefix("\ufeff")))
    except UnicodeEncodeError:
        raise invalid("The code holds a lone surrogate. Write it as an escape.") from None
    if dialect := for_target(target):
        return splicing.splice(dialect, original, target, text, parent)
    return filling.rewritten(original, target.name, text)


def verbatim(original: bytes, target: Target, code: bytes, *, is_file: bool = False) -> bytes:
    """Splices code that will be merged as it is, so a whole file is returned unchanged.

    Raises `Discard` where `splice` would drop something, or put something back.
    """
    if dialect := for_target(target):
        return checking.verbatim(dialect, original, target, with_line_ends(code), is_file)
    return blocks.verbatim(original, target, with_line_ends(code), is_file)


def excerpt(original: bytes, target: Target, candidate: bytes) -> str:
    """The candidate's new imports, new helpers and target, which `splice` turns back into it."""
    if dialect := for_target(target):
        return decode(change.excerpt(dialect, original, target, candidate))
    return decode(with_line_ends(candidate[slice(*span_of(candidate, target.name))]))


def own_spans(original: bytes, target: Target, candidate: bytes) -> list[tuple[int, int]]:
    """Where the target and the new helpers are in `candidate`."""
    if dialect := for_target(target):
        return change.own_spans(dialect, original, target, candidate)
    return [(start, end - 1) for start, end in open_lines(candidate, target.name)]


def rebase(original: bytes, target: Target, candidate: bytes, current: bytes) -> bytes:
    """The candidate's change, made in the file as it is now. Raises `Conflict`."""
    if current == original:
        return candidate
    moved = find_again(Outline(target.path, current), target, original)
    if dialect := for_target(target):
        return splicing.rebase(dialect, original, target, candidate, current, moved)
    return filling.filled(current, target.name, filling.contents_of(candidate, target.name))


def new_imports(original: bytes, target: Target, candidate: bytes) -> set[str]:
    """The top-level packages that only the candidate imports, anywhere in the file."""
    if not (dialect := for_target(target)):
        return set()
    before, after = (imports.imported_packages(dialect, text) for text in (original, candidate))
    return after - before


def fingerprint(text: bytes, target: Target) -> str:
    """A digest that is the same for files that differ only in comments, layout and quote style."""
    if dialect := for_target(target):
        return shapes.fingerprint(dialect, text)
    return prose.fingerprint(text) if target.language == "prose" else blocks.fingerprint(text)


def shape_lines(target: Target, code: bytes) -> list[ShapeLine]:
    """An excerpt, as the novelty check compares it."""
    if dialect := for_target(target):
        return shapes.shape_lines(dialect, code)
    return prose.shape_lines(code) if target.language == "prose" else blocks.shape_lines(code)
