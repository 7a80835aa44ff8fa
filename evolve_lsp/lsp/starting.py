"""`evolve.start`."""

import asyncio
from dataclasses import replace

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.source import Source
from evolve_lsp.lsp.aiming import plan_at, target_of
from evolve_lsp.lsp.arguments import StartArgument
from evolve_lsp.lsp.documents import Document, file_of
from evolve_lsp.lsp.reporting import Reporter
from evolve_lsp.lsp.session import LiveRun, Session
from evolve_lsp.lsp.workspace import snapshot_of
from evolve_lsp.service.planning import Given, Plan
from evolve_lsp.service.results import Json
from evolve_lsp.service.run import Agree, Run
from evolve_lsp.syntax.regions import title_of


async def start(session: Session, argument: StartArgument) -> Json:
    # Before the first await: the position refers to the buffers as they are now.
    document = _document(session, argument.uri)
    file, target = document.file, target_of(document, argument)
    buffers = session.workspace.buffers() | {file: document.text}
    project = await session.workspace.project_of(file, fresh=True)
    target = replace(target, path=file.relative_to(project.root).as_posix())
    given = Given(argument.settings, project.editor_settings)

    def make_plan() -> Plan:
        snapshot = snapshot_of(project.root, buffers, file)
        return plan_at(snapshot, target, given, argument.start)

    plan = await asyncio.to_thread(make_plan)
    agree = session.consent.given_by(plan, argument.agreed)
    run = Run(plan, argument.start)
    session.workspace.shelf(plan.output_dir)
    session.touched.add(run.id)
    task = session.client.spawn(_execute(session, run, agree, argument.uri))
    session.live[run.id] = LiveRun(run, task)
    return {"run": run.id}


async def _execute(session: Session, run: Run, agree: Agree, uri: str) -> None:
    try:
        await asyncio.sleep(0)  # The reply, which has the run's id, goes out before its events.
        progress = session.progress.begin(f"Evolving {title_of(run.plan.target)}", run.stop)
        await run.execute(Reporter(session.client, progress, uri), agree)
    finally:
        del session.live[run.id]


def _document(session: Session, uri: str) -> Document:
    """A script may name a file that is not open."""
    if document := session.documents.get(uri):
        return document
    file = file_of(uri)
    if file is None:
        raise BadInput(f"{uri} is not a local file. Save it in your project first.")
    return Document(uri, file, 0, Source.read(file).text, session.client.can.encoding)
