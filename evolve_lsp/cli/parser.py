"""The command line's grammar."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from evolve_lsp import __version__
from evolve_lsp.core.errors import BadInput
from evolve_lsp.settings.model import SETTINGS

_TARGET = (
    "FILE::name, FILE::Class.method, FILE::Class, FILE:LINE, a file with EVOLVE-BLOCK markers, "
    "a task folder, or a text file with --suite"
)
_FOR_COMMANDS = ("python", "timeout", "sandbox", "allow-network", "readable", "writable")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="evolve-lsp",
        description="Make a slow command or function faster, with evidence that it still works. "
        "Without a command, runs the language server on stdio.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"evolve-lsp {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, about: str, module: str = "") -> argparse.ArgumentParser:
        """`module` has the command's handler, if no module is named after the command."""
        sub = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        sub.add_argument("--json", action="store_true", help="print one JSON object")
        sub.set_defaults(handler_module=module)
        return sub

    run = command("run", "make a command faster, or evolve a function, a task or a prompt")
    about = f"{_TARGET} (default: the slowest functions of the --bench command, in turn)"
    run.add_argument("target", metavar="TARGET", nargs="?", help=about)
    _add_run_options(run)

    ask = command("ask", "start a run that is described in plain words")
    ask.add_argument("sentence", metavar="SENTENCE", nargs="+", help="as in: evolve parse in a.py")
    ask.add_argument("--dry-run", action="store_true", help="only show what was understood")
    _add_run_options(ask)

    check = command("check", "check and measure a rewrite or a whole commit, with no model")
    about = f"{_TARGET} (default with --against: all that has changed)"
    check.add_argument("target", metavar="TARGET", nargs="?", help=about)
    rewrite = check.add_mutually_exclusive_group(required=True)
    about = "a new version of the file, or the definitions that it changes or adds; - is stdin"
    rewrite.add_argument("--candidate", metavar="FILE", help=about)
    about = "take this revision as the original, and the work tree as the rewrite"
    rewrite.add_argument("--against", metavar="GIT_REF", help=about)
    about = "print only the counterexample, as a test to paste into the project"
    check.add_argument("--print-test", action="store_true", help=about)
    check.add_argument("--markdown", action="store_true", help="print a review comment")
    _add_settings(check)

    profile = command("profile", "run a command, and rank the project's functions by their time")
    profile.add_argument("-o", "--output", metavar="FILE", help="also write a flame graph, as HTML")
    _add_settings(profile, "bench", "test", "include", "exclude", "output-dir", *_FOR_COMMANDS)

    context = command("context", "print what a model would be shown")
    context.add_argument("target", metavar="TARGET", help=_TARGET)
    _add_settings(context, "include", "exclude")

    for name, about in {
        "status": "show a run",
        "stop": "stop a run, in whichever process",
        "diff": "print the best candidate's diff",
        "apply": "put the best candidate into its file",
        "reject": "decline a run's result",
        "report": "write a run's report as one HTML page",
    }.items():
        sub = command(name, about, "stored_runs")
        sub.add_argument("run", metavar="RUN", nargs="?", help="default: the newest")
        if name in ("diff", "apply"):
            sub.add_argument("--iteration", type=int, metavar="N", help="in place of the best")
        if name == "status":
            about = "first wait this long for the run to end"
            sub.add_argument("--wait", type=float, default=0, metavar="SECONDS", help=about)
        if name == "report":
            sub.add_argument("--markdown", action="store_true", help="a pull-request description")
            sub.add_argument("-o", "--output", metavar="FILE", help="default: in the run's folder")
        _add_settings(sub, "output-dir")

    _add_set_up_commands(command)
    commands.add_parser("serve", help="run the language server on stdio")
    return parser


def _add_set_up_commands(command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    init = command("init", "turn a wish into a task folder, by an interview")
    init.add_argument("folder", metavar="FOLDER", nargs="?", default=".", help="default: here")
    _add_settings(init, "goal", "iterations", "models", "max-cost", "model-timeout", *_FOR_COMMANDS)

    doctor = command("doctor", "check the set-up, and name a remedy for each failure")
    doctor.add_argument("target", metavar="TARGET", nargs="?", help="default: this workspace")
    _add_settings(doctor)

    _add_settings(command("mcp", "serve coding agents over MCP on stdio"))

    skill = command("install-skill", "write the skill where a coding agent looks for it")
    skill.add_argument("--agent", required=True, choices=("claude-code", "codex"))
    about = "for all your projects, or for this one (default: user)"
    skill.add_argument("--scope", choices=("user", "project"), default="user", help=about)
    skill.add_argument("--force", action="store_true", help="replace a skill that you edited")


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--resume", action="store_true", help="go on with the target's last run")
    start.add_argument("--fresh", action="store_true", help="start anew, and leave earlier runs")
    parser.add_argument("--apply", action="store_true", help="apply the best without asking")
    about = "leave the run going in the background, for `status` and `stop`"
    parser.add_argument("--detach", action="store_true", help=about)
    _add_settings(parser)


def _add_settings(parser: argparse.ArgumentParser, *only: str) -> None:
    group = parser.add_argument_group("settings")
    for setting in SETTINGS:
        if only and setting.name not in only:
            continue
        kind, about = setting.kind, setting.help
        add = partial(group.add_argument, setting.flag, dest=setting.attribute)
        if kind.shape == "flag":
            add(action="store_true", default=None, help=about)
        elif kind.shape == "one":
            default = "" if setting.default is None else f" (default: {setting.default})"
            add(metavar=kind.placeholder, help=about + default)
        elif kind.placeholder:
            add(action="append", metavar=kind.placeholder, help=f"{about} (repeatable)")


def settings_in(arguments: argparse.Namespace) -> dict[str, object]:
    values = {setting.name: getattr(arguments, setting.attribute, None) for setting in SETTINGS}
    return {name: value for name, value in values.items() if value is not None}
