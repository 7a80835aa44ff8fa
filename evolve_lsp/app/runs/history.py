"""Looks at stored runs, whichever process made them, and stops or decides them."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

from evolve_lsp.app.apply import decision_lock, presence
from evolve_lsp.app.present import editable
from evolve_lsp.core.changes import ChangeSet, FileChange, Scope
from evolve_lsp.core.errors import SHOWN, BadInput, Conflict, RunFailed, explained
from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.records import Decision, RunRecord, State
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import first_difference, one_line, with_line_ends
from evolve_lsp.search.ranking import confirmation_order
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.reader import RunReader
from evolve_lsp.store.repository import RunRepository
from evolve_lsp.store.writer import RunWriter
from evolve_lsp.syntax.outline import Outline

_STOP_SECONDS = 30

NOT_AGREED = "Nothing was run, since the commands were not agreed to."


@dataclass(frozen=True)
class StoredCandidate:
    """One iteration's change set, with the scope that it was made in."""

    iteration: Iteration
    scope: Scope
    changes: ChangeSet

    @property
    def files(self) -> list[FileChange]:
        """The files that the candidate changes, or the target's if it changes none."""
        files = self.scope.files(self.changes)
        return [file for file in files if file.is_changed] or files[:1]

    @property
    def paths(self) -> str:
        """The names of the changed files, for a sentence."""
        return " and ".join(file.path for file in self.files)

    def diff(self) -> bytes:
        return self.scope.diff(self.changes)

    def patch(self) -> bytes:
        return b"".join(file.patch() for file in self.files)

    def first_change(self, file: FileChange) -> int:
        """The first changed line, from 0. One in a target goes before an added import."""
        outline = Outline(file.path, file.modified)
        for target in self.scope.targets_in(file.path):
            for new in outline.named(target.name)[target.ordinal :][:1]:
                before, after = target.text_in(file.original.text), new.text_in(file.modified)
                if before != after:
                    return new.lines[0] - 1 + first_difference(before, after)
        return first_difference(file.original.text, file.modified)


def runs_of(repository: RunRepository, root: Path, target: Target) -> list[RunRecord]:
    """Returns the target's runs, newest first."""
    key = attrgetter("path", "name", "ordinal")
    in_workspace = (record for record in repository.records() if record.root == root)
    return [record for record in in_workspace if key(record.target) == key(target)]


def original_target(record: RunRecord, target: Target | None = None) -> bytes:
    """The text of a target, by default the first, when the run started, with LF line ends."""
    return _original_target(record.folder, target or record.target, record.started_at)


@lru_cache(maxsize=256)
def _original_target(folder: Path, target: Target, _started_at: float) -> bytes:
    """Reads the target once: editors ask at every key, and it changes only on resuming."""
    with RunReader(RunFolder(folder)) as reader:
        scope = reader.scope()
    return _text_of(target, scope.original(target.path))


def _text_of(target: Target, text: bytes) -> bytes:
    return with_line_ends(target.text_in(text))


def fits(record: RunRecord, snapshot: Snapshot, target: Target) -> bool:
    """Whether the run can go on in these files. Its steps build on each other's exact text."""
    if record.job.is_whole_command:
        return has_same_files(record, snapshot)
    is_same = original_target(record) == _text_of(target, snapshot.read(target.path).text)
    return is_same and all(map(snapshot.exists, record.paths))


def has_same_files(record: RunRecord, snapshot: Snapshot) -> bool:
    with RunReader(RunFolder(record.folder)) as reader:
        sources = reader.scope().sources.items()
    return all(snapshot.exists(path) and snapshot.read(path) == old for path, old in sources)


def untried_leader(record: RunRecord) -> Iteration | None:
    """What a run that ended early would have tried to confirm next."""
    if record.state is State.FINISHED or record.best or not record.baseline:
        return None
    return next(confirmation_order(record.iterations, record.baseline.score), None)


