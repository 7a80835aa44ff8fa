"""The only code that leads to a change in a user's file."""

import asyncio
import os
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from evolve_lsp.core.errors import BadInput, Conflict, Discard
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.records import Decision, RunRecord
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import one_line
from evolve_lsp.service import history, suite_results
from evolve_lsp.service.history import Versions
from evolve_lsp.service.planning import Given, make_plan
from evolve_lsp.service.run import Agree
from evolve_lsp.service.wiring import open_harness
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.syntax.context import gather
from evolve_lsp.syntax.locate import find_again
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import rebase


def current_source(record: RunRecord, snapshot: Snapshot) -> Source:
    if not snapshot.exists(record.target.path):
        raise Conflict(
            f"{record.target.path} was moved or deleted. Put it back to apply; the candidate is "
            f"kept in {record.folder}."
        )
    return snapshot.read(record.target.path)


def rewritten(record: RunRecord, chosen: Versions, current: Source) -> bytes:
    """The file as it is now, with the candidate in the target's place."""
    try:
        text = rebase(chosen.original.text, record.target, chosen.modified, current.text)
        current.on_disk(text)
    except Conflict:
        if record.decision is Decision.APPLIED:
            raise Conflict(f"Run {record.id} was already applied.") from None
        raise
    except UnicodeError:
        raise Conflict(
            f"The candidate cannot be saved as {current.codec}. Save the file as UTF-8 first."
        ) from None
    return text


async def clear(
    record: RunRecord,
    number: int | None,
    snapshot: Snapshot,
    given: Given,
    emit: Emit,
    agree: Agree | None = None,
) -> Versions:
    """Returns the candidate if it may be applied. Any but the best is first checked in full."""
    chosen = history.versions(record, number)
    iteration = chosen.iteration
    if record.decision is Decision.REJECTED:
        spec = shlex.quote(record.job.task or f"{record.target.path}::{record.target.name}")
        raise Conflict(
            f"Run {record.id} was rejected. "
            f"To have it offered again: evolve-lsp run {spec} --resume"
        )
    if not iteration.kept:
        raise Conflict(
            f"Iteration {iteration.number} was discarded ({iteration.reason}), so it can be viewed "
            f"but not applied: {one_line(iteration.note, 300)}"
        )
    current = current_source(record, snapshot)
    text = rewritten(record, chosen, current)
    if record.best and record.best.iteration == iteration.number:
        return chosen
    if (final := suite_results.final_of(record, iteration.number)) and not final.is_gain:
        emit(Warned(f"Iteration {iteration.number} has {suite_results.verdict_text(final)}."))
    outline = Outline(record.target.path, current.text)
    target = find_again(outline, record.target, chosen.original.text)
    plan = make_plan(snapshot.holding(target.path, current), target, given, inherit=record)
    if agree and plan.needs_consent():
        if not await agree(plan):
            raise Conflict("It is not the confirmed best, and its checks were not agreed to.")
        plan.remember_consent()
    context = await asyncio.to_thread(gather, plan.snapshot, target)
    async with open_harness(plan, context, emit, folder=RunFolder(record.folder)) as harness:
        try:
            await harness.verify(text)
        except Discard as discard:
            raise Conflict(
                f"Iteration {iteration.number} fails its full check ({discard.reason}), so it was "
                f"not applied. {discard.note}"
            ) from None
    return chosen


def write_file(record: RunRecord, chosen: Versions) -> None:
    """Applies a cleared candidate to the file on disk."""
    file = (record.root / record.target.path).resolve()
    current = current_source(record, Snapshot(record.root))
    data = current.on_disk(rewritten(record, chosen, current))
    try:
        _replace(file, current.on_disk(), data)
    except OSError as error:
        raise BadInput(
            f"Cannot write {file}: {error.strerror}. It is unchanged; make it and its folder "
            "writable, then apply again."
        ) from None


def _replace(file: Path, expected: bytes, data: bytes) -> None:
    """Writes beside the file and renames, so that a crash or a full disk leaves it whole."""
    status = file.stat()
    file.open("r+b").close()  # A rename would get round the file's own permissions.
    descriptor, name = tempfile.mkstemp(prefix=f".{file.name[:100]}.", dir=file.parent)
    staged = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as output:
            output.write(data)
            output.flush()
            os.fsync(descriptor)
        with suppress(PermissionError):
            os.chown(staged, status.st_uid, status.st_gid)
        shutil.copystat(file, staged)
        os.utime(staged)
        if file.read_bytes() != expected:
            raise Conflict(f"{file} changed just now, and was left alone. Apply again.")
        staged.replace(file)
    finally:
        staged.unlink(missing_ok=True)
