"""The `profile` command."""

import argparse
import asyncio
import shlex
from pathlib import Path

from evolve_lsp.app.present import profiles
from evolve_lsp.app.projects import project_above
from evolve_lsp.app.runs.profile import plan_profile, profile_command
from evolve_lsp.cli import selection, views
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.profiles import Profile
from evolve_lsp.core.snapshot import Snapshot


def profile(arguments: argparse.Namespace, terminal: Terminal) -> int:
    page = _page_path(arguments.output) if arguments.output else None
    snapshot = Snapshot(project_above(Path.cwd()) or Path.cwd())
    plan = plan_profile(snapshot, selection.given(arguments))
    for warning in plan.warnings:
        terminal.complain("warning", warning)
    terminal.field("Command", plan.command)
    with terminal.progress() as advance:
        view = views.LiveView(terminal, advance)
        found = asyncio.run(profile_command(snapshot, plan.settings, view))
    _show(terminal, found)
    if page:
        _save(found, page)
        terminal.say(f"The flame graph is in {page}")
    bench = arguments.bench or plan.command
    terminal.say(f"To make it faster: evolve-lsp run --bench {shlex.quote(bench)}")
    if terminal.as_json:
        terminal.json(profiles.profile_json(found))
    return 0


def _show(terminal: Terminal, found: Profile) -> None:
    terminal.field("Time", profiles.time_text(found))
    terminal.say()
    rows = profiles.table_rows(found)
    width = max(len(calls) for _, _, calls, _ in rows)
    for number, (share, own, calls, label) in enumerate(rows):
        terminal.say(f"{share:>5}  {own:>4}  {calls:>{width}}  {label}", "" if number else "bold")
    terminal.say(f"\n{profiles.LEGEND}", "dim")
    for note in found.notes:
        terminal.complain("warning", note)


def _page_path(name: str) -> Path:
    """Refuses, before the command is run, a path at which a page would replace other work."""
    path = Path(name)
    if path.is_dir() or not path.parent.is_dir():
        raise BadInput(f"Cannot write {path}. Name a file in a folder that exists.")
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"{path} exists, and is no HTML file. Name another for the flame graph.")
    return path


def _save(found: Profile, path: Path) -> None:
    from evolve_lsp.app.present.report.flame import flame_page

    try:
        path.write_text(flame_page(found), encoding="utf-8")
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Name another file.") from None
