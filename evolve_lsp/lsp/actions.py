"""Code actions."""

from collections.abc import Mapping, Sequence

from lsprotocol import types

from evolve_lsp.app.profiling.project import runtime_of
from evolve_lsp.app.runs.request import Start
from evolve_lsp.core.target import Target
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.buffer_runs import BufferRuns, TargetRun, hot_in, runs_in
from evolve_lsp.lsp.client import inert
from evolve_lsp.lsp.consent import listing
from evolve_lsp.lsp.cursor_target import is_worth_offering
from evolve_lsp.lsp.documents import Buffer
from evolve_lsp.lsp.folders import ProjectFolder
from evolve_lsp.lsp.hot_functions import HotTarget
from evolve_lsp.lsp.names import ACTION_KINDS, Command
from evolve_lsp.lsp.session import Session
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.markers import NAME
from evolve_lsp.syntax.regions import BODY, WHOLE

_START_FLAGS = {Start.USUAL: {}, Start.RESUME: {"resume": True}, Start.FRESH: {"fresh": True}}


async def code_actions(
    session: Session, params: types.CodeActionParams
) -> list[types.Command | types.CodeAction]:
    wanted = {command for command, kind in ACTION_KINDS.items() if _fits(kind, params.context.only)}
    document = session.documents.get(params.text_document.uri)
    if not (wanted and document):
        return []
    position = document.start_of(params.range)
    if document.target_at(position) is None:
        return []
    found = await runs_in(session, document, position)
    targets, offset = document.targets_at(position), document.offset(position)
    if not targets:
        return []
    commands = []
    for target_run in reversed(found.target_runs):
        offers = target_run.commands(can_ask=session.client.can.asks_user)
        if target_run.target == targets[0]:
            commands += offers
        elif target_run.target.start <= offset <= target_run.target.end:
            commands += [_naming(one, target_run.target) for one in offers]
    for target in targets if Command.START in wanted else ():
        own = next((one for one in found.target_runs if one.target == target), None)
        if own or target.name != BODY or is_worth_offering(found.project, document.file):
            starts = await start_commands(session, found.project, document, target, own, position)
            is_plain = target == targets[0] or not (own and own.is_resumable)
            commands += starts if is_plain else [_naming(one, target) for one in starts]
    if runtime_of(document.file.name) and targets[0].kind != "block":
        commands += await _for_hot_function(session, found, document, targets[0], position)
        commands += await _on_the_command(session, found.project, document, targets[0])
    commands = [command for command in commands if command.command in wanted]
    if not session.client.can.action_literals:
        return [*commands]
    kinds = {one.command: ACTION_KINDS[Command(one.command)] for one in commands}
    return [types.CodeAction(one.title, kind=kinds[one.command], command=one) for one in commands]


def _fits(kind: str, only: Sequence[str] | None) -> bool:
    return not only or any(not one or f"{kind}.".startswith(f"{_name(one)}.") for one in only)


def _name(kind: str) -> str:
    return kind.value if isinstance(kind, types.CodeActionKind) else kind


def _naming(command: types.Command, enclosing: Target) -> types.Command:
    title = inert(f"{command.title}: {enclosing.name}")
    return types.Command(title, command.command, arguments=command.arguments)


async def start_commands(
    session: Session,
    project: ProjectFolder,
    document: Buffer,
    target: Target,
    target_run: TargetRun | None,
    position: types.Position,
) -> list[types.Command]:
    # A whole file is a task folder's program, whose run only the command line can start.
    if target.name == WHOLE or (target_run and target_run.is_running):
        return []
    noun = "text" if target.name == BODY else target.kind
    titles, settings = {Start.USUAL: f"Evolve this {noun}"}, {}
    if target_run and target_run.is_resumable:
        titles = {Start.RESUME: "Resume evolving", Start.FRESH: "Start afresh"}
        if target_run.record.job.is_whole_command:
            titles[Start.FRESH] = f"Evolve this {noun}"
        if (folder := target_run.record.folder.parent) != project.repository.path:
            settings = {"outputDir": str(folder)}
    where = (project, document, target, position)
    return [await _start(session, *where, title, settings, how) for how, title in titles.items()]


async def hot_lens(
    session: Session,
    project: ProjectFolder,
    document: Buffer,
    hot: HotTarget,
    position: types.Position,
) -> types.Command:
    label, settings = hot.label(), hot.profile.settings
    if hot.profile.is_stale:
        return await _profile(session, project, f"{label} · Profile again", settings)
    where = (project, document, hot.target, position)
    return await _start(session, *where, f"{label} · Evolve", settings)


async def _for_hot_function(
    session: Session, found: BufferRuns, document: Buffer, target: Target, position: types.Position
) -> list[types.Command]:
    """What the lens offers, for editors that have none."""
    where = (found.project, document, target, position)
    return [
        await _start(
            session, *where, f"Evolve for the command ({hot.label()})", hot.profile.settings
        )
        for hot in hot_in(session, document, found)
        if hot.target == target
    ]


async def _on_the_command(
    session: Session, project: ProjectFolder, document: Buffer, target: Target
) -> list[types.Command]:
    """The actions for the command that was last profiled, or else for the `bench` setting."""
    if project.root in session.profiling:
        return [types.Command("Stop profiling", Command.STOP_PROFILE, arguments=[{}])]
    if shown := session.profiles.get(project.root):
        name, settings = shown.name, shown.settings
    elif project.bench:
        # As an argument, a repository's command would pass for the user's own.
        name, settings = summaries.command_name(project.bench), {}
    else:
        return []
    named = None
    if not session.client.can.asks_user:
        given = RawSettings(settings, project.editor_settings)
        where = (project, document.file, document.text, target)
        # The first target is not known yet. This one most likely has the same tests and tools.
        named = await session.consent.to_name_for_profile(project, given)
        named += await session.consent.to_name(*where, Start.USUAL, given)
    argument = {"uri": project.root.as_uri(), **settings}
    return [
        await _profile(session, project, f"Profile {name}", settings),
        _agreeing(f"Make {name} faster", Command.START_COMMAND, argument, named),
    ]


async def _profile(
    session: Session, project: ProjectFolder, title: str, settings: Mapping[str, object]
) -> types.Command:
    named = None
    if not session.client.can.asks_user:
        given = RawSettings(settings, project.editor_settings)
        named = await session.consent.to_name_for_profile(project, given)
    return _agreeing(title, Command.PROFILE, {"uri": project.root.as_uri(), **settings}, named)


async def _start(
    session: Session,
    project: ProjectFolder,
    document: Buffer,
    target: Target,
    position: types.Position,
    title: str,
    settings: Mapping[str, object],
    start: Start = Start.USUAL,
) -> types.Command:
    place = {"line": position.line, "character": position.character}
    argument = {"uri": document.uri, "position": place, **_START_FLAGS[start], **settings}
    if target.name == NAME and target != document.target_at(position):
        argument["block"] = True
    named = None
    if not session.client.can.asks_user:
        given = RawSettings(settings, project.editor_settings)
        where = (project, document.file, document.text, target)
        named = await session.consent.to_name(*where, start, given)
    return _agreeing(title, Command.START, argument, named)


def _agreeing(
    title: str, command: Command, argument: Mapping[str, object], named: Sequence[str] | None
) -> types.Command:
    """For a client that cannot ask, names in the title what choosing the action agrees to."""
    if named is not None:
        agreed = list(dict.fromkeys(named))
        argument = {**argument, "agreed": agreed}
        title += f" (runs {listing(agreed)})" if agreed else ""
    return types.Command(inert(title), command, arguments=[argument])
