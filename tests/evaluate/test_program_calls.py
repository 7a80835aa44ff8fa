"""The calls that a `bench` makes are compared, timed and described, and private ones stay so."""

import sys
from dataclasses import replace

import pytest

from tests.core.privacy.test_runs import reports, run, stored, traces
from tests.evaluate.verdict_cases import each_project, mistakes
from tests.support import make_project, write


@pytest.mark.evidence
@each_project("programs.txt")
async def test_the_programs_calls_are_compared_and_timed(project, tmp_path):
    script = next(name for stem in ("bench.", "lib.") for name in project.files if stem in name)
    bench = f"{'python' if script.endswith('.py') else 'node'} {script}"
    project = replace(project, settings={**project.settings, "bench": bench})
    assert await mistakes(project, tmp_path) == []


NAMES = ["Zyqwvx", "Kjxpfq", "Wvzqjk"]
SHOUTS = """\
def shout(name, db=None):
    if db:
        db.execute("select 1")
    return name.upper()
"""
# The path is put together, so that only the recorder can see where it leads.
READS = """\
import sqlite3
from lib import shout

for name in open("/".join({parts})).read().split():
    shout(name), shout(name, sqlite3.connect(":memory:"))
"""


@pytest.mark.parametrize("place", ["ignored", "outside"])
@pytest.mark.evidence
def test_a_model_is_told_of_the_programs_calls_but_not_of_private_values(place, tmp_path):
    root = tmp_path / "app"
    data = write(root if place == "ignored" else tmp_path / "far", {"names.txt": " ".join(NAMES)})
    parts = ["names.txt"] if place == "ignored" else str(data / "names.txt").split("/")
    files = {
        "lib.py": SHOUTS,
        "check.py": "from lib import shout\nassert shout('a') == 'A'\n",
        "bench.py": READS.format(parts=parts),
        ".gitignore": "names.txt\n",
    }
    make_project(root, files)
    wrong = SHOUTS.replace("name.upper()", "name.upper() if name.islower() else name")
    flags = ["--test", "python check.py", "--bench", "python bench.py", "--python", sys.executable]
    flags += ["--readable", data] * (place == "outside")
    result, said = run(root, "lib.py::shout", [wrong], *flags)
    assert [each["reason"] for each in result["iterations"]] == ["behaviour"]
    told = [
        "makes 6 calls",
        "SQL queries: about",
        "shout(name=<str of 6>)",
        "in the command (share",
    ]
    assert [each for each in told if each not in said] == []
    assert not traces(NAMES, "".join([said, stored(root), *reports(root)]))
