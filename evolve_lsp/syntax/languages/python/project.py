"""The project's files, and what a name in one of them refers to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from evolve_lsp.core import limits
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.text import decode, encode
from evolve_lsp.syntax.languages.python.imports import (
    Import,
    imported_packages,
    imports_of,
    is_standard,
    scope_imports,
)
from evolve_lsp.syntax.languages.python.layout import Module, Statement, walk
from evolve_lsp.syntax.languages.python.names import Chain, binders

SUFFIXES = (".py", ".pyw")

_OTHER_FILE_BYTES = 1 * limits.MB
_IMPORT_ROW = re.compile(rb"from[ \t]+([\w.]+)[ \t]+import|import[ \t]+([\w., \t]+)")
_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.pyw?$")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|testing)/|(?:^|/)conftest\.py$")


class Symbol(NamedTuple):
    path: str
    statement: Statement


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def is_test_support(path: str) -> bool:
    return is_test_file(path) or bool(_TEST_FOLDER.search(path))


class Project:
    """Reads and parses a file at most once, and only when it is asked about."""

    def __init__(self, snapshot: Snapshot, home: str | None = None) -> None:
        self._snapshot, self._home = snapshot, home
        self.paths = list(snapshot.source_files(SUFFIXES))
        if home and home not in self.paths:
            self.paths.append(home)
        self._known = set(self.paths)
        self._texts: dict[str, bytes] = {}
        self._modules: dict[str, Module] = {}
        self._imports: dict[str, list[Import]] = {}
        self._lookups: dict[tuple[str, Chain], list[Symbol]] = {}
        self._roots: dict[str, list[str]] = defaultdict(list)
        for path in self.paths:
            root, name = self.root_of(path)
            if root not in self._roots[name]:
                self._roots[name].append(root)

    def text(self, path: str) -> bytes:
        """Empty for another file than the target's that is unreadable or huge."""
        if path not in self._texts:
            self._texts[path] = (
                self._snapshot.read(path).text if path == self._home else self._read(path)
            )
        return self._texts[path]

    def _read(self, path: str) -> bytes:
        try:
            text = self._snapshot.read(path).text if self._snapshot.exists(path) else b""
        except (BadInput, OSError):
            return b""
        return text if len(text) <= _OTHER_FILE_BYTES else b""

    def module(self, path: str) -> Module:
        if path not in self._modules:
            self._modules[path] = Module(self.text(path))
        return self._modules[path]

    def root_of(self, path: str) -> tuple[str, str]:
        """The folder from which the file is imported, and its top-level package or module."""
        parts = path.split("/")
        depth = len(parts) - 1
        while depth and "/".join([*parts[:depth], "__init__.py"]) in self._known:
            depth -= 1
        return "".join(f"{part}/" for part in parts[:depth]), parts[depth].partition(".")[0]

    def resolve(self, path: str, chain: Chain, user: Statement | None = None) -> list[Symbol]:
        """The definitions that a dotted name stands for, through any imports.

        The imports inside `user` count too. The chain may go on past the definition.
        """
        local = [e for s in walk([user] if user else []) for e in imports_of(s)]
        for each in local:
            if each.name == chain[0]:
                return self._through(path, each, chain[1:])
        if (path, chain) not in self._lookups:
            self._lookups[path, chain] = []  # ends a cycle of imports
            self._lookups[path, chain] = next(filter(None, self._meanings(path, chain)), [])
        return self._lookups[path, chain]

    def _meanings(self, path: str, chain: Chain) -> Iterator[list[Symbol]]:
        name, text = chain[0], self.text(path)
        if encode(name) not in text and b"import *" not in text:
            return
        found = binders(self.module(path).body, name)
        yield [Symbol(path, each) for each in found if not imports_of(each)]
        for each in self._imports_in(path):
            if each.name == name:
                yield self._through(path, each, chain[1:])
        for each in reversed(self._imports_in(path)):
            if each.member == "*" and (source := self._file(path, each.module)):
                yield self.resolve(source, chain)

    def _imports_in(self, path: str) -> list[Import]:
        if path not in self._imports:
            self._imports[path] = [each for each, _ in scope_imports(self.module(path))]
        return self._imports[path]

    def _through(self, path: str, source: Import, rest: Chain) -> list[Symbol]:
        module = source.module if source.member or source.alias else source.package
        chain = (source.member, *rest) if source.member else rest
        while chain:
            file = self._file(path, module)
            if file and (found := self.resolve(file, chain)):
                return found
            module += chain[0] if module.endswith(".") else f".{chain[0]}"
            chain = chain[1:]
        return []

    def _file(self, importer: str, module: str) -> str | None:
        name = module.lstrip(".")
        if level := len(module) - len(name):
            folders = importer.split("/")[:-level]
            roots = ["".join(f"{folder}/" for folder in folders)]
        else:
            package = name.partition(".")[0]
            roots = [self.root_of(importer)[0], "", "src/"]
            roots += [] if is_standard(package) else self._roots.get(package, [])
        stem = name.replace(".", "/")
        endings = [f"{stem}/__init__.py", f"{stem}.py"] if stem else ["__init__.py"]
        return next((r + end for r in roots for end in endings if r + end in self._known), None)


def project_imports(snapshot: Snapshot) -> set[str]:
    project = Project(snapshot)
    found: set[str] = set()
    for path in project.paths:
        found.add(project.root_of(path)[1])
        # A package without `__init__.py` is known only by its place.
        found.add(PurePosixPath(path.removeprefix("src/")).parts[0].partition(".")[0])
    for path in project.paths:
        text = project.text(path)
        # Nearly every file imports only what an earlier one did, and needs no closer look.
        if not _maybe_imported(text) <= found:
            found |= imported_packages(text)
    return {name for name in found if name.isidentifier()} - {"__init__"}


def _maybe_imported(text: bytes) -> set[str]:
    """A quick superset of the file's imports, without telling code from strings."""
    names: set[str] = set()
    for source, modules in _IMPORT_ROW.findall(text):
        for module in [source] if source else modules.split(b","):
            names.update(decode(word).partition(".")[0] for word in module.split()[:1])
    return names - {""}
