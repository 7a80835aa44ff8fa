"""The commands and requests that look at a run, stop it or reject it."""

import asyncio

from lsprotocol.types import Position

from evolve_lsp.core.records import State
from evolve_lsp.core.source import Source
from evolve_lsp.lsp import listing, summaries
from evolve_lsp.lsp.arguments import ReportArgument, RunArgument, RunsArgument, StatusArgument
from evolve_lsp.lsp.positions import to_text
from evolve_lsp.lsp.session import Session
from evolve_lsp.lsp.standing import survey
from evolve_lsp.service import history, results
from evolve_lsp.service.results import Json


async def status(session: Session, argument: StatusArgument) -> Json:
    record = await session.workspace.find(argument.run)
    if argument.show:
        session.client.show(summaries.ending(record))
    return results.run_json(record)


async def stop(session: Session, argument: RunArgument) -> Json:
    record = await session.workspace.find(argument.run)
    is_reported = record.id in session.live
    if record.state is State.RUNNING:
        record = await history.stop(record)
    if not is_reported:
        session.client.show(f"Run {record.id} {results.state_text(record)}.")
        session.client.refresh()
    return results.run_json(record)


async def reject(session: Session, argument: RunArgument) -> Json:
    record = await session.workspace.find(argument.run)
    document = session.documents.by_file().get((record.root / record.target.path).resolve())
    now = Source(document.text) if document else None
    record = await history.reject(record, now)
    session.client.show(f"Rejected {record.id}. Its candidates are kept.")
    session.client.refresh()
    return results.run_json(record)


async def show_diff(session: Session, argument: RunArgument) -> Json:
    record = await session.workspace.find(argument.run)
    shown = await asyncio.to_thread(history.versions, record, argument.iteration)
    file = await asyncio.to_thread(history.save_diff, record, shown)
    # The cursor stays in the function, where the actions that decide are.
    if not await session.client.open(file, take_focus=False):
        # Helix shows a message on one line, and cuts off the rest.
        short = file.relative_to(record.root) if file.is_relative_to(record.root) else file
        session.client.show(f"The diff is in {short}")
    return {"uri": file.as_uri(), "iteration": shown.iteration.number}


async def candidate(session: Session, argument: RunArgument) -> Json:
    record = await session.workspace.find(argument.run)
    shown = await asyncio.to_thread(history.versions, record, argument.iteration)
    buffers = session.workspace.buffers()
    return await asyncio.to_thread(listing.candidate_row, record, shown.iteration, buffers) | {
        "original": to_text(shown.original.text),
        "modified": to_text(shown.modified),
        "line": await asyncio.to_thread(shown.first_change, record.target),
    }


async def runs(session: Session, argument: RunsArgument) -> Json:
    here = await _run_at(session, *argument.cursor) if argument.cursor else None
    await session.workspace.look_everywhere()
    records, buffers = await session.workspace.records(), session.workspace.buffers()
    rows = await asyncio.to_thread(lambda: [listing.run_row(one, buffers) for one in records])
    return {"runs": [row | {"at_position": row["run"] == here} for row in rows]}


async def _run_at(session: Session, uri: str, position: Position) -> str | None:
    """That of the innermost definition that has one."""
    if document := session.documents.get(uri):
        for standing in reversed((await survey(session, document, position)).standings):
            if standing.target.start <= document.offset(position) <= standing.target.end:
                return standing.record.id
    return None


async def report(session: Session, argument: ReportArgument) -> Json:
    from evolve_lsp.service.report import save_report  # Jinja and Pygments are slow to import.

    record = await session.workspace.find(argument.run)
    return {"uri": (await save_report(record, markdown=argument.markdown)).as_uri()}
