"""Puts the definitions of a reply into a file by their names, for a rewrite of several at once."""

from collections import defaultdict
from collections.abc import Iterator

from evolve_lsp.core.errors import Discard
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import Edit, apply_edits, with_line_ends
from evolve_lsp.syntax.generic.change import Additions
from evolve_lsp.syntax.generic.dialect import Dialect, ImportedName, IndentStyle
from evolve_lsp.syntax.generic.document import Document, Entry, document
from evolve_lsp.syntax.generic.frames import loose
from evolve_lsp.syntax.generic.imports import are_rivals, imports_in_reach
from evolve_lsp.syntax.generic.indent import fitting, moved, reindentation
from evolve_lsp.syntax.generic.interface import check_syntax, conformed
from evolve_lsp.syntax.generic.parts import Part, parts_of
from evolve_lsp.syntax.generic.placing import place
from evolve_lsp.syntax.generic.reply import NewHelper, is_abridged
from evolve_lsp.syntax.generic.statements import above, levels
from evolve_lsp.syntax.generic.tokens import spaced, words_in
from evolve_lsp.syntax.notes import BesideTarget, NameTaken, invalid, quoted
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.rows import next_row, row_start, usual_line_end


def merged(dialect: Dialect, path: str, text: bytes, code: bytes, home: str = "") -> bytes:
    """The file with the code's definitions in place of their namesakes, and its new ones added.

    `home` names the definition in whose class a method goes if it comes without one.
    """
    reply = _Reply(document(dialect, text), loose(dialect, code), home)
    for old, new in reply.replacements:
        try:
            text = _replaced(path, document(dialect, text), old, new)
        except Discard as refusal:
            raise refusal if old.name == home else BesideTarget(refusal.note) from None
    for anchor, parts in reply.additions.items():
        file = document(dialect, text)
        entry = _again(file, anchor).entry
        assert entry is not None
        around = levels(file, entry)
        member = next((at for at, level in enumerate(around) if level.is_member), 0)
        helpers = [
            NewHelper(p.statement, member if inner else len(around) - 1) for p, inner in parts
        ]
        text = _placed(path, file, entry, None, Additions([], helpers))
    file = document(dialect, text)
    entry = next((each for each in file.entries if each.kind != "scope"), None)
    if entry and (imports := reply.imports_lacking(file, entry)):
        text = _placed(path, file, entry, None, Additions(imports, []))
    return text


def without_unused(dialect: Dialect, original: bytes, text: bytes, others: list[bytes]) -> bytes:
    """Drops the new helpers and imports that neither the file nor the `others` have a use for."""
    elsewhere = words_in(b" ".join(others))
    known = parts_of(document(dialect, original))
    while True:
        parts = parts_of(document(dialect, text))
        used = {name for part in parts.values() for name in part.mentions}
        unused = (
            part.statement
            for key, part in parts.items()
            if key not in known
            and part.names
            and not (part.parent and part.parent.kind == "action")
            if part.is_private or not part.is_member
            if len(part.statement.imports) < 2
            and not (part.imported and part.imported.works_unnamed)
            if part.imported or elsewhere.isdisjoint(part.names)
            if used.isdisjoint(name.partition(".")[0] for name in part.names)
        )
        if not (statement := next(unused, None)):
            return text
        start = row_start(text, above(statement.file, statement.start))
        end = next_row(text, statement.end)
        blank_after = row_start(text, len(text) - len(text[end:].lstrip())) - end
        blank_before = start - next_row(text, len(text[:start].rstrip())) if start else blank_after
        text = text[: start - max(0, min(blank_before, blank_after))] + text[end:]


