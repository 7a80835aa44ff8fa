"""A file's project and runs, read from disk for every request but those that follow typing."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evolve_lsp.app.apply import presence
from evolve_lsp.app.runs import history
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.records import RunRecord, State
from evolve_lsp.core.target import Target
from evolve_lsp.lsp.client import Client
from evolve_lsp.lsp.documents import Buffer
from evolve_lsp.lsp.folders import ClientFolders, ProjectFolder

_TYPING_SECONDS = 0.5
"""A request this soon after a change is the editor's doing, and not the user's."""
_RECHECK_SECONDS = 1
_OLDEST_SECONDS = 3


class StoredTarget(NamedTuple):
    record: RunRecord
    target: Target
    text: bytes
    """The target's text when the run started."""


@dataclass(frozen=True)
class OnDisk:
    project: ProjectFolder
    runs: list[StoredTarget]
    """The run that matters most for each of the file's targets."""
    read_at: float = field(compare=False)


class DiskCache:
    """Serves from memory while the user types, soon reads again, and reports any change."""

    def __init__(self, client: Client, folders: ClientFolders) -> None:
        self._client = client
        self._folders = folders
        self._known: dict[Path, OnDisk] = {}
        self._rechecked: set[Path] = set()
        self._applied: dict[str, int | None] = {}

    async def of(self, document: Buffer) -> OnDisk:
        file, now = document.file, time.monotonic()
        known = self._known.get(file)
        is_typing = document.changed_at and now - document.changed_at < _TYPING_SECONDS
        if not (is_typing and known and now - known.read_at < _OLDEST_SECONDS):
            return await self._read(file)
        if file not in self._rechecked:
            self._rechecked.add(file)
            self._client.spawn(self._recheck(file, known))
        return known

    def forget(self) -> None:
        """Empties the cache after this server's own change, and outdates any reading under way."""
        self._known = {}

    def note(self, run: presence.ObservedRun) -> None:
        """Tells the editor when an edit, such as an undo, has changed what a run has applied."""
        if self._applied.get(run.id, run.applied) != run.applied:
            self._client.refresh()
        self._applied[run.id] = run.applied

    async def _recheck(self, file: Path, served: OnDisk) -> None:
        await asyncio.sleep(served.read_at + _RECHECK_SECONDS - time.monotonic())
        try:
            if await self._read(file) != served:
                self._client.refresh()
        except OSError:  # The next request reads for itself, and reports it.
            self.forget()
        finally:
            self._rechecked.remove(file)

    async def _read(self, file: Path) -> OnDisk:
        known, started = self._known, time.monotonic()
        project = await self._folders.project_of(file)
        where = (project.root, file.relative_to(project.root).as_posix())
        by_target: dict[tuple[str, int], list[tuple[RunRecord, Target]]] = defaultdict(list)
        for record in await self._folders.records():
            for target in () if _was_called_off(record) else record.targets:
                if (record.root, target.path) == where:
                    by_target[target.name, target.ordinal].append((record, target))
        chosen = [_most_relevant(records) for records in by_target.values()]
        runs = await asyncio.to_thread(_originals, chosen) if chosen else []
        known[file] = OnDisk(project, runs, started)
        return known[file]


def _was_called_off(record: RunRecord) -> bool:
    return history.NOT_AGREED in record.warnings and not record.iterations


def _most_relevant(newest_first: list[tuple[RunRecord, Target]]) -> tuple[RunRecord, Target]:
    """Picks a run. A start that came to nothing does not hide a result that awaits a decision."""
    worked = ((run, of) for run, of in newest_first if run.iterations or run.state is State.RUNNING)
    record, target = next(worked, newest_first[0])
    return (record, target) if record.awaits_decision else newest_first[0]


def _originals(chosen: list[tuple[RunRecord, Target]]) -> list[StoredTarget]:
    found = []
    for record, target in chosen:
        with suppress(BadInput):  # The run may be damaged, or have been deleted just now.
            presence.preload(record)
            found.append(StoredTarget(record, target, history.original_target(record, target)))
    return found
