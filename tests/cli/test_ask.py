"""`ask` through the installed command."""

import json
import sys

import pexpect
import pytest

from tests.support import COMMAND, SLOW, evolve, evolve_json, make_project

SENTENCE = 'evolve unique in lib.py, test with "python check.py", eval "python score.py", one round'


@pytest.mark.evidence
def test_a_sentence_starts_a_run(tmp_path):
    done = evolve(make_project(tmp_path), "ask", SENTENCE, "--python", sys.executable, "--json")
    run = json.loads(done.stdout)
    assert (run["target"]["name"], len(run["iterations"])) == ("unique", 1)
    assert run["best"]["baseline_score"] == -435
    assert "python check.py" in done.stderr.partition("Target")[0]


def test_a_dry_run_only_shows_and_a_flag_beats_the_sentence(tmp_path):
    root = make_project(tmp_path)
    assert evolve_json(root, "ask", SENTENCE, "--dry-run", "--iterations", "7") == {
        "format": 1,
        "target": "lib.py::unique",
        "iterations": 7,
        "test": "python check.py",
        "eval": "python score.py",
        "unplaced": [],
    }
    assert not (root / ".evolve-output").exists()


@pytest.mark.parametrize(
    ("sentence", "missing"),
    [
        ("make it faster", "Missing: the function to evolve, and its file"),
        ("evolve unique, measured by `python score.py`", "Missing: what `python score.py` is for"),
    ],
)
def test_without_a_terminal_it_says_what_is_missing(tmp_path, sentence, missing):
    assert missing in evolve_json(make_project(tmp_path), "ask", sentence, status=2)["error"]


def test_on_a_terminal_it_asks_for_what_is_missing(tmp_path):
    root = make_project(tmp_path, {"other.py": SLOW})
    words = ["ask", "make it faster with `python score.py`", "--dry-run"]
    with pexpect.spawn(COMMAND, words, cwd=root, encoding="utf-8", timeout=60) as screen:
        for question, answer in [("Which?", "unique"), ("[1-2", "2"), ("[test/eval/bench]", "e")]:
            screen.expect_exact(question)
            screen.sendline(answer)
        screen.expect_exact("run other.py::unique --goal faster --eval 'python score.py'")
        screen.expect(pexpect.EOF)
    assert screen.exitstatus == 0


def test_a_model_places_the_rest_and_cannot_add_a_command(tmp_path):
    reply = 'Sure: {"test": "python check.py", "eval": "touch invented", "name": ["unique"]}'
    words = ["ask", "evolve unique; `python check.py` is the oracle", "--dry-run"]
    root = make_project(tmp_path, {"reply": reply})
    understood = evolve_json(root, *words, "--model", "command:cat reply")
    assert (understood["test"], understood.get("eval")) == ("python check.py", None)
