"""The `evolve.start` command, and the launch of every run."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from evolve_lsp.app.present.results import Json
from evolve_lsp.app.runs.launcher import Commands, RunProcess
from evolve_lsp.app.runs.request import RunRequest
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.source import Source
from evolve_lsp.lsp.arguments import StartArgument
from evolve_lsp.lsp.cursor_target import target_of, with_task
from evolve_lsp.lsp.documents import Buffer, file_of
from evolve_lsp.lsp.folders import snapshot_of
from evolve_lsp.lsp.reporting import Reporter
from evolve_lsp.lsp.session import LiveRun, Session
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.regions import title_of


async def start(session: Session, argument: StartArgument) -> Json:
    # Before the first await: the position refers to the buffers as they are now.
    document = document_at(session, argument.uri)
    file = document.file
    buffers = session.folders.buffers() | {file: document.text}
    target = await asyncio.to_thread(target_of, document, argument)
    project = await session.folders.project_of(file, fresh=True)
    target = replace(target, path=file.relative_to(project.root).as_posix())
    given = RawSettings(argument.settings, project.editor_settings)

    def make_request() -> RunRequest:
        snapshot = snapshot_of(project.root, buffers, file)
        snapshot = with_task(snapshot, target, given, argument.start)
        return RunRequest(snapshot, target, given, argument.start)

    request = await asyncio.to_thread(make_request)
    return {"run": await launch(session, request, title_of(target), argument.uri, argument.agreed)}


async def launch(
    session: Session, request: RunRequest, title: str, uri: str, agreed: Sequence[object] | None
) -> str:
    """Opens the run in a process of its own, follows it in the background, and returns its id."""
    run = await RunProcess.open(request, partial(session.consent.check_named, agreed))
    session.folders.repository(run.output_dir)
    session.touched.add(run.id)
    doing = f"Evolving {title}"
    agree = partial(session.consent.agree_to, request.snapshot.root, doing, agreed)
    task = session.client.spawn(_follow(session, run, doing, uri, agree))
    session.live[run.id] = LiveRun(run, task)
    return run.id


async def _follow(
    session: Session,
    run: RunProcess,
    doing: str,
    uri: str,
    agree: Callable[[Commands], Awaitable[bool]],
) -> None:
    try:
        await asyncio.sleep(0)  # The reply, which has the run's id, goes out before its events.
        progress = session.progress.begin(doing, run.stop)
        session.live[run.id].progress = progress
        await run.follow(Reporter(session.client, progress, uri), agree)
    finally:
        del session.live[run.id]
        session.disk_cache.forget()


def document_at(session: Session, uri: str) -> Buffer:
    """A copy of the open buffer, or else the file on disk, which a script may name."""
    if document := session.documents.get(uri):
        return document.copy()
    file = file_of(uri)
    if file is None:
        raise BadInput(f"{uri} is not a local file. Save it in your project first.")
    return Buffer(uri, file, 0, Source.read(file).text, session.client.can.encoding)
