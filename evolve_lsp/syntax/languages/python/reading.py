"""Sorts the statements of a reply: the target, what is new, and what may be dropped."""

import re
from collections.abc import Iterator

from evolve_lsp.core.errors import Discard
from evolve_lsp.core.text import encode
from evolve_lsp.syntax.languages.python.change import Change, Helper, member_anchor
from evolve_lsp.syntax.languages.python.grammar import shape
from evolve_lsp.syntax.languages.python.imports import (
    Import,
    imports_of,
    scope_imports,
    split,
    top_imports,
)
from evolve_lsp.syntax.languages.python.indent import (
    Style,
    reindent,
    restore_strings,
    unit_of,
    usual_unit,
)
from evolve_lsp.syntax.languages.python.interface import (
    check_complete,
    conform,
    decorator_shapes,
    elisions,
    header,
    is_placeholder,
    is_stub,
    parameters,
    same_call,
)
from evolve_lsp.syntax.languages.python.layout import Module, Statement, first_problem, in_scope
from evolve_lsp.syntax.languages.python.lines import COMPOUNDS
from evolve_lsp.syntax.languages.python.names import binders, bound_by, first_names, names_in
from evolve_lsp.syntax.languages.python.tokens import WORD
from evolve_lsp.syntax.notes import invalid, quoted

_MAIN_GUARD = re.compile(rb"if\W+__name__\s*==")
_METHOD_DECORATOR = re.compile(rb"@\s*(staticmethod|classmethod|property)\b")
_NAMES_ONLY = re.compile(rb"(?:%b|[,()*])+" % WORD)


def is_main_guard(statement: Statement) -> bool:
    return bool(_MAIN_GUARD.match(statement.code()))


def is_constant(statement: Statement) -> bool:
    """Whether it assigns to plain names, and to no attribute or item."""
    if statement.keyword in COMPOUNDS or statement.head.problem:
        return False
    found = statement.head_tokens()
    if any(token.text == b";" for token in found[:-1]):
        return False
    parts = list(split(found, b"="))
    names = next(split(parts[0], b":"), []) if len(parts) > 1 else []
    return statement.keyword == b"type" or bool(
        _NAMES_ONLY.fullmatch(b"".join(token.text for token in names))
        and names[-1].text != b"*"
        and bound_by(statement)
    )


def _is_method(statement: Statement) -> bool:
    return statement.keyword == b"def" and (
        [name for name, _ in parameters(statement)[:1]] in ([b"self"], [b"cls"])
        or any(_METHOD_DECORATOR.match(statement.code(line)) for line in statement.decorators)
    )


def check_syntax(statement: Statement) -> None:
    if problem := first_problem(statement):
        line, what = problem
        raise invalid(f"Syntax error at {quoted(statement.code(line))}: {what}. Correct it.")


