"""What a rewrite consists of, apart from any one version of the file."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, with_line_ends
from evolve_lsp.syntax.languages.python.imports import Import, top_imports
from evolve_lsp.syntax.languages.python.layout import Module, Statement
from evolve_lsp.syntax.languages.python.names import Names, bound_by, names_in
from evolve_lsp.syntax.languages.python.tokens import tokens


@dataclass(eq=False)
class Helper:
    """A new function, class or constant, with the comments above it."""

    statement: Statement
    comments: bytes
    is_member: bool
    """Whether it belongs in the target's class rather than in the module."""

    @classmethod
    def at(cls, module: Module, statement: Statement, *, is_member: bool) -> "Helper":
        comments = module.text[module.above(statement) : statement.start]
        return cls(statement, with_line_ends(comments), is_member)

    @cached_property
    def bound(self) -> set[str]:
        return bound_by(self.statement)

    @property
    def names(self) -> Names:
        return names_in(self.statement.text)

    @property
    def text(self) -> bytes:
        return self.comments + self.statement.text


@dataclass
class Change:
    definition: bytes
    """The new target, indented for its place, with LF line ends."""
    imports: list[Import] = field(default_factory=list)
    helpers: list[Helper] = field(default_factory=list)


def member_anchor(definition: Statement) -> Statement | None:
    """The definition, or what holds it, that stands directly in the nearest class."""
    chain = [*definition.ancestors, definition]
    return next((s for s in chain[::-1] if s.parent and s.parent.keyword == b"class"), None)


def attributes_in(code: bytes) -> set[str]:
    """Every name that follows a dot, also in the fields of f-strings."""
    found = list(tokens(code, 0, len(code)))
    names = {decode(b.text) for a, b in pairwise(found) if a.text == b"."}
    return names | {name for chain in names_in(code).used for name in chain[1:]}


def change_between(original: Module, target: Target, candidate: Module) -> Change:
    old, new = original.find(target), candidate.find(target)
    imports = Counter(top_imports(candidate)) - Counter(top_imports(original))
    levels = [(old.top, new.top, False)]
    if (old_member := member_anchor(old)) and (new_member := member_anchor(new)):
        levels.append((old_member, new_member, True))
    helpers = []
    for before, after, is_member in levels:
        known = {statement.text for statement in original.siblings(before)}
        helpers += [
            Helper.at(candidate, statement, is_member=is_member)
            for statement in candidate.siblings(after)
            if statement is not after
            and statement.keyword not in (b"import", b"from")
            and statement.text not in known
        ]
    return Change(new.text, list(imports), helpers)
