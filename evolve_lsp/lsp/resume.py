"""`evolve.resume`, which goes on with a run that is named by its id and not by a cursor."""

import asyncio
from collections.abc import Iterable, Mapping
from pathlib import Path

from evolve_lsp.app.apply.presence import ObservedRun
from evolve_lsp.app.present import results
from evolve_lsp.app.present.results import Json
from evolve_lsp.app.runs import history
from evolve_lsp.app.runs.request import RunRequest, Start
from evolve_lsp.core.errors import Conflict
from evolve_lsp.core.records import RunRecord, State
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.arguments import RunArgument
from evolve_lsp.lsp.folders import snapshot_of
from evolve_lsp.lsp.session import Session
from evolve_lsp.lsp.start import launch
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.reader import RunReader
from evolve_lsp.syntax.locate import find_again
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.regions import WHOLE


def latest_runs(newest_first: Iterable[RunRecord]) -> set[str]:
    """The id of each target's last run. A start can resume no other."""
    latest: dict[object, str] = {}
    for record in newest_first:
        target = record.target
        place = (record.folder.parent, record.root, target.path, target.name, target.ordinal)
        latest.setdefault(place, record.id)
    return set(latest.values())


def can_resume(record: ObservedRun, latest: set[str]) -> bool:
    is_idle = record.is_unfinished and record.state is not State.RUNNING
    # A whole file is a task folder's program, whose run only the command line can start.
    return is_idle and record.id in latest and record.target.name != WHOLE


async def resume(session: Session, argument: RunArgument) -> Json:
    buffers = session.folders.buffers()
    record = await session.folders.observe(argument.run)
    latest = latest_runs(await session.folders.records())
    if record.id not in latest:
        raise Conflict(f"Run {record.id} cannot be resumed, since its target has a later run.")
    if not can_resume(record, latest):
        raise Conflict(f"Run {record.id} cannot be resumed here ({results.state_text(record)}).")
    file = record.root / record.target.path
    project = await session.folders.project_of(file.resolve(), fresh=True)
    folder = record.folder.parent
    elsewhere = {} if folder == project.repository.path else {"outputDir": str(folder)}
    given = RawSettings(elsewhere, project.editor_settings)
    request = await asyncio.to_thread(_request, record, buffers, given)
    return {"run": await launch(session, request, summaries.title(record), file.as_uri(), None)}


def _request(record: RunRecord, buffers: Mapping[Path, bytes], given: RawSettings) -> RunRequest:
    path = record.target.path
    snapshot = snapshot_of(record.root, buffers, record.root / path)
    if not snapshot.exists(path):
        raise Conflict(f"{path} was moved or deleted. Put it back, or start a new run.")
    source = snapshot.read(path)
    with RunReader(RunFolder(record.folder)) as reader:
        original = reader.scope().original(path)
    target = find_again(Outline(path, source.text), record.target, original)
    if not history.fits(record, snapshot, target):
        raise Conflict("The run's files have changed since. Undo that, or start a new run.")
    snapshot = snapshot.holding(path, source)
    return RunRequest(snapshot, target, given, Start.RESUME, record.job.is_whole_command)
