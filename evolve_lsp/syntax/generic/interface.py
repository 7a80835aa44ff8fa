"""Holds a rewrite to the original's header. Only a body is ever taken as it came."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from evolve_lsp.core.text import with_line_ends
from evolve_lsp.syntax.generic.definitions import flaw_in
from evolve_lsp.syntax.generic.document import Document, Entry, is_comment
from evolve_lsp.syntax.generic.indent import Style, agrees, moved, style_of, usual_step
from evolve_lsp.syntax.generic.statements import above
from evolve_lsp.syntax.generic.tokens import OPENERS, Token, plain, tokens
from evolve_lsp.syntax.notes import check_no_new_elision, invalid, is_elision, quoted

_ONE_PARAMETER = re.compile(rb"\( (\S+ )\) (?==> $)")
_SAYS_SO = re.compile(rb"\.\.\.|\xe2\x80\xa6|unchanged|same|omitted|before|here", re.IGNORECASE)
_DOTS_FOR_BODY = re.compile(rb"\{\s*\.\.\.\s*\}")


class Header(NamedTuple):
    core: bytes
    marks: Counter[bytes]
    """The modifiers and attributes."""
    free: list[bytes]
    """What callers cannot see."""
    end: int


def header(file: Document, entry: Entry) -> Header:
    dialect = file.dialect
    marking = dialect.attributes + dialect.modifiers
    limit = entry.body.start_byte if entry.body else entry.end
    found = list(tokens(file, entry.start, limit, marking))
    core, marks, free = b"", Counter[bytes](), []
    depth = 0
    for token in found:
        text = _spelled(file, token)
        if token.node.type in marking and not depth:
            is_free = dialect.free_in_header and dialect.free_in_header.fullmatch(text)
            free += [text] if is_free else []
            marks[text] += not is_free
        else:
            core = (core.removesuffix(b", ") if text in (b") ", b"> ", b"} ") else core) + text
            depth += (text == b"( ") - (text == b") ")
    if dialect.free_in_header:
        free += [b"%d %b" % (m.start(), m[0]) for m in dialect.free_in_header.finditer(core)]
        core = dialect.free_in_header.sub(b"", core)
    core = _ONE_PARAMETER.sub(rb"\1", core)
    return Header(core, +marks, free, found[-1].node.end_byte if found else entry.start)


def _spelled(file: Document, token: Token) -> bytes:
    return b"".join(
        plain(file.dialect, each) + b" " for each in tokens(file, *token.node.byte_range)
    )


def fits(old: Header, new: Header) -> bool:
    """Whether they agree, but for what the new one dropped."""
    return old.core == new.core and not new.marks - old.marks


def elisions(file: Document, start: int, end: int) -> list[bytes]:
    """The marks in the code that stand for something left out."""
    found = [*tokens(file, start, end, comments=True), None]
    marks = [
        token.text.strip()
        for token, following in pairwise(found)
        if token and is_comment(token.node) and is_elision(token.text)
        # Above code, `// remainder` is a heading.
        if _SAYS_SO.search(token.text) or not following or following.text in (b"}", b"end")
    ]
    return marks + (_DOTS_FOR_BODY.findall(file.text, start, end) if file.root.has_error else [])


@dataclass(frozen=True)
class _Rewrite:
    file: Document
    reply: Document
    given: Style
    wanted: Style

    def text(self, old: Entry, new: Entry) -> bytes:
        before, after = header(self.file, old), header(self.reply, new)
        if not fits(before, after) or old.kind != new.kind or not old.body or not new.body:
            what = "signature" if before.core != after.core else "modifiers or attributes"
            kept = quoted(self.file.text[old.start : before.end])
            raise invalid(f"The {what} of {old.name} changed. Keep {kept}.")
        parts = [self._header(old, new, before, after)]
        done = after.end
        opening = self.file.text[old.body.start_byte : old.body.start_byte + 1]
        if opening == OPENERS[2] and self.reply.text.startswith(opening, new.body.start_byte):
            parts.append(self._old(before.end, old.body.start_byte))
            done = new.body.start_byte
        for member, match in self._members(old, new):
            comment = above(self.file, member.start)
            start = above(self.reply, match.start) if comment < member.start else match.start
            parts += [self._new(done, start), self._old(comment, member.start)]
            parts.append(self.text(member, match))
            done = match.end
        return b"".join([*parts, self._new(done, new.end)])

    def _header(self, old: Entry, new: Entry, before: Header, after: Header) -> bytes:
        if not set(after.free) - set(before.free):
            return self._old(old.start, before.end)
        if before.marks == after.marks and old.start == old.outer.start_byte:
            return self._new(new.start, after.end)
        if before.marks == after.marks and not self._has_comment(old):
            return self._new(new.start, after.end)
        # The attributes above are the original's, and the rest is new.
        head = self._old(old.start, old.outer.start_byte) + self._new(
            new.outer.start_byte, after.end
        )
        if not all(mark.replace(b" ", b"") in b"".join(head.split()) for mark in before.marks):
            kept = quoted(self.file.text[old.start : before.end])
            raise invalid(f"The modifiers or attributes of {old.name} changed. Keep {kept}.")
        return head

    def _has_comment(self, old: Entry) -> bool:
        found = tokens(self.file, old.start, old.outer.start_byte, comments=True)
        return any(is_comment(token.node) for token in found)

    def _members(self, old: Entry, new: Entry) -> list[tuple[Entry, Entry]]:
        if old.kind == "function":
            return []
        unmatched = [each for each in self.reply.entries if each.parent is new and each.body]
        pairs = []
        for member in (each for each in self.file.entries if each.parent is old and each.body):
            namesakes = [each for each in unmatched if each.own_name == member.own_name]
            if not namesakes:
                raise invalid(f"{member.name} is missing. Write all of {old.name}.")
            wanted = header(self.file, member)
            match = max(namesakes, key=lambda each: fits(wanted, header(self.reply, each)))
            unmatched.remove(match)
            pairs.append((member, match))
        return sorted(pairs, key=lambda pair: pair[1].start)

    def _old(self, start: int, end: int) -> bytes:
        return with_line_ends(self.file.text[start:end])

    def _new(self, start: int, end: int) -> bytes:
        return moved(self.reply, start, end, self.given, self.wanted)


def conformed(file: Document, old: Entry, reply: Document, new: Entry) -> bytes:
    """What replaces `old` from its start to the end of its body, with LF line ends."""
    before, after = (old.start, old.end), (new.start, new.end)
    if marks := elisions(reply, *after):
        check_no_new_elision(old.name, marks, elisions(file, *before))
    if (flaw := flaw_in(reply, new)) and not flaw_in(file, old):
        raise invalid(f"{old.name} has a syntax error: {flaw.problem}.")
    given = wanted = style_of(reply, *after)
    if not agrees(file, reply, before, after):
        own = style_of(file, *before)
        wanted = Style(own.margin, own.step or usual_step(file) or given.step)
    return _Rewrite(file, reply, given, wanted).text(old, new)
