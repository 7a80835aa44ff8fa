"""Finds the code that uses a declaration: its callers, and the tests that reach it."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from evolve_lsp.core.text import encode
from evolve_lsp.syntax.generic.context_file import Declaration, File
from evolve_lsp.syntax.generic.context_project import CodeIndex, nearest_first, whole_word
from evolve_lsp.syntax.generic.dialect import first_names
from evolve_lsp.syntax.lookups import per_object
from evolve_lsp.syntax.nodes import text_of, upwards

_HOPS = 3
_CALLERS_FOLLOWED = 8
_FILES_PARSED = 12
_USERS_IN_A_FILE = 8
_MENTIONS_IN_A_FILE = 60
_ENOUGH_TESTS = 8
_CALL = re.compile(rb"\s*\(")
_WORDS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


class CallerSearch:
    """The callers and tests of a target: fewest calls away first, then nearest by folder."""

    def __init__(self, project: CodeIndex, target: Declaration) -> None:
        self._project, self._target = project, target
        self.callers: list[Declaration] = []
        self.tests: list[Declaration] = []
        self.related_tests: list[Declaration] = []
        """The tests that use the target itself, or whose names say that they are about it."""
        frontier, seen = [target], {target}
        for hop in range(_HOPS):
            users = {used: list(self._users(used)) for used in frontier}
            found = [
                u
                for u in dict.fromkeys(u for each in users.values() for u in each)
                if u not in seen
            ]
            doubtful = {test for used in users for test in self._of_namesakes(used, users[used])}
            seen.update(found)
            tests = [user for user in found if self._is_test(user)]
            tests.sort(key=lambda test: (test in doubtful, self._unlikeness(test)))
            self.tests += tests
            self.related_tests += [
                t for t in tests if not (t in doubtful or (hop and self._unlikeness(t)))
            ]
            others = [user for user in found if user not in tests]
            frontier = [user for user in others if user.name][:_CALLERS_FOLLOWED]
            if hop == 0:
                self.callers = [u for u in others if not project.is_test_support(u.file.path)]
            if len(self.tests) >= _ENOUGH_TESTS:
                break

    def test_files(self) -> tuple[str, ...]:
        """The files with a test that reaches the target, then those that mention it."""
        mentions = filter(self._project.is_test_file, self._mentioning(self._target))
        return tuple(dict.fromkeys([*(test.file.path for test in self.tests), *mentions]))

    def _of_namesakes(self, used: Declaration, users: list[Declaration]) -> list[Declaration]:
        """The tests that seem to call another class's method of the same name."""
        if not used.class_name:
            return []
        tests = list(filter(self._is_test, users))

        def naming(owner: str) -> list[Declaration]:
            word = whole_word(owner)
            places = ((test, test.holder or test) for test in tests)  # A set-up may make it.
            return [test for test, at in places if word.search(at.file.text, at.start, at.end)]

        own = naming(used.class_name)
        if own and not self._is_rare(used):
            return [test for test in tests if test not in own]
        rivals = (each for each in used.file.top if used.name in (m.name for m in each.members))
        return [test for rival in rivals for test in naming(rival.name) if test not in own]

    def _is_test(self, user: Declaration) -> bool:
        is_script = user.name in ("", "main") and self._project.is_test_file(user.file.path)
        return is_script or self._project.is_test(user)

    def _unlikeness(self, user: Declaration) -> int:
        """How many words of the target's name are not in the user's class name or heading."""
        heading = (encode(user.class_name) + user.heading).lower()
        return sum(encode(w.lower()) not in heading for w in _WORDS.findall(self._target.name))

    def _handle(self, used: Declaration) -> str:
        """The name by which other code uses a declaration."""
        return (self._project.is_called_by_class(used) and used.class_name) or used.name

    @per_object
    def _mentioning(self, used: Declaration) -> list[str]:
        project, owner = self._project, encode(used.class_name)
        words = filter(None, [self._handle(used), *project.other_handles(used)])
        paths = {path: 0 for word in words for path in project.mentioning(word, project.paths)}
        nearest = nearest_first(paths, used.file.path)
        return sorted(nearest, key=lambda path: owner not in project.text(path))

    def _users(self, used: Declaration) -> Iterator[Declaration]:
        outer = [each for each in used.ancestors if each.sort == "function"]
        paths = [used.file.path] if outer and not used.class_name else self._mentioning(used)
        tests = [path for path in paths if self._project.is_test_support(path)]
        others = [path for path in paths if not self._project.is_test_support(path)]
        for path in others[:_FILES_PARSED] + tests[:_FILES_PARSED]:
            yield from islice(self._users_in(self._project.file(path), used), _USERS_IN_A_FILE)
        yield from outer[:1]

    def _users_in(self, file: File, used: Declaration) -> Iterator[Declaration]:
        handle = self._handle(used)
        imports = self._project.imports(file)
        aliases = [e.name for e in imports if e.name != handle and e.member[-1:] == (handle,)]
        if any(self._project.other_handles(used)):
            aliases += [e.name for e in imports if used in self._project.lookup(file, (e.name,))]
        words = list(filter(None, dict.fromkeys([handle, *aliases])))
        mentions = (match for word in words for match in whole_word(word).finditer(file.text))
        found = (self._user_at(file, *m.span()) for m in islice(mentions, _MENTIONS_IN_A_FILE))
        for user in sorted(dict.fromkeys(filter(None, found)), key=self._unlikeness):
            if not used.holds(user) and not user.holds(used) and self._uses(user, used, words):
                yield user

    def _user_at(self, file: File, start: int, end: int) -> Declaration | None:
        """The test or function round a word, else the statement if the word is called."""
        node = file.root.descendant_for_byte_range(start, end)
        if node is None or (node.start_byte, node.end_byte) != (start, end):
            return None
        # A decorator stands beside its definition, and is a part of it.
        holders = (each.parent for each in upwards(node) if each.type in file.dialect.attributes)
        wrapper = next((h for h in holders if h and h.type in file.vocabulary.wrappers), None)
        around = list(file.around(wrapper.children[-1] if wrapper else node))
        functions = [each for each in around if each.sort == "function" and each.body]
        in_heading = (each for each in functions if each.body and end <= each.body.start_byte)
        if any(each.name == text_of(node) for each in in_heading):
            return None  # The word is the name of another definition.
        if not file.dialect.takes_local_helpers:  # An inner function is part of the outer one.
            functions.reverse()
        if found := [each for each in around if each.sort == "test"] + functions:
            return found[0]
        if not _CALL.match(file.text, end) or (around and around[0].sort != "value"):
            return None
        return around[0] if around else self._statement(file, list(upwards(node))[-2:][0])

    @per_object
    def _statement(self, file: File, statement: Node) -> Declaration:
        return Declaration(file, statement, statement, "value", ())

    def _uses(self, user: Declaration, used: Declaration, words: list[str]) -> bool:
        chains = [chain for chain in user.chains if any(word in chain for word in words)]
        if user.file.dialect.loading:  # A name in an annotation is no call.
            running = first_names(user.uses.now | user.uses.later | user.uses.imported)
            chains = [chain for chain in chains if not chain[0] or chain[0] in running]
        if user.name == used.name and not user.class_name:
            chains = [chain for chain in chains if chain != (user.name,)]
        is_injected = self._project.is_injected(used, user)
        if is_injected or any(used in self._project.resolve(user, chain) for chain in chains):
            return True
        if not (chains and used.class_name):
            return False
        if self._handle(used) == used.class_name:
            return True
        # The type of an object is unknown, so a mention of the class has to do.
        is_member = any(used.name in chain[1:] for chain in chains)
        is_sibling = self._project.vocabulary.sees_members and user.class_name == used.class_name
        names = [used.class_name, *self._project.other_handles(used)]
        knows_class = any(encode(name) in user.file.text for name in names)
        return is_sibling or (is_member and (knows_class or self._is_rare(used)))

    def _is_rare(self, method: Declaration) -> bool:
        """Whether a method's name is unlikely to be shared with another type's method."""
        if (is_distinct := self._project.is_distinct(method)) is not None:
            return is_distinct
        has_several_words = len(_WORDS.findall(method.name)) > 1
        return has_several_words and len(self._mentioning(method)) < _FILES_PARSED
