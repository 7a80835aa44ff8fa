"""Splicing: read the reply, pick what it needs, and place that in the file."""

from evolve_lsp.core.errors import Conflict, Discard
from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.change import Change, change_in, excerpt
from evolve_lsp.syntax.generic.dialect import Dialect
from evolve_lsp.syntax.generic.document import Document, document
from evolve_lsp.syntax.generic.frames import loose
from evolve_lsp.syntax.generic.imports import imports_in_reach
from evolve_lsp.syntax.generic.interface import conformed
from evolve_lsp.syntax.generic.needs import needed
from evolve_lsp.syntax.generic.placing import place
from evolve_lsp.syntax.generic.reading import Reading, pick
from evolve_lsp.syntax.generic.statements import levels
from evolve_lsp.syntax.generic.tokens import words


def splice(
    dialect: Dialect, original: bytes, target: Target, code: bytes, parent: bytes | None
) -> bytes:
    file = document(dialect, original)
    inherited = change_in(file, target, document(dialect, parent or original))
    return spliced(read(file, target, code), target, inherited)


def read(file: Document, target: Target, code: bytes) -> Reading:
    old = file.find(target)
    reply = loose(file.dialect, code, old.last_name)
    return Reading(file, old, reply, pick(file, target, reply))


def spliced(reading: Reading, target: Target, inherited: Change) -> bytes:
    definition = conformed(reading.file, reading.old, reading.reply, reading.new)
    return place(reading.file, target, definition, needed(reading, inherited))


def rebase(
    dialect: Dialect,
    original: bytes,
    target: Target,
    candidate: bytes,
    current: bytes,
    moved: Target,
) -> bytes:
    before, now, made = (document(dialect, text) for text in (original, current, candidate))
    # The user may have removed an import that only the candidate needs.
    imports = imports_in_reach(before, before.find(target))
    used = _new_words(before, target, made)
    removed = Change([each for each in imports if each.name in used], [])
    try:
        code = excerpt(dialect, original, target, candidate)
        text = spliced(read(now, moved, code), moved, removed)
    except Discard as refusal:
        raise Conflict(
            f"The rewrite no longer fits {target.path}. {refusal.note.partition('. ')[0]}. "
            "Undo that edit, or start a new run."
        ) from None
    lost = _declared(before, target) - _declared(document(dialect, text), moved)
    if names := lost & used:
        raise Conflict(
            f"The rewrite uses {min(names)}, which is no longer in {target.path}. "
            "Put it back, or start a new run."
        )
    return text


def _new_words(file: Document, target: Target, candidate: Document) -> set[str]:
    old, new = file.find(target), candidate.find(target)
    helpers = change_in(file, target, candidate).helpers
    used = words(candidate, *new.outer.byte_range).union(*(h.statement.mentions for h in helpers))
    return used - words(file, *old.outer.byte_range)


def _declared(file: Document, target: Target) -> set[str]:
    around = levels(file, file.find(target))
    names = (name for level in around for each in level.others for name in each.names)
    return {name.rpartition(".")[2] for name in names}
