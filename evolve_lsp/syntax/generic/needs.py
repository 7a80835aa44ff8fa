"""Picks, of all that a reply and its parent offer, what the rewritten target needs."""

import re

from tree_sitter import Node

from evolve_lsp.core.text import encode
from evolve_lsp.syntax.generic.change import Change
from evolve_lsp.syntax.generic.dialect import Import, name_field
from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.generic.imports import imports_in_reach
from evolve_lsp.syntax.generic.interface import elisions
from evolve_lsp.syntax.generic.reading import Helper, Reading
from evolve_lsp.syntax.generic.statements import Statement
from evolve_lsp.syntax.generic.tokens import tokens, unpaired, words, words_in
from evolve_lsp.syntax.notes import check_no_new_elision, invalid, name_taken, quoted


def needed(reading: Reading, inherited: Change) -> Change:
    """Raises `Discard` if that would take a change to anything else."""
    offer = reading.offer
    _check_changes(reading)
    _check_macros(reading, reading.reply, reading.new.node)
    if not (
        offer.helpers or offer.imports or offer.strays or inherited.helpers or inherited.imports
    ):
        return Change([], [])
    used = words(reading.reply, reading.new.start, reading.new.end)
    imported = {each.name for each in offer.imports}
    older = [each for each in inherited.helpers if not each.statement.names & imported]
    helpers = _used(_merged(offer.helpers, older), used, reading.old.own_name)
    used.update(*(each.statement.mentions for each in helpers))
    for stray in offer.strays:
        if name := next((name for name in sorted(stray.names) if name in used), None):
            raise invalid(
                f"{name} is added to another class or module than that of {reading.old.name}. "
                f"Put it right beside {reading.old.last_name}."
            )
    _check_actions(reading, helpers)
    for helper in helpers:
        _check_helper(reading, helper)
    declared = {name for each in offer.helpers for name in each.statement.names}
    carried = [e for e in inherited.imports if not e.name or e.name not in imported | declared]
    return Change(_new_imports(reading, [*offer.imports, *carried], used), helpers)


def _check_changes(reading: Reading) -> None:
    name, offer = reading.old.name, reading.offer
    for statement in [*offer.changes, *offer.actions]:
        is_stray_code = statement.node.is_error and statement.text.strip(b". \n")
        if is_stray_code and not reading.file.root.has_error and not _is_prose(statement):
            raise invalid(f"The code has a syntax error at {quoted(statement.text)}.")
    for statement in offer.changes:
        if statement.names:
            raise invalid(
                f"{min(statement.names)} is already in this file, and only {name} may change. "
                "Leave it as it is, and give any new helper another name."
            )
        if not statement.node.has_error:
            raise invalid(f"{quoted(statement.text)} is a change outside {name}. Leave that out.")
    if not offer.actions or not offer.repeats:
        return
    # In a copy of the file, what starts as one of its own statements does is no example.
    repeated = {each.shape for each in offer.repeats}
    own = (each for each in reading.levels[-1].others if not each.names and not each.imports)
    openings = {_opening(each) for each in own if each.shape not in repeated}
    for statement in offer.actions:
        if _opening(statement) in openings and not statement.node.has_error:
            raise invalid(f"{quoted(statement.text)} is a change outside {name}. Leave that out.")


def _is_prose(statement: Statement) -> bool:
    return unpaired(statement.file, statement.start, statement.end) is None


def _opening(statement: Statement) -> tuple[bytes, ...]:
    return tuple(token.text for token in tokens(statement.file, statement.start, statement.end))[:3]


def _merged(offered: list[Helper], inherited: list[Helper]) -> list[Helper]:
    """Each inherited helper that is not replaced goes above the first one that uses it."""
    names = {name for each in offered for name in each.statement.names}
    shapes = {each.statement.shape for each in offered}
    merged = list(offered)
    end = len(merged)
    for helper in reversed(inherited):
        own = helper.statement
        if (own.names or own.mentions) & names or own.shape in shapes:
            continue
        users = (i for i, each in enumerate(merged) if _last_parts(own) & each.statement.mentions)
        at = min(next(users, end), end) if own.names else len(merged)
        merged.insert(at, helper)
        end = min(end, at)
    return merged


