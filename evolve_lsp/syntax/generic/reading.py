"""Sorts a reply into the target, new imports, new helpers, and what the file already has."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.dialect import Import
from evolve_lsp.syntax.generic.document import Document, Entry, is_comment
from evolve_lsp.syntax.generic.interface import elisions, fits, header
from evolve_lsp.syntax.generic.statements import FRAME, Level, Statement, levels, ungrouped
from evolve_lsp.syntax.generic.tokens import shape, tokens
from evolve_lsp.syntax.notes import invalid

_SELVES = ("self", "Self", "this", "$this", "static")
_LINKS = (b".", b"::", b"->", b"?.")


@dataclass(frozen=True, eq=False)
class Helper:
    statement: Statement
    level: int
    """Which of the blocks round the target it goes into, from the inside."""


@dataclass
class Offer:
    imports: list[Import] = field(default_factory=list)
    helpers: list[Helper] = field(default_factory=list)
    repeats: list[Statement] = field(default_factory=list)
    """What the file has already."""
    changes: list[Statement] = field(default_factory=list)
    """What the file has in another form."""
    strays: list[Statement] = field(default_factory=list)
    """New members of other classes and scopes."""
    actions: list[Statement] = field(default_factory=list)
    """What declares nothing, such as an example of a call."""


class Known:
    """Statements of the file, to hold those of a reply against."""

    def __init__(self, found: list[Statement]) -> None:
        self.statements = list(ungrouped(found))

    def has(self, statement: Statement) -> bool:
        if statement.text in self._texts:
            return True
        alike = (each for each in self.statements if each.names == statement.names)
        return any(each.shape == statement.shape for each in alike)

    def inside(self, entry: Entry) -> "Known | None":
        """The members of the file's classes or scopes of that name."""
        twins = [s for s in self.statements if s.entry and s.entry.own_name == entry.own_name]
        return Known([each for twin in twins for each in twin.inner or []]) if twins else None

    @cached_property
    def names(self) -> set[str]:
        return {name for each in self.statements for name in each.names}

    @cached_property
    def _texts(self) -> set[bytes]:
        return {each.text for each in self.statements}


def pick(file: Document, target: Target, reply: Document) -> Entry:
    """The reply's version of the target."""
    old = file.find(target)
    found = [each for each in reply.entries if each.last_name == old.last_name and each.body]
    if not found:
        raise invalid(f"The code does not define {target.name}. Send it under the same name.")
    wanted = header(file, old)
    namesakes = [each for each in file.namesakes(target.name) if each.body]
    exact = [each for each in found if each.name == old.name]
    if len(exact) == len(namesakes) > 1 and old in namesakes:
        twin = exact[namesakes.index(old)]
        if fits(wanted, header(reply, twin)):
            return twin
    others = [each for each in file.entries if each.last_name == old.last_name and each is not old]

    def rank(each: Entry) -> tuple[bool, ...]:
        name = each.name.removeprefix(f"{FRAME}.")
        is_repeat = len(found) > 1 and any(
            shape(file, other.outer) == shape(reply, each.outer)
            for other in others
            if header(file, other).core == header(reply, each).core
        )
        is_nested = any(o.kind == old.kind and o.start < each.start < o.end for o in found)
        return (
            f".{old.name}".endswith(f".{name}") and each.kind == old.kind,
            not is_nested or name == old.name,
            not is_repeat,
            fits(wanted, header(reply, each)),
            name == old.name,
        )

    return max(reversed(found), key=rank)


