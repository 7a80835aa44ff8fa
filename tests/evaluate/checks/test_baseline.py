"""Suites as projects have them: partly failing, large, or with a coverage threshold."""

import sys
from textwrap import indent

import pytest

from evolve_lsp.core.errors import Discard, Reason, TestsFail
from evolve_lsp.core.events import Warned
from evolve_lsp.evaluate.checks import gate
from evolve_lsp.store.folder import RunFolder
from tests.evaluate.checks.test_gate import PYTEST_FILE, discard_of, prepared
from tests.support import BROKEN, COMMANDS, FAST, evolve_json, make_project, write

FAILING = "\ndef test_optional():\n    raise RuntimeError('a library is absent')\n"
CASE = """import lib, unittest
class Case(unittest.TestCase):
    def test_it(self):
        self.assertEqual({}, [1])
"""
FAR_FILES = {f"test_far_{n}.py": "def test_far(): pass\n" for n in range(gate._MANY_FILES)}


async def refusal(root, **settings):
    with pytest.raises(TestsFail) as caught:
        async with prepared(root, **settings):
            pass
    return str(caught.value).partition("\n")[0]


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("files", "left_out"),
    [
        (
            {"test_lib.py": PYTEST_FILE + FAILING, "test_a.py": "import absent"},
            "test_lib.py::test_optional, test_a.py.",
        ),
        (
            {
                "tox.ini": "[testenv]\ncommands = python -m unittest",
                "test_lib.py": CASE.format("lib.unique([1, 1])")
                + indent(FAILING, "    ").replace("()", "(self)"),
                "test_a.py": CASE.format("[2]"),
            },
            "test_lib.Case.test_optional, test_a.Case.test_it.",
        ),
        (
            {
                "test_lib.py": PYTEST_FILE,
                "more/conftest.py": "import absent",
                "test_a b.py": FAILING,
                "test_c.py": CASE.replace("self.a", "with self.subTest(n=1): self.a").format("[2]"),
            },
            "test_a b.py::test_optional, test_c.py::Case::test_it, more. "
            "That also leaves out 1 passing test.",  # pytest counts a failing subtest's parent.
        ),
    ],
    ids=["pytest", "unittest", "folders-spaces-subtests"],
)
async def test_tests_that_already_fail_are_left_out_and_named(tmp_path, files, left_out):
    async with prepared(make_project(tmp_path, files), test=None) as evaluator:
        assert (await discard_of(evaluator, BROKEN)).reason is Reason.TESTS
        notes = (await evaluator.confirm(FAST.encode())).notes
    assert f"Tests that fail on the original code are left out: {left_out}" in notes


async def test_a_command_that_was_given_must_pass_whole(tmp_path):
    root = make_project(tmp_path, {"test_lib.py": PYTEST_FILE + FAILING})
    lead = await refusal(root, test="python -m pytest -q")
    assert "Fix the tests first (test_lib.py::test_optional)" in lead
    assert "sandbox" not in lead


@pytest.mark.evidence
async def test_the_only_test_of_the_target_is_not_left_out(tmp_path):
    files = {"test_lib.py": PYTEST_FILE.replace("== [1]", "== []") + "def test_other(): pass"}
    assert "test_lib.py::test_it" in await refusal(make_project(tmp_path, files), test=None)


@pytest.mark.parametrize(
    ("check", "remedy"),
    [
        ("import absent", "has no module named absent"),
        ("import socket; socket.create_connection(('127.0.0.1', 9))", "`allow-network`"),
        ("open({beside!r})", "`readable`"),
        ("open({beside!r} + '.absent')", "Fix the tests first"),
    ],
)
async def test_the_remedy_is_the_one_that_the_output_points_to(tmp_path, check, remedy):
    beside = write(tmp_path, {"data/rows.csv": ""}) / "data/rows.csv"
    root = make_project(tmp_path / "w", {"check.py": check.format(beside=str(beside))})
    lead = await refusal(root)
    assert remedy in lead
    assert ("sandbox" in lead) == remedy.startswith("`")


@pytest.mark.evidence
async def test_a_large_suite_is_waited_for_only_by_the_leader(tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "_SLOW_SECONDS", 0)
    go = write(tmp_path / "signals", {"ready": ""}) / "go"
    far = f"""import os, time
def test_waits():
    while not os.path.exists({str(go)!r}):
        time.sleep(0.05)
    assert 'fromkeys' not in open('l' + 'ib.py').read()
"""
    files = {"test_lib.py": PYTEST_FILE, "test_waits.py": far + FAILING, **FAR_FILES}
    root, events = make_project(tmp_path / "w", files), []
    async with prepared(root, events=events, test=None, readable=[str(go.parent)]) as evaluator:
        assert (await evaluator.evaluate(FAST.encode())).is_gain
        go.touch()
        with pytest.raises(Discard, match="test_waits"):
            await evaluator.confirm(FAST.encode())
    assert any(isinstance(each, Warned) and "test_optional" in each.message for each in events)


@pytest.mark.evidence
async def test_a_search_starts_on_one_file_and_its_leader_meets_the_calls_of_all(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(gate, "_SLOW_SECONDS", 0)
    of_lists = "import json, lib\n\ndef test_lists():\n    assert lib.unique(json.loads('[[1]]'))\n"
    files = {"test_lib.py": PYTEST_FILE, "test_other.py": of_lists, **FAR_FILES}
    root, folder = make_project(tmp_path / "w", files), RunFolder(tmp_path / "run")
    folder.path.mkdir()
    async with prepared(root, folder=folder, test=None, eval=None, allow_change=False) as evaluator:
        assert (await evaluator.evaluate(FAST.encode())).is_gain
        with pytest.raises(Discard, match="unhashable") as caught:
            await evaluator.confirm(FAST.encode())
    assert caught.value.reason is Reason.BEHAVIOUR


@pytest.mark.evidence
async def test_a_large_suite_that_was_given_must_pass_whole(tmp_path):
    root = make_project(tmp_path, {"test_lib.py": PYTEST_FILE, "test_z.py": FAILING, **FAR_FILES})
    with pytest.raises(TestsFail, match="test_optional"):
        async with prepared(root, test="python -m pytest -q") as evaluator:
            await evaluator.confirm(FAST.encode())


@pytest.mark.evidence
@pytest.mark.parametrize("test", ["pass", "open('ro' + 'ws.csv').read()"])
def test_a_private_file_counts_as_read_only_if_a_large_suite_reads_it(tmp_path, test):
    far = {"test_z.py": f"def test_z(): {test}\n", **FAR_FILES}
    private = {".gitignore": "rows.csv", "rows.csv": "Quixote,7\n"}
    root = make_project(tmp_path, {"test_lib.py": PYTEST_FILE, "new.py": FAST, **far, **private})
    flags = ("--candidate", "new.py", "--eval", COMMANDS["eval"], "--python", sys.executable)
    warnings = evolve_json(root, "check", "lib.py::unique", *flags)["warnings"]
    assert any("rows.csv" in each for each in warnings) == (test != "pass")


@pytest.mark.evidence
async def test_a_suite_that_cannot_pass_leaves_the_tests_near_the_target(tmp_path):
    broken = "".join(f"def test_{n}_needs_a_server(): assert False\n" for n in range(40))
    root = make_project(tmp_path, {"test_lib.py": PYTEST_FILE, "test_z.py": broken, **FAR_FILES})
    async with prepared(root, test=None) as evaluator:
        notes = (await evaluator.confirm(FAST.encode())).notes
    assert any(note.startswith("Only the tests near the target") for note in notes)
