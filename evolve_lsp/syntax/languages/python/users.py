"""Finds the code that uses a definition: its callers, and the tests that reach it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from evolve_lsp.core.text import encode
from evolve_lsp.syntax.languages.python.change import attributes_in
from evolve_lsp.syntax.languages.python.layout import Statement, in_scope
from evolve_lsp.syntax.languages.python.names import names_in
from evolve_lsp.syntax.languages.python.project import (
    Project,
    Symbol,
    is_test_file,
    is_test_support,
)

_HOPS = 3
_CALLERS_FOLLOWED = 8
_FILES_PARSED = 12
_USERS_IN_A_FILE = 8
_ENOUGH_TESTS = 8


class Users:
    """Both lists are ranked: fewest calls away first, then nearest in the tree of folders."""

    def __init__(self, project: Project, target: Symbol) -> None:
        self._project, self._target = project, target
        self.callers: list[Symbol] = []
        self.tests: list[Symbol] = []
        frontier, seen = [target], {target}
        for hop in range(_HOPS):
            found = [user for symbol in frontier for user in self._users(symbol)]
            found = [user for user in dict.fromkeys(found) if user not in seen]
            seen.update(found)
            tests = [user for user in found if _is_test(user)]
            self.tests += sorted(tests, key=lambda test: self._unlikeness(test.statement))
            frontier = [user for user in found if user not in tests][:_CALLERS_FOLLOWED]
            if hop == 0:
                self.callers = [user for user in frontier if not is_test_support(user.path)]
            if len(self.tests) >= _ENOUGH_TESTS:
                break

    def test_files(self) -> tuple[str, ...]:
        """Those with a test that reaches the target, then those that mention it."""
        mentions = [path for path in self._mentioning(self._target) if is_test_file(path)]
        return tuple(dict.fromkeys([*(test.path for test in self.tests), *mentions]))

    def _unlikeness(self, user: Statement) -> int:
        """How many words of the target's name are not in the user's."""
        name = user.qualified_name.lower()
        return sum(word not in name for word in self._target.statement.name.lower().split("_"))

    def _mentioning(self, symbol: Symbol) -> list[str]:
        word = encode(_handle(symbol.statement).name)
        pattern = re.compile(rb"%b(?![\w\x80-\xff])(?<![\w\x80-\xff]%b)" % (word, word))
        owner = encode(symbol.statement.top.name)
        stem = symbol.path.rpartition("/")[2].partition(".")[0].strip("_")
        folders = set(PurePosixPath(symbol.path).parents)
        text = self._project.text
        return sorted(
            (path for path in self._project.paths if pattern.search(text(path))),
            key=lambda path: (
                path != symbol.path,
                owner not in text(path),
                stem not in path.rpartition("/")[2],
                -len(folders.intersection(PurePosixPath(path).parents)),
            ),
        )

    def _users(self, symbol: Symbol) -> Iterator[Symbol]:
        if outer := [each for each in symbol.statement.ancestors if each.keyword == b"def"]:
            yield Symbol(symbol.path, outer[0])
            return
        paths = self._mentioning(symbol)
        tests = [path for path in paths if is_test_support(path)]
        others = [path for path in paths if not is_test_support(path)]
        for path in others[:_FILES_PARSED] + tests[:_FILES_PARSED]:
            yield from self._users_in(path, symbol)

    def _users_in(self, path: str, symbol: Symbol) -> list[Symbol]:
        module, handle = self._project.module(path), _handle(symbol.statement)
        word = encode(handle.name)
        aliases = re.findall(rb"\b%b\s+as\s+(\w+)" % word, module.text)
        pattern = re.compile(b"|".join([word, *aliases]))
        found = []
        for function in sorted(_functions(module.body), key=self._unlikeness):
            is_inside = path == symbol.path and symbol.statement in (function, *function.ancestors)
            if is_inside or not pattern.search(module.text, function.start, function.end):
                continue
            if self._uses(Symbol(path, function), Symbol(symbol.path, handle), pattern):
                found.append(Symbol(path, function))
            if len(found) == _USERS_IN_A_FILE:
                break
        return found

    def _uses(self, user: Symbol, used: Symbol, pattern: re.Pattern[bytes]) -> bool:
        text, name = user.statement.text, used.statement.name
        if any(each.name for each in used.statement.ancestors):
            # The type of an object is unknown, so a mention of the class has to do.
            knows_class = encode(used.statement.top.name) in self._project.text(user.path)
            return name in attributes_in(text) and (knows_class or self._is_unique(name))
        if user.statement.name.startswith("test") and _takes_fixture(user, used):
            return True
        names = names_in(text)
        return any(
            used in self._project.resolve(user.path, chain, user.statement)
            for chain in names.now | names.later | names.imported
            if any(pattern.fullmatch(encode(part)) for part in chain)
        )

    def _is_unique(self, method: str) -> bool:
        if any(hasattr(kind, method) for kind in (str, list, dict, set)):
            return False
        definition = encode(f"def {method}(")
        return sum(definition in self._project.text(path) for path in self._project.paths) == 1


def _is_test(symbol: Symbol) -> bool:
    return is_test_file(symbol.path) and symbol.statement.name.startswith("test")


def _takes_fixture(test: Symbol, used: Symbol) -> bool:
    is_fixture = any(b"fixture" in used.statement.code(d) for d in used.statement.decorators)
    return is_fixture and encode(used.statement.name) in test.statement.code()


def _handle(definition: Statement) -> Statement:
    """What its users name: for `__init__` and its like, that is the class."""
    named = [each for each in definition.ancestors if each.name]
    return (
        named[-1]
        if named and definition.name.startswith("__") and definition.name.endswith("__")
        else definition
    )


def _functions(statements: list[Statement]) -> Iterator[Statement]:
    for statement in in_scope(statements):
        if statement.keyword == b"def":
            yield statement
        elif statement.keyword == b"class":
            yield from _functions(statement.body)
