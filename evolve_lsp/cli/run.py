"""The `run` command."""

import argparse
import asyncio
import shlex
from dataclasses import replace
from pathlib import Path

from evolve_lsp.app.present import results
from evolve_lsp.app.projects import project_above
from evolve_lsp.app.runs import history, launcher
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.request import RunRequest, Start
from evolve_lsp.app.runs.run import Run, resumable
from evolve_lsp.app.runs.whole_command import command_request
from evolve_lsp.cli import selection, views
from evolve_lsp.cli.stored_runs import check_and_apply
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core import units
from evolve_lsp.core.errors import INTERRUPTED, BadInput, EvolveError
from evolve_lsp.core.records import RunRecord


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    if arguments.detach and arguments.apply:
        raise BadInput(
            "--apply does not go with --detach, since the file would change while you work on it. "
            "Drop --apply, and use `evolve-lsp apply` once the run has ended."
        )
    request = _request(arguments, terminal)
    plan, start = request.plan(), request.start
    if start is Start.USUAL and terminal.can_ask:
        start = _offer_to_resume(plan, terminal)
    if arguments.detach:
        return _detach(replace(request, start=start), arguments, terminal)
    running = Run(plan, start)
    with terminal.progress() as advance:
        record = asyncio.run(_execute(running, views.LiveView(terminal, advance)))
    failure = running.failure
    if record.iterations or (not failure and (record.baseline or not record.is_unfinished)):
        terminal.say()
        views.result(terminal, record)
    try:
        if record.best and not running.was_signalled:
            record = _offer_to_apply(record, arguments, terminal, may_apply=failure is None)
    except EvolveError as error:
        failure = error
    if record.unconfirmed and record.decision is None:
        _point_to_unconfirmed(record, record.unconfirmed.iteration, arguments, terminal)
    if record.is_unfinished and record.iterations:
        named = arguments.target and shlex.join(["evolve-lsp", "run", arguments.target, "--resume"])
        terminal.say(f"\nGo on with: {named or results.resume_command(record)}")
    if terminal.as_json:
        terminal.json(results.run_json(record))
    if failure:
        terminal.complain("error", str(failure))
        return failure.exit_status
    return INTERRUPTED if running.was_signalled else 0


def _request(arguments: argparse.Namespace, terminal: Terminal) -> RunRequest:
    start = Start.of(resume=arguments.resume, fresh=arguments.fresh)
    given = selection.given(arguments)
    if arguments.target is not None:
        return RunRequest(*selection.target(arguments, terminal), given, start)
    with terminal.progress() as advance:
        view = views.LiveView(terminal, advance)
        return asyncio.run(command_request(selection.workspace(), given, start, view))


def _offer_to_resume(plan: Plan, terminal: Terminal) -> Start:
    earlier, _ = resumable(plan, Start.USUAL)
    if earlier and earlier.iterations:
        done = units.count(len(earlier.iterations), "iteration")
        if terminal.ask(f"Run {earlier.id} ended after {done}. Resume it? [Y/n]") in ("n", "no"):
            return Start.FRESH
    return Start.USUAL


def _detach(request: RunRequest, arguments: argparse.Namespace, terminal: Terminal) -> int:
    launched = asyncio.run(launcher.detach(request))
    record = launched.record
    views.header(terminal, record)
    terminal.field("Models", ", ".join(record.models))
    if record.baseline:
        terminal.field("Baseline", record.baseline.summary)
    for warning in record.warnings:
        terminal.complain("warning", warning)
    if terminal.as_json:
        terminal.json(results.run_json(record))
    if launched.failure:
        terminal.complain("error", str(launched.failure))
        return launched.failure.exit_status
    doing = "goes on" if record.baseline else "is still checking the original, and goes on"
    terminal.say(f"\nIt {doing} in the background.")
    terminal.say(f"Watch it with: {_command_for(record, 'status', arguments)}")
    terminal.say(f"End it with: {_command_for(record, 'stop', arguments)}")
    return 0


async def _execute(running: Run, view: views.LiveView) -> RunRecord:
    running.stop_on_signals()
    return await running.execute(view)


def _offer_to_apply(
    record: RunRecord, arguments: argparse.Namespace, terminal: Terminal, *, may_apply: bool
) -> RunRecord:
    best = history.candidate(record)
    terminal.say()
    terminal.diff(results.masked_diff(best))
    terminal.say()
    question = f"Apply this to {best.paths}?"
    if may_apply and (arguments.apply or (terminal.can_ask and terminal.confirm(question))):
        record, message = check_and_apply(record, None, arguments, terminal)
        terminal.say(message, "green")
        return record
    terminal.say(f"Apply it with: {_command_for(record, 'apply', arguments)}")
    return record


def _point_to_unconfirmed(
    record: RunRecord, number: int, arguments: argparse.Namespace, terminal: Terminal
) -> None:
    terminal.say(f"\nIteration {number} is unconfirmed, so it is applied only by its number.")
    for purpose, verb in (("See it", "diff"), ("Apply it at your own risk", "apply")):
        command = _command_for(record, verb, arguments)
        terminal.say(f"{purpose} with: {command} --iteration {number}")


def _command_for(record: RunRecord, verb: str, arguments: argparse.Namespace) -> str:
    """A command that finds the run from the user's folder."""
    command = ["evolve-lsp", verb, record.id]
    if arguments.output_dir or project_above(Path.cwd()) != record.root:
        command += ["--output-dir", str(record.folder.parent)]
    return shlex.join(command)
