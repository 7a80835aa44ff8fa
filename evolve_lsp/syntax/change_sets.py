"""The operations of `splice.py`, for a candidate that may change more than its target."""

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import Conflict
from evolve_lsp.core.shapes import ShapeLine
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import apply_edits, decode, encode, line_edits, with_line_ends
from evolve_lsp.syntax import splice
from evolve_lsp.syntax.differences import (
    changed_definitions,
    differences,
    file_differences,
    is_narrow,
    is_within,
)
from evolve_lsp.syntax.generic import merging, shapes
from evolve_lsp.syntax.generic.dialect import Dialect
from evolve_lsp.syntax.languages import for_path
from evolve_lsp.syntax.locate import find_again
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.rows import keeping_bytes, usual_line_end


def fingerprint(scope: Scope, changes: ChangeSet) -> str:
    """A digest that is the same for candidates that differ only in comments, layout and quotes."""
    target = scope.target
    others = (
        shapes.fingerprint(_dialect(scope, file.path), scope.text(changes, file.path))
        for file in differences(scope, changes)
        if file.path != target.path and file.found
    )
    return " ".join([splice.fingerprint(scope.text(changes, target.path), target), *others])


def excerpts(scope: Scope, changes: ChangeSet) -> dict[str, str]:
    """A candidate's target, with all else that it changes or adds, by file."""
    target = scope.target
    own = scope.text(changes, target.path)
    if is_narrow(scope, changes):
        return {target.path: splice.excerpt(scope.original(target.path), target, own)}
    first = file_differences(target.path, scope.original(target.path), own, target.name)
    files = [first, *(each for each in differences(scope, changes) if each.path != target.path)]
    shown = {file.path: {each.new for each in file.found if each.new} for file in files}
    shown[target.path].update(part for part in first.after.values() if is_within(part, target))
    return {path: decode(merging.outlined(parts)) for path, parts in shown.items() if parts}


def shape_lines(scope: Scope, changes: ChangeSet) -> list[ShapeLine]:
    """The candidate's excerpts, as the novelty check compares them."""
    shown = excerpts(scope, changes).values()
    return [line for code in shown for line in splice.shape_lines(scope.target, encode(code))]


def merged(scope: Scope, changes: ChangeSet, path: str, code: bytes) -> ChangeSet:
    """The change set, with the definitions of `code` put into one file. Raises `Discard`."""
    home = scope.target.name if path == scope.target.path else ""
    text = merging.merged(_dialect(scope, path), path, scope.text(changes, path), code, home)
    return ChangeSet({**changes.files, path: text})


def as_written(scope: Scope, code: bytes, *, is_file: bool) -> ChangeSet:
    """Reads a new version of the target's file, or else some definitions for it."""
    path = scope.target.path
    compared = file_differences(path, scope.original(path), code, scope.target.name)
    lost = [each.part for each in compared.effective if each.new is None]
    is_most = 2 * len(compared.before.keys() & compared.after.keys()) > len(compared.before)
    if is_file or (is_most and not any(each.imported for each in lost)):
        return ChangeSet({path: code})
    return merged(scope, ChangeSet(), path, with_line_ends(code))


def without_unused(scope: Scope, changes: ChangeSet) -> ChangeSet:
    """Drops new helpers that nothing uses, and the files that are then as they were."""
    files = {}
    for path, text in changes.files.items():
        elsewhere = [other for name, other in changes.files.items() if name != path]
        files[path] = merging.without_unused(
            _dialect(scope, path), scope.original(path), text, elsewhere
        )
    kept = (p for p in files if p == scope.target.path or files[p] != scope.original(p))
    return ChangeSet({path: files[path] for path in kept})


def changed_targets(scope: Scope, changes: ChangeSet) -> list[Target]:
    """The definitions that a candidate rewrites, with the scope's own targets first."""
    if is_narrow(scope, changes):
        return [scope.target]
    return sorted(changed_definitions(scope, changes), key=lambda one: one not in scope.targets)


def rebased(scope: Scope, changes: ChangeSet, path: str, current: bytes) -> bytes:
    """A candidate's changes to one file, made in that file as it is now. Raises `Conflict`."""
    original, text = scope.original(path), scope.text(changes, path)
    if current == original:
        return text
    if text == original:
        return current
    own = ChangeSet({path: text})
    rewritten = changed_definitions(scope, own)
    for target in (*scope.targets_in(path), *rewritten):
        if is_narrow(Scope.of(target, scope.sources[path]), own):
            return splice.rebase(original, target, text, current)
    for target in rewritten:
        find_again(Outline(path, current), target, original)
    return _merged_by_lines(path, original, text, current)


def _merged_by_lines(path: str, original: bytes, candidate: bytes, current: bytes) -> bytes:
    base = with_line_ends(original)
    ours, theirs = (line_edits(base, with_line_ends(text)) for text in (candidate, current))
    if any(a.start <= b.end and b.start <= a.end for a in ours for b in theirs):
        raise Conflict(
            f"{path} was edited where the rewrite changes it. Undo that edit, or start a new run."
        )
    return with_bytes_of(current, apply_edits(base, [*ours, *theirs]))


def with_bytes_of(old: bytes, new: bytes) -> bytes:
    """Gives a file with LF line ends those of its earlier version."""
    line_end, code = usual_line_end(old), old.rstrip(b"\r\n")
    rows = new.rstrip(b"\n")
    ending = line_end * (len(new) - len(rows))
    return keeping_bytes(code, rows, line_end, lambda *_: False) + ending


def _dialect(scope: Scope, path: str) -> Dialect:
    dialect = for_path(path, scope.original(path))
    assert dialect is not None
    return dialect
