"""Sorts a reply into the target, new imports, new helpers, and what the file already has."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode
from evolve_lsp.syntax.generic.dialect import ImportedName, first_names
from evolve_lsp.syntax.generic.document import Document, Entry
from evolve_lsp.syntax.generic.interface import elisions, fits, header
from evolve_lsp.syntax.generic.statements import (
    FRAME,
    Level,
    Statement,
    levels,
    statements,
    ungrouped,
)
from evolve_lsp.syntax.generic.tokens import shape, spaced, tokens
from evolve_lsp.syntax.nodes import code_in
from evolve_lsp.syntax.notes import invalid

_LINKS = (".", "::", "->", "?.")


@dataclass(frozen=True, eq=False)
class NewHelper:
    statement: Statement
    level: int
    """Which of the blocks round the target the helper goes into, counted from the inside."""


@dataclass
class Offer:
    """The parts of a reply beside the target, by kind."""

    imports: list[ImportedName] = field(default_factory=list)
    helpers: list[NewHelper] = field(default_factory=list)
    repeats: list[Statement] = field(default_factory=list)
    """The file's own statements that the reply repeats."""
    changes: list[Statement] = field(default_factory=list)
    """Statements that the file has in another form, or that may not go where they stand."""
    strays: list[Statement] = field(default_factory=list)
    """New members of other classes and scopes."""
    actions: list[Statement] = field(default_factory=list)
    """Statements that declare nothing, such as an example of a call."""
    has_placeholder: bool = False


class Known:
    """The statements of one block of the file, with which a reply's statements are compared."""

    def __init__(self, found: list[Statement]) -> None:
        self.statements = list(ungrouped(found))

    def repeated_by(self, new: Statement) -> Statement | None:
        """The statement that `new` repeats, perhaps without its docstring."""
        alike = (each for each in self.statements if each.names == new.names)
        return self._by_text.get(new.text) or next((s for s in alike if _repeats(new, s)), None)

    def binders(self, name: str) -> list[Statement]:
        """The innermost statements that bind the name."""
        found = [each for each in self.statements if name in each.bound]
        return [each for each in found if not any(inner in found for inner in each.nested)]

    def inside(self, entry: Entry) -> "Known | None":
        """The members of the file's classes or scopes of that name."""
        twins = [s for s in self.statements if s.entry and s.entry.own_name == entry.own_name]
        return Known([each for twin in twins for each in twin.inner or []]) if twins else None

    @cached_property
    def names(self) -> set[str]:
        return {name for each in self.statements for name in each.bound}

    @cached_property
    def _by_text(self) -> dict[bytes, Statement]:
        return {each.text: each for each in reversed(self.statements)}


def _repeats(new: Statement, old: Statement) -> bool:
    if new.node.type != old.node.type and new.file.dialect.loading:
        return False  # This spares a digest of each statement that declares nothing.
    if new.shape == old.shape:
        return True
    docstring = old.file.docstring(old.entry.body) if old.entry and old.entry.body else None
    return docstring is not None and new.shape == old.shape_without(docstring)


def pick(file: Document, target: Target, reply: Document) -> Entry:
    """The reply's version of the target."""
    old = file.find(target)
    found = [each for each in reply.entries if each.last_name == old.last_name and each.body]
    if not found:
        raise invalid(f"The code does not define {target.name}. Send it under the same name.")
    if len(found) == 1:
        return found[0]
    wanted = header(file, old)
    namesakes = [each for each in file.namesakes(target.name) if each.body]
    exact = [each for each in found if each.name == old.name]
    if len(exact) == len(namesakes) and old in namesakes:
        twin = exact[namesakes.index(old)]
        if fits(file, wanted, header(reply, twin)):
            return twin
    rivals = (each for each in file.entries if each.last_name == old.last_name and each != old)
    others = {shape(file, each.outer) for each in rivals}

    def rank(each: Entry) -> tuple[bool, ...]:
        name, own = each.name.removeprefix(f"{FRAME}."), shape(reply, each.outer)
        is_nested = any(o.kind == old.kind and o.start < each.start < o.end for o in found)
        return (
            f".{old.name}".endswith(f".{name}") and each.kind == old.kind,
            not is_nested or name == old.name,
            own not in others,
            fits(file, wanted, header(reply, each)),
            name == old.name,
            own != shape(file, old.outer),
            not elisions(reply, each.start, each.end),
        )

    return max(reversed(found), key=rank)