class Reading:
    """One reply, held against the original. Raises `Discard` for what may not be spliced."""

    def __init__(self, original: Module, old: Statement, code: bytes) -> None:
        self._original, self._old = original, old
        self._code = Module(code)
        self._new = self._find_target()
        self._member = member_anchor(old)
        self._imports: list[Import] = []
        self._helpers: list[Helper] = []
        self._actions: list[Statement] = []
        self._restated: set[Statement] = set()
        self._has_placeholder = False

    def change(self) -> Change:
        """With every import and helper on offer, needed or not."""
        definition = self._definition()
        for statement, home in self._others():
            self._sort(statement, home)
        self._check_whole_file()
        return Change(definition, self._imports, self._helpers)

    def check_actions(self, kept: list[Helper]) -> None:
        """Refuses the statements that would run on import, unless they only show the target off."""
        needed = {name for helper in kept for name in helper.bound}
        scratch = {name for helper in self._helpers for name in helper.bound} - needed
        for statement in self._actions:
            if not self._is_example(statement, scratch, needed):
                check_syntax(statement)
                raise invalid(
                    f"{quoted(statement.code())} is outside {self._old.name} and would run on "
                    "import. Add only imports, functions, classes and `NAME = value` constants."
                )
            scratch |= bound_by(statement)

    def _find_target(self) -> Statement:
        old = self._old
        named = [each for each in self._code.definitions() if each.name == old.name]
        if not named:
            raise invalid(f"The code does not define {old.name}. Write all of it, under that name.")
        fitting = [each for each in named if each.qualified_name == old.qualified_name] or [
            each for each in named if f".{old.qualified_name}".endswith(f".{each.qualified_name}")
        ]
        if not fitting:
            return self._set_free(named[-1])
        namesakes = self._original.namesakes(old.qualified_name)
        if len(fitting) == len(namesakes):
            return fitting[namesakes.index(old)]
        return max(
            reversed(fitting),
            key=lambda each: (
                not any(_restates(each, other) for other in namesakes if other is not old),
                same_call(old, each),
                not _restates(each, old),
            ),
        )

    def _set_free(self, new: Statement) -> Statement:
        """An indented method that follows a helper only looks as if it were inside it."""
        holder = new.parent
        if holder is None or holder.parent or not holder.name or not self._old.parent:
            raise invalid(
                f"{self._old.name} is defined inside something else. Write it on its own."
            )
        index = holder.body.index(new)
        while index and holder.keyword == b"def" and _is_method(holder.body[index - 1]):
            index -= 1
        holder.body, freed = holder.body[:index], holder.body[index:]
        holder.end = holder.body[-1].end if holder.body else holder.head.end
        for statement in freed:
            statement.parent = None
        self._code.body += freed
        return new

    def _definition(self) -> bytes:
        old, new = self._old, self._new
        check_complete(old.name, _with_comments_below(new), _with_comments_below(old))
        if new.text == old.text:
            return old.text
        check_syntax(new)
        style = Style(old.head.indent, unit_of(old) or usual_unit(self._original))
        return conform(reindent(Module(restore_strings(new, old)).body[0], style), old)

    def _others(self) -> Iterator[tuple[Statement, Statement | None]]:
        """The other statements, each with the original's class or function that it stands in."""
        path = [*self._new.ancestors, self._new]
        home = None
        for step in path:
            yield from ((each, home) for each in self._code.siblings(step) if each is not step)
            if step is not self._new:
                wrapper = self._original_of(step)
                home = wrapper if wrapper.name else home

    def _original_of(self, wrapper: Statement) -> Statement:
        for old in self._old.ancestors:
            if not wrapper.name:
                if _clauses(wrapper) == _clauses(old)[: len(_clauses(wrapper))]:
                    return old
            elif wrapper.name == old.name:
                is_bare = wrapper.keyword == b"class" and not parameters(wrapper)
                same_decorators = set(decorator_shapes(wrapper)) <= set(decorator_shapes(old))
                if same_decorators and (is_bare or same_call(old, wrapper)):
                    return old
        raise self._changed(quoted(header(wrapper)))

    def _sort(self, statement: Statement, home: Statement | None) -> None:
        owner = self._member.parent if self._member else None
        if home is None and owner and _is_method(statement):
            home = None if binders(self._original.body, statement.name) else owner
        if is_placeholder(statement):
            self._has_placeholder = True
        elif home is None and (imports := imports_of(statement)):
            self._add_imports(imports)
        elif restated := self._restatement(statement, home):
            self._restated.add(restated)
        elif statement.as_string or self._repeats_hints(statement):
            return
        elif home not in (None, owner):
            raise self._changed(quoted(statement.code()))
        elif statement.name or is_constant(statement):
            self._add_helper(statement, home)
        elif home:
            raise self._changed(quoted(statement.code()))
        else:
            self._actions.append(statement)

    def _repeats_hints(self, statement: Statement) -> bool:
        """Whether it is a part of the file's `if TYPE_CHECKING` block."""
        if statement.keyword != b"if" or b"TYPE_CHECKING" not in statement.code():
            return False
        known = {each for each, _ in scope_imports(self._original)}
        parts = [imports_of(child) for child in statement.body]
        return bool(parts) and all(part and known.issuperset(part) for part in parts)

    def _add_imports(self, imports: list[Import]) -> None:
        for each in imports:
            if each.member == "*" and each not in top_imports(self._original):
                raise invalid(f"`{each}` could hide names of the file. Import each by name.")
        self._imports += [each for each in imports if each.module != "__future__"]

    def _restatement(self, statement: Statement, home: Statement | None) -> Statement | None:
        scopes = [home.body] if home else [self._original.body]
        if statement.parent is None:
            scopes += [ancestor.body for ancestor in self._old.ancestors if ancestor.name]
        peers = [
            each
            for scope in scopes
            for each in in_scope(scope)
            if (each.keyword, each.name) == (statement.keyword, statement.name)
        ]
        peers.sort(key=lambda each: each in self._restated)
        same_text = (each for each in peers if each.text == statement.text)
        return next(same_text, None) or next((p for p in peers if _restates(statement, p)), None)

    def _add_helper(self, statement: Statement, home: Statement | None) -> None:
        for name in sorted(bound_by(statement)):
            if binders(home.body if home else self._original.body, name):
                raise self._changed(name)
            if home and name.startswith("__") and name.endswith("__"):
                raise self._changed(f"class {home.name}, by adding {name}")
        self._helpers.append(Helper.at(self._code, statement, is_member=home is not None))

    def _changed(self, what: str) -> Discard:
        return invalid(
            f"The code changes {what}, but only {self._old.qualified_name} may change. "
            "Leave the rest as it is, and put new behaviour in a helper with a new name."
        )

    def _check_whole_file(self) -> None:
        """A reply that repeats most of the file, needed or not, is a new version of the file."""
        used = first_names(names_in(self._new.text).used | names_in(self._old.text).used)
        repeated = [s for s in self._restated if not s.parent and not s.as_string]
        for statement in repeated:
            if bound_by(statement) & used:
                used = used | first_names(names_in(statement.text).used)
        if self._has_placeholder or all(bound_by(s) & used for s in repeated):
            return
        path = [*self._old.ancestors, self._old]
        missing = [
            each
            for step in path[: len(self._new.ancestors) + 1]
            for each in self._original.siblings(step)
            if each not in path and each not in self._restated
            if not (each.as_string or imports_of(each) or is_placeholder(each))
            if not is_main_guard(each) or any(map(is_main_guard, self._actions))
        ]
        if len(missing) > len(self._restated) or (missing and elisions(self._code.text)):
            return
        # A new version of the file would not leave out what the target still needs.
        if missing and not any(bound_by(each) & used for each in missing):
            raise self._changed(f"or removes {missing[0].name or quoted(missing[0].code())}")
        self._check_same_preamble()

    def _check_same_preamble(self) -> None:
        old, new = self._original.body[0], self._code.body[0]
        if old.as_string and new.as_string and old not in self._restated:
            raise self._changed("the file's docstring")
        for each in top_imports(self._original):
            rivals = [rival for rival in self._imports if rival.name == each.name]
            is_named = each.member or each.alias or any(r.member or r.alias for r in rivals)
            if rivals and is_named and not any(rival.provides(each) for rival in rivals):
                raise self._changed(f"`{each}`")

    def _is_example(self, statement: Statement, scratch: set[str], needed: set[str]) -> bool:
        if is_main_guard(statement) or statement.keyword in (b"print", b"assert"):
            return statement.start > self._new.start
        names = names_in(statement.text)
        used = first_names(names.used)
        if statement.start < self._new.start or (used | names.bound) & needed:
            return False
        if any(binders(self._original.body, name) for name in names.bound):
            return False
        is_assignment = len(list(split(statement.head_tokens(), b"="))) > 1
        if is_assignment:
            return statement.keyword in map(encode, scratch)
        called = b"|".join(encode(each.name) for each in (self._old, self._old.top) if each.name)
        calls = re.search(rb"(?<![\w\x80-\xff])(?:%b)\(" % called, statement.text)
        return bool(calls or used & scratch)


def _with_comments_below(statement: Statement) -> bytes:
    below = re.compile(rb"(?:\s*[\r\n]%b[ \t]+#[^\r\n]*)*" % statement.head.indent)
    match = below.match(statement.file, statement.end)
    return statement.text + (match[0] if match else b"")


def _clauses(statement: Statement) -> list[bytes]:
    return [b"".join(statement.code(line).split()) for line in (statement.head, *statement.clauses)]


def _restates(new: Statement, old: Statement) -> bool:
    """Whether `new` repeats `old`, perhaps without its docstring or as a mere stub."""
    if shape(restore_strings(new, old)) == shape(old.text):
        return True
    if not new.name or new.keyword != old.keyword or not same_call(old, new):
        return False
    if is_stub(new) and elisions(new.text):
        return True
    if old.docstring and not new.docstring:
        start, end = old.docstring
        return shape(old.file[old.start : start] + old.file[end : old.end]) == shape(new.text)
    return False
