"""Which handler answers each method and command, and how a failure becomes an answer."""

from collections.abc import Awaitable, Callable
from functools import partial

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from evolve_lsp.app.present.results import Json
from evolve_lsp.core.errors import SHOWN, BadInput, EvolveError, explained
from evolve_lsp.lsp import (
    actions,
    annotations,
    apply,
    arguments,
    inspecting,
    profiling,
    reject,
    resume,
    start,
)
from evolve_lsp.lsp.connection import Handler
from evolve_lsp.lsp.names import CANDIDATE_REQUEST, LOCATE_REQUEST, RUNS_REQUEST, Command
from evolve_lsp.lsp.session import Session

Operation = Callable[[Session, object], Awaitable[Json]]


def _declare(
    parse: Callable[[arguments.JsonObject], arguments.Argument],
    handle: Callable[[Session, arguments.Argument], Awaitable[Json]],
) -> Operation:
    async def operation(session: Session, argument: object) -> Json:
        try:
            return await handle(session, parse(arguments.as_object(argument)))
        except SHOWN as error:
            raise _failure(session, explained(error)) from None

    return operation


def _failure(session: Session, error: EvolveError) -> JsonRpcException:
    """The error to answer with. Only an editor that hides such errors gets a message too."""
    told = session.client.explain(str(error), types.MessageType.Error)
    if session.client.can.hides_errors:
        session.client.present(told, types.MessageType.Error)
    is_bad_input = isinstance(error, BadInput)
    code = types.ErrorCodes.InvalidParams if is_bad_input else types.LSPErrorCodes.RequestFailed
    return JsonRpcException(told["message"], code, {"remedies": told["remedies"]})


_read_run = partial(arguments.read, arguments.RunArgument)
_COMMANDS: dict[str, Operation] = {
    Command.START: _declare(arguments.read_start, start.start),
    Command.RESUME: _declare(_read_run, resume.resume),
    Command.STOP: _declare(_read_run, inspecting.stop),
    Command.SHOW_DIFF: _declare(_read_run, inspecting.show_diff),
    Command.APPLY: _declare(_read_run, apply.apply),
    Command.REJECT: _declare(partial(arguments.read, arguments.RejectArgument), reject.reject),
    Command.RESTORE: _declare(_read_run, reject.restore),
    Command.STATUS: _declare(partial(arguments.read, arguments.StatusArgument), inspecting.status),
    Command.REPORT: _declare(partial(arguments.read, arguments.ReportArgument), inspecting.report),
    Command.PROFILE: _declare(arguments.read_command, profiling.profile),
    Command.STOP_PROFILE: _declare(dict, profiling.stop_profile),
    Command.CLEAR_PROFILE: _declare(dict, profiling.clear_profile),
    Command.START_COMMAND: _declare(arguments.read_command, profiling.start_command),
}
_candidate = _declare(_read_run, inspecting.candidate)
_locate = _declare(partial(arguments.read, arguments.DefinitionArgument), inspecting.locate)
_runs = _declare(arguments.read_optional_cursor, inspecting.runs)


async def _execute(session: Session, params: types.ExecuteCommandParams) -> Json:
    if params.command not in _COMMANDS:
        problem = f"There is no command {params.command!r}. Use one of {', '.join(_COMMANDS)}."
        raise _failure(session, BadInput(problem))
    given = list(params.arguments or [])
    try:
        return await _COMMANDS[params.command](session, given[0] if len(given) == 1 else given)
    finally:
        session.disk_cache.forget()


def routes(session: Session) -> dict[str, Handler]:
    return {
        types.INITIALIZED: session.initialized,
        types.TEXT_DOCUMENT_DID_OPEN: session.documents.did_open,
        types.TEXT_DOCUMENT_DID_CHANGE: session.documents.did_change,
        types.TEXT_DOCUMENT_DID_CLOSE: session.documents.did_close,
        types.WORKSPACE_DID_CHANGE_CONFIGURATION: session.configuration.did_change,
        types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: session.folders.did_change_folders,
        types.WINDOW_WORK_DONE_PROGRESS_CANCEL: session.progress.cancel,
        types.TEXT_DOCUMENT_CODE_ACTION: partial(actions.code_actions, session),
        types.TEXT_DOCUMENT_CODE_LENS: partial(annotations.code_lenses, session),
        types.TEXT_DOCUMENT_INLAY_HINT: partial(annotations.inlay_hints, session),
        types.TEXT_DOCUMENT_HOVER: partial(annotations.hover, session),
        types.WORKSPACE_EXECUTE_COMMAND: partial(_execute, session),
        CANDIDATE_REQUEST: partial(_candidate, session),
        LOCATE_REQUEST: partial(_locate, session),
        RUNS_REQUEST: partial(_runs, session),
    }
