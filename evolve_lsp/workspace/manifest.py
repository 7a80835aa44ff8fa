"""Decides which of a workspace's files go into its copy."""

import asyncio
import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from evolve_lsp.core import limits
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.git import listed_files
from evolve_lsp.core.snapshot import (
    CACHE_FOLDERS,
    NODE_MODULES,
    OUTPUT_FOLDER,
    Snapshot,
    holds_dependencies,
)


@dataclass
class Manifest:
    """What a copy gets, by path relative to the workspace. A folder precedes its contents."""

    folders: list[str] = field(default_factory=list)
    files: dict[str, os.stat_result] = field(default_factory=dict)
    symlinks: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)
    """The folders that are linked, not copied."""
    destinations: dict[str, tuple[object, ...]] = field(default_factory=dict)
    """Where each link leads, with the size and time of a file that is outside the workspace."""

    def add_dependency(self, path: Path) -> None:
        """Links a folder that lies in one which is left out, as an environment does in `.tox`."""
        if not any(map(path.is_relative_to, (*self.dependencies, *self.symlinks))):
            self.folders += [str(up) for up in path.parents[-2::-1] if str(up) not in self.folders]
            self.dependencies.append(str(path))

    def digest(self, snapshot: Snapshot) -> str:
        """Returns a hash that changes when any file does."""
        stamps: list[object] = [
            (path, status.st_size, status.st_mtime_ns)
            for path, status in sorted(self.files.items())
            if path not in snapshot.held
        ]
        stamps += sorted(self.destinations.items())
        return hashlib.sha256(repr((stamps, sorted(snapshot.held.items()))).encode()).hexdigest()


async def build_manifest(
    root: Path, include: Sequence[str], exclude: Sequence[str], skipped: Sequence[Path]
) -> Manifest:
    """Lists what a copy gets. `skipped` are paths to leave out, such as evolve-lsp's folders."""
    tracked = await listed_files(root) or frozenset()
    untracked = await listed_files(root, "--others", "--exclude-standard")
    included, excluded = GitIgnoreSpec.from_lines(include), GitIgnoreSpec.from_lines(exclude)
    builder = _ManifestBuilder(root, included, excluded, set(map(str, skipped)), tracked, untracked)
    return await asyncio.to_thread(builder.run)


@dataclass
class _ManifestBuilder:
    root: Path
    include: GitIgnoreSpec
    exclude: GitIgnoreSpec
    skipped: set[str]
    tracked: frozenset[str]
    untracked: frozenset[str] | None

    def __post_init__(self) -> None:
        self._tracked_folders = {path.rpartition("/")[0] for path in self.tracked}
        self._manifest = Manifest()
        self._bytes = 0

    def run(self) -> Manifest:
        pending = [""]
        while pending:
            prefix = pending.pop()
            try:
                entries = list(os.scandir(self.root / prefix))
            except OSError:
                continue  # Tests that need an unreadable folder fail on the original too.
            for entry in entries:
                if self._add(entry, prefix + entry.name):
                    pending.append(f"{prefix}{entry.name}/")
        return self._manifest

    def _add(self, entry: os.DirEntry[str], path: str) -> bool:
        """Adds an entry if it belongs in the copy, and returns whether it is a folder to walk."""
        if entry.name in (".git", OUTPUT_FOLDER) or entry.path in self.skipped:
            return False
        if entry.is_dir(follow_symlinks=entry.name == NODE_MODULES):
            return self._add_folder(entry, path)
        if self.exclude.match_file(path):
            return False
        is_wanted = path in self.tracked or self.include.match_file(path)
        if entry.name.startswith(".env") and not is_wanted:
            return False
        if entry.is_symlink():
            self._add_link(entry, path)
        elif entry.is_file() and not entry.name.endswith(".swp"):
            self._add_file(entry, path, is_wanted)
        return False

    def _add_link(self, entry: os.DirEntry[str], path: str) -> None:
        self._manifest.symlinks.append(path)
        destination = Path(os.path.realpath(entry.path))
        if destination.is_relative_to(self.root):
            self._manifest.destinations[path] = (str(destination.relative_to(self.root)),)
            return
        stamp: tuple[int, ...] = ()
        with suppress(OSError):
            status = entry.stat()
            stamp = (status.st_size, status.st_mtime_ns) if entry.is_file() else ()
        self._manifest.destinations[path] = (str(destination), *stamp)

    def _add_folder(self, entry: os.DirEntry[str], path: str) -> bool:
        if self.exclude.match_file(path + "/"):
            return False
        if holds_dependencies(Path(entry.path)) and not self._is_fixture(path):
            self._manifest.dependencies.append(path)
            return False
        is_wanted = path in self._tracked_folders or self.include.match_file(path + "/")
        is_left_out = entry.name in CACHE_FOLDERS or entry.name.startswith(".env")
        if entry.name == "__pycache__" or (is_left_out and not is_wanted):
            return False
        self._manifest.folders.append(path)
        return True

    def _is_fixture(self, path: str) -> bool:
        """Whether a folder is a committed `node_modules` below the root, which tests may read."""
        if not path.endswith(f"/{NODE_MODULES}"):
            return False
        return any(f"{folder}/".startswith(f"{path}/") for folder in self._tracked_folders)

    def _add_file(self, entry: os.DirEntry[str], path: str, is_wanted: bool) -> None:
        try:
            status = entry.stat()
        except OSError:
            return
        is_ignored = self.untracked is not None and path not in self.untracked
        if status.st_size >= limits.IGNORED_FILE_BYTES and is_ignored and not is_wanted:
            return
        self._manifest.files[path] = status
        self._bytes += status.st_size
        if len(self._manifest.files) > limits.COPY_FILES or self._bytes > limits.COPY_BYTES:
            raise BadInput(
                f"{self.root} holds more than {limits.COPY_FILES:,} files or "
                f"{limits.COPY_BYTES // limits.GB} GB, too much to copy (passed at {path}). "
                "Leave out what the tests do not need with the `exclude` setting."
            )
