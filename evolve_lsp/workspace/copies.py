"""Two identical copies of the workspace: one for the original, and one for candidates.

Commands run one at a time, so whatever one of them changes in a copy can be restored from its
twin. The user's own files are read once, at the start.
"""

import os
import shutil
import stat
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from threading import Event

from evolve_lsp.core.git import git
from evolve_lsp.core.groups import in_thread
from evolve_lsp.core.scratch import empty, remove
from evolve_lsp.core.snapshot import NODE_MODULES, Snapshot, holds_dependencies
from evolve_lsp.toolchains.python.environments import make_stand_in
from evolve_lsp.workspace.copy_cache import CopyCache, FileStamps, Stamp, is_settled, stamp_of
from evolve_lsp.workspace.manifest import Manifest
from evolve_lsp.workspace.node_links import NodeLinks

_ALTERNATES = ".git/objects/info/alternates"
_PYCACHE = "__pycache__"
_COMPILED = (".pyc", ".nbi", ".nbc")
"""The suffixes of Python's bytecode, and of the machine code that Numba keeps beside it."""


class Sharing(Enum):
    """How a copy gets the workspace's virtual environments and `node_modules`."""

    MOUNTED = auto()
    """The copy is used in the workspace's own place, and they are mounted in it."""
    LINKED = auto()
    """The sandbox keeps commands from writing through the links."""
    SUBSTITUTED = auto()
    """There is no sandbox, so no link may lead to them."""


