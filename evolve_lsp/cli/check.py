"""The `check` command."""

import argparse
import asyncio
import sys
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from evolve_lsp.app.present.review import as_comment
from evolve_lsp.app.runs.check import check_rewrite
from evolve_lsp.app.runs.check_change import check_against
from evolve_lsp.app.runs.plan import Plan, make_plan
from evolve_lsp.app.runs.verdicts import Check, Verdict
from evolve_lsp.cli import selection, views
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target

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
    if arguments.print_test + arguments.markdown + terminal.as_json > 1:
        raise BadInput("Give one of --print-test, --markdown and --json. The JSON has the `test`.")
    if arguments.print_test or arguments.markdown:
        terminal.reserve_stdout()
    if not (arguments.target or arguments.against):
        raise BadInput("--candidate needs a TARGET. With --against, a whole change is checked.")
    done = _checked(arguments, terminal)
    _show(terminal, done)
    if terminal.as_json:
        terminal.json(done.json())
    elif arguments.markdown:
        subject = f"`{arguments.target}`" if arguments.target else "all that differs"
        since = f" against `{arguments.against}`" if arguments.against else ""
        terminal.product(as_comment(done, subject + since))
    else:
        _show_test(terminal, done, is_wanted=arguments.print_test)
    return 0 if done.verdict is Verdict.BETTER else 1


def _checked(arguments: argparse.Namespace, terminal: Terminal) -> Check:
    given, plans = selection.given(arguments), list[Plan]()
    found = selection.target(arguments, terminal) if arguments.target else None
    snapshot, target = found or (selection.workspace(), None)

    def planner(snapshot: Snapshot, first: Target) -> Plan:
        plans.append(plan := make_plan(snapshot, first, given))
        if not plans[1:]:
            views.job(terminal, first if target else None, plan.job, plan.job.metric)
        return plan

    with terminal.progress() as advance:
        view = views.LiveView(terminal, advance)
        if arguments.against is not None:
            parts = (snapshot, target, arguments.against, given, planner, view)
            return asyncio.run(check_against(*parts))
        assert target is not None
        if arguments.candidate == "-":
            rewrite = Source.from_disk(sys.stdin.buffer.read(), Path("stdin"))
        else:
            rewrite = Source.read(Path(arguments.candidate))
        return asyncio.run(check_rewrite(planner(snapshot, target), rewrite, view))


def _show(terminal: Terminal, done: Check) -> None:
    terminal.field("Verdict", done.headline, _STYLES[done.verdict])
    if gain := done.gain_text:
        terminal.field("Measured" if done.verdict is Verdict.INCONCLUSIVE else "Gain", gain)
    elif lack := done.unmeasured:
        terminal.field("Measured", str(lack), "yellow")
    views.cautions(terminal, done.behaviour)
    for (headline, remark), alike in groupby(done.targets or (), attrgetter("finding")):
        parts = list(alike)
        lines = [*(each.label for each in parts), f"  {headline}{remark and ': '}{remark}"]
        style = _STYLES[parts[0].check.verdict].removeprefix("bold").strip()
        terminal.field("Changed", "\n".join(lines), style)
    if done.unjudged:
        terminal.field("Unjudged", "\n".join(done.unjudged), "yellow")
    if measured := done.measurement:
        terminal.field("Checked", "\n".join(measured.evidence))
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
