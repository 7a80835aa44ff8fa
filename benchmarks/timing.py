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
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evolve_lsp.core.records import Measurement
from evolve_lsp.service import targets
from evolve_lsp.service.planning import Given, make_plan
from evolve_lsp.service.wiring import open_evaluator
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


def _version(body: str, name: str, times: int) -> str:
    indented = "\n".join(" " * 8 + line for line in body.split("\n"))
    return _TEMPLATE.format(name=name, times=times, body=indented)


async def _measure(body: str, example: str, times: int, count: int) -> list[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        (root / "lib.py").write_text(_version(body, "turn", 11))
        (root / "check.py").write_text(f"import lib\nlib.work({example})\n")
        snapshot, path, name = targets.snapshot_for("lib.py::work", root)
        target = targets.find_target(snapshot, path, name)
        given = Given({"python": sys.executable, "test": "python check.py"})
        plan, rewrite = make_plan(snapshot, target, given), _version(body, "_", times).encode()
        async with open_evaluator(plan, gather(snapshot, target), lambda _: None) as evaluator:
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


def main(checks: int) -> None:
    cores = os.cpu_count() or 1
    for title, times, load in (
        ("identical speed", 11, 0),
        ("identical speed, all cores busy", 11, cores),
        ("a true gain of 10%", 10, 0),
    ):
        found: list[Measurement] = []
        with _busy(load):
            for body, example in _TARGETS.values():
                found += asyncio.run(_measure(body, example, times, checks // len(_TARGETS)))
        ratios = sorted(each.score.value for each in found)
        print(
            f"{title}: better in {sum(each.is_gain for each in found)} of {len(found)}; "
            f"median {statistics.median(ratios):.3f}x, from {ratios[0]:.3f}x to {ratios[-1]:.3f}x",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
