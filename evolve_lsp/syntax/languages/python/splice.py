"""Splicing for Python: read the reply, pick what it needs, and place that in the file."""

import builtins

from evolve_lsp.core.errors import Conflict
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import encode, with_line_ends
from evolve_lsp.syntax.languages.python.change import Change, change_between
from evolve_lsp.syntax.languages.python.import_edits import import_order
from evolve_lsp.syntax.languages.python.imports import top_imports
from evolve_lsp.syntax.languages.python.interface import check_complete, header
from evolve_lsp.syntax.languages.python.layout import Statement, module_of
from evolve_lsp.syntax.languages.python.names import binders, first_names, names_in
from evolve_lsp.syntax.languages.python.needs import NameTaken, needed
from evolve_lsp.syntax.languages.python.placing import place
from evolve_lsp.syntax.languages.python.reading import Reading, check_syntax
from evolve_lsp.syntax.notes import name_taken


def splice(original: bytes, target: Target, code: bytes, parent: bytes | None) -> bytes:
    module = module_of(original)
    old = module.find(target)
    reading = Reading(module, old, code)
    offer = reading.change()
    if parent is not None and parent != original:
        inherited = change_between(module, target, module_of(parent))
        imported = {each.name for each in offer.imports}
        offer.imports[:0] = inherited.imports
        offer.helpers[:0] = [h for h in inherited.helpers if h.is_member or not h.bound & imported]
    try:
        change = needed(module, old, offer)
    except NameTaken as taken:
        raise name_taken(taken.name) from None
    reading.check_actions(change.helpers)
    for helper in change.helpers:
        check_complete(min(helper.bound), helper.statement.text, b"")
        check_syntax(helper.statement)
    return place(module, old, change)


def excerpt(original: bytes, target: Target, candidate: bytes) -> bytes:
    module = module_of(candidate)
    new = module.find(target)
    change = change_between(module_of(original), target, module)
    members = [helper for helper in change.helpers if helper.is_member]
    inner = [(h.statement.start, h.text) for h in members] + [(new.start, new.text)]
    if change.helpers:
        # Without its class, an indented method would read as part of the helper above it.
        inner += [(outer.start, _opening(outer, new)) for outer in new.ancestors]
    rows = [text + (b"" if text.endswith(b"\n") else b"\n\n") for _, text in sorted(inner)]
    parts = [
        b"\n".join(encode(str(each)) for each in sorted(change.imports, key=import_order)),
        *(helper.text for helper in change.helpers if not helper.is_member),
        b"".join(rows).removesuffix(b"\n\n"),
    ]
    return b"\n\n\n".join(part for part in parts if part)


def _opening(outer: Statement, inner: Statement) -> bytes:
    """The header that leads into `inner`, after those of any earlier clauses."""
    indent = outer.head.indent
    clauses = [outer.code(line) for line in outer.clauses if line.start < inner.start]
    filler = b"\n%b    ...\n%b" % (indent, indent)
    return with_line_ends(indent + filler.join([header(outer), *clauses]) + b"\n")


def own_spans(original: bytes, target: Target, candidate: bytes) -> list[tuple[int, int]]:
    module = module_of(candidate)
    helpers = change_between(module_of(original), target, module).helpers
    new = module.find(target)
    return [(new.start, new.end), *((module.above(h.statement), h.statement.end) for h in helpers)]


def rebase(
    original: bytes, target: Target, candidate: bytes, current: bytes, moved: Target
) -> bytes:
    before, module = module_of(original), module_of(current)
    old = module.find(moved)
    offer = change_between(before, target, module_of(candidate))
    # The user may have removed an import that only the candidate needs.
    offer.imports[:0] = [e for e in top_imports(before) if not binders(module.body, e.name)]
    try:
        change = needed(module, old, offer)
    except NameTaken as taken:
        raise Conflict(
            f"The rewrite adds {taken.name}, and {target.path} now uses that name for something "
            "else. Rename that, or start a new run."
        ) from None
    for name in sorted(_new_names(old, change)):
        was_bound, is_bound = (bool(binders(each.body, name)) for each in (before, module))
        if was_bound and not is_bound:
            raise Conflict(
                f"The rewrite uses {name}, which is no longer in {target.path}. "
                "Put it back, or start a new run."
            )
        if is_bound and not was_bound and hasattr(builtins, name):
            raise Conflict(
                f"The rewrite uses the built-in {name}, and {target.path} now uses that name for "
                "something else. Rename that, or start a new run."
            )
    return place(module, old, change)


def _new_names(old: Statement, change: Change) -> set[str]:
    """Those that the rewrite takes from the file or the built-ins, and the original did not."""
    users = [names_in(change.definition), *(helper.names for helper in change.helpers)]
    wanted = first_names(chain for names in users for chain in names.now | names.later)
    return wanted - first_names(names_in(old.text).used) - {each.name for each in change.imports}
