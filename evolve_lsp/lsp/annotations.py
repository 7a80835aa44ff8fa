"""What is shown on a function with a run or a profile: lenses, inlay hints and a hover."""

import re

from lsprotocol import types

from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import encode, printable
from evolve_lsp.core.wording import fenced
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.actions import hot_lens, start_commands
from evolve_lsp.lsp.buffer_runs import TargetRun, hot_in, runs_in
from evolve_lsp.lsp.client import inert
from evolve_lsp.lsp.documents import Buffer
from evolve_lsp.lsp.names import Command
from evolve_lsp.lsp.session import Session
from evolve_lsp.syntax.rows import row_end


async def code_lenses(session: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    document = session.documents.get(params.text_document.uri)
    if not (document and document.live_outline):
        return []
    found, lenses = await runs_in(session, document), []
    headers = [(one, _header(document, one.target)) for one in found.target_runs]
    for target_run, header in headers:
        if not _is_current(session, target_run):
            continue
        status = {"run": target_run.record.id, "show": True}
        commands = [types.Command(inert(target_run.label()), Command.STATUS, arguments=[status])]
        commands += target_run.commands(can_ask=session.client.can.asks_user, beside_label=True)
        if target_run.is_resumable:
            where = (found.project, document, target_run.target, target_run, header.start)
            commands += await start_commands(session, *where)
        lenses += [types.CodeLens(types.Range(header.start, header.start), c) for c in commands]
    hot = [(one, _header(document, one.target).start) for one in hot_in(session, document, found)]
    for function, place in hot:
        command = await hot_lens(session, found.project, document, function, place)
        lenses.append(types.CodeLens(types.Range(place, place), command))
    return lenses


async def inlay_hints(session: Session, params: types.InlayHintParams) -> list[types.InlayHint]:
    document = session.documents.get(params.text_document.uri)
    if not (document and document.live_outline):
        return []
    found = await runs_in(session, document)
    runs = (one for one in found.target_runs if _is_current(session, one))
    labels = [(one.target, _with_stage(session, one)) for one in runs]
    labels += [(one.target, one.label()) for one in hot_in(session, document, found)]
    hints = [
        types.InlayHint(_header(document, target).end, inert(label), padding_left=True)
        for target, label in labels
    ]
    first, last = params.range.start.line, params.range.end.line
    return [hint for hint in hints if first <= hint.position.line <= last]


async def hover(session: Session, params: types.HoverParams) -> types.Hover | None:
    """Shows the evidence on the header only: in the body it would crowd out other hovers."""
    document = session.documents.get(params.text_document.uri)
    if not (document and document.target_at(params.position)):
        return None
    for target_run in (await runs_in(session, document, params.position)).target_runs:
        header = _header(document, target_run.target)
        is_on_header = header.start.line <= params.position.line <= header.end.line
        if is_on_header and not target_run.is_rejected:
            label = inert(target_run.label())
            evidence = printable(masked(summaries.evidence(target_run.record)))
            if session.client.can.shows_markdown:
                kind, text = types.MarkupKind.Markdown, f"**{label}**\n\n{fenced(evidence)}"
            else:
                kind, text = types.MarkupKind.PlainText, f"{label}\n\n{evidence}"
            return types.Hover(types.MarkupContent(kind, text), header)
    return None


def _with_stage(session: Session, target_run: TargetRun) -> str:
    """The label for a hint. In a lens, the stage would keep moving the buttons beside it."""
    live = session.live.get(target_run.record.id) if target_run.is_running else None
    stage = live.progress.stage if live and live.progress else None
    return target_run.label() + (f": {stage}" if stage else "")


def _is_current(session: Session, target_run: TargetRun) -> bool:
    """Whether to show a run. One that needs nothing is shown until the editor is closed."""
    record = target_run.record
    is_open = target_run.is_running or target_run.is_resumable or record.awaits_decision
    return is_open or (record.id in session.touched and not target_run.is_rejected)


def _header(document: Buffer, target: Target) -> types.Range:
    """The span from the first decorator to the end of the line with the keyword and the name."""
    name = re.escape(encode(target.name.rpartition(".")[2]))
    declaration = re.compile(rb"(?<![\w@.])" + name + rb"(?=[ \t]*[(<\[:={])")
    match = declaration.search(document.text, target.start, target.end)
    end = row_end(document.text, match.end() if match else target.start)
    return document.range(target.start, end)
