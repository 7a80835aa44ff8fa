"""Code actions."""

from collections.abc import Sequence

from lsprotocol import types

from evolve_lsp.app.runs.request import Start
from evolve_lsp.core.target import Target
from evolve_lsp.lsp.buffer_runs import TargetRun, runs_in
from evolve_lsp.lsp.client import inert
from evolve_lsp.lsp.consent import listing
from evolve_lsp.lsp.cursor_target import is_worth_offering
from evolve_lsp.lsp.documents import Buffer
from evolve_lsp.lsp.folders import ProjectFolder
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
        if (folder := target_run.record.folder.parent) != project.repository.path:
            settings = {"outputDir": str(folder)}
    text, commands = document.text, []
    place = {"line": position.line, "character": position.character}
    for start, title in titles.items():
        argument: dict[str, object] = {"uri": document.uri, "position": place}
        argument |= _START_FLAGS[start] | settings
        if target.name == NAME and target != document.target_at(position):
            argument["block"] = True
        if not session.client.can.asks_user:
            given = RawSettings(settings, project.editor_settings)
            where = (project, document.file, text, target)
            named = await session.consent.to_name(*where, start, given)
            argument["agreed"] = list(named)
            title += inert(f" (runs {listing(named)})") if named else ""
        commands.append(types.Command(title, Command.START, arguments=[argument]))
    return commands
