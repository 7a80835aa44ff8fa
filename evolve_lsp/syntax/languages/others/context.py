"""The context within the target's own file, and the packages that a project uses."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

from tree_sitter import Node

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import Edit, apply_edits
from evolve_lsp.syntax.generic import context
from evolve_lsp.syntax.generic.context_file import File, Shape, Sort
from evolve_lsp.syntax.generic.context_project import EVERYTHING, Import, Project
from evolve_lsp.syntax.generic.dialect import Dialect
from evolve_lsp.syntax.generic.document import document, nodes_in
from evolve_lsp.syntax.language import Surroundings
from evolve_lsp.syntax.languages import SUFFIXES
from evolve_lsp.syntax.languages.others.description import Description

_COMMENTS = ("comment", "line_comment", "block_comment", "multiline_comment")


def _shape(dialect: Dialect, node: Node, usual: Shape | None) -> Shape | None:
    if node.type in dialect.functions + dialect.classes + dialect.scopes and node.is_named:
        sort: Sort = "function" if node.type in dialect.functions else "type"
        if name := dialect.name_of(node):
            return Shape(sort, (name, name.rpartition(".")[2]), dialect.body_of(node))
    names = tuple(dialect.binds(node)) if usual else ()
    return Shape(usual.sort, names) if usual and names else None


class _Project(Project):
    generated = frozenset({"vendor", "target", "build", "obj", "renv"})

    def __init__(self, described: Description, snapshot: Snapshot, home: str = "") -> None:
        super().__init__(snapshot, home)
        self._dialect = dialect = described.dialect
        self.vocabulary = replace(
            described.vocabulary,
            refine=partial(_shape, dialect),
            wrappers=described.vocabulary.wrappers | frozenset(dialect.wrappers),
        )

    def dialect(self, path: str) -> Dialect:
        return self._dialect

    def read_imports(self, file: File) -> Iterator[Import]:
        for node in nodes_in(self._dialect, self._dialect.imports, file.root):
            for each in self._dialect.read_imports(node):
                yield Import(each.name or EVERYTHING, "", (), node)


class _OneFile(_Project):
    @cached_property
    def paths(self) -> list[str]:
        return [self.home]


def surroundings(described: Description, snapshot: Snapshot, target: Target) -> Surroundings:
    return context.surroundings(_OneFile(described, snapshot, target.path), target)


def imported_packages(described: Description, text: bytes) -> set[str]:
    comments = document(described.dialect, text).nodes(_COMMENTS)
    code = apply_edits(text, [Edit(*comment.byte_range, b"") for comment in comments])
    return described.packages.found(described.packages.used, code)


def project_imports(name: str, described: Description, snapshot: Snapshot) -> set[str]:
    packages, project = described.packages, _Project(described, snapshot)
    suffixes = [suffix for suffix, language in SUFFIXES.items() if language == name]
    project.suffixes = (*suffixes, *map(str.upper, suffixes), *packages.manifests)
    found: set[str] = set()
    for path in project.paths:
        listing = [pattern for end, pattern in packages.manifests.items() if path.endswith(end)]
        for pattern in listing or (packages.used, packages.own):
            found |= packages.found(pattern, project.text(path))
        if packages.own_file and (match := packages.own_file.search(path)):
            found.add(match[1])
    return found
