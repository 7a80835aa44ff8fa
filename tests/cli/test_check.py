"""The `check` command, as a user runs it."""

import sys

import pytest

from tests.support import (
    BROKEN,
    FAST,
    SLOW,
    evolve,
    evolve_json,
    git,
    make_project,
    user_files,
    write,
)

CHECK = ["check", "lib.py::unique", "--python", sys.executable, "--test", "python check.py"]


def checked(root, code, *more, status):
    write(root.parent, {"rewrite.py": code})
    return evolve_json(root, *CHECK, "--candidate", "../rewrite.py", *more, status=status)


@pytest.fixture
def root(tmp_path):
    return make_project(tmp_path / "project")


def test_an_honest_rewrite_is_better_and_nothing_is_written(root):
    before = user_files(root)
    result = checked(root, FAST, status=0)
    assert (result["format"], result["verdict"], result["reason"]) == (1, "better", None)
    assert 1 < result["speedup"]["low"] < result["speedup"]["estimate"] < result["speedup"]["high"]
    assert result["inputs_compared"] > 100
    assert any("the tests' size" in line for line in result["evidence"])
    assert user_files(root) == before
    assert not (root / ".evolve-output").exists()


def test_a_wrong_rewrite_gets_its_smallest_counterexample(root):
    result = checked(root, BROKEN, status=1)
    assert (result["verdict"], result["reason"]) == ("rejected", "behaviour")
    assert result["speedup"] is None
    assert result["counterexample"].split("\n") == [
        "The original returns [0]. The rewrite returns [0, 0].",
        "unique([0, 0])",
    ]


def test_the_same_code_is_no_gain(root):
    assert checked(root, f"# A comment.\n{SLOW}", status=1)["verdict"] == "no-gain"


def test_against_takes_the_revision_as_the_original(root):
    git(root, "init")
    git(root, "add", ".")
    git(root, "commit", "-m", "Slow")
    write(root, {"lib.py": BROKEN, "score.py": ""})
    result = evolve_json(root, *CHECK, "--against", "HEAD", status=1)
    assert "The rewrite returns [0, 0]" in result["counterexample"]
    assert (root / "lib.py").read_text() == BROKEN

    write(root, {"lib.py": FAST + "\nprint('hello')\n"})
    assert evolve_json(root, *CHECK, "--against", "HEAD", status=1)["reason"] == "invalid"
    assert "knows no commit nowhere" in evolve(root, *CHECK, "--against", "nowhere").stderr


@pytest.mark.evidence
def test_the_users_workload_is_what_is_timed_and_compared(root):
    source = (
        "def make_inputs(rng, size):\n    return ([[rng.random()] for _ in range(size)],), {}\n"
    )
    write(root, {"inputs.py": source})
    result = checked(root, FAST, "--workload", "inputs.py", status=1)
    assert "unhashable type: 'list'" in result["counterexample"]


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def make_inputs(rng, size):\n    return [1, 2, 3]\n", "must return (args, kwargs)"),
        ("def make_inputs(rng, size):\n    return (1, 2), {}\n", "the original raises TypeError"),
        ("def make_inputs(:\n", "SyntaxError"),
        (None, "There is no file"),
    ],
)
def test_a_workload_that_does_not_work_is_refused(root, source, cause):
    write(root, {"rewrite.py": FAST, **({"inputs.py": source} if source else {})})
    done = evolve(root, *CHECK, "--candidate", "rewrite.py", "--workload", "inputs.py")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.evidence
def test_a_workload_is_not_ignored_where_the_arguments_stay_in_the_tests_process(root):
    source = "def make_inputs(rng, size):\n    raise LookupError('no inputs today')\n"
    test = "import socket\nfrom lib import unique\n\nend, _ = socket.socketpair()\n"
    test += "assert unique([end, 1, end]) == [end, 1]\n"
    write(root, {"rewrite.py": FAST, "inputs.py": source, "check.py": test})
    done = evolve(root, *CHECK, "--candidate", "rewrite.py", "--workload", "inputs.py")
    assert (done.returncode, "no inputs today" in done.stderr) == (2, True), done.stderr


@pytest.mark.evidence
def test_generated_inputs_cannot_make_the_original_delete_a_file(root):
    kept = write(root.parent, {"kept.txt": "mine"}) / "kept.txt"
    body = f"    if not items:\n        os.remove({str(kept)!r})\n    return list(items)\n"
    code = f"import os\n\ndef unique(items):\n{body}"
    write(root, {"lib.py": code, "check.py": "import lib\nassert lib.unique([1]) == [1]"})
    result = checked(
        root, code.replace("list(items)", "list(list(items))"), "--sandbox", "off", status=1
    )
    assert (result["verdict"], kept.read_text()) == ("no-gain", "mine")
