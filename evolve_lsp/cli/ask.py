"""The `ask` command."""

import argparse
import asyncio
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from evolve_lsp.app.model_session import open_model_session
from evolve_lsp.app.present import results
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.app.runs.request import RunRequest, Start
from evolve_lsp.app.sentence.hints import hints_for
from evolve_lsp.app.sentence.parser import (
    SETTING_NAMES,
    ParsedSentence,
    parse_sentence,
    with_answer,
)
from evolve_lsp.app.sentence.project_index import ProjectIndex
from evolve_lsp.app.sentence.target import TargetMatch
from evolve_lsp.app.sentence.text import joined
from evolve_lsp.cli import selection
from evolve_lsp.cli.parser import settings_in
from evolve_lsp.cli.run import run
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core.errors import BadInput, Discard, ModelDown, OverBudget
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.text import one_line
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.model import SETTINGS, Settings

_BY_NAME = {setting.name: setting for setting in SETTINGS}
_MOST_CHOICES = 20
_EXAMPLE = "evolve-lsp ask 'evolve parse in src/a.py, test with \"pytest -q\", 20 iterations'"


def ask(arguments: argparse.Namespace, terminal: Terminal) -> int:
    sentence, workspace = joined(arguments.sentence), ProjectIndex(Path.cwd())
    plain = reading = parse_sentence(sentence, workspace)
    flags, spent = settings_in(arguments), 0.0
    if plain.is_doubtful and sentence.strip():
        options = _run_options(arguments, plain, flags)
        hints, spent = _consult(sentence, workspace, options, terminal)
        reading = parse_sentence(sentence, workspace, hints)
    options = _run_options(arguments, reading, flags)
    _resolved(options, workspace)  # A bad setting is refused before any question.
    _show(reading, options, terminal)
    if "goal" in flags and (said := reading.settings.get("goal")):
        terminal.complain("warning", f"--goal takes the place of: {one_line(str(said))}")
    options.target = _target(reading.found, workspace, terminal)
    for command in reading.unlabelled:
        setattr(options, _setting_for(command, options, terminal), command)
    if arguments.dry_run:
        selection.target(options, terminal)  # A dry run refuses the names that `run` would.
        _show_command(options, reading, terminal)
        return 0
    is_unsure = bool(reading.unplaced) or reading != plain
    if is_unsure and terminal.can_ask and not terminal.confirm("Start this run?"):
        terminal.say(f"Nothing was started. Adjust and run: {_command_line(options)}")
        return 0
    if spent:
        # The target's folder, or a run that is resumed, may have a lower limit than the workspace.
        start = Start.of(resume=options.resume, fresh=options.fresh)
        plan = RunRequest(
            *selection.target(options, terminal), selection.given(options), start
        ).plan()
        options.max_cost = max(0.0, plan.settings.max_cost - spent)
    terminal.say()
    return run(options, terminal)


def _run_options(
    arguments: argparse.Namespace, reading: ParsedSentence, flags: Mapping[str, object]
) -> argparse.Namespace:
    """The arguments of `run`. A flag beats the sentence."""
    overruled = {*flags, *(("eval", "bench") if flags.keys() & {"eval", "bench"} else ())}
    kept = (name for name in reading.settings if name not in overruled)
    said = {name.replace("-", "_"): reading.settings[name] for name in kept}
    return argparse.Namespace(**vars(arguments) | said)


def _resolved(options: argparse.Namespace, workspace: ProjectIndex) -> Settings:
    return resolve(workspace.root, selection.given(options).layers(workspace.root)).settings


