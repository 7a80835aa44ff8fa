"""A profile's functions, followed through the edits that come after it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from evolve_lsp.app.runs.whole_command import LEAST_SHARE, worthwhile
from evolve_lsp.core.errors import SHOWN
from evolve_lsp.core.profiles import Profile, percent
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import with_line_ends
from evolve_lsp.lsp.documents import Buffer
from evolve_lsp.lsp.summaries import command_name
from evolve_lsp.syntax.outline import Outline

_Texts = dict[str, list[bytes]]
"""The texts of one file's definitions, by name."""


class ShownProfile:
    """A project's latest profile. Making one parses files, so do that in a thread."""

    def __init__(
        self,
        profile: Profile,
        snapshot: Snapshot,
        settings: Mapping[str, object],
        started_at: float,
    ) -> None:
        """`snapshot` holds every buffer as it was at `started_at`, also the saved ones."""
        self.settings = settings
        """The arguments with which a run or another profile takes the same command."""
        self.started_at = started_at
        self.name = command_name(profile.command)
        self.is_stale = False
        self._hot: dict[Path, list[tuple[Target, float]]] = {}
        for target, share in worthwhile(profile, snapshot):
            self._hot.setdefault(snapshot.root / target.path, []).append((target, share))
        names: dict[str, set[str]] = {}
        for one in (*profile.targets, *profile.others):
            if one.share >= LEAST_SHARE:
                names.setdefault(one.path, set()).add(one.name)
        self._profiled = {
            snapshot.root / path: self._as_profiled(snapshot, path, frozenset(own))
            for path, own in names.items()
        }

    def _as_profiled(self, snapshot: Snapshot, path: str, names: frozenset[str]) -> _Texts:
        with suppress(*SHOWN):
            if path in snapshot.held or (snapshot.root / path).stat().st_mtime < self.started_at:
                return _texts(Outline(path, snapshot.read(path).text), names)
        return {name: [b""] for name in names}  # It changed meanwhile, so no text is known to fit.

    def compare(self, buffers: Mapping[Path, Buffer]) -> bool:
        """Updates `is_stale`, and returns whether that changed it.

        An edit of one slow function changes the share of all the others too.
        """
        was_stale = self.is_stale
        self.is_stale = any(
            _texts_now(file, buffers.get(file), frozenset(texts)) != texts
            for file, texts in self._profiled.items()
        )
        return self.is_stale != was_stale

    def functions_in(self, document: Buffer) -> list["HotTarget"]:
        outline, found = document.live_outline, []
        for profiled, share in self._hot.get(document.file, ()):
            if outline and (namesakes := outline.named(profiled.name)):
                target = namesakes[min(profiled.ordinal, len(namesakes) - 1)]
                found.append(HotTarget(target, share, self))
        return found


@dataclass(frozen=True)
class HotTarget:
    target: Target
    """The function, in the buffer as it is now."""
    share: float
    profile: ShownProfile

    def label(self) -> str:
        return f"{percent(self.share)} of {self.profile.name}" + (
            " before edits" if self.profile.is_stale else ""
        )


def _texts(outline: Outline, names: frozenset[str]) -> _Texts:
    return {
        name: [with_line_ends(one.text_in(outline.text)) for one in outline.named(name)]
        for name in names
    }


def _texts_now(file: Path, buffer: Buffer | None, names: frozenset[str]) -> _Texts | None:
    if buffer:
        return _texts(outline, names) if (outline := buffer.live_outline) else None
    try:
        status = file.stat()
        return _saved_texts(file, (status.st_mtime_ns, status.st_size), names)
    except SHOWN:
        return None


@lru_cache(maxsize=64)
def _saved_texts(file: Path, _stamp: tuple[int, int], names: frozenset[str]) -> _Texts:
    """Parses a closed file once for each change: editors ask at every key."""
    return _texts(Outline(file.name, Source.read(file).text), names)
