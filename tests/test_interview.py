"""The parts of `init`, whose whole interviews are in evidence/test_init.py."""

import json
import subprocess
import sys

import pytest

from evolve_lsp.core.errors import BadInput
from evolve_lsp.service.interview import folder
from evolve_lsp.service.interview.clarity import assessment_in
from evolve_lsp.service.interview.fixed import Design
from evolve_lsp.service.interview.notes import Notes
from tests.interviews import NOTES, marks
from tests.support import SLOW, evolve, user_files, write


@pytest.mark.parametrize(
    ("clarity", "ambiguity", "is_clear", "topic"),
    [
        ((0, 0, 0, 0), 1, False, "goal"),
        ((1, 0.5, 0.5, 0.5), 0.35, False, "evaluation"),
        ((0.8, 0.8, 0.8, 0.8), 0.2, True, "goal"),
        ((0.8, 0.8, 0.8, 0.79), 0.2015, False, "constraints"),
        ((1, 0.2, 1, 1), 0.2, True, "program"),
    ],
)
def test_ambiguity_is_one_minus_the_weighted_clarity(clarity, ambiguity, is_clear, topic):
    found = assessment_in(f'I make it {{"ambiguity": 0}}.\n```json\n{marks(*clarity)}\n```')
    assert (found.ambiguity, found.is_clear) == (ambiguity, is_clear)
    assert found.question == f"And the {topic}?"


@pytest.mark.parametrize("mark", [8, -1, float("nan"), True, "high", None, [1]])
def test_a_mark_must_be_a_number_from_0_to_1(mark):
    assert assessment_in(marks(1, 1, 1, mark)) is None


def test_a_question_cannot_steer_the_terminal_and_may_be_missing():
    reply = json.loads(marks(0, 1, 1, 1))
    assert "success" in assessment_in(json.dumps(reply | {"questions": 3})).question
    hostile = reply | {"questions": {"goal": "Why?\n\x1b[2J"}}
    assert assessment_in(json.dumps(hostile)).question == "Why? \\x1b[2J"


@pytest.mark.parametrize(
    ("answer", "checks"),
    [
        ("solve('a;b') == 2; assert solve('') < 1", ("solve('a;b') == 2", "solve('') < 1")),
        (
            "[2, 1] -> [1, 2]; solve(3) => 1, 2;",
            ("solve([2, 1]) == ([1, 2])", "solve(3) == (1, 2)"),
        ),
        ("none", ()),
    ],
)
def test_checks_are_read_as_python(tmp_path, answer, checks):
    assert Design().taking("checks", answer, tmp_path).checks == checks


@pytest.mark.parametrize("answer", ["it sorts", "sorted", "x = solve(1)", "import os", "# solve()"])
def test_other_words_are_no_checks(tmp_path, answer):
    with pytest.raises(BadInput, match="calls solve"):
        Design().taking("checks", answer, tmp_path)


@pytest.mark.parametrize(
    ("score", "right", "wrong"),
    [("checks", (True, 1), (True, 0.5)), ("-len(unique('aab'))", (True, -2), (False, 0))],
)
def test_the_fixed_evaluator_scores_what_it_says(tmp_path, score, right, wrong):
    design = Design()
    write(tmp_path, {"lib.py": SLOW, "wrong.py": "print('{}')\nunique = list\n"})
    checks = """unique('') == []; unique('''"\\\\"''') == ['"', '\\\\']"""
    for topic, answer in {"function": "lib.py::unique", "checks": checks, "score": score}.items():
        design = design.taking(topic, answer, tmp_path)
    write(tmp_path, {"initial.py": design.draft().program, "evaluate.py": design.draft().evaluator})
    for program, expected in {"initial.py": right, "wrong.py": wrong}.items():
        command = [sys.executable, "evaluate.py", "--program_path", program]
        result = json.loads(subprocess.check_output(command, cwd=tmp_path))
        assert (result["correct"], result["combined_score"]) == expected


def test_no_file_is_replaced_or_removed_that_is_not_ours(tmp_path):
    files = dict.fromkeys(folder.NAMES, b"ours")
    (tmp_path / "config.json").symlink_to("elsewhere")
    with pytest.raises(BadInput, match="overwrites nothing"):
        folder.create(tmp_path, files)
    assert [file.name for file in tmp_path.iterdir()] == ["config.json"]
    (tmp_path / "config.json").unlink()
    folder.create(tmp_path, files)
    folder.withdraw(write(tmp_path, {"initial.py": "edited"}), files)
    assert user_files(tmp_path) == {"initial.py": b"edited"}


@pytest.mark.parametrize("text", ["", "[]", '{"exchanges": [{"topic": 1, "question": ""}]}'])
def test_damaged_notes_are_refused(tmp_path, text):
    with pytest.raises(BadInput, match="delete it to start anew"):
        Notes.of(write(tmp_path, {NOTES: text}))


def test_a_taken_folder_is_refused_before_any_question(tmp_path):
    done = evolve(write(tmp_path, {"evaluate.py": "mine"}), "init", "--goal", "anything")
    assert (done.returncode, done.stdout) == (2, "")
    assert user_files(tmp_path) == {"evaluate.py": b"mine"}
