"""Collects and ranks the code round a Python target."""

from collections.abc import Iterator
from dataclasses import replace

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, encode, with_line_ends
from evolve_lsp.syntax.language import Piece, Role, Surroundings
from evolve_lsp.syntax.languages.python.change import attributes_in, member_anchor
from evolve_lsp.syntax.languages.python.imports import imports_of
from evolve_lsp.syntax.languages.python.layout import Statement, in_scope, walk
from evolve_lsp.syntax.languages.python.names import (
    Chain,
    bound_by,
    first_names,
    local_names,
    names_in,
)
from evolve_lsp.syntax.languages.python.project import Project, Symbol
from evolve_lsp.syntax.languages.python.users import Users
from evolve_lsp.syntax.rows import row_number

_CALLERS = 3
_TESTS = 4
_BASES = 4
_SHORT_BYTES = 1_500
_BRIEF_ROWS = 8
_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})


def surroundings(snapshot: Snapshot, target: Target) -> Surroundings:
    project = Project(snapshot, target.path)
    symbol = Symbol(target.path, project.module(target.path).find(target))
    users = Users(project, symbol)
    return Surroundings(tuple(_Collector(project, symbol).pieces(users)), users.test_files())


class _Collector:
    def __init__(self, project: Project, target: Symbol) -> None:
        self._project, self._target = project, target
        self._shown = {target.statement}
        self._attributes = attributes_in(target.statement.text)
        # The code that was shown last, whose own dependencies make the next level.
        self._frontier = [target]

    def pieces(self, users: Users) -> Iterator[Piece]:
        path, target = self._target
        yield from self._imports()
        outer = [each for each in target.ancestors if each.keyword == b"def"]
        for function in outer[:1]:
            yield from self._piece("enclosing function", Symbol(path, function))
        yield from self._class_state()
        near, self._frontier = self._frontier, []
        yield from self._dependencies(near[:1])
        direct, self._frontier = self._frontier, []
        for test in users.tests[:1]:
            yield from self._piece("test", test)
        for caller in users.callers[:1]:
            yield from self._piece("caller", caller)
        yield from self._dependencies(direct + near[1:])
        yield from self._decorators()
        for test in users.tests[1:_TESTS]:
            yield from self._piece("test", test)
        for caller in users.callers[1:_CALLERS]:
            yield from self._piece("caller", caller)

    def _imports(self) -> Iterator[Piece]:
        """Those that the target uses. A star import may be the source of any name."""
        path, target = self._target
        module = self._project.module(path)
        used = first_names(_free_chains(target)) | {"*"}
        rows, starts = [], []
        for statement in in_scope(module.body):
            found = [e for e in imports_of(statement) if e.name in used or e.module == "__future__"]
            if found:
                guard = f"  # under `{decode(statement.top.code())}`" if statement.parent else ""
                rows.append(", ".join([str(found[0]), *(e.clause for e in found[1:])]) + guard)
                starts.append(statement.start)
        if rows:
            yield Piece("imports", path, row_number(module.text, starts[0]), "\n".join(rows))

    def _class_state(self) -> Iterator[Piece]:
        path, target = self._target
        anchor = member_anchor(target)
        owner = anchor.parent if anchor else target if target.keyword == b"class" else None
        if owner is None:
            return
        classes = [Symbol(path, owner)]
        for symbol in classes:
            bases = [base for base in self._bases(symbol) if base not in classes]
            classes += bases[: 1 + _BASES - len(classes)]
        for member in (m for symbol in classes for m in in_scope(symbol.statement.body)):
            if member.name in self._attributes and f"self.{member.name}" in decode(target.text):
                self._attributes = self._attributes | attributes_in(member.text)
        for symbol in classes:
            yield from self._piece("class", symbol)

    def _bases(self, symbol: Symbol) -> list[Symbol]:
        header = symbol.statement.file[symbol.statement.head.code : symbol.statement.header_end]
        chains = sorted(names_in(header + b" pass").now, key=lambda c: header.find(encode(c[0])))
        found = [base for chain in chains for base in self._project.resolve(symbol.path, chain)]
        return [base for base in found if base.statement.keyword == b"class"]

    def _dependencies(self, users: list[Symbol]) -> Iterator[Piece]:
        for path, user in users:
            self._attributes = self._attributes | attributes_in(user.text)
            decorators = _decorator_chains(user)
            for chain in _free_chains(user):
                if chain not in decorators:
                    for symbol in self._project.resolve(path, chain, user):
                        yield from self._piece(_role(symbol.statement), symbol)

    def _decorators(self) -> Iterator[Piece]:
        path, target = self._target
        for chain in sorted(_decorator_chains(target)):
            for symbol in self._project.resolve(path, chain)[:1]:
                for piece in self._piece(_role(symbol.statement), symbol):
                    is_long = len(piece.text) > _SHORT_BYTES
                    yield (
                        replace(piece, text=piece.brief or "", shortened=True) if is_long else piece
                    )

    def _piece(self, role: Role, symbol: Symbol) -> Iterator[Piece]:
        path, statement = symbol
        if statement in self._shown:
            return
        target = self._target.statement
        if statement.keyword == b"class":
            members = self._relevant_members(statement)
            text = _outline(statement, members, target)
        else:
            members, text = [statement], _without(statement, target)
        self._shown.update(walk(members), [statement])
        if role not in ("test", "caller"):
            self._frontier += [Symbol(path, each) for each in members if each is not target]
        line = row_number(statement.file, statement.start)
        yield Piece(
            role, path, line, decode(text), decode(_brief(statement)), statement.qualified_name
        )

    def _relevant_members(self, owner: Statement) -> list[Statement]:
        target = self._target.statement
        is_short = owner.end - owner.start <= _SHORT_BYTES and owner not in target.ancestors
        wanted = self._attributes | _CONSTRUCTORS
        return [
            member
            for member in owner.body
            if is_short or not member.name or bound_by(member) & wanted
            if not member.as_string
        ]


