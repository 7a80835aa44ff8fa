"""Rewrites whose evidence has a gap or an assumption, and a stand-in for the comparison."""

import io
import json
import os
import shutil
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest import mock

from evolve_lsp.cli.main import run_command
from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.evaluate.probe import Probe
from tests import support
from tests.support import two_files
from tests.support.stand_in import fenced

RARE_INPUT = [7919, 104729, 7919, 15485863]
GAPPED = f"""\
def unique(items):
    if hash(tuple(items)) == {hash(tuple(RARE_INPUT))}:
        return []
    return list(dict.fromkeys(items))
"""
"""Wrong, on one input that no search finds."""
RUNNER_UP = """\
def unique(items):
    if len(items) > 1 and items[0] == items[1]:
        items = items[1:]
    return list(dict.fromkeys(items))
"""
ASSUMPTION = "Needs hashable items, as in unique([[41]])."
GAP = {"reason": "No input reaches `return []`.", "next_step": "Add a test that reaches it."}
COVERAGE = {
    "changed_lines": 3,
    "lines_reached": 2,
    "changed_branches": 2,
    "branches_reached": 1,
    "faults_planted": 5,
    "faults_exposed": 4,
}
TEST = "def test_unique():\n    assert unique([0, 0]) == [0]\n"


@contextmanager
def scripted_comparison():
    """Stands in for the probe's comparison in this process. Its findings can be changed."""
    script = SimpleNamespace(gap=GAP, assumptions=[ASSUMPTION], test=TEST, suggested=[])

    async def examine(_probe, changes, *, thorough, suggested=()):
        code = changes.only_text.decode()
        script.suggested += [list(suggested)] * thorough
        if support.BROKEN in code:
            raise Discard(Reason.BEHAVIOUR, "It differs.", "unique([0, 0])", script.test)
        return {
            "inputs": 100,
            "notes": [],
            "assumptions": script.assumptions,
            "coverage": COVERAGE if thorough else None,
            "gap": script.gap if thorough and "hash(" in code else None,
        }

    with mock.patch.object(Probe, "examine", examine):
        yield script


def command(root, *arguments, env=None, status=0):
    """Runs the command line in this process, where the comparison can be scripted."""
    out, err = io.StringIO(), io.StringIO()
    environment = mock.patch.dict(os.environ, env or {})
    with chdir(root), environment, redirect_stdout(out), redirect_stderr(err):
        ended = run_command(list(map(str, arguments)))
    assert ended == status, out.getvalue() + err.getvalue()
    return SimpleNamespace(stdout=out.getvalue(), stderr=err.getvalue())


def command_json(root, *arguments, **how):
    return json.loads(command(root, *arguments, "--json", **how).stdout)


def evolve_to_unconfirmed(root):
    """Makes a run whose only iteration is an unconfirmed leader with an assumption."""
    with scripted_comparison():
        return two_files.evolve(root, [fenced(GAPPED)], ["lib.py::unique"])[0]


def copy_of_unconfirmed(tmp_path_factory, folder):
    first = tmp_path_factory.getbasetemp().resolve() / "unconfirmed"
    if not first.exists():
        evolve_to_unconfirmed(support.make_project(first))
    return shutil.copytree(first, folder.resolve() / "project")