class Copy:
    twin: "Copy"

    def __init__(self, folder: Path, workspace: Path, warm_folders: frozenset[str]) -> None:
        # The workspace's name is kept, since it may be the name of a package.
        self.root = folder / (workspace.name or "workspace")
        self.temp = folder / ".tmp"
        self.own_packages = folder.with_name("packages")
        """Where `node_modules` is copied to, if it must be. One copy serves both twins."""
        self._links: NodeLinks
        self._workspace = workspace
        self._warm_folders = warm_folders
        self._stamps: dict[str, Stamp] = {}
        self._written: dict[str, bytes] = {}
        self.copied_files: FileStamps = {}
        """The files that are known to be as the user's were."""
        self.built: set[str] = set()
        """What commands have built, and `restore` leaves alone."""
        self.dependencies: list[Path] = []
        """The workspace's own folders that the copy uses."""
        self.borrowed: dict[Path, Path] = {}
        """The folders that a sandbox must show elsewhere, by that place."""
        self._environments: list[Path] = []
        """The virtual environments for which this copy has stand-ins."""

    def copy_files(self, manifest: Manifest, files_from: Path, is_unwanted: Event) -> None:
        """Copies the manifest's files, but for those that came from the cache."""
        self.root.mkdir(parents=True, exist_ok=True)
        self.temp.mkdir()
        for path in manifest.folders:
            (self.root / path).mkdir(exist_ok=True)
        for path, status in manifest.files.items():
            if path in self.copied_files or is_unwanted.is_set():
                continue
            if files_from == self._workspace:
                is_sure = is_settled(status, time.time_ns())
            else:
                is_sure = path in self.twin.copied_files
            with suppress(FileNotFoundError, PermissionError):
                copied = shutil.copy2(f"{files_from}/{path}", f"{self.root}/{path}")
                if is_sure:
                    self.copied_files[path] = stamp_of(status), stamp_of(os.lstat(copied))

    def link(self, manifest: Manifest, sharing: Sharing, environments: Sequence[Path]) -> None:
        """Links dependencies and symlinks. `environments` are those that commands use."""
        is_mounted, is_unguarded = sharing is Sharing.MOUNTED, sharing is Sharing.SUBSTITUTED
        packages = [path for path in manifest.dependencies if Path(path).name == NODE_MODULES]
        spares = self.own_packages if is_unguarded else None
        self._links = links = NodeLinks(self._workspace, self.root, packages, is_mounted, spares)
        links.make()
        self.dependencies += links.readable
        self.borrowed |= links.mounts
        for environment in environments if is_unguarded else ():
            self._stand_in(environment)
        for path in sorted(set(manifest.dependencies) - set(packages)):
            self.dependencies.append(self._workspace / path)
            if is_mounted:  # In a mounted copy, a link would lead to itself.
                (self.root / path).mkdir()
            else:
                self._link_to(self._workspace / path, path, is_unguarded)
        for path in manifest.symlinks:
            self._link_to(Path(self._destination_of(path)), path, is_unguarded)

    def use_own_packages(self) -> None:
        """Points `node_modules` at a copy of the packages, in place of the user's."""
        for folder in (*self._links.folders, f"../{NODE_MODULES}"):
            remove(self.root / folder)
        replace(self._links, spares=self.own_packages).make()
        self.remember()

    def _link_to(self, destination: Path, path: str, is_unguarded: bool) -> None:
        link = self.root / path
        if is_unguarded and destination.is_absolute() and _is_environment(destination):
            # The link is relative, so that in a clone it leads to the clone's own stand-in.
            destination = Path(os.path.relpath(self._stand_in(destination), link.parent))
        link.symlink_to(destination)

    def _stand_in(self, environment: Path) -> Path:
        self._environments.append(environment)
        return make_stand_in(environment, self.root)

    def clone(self, folder: Path, *, is_watched: bool = False) -> "Copy":
        """Makes one more copy, which is restored from this one. Nothing may then run here.

        That counts as reading every private file, unless the clone's own reads are watched.
        """
        copy = Copy(folder, self._workspace, self._warm_folders)
        copy_file = _copy_unread if is_watched else shutil.copy2
        shutil.copytree(self.root, copy.root, symlinks=True, copy_function=copy_file)
        copy.temp.mkdir()
        copy.twin, copy.dependencies, copy.borrowed = self, [*self.dependencies], self.borrowed
        for environment in self._environments:
            copy._stand_in(environment)
        copy.remember()
        return copy

    def _destination_of(self, link: str) -> str:
        """Links into the workspace lead into the copy; the others lead where they did."""
        destination = Path(os.path.realpath(self._workspace / link))
        if destination.is_relative_to(self._workspace):
            return os.path.relpath(destination, (self._workspace / link).parent)
        return str(destination)

    def write(self, path: str, data: bytes | None) -> None:
        """Replaces a file, or removes it."""
        file = self.root / path
        mode = file.stat().st_mode if file.is_file() else 0o644
        file.parent.mkdir(parents=True, exist_ok=True)
        if not file.parent.resolve().is_relative_to(self.root):
            raise PermissionError(f"{path} lies behind a link, outside the workspace's copy")
        remove(file)
        if data is None:
            self._written.pop(path, None)
            self._stamps.pop(path, None)
            return
        for folder in map(str, Path(path).parents[:-1]):
            self._stamps.setdefault(folder, _stamp((self.root / folder).lstat()))
        file.write_bytes(data)
        file.chmod(stat.S_IMODE(mode))
        self._written[path] = data
        self._stamps[path] = _stamp(file.lstat())

    def write_unsaved(self, snapshot: Snapshot) -> None:
        """Writes the editor's buffers. Where one cannot be written, the saved file stands."""
        for path, source in snapshot.held.items():
            with suppress(UnicodeError, PermissionError):
                self.write(path, source.on_disk())
        for path in snapshot.absent:
            self.write(path, None)

    def remember(self) -> None:
        """Takes the present state as the one to restore."""
        self._stamps = dict(self._walk())

    def keep_built(self, is_built: Callable[[Path, bool], bool]) -> None:
        """Exempts from `restore` the new or changed entries that this accepts.

        Its second argument is whether one is new.
        """
        for path, stamp in self._walk():
            is_new = path not in self._stamps
            if self._stamps.get(path) != stamp and is_built(self.root / path, is_new):
                self.built.add(path)
                if not is_new:
                    for known in [p for p in self._stamps if f"{p}/".startswith(f"{path}/")]:
                        del self._stamps[known]
                for parent in map(str, Path(path).parents[:-1]):
                    self._stamps.setdefault(parent, _stamp((self.root / parent).lstat()))

    def restore(self) -> None:
        """Undoes what a command did to the copy, apart from filling build caches."""
        empty(self.temp)
        self.root.mkdir(exist_ok=True)
        self.root.chmod(0o755)
        intact, caches = set(), list[str]()
        for path, stamp in self._walk(skipped=caches):
            if self._stamps.get(path) == stamp:
                intact.add(path)
            else:
                remove(self.root / path)
        for path in caches:
            if Path(path).name == _PYCACHE:
                _remove_stale_bytecode(self.root, path, intact)
        for path in sorted(self._stamps.keys() - intact):
            self._put_back(path)

    def _put_back(self, path: str) -> None:
        file = self.root / path
        if path in self._written:
            self.write(path, self._written[path])
        elif stat.S_ISDIR(self._stamps[path][0]):
            file.mkdir(mode=stat.S_IMODE(self._stamps[path][0]))
        else:
            shutil.copy2(self._spare(path), file, follow_symlinks=False)
        self._stamps[path] = _stamp(file.lstat())

    def _spare(self, path: str) -> Path:
        """The twin's file. Without a sandbox, a command may have got at that too."""
        spare, own = self.twin.root / path, self._workspace / path
        with suppress(OSError):
            if self.twin._stamps.get(path) in (None, _stamp(spare.lstat())):
                return spare
        return own if own.is_file() and not own.is_symlink() else spare

    def _walk(
        self, prefix: str = "", skipped: list[str] | None = None
    ) -> Iterator[tuple[str, Stamp]]:
        for entry in list(os.scandir(self.root / prefix)):
            path = prefix + entry.name
            if entry.name not in self._warm_folders and path not in self.built:
                yield path, _stamp(entry.stat(follow_symlinks=False))
                # The caller may just have removed it, or kept it.
                is_left = entry.is_dir(follow_symlinks=False) and path not in self.built
                if is_left and os.path.lexists(entry.path):
                    yield from self._walk(path + "/", skipped)
            elif skipped is not None:
                skipped.append(path)


