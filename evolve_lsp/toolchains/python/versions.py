"""The versions of another interpreter's libraries, read from their metadata and not imported."""

from collections.abc import Collection, Sequence
from pathlib import Path


def installed_versions(search_path: Sequence[str], names: Collection[str]) -> dict[str, str]:
    """Returns the version behind each of these top-level modules that a library provides."""
    from importlib.metadata import distributions  # It is slow to import, and seldom needed.

    versions: dict[str, str] = {}
    for library in distributions(path=[one for one in search_path if Path(one).is_absolute()]):
        rows = (library.read_text("top_level.txt") or library.read_text("RECORD") or "").split()
        modules = {row.partition("/")[0].partition(".")[0] for row in rows}
        for name in modules.intersection(names):
            if version := library.version:
                versions.setdefault(name, version)
    return versions
