"""`evolve.apply`."""

import asyncio
import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path

from lsprotocol.types import MessageType

from evolve_lsp.app.apply import applying, decision_lock
from evolve_lsp.app.apply.applying import ClearedCandidate
from evolve_lsp.app.present.results import Json
from evolve_lsp.app.runs import history
from evolve_lsp.core import events
from evolve_lsp.core.errors import Conflict, EvolveError
from evolve_lsp.core.records import Decision, RunRecord
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.arguments import RunArgument
from evolve_lsp.lsp.client import PATIENCE_SECONDS, inert
from evolve_lsp.lsp.documents import Buffer
from evolve_lsp.lsp.edits import BufferChange, SentEdit
from evolve_lsp.lsp.folders import snapshot_of
from evolve_lsp.lsp.session import Session
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.change_sets import changed_targets

_REPLY_SECONDS = 3
"""How long the command waits for the buffer. A client that blocks on it stands still that long."""
_ATTEMPTS_WHILE_TYPING = 5
_PENDING = "The edit was sent, but the editor has not shown it yet. It counts once it does."


async def apply(session: Session, argument: RunArgument) -> Json:
    asked_at = time.monotonic()
    record = await session.folders.find(argument.run)
    files = {path: (record.root / path).resolve() for path in record.paths}
    try:
        chosen = await _clear(session, record, argument.iteration, files)
    except Conflict as conflict:
        return _refuse(session, record, str(conflict))
    # Cancelling the request must not abandon an edit that is already on its way.
    task = session.client.spawn(_put_in(session, record, chosen, files, asked_at))
    return await asyncio.shield(task)


async def _clear(
    session: Session, record: RunRecord, number: int | None, files: Mapping[str, Path]
) -> ClearedCandidate:
    """Clears a candidate for applying. A check shows its progress, and can be cancelled."""
    project = await session.folders.project_of(files[record.target.path])
    snapshot, progress = await _snapshot(session, record, files), None
    given, agree = RawSettings(editor=project.editor_settings), session.consent.agree
    title = "Checking the best" if number is None else f"Checking iteration {number}"

    def report(event: events.Event) -> None:
        nonlocal progress
        if isinstance(event, events.Working):
            progress = progress or session.progress.begin(title, check.cancel)
            progress.report(event.message)
        elif isinstance(event, events.Warned):
            session.client.warn_once(event.message, record.targets)

    check = asyncio.create_task(applying.clear(record, number, snapshot, given, report, agree))
    try:
        await asyncio.wait([check])
    finally:
        check.cancel()
        if progress:
            progress.end()
    if check.cancelled():
        raise Conflict(f"{title} was cancelled, so it was not applied.")
    chosen = check.result()
    await _confirm_if_weakened(session, record, chosen)
    now = await _snapshot(session, record, files)
    suffixes = {file.suffix for file in files.values()}
    for path, _ in snapshot.held.items() ^ now.held.items():
        if path not in files and Path(path).suffix in suffixes:
            raise applying.changed_meanwhile(path)
    return chosen


async def _confirm_if_weakened(
    session: Session, record: RunRecord, chosen: ClearedCandidate
) -> None:
    """Asks before a best that has become inconclusive is applied: buttons name it by number."""
    is_best = record.best and record.best.iteration == chosen.iteration.number
    if not (is_best and chosen.is_inconclusive and session.client.can.asks_user):
        return
    news = "The best was checked again, and its evidence is now inconclusive"
    question = f"{news}. {' '.join(chosen.warnings)} Apply it all the same?"
    if not await session.client.confirm(question, "Apply"):
        raise Conflict(f"{news}, so it was not applied.")


async def _snapshot(session: Session, record: RunRecord, files: Mapping[str, Path]) -> Snapshot:
    buffers = session.folders.buffers()
    return await asyncio.to_thread(snapshot_of, record.root, buffers, *files.values())


