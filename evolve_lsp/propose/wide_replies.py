"""Reads a reply that changes more than the target, as a change to the parent's files."""

import re
from collections.abc import Iterator

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.text import encode
from evolve_lsp.propose.byte_escapes import unescaped
from evolve_lsp.propose.patches import patched_files, read_patches
from evolve_lsp.propose.replies import answer_in, check_text, has_patches, split_fences, summary_in
from evolve_lsp.syntax import change_sets, fragments
from evolve_lsp.syntax.differences import changed_definitions
from evolve_lsp.syntax.notes import invalid
from evolve_lsp.syntax.outline import Outline


def read_wide_reply(reply: str, scope: Scope, parent: ChangeSet) -> tuple[ChangeSet, str]:
    """Returns the candidate and its summary. Raises `Discard`."""
    target = scope.target
    answer = answer_in(reply, target, scope.text(parent, target.path))
    answer = unescaped(answer, b"\n".join(scope.unchanged.files.values()))
    rows = answer.split("\n")
    prose, blocks = split_fences(rows, target)
    changes = ChangeSet({target.path: scope.text(parent, target.path), **parent.files})
    if has_patches(prose, blocks, target):
        patches = read_patches(rows)
        changes = patched_files([each for each in patches if any(each.search)], scope, changes)
        added = "\n\n".join("\n".join(each.replace) for each in patches if not any(each.search))
        codes: list[tuple[str | None, str]] = [(None, added)] if added else []
    elif not (codes := list(_code_by_file(answer, scope))):
        raise invalid("The reply has no code. Send each definition that you change in a fence.")
    for path, code in codes:
        changes = change_sets.merged(scope, changes, path or _home_of(code, scope), encode(code))
    changes = change_sets.without_unused(scope, changes)
    for path, text in changes.files.items():
        check_text(path, text, scope.text(parent, path))
    names = ", ".join(each.name for each in changed_definitions(scope, changes))
    return changes, summary_in(prose) or f"Rewrote {names or target.name}"


def _code_by_file(answer: str, scope: Scope) -> Iterator[tuple[str | None, str]]:
    """Yields each block of code, with the file that its heading or its first comment names."""
    paths = "|".join(map(re.escape, sorted(scope.sources, key=len, reverse=True)))
    named = rf"(?<![\w/.-])({paths})(?!\w)"
    opening, *rest = re.split(rf"(?m)^(?:#{{2,}} |\*\*).*?{named}.*$", answer)
    for path, section in [(None, opening), *zip(rest[::2], rest[1::2], strict=True)]:
        for block in split_fences(section.split("\n"), scope.target)[1]:
            if not fragments.is_fence_name(block.label, scope.target):
                continue
            if comment := re.fullmatch(rf"\s*(?:#|//) *(?:[Ff]ile: )?{named}\s*", block.rows[0]):
                yield comment[1], "\n".join(block.rows[1:])
            else:
                yield path, "\n".join(block.rows)


def _home_of(code: str, scope: Scope) -> str:
    """The file that has the most of the code's definitions, or else the target's."""
    given = {name.rpartition(".")[2] for name in Outline(scope.target.path, encode(code)).names()}

    def shared(path: str) -> int:
        names = Outline(path, scope.original(path)).names()
        return len(given.intersection(name.rpartition(".")[2] for name in names))

    return max(dict.fromkeys([scope.target.path, *scope.sources]), key=shared)
