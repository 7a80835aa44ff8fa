"""The `check` command."""

import argparse
import asyncio
import sys
from pathlib import Path

from evolve_lsp.app.runs.check import Check, Verdict, at_revision, check_rewrite
from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.cli import selection, views
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core import wording
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.source import Source

_STYLES = {
    Verdict.BETTER: "bold green",
    Verdict.NO_GAIN: "bold",
    Verdict.REJECTED: "bold red",
    Verdict.INCONCLUSIVE: "bold yellow",
}
_NO_TEST = (
    "There is no counterexample that can be written as a test. None can that needs a database, "
    "the environment, the date, or something that only exists inside one of your tests."
)


def check(arguments: argparse.Namespace, terminal: Terminal) -> int:
    if arguments.print_test:
        if terminal.as_json:
            raise BadInput("--print-test does not go with --json, whose `test` has the same text.")
        terminal.reserve_stdout()
    snapshot, target = selection.target(arguments, terminal)
    changed = None
    if arguments.against is not None:
        rewrite = snapshot.read(target.path)
        snapshot, target, changed = asyncio.run(at_revision(snapshot, target, arguments.against))
    elif arguments.candidate == "-":
        rewrite = Source.from_disk(sys.stdin.buffer.read(), Path("stdin"))
    else:
        rewrite = Source.read(Path(arguments.candidate))
    plan = make_plan(snapshot, target, selection.given(arguments))
    views.job(terminal, target, plan.job, plan.job.metric)
    with terminal.progress() as advance:
        view = views.LiveView(terminal, advance)
        done = asyncio.run(check_rewrite(plan, rewrite, view, changed))
    _show(terminal, done)
    if terminal.as_json:
        terminal.json(done.json())
    else:
        _show_test(terminal, done, is_wanted=arguments.print_test)
    return 0 if done.verdict is Verdict.BETTER else 1


def _show(terminal: Terminal, done: Check) -> None:
    terminal.field("Verdict", done.headline, _STYLES[done.verdict])
    if measured := done.measurement:
        is_ahead = measured.score.value > measured.baseline_score
        gain = wording.gain_with_interval(done.metric, measured.score)
        if is_ahead and done.verdict is Verdict.NO_GAIN:
            gain = "too small to tell from noise"
        if done.verdict is Verdict.INCONCLUSIVE:
            terminal.field("Measured", f"{gain}, unconfirmed")
        else:
            terminal.field("Gain", gain)
        views.cautions(terminal, measured.behaviour)
        terminal.field("Checked", "\n".join(measured.evidence))
    elif lack := done.unmeasured:
        terminal.field("Measured", str(lack), "yellow")
        views.cautions(terminal, done.behaviour)
    if notes := done.notes:
        terminal.field("Why" if done.discard else "Notes", "\n".join(notes), "yellow")


def _show_test(terminal: Terminal, done: Check, *, is_wanted: bool) -> None:
    test = done.discard.test if done.discard else None
    if test and is_wanted:
        terminal.product(test)
    elif test:
        terminal.say("\nFor this as a test to paste into the project, add --print-test.")
    elif is_wanted:
        terminal.complain("warning", _NO_TEST)