async def _put_in(
    session: Session,
    record: RunRecord,
    chosen: ClearedCandidate,
    files: Mapping[str, Path],
    asked_at: float,
) -> Json:
    async with session.edit_sender.locking(files.values()):
        try:
            # Another command may have decided the run while this one was checked or queued.
            record = await session.folders.find(record.id)
            if record.decision is Decision.REJECTED:
                raise Conflict(f"Run {record.id} was rejected meanwhile, so it was not applied.")
            # Last to first, so that the first file ends up in front.
            changed = [file.path for file in reversed(chosen.files)]
            for path in changed:
                await _open(session, files[path])
            # The scope's other files stay as they are, but their buffers are what was checked.
            open_files = session.documents.by_file()
            buffers = {path: open_files[file] for path, file in files.items() if file in open_files}
            if not buffers:
                async with decision_lock.locked(record) as now:
                    await asyncio.to_thread(applying.write_files, now, chosen)
                    return await _applied(session, now, chosen, f"{chosen.paths} on disk")
            if closed := " and ".join(path for path in changed if path not in buffers):
                raise Conflict(f"Open {closed} too, so that one edit can change every file.")
            sent = await _send(session, record, chosen, buffers, asked_at)
        except EvolveError as error:
            return _refuse(session, record, str(error))
        await asyncio.wait([sent.outcome], timeout=_REPLY_SECONDS)
        if sent.outcome.done():
            return await _conclude(session, record, chosen, sent)
        session.edit_sender.leave_pending(sent)
        session.client.spawn(_conclude(session, record, chosen, sent))
        session.client.show(_PENDING)
        return {"applied": False, "pending": True, "reason": _PENDING}


async def _open(session: Session, file: Path) -> None:
    """Has the editor open a closed file if it can, so that undo works."""
    client, documents = session.client, session.documents
    may_open = file not in documents.by_file() and client.can.applies_edits
    if may_open and await client.open(file, take_focus=True):
        await documents.opening(file, PATIENCE_SECONDS)


async def _send(
    session: Session,
    record: RunRecord,
    chosen: ClearedCandidate,
    buffers: Mapping[str, Buffer],
    asked_at: float,
) -> SentEdit:
    if not session.client.can.applies_edits:
        raise Conflict(
            "This editor takes no edits from a language server, so save the file and run "
            f"`evolve-lsp apply {record.id}`."
        )

    def changes_to(texts: Mapping[str, bytes]) -> list[BufferChange]:
        held = {path: Source.from_buffer(text, buffers[path].file) for path, text in texts.items()}
        return [
            BufferChange(buffers[file.path], texts[file.path], file.modified, names_in(file.path))
            for file in applying.edits(record, chosen, Snapshot(record.root, held))
        ]

    def names_in(path: str) -> list[str]:
        return [target.name for target in rewritten if target.path == path]

    rewritten = await asyncio.to_thread(changed_targets, chosen.scope, chosen.changes)
    for _ in range(_ATTEMPTS_WHILE_TYPING):
        texts = {path: buffer.text for path, buffer in buffers.items()}
        changes = await asyncio.to_thread(changes_to, texts)
        stale = [one for path, one in buffers.items() if not one.is_open or one.text != texts[path]]
        if not stale:
            label = inert(f"Evolve {summaries.title(record)}")
            return session.edit_sender.send(changes, label, asked_at)
    raise Conflict(f"{stale[0].file.name} keeps changing, and is untouched. Apply again.")


async def _conclude(
    session: Session, record: RunRecord, chosen: ClearedCandidate, sent: SentEdit
) -> Json:
    if reason := await sent.outcome:
        return _refuse(session, record, reason)
    async with decision_lock.locked(record):
        return await _applied(session, record, chosen, chosen.paths)


async def _applied(
    session: Session, record: RunRecord, chosen: ClearedCandidate, where: str
) -> Json:
    message = f"Applied iteration {chosen.iteration.number} to {where}."
    session.touched.add(record.id)
    try:
        await history.mark_applied(record, chosen, chosen.warnings)
    except (EvolveError, OSError, sqlite3.Error) as error:
        session.client.show(f"{message} That could not be recorded: {error}", MessageType.Warning)
    else:
        session.client.show(message)
    session.client.refresh()
    return {"applied": True}


def _refuse(session: Session, record: RunRecord, reason: str) -> Json:
    session.client.tell(reason, MessageType.Warning, record.targets)
    return {"applied": False, "reason": inert(reason)}
