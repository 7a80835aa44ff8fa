"""What differs between a git revision and the work tree, and the workspace as it was then."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.git import git, listed_files
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import encode
from evolve_lsp.settings.model import Settings
from evolve_lsp.syntax.bounds import is_test_path, may_change_file
from evolve_lsp.syntax.differences import file_differences
from evolve_lsp.syntax.languages import SUFFIXES, for_path
from evolve_lsp.syntax.outline import Outline

_FILE_MODES = ("000000", "100644", "100755")


@dataclass(frozen=True)
class Revision:
    ref: str
    snapshot: Snapshot
    """The work tree."""
    before: Mapping[str, Source | None]
    """Each file that differs, as the revision has it, if it does."""
    after: Mapping[str, Source | None]
    unread: tuple[str, ...] = ()
    """The links, submodules and excluded files that differ."""

    @property
    def tests(self) -> set[str]:
        return set(filter(is_test_path, self.before))

    def workload(self, bench: str | None) -> set[str]:
        """The files that make up the bench itself, of which both versions must run the same."""
        named = {path for path in self.before if bench and _is_named(path, bench)}
        code = [path for path in self.before if for_path(path) and not is_test_path(path)]
        is_all = named.issuperset(code)
        # A slow script may hold the very functions that were changed.
        own = {
            p for p in named if not ((is_all or may_change_file(p)) and self._changes_function(p))
        }
        texts = b" ".join(source.text for path in own if (source := self.after[path]))
        added = (path for path in code if self.before[path] is None)
        return own | {path for path in added if encode(PurePosixPath(path).stem) in texts}

    def _changes_function(self, path: str) -> bool:
        old, new = self.before[path], self.after[path]
        if not (old and new and for_path(path)):
            return False
        found = file_differences(path, old.text, new.text).found
        return any(each.old and each.old.entry for each in found)

    def original(self, as_now: Collection[str]) -> Snapshot:
        """The workspace at the revision, but for the files that are to be as they are now."""
        earlier = {path: one for path, one in self.before.items() if path not in as_now}
        held = {path: source for path, source in earlier.items() if source}
        kept = {path: one for path, one in self.snapshot.held.items() if path not in earlier}
        return replace(self.snapshot, held=kept | held, absent=frozenset(earlier.keys() - held))

    def changes(self, paths: Iterable[str]) -> ChangeSet:
        now = {path: self.after[path] for path in paths}
        files = {path: source.text for path, source in now.items() if source}
        return ChangeSet(files, frozenset(now.keys() - files))

    def earlier(self, target: Target) -> Target:
        """Finds a target of the work tree in the revision."""
        path, ref = target.path, self.ref
        if not (source := self.before.get(path, self.snapshot.read(path))):
            remedy = "Give its earlier version with --candidate instead."
            raise BadInput(f"{path} is not in {ref}. {remedy}")
        if not (namesakes := Outline(path, source.text).named(target.name)):
            raise BadInput(f"{path} has no {target.name} at {ref}. Give a revision that has it.")
        return namesakes[min(target.ordinal, len(namesakes) - 1)]


async def revision_of(snapshot: Snapshot, ref: str, settings: Settings) -> Revision:
    root = snapshot.root
    found = await git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if found is None:
        raise BadInput(f"git knows no commit {ref} in {root}. Give a branch, a tag or HEAD~1, say.")
    options = ("--raw", "--no-abbrev", "--no-renames", "--relative", "-z")
    listing = await git(root, "diff", *options, found.decode().strip(), "--")
    if listing is None:
        raise BadInput(f"git cannot compare {root} with {ref}. See what `git diff {ref}` says.")
    fields = os.fsdecode(listing).split("\0")[:-1]
    rows = {
        path: row.lstrip(":").split() for row, path in zip(fields[::2], fields[1::2], strict=True)
    }
    excluded = GitIgnoreSpec.from_lines(settings.exclude)
    unread = [p for p, row in rows.items() if {*row[:2]} - {*_FILE_MODES} or excluded.match_file(p)]
    before = dict[str, Source | None].fromkeys(await _new_sources(snapshot, excluded))
    for path, (mode, _, blob, *_) in rows.items():
        if path not in unread:
            data = await git(root, "cat-file", "blob", blob) if int(mode) else None
            before[path] = None if data is None else _source(data, root / path)
    after = {path: _saved(root / path) for path in before}
    changed = sorted(path for path in before if before[path] != after[path])
    return Revision(ref, snapshot, {p: before[p] for p in changed}, after, tuple(unread))


async def _new_sources(snapshot: Snapshot, excluded: GitIgnoreSpec) -> list[str]:
    """The source files that git does not track yet. Other such files may be a command's data."""
    untracked = await listed_files(snapshot.root, "--others", "--exclude-standard") or frozenset()
    own = snapshot.source_files(tuple(SUFFIXES)) if untracked else ()
    found = (path for path in own if path in untracked and not excluded.match_file(path))
    return [path for path in found if not (snapshot.root / path).is_symlink()]


def _saved(file: Path) -> Source | None:
    return _source(file.read_bytes(), file) if file.is_file() else None


def _source(data: bytes, file: Path) -> Source:
    with suppress(BadInput):
        if for_path(file.name):
            return Source.from_disk(data, file)
    return Source(data)


def _is_named(path: str, command: str) -> bool:
    module = path.removesuffix("/__main__.py").removesuffix(".py").replace("/", ".")
    spellings = rf"(?<![\w.-]){re.escape(path)}(?![\w.])|-m {re.escape(module)}(?![\w.])"
    return bool(re.search(spellings, command))
