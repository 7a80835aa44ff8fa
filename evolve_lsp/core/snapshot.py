"""A workspace as the user sees it: the files on disk under their unsaved buffers."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from evolve_lsp.core.source import Source

OUTPUT_FOLDER = ".evolve-output"
NODE_MODULES = "node_modules"
_TEST_CACHES = (".hypothesis", ".nox", ".pytest_cache", ".tox")
_LINTER_CACHES = (".import_linter_cache", ".mypy_cache", ".ruff_cache")
_BUILD_CACHES = ("__pycache__", ".cache", ".nx", ".parcel-cache", ".turbo")
CACHE_FOLDERS = frozenset(_TEST_CACHES + _LINTER_CACHES + _BUILD_CACHES)


def holds_dependencies(folder: Path) -> bool:
    """Whether this is a virtual or conda environment, or `node_modules`."""
    signs = (folder / "pyvenv.cfg", folder / "conda-meta")
    return folder.name == NODE_MODULES or any(sign.exists() for sign in signs)


@dataclass(frozen=True)
class Snapshot:
    """A workspace's files, by relative path with forward slashes. `held` wins over the disk."""

    root: Path
    held: Mapping[str, Source] = field(default_factory=dict)
    task: Path | None = None
    """The task folder, or the config file in one, if the user named that."""
    absent: frozenset[str] = frozenset()
    """Files on disk that an earlier revision lacks. They read as empty."""

    def read(self, path: str) -> Source:
        if path in self.absent:
            return Source(b"")
        return self.held.get(path) or Source.read(self.root / path)

    def exists(self, path: str) -> bool:
        return path in self.held or (path not in self.absent and (self.root / path).is_file())

    def holding(self, path: str, source: Source) -> "Snapshot":
        return replace(self, held={**self.held, path: source})

    def source_files(
        self, suffixes: tuple[str, ...], skip: Callable[[Path], bool] | None = None
    ) -> Iterator[str]:
        """The project's own files of these kinds, in a fixed order. `skip` refuses folders."""
        yield from sorted(path for path in self.held if path.endswith(suffixes))
        for folder, children, names in os.walk(self.root):
            children[:] = sorted(
                child
                for child in children
                if not child.startswith(".")
                and child not in CACHE_FOLDERS
                and not holds_dependencies(Path(folder, child))
                and not (skip and skip(Path(folder, child)))
            )
            prefix = f"{Path(folder).relative_to(self.root).as_posix()}/".removeprefix("./")
            for name in sorted(names):
                path = prefix + name
                if name.endswith(suffixes) and path not in self.held and path not in self.absent:
                    yield path
