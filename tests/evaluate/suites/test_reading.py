"""A suite's file, its command's placeholders, and what a trial prints."""

import subprocess

import pytest

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.process import Completed, Limits, Overrun
from evolve_lsp.evaluate.suites import messages, tasks
from evolve_lsp.evaluate.suites.file import read_suite
from evolve_lsp.evaluate.suites.method import ShellMethod
from evolve_lsp.evaluate.suites.placeholders import with_variables
from tests.support import write

TRIAL = 'trial = "agent {candidate} {task}"\n'
TEN = f"tasks = {[f't{number}' for number in range(10)]}\n{TRIAL}"


def suite(folder, text):
    return read_suite(write(folder, {"suite.toml": text}) / "suite.toml")


def test_three_in_ten_are_held_out_whatever_their_order(tmp_path):
    read = suite(tmp_path, TEN)
    assert (len(read.visible), len(read.held_out), read.repeats) == (7, 3, 5)
    assert sorted(tasks.share_of([f"t{n}" for n in range(9, -1, -1)], 0.3)) == [*read.held_out]


def test_numbers_may_be_quoted_as_in_the_settings_and_any_line_end_will_do(tmp_path):
    text = TEN + 'holdout = "0.5"\nrepeats = "3"\nconcurrency = 2.0\ntimeout = "1.5"'
    read = suite(tmp_path, text.replace("\n", "\r"))
    assert (len(read.held_out), read.repeats, read.concurrency, read.timeout) == (5, 3, 2, 1.5)


def test_a_task_that_is_named_like_a_share_is_the_one_held_out(tmp_path):
    write(tmp_path, dict.fromkeys(("0.1", "0.2", "0.3", "0.5"), ""))
    assert suite(tmp_path, f'tasks = "0.*"\nholdout = "0.5"\n{TRIAL}').held_out == ("0.5",)


def test_a_glob_names_tasks_from_the_suites_folder(tmp_path):
    write(tmp_path, {f"evals/cases/{name}.json": "" for name in ("a", "b c", "d")})
    text = f'tasks = "cases/*.json"\nholdout = ["cases/d.json"]\n{TRIAL}'
    read = suite(tmp_path / "evals", text)
    assert (read.visible, read.held_out) == (("cases/a.json", "cases/b c.json"), ("cases/d.json",))


@pytest.mark.parametrize(
    "holdout", ['"./cases/a.*"', '["a"]', '["a.txt"]', '["cases/../cases/a.txt"]']
)
def test_a_held_out_file_is_not_visible_under_another_spelling(tmp_path, holdout):
    write(tmp_path, {"cases/a.txt": "", "cases/b.txt": ""})
    read = suite(tmp_path, f'tasks = "cases/*"\nholdout = {holdout}\n{TRIAL}')
    assert (read.visible, read.held_out) == (("cases/b.txt",), ("cases/a.txt",))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("tasks = [", "not valid TOML"),
        (TRIAL, "`tasks` must be"),
        (f"tasks = []\n{TRIAL}", "no task to search on"),
        (f'tasks = "nowhere/*"\n{TRIAL}', "matches nothing"),
        (f'tasks = ["a", "a"]\n{TRIAL}', "names a twice"),
        ('tasks = ["a"]', "`trial`"),
        ('tasks = ["a"]\ntrial = "agent {task}"', "lacks {candidate}"),
        ('tasks = ["a"]\ntrial = "agent {candidate} ${task}"', "lacks {task}"),
        (TEN + "holdout = 1", "share from 0 to below 1"),
        (TEN + 'holdout = ["t1", "t77"]', "names t77"),
        (TEN + 'holdout = "30%"', "share from 0 to below 1"),
        (TEN + "search-repeats = 1\nsearch_repeats = 2", "set twice"),
        (TEN.replace("agent ", "agent\xa0"), "it has a no-break space"),
        (TEN + "repeats =\xa03", "Line 3 has a no-break space"),
        (TEN + "repeats = 0", "`repeats` must be"),
        (TEN + "concurrency = true", "`concurrency` must be"),
        (TEN + "timeout = nan", "`timeout` must be"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, told):
    with pytest.raises(BadInput) as refusal:
        suite(tmp_path, text)
    assert told in str(refusal.value) and "suite.toml" in str(refusal.value)


def test_a_slip_of_the_pen_and_a_small_suite_get_warnings(tmp_path):
    small = suite(tmp_path, TEN + "repeat = 9")
    assert small.warnings == ("`repeat` in suite.toml has no effect. Is it `repeats`?",)
    assert "too small" in messages.on_size(small)[0]
    assert messages.on_size(suite(tmp_path, f"tasks = {list(range(200))}\n{TRIAL}")) == []


@pytest.mark.parametrize(
    "word",
    ["{task}", '"{task}"', "'{task}'", '"$(printf %s {task})"', '"`printf %s {task}`"'],
)
def test_a_task_name_stays_one_word_of_text(tmp_path, word):
    name = """a  b'c"d; touch x $(touch x) `touch x` * \\ {task}"""
    command = with_variables(f"# Don't fail\n: $#; printf '[%s]' {word}", {"task": "TASK"})
    done = subprocess.run(["/bin/sh", "-c", command], cwd=tmp_path, env={"TASK": name}, stdout=-1)
    assert (done.stdout.decode(), list(tmp_path.iterdir())) == (f"[{name}]", [])


def test_other_braces_are_the_shells():
    command = """awk '{print}' ${task} \\{task} '{"a": 1}'"""
    assert with_variables(command, {"task": "TASK"}) == command


@pytest.mark.parametrize(
    ("status", "stdout", "score", "is_valid", "notes"),
    [
        (0, b'log {"step": 1}\n{\n "score": 0.5, "notes": "slow"\n}\nbye', 0.5, True, "slow"),
        (1, b'{"score": 0.25}', 0.25, True, ""),
        (0, b'{"score": true}', 1.0, True, ""),
        (0, b"took 12 steps", 1.0, True, ""),
        (3, b"first\nlast", None, True, "It exited with status 3: last"),
        (1, b'{"notes": ["a", "b"]}', None, True, "a; b"),
        (0, b'{"valid": false, "notes": "429"}', None, False, "429"),
        (0, b'{"score": 0, "valid": false, "notes": "429"}', None, False, "429"),
        (0, b'{"score": 0}\n{"valid": false, "notes": "429"}', None, False, "429"),
        (0, b'{"score": 0.5}\n{"valid": true}', 0.5, True, ""),
        (127, b"", None, False, "It exited with status 127."),
    ],
)
def test_what_a_trial_prints(status, stdout, score, is_valid, notes):
    trial = ShellMethod("").read(Completed(status, stdout, b"", 1.0, 0, None, Limits(9)), None)
    assert (trial.score, trial.is_valid, trial.notes) == (score, is_valid, notes)


@pytest.mark.parametrize(
    "score",
    [b"NaN", b"Infinity", b"null", b'"high"', b".25", b'0, "notes": "a "b""', b"\n[9 bytes cut]\n"],
)
def test_a_score_that_is_unreadable_is_neither_zero_nor_a_pass(score):
    result = Completed(0, b'{"score": %s}' % score, b"", 1.0, 0, None, Limits(9))
    assert not ShellMethod("").read(result, None).is_valid


def test_a_timeout_is_a_failure_whatever_was_printed():
    result = Completed(-9, b'{"score": 1}', b"", 9.0, 0, Overrun.TIME, Limits(9))
    trial = ShellMethod("").read(result, None)
    assert (trial.score, trial.is_valid, trial.timed_out) == (None, True, True)
