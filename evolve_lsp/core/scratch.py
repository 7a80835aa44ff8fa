"""Scratch folders, and the lock that keeps timings undisturbed. Both are per user."""

import fcntl
import os
import shutil
import stat
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from evolve_lsp.core.disks import lacks, temp_folder
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.locks import try_lock, wait_for_lock

CACHE_PREFIX = "stock-"
_MOST_CACHES, _CACHE_SECONDS = 3, 3 * 24 * 3600


def user_folder() -> Path:
    folder = temp_folder() / f"evolve-lsp-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise BadInput(f"{folder} is not your own folder. Remove it, or set TMPDIR to another.")
    return folder


class Scratch:
    """A folder that is removed on close or, if this process is killed, by the next run."""

    def __init__(self) -> None:
        with _swept() as parent:
            self.path = Path(tempfile.mkdtemp(prefix="run-", dir=parent))
            self._lock = os.open(self.path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    def close(self) -> None:
        remove(self.path)
        os.close(self._lock)


def sweep() -> None:
    """Removes the scratch folders of processes that were killed, and old cached copies."""
    with suppress(OSError, BadInput), _swept():
        pass


@contextmanager
def _swept() -> Iterator[Path]:
    """Gives the user's scratch folder, which nobody else sweeps meanwhile."""
    parent = user_folder()
    with (parent / "sweep.lock").open("a") as sweeping:
        fcntl.flock(sweeping, fcntl.LOCK_EX)
        for folder in parent.glob("run-*"):
            _remove_if_abandoned(folder)
        _drop_old_caches(parent)
        yield parent


def _drop_old_caches(parent: Path) -> None:
    with suppress(OSError):  # A run may have just taken a cache.
        ages = {one: time.time() - one.stat().st_mtime for one in parent.glob(f"{CACHE_PREFIX}*")}
        for rank, cache in enumerate(sorted(ages, key=ages.__getitem__)):
            if rank >= _MOST_CACHES or ages[cache] > _CACHE_SECONDS or lacks(parent):
                remove(cache.rename(parent / f"run-{cache.name}"))


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        lock = os.open(folder, os.O_RDONLY)
        try:
            if try_lock(lock):
                remove(folder)
        finally:
            os.close(lock)


def remove(path: Path) -> None:
    """Removes a file, a link or a tree, read-only parts included. Never follows a link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def empty(folder: Path) -> None:
    """Empties a folder or makes it. Reusing a folder is several times quicker than making one."""
    if folder.is_symlink() or not folder.is_dir():
        remove(folder)
        folder.mkdir(parents=True)
    folder.chmod(0o700)
    for child in folder.iterdir():
        remove(child)


@asynccontextmanager
async def machine_lock(*, alone: bool) -> AsyncIterator[None]:
    """Locks the machine across all runs: alone for a timing, or shared for other scores."""
    folder = user_folder()
    with (folder / "timing.lock").open("a") as lock:
        # Whoever waits holds the queue, so a stream of scores cannot starve a timing.
        with (folder / "queue.lock").open("a") as queue:
            await wait_for_lock(queue.fileno())
            await wait_for_lock(lock.fileno(), fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@asynccontextmanager
async def after_timing() -> AsyncIterator[None]:
    """Lets a timing that is under way end first, and holds no lock, so that none has to wait."""
    async with machine_lock(alone=False):
        pass
    yield
