"""Indexes a project's files, and finds what a name refers to. Each language has a subclass."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from evolve_lsp.core import limits
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.text import decode, encode
from evolve_lsp.syntax.generic.context_file import Declaration, File, Vocabulary
from evolve_lsp.syntax.generic.dialect import Chain, Dialect
from evolve_lsp.syntax.lookups import grouped, per_object
from evolve_lsp.syntax.nodes import upwards
from evolve_lsp.syntax.rows import shared_start

EVERYTHING = "*"
TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|unittests?|fixtures|testdata|__snapshots__)/"
    r"|(?:^|[/._-])(?:tests?|spec|unittest|conftest)(?:[._-][^/]*)?$"
    r"|(?:Tests?|IT)\.\w+$|(?:^|/)Test[A-Z][^/]*$"
)
"""Tests, and the files that only they use, in any language."""

_OTHER_FILE_BYTES = 1 * limits.MB
_LONGEST_CHAIN = 12
_LONGEST_DETOUR = 40
_FILES_SEARCHED = 16


class ImportBinding(NamedTuple):
    name: str
    """The name that the import binds, or `EVERYTHING`."""
    module: str
    member: Chain
    node: Node
    """The statement that is shown for the import."""


class CodeIndex(ABC):
    """Reads and parses each file of a project at most once, and only when it is asked about."""

    vocabulary: Vocabulary
    suffixes: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()
    """The names of the files at the top of a package."""
    generated: tuple[str, ...] = ()
    """Folders at the top of a package that hold build output or other people's code."""
    test_path = TEST_PATH

    def __init__(self, dialect: Dialect, snapshot: Snapshot, home: str = "") -> None:
        self.dialect, self.snapshot, self.home = dialect, snapshot, home
        self._lookups: dict[tuple[str, Chain], list[Declaration]] = {}
        self._depth = 0

    @abstractmethod
    def packages_used(self) -> set[str]:
        """The top-level packages that the project imports or depends on, and its own."""

    @abstractmethod
    def read_imports(self, file: File) -> Iterable[ImportBinding]: ...

    def dialect_of(self, path: str) -> Dialect:
        return self.dialect

    def import_rows(self, file: File, used: set[str]) -> dict[Node, bytes]:
        """The text to show for each statement that imports one of these names."""
        found = (each.node for each in self.imports(file) if each.name in used)
        return {node: file.text[node.start_byte : node.end_byte].rstrip() for node in found}

    def elsewhere(self, file: File, chain: Chain) -> Iterator[list[Declaration]]:
        """Guesses where a name from outside the file is declared. The first that finds any wins."""
        return iter(())

    def family(self, owner: Declaration) -> Iterable[str]:
        """The files that may add members to a type."""
        return [owner.file.path]

    def other_handles(self, declaration: Declaration) -> Iterable[str]:
        """Words that a file may hold in place of the name of a declaration that it uses."""
        return ()

    def models_used(self, users: Sequence[Declaration]) -> list[Declaration]:
        """The database models that this code works with, the likeliest first."""
        return []

    def is_test_file(self, path: str) -> bool:
        return bool(self.test_path.search(path))

    def is_test_support(self, path: str) -> bool:
        """Whether a file holds tests, or anything else that only tests use."""
        return self.is_test_file(path)

    def is_called_by_class(self, method: Declaration) -> bool:
        """Whether the users of a method name only its class, as with a constructor."""
        return method.name in self.vocabulary.constructors

    def is_injected(self, used: Declaration, user: Declaration) -> bool:
        """Whether a framework hands one function's result to another, as with a fixture."""
        return False

    def is_distinct(self, method: Declaration) -> bool | None:
        """Whether no other type has a method of that name, if the language can tell."""
        return None

    def is_test(self, user: Declaration) -> bool:
        has_test_name = user.name.lower().startswith("test")
        return user.sort == "test" or (has_test_name and self.is_test_file(user.file.path))

    @cached_property
    def _listing(self) -> list[str]:
        found = self.snapshot.source_files(self.suffixes + self.manifests, self._is_generated)
        return list(dict.fromkeys([*found, *filter(None, [self.home])]))

    def _is_generated(self, folder: Path) -> bool:
        root = self.snapshot.root
        if (root / self.home).is_relative_to(folder):
            return False
        if folder.name not in self.generated:
            return (folder / "CMakeCache.txt").exists()
        return folder.parent == root or any((folder.parent / m).exists() for m in self.manifests)

    @cached_property
    def paths(self) -> list[str]:
        return [path for path in self._listing if not path.endswith(self.manifests)]

    @property
    def manifest_paths(self) -> list[str]:
        return [path for path in self._listing if posixpath.basename(path) in self.manifests]

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """The paths in each folder. The root is ""."""
        return grouped(self.paths, posixpath.dirname)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return grouped(self.paths, stem)

    def namesakes(self, path: str, origin: str) -> list[str]:
        """The files with the same stem as `path`, nearest to `origin` first."""
        return nearest_first(self._by_stem.get(stem(path), []), origin)

    def found_in(self, paths: Iterable[str], pattern: re.Pattern[bytes]) -> set[str]:
        """What the pattern's only group matches, in any of these files."""
        return {decode(each) for path in paths for each in pattern.findall(self.text(path))}

    def exists(self, path: str) -> bool:
        try:
            return not path.startswith(("../", "/")) and self.snapshot.exists(path)
        except (OSError, ValueError):
            return False

    @per_object
    def text(self, path: str) -> bytes:
        """A file's text. A huge or unreadable file counts as empty, unless it is the target's."""
        if path == self.home:
            return self.snapshot.read(path).text
        try:
            text = self.snapshot.read(path).text if self.exists(path) else b""
        except (BadInput, OSError):
            return b""
        return text if len(text) <= _OTHER_FILE_BYTES else b""

    @per_object
    def file(self, path: str) -> File:
        return File(path, self.text(path), self.dialect_of(path), self.vocabulary)

    @per_object
    def imports(self, file: File) -> list[ImportBinding]:
        return list(self.read_imports(file))

    def mentioning(self, name: str, paths: Iterable[str]) -> Iterator[str]:
        pattern = whole_word(name)
        return (path for path in paths if pattern.search(self.text(path)))

    def declared_in(self, paths: Iterable[str], name: str) -> list[Declaration]:
        """The declarations of a name, in the first of these files that has any."""
        found = (self.file(path).named(name) for path in self.mentioning(name, paths))
        return next(filter(None, found), [])

    def resolve(self, user: Declaration, chain: Chain) -> list[Declaration]:
        """What a name in `user` stands for. The chain may go on past the declaration."""
        file = user.file
        if not chain[0]:
            return []
        hidden = [e.body for e in user.ancestors if not self.vocabulary.sees_members and e.members]
        for scope in upwards(user.outer.parent):
            is_open = scope.parent and scope not in hidden and self.is_scope(scope)
            if is_open and (found := file.named(chain[0], scope)):
                return found
        return self.lookup(file, chain)

    def is_scope(self, node: Node) -> bool:
        return node.type not in self.vocabulary.wrappers + self.vocabulary.groups

    def lookup(self, file: File, chain: Chain) -> list[Declaration]:
        """What a name stands for at the top of a file."""
        key = (file.path, chain)
        if not 0 < len(chain) <= _LONGEST_CHAIN or self._depth > _LONGEST_DETOUR:
            return []
        if key not in self._lookups:
            self._lookups[key] = []  # This ends a cycle of imports.
            self._depth += 1
            found = file.named(chain[0]) or next(filter(None, self.elsewhere(file, chain)), [])
            self._depth -= 1
            self._lookups[key] = found
        return self._lookups[key]

    def attached(self, owner: Declaration) -> list[Declaration]:
        """The members of a type that are declared outside its body."""
        if not owner.name:
            return []
        paths = list(self.mentioning(owner.name, dict.fromkeys(self.family(owner))))
        return [
            member
            for path in nearest_first(paths, owner.file.path)[:_FILES_SEARCHED]
            for each in self.file(path).top
            if each.owner == owner.name
            for member in each.members or [each]
        ]


def whole_word(name: str) -> re.Pattern[bytes]:
    """A pattern for a whole word. Starting with the word makes it many times quicker."""
    word = re.escape(encode(name))
    return re.compile(rb"%b(?![\w\x80-\xff])(?<![\w\x80-\xff]%b)" % (word, word))


def joined(*parts: str) -> str:
    """A normal path in the workspace, whose root is ""."""
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def table(holder: Mapping[str, object], key: str) -> dict[str, object]:
    """A table of a parsed manifest, or an empty one if the key holds anything else."""
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def nearest_first(paths: Iterable[str], origin: str) -> list[str]:
    """Sorts paths: `origin`, then those named after it, then by the folders in common with it."""
    parts, name = origin.split("/"), stem(origin)

    def distance(path: str) -> tuple[bool, bool, int]:
        return path != origin, name not in stem(path), -shared_start(parts, path.split("/"))

    return sorted(paths, key=distance)
