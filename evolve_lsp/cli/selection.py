"""Finds the target or the run that a command's arguments name."""

import argparse
from pathlib import Path

from evolve_lsp.app.projects import project_above
from evolve_lsp.cli.parser import settings_in
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core.records import RunRecord
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import AmbiguousTarget, Target
from evolve_lsp.settings.raw_settings import RawSettings, output_dir
from evolve_lsp.store.repository import RunRepository


def given(arguments: argparse.Namespace) -> RawSettings:
    return RawSettings(settings_in(arguments), cwd=Path.cwd())


def target(arguments: argparse.Namespace, terminal: Terminal) -> tuple[Snapshot, Target]:
    from evolve_lsp.app import targets  # Finding a run needs no reader of tasks.

    snapshot, path, name_or_line = targets.snapshot_for(arguments.target, Path.cwd())
    try:
        return snapshot, targets.find_target(snapshot, path, name_or_line)
    except AmbiguousTarget as ambiguity:
        if not terminal.can_ask:
            raise
        choices = {str(number): one for number, one in enumerate(ambiguity.matches, 1)}
        for number, name in zip(choices, ambiguity.choices, strict=True):
            terminal.say(f"{number:>3}  {name}")
        if chosen := choices.get(terminal.ask(f"Which one? [1-{len(choices)}]")):
            return snapshot, chosen
        raise


def workspace() -> Snapshot:
    return Snapshot(project_above(Path.cwd()) or Path.cwd())


def repository(arguments: argparse.Namespace) -> RunRepository:
    return RunRepository(output_dir(workspace().root, given(arguments)))


def run(arguments: argparse.Namespace) -> RunRecord:
    runs = repository(arguments)
    return runs.newest() if arguments.run is None else runs.get(arguments.run)