def _consult(
    sentence: str, workspace: ProjectIndex, options: argparse.Namespace, terminal: Terminal
) -> tuple[dict[str, str], float]:
    """A model's hints, if there is a model, and the dollars that they took."""
    warn = partial(terminal.complain, "warning")
    settings = _resolved(options, workspace)
    # The run gives the warnings about prices.
    with open_model_session(settings, workspace.root, lambda warning: None) as session:
        if not session:
            return {}, 0.0
        asyncio.run(survey_privacy(Snapshot(workspace.root), "", settings))
        terminal.say(f"Asking {session.name} to read the rest of the sentence.", "dim")
        try:
            hints = hints_for(sentence, session)
            terminal.say(f"Its cost: {results.cost_text(session.cost)}", "dim")
        except (Discard, ModelDown, OverBudget) as failure:
            hints = {}
            warn(f"The sentence is read without a model. {failure}")
        return hints, session.committed_usd


def _settings(options: argparse.Namespace) -> dict[str, object]:
    """The checked values of the settings that a sentence can give."""
    given = settings_in(options)
    return {name: _BY_NAME[name].kind.parse(given[name]) for name in SETTING_NAMES if name in given}


def _as_texts(value: object) -> list[str]:
    return [str(one) for one in (value if isinstance(value, (list, tuple)) else [value])]


def _show(reading: ParsedSentence, options: argparse.Namespace, terminal: Terminal) -> None:
    found = reading.found
    rows = {"target": found.target, "file": found.file, "name": found.name, **_settings(options)}
    if rows := {name: value for name, value in rows.items() if value is not None}:
        terminal.say("Understood", "bold")
    for name, value in rows.items():
        terminal.say(f"  {name:<12}{', '.join(_as_texts(value))}")
    for words in reading.unplaced:
        terminal.complain("warning", f"Not understood, and left out: {one_line(words)}")


def _target(found: TargetMatch, workspace: ProjectIndex, terminal: Terminal) -> str:
    while not found.target:
        shown = {str(at): one for at, one in enumerate(found.choices[:_MOST_CHOICES], 1)}
        if not terminal.can_ask:
            raise _missing_target(found)
        terminal.say(f"Missing: {found.missing}.")
        for number, choice in shown.items():
            terminal.say(f"{number:>3}  {choice}")
        answer = ""
        with suppress(EOFError):
            answer = terminal.read(f"Which? [1-{len(shown)}, or a name]" if shown else "Which?")
        if not answer:
            raise _missing_target(found)
        chosen = shown.get(answer)
        found = replace(found, target=chosen) if chosen else with_answer(found, answer, workspace)
        if found.target:
            terminal.say(f"  {'target':<12}{found.target}")
    return found.target


def _setting_for(command: str, options: argparse.Namespace, terminal: Terminal) -> str:
    """Asks what a command is for, since a time mistaken for a score would reward slowness."""
    free = [name for name in ("test", "eval", "bench") if not getattr(options, name)]
    if terminal.can_ask and free:
        answer = terminal.ask(f"Which command is `{command}`? [{'/'.join(free)}]")
        if chosen := next((name for name in free if answer and name.startswith(answer)), None):
            return chosen
    raise BadInput(
        f"Missing: what `{one_line(command)}` is for. Call it the test command (exit 0 passes), "
        "the eval command (it prints a score) or the bench command (it is timed), and give one "
        "of each at most."
    )


def _missing_target(found: TargetMatch) -> BadInput:
    listing = ", ".join(found.choices[:_MOST_CHOICES]) + ", …" * bool(found.choices[_MOST_CHOICES:])
    remedy = f"Name one of: {listing}" if found.choices else f"Name it, as in: {_EXAMPLE}"
    return BadInput(f"Missing: {found.missing}. {remedy}")


def _command_line(options: argparse.Namespace) -> str:
    words = ["evolve-lsp", "run", options.target]
    for name, value in _settings(options).items():
        words += (word for one in _as_texts(value) for word in (_BY_NAME[name].flag, one))
    return shlex.join(words)


def _show_command(options: argparse.Namespace, reading: ParsedSentence, terminal: Terminal) -> None:
    terminal.say(f"\nAs a command: {_command_line(options)}")
    if terminal.as_json:
        understood = {"target": options.target, **_settings(options)}
        terminal.json({"format": results.FORMAT, **understood, "unplaced": list(reading.unplaced)})
