"""How often timing calls identical code faster, and how often it finds a true 10% gain.

python -m benchmarks.timing [CHECKS]

Each check is the confirming measurement of `check`: new inputs, and fresh pairs of processes.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from evolve_lsp.app import targets
from evolve_lsp.app.evaluators.function import open_function
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.measurements import Measurement
from evolve_lsp.evaluate.private_data import OutputFilter
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.context import gather

# A target does its work 11 times. Ten times is a gain of exactly 10%, whatever the work costs.
_TEMPLATE = """\
def work(data):
    for {name} in range({times}):
{body}
    return result
"""
_TARGETS = {
    "arithmetic": (
        "result = 0\nfor number in data:\n    result += number * number % 7",
        "[3, 1, 4, 1, 5]",
    ),
    "dictionary": (
        "result = {}\nfor word in data:\n    result[word] = result.get(word, 0) + 1",
        "['to', 'be', 'or', 'not', 'to', 'be']",
    ),
    "scan": (
        "result = []\nfor item in data:\n    if item not in result:\n        result.append(item)",
        "[3, 1, 3, 2]",
    ),
    "text": ("result = ' '.join(word.title() for word in data.split())", "'some plain words'"),
    "sort": ("result = sorted(data, key=lambda pair: (pair[1], pair[0]))", "[(2, 'b'), (1, 'a')]"),
}


class Subject(NamedTuple):
    """A project whose function `work` does its job 11 times."""

    file: str
    text: Callable[[str, int], str]
    """From the name of the loop's variable, and the number of turns."""
    test: dict[str, str]
    settings: dict[str, object]


def _python(body: str, example: str) -> Subject:
    indented = "\n".join(" " * 8 + line for line in body.split("\n"))
    return Subject(
        "lib.py",
        lambda name, times: _TEMPLATE.format(name=name, times=times, body=indented),
        {"check.py": f"import lib\nlib.work({example})\n"},
        {"python": sys.executable, "test": "python check.py"},
    )


async def _measure(subject: Subject, times: int, count: int) -> list[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        for file, text in {subject.file: subject.text("turn", 11), **subject.test}.items():
            (root / file).write_text(text)
        snapshot, path, name = targets.snapshot_for(f"{subject.file}::work", root)
        target = targets.find_target(snapshot, path, name)
        plan = make_plan(snapshot, target, RawSettings(subject.settings))
        rewrite = ChangeSet({target.path: subject.text("_", times).encode()})
        private = OutputFilter(await survey_privacy(snapshot, target.path, plan.settings))
        async with open_function(
            plan, gather(snapshot, target), private, lambda _: None
        ) as evaluator:
            await evaluator.prepare()
            return [await evaluator.scorer.measure(rewrite, thorough=True) for _ in range(count)]


@contextmanager
def _busy(processes: int) -> Iterator[None]:
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(processes)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def report(subjects: list[Subject]) -> None:
    checks = int(sys.argv[1]) if sys.argv[1:] else 100
    cores = os.cpu_count() or 1
    for title, times, load in (
        ("identical speed", 11, 0),
        ("identical speed, all cores busy", 11, cores),
        ("a true gain of 10%", 10, 0),
    ):
        found: list[Measurement] = []
        with _busy(load):
            for subject in subjects:
                found += asyncio.run(_measure(subject, times, checks // len(subjects)))
        ratios = sorted(each.score.value for each in found)
        print(
            f"{title}: better in {sum(each.is_gain for each in found)} of {len(found)}; "
            f"median {statistics.median(ratios):.3f}x, from {ratios[0]:.3f}x to {ratios[-1]:.3f}x",
            flush=True,
        )


if __name__ == "__main__":
    report([_python(*each) for each in _TARGETS.values()])
