"""A candidate, as a change set, and the scope that it must stay within."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import changed_lines, encode, lines, unified_diff

ScopeLevel = Literal["target", "file", "project"]


@dataclass(frozen=True)
class ChangeSet:
    """The whole new text of each file that a candidate rewrites. The empty set changes nothing."""

    files: Mapping[str, bytes] = field(default_factory=dict)
    """UTF-8 texts, by path relative to the workspace."""
    removed: frozenset[str] = frozenset()
    """The files that a commit deletes. A run's candidates delete none."""

    @property
    def only_text(self) -> bytes:
        """The new text, where the scope is known to be one file."""
        [text] = self.files.values()
        return text


@dataclass(frozen=True)
class FileChange:
    """One file, before and after a change set."""

    path: str
    original: Source
    modified: bytes

    @property
    def is_changed(self) -> bool:
        return self.modified != self.original.text

    def diff(self) -> bytes:
        return unified_diff(self.path, self.original.text, self.modified)

    def patch(self) -> bytes:
        """The diff in the file's own encoding, so that `git apply` takes it."""
        as_saved = self.original.on_disk
        try:
            return unified_diff(self.path, as_saved(), as_saved(self.modified))
        except UnicodeError:
            return self.diff()


@dataclass(frozen=True)
class Scope:
    """The definitions that a run is about, and the files that it may change, as it found them."""

    targets: tuple[Target, ...]
    sources: Mapping[str, Source]
    """Each file's source, by path. The first target's comes first."""

    @classmethod
    def of(cls, target: Target, source: Source) -> "Scope":
        return cls((target,), {target.path: source})

    @property
    def target(self) -> Target:
        """The first definition. A run is named after it, and takes its toolchain from it."""
        return self.targets[0]

    @property
    def unchanged(self) -> ChangeSet:
        """The original, in the form of a candidate."""
        return ChangeSet({path: source.text for path, source in self.sources.items()})

    def targets_in(self, path: str) -> list[Target]:
        return [target for target in self.targets if target.path == path]

    def original(self, path: str) -> bytes:
        return self.sources[path].text

    def text(self, changes: ChangeSet, path: str) -> bytes:
        """A file's text once the changes are made, whether or not they touch it."""
        return b"" if path in changes.removed else changes.files.get(path, self.original(path))

    def files(self, changes: ChangeSet) -> list[FileChange]:
        """Every file of the scope, changed or not."""
        sources = self.sources.items()
        return [FileChange(path, old, self.text(changes, path)) for path, old in sources]

    def diff(self, changes: ChangeSet) -> bytes:
        return b"".join(file.diff() for file in self.files(changes))

    def changed_lines(self, changes: ChangeSet) -> int:
        return sum(changed_lines(file.original.text, file.modified) for file in self.files(changes))

    def check_encodable(self, changes: ChangeSet) -> None:
        """Raises `Discard` for a candidate that could not be saved."""
        for file in self.files(changes):
            on_disk(file.original, file.modified, file.path)


def on_disk(original: Source, text: bytes, name: str = "the program") -> bytes:
    """A candidate's text in its file's encoding. Raises `Discard` if that lacks a character."""
    try:
        return original.on_disk(text)
    except (UnicodeEncodeError, UnicodeDecodeError) as error:
        before = error.object[: error.start + 1]
        line = len(lines(encode(before) if isinstance(before, str) else before))
        raise Discard(
            Reason.INVALID,
            f"Line {line} of {name} holds characters that the file's encoding, {original.codec}, "
            "lacks. Write them as escapes.",
        ) from None