class _Reply:
    """A reply's parts, sorted into those that replace one of the file's and those that are new."""

    def __init__(self, file: Document, code: Document, home: str) -> None:
        self._known = list(parts_of(file).values())
        self._given = list(parts_of(code).values())
        self._home = next((each for each in self._known if each.name == home), None)
        self.replacements: list[tuple[Part, Part]] = []
        self._new: list[tuple[Part, Part | None]] = []
        self._sort([each for each in self._given if each.parent is None], None)

    def _sort(self, parts: list[Part], owner: Part | None) -> None:
        for part in parts:
            if part.kind == "import" or is_abridged(part.statement):
                continue
            if part.statement.is_frame or (part.kind == "class" and not part.name):
                self._sort(part.children, owner)
            elif part.kind == "action":
                self._check_action(part)
            elif (twin := self._twin(part, owner)) is None:
                check_syntax(
                    part.name, part.statement.file, part.statement.node, part.statement.start
                )
                self._new.append((part, owner or self._class_of(part)))
            elif part.kind == twin.kind == "class":
                self._sort(part.children, twin)
            elif not twin.is_same_as(part):
                self.replacements.append((twin, part))

    def _check_action(self, action: Part) -> None:
        statement, rules = action.statement, action.statement.file.dialect.loading
        is_known = any(each.statement.shape == statement.shape for each in self._known)
        is_idle = statement.file.dialect.is_preamble(statement.node)
        if not (is_known or is_idle or (rules and rules.examples.match(statement.text))):
            raise invalid(
                f"{quoted(statement.text)} would run when the file is loaded. "
                "Send only imports, functions, classes and constants."
            )

    def _twin(self, part: Part, owner: Part | None) -> Part | None:
        found = [each for each in self._known if each.names == part.names and each.kind != "import"]
        if owner is None and _is_method(part):
            members = [each for each in found if each.is_member]
            found = [each for each in members if each.owner is self._class_of(part)] or members
            if len({each.owner for each in found}) > 1:
                raise invalid(f"Several classes have {part.name}. Send it inside its `class` line.")
        else:
            found = [each for each in found if each.owner is owner] or [
                each for each in found if owner is None and each.name == part.name
            ]
        return max(found[::-1], key=lambda each: each.signature == part.signature, default=None)

    def _class_of(self, part: Part) -> Part | None:
        """The class for a method that comes without one."""
        home = self._home
        if home is None or not _is_method(part):
            return None
        return home if home.kind == "class" else home.owner if home.is_member else None

    @property
    def additions(self) -> dict[Part, list[tuple[Part, bool]]]:
        """The new parts, and whether each is a member, by the definition that they go beside."""
        changed = sorted((old for old, _ in self.replacements), key=lambda p: p.statement.start)
        choices = [*changed, *filter(None, [self._home]), *self._known]
        functions = [each for each in choices if each.kind == "function"]
        found = defaultdict[Part, list[tuple[Part, bool]]](list)
        for part, owner in self._new:
            anchor = next((each for each in functions if not owner or each.owner is owner), None)
            if anchor is None:
                raise invalid(f"There is no function beside which {part.name} could go.")
            found[anchor].append((part, owner is not None))
        return found

    def imports_lacking(self, file: Document, entry: Entry) -> list[ImportedName]:
        present = [each.imported for each in parts_of(file).values() if each.imported]
        present += imports_in_reach(file, entry)
        used = {name for each in self._given for name in each.mentions}
        lacking = []
        for new in (each.imported for each in self._given if each.imported):
            is_used = new.works_unnamed or not new.name or new.name in used
            if not is_used or any(file.dialect.provides(each, new) for each in present):
                continue
            is_defined = any(
                new.name in p.names for p in self._known if not (p.owner or p.imported)
            )
            if is_defined or any(are_rivals(each, new) for each in present):
                raise NameTaken(new.name)
            lacking.append(new)
        return lacking


def _is_method(part: Part) -> bool:
    statement, entry = part.statement, part.entry
    if statement.is_framed or (part.parent and part.parent.statement.is_frame):
        return True
    file = statement.file
    if not (entry and entry.body and entry.kind == "function") or "." in entry.own_name:
        return False
    return file.dialect.helpers_are_members or bool(
        file.dialect.method_header.search(spaced(file, entry.start, entry.body.start_byte))
    )


def _again(file: Document, part: Part) -> Part:
    """Finds a part in a later version of its file."""
    [key] = (key for key, each in parts_of(part.statement.file).items() if each is part)
    return parts_of(file)[key]


def _replaced(path: str, file: Document, old: Part, new: Part) -> bytes:
    old, given = _again(file, old), new.statement
    check_syntax(new.name, given.file, given.node, given.start)
    if old.entry and new.entry:
        if old.is_private and old.signature != new.signature:
            edits = fitting(file, old.entry, given.file, new.entry)
            definition = moved(given.file, new.entry.start, new.entry.end, edits)
        else:
            definition = conformed(file, old.entry, given.file, new.entry)
        return _placed(path, file, old.entry, definition, Additions([], []))
    start, end = old.statement.start, old.statement.end
    style = IndentStyle(file.margin(start), b"")
    edits = reindentation(given.file, given.start, given.start, given.end, style)
    text = with_line_ends(
        moved(given.file, given.start, given.end, edits), usual_line_end(file.text)
    )
    return apply_edits(file.text, [Edit(start, end, text)])


def _placed(
    path: str, file: Document, entry: Entry, definition: bytes | None, additions: Additions
) -> bytes:
    ordinal = file.namesakes(entry.name).index(entry)
    target: Target = Outline(path, file.text).named(entry.name)[ordinal]
    own = with_line_ends(file.text[entry.start : entry.end])
    return place(file, target, own if definition is None else definition, additions)


def outlined(shown: set[Part]) -> bytes:
    """These parts of one file, each inside the lines that open and close what holds it."""
    top = sorted({each.outermost for each in shown}, key=lambda p: (p.statement.start, p.name))
    return b"\n\n".join(_outlined(top, shown))


def _outlined(parts: list[Part], shown: set[Part]) -> Iterator[bytes]:
    for part in parts:
        statement, text = part.statement, part.statement.file.text
        start = row_start(text, statement.start)
        if part.imported and part in shown:
            yield statement.file.margin(statement.start) + part.imported.text
        elif part in shown:
            yield with_line_ends(
                text[row_start(text, above(statement.file, statement.start)) : statement.end]
            )
        elif inner := list(_outlined(part.children, shown)):
            body = part.entry.body if part.entry else None
            first = body.start_byte + text.startswith(b"{", body.start_byte) if body else None
            opening = text[start : first or part.children[0].statement.start].rstrip()
            closing = (
                text[part.children[-1].statement.end : statement.end].lstrip(b",;").strip(b"\r\n")
            )
            yield with_line_ends(b"\n".join(filter(None, [opening, b"\n\n".join(inner), closing])))
