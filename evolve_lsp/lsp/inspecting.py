"""The commands and requests that look at a run or stop it."""

import asyncio

from lsprotocol.types import Position

from evolve_lsp.app.apply.presence import ObservedRun, observe
from evolve_lsp.app.present import results
from evolve_lsp.app.present.results import Json
from evolve_lsp.app.runs import history
from evolve_lsp.core import wording
from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.records import Decision, State
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.arguments import CursorArgument, ReportArgument, RunArgument, StatusArgument
from evolve_lsp.lsp.buffer_runs import runs_in
from evolve_lsp.lsp.positions import to_text
from evolve_lsp.lsp.session import Session
from evolve_lsp.store.folder import RunFolder


async def status(session: Session, argument: StatusArgument) -> Json:
    record = await session.folders.observe(argument.run)
    if argument.show:
        session.client.show(summaries.ending(record))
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


async def runs(session: Session, cursor: CursorArgument | None) -> Json:
    here = await _run_at(session, cursor.uri, cursor.position) if cursor else None
    await session.folders.look_everywhere()
    texts = [(one, session.folders.buffers_of(one)) for one in await session.folders.records()]
    rows = await asyncio.to_thread(lambda: [_run_row(observe(*one)) for one in texts])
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


def _run_row(record: ObservedRun) -> Json:
    """A run for a plugin's list: its JSON, its words, and what can be done with it."""
    rows = [_iteration_row(record, one) for one in record.iterations]
    return results.run_json(record) | {
        "uri": (record.root / record.target.path).as_uri(),
        "uris": [(record.root / path).as_uri() for path in record.paths],
        "title": summaries.title(record),
        "label": summaries.label(record),
        "verdict": results.verdict_text(record),
        "can_stop": record.state is State.RUNNING,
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
