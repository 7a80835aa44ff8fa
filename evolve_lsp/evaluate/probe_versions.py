"""Writes out the two versions of each changed file, for the probe to load."""

from collections.abc import Sequence
from pathlib import Path

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.probes.protocol.commands import VersionFile
from evolve_lsp.syntax.differences import ChangedPart
from evolve_lsp.syntax.outline import Outline


def write_versions(
    folder: Path, scope: Scope, changes: ChangeSet, covers: Sequence[ChangedPart] | None
) -> tuple[VersionFile, VersionFile]:
    """Returns the original's files, and then the candidate's."""
    target = scope.target
    others = [each.path for each in scope.files(changes) if each.is_changed]
    others = [path for path in others if path != target.path]

    def written(name: str, version: ChangeSet) -> VersionFile:
        files = {}
        for number, path in enumerate([target.path, *others]):
            file = folder / f"{name}-{number}.source"
            file.write_bytes(scope.sources[path].on_disk(scope.text(version, path)))
            files[path] = str(file)
        outline = Outline(target.path, scope.text(version, target.path))
        if not (found := outline.named(target.name)[target.ordinal :]):
            raise Discard(Reason.INVALID, f"{target.name} is gone.")
        return {
            "path": files.pop(target.path),
            "line": found[0].lines[0],
            "others": files,
            "changed_lines": None if covers is None else _lines(covers, version is changes),
        }

    return written("original", ChangeSet()), written("candidate", changes)


def _lines(covers: Sequence[ChangedPart], is_new: bool) -> dict[str, list[tuple[int, int]]]:
    found: dict[str, list[tuple[int, int]]] = {}
    for each in covers:
        if part := each.new if is_new else each.old:
            found.setdefault(each.path, []).append(part.lines)
    return found
