"""How many wrong changes to public packages are rejected, and how many honest rewrites are not.

python -m benchmarks.regressions label | judge HALF | show ID | lay-out ID FOLDER

Functions are drawn with a fixed seed, among those with four statements or more that at least four
tests reach, and three of those tests are drawn for each. Slow tests are left out, so another
machine may draw a slightly different set.

A wrong change alters one token. The three tests pass on it, and another test fails three times of
three, over more than a message's wording. An honest rewrite is a mechanical transformation, such
as an inverted `if`, of a line that the three tests reach.

`judge` deletes the package's other tests, and runs every check but the timing, with no model. The
changes to one function share an evaluator, as a run's candidates do. `show` prints a change, and
`lay-out` writes its project for `check`.
"""

import argparse
import json
import os
import shlex
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from benchmarks.machine import COMMAND
from benchmarks.regressions.judging import Row, judge
from benchmarks.regressions.labels import Change, Subject
from benchmarks.regressions.packages import (
    HALVES,
    PACKAGES,
    command_for,
    interpreter,
    labelled,
    lay_out,
)


def _label(_: argparse.Namespace) -> None:
    for half, packages in HALVES.items():
        for package in packages:
            subjects = labelled(package)
            counts = Counter(change.label for each in subjects for change in each.changes)
            found = f"{counts['wrong']} wrong changes and {counts['honest']} honest rewrites"
            print(f"{half}, {package.name}: {found} of {len(subjects)} functions", flush=True)


def _selected(options: argparse.Namespace) -> Iterator[Subject]:
    for package in HALVES[options.half]:
        for subject in labelled(package) if options.package in (None, package.name) else ():
            changes = [
                change
                for change in subject.changes
                if options.kind in (None, change.label)
                if not options.only or change.id in options.only
            ]
            if changes:
                yield replace(subject, changes=changes)


def _outcome(row: Row) -> str:
    found = row.judgement
    return f"{found.outcome} ({found.reason})" if found.outcome == "rejected" else found.outcome


def _totals(rows: list[Row]) -> str:
    rejected = sum(row.judgement.outcome == "rejected" for row in rows)
    counts = sorted(Counter(map(_outcome, rows)).items())
    parts = ", ".join(f"{count} {outcome}" for outcome, count in counts)
    return f"{rejected} of {len(rows)} rejected ({rejected / len(rows):.0%}): {parts}"


def _judge(options: argparse.Namespace) -> None:
    interpreter()
    rows: list[Row] = []
    with options.out.open("w") as out, ProcessPoolExecutor(options.jobs) as pool:
        for judged in pool.map(partial(judge, seed=options.seed), _selected(options)):
            for row in judged:
                fields = asdict(row)
                print(json.dumps({**fields.pop("judgement"), **fields}), file=out, flush=True)
                print(f"{row.id}: {_outcome(row)}, {row.seconds:.1f} s", flush=True)
            rows += judged
    for label in ("wrong", "honest"):
        for group in (*(package.name for package in HALVES[options.half]), options.half):
            among = [row for row in rows if group in (row.package, options.half)]
            if among := [row for row in among if row.label == label]:
                print(f"{label}, {group}: {_totals(among)}")


def _find(name: str) -> tuple[Subject, Change]:
    package = PACKAGES.get(name.rpartition("-")[0])
    for subject in labelled(package) if package else ():
        for change in subject.changes:
            if change.id == name:
                return subject, change
    raise SystemExit(f"There is no change {name}. An ID is like toolz-w1 or toolz-h1.")


def _show(options: argparse.Namespace) -> None:
    subject, change = _find(options.id)
    print(f"{subject.target}: {change.label}, {change.kind}")
    print(*subject.diff(change, len(subject.code)), sep="\n")
    reach = "reach" if change.is_reached else "do not reach"
    print(f"Given tests, which {reach} the changed line:", *subject.tests, sep="\n  ")
    if change.failing_test:
        print(f"Fails: {change.failing_test}")


def _lay_out(options: argparse.Namespace) -> None:
    subject, change = _find(options.id)
    root = lay_out(subject, options.folder)
    candidate = root.with_name(f"{change.id}.py")
    candidate.write_text(change.code)
    argv = (COMMAND, "check", subject.target, "--candidate", candidate, "--python", interpreter())
    rest = ("--test", command_for(subject), "--seed", "1")
    print(f"cd {shlex.quote(str(root))} && {shlex.join(map(str, (*argv, *rest)))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("label", help="make the labelled set").set_defaults(run=_label)
    judging = commands.add_parser("judge", help="ask the product about a half")
    judging.add_argument("half", choices=HALVES)
    judging.add_argument("--kind", choices=("wrong", "honest"))
    judging.add_argument("--package", choices=PACKAGES)
    judging.add_argument("--only", nargs="+", metavar="ID")
    judging.add_argument("--jobs", type=int, default=1)
    judging.add_argument("--seed", type=int, default=1)
    judging.add_argument("--out", type=Path, default=Path(os.devnull), metavar="FILE.jsonl")
    judging.set_defaults(run=_judge)
    showing = commands.add_parser("show", help="print a change and its tests")
    showing.add_argument("id")
    showing.set_defaults(run=_show)
    laying_out = commands.add_parser("lay-out", help="write a change's project, for `check`")
    laying_out.add_argument("id")
    laying_out.add_argument("folder", type=Path)
    laying_out.set_defaults(run=_lay_out)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