class SortedReply:
    """A reply whose statements are sorted by kind. `old` is the target in `file`, `new` in `code`.

    With `is_placed`, the code is a candidate, so each of its helpers already stands in its block.
    """

    def __init__(
        self, file: Document, old: Entry, code: Document, new: Entry, *, is_placed: bool = False
    ) -> None:
        self.file, self.old, self.code, self.new = file, old, code, new
        self.levels, self.given = levels(file, old), levels(code, new)
        self.offer = Offer()
        self._is_placed = is_placed
        for depth, level in enumerate(self.given):
            for statement in level.others:
                self._sort(statement, min(depth, len(self.levels) - 1), level is self.given[-1])

    @cached_property
    def known(self) -> list[Known]:
        return [Known([level.anchor, *level.others]) for level in self.levels]

    def in_reach(self, depth: int) -> list[Known]:
        """The blocks whose names a helper of that level could collide with."""
        dialect = self.file.dialect
        sees_members = dialect.has_implicit_this or dialect.helpers_are_members
        if (self.levels[depth].is_member and not sees_members) or not dialect.takes_local_helpers:
            return [self.known[depth]]
        pairs = zip(self.known, self.levels, strict=True)
        return [known for known, level in pairs if sees_members or not level.is_member]

    def _sort(self, statement: Statement, depth: int, is_outermost: bool) -> None:
        if self._sort_known(statement, depth, is_outermost):
            return
        dialect, offer = self.file.dialect, self.offer
        home = self._home(statement, depth) if is_outermost else depth
        reach = self.in_reach(home)
        inner = statement.inner or []
        if statement.is_group and any(known.repeated_by(s) for known in reach for s in inner):
            for each in inner:
                self._sort(each, depth, is_outermost)
        elif self._is_taken(statement, home) or self._repeats_members(statement, reach):
            self._sort_twin(statement, reach)
        elif not self._may_go(statement, home):
            offer.changes.append(statement)
        elif statement.names or statement.is_group or dialect.is_initialiser(statement.node):
            offer.helpers.append(NewHelper(statement, home))
        elif statement.node.type != "access_specifier":
            (offer.actions if is_outermost else offer.changes).append(statement)

    def _sort_known(self, statement: Statement, depth: int, is_outermost: bool) -> bool:
        """Sorts a statement if it is an import or adds nothing, and returns whether it did."""
        offer, level = self.offer, self.levels[depth]
        takes_imports = self.file.dialect.takes_local_helpers and not level.is_member
        twins = (known.repeated_by(statement) for known in self.known[depth:])
        if statement.is_placeholder:
            offer.has_placeholder = True
        elif statement.imports and (is_outermost or takes_imports):
            if not any(each.text == statement.text for each in level.others):
                offer.imports += statement.imports
        elif twin := next(filter(None, twins), None):
            offer.repeats.append(twin)
        elif nested := statement.nested:
            present = {each for s in self.known[-1].statements for each in s.imports}
            return all(each.imports and present.issuperset(each.imports) for each in nested)
        else:
            return self.file.dialect.is_preamble(statement.node) and not statement.names
        return True

    def _may_go(self, statement: Statement, home: int) -> bool:
        dialect = self.file.dialect
        if dialect.takes_local_helpers or home == len(self.levels) - 1:
            return True
        special = dialect.loading and dialect.loading.special_members
        is_special = special and any(map(special.match, statement.names))
        return home == self._own_class and not is_special

    @cached_property
    def _own_class(self) -> int | None:
        return next((depth for depth, level in enumerate(self.levels) if level.is_member), None)

    def _is_taken(self, statement: Statement, home: int) -> bool:
        if self._is_new_overload(statement):
            return False
        if statement.is_forward and statement.names == {self.old.own_name}:
            # A helper that calls the target needs this above it.
            return not self.file.dialect.is_forward(statement.node) or self.levels[home].is_member
        if owner := self.levels[home].owner:
            elsewhere = self.known[min(home + 1, len(self.levels) - 1)].names
            if any(f"{owner.own_name}.{name}" in elsewhere for name in statement.names):
                return True
        return any(statement.names & known.names for known in self.in_reach(home))

    def _is_new_overload(self, statement: Statement) -> bool:
        """Whether a statement is an overload that no call in the file could come to mean."""
        entry = statement.entry
        if not self.file.dialect.has_overloads or entry is None or _arity(entry) is None:
            return False
        namesakes = (each for each in self.known[0].statements if each.names & statement.names)
        others = [_arity(each.entry) if each.entry else None for each in namesakes]
        return bool(others) and None not in others and _arity(entry) not in others

    def _repeats_members(self, statement: Statement, reach: list[Known]) -> bool:
        entry, members = statement.entry, statement.inner or []
        twins = [known.inside(entry) for known in reach] if entry and members else []
        return any(twin.repeated_by(each) for twin in twins if twin for each in members)

    def _sort_twin(self, statement: Statement, reach: list[Known]) -> None:
        """Sorts a statement that has the name of something in the file, and is not the same."""
        entry = statement.entry
        # A class whose body runs is one statement, which cannot be repeated in part.
        if entry is None or statement.inner is None or self.file.dialect.loading:
            if not is_abridged(statement):
                self.offer.changes.append(statement)
            return
        twins = [twin for known in reach if (twin := known.inside(entry))]
        if not twins:
            self.offer.changes.append(statement)
        for each in statement.inner if twins else []:
            if repeated := next(filter(None, (twin.repeated_by(each) for twin in twins)), None):
                self.offer.repeats.append(repeated)
            elif any(each.names & twin.names for twin in twins):
                self._sort_twin(each, twins)
            elif self._joins_owner(statement):
                self.offer.helpers.append(NewHelper(each, 0))
            else:
                self.offer.strays.append(each)

    def _joins_owner(self, block: Statement) -> bool:
        """Whether a statement is a further block of methods for the target's own type."""
        owner = self.levels[0].owner
        is_same = owner and block.entry and owner.own_name == block.entry.own_name
        return bool(is_same and block.is_extension)

    def _home(self, statement: Statement, depth: int) -> int:
        """The level into which a helper from the top of the reply goes."""
        if not self.file.dialect.takes_local_helpers:
            own, top = self._own_class, len(self.levels) - 1
            is_loose = own is not None and not self._is_placed and self._may_be_member(statement)
            return own if own is not None and is_loose else top
        if self.file.dialect.helpers_are_members:
            is_type = statement.entry and statement.entry.kind != "function"
            members = [i for i, level in enumerate(self.levels) if level.is_member]
            if members and not (is_type and depth):
                return depth if depth in members else members[0]
        if self.levels[depth].is_member and self._is_member(statement, self.levels[depth]):
            return depth
        if statement.is_framed and self.levels[0].is_member:
            return 0
        return next(i for i in range(depth, len(self.levels)) if not self.levels[i].is_member)

    def _may_be_member(self, statement: Statement) -> bool:
        """Whether the reply treats a helper as a member, and never calls it by its bare name."""
        top = statements(self.code, self.code.root)
        bare = first_names(chain for each in top for chain in each.uses.later)
        if statement.names & (bare | self.known[-1].names):
            return False
        return self._has_method_header(statement) or self._is_called_on_self(statement)

    def _has_method_header(self, statement: Statement) -> bool:
        entry = statement.entry
        if not entry or entry.kind != "function":
            return False
        head = spaced(self.code, entry.start, entry.body.start_byte if entry.body else entry.end)
        return bool(self.file.dialect.method_header.search(head))

    def _is_member(self, statement: Statement, level: Level) -> bool:
        entry = statement.entry
        if statement.is_framed:
            return True
        if self.file.dialect.has_implicit_this and entry and entry.kind == "function":
            members = Known(level.others).names - {level.owner.own_name if level.owner else ""}
            is_inside = bool(statement.mentions & {"this", *members})
            return is_inside or self._is_called_on_self(statement)
        is_called = not statement.is_extension and self._is_called_on_self(statement)
        return is_called or self._has_method_header(statement)

    def _is_called_on_self(self, statement: Statement) -> bool:
        return bool(statement.names & self._own_members)

    @cached_property
    def _own_members(self) -> set[str]:
        selves = {*self.file.dialect.selves, *self.old.name.split(".")[-2:-1]}
        found = [decode(token.text) for token in tokens(self.code, 0, len(self.code.text))]
        triples = zip(found, found[1:], found[2:], strict=False)
        return {name for a, link, name in triples if a in selves and link in _LINKS}


def _arity(function: Entry) -> int | None:
    """The number of a function's parameters, if that is fixed."""
    parameters = function.node.child_by_field_name("parameters")
    if parameters is None or re.search(rb"\.\.\.|=|\bparams\b", parameters.text or b""):
        return None
    return len(code_in(parameters))


def is_abridged(statement: Statement) -> bool:
    """Whether a statement only stands for the file's, as a prototype or `{ /* ... */ }` does."""
    file, entry = statement.file, statement.entry
    if statement.is_forward or not entry or not entry.body:
        return statement.is_forward
    docstring = file.docstring(entry.body)
    start = docstring.end_byte if docstring else entry.body.start_byte
    code = b"".join(token.text for token in tokens(file, start, entry.body.end_byte))
    is_empty = code in (b"{}", b"{...}", b"", *file.dialect.placeholders)
    return is_empty and bool(elisions(file, entry.start, entry.end))