def iteration_of(record: RunRecord, number: int) -> Iteration:
    if not 1 <= number <= len(record.iterations):
        known = f"1 to {len(record.iterations)}" if record.iterations else "none yet"
        raise BadInput(f"Run {record.id} has no iteration {number}. Its iterations are {known}.")
    return record.iterations[number - 1]


def candidate(record: RunRecord, number: int | None = None) -> StoredCandidate:
    """Returns the candidate of the numbered iteration, else the best one."""
    if number is None:
        if record.best is None:
            raise Conflict(f"Run {record.id} has no confirmed gain.{_in_place_of_best(record)}")
        number = record.best.iteration
    iteration = iteration_of(record, number)
    if iteration.fingerprint is None:
        raise Conflict(f"Iteration {number} gave no candidate: {one_line(iteration.note, 300)}")
    with RunReader(RunFolder(record.folder)) as reader:
        return StoredCandidate(iteration, reader.scope(), reader.changes(number))


def _in_place_of_best(record: RunRecord) -> str:
    if (leader := record.unconfirmed) and (gap := leader.measurement.behaviour.gap):
        return (
            f" Iteration {leader.iteration} is unconfirmed. {gap.reason} {gap.next_step} "
            f"To see or apply it all the same, name iteration {leader.iteration}."
        )
    return " Name an iteration instead." if record.iterations else ""


def save_diff(record: RunRecord, shown: StoredCandidate) -> Path:
    folder = RunFolder(record.folder)
    return editable.save(folder, folder.candidate(shown.iteration.number, ".diff"), shown.diff())


async def wait(record: RunRecord, seconds: float) -> RunRecord:
    """The run once it has ended, or as it stands when the time is up."""
    folder, give_up = RunFolder(record.folder), time.monotonic() + seconds
    while folder.has_writer() and (left := give_up - time.monotonic()) > 0:  # noqa: ASYNC110
        await asyncio.sleep(min(left, 0.2))
    with RunReader(folder) as reader:
        return reader.record()


async def stop(record: RunRecord) -> RunRecord:
    """Ends the run if it is alive, in this process or another, and waits for that."""
    folder, give_up = RunFolder(record.folder), time.monotonic() + _STOP_SECONDS
    while folder.has_writer():
        if time.monotonic() > give_up:
            raise RunFailed(
                f"Run {record.id} did not stop in {_STOP_SECONDS} s. If its process is suspended, "
                "continue or end it; the run can be resumed either way."
            )
        folder.stop_request.touch()
        await asyncio.sleep(0.05)
    return await wait(record, 0)


async def mark_applied(
    record: RunRecord, chosen: StoredCandidate, warnings: Sequence[str]
) -> RunRecord:
    """Stops the run, and records that the candidate was applied in spite of the warnings."""
    number = chosen.iteration.number
    try:
        return _decide(await stop(record), Decision.APPLIED, number, warnings)
    except SHOWN as error:
        raise RunFailed(
            f"Iteration {number} was applied to {chosen.paths}, but that could not be "
            f"recorded. {explained(error)}"
        ) from None


async def reject(record: RunRecord, buffers: Mapping[str, bytes] | None = None) -> RunRecord:
    """Stops the run and rejects it. `buffers` are the texts of its files that are open."""
    async with decision_lock.locked(record):
        record = await stop(record)
        if presence.observe(record, buffers).decision is Decision.APPLIED:
            remedy = "Undo that in your editor or in git."
            raise Conflict(f"Run {record.id} was already applied. {remedy}")
        # What was applied and undone is remembered, since a redo may bring it back.
        return _decide(record, Decision.REJECTED, record.applied)


async def restore(record: RunRecord) -> RunRecord:
    """Takes a rejection back. A run that it stopped can then be resumed."""
    async with decision_lock.locked(record) as now:
        return _decide(now, None, now.applied) if now.decision is Decision.REJECTED else now


def _decide(
    record: RunRecord, decision: Decision | None, applied: int | None, warnings: Sequence[str] = ()
) -> RunRecord:
    with RunWriter(RunFolder(record.folder)) as writer:
        writer.decide(decision, applied)
        for warning in warnings:
            writer.warn(warning)
        return writer.record()
