"""A project whose slow function calls a helper in another file, and a model that changes both."""

import asyncio
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.app.runs.request import Start
from evolve_lsp.app.runs.run import Run
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.outline import Outline
from tests import support
from tests.support.stand_in import StandIn

OTHER = "pkg/counts.py"
SLOW_COUNT = """\
def distinct(items):
    return sum(1 for at, item in enumerate(items) if items.index(item) == at)
"""
FAST_COUNT = "def distinct(items):\n    return len(set(items))\n"
WRONG_COUNT = "def distinct(items):\n    return len(items)\n"
# The second file has another encoding and other line ends, which must last.
_HEAD = "# coding: latin-1\n# Zähler\n\n\n"
_USE = "from pkg.counts import distinct\n"
_SLOW = support.SLOW.replace("return result", "return result[: distinct(items)]")
FAST = support.FAST.replace("(items))", "(items))[: distinct(items)]")
BEFORE = {
    "lib.py": f"{_USE}\n\n{_SLOW}".encode(),
    OTHER: (_HEAD + SLOW_COUNT).replace("\n", "\r\n").encode("latin-1"),
}
AFTER = {
    "lib.py": f"{_USE}\n\n{FAST}".encode(),
    OTHER: (_HEAD + FAST_COUNT).replace("\n", "\r\n").encode("latin-1"),
}
FILES = BEFORE | {
    "check.py": f"{support.CHECK}{_USE}assert distinct([3, 1, 3]) == 2\n",
    "score.py": support.SCORE,
}
LABELS = ("lib.py::unique", f"{OTHER}::distinct")


def reply(rewrites):
    sections = (f"## {label}\n\n```python\n{code}```" for label, code in rewrites.items())
    return "\n\n".join(["Summary: Hash the items", *sections])


def both(first, second):
    return reply(dict(zip(LABELS, (first, second), strict=True)))


def evolve(root, replies, start=Start.USUAL, **settings):
    """Returns the run's record, and the stand-in with the requests that it got."""
    snapshot = Snapshot(root, {"lib.py": Snapshot(root).read("lib.py")})
    [target] = Outline("lib.py", snapshot.read("lib.py").text).named("unique")
    usual = {"models": ["anthropic:haiku"], "iterations": len(replies), "jobs": 1, "seed": 0}
    given = RawSettings(support.COMMANDS | usual | {"scope": "project"} | settings)
    with StandIn(*replies) as model, mock.patch.dict(os.environ, model.env):
        plan = make_plan(snapshot, target, given)
        with ThreadPoolExecutor() as thread:  # Playwright runs a loop in the main one.
            return thread.submit(_execute, plan, start).result(), model


def _execute(plan, start):
    run = Run(plan, start)
    record = asyncio.run(run.execute(lambda _: None))
    if run.failure:
        raise run.failure
    return record


def copy_of_evolved(tmp_path_factory, folder):
    """Iteration 1 is wrong in the second file, 2 changes that file alone, and 3 is the best."""
    first = tmp_path_factory.getbasetemp().resolve() / "two-files"
    if not first.exists():
        replies = [
            both(FAST, WRONG_COUNT),
            reply({LABELS[1]: FAST_COUNT}),
            both(FAST, FAST_COUNT),
        ]
        evolve(support.write(first, FILES), replies)
    return shutil.copytree(first, folder.resolve() / "project")


def texts(root):
    return {path: (root / path).read_bytes() for path in BEFORE}
