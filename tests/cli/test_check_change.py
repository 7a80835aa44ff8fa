"""`check --against` with no target judges all that a commit changes."""

import json
import sys

import pytest

from tests.support import CHECK, FAST, SLOW, evolve, evolve_json, git, user_files, write

AGAINST = ["check", "--against", "HEAD", "--python", sys.executable, "--test", "python check.py"]
COUNTS = """\
from lib import unique


def _size(items):
    return len(unique(items))


def distinct(items):
    return _size(items)
"""
TESTS = f"{CHECK}from counts import distinct\nassert distinct([3, 1, 3]) == 2\n"
SCRIPT = "from counts import distinct\n\nprint(distinct(list(range(6000))))\n"


@pytest.fixture
def root(tmp_path):
    files = {"lib.py": SLOW, "counts.py": COUNTS, "check.py": TESTS, "slow.py": SCRIPT}
    root = write(tmp_path / "project", files | {"README.md": "Counts.\n"})
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "First")
    return root


@pytest.mark.evidence
def test_two_files_with_a_new_module_tests_and_docs_get_the_commands_gain(root):
    renamed = COUNTS.replace("_size", "_count")
    helper = "def ordered_set(items):\n    return dict.fromkeys(items)\n"
    lib = "from sets import ordered_set\n\n\n" + FAST.replace("dict.fromkeys", "ordered_set")
    changed = {"lib.py": lib, "counts.py": renamed, "sets.py": helper, "README.md": "Quick.\n"}
    write(root, changed | {"rates.csv": "1\n", "tests/test_new.py": "import sets\n"})
    git(root, "add", ".")
    before = user_files(root)
    result = evolve_json(root, *AGAINST, "--bench", "python slow.py")
    assert (result["verdict"], result["speedup"]["estimate"] > 2) == ("better", True)
    through = {one["target"]: one["compared_through"] for one in result["targets"]}
    assert through["lib.py::unique"] == ["lib.py::unique"]
    assert through["counts.py::_count"] == ["counts.py::distinct"]
    assert [line.split()[0] for line in result["not_judged"]] == ["sets.py", "rates.csv"]
    assert user_files(root) == before


def test_the_comment_has_the_counterexample_of_a_helper_that_the_tests_pass(root):
    write(root, {"counts.py": COUNTS.replace("len(unique(items))", "len(set(items[:3]))")})
    done = evolve(root, *AGAINST, "--markdown")
    assert done.returncode == 1 and done.stdout.startswith("## evolve-lsp: rejected (behaviour)")
    assert "| `counts.py::_size` | rejected" in done.stdout
    assert "_size([" in done.stdout or "distinct([" in done.stdout


@pytest.mark.parametrize(
    ("files", "verdict", "said"),
    [
        ({"README.md": "Other words.\n"}, "no-gain", "changes no function"),
        ({"counts.py": COUNTS.replace("def distinct", "def count")}, "rejected", "is gone"),
        ({"lib.py": f"{SLOW}\nprint('loaded')\n"}, "inconclusive", "when the file is loaded"),
    ],
)
def test_a_change_with_nothing_to_compare_says_why(root, files, verdict, said):
    result = evolve_json(write(root, files), *AGAINST, status=1)
    assert result["verdict"] == verdict and said in str(result)


@pytest.mark.evidence
def test_a_private_module_may_be_renamed(root):
    git(root, "mv", "lib.py", "_old.py")
    tests = "from counts import distinct\nassert distinct([3, 1, 3]) == 2\n"
    write(root, {"counts.py": COUNTS.replace("from lib", "from _old"), "check.py": tests})
    git(root, "commit", "-qam", "Private")
    git(root, "mv", "_old.py", "_new.py")
    write(root, {"counts.py": COUNTS.replace("from lib", "from _new")})
    assert json.loads(evolve(root, *AGAINST, "--json").stdout)["verdict"] != "rejected"
