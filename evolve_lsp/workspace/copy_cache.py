"""Keeps the copies of a large workspace for its next run, which then copies only what changed.

Only files that nothing has touched since they were copied are kept, so nothing that a run wrote
reaches the next. A run moves the cache into its own scratch folder, and so shares it with no other.
"""

import hashlib
import marshal
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from evolve_lsp.core import disks, limits
from evolve_lsp.core.scratch import CACHE_PREFIX, remove, user_folder

Stamp = tuple[int, ...]
FileStamps = dict[str, tuple[Stamp, Stamp]]
"""For each file of a copy: the stamp of the user's file, and the stamp of its copy."""

FEWEST_FILES = 1000
"""The fewest files worth caching. A smaller workspace is copied in a moment."""
MOST_BYTES = 100 * limits.MB
"""The most that is kept of one copy. The cache saves time by the file, not by the byte."""
_STAMPS_FILE = "ledgers-1"
_SECOND = 10**9


def stamp_of(status: os.stat_result) -> Stamp:
    """Returns a file's identity. It includes the ctime, which every change to a file moves."""
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ino, status.st_ctime_ns


def is_settled(status: os.stat_result, now: int) -> bool:
    """Whether a change from now on would alter the stamp. Within a clock tick, it may not."""
    tick = _SECOND // 50 if status.st_ctime_ns % _SECOND else 2 * _SECOND
    return status.st_ctime_ns + tick < now


class CopyCache:
    def __init__(self, workspace: Path, scratch: Path) -> None:
        name = hashlib.sha256(bytes(workspace)).hexdigest()[:16]
        self._cached = scratch.with_name(CACHE_PREFIX + name)
        self._taken = scratch / "stock"
        self._is_worth_keeping = not workspace.is_relative_to(user_folder())

    def take(self, files: Mapping[str, os.stat_result], roots: Sequence[Path]) -> list[FileStamps]:
        """Moves the cached files that match `files` into `roots`, and returns their stamps."""
        try:
            self._cached.rename(self._taken)
            stored = marshal.loads((self._taken / _STAMPS_FILE).read_bytes())
            copies = [
                {path: row for path, row in stamps.items() if _matches(row, files.get(path))}
                for stamps in stored
            ]
            for at, root in enumerate(roots):
                copies[at] = _pruned(self._taken / str(at), copies[at])
                root.parent.mkdir(exist_ok=True)
                (self._taken / str(at)).rename(root)
        except (OSError, ValueError, EOFError, TypeError, AttributeError, LookupError):
            for root in roots:
                remove(root)
            return [{} for _ in roots]
        finally:
            remove(self._taken)
        return copies

    def put(self, copies: Mapping[Path, FileStamps]) -> None:
        """Moves the copies at these roots into the cache, if they are worth their disk space."""
        if not self._is_worth_keeping or min(map(len, copies.values()), default=0) < FEWEST_FILES:
            return
        with suppress(OSError):  # A run that ended sooner may have filled the cache.
            self._taken.mkdir()
            kept = [_pruned(root, _smallest(stamps)) for root, stamps in copies.items()]
            for at, root in enumerate(copies):
                root.rename(self._taken / str(at))
            (self._taken / _STAMPS_FILE).write_bytes(marshal.dumps(kept))
            size = sum(own[1] for stamps in kept for _, own in stamps.values())
            if not disks.lacks(self._taken, max(size, disks.LOW_BYTES)):
                self._taken.rename(self._cached)


def _smallest(stamps: FileStamps) -> FileStamps:
    """Returns the smallest files, up to `MOST_BYTES` in all."""
    sizes = sorted((own[1], path) for path, (_, own) in stamps.items())
    totals = zip(sizes, accumulate(size for size, _ in sizes), strict=True)
    return {path: stamps[path] for (_, path), total in totals if total <= MOST_BYTES}


def _matches(row: tuple[Stamp, Stamp], source: os.stat_result | None) -> bool:
    return source is not None and row[0] == stamp_of(source)


def _pruned(root: Path, stamps: FileStamps) -> FileStamps:
    """Removes all but the listed files that are untouched, and returns their stamps."""
    if root.is_symlink():
        raise NotADirectoryError(root)
    folders, left, pending = {""}, {}, [""]
    for path in stamps:
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    while pending:
        prefix = pending.pop()
        for entry in list(os.scandir(root / prefix)):
            path = prefix + entry.name
            if path in folders and entry.is_dir(follow_symlinks=False):
                pending.append(path + "/")
            elif path in stamps and stamps[path][1] == stamp_of(entry.stat(follow_symlinks=False)):
                left[path] = stamps[path]
            else:
                remove(Path(entry.path))
    return left
