"""Collects and ranks the code round a target, in any language."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from tree_sitter import Node

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import Edit, apply_edits, decode, encode, with_line_ends
from evolve_lsp.syntax.generic.context_file import Declaration, File
from evolve_lsp.syntax.generic.context_project import EVERYTHING, CodeIndex
from evolve_lsp.syntax.generic.context_users import CallerSearch
from evolve_lsp.syntax.language import Callee, Piece, Role, Surroundings
from evolve_lsp.syntax.rows import indentation, row_number

_CALLERS = 3
_TESTS = 4
_WRITERS = 3
_BASES = 4
_NAMESAKES = 4
_DEPENDENCIES = 40
_FIELD_BYTES = 300
_SHORT_BYTES = 1_500
_ENCLOSING_BYTES = 4_000
_RUNNING_BYTES = 11_000
_SCRIPTS = 2
_SCRIPT_CHARACTERS = 4_000
_BRIEF_ROWS = 8
_NAMES_LISTED = 40
_RESETS = ("reset", "clear")
_WRITE = re.compile(
    rb"\b(?:self|this)\.(\w+)(?:(?:\[[^\n]*?\])? *[-+|]?=(?!=)"
    rb"|\.(?:append|add|insert|extend|update|push|pop|remove|set|delete|clear)\()"
)
_ROLES: dict[str, Role] = {"type": "type", "value": "constant"}


def surroundings(
    project: CodeIndex,
    target: Target,
    callees: Sequence[Callee] = (),
    callers: Sequence[Target] = (),
    scripts: Sequence[str] = (),
) -> Surroundings:
    """`callees` are what a profile shows under the target, and `callers` and `scripts` above it."""
    found = _declaration(project, target)
    users = CallerSearch(project, found)
    running = {
        _declaration(project, definition): share
        for definition, share in callees
        if definition.path.endswith(project.suffixes)
    }
    above = [_declaration(project, one) for one in callers if one.path.endswith(project.suffixes)]
    pieces = _PieceCollector(project, found).pieces(users, running, above, scripts)
    return Surroundings(tuple(pieces), users.test_files())


def _declaration(project: CodeIndex, target: Target) -> Declaration:
    name = target.name.replace("::", ".").rpartition(".")[2]
    return project.file(target.path).at(target.start, target.end, name)


class _PieceCollector:
    def __init__(self, project: CodeIndex, target: Declaration) -> None:
        self._project, self._target = project, target
        self._vocabulary = project.vocabulary
        self._whole = [target]
        self._outlined: set[Declaration] = set()
        self._scripts: list[File] = []
        self._wanted = self._members_used(target)
        # The code that was shown last, whose own dependencies make the next level.
        self._frontier: list[Declaration] = []

    def pieces(
        self,
        users: CallerSearch,
        running: Mapping[Declaration, float],
        above: list[Declaration],
        scripts: Sequence[str],
    ) -> Iterator[Piece]:
        # A distant test is worth its room only if nothing else shows the target in use.
        tests = users.related_tests or ([] if scripts else users.tests[:1])
        callers = list(dict.fromkeys([*above, *users.callers]))[: max(_CALLERS, len(above))]
        sizes = accumulate(each.end - each.start for each in running)
        slowest = list(running)[: max(1, sum(size <= _RUNNING_BYTES for size in sizes))]
        yield from self._imports()
        yield from self._enclosing()
        yield from self._running(slowest, running)
        yield from self._class_state()
        yield from self._models([self._target, *slowest])
        for holder in filter(None, (each.holder for each in slowest)):
            yield from self._piece("type", holder)
        yield from self._running(running, running)
        near, self._frontier = self._frontier, []
        yield from islice(self._dependencies([self._target]), _DEPENDENCIES)
        direct = self._frontier + near
        yield from self._models([self._target, *(e for e in direct if e.sort == "function")])
        for path in scripts[:_SCRIPTS]:
            yield from self._script(path)
        yield from self._users(tests[:1], above or callers[:1])
        yield from islice(self._dependencies(direct), _DEPENDENCIES)
        yield from self._decorators()
        yield from islice(self._writers(), _WRITERS)
        yield from self._users(tests[1:_TESTS], callers)

    def _running(
        self, callees: Iterable[Declaration], shares: Mapping[Declaration, float]
    ) -> Iterator[Piece]:
        for callee in callees:
            if not callee.holds(self._target):
                self._wanted |= self._members_used(callee)
                yield from (replace(p, share=shares[callee]) for p in self._piece("helper", callee))

    def _models(self, users: list[Declaration]) -> Iterator[Piece]:
        for model in self._project.models_used(users):
            self._wanted.add("Meta")  # It holds the ordering and the indexes.
            for each in (model, *self._bases(model)):
                yield from self._piece("type", each)

    def _script(self, path: str) -> Iterator[Piece]:
        """The piece for a file that the command starts, less the code that is shown elsewhere."""
        if not path.endswith(self._project.suffixes):
            return
        file = self._project.file(path)
        definitions = [each for each in file.top if each.sort != "value"]
        shown = [each for each in definitions if any(map(each.holds, self._whole))]
        text = self._without(file, shown)
        if is_long := len(text) > _SCRIPT_CHARACTERS:
            unused = [each for each in definitions if each in shown or each.name != "main"]
            text = self._without(file, unused)
        else:
            self._scripts.append(file)
        if 0 < len(text) <= 2 * _SCRIPT_CHARACTERS:
            yield Piece("script", path, 1, text, shortened=is_long)

    def _without(self, file: File, left_out: list[Declaration]) -> str:
        edits = [Edit(e.start, e.end, self._remark(e, f"({e.name} is here)")) for e in left_out]
        return _str(apply_edits(file.text, edits)).strip("\n")

    def _users(self, tests: list[Declaration], callers: list[Declaration]) -> Iterator[Piece]:
        for test in (each for each in tests if each.file not in self._scripts):
            yield from self._piece("test", test)
        for caller in (each for each in callers if each.file not in self._scripts):
            yield from self._piece("caller", caller)

    def _members_used(self, user: Declaration) -> set[str]:
        first = 0 if self._vocabulary.sees_members else 1
        return {name for chain in user.chains for name in chain[first:]}

    def _imports(self) -> Iterator[Piece]:
        file = self._target.file
        used = {chain[0] for chain in self._target.chains} | {EVERYTHING}
        if rows := self._project.import_rows(file, used):
            line = row_number(file.text, next(iter(rows)).start_byte)
            yield Piece("imports", file.path, line, _str(b"\n".join(rows.values())))

    def _enclosing(self) -> Iterator[Piece]:
        """The piece for the function round the target, which is only outlined if it is long."""
        for function in [each for each in self._target.ancestors if each.sort == "function"][:1]:
            if function.end - function.start <= _ENCLOSING_BYTES:
                yield from self._piece("enclosing function", function)
            else:
                self._outlined.add(function)
                yield _as_piece("enclosing function", function, _brief(function), shortened=True)

    def _class_state(self) -> Iterator[Piece]:
        target = self._target
        classes = [target] if target.sort == "type" else [*filter(None, [target.holder])]
        if self._vocabulary.shows_state:
            classes = [each for each in target.ancestors if each.sort == "type"][:1] or classes
        if target.owner:
            classes += self._project.resolve(target, (target.owner,))[:1]
        for owner in classes:
            bases = [base for base in self._bases(owner) if base not in classes]
            classes += bases[: 1 + _BASES - len(classes)]
        members = [m for owner in classes for m in (*owner.members, *self._project.attached(owner))]
        for member in [m for m in members if self._wanted.intersection(m.names)]:
            self._wanted |= self._members_used(member)
        for owner in classes:
            yield from self._piece("class", owner)
        for owner in classes:
            yield from self._more_members(owner)

    def _writers(self) -> Iterator[Piece]:
        """The methods that change what the target reads, and so must keep any new index true."""
        target = self._target
        read = {encode(name) for name in self._members_used(target)}
        for member in target.holder.members if target.holder else ():
            writes = _WRITE.findall(member.file.text, member.start, member.end)
            if member.sort == "function" and (member.name in _RESETS or read.intersection(writes)):
                yield from self._piece("helper", member)

    def _bases(self, owner: Declaration) -> list[Declaration]:
        chains = owner.file.chains(owner.node, owner.body.start_byte) if owner.body else []
        found = [base for chain in chains for base in self._project.resolve(owner, chain)[:1]]
        return [base for base in dict.fromkeys(found) if base.sort == "type"]

    def _dependencies(self, users: list[Declaration]) -> Iterator[Piece]:
        for user in users:
            self._wanted |= self._members_used(user)
            for chain in (each for each in user.chains if each not in user.attribute_chains):
                for found in self._project.resolve(user, chain)[:_NAMESAKES]:
                    yield from self._piece(_ROLES.get(found.sort, "helper"), found)
                    if found.sort != "value" and found is not self._target:
                        yield from self._more_members(found)

    def _decorators(self) -> Iterator[Piece]:
        """The pieces for the target's decorators. A long one is cut short, as it seldom matters."""
        for chain in self._target.attribute_chains:
            for found in self._project.resolve(self._target, chain)[:1]:
                for piece in self._piece(_ROLES.get(found.sort, "helper"), found):
                    brief = replace(piece, text=piece.brief or "", shortened=True)
                    yield brief if len(piece.text) > _SHORT_BYTES else piece

    def _more_members(self, owner: Declaration) -> Iterator[Piece]:
        """The members of a type that are used, and that its own piece does not show."""
        may_have_members = owner.sort == "type" or owner.name[:1].isupper()
        attached = self._project.attached(owner) if may_have_members else []
        for member in (*owner.members, *attached):
            if self._wanted.intersection(member.names):
                yield from self._piece(_ROLES.get(member.sort, "helper"), member)

    def _piece(self, role: Role, declaration: Declaration) -> Iterator[Piece]:
        if declaration in self._outlined or any(each.holds(declaration) for each in self._whole):
            return
        hidden = self._hidden_members(declaration, is_own=role == "class")
        shown = [each for each in declaration.members if each not in hidden]
        if hidden:
            self._outlined.add(declaration)
        else:
            shown = [declaration]
        text = self._text(declaration, hidden, keeps_docs=role != "caller")
        self._whole += shown
        if role not in ("test", "caller"):
            self._frontier += [each for each in shown if each is not self._target]
        yield _as_piece(role, declaration, text)

    def _hidden_members(self, owner: Declaration, *, is_own: bool) -> list[Declaration]:
        apart = [one for one in owner.members if one in self._whole and one is not self._target]
        if owner.end - owner.start <= _SHORT_BYTES and not owner.holds(self._target):
            return apart
        constructors = {*self._vocabulary.constructors, owner.name}

        def is_shown(member: Declaration) -> bool:
            if member.holds(self._target) or self._wanted.intersection(member.names):
                return True
            if self._vocabulary.shows_state:
                return member.sort == "value" or member.name in constructors
            if member.name in constructors:
                return is_own or member.end - member.start <= 2 * _FIELD_BYTES
            is_small = member.end - member.outer.start_byte <= _FIELD_BYTES
            return is_own and is_small and member.sort == "value"

        return [member for member in owner.members if member in apart or not is_shown(member)]

    def _text(
        self, declaration: Declaration, hidden: list[Declaration], *, keeps_docs: bool
    ) -> bytes:
        """A declaration without the hidden members, and with a mark in place of the target."""
        text, target, base = declaration.file.text, self._target, declaration.start
        edits = []
        for member in hidden:
            start = len(text[base : member.lead].rstrip())
            end = member.end + text.startswith((b",", b";"), member.end)
            edits.append(Edit(start, end - base, b""))
        if names := list(dict.fromkeys(member.name for member in hidden if member.name)):
            listed = ", ".join(names[:_NAMES_LISTED]) + ", …" * (len(names) > _NAMES_LISTED)
            where = " here" * any(member in self._whole for member in hidden)
            note = b"\n\n" + self._remark(hidden[-1], f"Not shown{where}: {listed}")
            edits[-1] = Edit(edits[-1].start, edits[-1].end, note)
        shown = [member for member in declaration.members if member not in hidden]
        edits += [Edit(m.lead - base, m.start - base, b"") for m in shown if m.lead < m.start]
        if declaration.sort == "type" and (docstring := _docstring(declaration)):
            start, end = docstring.byte_range
            edits.append(Edit(start - base, end - base, _first_paragraph(text[start:end])))
        elif not keeps_docs:
            edits += [Edit(start - base, end - base, b"") for start, end in _docs(declaration)]
        if declaration.holds(target):
            mark = self._remark(target, f"({target.name}, the target, is here)")
            edits.append(Edit(target.start - base, target.end - base, mark))
        return apply_edits(text[base : declaration.end], edits)

    def _remark(self, place: Declaration, words: str) -> bytes:
        indent = indentation(place.file.text[place.start : place.node.start_byte])
        return indent + place.file.dialect.line_comment + b" " + encode(words)


