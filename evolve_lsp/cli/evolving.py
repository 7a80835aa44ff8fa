"""The `run` command."""

import argparse
import asyncio
import shlex
import signal
from pathlib import Path

from evolve_lsp.cli import selecting, views
from evolve_lsp.cli.main import INTERRUPTED
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core import units
from evolve_lsp.core.errors import EvolveError
from evolve_lsp.core.records import RunRecord
from evolve_lsp.service import applying, history, results, targets
from evolve_lsp.service.planning import Plan
from evolve_lsp.service.run import Run, Start, plan_run, resumable


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    snapshot, target = selecting.target(arguments, terminal)
    start = Start.RESUME if arguments.resume else Start.FRESH if arguments.fresh else Start.USUAL
    plan = plan_run(snapshot, target, selecting.given(arguments), start)
    if start is Start.USUAL and terminal.can_ask:
        start = _offer_to_resume(plan, terminal)
    running = Run(plan, start)
    with terminal.progress() as advance:
        record, was_interrupted = asyncio.run(_execute(running, views.LiveView(terminal, advance)))
    failure = running.failure
    if record.baseline and (record.iterations or not failure):
        terminal.say()
        views.result(terminal, record)
    try:
        if record.best and not was_interrupted:
            record = _offer(record, arguments, terminal, may_apply=failure is None)
    except EvolveError as error:
        failure = error
    if record.is_unfinished and record.iterations:
        terminal.say(f"\nGo on with: evolve-lsp run {shlex.quote(arguments.target)} --resume")
    if terminal.as_json:
        terminal.json(results.run_json(record))
    if failure:
        terminal.complain("error", str(failure))
        return failure.exit_status
    return INTERRUPTED if was_interrupted else 0


def _offer_to_resume(plan: Plan, terminal: Terminal) -> Start:
    earlier, _ = resumable(plan, Start.USUAL)
    if earlier and earlier.iterations:
        done = units.count(len(earlier.iterations), "iteration")
        if terminal.ask(f"Run {earlier.id} ended after {done}. Resume it? [Y/n]") in ("n", "no"):
            return Start.FRESH
    return Start.USUAL


async def _execute(running: Run, view: views.LiveView) -> tuple[RunRecord, bool]:
    received = []

    def on_signal(number: int) -> None:
        # A second one ends us on the spot. The children still go, and the run can be resumed.
        signal.signal(number, signal.SIG_DFL)
        received.append(number)
        running.stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    return await running.execute(view), bool(received)


def _offer(
    record: RunRecord, arguments: argparse.Namespace, terminal: Terminal, *, may_apply: bool
) -> RunRecord:
    best = history.versions(record)
    terminal.say()
    terminal.diff(best.diff())
    terminal.say()
    question = f"Apply this to {record.target.path}? [y/N]"
    if may_apply and (
        arguments.apply or (terminal.can_ask and terminal.ask(question) in ("y", "yes"))
    ):
        applying.write_file(record, best)
        terminal.say(f"Applied iteration {best.iteration.number} to {record.target.path}.", "green")
        return asyncio.run(history.mark_applied(record, best))
    command = ["evolve-lsp", "apply", record.id]
    if arguments.output_dir or targets.project_above(Path.cwd()) != record.root:
        command += ["--output-dir", str(record.folder.parent)]
    terminal.say(f"Apply it with: {shlex.join(command)}")
    return record