def _role(statement: Statement) -> Role:
    return "type" if statement.keyword == b"class" else "helper" if statement.name else "constant"


def _free_chains(user: Statement) -> list[Chain]:
    """What the code takes from its module or imports itself, in order of appearance."""
    names = names_in(user.text)
    chains = names.used
    for outer in user.ancestors:
        if outer.keyword == b"def":
            chains = {chain for chain in chains if chain[0] not in local_names(outer)}
    code = b"\n".join(user.code(line) for line, _ in user.lines())
    return sorted(chains | names.imported, key=lambda c: (code.find(encode(c[0])), c))


def _decorator_chains(user: Statement) -> set[Chain]:
    """Those that only its decorators use. How a decorator works seldom matters to a rewrite."""
    rest = (
        names_in(with_line_ends(user.file[user.head.start : user.end])) if user.decorators else None
    )
    return names_in(user.text).used - rest.used if rest else set()


def _without(statement: Statement, target: Statement) -> bytes:
    """Its text, with a mark in place of the target if it holds that."""
    mark = target.head.indent + encode(f"# ({target.name}, the target, is here)")
    if statement is target:
        return mark
    if statement not in target.ancestors:
        return statement.text
    file = statement.file
    return with_line_ends(
        file[statement.start : target.start] + mark + file[target.end : statement.end]
    )


def _outline(owner: Statement, members: list[Statement], target: Statement) -> bytes:
    """A class with only these members in full, and the names of the others."""
    rows = [_heading(owner)]
    left_out = []
    for member in owner.body:
        if member in members or member is target or member in target.ancestors:
            rows.append(b"\n" * bool(member.name) + _without(member, target))
        elif member.name:
            left_out.append(member.name)
    if left_out:
        names = ", ".join(dict.fromkeys(left_out))
        rows.append(b"\n" + owner.body[0].head.indent + encode(f"# Not shown: {names}"))
    return b"\n".join(rows)


def _heading(definition: Statement) -> bytes:
    """The decorators, the header, and the first paragraph of the docstring."""
    file = definition.file
    heading = with_line_ends(file[definition.start : definition.head.end])
    if not (definition.body and definition.docstring):
        return heading
    docstring = with_line_ends(file[slice(*definition.docstring)])
    paragraph, cut, _ = docstring.partition(b"\n\n")
    closing = docstring[-3:] if cut else b""
    return heading + b"\n" + definition.body[0].head.indent + paragraph + closing


def _brief(statement: Statement) -> bytes:
    if statement.name and statement.body:
        return _heading(statement) + b"\n" + statement.body[0].head.indent + b"..."
    rows = statement.text.split(b"\n")[:_BRIEF_ROWS]
    return b"\n".join([*(encode(decode(row)[:200]) for row in rows), b"..."])