def _as_piece(role: Role, shown: Declaration, text: bytes, *, shortened: bool = False) -> Piece:
    name = ".".join(filter(None, [shown.class_name, shown.name]))
    line = row_number(shown.file.text, shown.start)
    return Piece(role, shown.file.path, line, _str(text), _str(_brief(shown)), name, shortened)


def _docstring(declaration: Declaration) -> Node | None:
    return declaration.body and declaration.file.document.docstring(declaration.body)


def _docs(declaration: Declaration) -> Iterator[tuple[int, int]]:
    """The spans of the comment above a declaration, and of its docstring."""
    if declaration.start < declaration.code_start:
        yield declaration.start, declaration.code_start
    if docstring := _docstring(declaration):
        yield len(declaration.file.text[: docstring.start_byte].rstrip()), docstring.end_byte


def _first_paragraph(docstring: bytes) -> bytes:
    paragraph, cut, _ = with_line_ends(docstring).partition(b"\n\n")
    return paragraph + docstring[-3:] * bool(cut)


def _brief(declaration: Declaration) -> bytes:
    file, body = declaration.file.document, declaration.body
    if body and file.dialect.indentation and file.starts_row(body.start_byte):
        docstring = _docstring(declaration)
        inner = [_first_paragraph(docstring.text or b"")] if docstring else []
        return (b"\n" + file.margin(body.start_byte)).join([declaration.heading, *inner, b"..."])
    if body and declaration.sort == "function":
        return declaration.heading + b" ..."
    text, row = declaration.file.text, declaration.outer.start_byte
    rows = text[row : declaration.end].splitlines()[:_BRIEF_ROWS]
    cut = [encode(decode(row)[:200]) for row in rows]
    return text[declaration.start : row] + b"\n".join([*cut, b"..."])


def _str(text: bytes) -> str:
    return decode(with_line_ends(text))