class Reading:
    def __init__(self, file: Document, old: Entry, reply: Document, new: Entry) -> None:
        self.file, self.old, self.reply, self.new = file, old, reply, new
        self.levels = levels(file, old)
        self.offer = Offer()
        given = levels(reply, new)
        for depth, level in enumerate(given):
            is_outermost = level is given[-1]
            for statement in level.others:
                self._sort(statement, min(depth, len(self.levels) - 1), is_outermost)

    @cached_property
    def _known(self) -> list[Known]:
        return [Known([level.anchor, *level.others]) for level in self.levels]

    def in_reach(self, depth: int) -> list[Known]:
        """The blocks whose names a helper of that level could collide with."""
        dialect = self.file.dialect
        sees_members = dialect.has_implicit_this or dialect.helpers_are_members
        if self.levels[depth].is_member and not sees_members:
            return [self._known[depth]]
        pairs = zip(self._known, self.levels, strict=True)
        return [known for known, level in pairs if sees_members or not level.is_member]

    def _sort(self, statement: Statement, depth: int, is_outermost: bool) -> None:
        dialect, offer = self.file.dialect, self.offer
        if statement.imports and (is_outermost or not self.levels[depth].is_member):
            if not any(each.text == statement.text for each in self.levels[depth].others):
                offer.imports += statement.imports
            return
        if any(known.has(statement) for known in self._known[depth:]):
            offer.repeats.append(statement)
            return
        if dialect.is_preamble(statement.node) and not statement.names:
            return
        home = self._home(statement, depth) if is_outermost else depth
        reach = self.in_reach(home)
        inner = statement.inner or []
        if statement.is_group and any(known.has(each) for known in reach for each in inner):
            for each in inner:
                self._sort(each, depth, is_outermost)
        elif self._is_taken(statement, home) or self._repeats_members(statement, reach):
            self._sort_twin(statement, reach)
        elif statement.names or statement.is_group or dialect.is_initialiser(statement.node):
            offer.helpers.append(Helper(statement, home))
        elif statement.node.type != "access_specifier":
            (offer.actions if is_outermost else offer.changes).append(statement)

    def _is_taken(self, statement: Statement, home: int) -> bool:
        if self._is_new_overload(statement):
            return False
        if statement.is_forward and statement.names == {self.old.own_name}:
            # A helper that calls the target needs this above it.
            return not self.file.dialect.is_forward(statement.node) or self.levels[home].is_member
        if owner := self.levels[home].owner:
            elsewhere = self._known[min(home + 1, len(self.levels) - 1)].names
            if any(f"{owner.own_name}.{name}" in elsewhere for name in statement.names):
                return True
        return any(statement.names & known.names for known in self.in_reach(home))

    def _is_new_overload(self, statement: Statement) -> bool:
        """One that no call in the file could come to mean."""
        entry = statement.entry
        if not self.file.dialect.has_overloads or entry is None or _arity(entry) is None:
            return False
        members = self._known[0].statements
        others = [
            _arity(s.entry) if s.entry else None for s in members if s.names & statement.names
        ]
        return bool(others) and None not in others and _arity(entry) not in others

    def _repeats_members(self, statement: Statement, reach: list[Known]) -> bool:
        entry = statement.entry
        twins = [known.inside(entry) for known in reach] if entry and statement.inner else []
        return any(twin.has(each) for twin in twins if twin for each in statement.inner or [])

    def _sort_twin(self, statement: Statement, reach: list[Known]) -> None:
        """For what has the name of something in the file, and is not the same."""
        entry = statement.entry
        if entry is None or statement.inner is None:
            if not _is_abridged(statement):
                self.offer.changes.append(statement)
            return
        twins = [twin for known in reach if (twin := known.inside(entry))]
        if not twins:
            self.offer.changes.append(statement)
        for each in statement.inner if twins else []:
            if any(twin.has(each) for twin in twins):
                self.offer.repeats.append(each)
            elif any(each.names & twin.names for twin in twins):
                self._sort_twin(each, twins)
            elif self._joins_owner(statement):
                self.offer.helpers.append(Helper(each, 0))
            else:
                self.offer.strays.append(each)

    def _joins_owner(self, block: Statement) -> bool:
        """Whether it is a further block of methods for the target's own type."""
        owner = self.levels[0].owner
        is_same = owner and block.entry and owner.own_name == block.entry.own_name
        return bool(is_same and block.is_extension)

    def _home(self, statement: Statement, depth: int) -> int:
        """Where a helper goes that came with nothing round it."""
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

    def _is_member(self, statement: Statement, level: Level) -> bool:
        entry = statement.entry
        if statement.is_framed:
            return True
        if self.file.dialect.has_implicit_this and entry and entry.kind == "function":
            members = Known(level.others).names - {level.owner.own_name if level.owner else ""}
            return bool(statement.mentions & {"this", *members}) or self._is_called_on_self(
                statement
            )
        if entry and entry.kind == "function" and b"self " in header(self.reply, entry).core:
            return True
        return not statement.is_extension and self._is_called_on_self(statement)

    def _is_called_on_self(self, statement: Statement) -> bool:
        return bool(statement.names & self._own_members)

    @cached_property
    def _own_members(self) -> set[str]:
        selves = {*_SELVES, *self.old.name.split(".")[-2:-1]}
        found = [
            token.text.decode(errors="surrogateescape")
            for token in tokens(self.reply, 0, len(self.reply.text))
        ]
        triples = zip(found, found[1:], found[2:], strict=False)
        return {name for a, link, name in triples if a in selves and link.encode() in _LINKS}


def _arity(function: Entry) -> int | None:
    """None unless it is fixed."""
    parameters = function.node.child_by_field_name("parameters")
    if parameters is None or re.search(rb"\.\.\.|=|\bparams\b", parameters.text or b""):
        return None
    return sum(not is_comment(each) for each in parameters.named_children)


def _is_abridged(statement: Statement) -> bool:
    """Whether it only stands for what the file has, as a prototype or `{ /* ... */ }` does."""
    file, entry = statement.file, statement.entry
    if statement.is_forward or not entry or not entry.body:
        return statement.is_forward
    code = b"".join(token.text for token in tokens(file, *entry.body.byte_range))
    return code in (b"{}", b"{...}") and bool(elisions(file, *entry.body.byte_range))
