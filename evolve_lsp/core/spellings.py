"""One file can have several paths: through a link, or in another case, as is usual on macOS."""

import os
import re
import unicodedata
from pathlib import Path

_ABSOLUTE_PATH = re.compile(r"""(?<=')/[^']+|(?<=")/[^"]+|(?<![\w./-])/[^\s"';&|<>():=]+""")


def as_stored(path: Path) -> Path:
    """An existing absolute path, with each name as its folder lists it."""
    found = Path(path.anchor)
    for name in path.parts[1:]:
        try:
            names = [entry.name for entry in found.iterdir()]
        except OSError:  # A folder may let us pass, and not look.
            names = []
        alike = (one for one in names if _folded(one) == _folded(name))
        found /= name if name in names else next(alike, name)
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def redirected(command: str, folder: Path, to: Path) -> str:
    """A shell command, with `to` wherever it names `folder` by an absolute path."""
    words = sorted({str(folder), *_other_paths(command, folder)}, key=len, reverse=True)
    named = "|".join(map(re.escape, words))
    return re.sub(rf"(?<![\w./-])(?:{named})(?![\w.-])", lambda _: str(to), command)


def _other_paths(command: str, folder: Path) -> set[str]:
    """The starts of the command's paths that lead to the folder."""
    paths = {Path(word) for word in _ABSOLUTE_PATH.findall(command)}
    paths |= {Path(word) for path in paths for word in _ABSOLUTE_PATH.findall(str(path))}
    starts = {start for path in paths for start in (path, *path.parents)}
    return {str(start) for start in starts if is_same_file(start, folder)}


def is_same_file(one: Path, other: Path) -> bool:
    try:
        return os.path.samestat(one.stat(), other.stat())
    except (OSError, ValueError):
        return False
