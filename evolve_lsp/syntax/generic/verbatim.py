"""Takes a rewrite as it was written. Splicing forgives a model, by leaving things out."""

from bisect import bisect_right
from itertools import zip_longest

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.change import Change, change_in
from evolve_lsp.syntax.generic.dialect import Dialect
from evolve_lsp.syntax.generic.document import Document, Entry, document
from evolve_lsp.syntax.generic.imports import imports_in_reach
from evolve_lsp.syntax.generic.interface import header
from evolve_lsp.syntax.generic.reading import Reading
from evolve_lsp.syntax.generic.splice import read, spliced
from evolve_lsp.syntax.generic.statements import Statement, levels
from evolve_lsp.syntax.generic.tokens import CLOSERS, Token, plain, shape, tokens, words_in
from evolve_lsp.syntax.notes import invalid, quoted
from evolve_lsp.syntax.rows import row_end, row_start


def verbatim(
    dialect: Dialect, original: bytes, target: Target, code: bytes, is_file: bool
) -> bytes:
    file = document(dialect, original)
    reading = read(file, target, code)
    text = spliced(reading, target, Change([], []))
    offer = reading.offer
    for statement in [*offer.actions, *offer.strays]:
        if not dialect.is_preamble(statement.node) and statement.names | statement.mentions:
            raise _outside(target, statement.text)
    kept = {
        each.statement.shape for each in change_in(file, target, document(dialect, text)).helpers
    }
    for helper in offer.helpers:
        if helper.statement.shape not in kept and _acts_unasked(helper.statement):
            raise _outside(target, helper.statement.text)
    others = {each.shape for each in reading.levels[-1].others if not each.imports}
    # A fragment may repeat a little of its file, but no fragment repeats most of it.
    is_copy = 2 * len(others & {each.shape for each in offer.repeats}) > len(others) > 1
    if not is_file and not is_copy:
        return text
    _check_file(
        Reading(file, reading.old, given := document(dialect, code), given.find(target)), target
    )
    return code


def _outside(target: Target, code: bytes) -> Exception:
    return invalid(f"{quoted(code)} is a change outside {target.name}.")


def _acts_unasked(helper: Statement) -> bool:
    """Whether it could have an effect though nothing names it, as an overriding method has."""
    entry = helper.entry
    if entry and entry.kind == "function":
        is_method = helper.is_framed or "." in entry.name
        return is_method or helper.file.dialect.is_initialiser(helper.node)
    return not helper.is_forward and (helper.is_extension or b"(" in helper.text)


def _check_file(reading: Reading, target: Target) -> None:
    file, given, old, new = reading.file, reading.reply, reading.old, reading.new
    if header(file, old).marks != header(given, new).marks:
        raise invalid(f"A modifier or attribute of {target.name} is gone. Keep them all.")
    added = [each.statement for each in reading.offer.helpers]
    before, after = _fixed(file, old, []), _fixed(given, new, added)
    for first, second in zip_longest(before, after):
        if not first or not second or plain(file.dialect, first) != plain(file.dialect, second):
            side, at = (given, second.node.start_byte) if second else (file, first.node.start_byte)
            raise _outside(target, side.text[row_start(side.text, at) : row_end(side.text, at)])
    used = words_in(b" ".join(token.text for token in before))
    present = {(each.source, each.name) for each in imports_in_reach(given, new)}
    for each in imports_in_reach(file, old):
        is_used = each.name in used or not each.name
        if is_used and (each.source, each.name) not in present:
            raise invalid(f"{quoted(each.text)} is gone, and other code in the file may need it.")
    made = document(file.dialect, spliced(reading, target, Change([], [])))
    if old.kind == "class" and shape(made, made.find(target).node) != shape(given, new.node):
        raise invalid(f"A modifier or attribute in {target.name} is gone. Keep them all.")


def _fixed(file: Document, target: Entry, helpers: list[Statement]) -> list[Token]:
    """The tokens that no rewrite may touch, without those that a formatter adds and removes."""
    imports = [each for level in levels(file, target) for each in level.others if each.imports]
    spans = sorted([(target.start, target.end), *((s.start, s.end) for s in [*helpers, *imports])])
    found: list[Token] = []
    for token in tokens(file, 0, len(file.text)):
        at = token.node.start_byte
        index = bisect_right(spans, (at, len(file.text))) - 1
        if index >= 0 and at < spans[index][1]:
            continue
        is_layout = token.text == b";" and file.dialect.has_loose_style
        follows_comma = bool(found) and found[-1].text == b","
        if follows_comma and token.text in (*CLOSERS, b","):
            found.pop()
        if not is_layout and not (token.text == b"," and found and found[-1].text == b"{"):
            found.append(token)
    return found
