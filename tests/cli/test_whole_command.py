"""`run --bench` with no target makes the whole command faster, in steps."""

import subprocess
import sys

import pytest

from evolve_lsp.app import targets
from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.settings.raw_settings import RawSettings
from tests.support import CHECK, SLOW, evolve, evolve_json, user_files, write

COUNTS = """\
def missing(wanted, stock):
    found = []
    for code in wanted:
        if code not in stock:
            found.append(code)
    return found
"""
SCRIPT = """\
from lib import unique
from shop.counts import missing

codes = unique(list(range(7000)))
print(len(codes), missing(list(range(3000, 7003, 2)), codes))
"""
TESTS = f"{CHECK}from shop.counts import missing\nassert missing([1, 2, 3], [2, 5]) == [1, 3]\n"
FLAGS = ["--model", "rules", "--python", sys.executable, "--test", "python check.py"]


@pytest.fixture
def root(tmp_path):
    files = {"lib.py": SLOW, "shop/counts.py": COUNTS, "check.py": TESTS, "slow.py": SCRIPT}
    return write(tmp_path / "project", files)


def output_of(root):
    return subprocess.check_output([sys.executable, "-B", "slow.py"], cwd=root)


@pytest.mark.evidence
@pytest.mark.slow
def test_a_resumed_run_adds_a_step_and_both_are_applied_as_one_change(root):
    printed, files = output_of(root), user_files(root)
    first = evolve_json(root, "run", "--bench", "python slow.py", *FLAGS, "--iterations", 1)
    assert len(first["best"]["files"]) == 1

    run = evolve_json(root, "run", "--resume", "--iterations", 4)
    assert run["run"] == first["run"] and len(run["best"]["files"]) == 2
    kept = [one for one in run["steps"] if one["kept_iteration"]]
    assert {one["target"] for one in kept} == {"lib.py::unique", "shop/counts.py::missing"}
    assert sum(one["share_of_gain"] for one in kept) == pytest.approx(1)
    assert run["best"]["speedup"]["estimate"] > first["best"]["speedup"]["estimate"]
    page = evolve(root, "report").stdout
    assert 'class="flame"' in page and "of the time saved" in page

    assert user_files(root) == files
    evolve_json(root, "apply")
    assert "set(stock)" in (root / "shop/counts.py").read_text() and output_of(root) == printed


@pytest.mark.parametrize(
    ("flags", "said"),
    [([], "give the slow command"), (["--bench", "python slow.py; exit 4"], "status 4")],
)
def test_a_command_that_cannot_be_evolved_starts_no_run(root, flags, said):
    write(root, {"slow.py": "import lib\n"})
    done = evolve(root, "run", *flags, *FLAGS)
    assert done.returncode == 2 and said in done.stderr
    assert not list(root.glob(".evolve-output/*/database"))


def test_a_file_under_stricter_limits_or_outside_the_workspace_is_out_of_reach(root, tmp_path):
    write(root, {"shop/evolve.toml": 'models = ["rules"]\n', "open/more.py": COUNTS})
    (root / "linked.py").symlink_to(write(tmp_path, {"far.py": COUNTS}) / "far.py")
    snapshot, path, name = targets.snapshot_for("lib.py::unique", root)
    plan = make_plan(snapshot, targets.find_target(snapshot, path, name), RawSettings({}))
    paths = ["open/more.py", "shop/counts.py", "linked.py"]
    assert list(map(plan.reaches, paths)) == [True, False, False]