def _last_parts(statement: Statement) -> set[str]:
    return {word for name in statement.names for word in words_in(encode(name.rpartition(".")[2]))}


def _used(helpers: list[Helper], used: set[str], target: str) -> list[Helper]:
    kept: set[Helper] = set()
    declared: set[str] = set()
    by_helpers: set[str] = set()

    def is_used(statement: Statement) -> bool:
        if statement.names == {target} and statement.is_forward:
            return target in by_helpers
        if _is_found_by_type(statement):
            return True
        if not statement.names:
            return statement.is_group or bool(statement.mentions & declared)
        owners = {name.partition(".")[0] for name in statement.names}
        is_operator = any(re.search(r"\boperator\W", name) for name in statement.names)
        is_attached = owners & declared or (is_operator and statement.mentions & declared)
        return bool(is_attached or _last_parts(statement) & (used | by_helpers))

    while more := [each for each in helpers if each not in kept and is_used(each.statement)]:
        kept.update(more)
        declared.update(*(each.statement.names for each in more))
        by_helpers.update(
            *(each.statement.mentions for each in more if not each.statement.is_forward)
        )
    return [each for each in helpers if each in kept]


def _is_found_by_type(statement: Statement) -> bool:
    """As a specialisation of `std::hash` is, which code uses without naming it."""
    return not statement.names.isdisjoint(("std.hash", "std.equal_to"))


def _check_actions(reading: Reading, helpers: list[Helper]) -> None:
    """Dropping the loop that fills a table would leave the table empty."""
    values = {name for h in helpers if not h.statement.entry for name in h.statement.names}
    for action in reading.offer.actions:
        if (names := action.mentions & values) and reading.old.last_name not in action.mentions:
            raise invalid(
                f"{quoted(action.text)} would run when the file is loaded. "
                f"Give {min(names)} its whole value where it is declared."
            )


def _check_helper(reading: Reading, helper: Helper) -> None:
    statement, file = helper.statement, reading.file
    label = min(statement.names, default="A helper")
    check_no_new_elision(label, elisions(statement.file, statement.start, statement.end), [])
    if statement.node.has_error and not statement.is_group:
        bracket = unpaired(statement.file, statement.start, statement.end)
        if bracket:
            raise invalid(f"{label} has a syntax error: {quoted(bracket.text)} has no partner.")
    _check_macros(reading, statement.file, statement.node)
    if reading.levels[helper.level].is_member and not file.dialect.helpers_are_members:
        return
    imported = {each.name for each in imports_in_reach(file, reading.old)}
    for name in sorted(statement.names - {reading.old.own_name}):
        # Other code may be calling a built-in of that name, or something from another file.
        is_foreign = all(each.last_name != name for each in file.entries)
        if name in imported or (is_foreign and _is_used_elsewhere(reading, name, rb"\(")):
            raise name_taken(name)


def _check_macros(reading: Reading, source: Document, code: Node) -> None:
    file = reading.file
    own = {name_field(each) for each in file.nodes(file.dialect.macros, reading.old.node)}
    for name in sorted(
        {name_field(each) for each in source.nodes(file.dialect.macros, code)} - own
    ):
        if _is_used_elsewhere(reading, name, rb"\b"):
            raise name_taken(name)


def _is_used_elsewhere(reading: Reading, name: str, following: bytes) -> bool:
    file, old = reading.file, reading.old
    pattern = rb"(?<![\w$.#>:])%b%b" % (re.escape(encode(name)), following)
    for match in re.finditer(pattern, file.text):
        node = file.root.descendant_for_byte_range(match.start(), match.start() + 1)
        is_outside = not old.start <= match.start() < old.end
        if node and is_outside and node.type.endswith("identifier"):
            return True
    return False


def _new_imports(reading: Reading, offered: list[Import], used: set[str]) -> list[Import]:
    present = imports_in_reach(reading.file, reading.old)
    found: list[Import] = []
    for each in offered:
        if any((e.source, e.name) == (each.source, each.name) for e in [*present, *found]):
            continue
        if each.name and each.name not in used and not each.works_unnamed:
            continue
        is_taken = any(each.name in known.names for known in reading.in_reach(-1))
        if each.name and (is_taken or any(e.name == each.name for e in [*present, *found])):
            raise name_taken(each.name)
        found.append(each)
    return found
