"""Tells which private files the project's commands have read, in any language.

Each such file in the two copies gets an access time long ago, which the first read moves.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from evolve_lsp.core.privacy.files import FilePrivacy
from evolve_lsp.workspace.copies import Copy

_LONG_AGO = 10**18
"""An access time in nanoseconds since the epoch, which any read will change."""
_MADE_BY_TOOLS = re.compile(
    r"(?:^|/)(?:htmlcov|\.gradle|\.next|\.idea|\.vscode|CMakeFiles|[^/]+\.(?:egg|dist)-info)/"
    r"|\.(?:so|dylib|pyd|pyc|o|a|d|class|jar|rlib|node|wasm|map|lock|tsbuildinfo)$"
    r"|(?:^|/)(?:_version\.py|\.coverage[^/]*|package-lock\.json|\.python-version|\.DS_Store)$"
)
_BUILD_FOLDER = re.compile(r"(?:^|/)(?:build|dist|target|obj|coverage)/")
_BUILT = re.compile(r"\.(?:[cm]?[jt]sx?|pyi?|[ch](?:pp)?|css|html|cmake|ninja|make|dll|pdb|info)$")
"""Suffixes that count as built inside a build folder, since such a folder may hold data too."""
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")


def is_made_by_tools(path: str) -> bool:
    is_output = _BUILD_FOLDER.search(path) and _BUILT.search(path)
    return bool(is_output or _MADE_BY_TOOLS.search(path))


def private_data(files: FilePrivacy) -> list[str]:
    """Returns the private files, less what tools make from the project's source."""

    def is_built(path: str) -> bool:
        is_bare = "." not in path.rpartition("/")[2]
        return is_made_by_tools(path) or (is_bare and files.read(path, 4) in _PROGRAMS)

    return [path for path in files.private if not is_built(path)]


class PrivateReads:
    def __init__(
        self,
        paths: Collection[str],
        copies: Sequence[Copy],
        is_confined: bool,
        further: Sequence[Copy] = (),
    ) -> None:
        """`further` may grow. Commands run there at any time, so their reads are never reset."""
        self._copies, self._further = copies, further
        self._unwatched = {path for path in paths if not is_confined or path.startswith("../")}
        self._unread = {path for path in paths if os.path.lexists(copies[0].root / path)}
        self._read: set[str] = set()
        if self._unread and not _shows_reads(copies[0].temp / "access-time"):
            self._read, self._unread = self._unread, set()
        self.reset()

    def reset(self) -> None:
        """Forgets the reads that `paths` has not yet seen. No command may be running."""
        moved = [file for path in self._unread for file in _accessed(path, self._copies)]
        for file in moved:
            with suppress(OSError):
                _backdate(file)
        for copy in self._copies if moved else ():
            copy.remember()

    def paths(self, ignoring: Collection[str] = ()) -> set[str]:
        """Returns the private files that have been read so far."""
        copies, unread = (*self._copies, *self._further), self._unread.difference(ignoring)
        new = {path for path in unread if any(_accessed(path, copies))}
        self._read |= new
        self._unread -= new
        return self._read

    @property
    def unwatched(self) -> set[str]:
        """The files not known to be read, which a command could read unseen, outside the copy."""
        return self._unwatched - self._read

    def count_as_read(self, paths: Collection[str]) -> None:
        self._read.update(paths)


def _accessed(path: str, copies: Sequence[Copy]) -> Iterator[Path]:
    for file in (copy.root / path for copy in copies):
        try:
            if file.lstat().st_atime_ns != _LONG_AGO:
                yield file
        except OSError:
            yield file


def _backdate(file: Path) -> None:
    os.utime(file, ns=(_LONG_AGO, file.lstat().st_mtime_ns), follow_symlinks=False)


def _shows_reads(file: Path) -> bool:
    """Whether reading a file changes its access time, which it does not under `noatime`."""
    file.write_bytes(b"?")
    try:
        _backdate(file)
        file.read_bytes()
        return file.stat().st_atime_ns != _LONG_AGO
    finally:
        file.unlink()
