"""The commands that look at a stored run, or decide one.

Agents ask for `status` again and again, so what only one command needs is imported there.
"""

import argparse
import asyncio
import sys
from pathlib import Path

from evolve_lsp.app.present import results
from evolve_lsp.app.runs import history
from evolve_lsp.cli import selection, views
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core.errors import BadInput, Conflict
from evolve_lsp.core.records import RunRecord, State
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.spellings import is_same_file
from evolve_lsp.store.folder import RunFolder


def status(arguments: argparse.Namespace, terminal: Terminal) -> int:
    record = selection.run(arguments)
    if not arguments.wait >= 0:
        raise BadInput(f"--wait is {arguments.wait:g}, but must be seconds, 0 or more.")
    if arguments.wait:
        record = asyncio.run(history.wait(record, arguments.wait))
    if terminal.as_json:
        terminal.json(results.run_json(record))
        return 0
    views.header(terminal, record)
    terminal.say()
    for iteration in record.iterations:
        views.iteration(terminal, record.metric, iteration)
    if record.iterations:
        terminal.say()
    views.result(terminal, record)
    if record.state is State.RUNNING and (stage := RunFolder(record.folder).stage()):
        terminal.field("Stage", f"{stage[0]} ({stage[1]:.0f} s)")
    views.search(terminal, record)
    notes = [note for leader in record.offers for note in leader.measurement.notes]
    for warning in record.warnings:
        if warning not in notes:
            terminal.field("Warning", warning, "yellow")
    if record.error:
        terminal.field("Error", record.error, "red")
    return 0


def stop(arguments: argparse.Namespace, terminal: Terminal) -> int:
    record = selection.run(arguments)
    if record.state is not State.RUNNING and not arguments.run:
        records = selection.repository(arguments).records()
        record = next((one for one in records if one.state is State.RUNNING), record)
    if record.state is not State.RUNNING:
        return _done(terminal, record, f"Run {record.id} is not running ({record.state}).")
    record = asyncio.run(history.stop(record))
    return _done(terminal, record, f"Run {record.id} {results.state_text(record)}.")


def diff(arguments: argparse.Namespace, terminal: Terminal) -> int:
    record = selection.run(arguments)
    try:
        shown = history.candidate(record, arguments.iteration)
    except Conflict as error:
        # A bare `apply` would take a run that awaits a decision, so those runs are listed.
        others = selection.repository(arguments).records() if arguments.run is None else ()
        waiting = [one.id for one in others if one.best and one.awaits_decision]
        hints = [f"\nAwaiting a decision: evolve-lsp diff {run}" for run in waiting]
        raise Conflict("".join([str(error), *hints])) from None
    if terminal.as_json:
        terminal.json(results.masked_diff_json(record, shown))
    elif sys.stdout.isatty():
        terminal.diff(results.masked_diff(shown))
    else:
        sys.stdout.buffer.write(shown.patch())
    return 0


def report(arguments: argparse.Namespace, terminal: Terminal) -> int:
    from evolve_lsp.app.present.report import save_report

    record = selection.run(arguments)
    file = asyncio.run(save_report(record, markdown=arguments.markdown))
    if arguments.output:
        file = _copy(file, Path(arguments.output), record)
    elif file != (usual := RunFolder(record.folder).report(file.suffix)):
        terminal.complain("warning", f"{usual} is kept as it is. The new text is in {file}.")
    if terminal.as_json:
        terminal.json({"format": results.FORMAT, "run": record.id, "file": str(file)})
    elif arguments.output or (sys.stdout.isatty() and not arguments.markdown):
        terminal.say(f"The report is in {file}")
    else:
        sys.stdout.buffer.write(file.read_bytes())
    return 0


def _copy(file: Path, destination: Path, record: RunRecord) -> Path:
    if any(is_same_file(destination, record.root / path) for path in record.paths):
        raise BadInput(f"{destination} is the run's source file. Name another for the report.")
    try:
        destination.write_bytes(file.read_bytes())
    except OSError as error:
        remedy = f"Name another file, or use {file}."
        raise BadInput(f"Cannot write {destination}: {error.strerror}. {remedy}") from None
    return destination.absolute()


def apply(arguments: argparse.Namespace, terminal: Terminal) -> int:
    record = _only_undecided(arguments) if arguments.run is None else selection.run(arguments)
    return _done(terminal, *check_and_apply(record, arguments.iteration, arguments, terminal))


def check_and_apply(
    record: RunRecord, iteration: int | None, arguments: argparse.Namespace, terminal: Terminal
) -> tuple[RunRecord, str]:
    """Returns the run once it is applied, and the sentence that says so."""
    from evolve_lsp.app.apply import applying

    with terminal.progress() as advance:
        given, view = selection.given(arguments), views.LiveView(terminal, advance)
        chosen = asyncio.run(applying.clear(record, iteration, Snapshot(record.root), given, view))
    record = asyncio.run(applying.apply_on_disk(record, chosen))
    return record, f"Applied iteration {chosen.iteration.number} to {chosen.paths}."


def _only_undecided(arguments: argparse.Namespace) -> RunRecord:
    repository = selection.repository(arguments)
    try:
        newest = repository.newest()
    except BadInput as error:
        raise (error if repository.ids() else Conflict(str(error))) from None
    return results.only_undecided(newest, repository.records(), arguments.iteration)


def reject(arguments: argparse.Namespace, terminal: Terminal) -> int:
    record = asyncio.run(history.reject(selection.run(arguments)))
    return _done(terminal, record, f"Rejected {record.id}. Its candidates stay in {record.folder}.")


def _done(terminal: Terminal, record: RunRecord, message: str) -> int:
    if terminal.as_json:
        terminal.json(results.run_json(record))
    else:
        terminal.say(message)
    return 0
