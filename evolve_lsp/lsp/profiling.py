"""The commands that start from a slow command: `evolve.profile` and `evolve.startCommand`.

Both reply at once and go on in the background, since some editors give a request only seconds.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol.types import MessageType

from evolve_lsp.app.present.profiles import profile_json
from evolve_lsp.app.present.results import Json
from evolve_lsp.app.runs.history import NOT_AGREED
from evolve_lsp.app.runs.profile import ProfilePlan, plan_profile, profile_command
from evolve_lsp.app.runs.whole_command import command_request
from evolve_lsp.core import events
from evolve_lsp.core.errors import SHOWN, BadInput, Conflict, explained
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.profiles import Profile
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.arguments import CommandArgument
from evolve_lsp.lsp.client import inert
from evolve_lsp.lsp.folders import ProjectFolder, snapshot_of
from evolve_lsp.lsp.hot_functions import ShownProfile
from evolve_lsp.lsp.names import PROFILE_NOTIFICATION
from evolve_lsp.lsp.session import Session
from evolve_lsp.lsp.start import launch
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.repository import RunRepository


@dataclass(frozen=True)
class _Job:
    argument: CommandArgument
    project: ProjectFolder
    given: RawSettings
    buffers: dict[Path, bytes]
    snapshot: Snapshot
    plan: ProfilePlan
    started_at: float


_Work = Callable[[Session, _Job, events.Emit], Awaitable[Json]]
"""Profiles, and returns the fields of the notification that says how that ended."""


async def profile(session: Session, argument: CommandArgument) -> Json:
    return _begin(session, await _plan(session, argument), _show_profile)


async def start_command(session: Session, argument: CommandArgument) -> Json:
    job = await _plan(session, argument)
    if not job.plan.settings.bench:
        raise BadInput("Give the slow command, such as `python report.py`, or set `bench` to it.")
    return _begin(session, job, _start_run)


async def stop_profile(session: Session, _: object) -> Json:
    tasks = list(session.profiling.values())
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks)
    return {"stopped": bool(tasks)}


async def clear_profile(session: Session, _: object) -> Json:
    session.profiles.clear()
    session.client.refresh()
    return {}


async def _plan(session: Session, argument: CommandArgument) -> _Job:
    buffers, started_at = session.folders.buffers(), time.time()
    project = await session.folders.project_at(argument.uri)
    given = RawSettings(argument.settings, project.editor_settings)
    snapshot = await asyncio.to_thread(snapshot_of, project.root, buffers)
    plan = await asyncio.to_thread(plan_profile, snapshot, given)
    session.consent.check_named(argument.agreed, plan.needs_consent())
    return _Job(argument, project, given, buffers, snapshot, plan, started_at)


def _begin(session: Session, job: _Job, work: _Work) -> Json:
    root = job.project.root
    if root in session.profiling:
        raise Conflict("A command of this project is being profiled. Wait for that, or stop it.")
    task = session.profiling[root] = session.client.spawn(_follow(session, job, work))
    task.add_done_callback(lambda _: session.profiling.pop(root))
    return {"command": masked(job.plan.command)}


async def _follow(session: Session, job: _Job, work: _Work) -> None:
    client, plan, task = session.client, job.plan, asyncio.current_task()
    assert task
    about = {"command": masked(plan.command), "uri": plan.root.as_uri()}
    ending: Json = {"type": "stopped"}
    await asyncio.sleep(0)  # The reply goes out first.
    if commands := plan.needs_consent():
        if not await session.consent.agree_to(
            plan.root, "Profiling", job.argument.agreed, commands
        ):
            client.show(NOT_AGREED, MessageType.Warning)
            return
        plan.remember_consent()
    client.notify(PROFILE_NOTIFICATION, about | {"type": "started"})
    progress = session.progress.begin(
        f"Profiling {summaries.command_name(plan.command)}", task.cancel, is_measured=False
    )

    def report(event: events.Event) -> None:
        if isinstance(event, events.Working):
            progress.report(event.message)
        elif isinstance(event, events.Warned):
            client.warn_once(event.message)

    try:
        for warning in plan.warnings:
            client.warn_once(warning)
        ending = await work(session, job, report)
    except SHOWN as error:
        ending = {"type": "failed"} | client.explain(str(explained(error)), MessageType.Error)
    finally:
        progress.end()  # First, since Helix then clears its message line.
        if ending["type"] == "failed":
            told = {name: ending[name] for name in ("message", "remedies")}
            client.present(told, MessageType.Error)
        elif ending["type"] == "finished" and not client.can.announces_end:
            client.show(ending["message"])
        client.notify(PROFILE_NOTIFICATION, about | ending)


async def _start_run(session: Session, job: _Job, emit: events.Emit) -> Json:
    request = await command_request(job.snapshot, job.given, job.argument.start, emit)
    uri = (job.project.root / request.target.path).as_uri()
    title = summaries.command_name(job.plan.command)
    run = await launch(session, request, title, uri, job.argument.agreed)
    return {"type": "evolving", "run": run}


async def _show_profile(session: Session, job: _Job, emit: events.Emit) -> Json:
    root, client = job.project.root, session.client
    found = await profile_command(job.snapshot, job.plan.settings, emit)
    session.profiles[root] = shown = await asyncio.to_thread(_shown, job, found)
    client.refresh()
    page = await asyncio.to_thread(_save_page, Path(job.plan.settings.output_dir), found)
    message = summaries.profile_ending(found)
    client.log(summaries.profile_table(found))
    fields = masked(profile_json(found))
    for row, function in zip(fields["targets"], found.targets, strict=True):
        row |= {"uri": (root / function.path).as_uri(), "name": function.name}
        row["label"] = summaries.share_text(function)
    fields |= {"page": page, "settings": shown.settings}
    return fields | {"type": "finished", "message": inert(message)}


def _shown(job: _Job, found: Profile) -> ShownProfile:
    root = job.project.root
    held = {
        file.relative_to(root).as_posix(): Source(text)
        for file, text in job.buffers.items()
        if file.is_relative_to(root)
    }
    settings = {**job.argument.settings, "bench": job.plan.command}
    return ShownProfile(found, replace(job.snapshot, held=held), settings, job.started_at)


def _save_page(output_dir: Path, found: Profile) -> str:
    from evolve_lsp.app.present.report.flame import flame_page  # Jinja is slow to import.

    file = output_dir / "profile.html"
    with RunRepository(output_dir).adding():
        RunFolder(output_dir).write(file, flame_page(found).encode(errors="replace"))
    return file.as_uri()
