"""Whether functions with loops are timed on inputs that run them, and how often noise is a gain.

python -m benchmarks.loops [--checks N] [--busy] [--draw N] [--out FILE.jsonl]

The timed inputs count as running the loops if a delay in every turn makes the scored calls 1.25
times slower. With `--busy`, two other checks run beside each. No two draws share a function.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from itertools import cycle, islice, zip_longest
from pathlib import Path

from benchmarks.loops.checking import Row, check
from benchmarks.loops.functions import Looped
from benchmarks.machine import TOOLS
from benchmarks.regressions.packages import PACKAGES, run_plugin

_CACHE = (TOOLS / "loops").resolve()
_FUNCTIONS = 60
_NAMES = (
    *("toolz", "sqlparse", "marshmallow", "cachetools", "tabulate", "jmespath", "h11", "funcy"),
    *("pathspec", "voluptuous", "parsimonious", "portion", "treelib", "bracex", "pystache"),
)
"""Packages whose tests pass with a plain `pytest`, in a few seconds."""


def _reached(name: str) -> list[Looped]:
    file = _CACHE / f"{name}.json"
    if not file.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            option = f"--label-package={name}"
            run_plugin(PACKAGES[name], Path(scratch), file, "benchmarks.loops.survey", option)
    return [Looped(**each) for each in json.loads(file.read_text()) if each["tests"]]


def drawn(draw: int) -> list[Looped]:
    """Takes the packages in turn, each in a random order. No two draws share a function."""
    orders = [random.Random(1).sample(found, len(found)) for found in map(_reached, _NAMES)]
    in_turn = (each for turn in zip_longest(*orders) for each in turn if each)
    return list(islice(in_turn, (draw - 1) * _FUNCTIONS, draw * _FUNCTIONS))


def _report(rows: list[Row]) -> None:
    first = rows[:_FUNCTIONS]
    for title, count in (
        ("compared", sum(row.is_compared for row in first)),
        ("timed on inputs that run the loops", sum(bool(row.runs_loops) for row in first)),
        ("both", sum(row.is_compared and bool(row.runs_loops) for row in first)),
        ("timed at several sizes", sum(row.has_grown for row in first)),
    ):
        print(f"{title}: {count} of {len(first)}")
    for verdict in sorted({row.verdict for row in rows}):
        print(f"{verdict}: {sum(row.verdict == verdict for row in rows)} of {len(rows)} checks")
    print(f"timed: {sum(row.gain is not None for row in rows)} of {len(rows)} checks")
    seconds = [row.seconds for row in rows if row.seconds]
    runs = [row.seconds / row.test_seconds for row in rows if row.seconds]
    for title, pick in (("median", statistics.median), ("worst", max)):
        print(
            f"{title} time to a verdict: {pick(seconds):.0f} s, {pick(runs):.0f} runs of its tests"
        )


def _use_own_lock(scratch: str) -> None:
    """Moves this process's timing lock, so that the other checks go on while it times."""
    os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(dir=scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw", type=int, default=1, help="which 60 functions to take")
    parser.add_argument("--checks", type=int, default=150)
    parser.add_argument("--busy", action="store_true", help="run another check on every core")
    parser.add_argument("--only", nargs="+", metavar="TARGET")
    parser.add_argument("--out", type=Path, default=Path(os.devnull), metavar="FILE.jsonl")
    options = parser.parse_args()
    functions = [
        each for each in drawn(options.draw) if each.target in (options.only or [each.target])
    ]
    count = len(functions) if options.only else options.checks
    is_first_turn = (at < len(functions) for at in range(count))
    jobs, rows = 1 + options.busy * (os.cpu_count() or 1), []
    with (
        options.out.open("w") as out,
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(jobs, initializer=_use_own_lock, initargs=(scratch,)) as pool,
    ):
        for row in pool.map(check, cycle(functions), is_first_turn):
            rows.append(row)
            print(json.dumps(asdict(row)), file=out, flush=True)
            print(f"{row.target}: {row.verdict}, {row.seconds:.0f} s", flush=True)
    _report(rows)


if __name__ == "__main__":
    main()