def _copy_unread(source: str, destination: str) -> None:
    """Copies a file without moving its access time."""
    descriptor = os.open(source, os.O_RDONLY | getattr(os, "O_NOATIME", 0))
    with os.fdopen(descriptor, "rb") as old, Path(destination).open("wb") as new:
        shutil.copyfileobj(old, new)
    shutil.copystat(source, destination)


def _remove_stale_bytecode(root: Path, path: str, intact: Container[str]) -> None:
    """Empties a cache folder of all but what was compiled from the `intact` files beside it.

    Python checks bytecode by size and whole seconds, which two generated files can share.
    """
    cache, beside = root / path, path.removesuffix(_PYCACHE)
    entries = None
    with suppress(OSError):
        entries = None if cache.is_symlink() else list(cache.iterdir())
    if entries is None:
        remove(cache)
    for entry in entries or ():
        if entry.suffix not in _COMPILED or f"{beside}{entry.name.split('.')[0]}.py" not in intact:
            remove(entry)


def _is_environment(folder: Path) -> bool:
    return folder.name != NODE_MODULES and os.access(folder, os.X_OK) and holds_dependencies(folder)


def _stamp(status: os.stat_result) -> Stamp:
    return (status.st_mode,) if stat.S_ISDIR(status.st_mode) else stamp_of(status)


async def make_copies(
    snapshot: Snapshot,
    manifest: Manifest,
    folder: Path,
    warm_folders: frozenset[str],
    *,
    sharing: Sharing = Sharing.LINKED,
    environments: Sequence[Path] = (),
    cache: CopyCache | None = None,
) -> tuple[Copy, Copy]:
    # Names of equal length, since the size of the environment shifts timings.
    first, second = (Copy(folder / name, snapshot.root, warm_folders) for name in "ab")
    first.twin, second.twin = second, first

    def begin(is_unwanted: Event) -> None:
        if cache:
            roots = (first.root, second.root)
            first.copied_files, second.copied_files = cache.take(manifest.files, roots)
        first.copy_files(manifest, snapshot.root, is_unwanted)
        first.link(manifest, sharing, environments)

    await in_thread(begin)
    await _add_repository(snapshot.root, first.root, folder / "clone")
    if sharing is Sharing.MOUNTED:
        second.borrowed = _borrow_objects(first.root, folder)
        first.borrowed |= second.borrowed
    else:
        for copy in (first, second):
            copy.dependencies += _object_stores(first.root)

    def finish(is_unwanted: Event) -> None:
        second.copy_files(manifest, first.root, is_unwanted)
        second.link(manifest, sharing, environments)
        if (first.root / ".git").exists():
            shutil.copytree(first.root / ".git", second.root / ".git")
        for copy in (first, second):
            copy.write_unsaved(snapshot)
            copy.remember()

    await in_thread(finish)
    return first, second


def _object_stores(copy: Path) -> list[Path]:
    """The workspace's git objects, which the clone reads."""
    lines = (copy / _ALTERNATES).read_bytes().splitlines() if (copy / _ALTERNATES).exists() else []
    return [Path(os.fsdecode(line)).resolve() for line in lines]


def _borrow_objects(copy: Path, folder: Path) -> dict[Path, Path]:
    """Moves the clone's view of the git objects, since the mounted copy will cover them."""
    borrowed = {folder / f"objects-{at}": store for at, store in enumerate(_object_stores(copy))}
    if borrowed:
        (copy / _ALTERNATES).write_bytes(b"".join(bytes(place) + b"\n" for place in borrowed))
    return borrowed


async def _add_repository(workspace: Path, copy: Path, staging: Path) -> None:
    """Gives the copy the workspace's history, with an index and references of its own."""
    if not (workspace / ".git").exists():
        return
    options = ("--quiet", "--shared", "--no-checkout", "--template=")
    if await git(workspace, "clone", *options, ".", str(staging)) is None:
        return
    await git(staging, "config", "remote.origin.pushurl", os.devnull)
    (staging / ".git").rename(copy / ".git")
    if index := await git(workspace, "rev-parse", "--git-path", "index"):
        file = workspace / os.fsdecode(index.rstrip(b"\n"))
        for part in (file, *file.parent.glob("sharedindex.*")):
            with suppress(FileNotFoundError):
                shutil.copy2(part, copy / ".git")
