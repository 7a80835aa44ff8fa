"""The commands and requests that look at a run or stop it."""

import asyncio

from lsprotocol.types import MessageType, Position

from evolve_lsp.app.apply.presence import ObservedRun, observe
from evolve_lsp.app.present import results
from evolve_lsp.app.present.results import Json
from evolve_lsp.app.runs import history
from evolve_lsp.core import wording
from evolve_lsp.core.errors import Conflict
from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.records import Decision, State
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.arguments import (
    CursorArgument,
    DefinitionArgument,
    ReportArgument,
    RunArgument,
    StatusArgument,
)
from evolve_lsp.lsp.buffer_runs import runs_in
from evolve_lsp.lsp.documents import file_of
from evolve_lsp.lsp.notices import notice_of
from evolve_lsp.lsp.positions import to_text
from evolve_lsp.lsp.resume import can_resume, latest_runs
from evolve_lsp.lsp.session import Session
from evolve_lsp.lsp.start import document_at
from evolve_lsp.store.folder import RunFolder


async def status(session: Session, argument: StatusArgument) -> Json:
    record = await session.folders.observe(argument.run)
    if argument.show:
        level = MessageType.Error if record.state is State.FAILED else MessageType.Info
        session.client.tell(summaries.ending(record), level, record.targets)
    return results.run_json(record)


async def stop(session: Session, argument: RunArgument) -> Json:
    record = await session.folders.find(argument.run)
    is_reported = record.id in session.live
    if record.state is State.RUNNING:
        await history.stop(record)
    record = await session.folders.observe(record.id)
    if not is_reported:
        session.client.show(f"Run {record.id} {results.state_text(record)}.")
        session.client.refresh()
    return results.run_json(record)


async def show_diff(session: Session, argument: RunArgument) -> Json:
    record = await session.folders.find(argument.run)
    shown = await asyncio.to_thread(history.candidate, record, argument.iteration)
    file = await asyncio.to_thread(history.save_diff, record, shown)
    # The cursor stays in the function, where the actions that decide are.
    if not await session.client.open(file, take_focus=False):
        # Helix shows a message on one line, and cuts off the rest.
        short = file.relative_to(record.root) if file.is_relative_to(record.root) else file
        session.client.show(f"The diff is in {short}")
    return {"uri": file.as_uri(), "iteration": shown.iteration.number}


async def candidate(session: Session, argument: RunArgument) -> Json:
    record = await session.folders.observe(argument.run)
    shown = await asyncio.to_thread(history.candidate, record, argument.iteration)
    first, *others = [
        {
            "uri": (record.root / file.path).as_uri(),
            "path": file.path,
            "original": to_text(file.original.text),
            "modified": to_text(file.modified),
            "line": await asyncio.to_thread(shown.first_change, file),
        }
        for file in shown.files
    ]
    name = summaries.title(record) if record.job.is_whole_command else record.target.name
    row = _iteration_row(record, shown.iteration) | {"name": name}
    return row | first | {"other_files": others}


async def locate(session: Session, argument: DefinitionArgument) -> Json:
    """Finds a definition in its buffer or file as that is now."""
    file = file_of(argument.uri)
    if file and not (session.documents.get(argument.uri) or file.is_file()):
        raise Conflict(f"{file.name} was moved or deleted.")
    document = document_at(session, argument.uri)
    outline = await asyncio.to_thread(lambda: document.outline)
    namesakes = await asyncio.to_thread(outline.named, argument.name) if outline else []
    if not namesakes:
        raise Conflict(f"{argument.name} is no longer in {document.file.name}.")
    firsts = (one.lines[0] for one in namesakes)
    return {"line": min(firsts, key=lambda line: abs(line - argument.line))}


async def runs(session: Session, cursor: CursorArgument | None) -> Json:
    here = await _run_at(session, cursor.uri, cursor.position) if cursor else None
    await session.folders.look_everywhere()
    records = await session.folders.records()
    texts = [(one, session.folders.buffers_of(one)) for one in records]
    how = (latest_runs(records), session.client.can.setting_prefix or "")
    rows = await asyncio.to_thread(lambda: [_run_row(observe(*one), *how) for one in texts])
    return {"runs": [row | {"at_position": row["run"] == here} for row in rows]}


async def _run_at(session: Session, uri: str, position: Position) -> str | None:
    """Returns the run of the innermost definition at the position that has one."""
    if document := session.documents.get(uri):
        for target_run in reversed((await runs_in(session, document, position)).target_runs):
            if target_run.target.start <= document.offset(position) <= target_run.target.end:
                return target_run.record.id
    return None


async def report(session: Session, argument: ReportArgument) -> Json:
    from evolve_lsp.app.present.report import save_report  # Jinja and Pygments are slow to import.

    record = await session.folders.observe(argument.run)
    file = await save_report(record, markdown=argument.markdown)
    if file != (usual := RunFolder(record.folder).report(file.suffix)):
        session.client.show(f"{usual.name} is kept as it is. The new text is in {file.name}.")
    return {"uri": file.as_uri()}


def _run_row(record: ObservedRun, latest: set[str], setting_prefix: str) -> Json:
    """A run for a plugin's list: its JSON, its words, and what can be done with it."""
    rows = [_iteration_row(record, one) for one in record.iterations]
    return results.run_json(record) | {
        "uri": (record.root / record.target.path).as_uri(),
        "uris": [(record.root / path).as_uri() for path in record.paths],
        "title": summaries.title(record),
        "label": summaries.label(record),
        "verdict": results.verdict_text(record),
        "cause": record.error and notice_of(record.error, setting_prefix, record.targets).message,
        "can_stop": record.state is State.RUNNING,
        "can_resume": can_resume(record, latest),
        "can_reject": any(row["can_apply"] for row in rows),
        "can_restore": record.decision is Decision.REJECTED,
        "iterations": rows,
    }


def _iteration_row(record: ObservedRun, iteration: Iteration) -> Json:
    offer = record.offer(iteration.number)
    row = results.iteration_json(iteration) | {
        "label": results.outcome_text(record, iteration),
        "has_candidate": iteration.fingerprint is not None,
        "is_best": offer is not None and offer is record.best,
        "is_unconfirmed": offer is not None and offer is record.unconfirmed,
        "can_apply": record.is_open and iteration.kept,
        "can_reject": record.is_open and record.stands_for_run(iteration.number),
    }
    if offer:
        measured = offer.measurement
        parts = summaries.kept_steps(record) if offer is record.best else []
        cautions = wording.caution_lines(measured.behaviour)
        row["note"] = "\n".join([*cautions, *parts, *measured.notes])
    return row
