"""The installed command, as a user runs it."""

import json
import os
import pty
import shutil
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support import (
    BROKEN,
    COMMAND,
    FAST,
    FLAGS,
    SLOW,
    evolve,
    evolve_json,
    make_project,
    user_files,
    wait_until,
    write,
)
from tests.support.stand_in import Say, StandIn, fenced

RUN = ["run", "lib.py::unique", *FLAGS]
WITH_MODEL = [*RUN, "--model", "anthropic:sonnet", "--jobs", "1"]
# Fewer comparisons than SLOW, and more than FAST.
HALFWAY = SLOW.replace("not in result", "not in result[-1:] and item not in {None, *result}")


@pytest.fixture(scope="module")
def finished_once(tmp_path_factory):
    return {"root": tmp_path_factory.mktemp("finished") / "project"}


@pytest.fixture
def finished(finished_once, tmp_path):
    """A copy of a project whose run has a discard, the best, a runner-up and a refusal."""
    if "result" not in finished_once:
        replies = [fenced(BROKEN), fenced(FAST, "Use a dict"), fenced(HALFWAY), Say("", "refusal")]
        with StandIn(*replies) as api:
            root = make_project(finished_once["root"])
            finished_once["result"] = evolve_json(root, *WITH_MODEL, "--iterations", 4, env=api.env)
            finished_once["prompts"] = [api.prompt(index) for index in range(4)]
    return Path(shutil.copytree(finished_once["root"], tmp_path / "project"))


def test_a_run_reports_in_the_documented_shape(finished, finished_once):
    result = finished_once["result"]
    assert (result["format"], result["state"], result["stop_reason"]) == (
        1,
        "finished",
        "iterations",
    )
    assert result["target"] == {"path": "lib.py", "name": "unique", "lines": [1, 6]}
    assert [one["outcome"] for one in result["iterations"]] == [
        "discarded",
        "kept",
        "kept",
        "discarded",
    ]
    assert result["iterations"][3]["reason"] == "model"
    best = result["best"]
    assert (best["iteration"], best["score"], best["baseline_score"]) == (2, 0, -435)
    assert (best["speedup"], result["decision"], result["cost_usd"]) == (None, None, 0.016012)
    assert Path(best["file"]).read_text() == FAST
    assert (finished / "lib.py").read_text() == SLOW
    assert evolve_json(finished_once["root"], "status") == result
    folder = Path(result["folder"])
    assert (folder / "candidates/iteration_1.py").read_text() == BROKEN
    assert len(json.loads((folder / "database/database.json").read_text())["programs"]) == 4
    assert "def unique" in (folder / "context/lib_unique.md").read_text()
    assert (folder.parent / ".gitignore").read_text() == "*\n"


def test_the_model_sees_the_code_its_callers_and_what_failed(finished, finished_once):
    first, second = finished_once["prompts"][:2]
    assert SLOW in first
    assert "optimize code efficiency" in first
    assert "discarded" in second


def test_diff_and_status_show_the_result(finished):
    assert "+    return list(dict.fromkeys(items))\n" in evolve(finished, "diff").stdout
    assert "+    return list(items)\n" in evolve(finished, "diff", "--iteration", 1).stdout
    assert evolve(finished, "diff", "--iteration", 9).returncode == 2
    assert "score 0, up from -435" in evolve(finished, "status").stdout


def test_apply_follows_a_moved_function_and_keeps_every_other_byte(finished):
    def saved(code):
        return f"\ufeff# é\n\n\n{code}\n\nx = 1".replace("\n", "\r\n").encode()

    write(finished, {"lib.py": saved(SLOW)})
    (finished / "lib.py").chmod(0o750)
    assert evolve_json(finished, "apply")["decision"] == "applied"
    assert (finished / "lib.py").read_bytes() == saved(FAST)
    assert (finished / "lib.py").stat().st_mode & 0o777 == 0o750
    again = evolve(finished, "apply")
    assert (again.returncode, "already applied" in again.stderr) == (1, True)


@pytest.mark.parametrize(
    ("before", "arguments", "words"),
    [
        (lambda root: write(root, {"lib.py": SLOW.replace("result", "out")}), [], "changed"),
        (lambda root: (root / "lib.py").unlink(), [], "moved or deleted"),
        (lambda root: evolve(root, "reject"), [], "rejected"),
        (lambda root: None, ["--iteration", 1], "discarded"),
    ],
)
def test_a_refused_apply_changes_nothing(finished, before, arguments, words):
    before(finished)
    files = user_files(finished)
    done = evolve(finished, "apply", *arguments)
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    assert user_files(finished) == files


@pytest.mark.evidence
def test_any_other_candidate_is_tested_before_it_is_applied(finished):
    check = (finished / "check.py").read_text()
    write(finished, {"check.py": check + "assert 'None' not in open('lib.py').read()"})
    assert "fails its full check" in evolve(finished, "apply", "--iteration", 3).stderr
    write(finished, {"check.py": check})
    assert evolve(finished, "apply", "--iteration", 3).returncode == 0
    assert (finished / "lib.py").read_text() == HALFWAY


def test_a_bare_diff_names_the_earlier_run_that_a_bare_apply_would_take(finished):
    [run] = finished.glob(".evolve-output/*-*")
    evolve(finished, *RUN, "--fresh", "--model", "command:echo no", "--iterations", 1)
    done = evolve(finished, "diff")
    assert (done.returncode, done.stdout) == (1, "")
    assert f"evolve-lsp diff {run.name}" in done.stderr


def test_a_bare_apply_lists_the_runs_that_await_a_decision(finished):
    [run] = finished.glob(".evolve-output/*-*")
    shutil.copytree(run, run.with_name("lib_unique-twin"))
    done = evolve(finished, "apply")
    assert done.returncode == 2
    assert run.name in done.stderr
    assert "lib_unique-twin" in done.stderr


@pytest.mark.parametrize("fault", ["newer", "damaged"])
def test_a_store_that_cannot_be_read_is_named_and_untouched(finished, fault):
    [database] = finished.glob(".evolve-output/*/database/run.db")
    if fault == "newer":
        with closing(sqlite3.connect(database)) as db:
            db.execute("PRAGMA user_version = 999")
    else:
        database.write_bytes(b"not a database" * 100)
    data = database.read_bytes()
    done = evolve(finished, "reject")
    assert (done.returncode, str(database) in done.stderr) == (2, True)
    assert database.read_bytes() == data


def test_resume_extends_a_finished_run_in_a_file_that_has_grown(finished, finished_once):
    write(finished, {"lib.py": f"LIMIT = 3\n\n\n{SLOW}"})
    with StandIn(fenced(FAST)) as api:
        arguments = ["run", "lib.py::unique", "--resume", "--iterations", 5, "--apply"]
        result = evolve_json(finished, *arguments, env=api.env)
    assert (result["run"], len(api.requests)) == (finished_once["result"]["run"], 1)
    assert result["iterations"][4]["reason"] == "duplicate"
    assert (finished / "lib.py").read_text() == f"LIMIT = 3\n\n\n{FAST}"


@contextmanager
def stuck_after_one_iteration(root):
    release = threading.Event()
    with StandIn(fenced(BROKEN), Say(fenced(FAST), after=release)) as api:
        argv = [COMMAND, *WITH_MODEL, "--iterations", "2", "--json"]
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(argv, cwd=root, env=os.environ | api.env, **quiet) as process:
            try:
                wait_until(lambda: len(api.requests) == 2)
                yield process, api, release
            finally:
                release.set()
                process.kill()


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("how", "status", "state"),
    [("stop", 0, "stopped"), (signal.SIGINT, 130, "stopped"), (signal.SIGKILL, -9, "interrupted")],
)
def test_a_run_that_was_ended_is_resumed(tmp_path, how, status, state):
    root = make_project(tmp_path)
    with stuck_after_one_iteration(root) as (process, api, release):
        if how == "stop":
            second = evolve(root, *WITH_MODEL, env=api.env)
            assert (second.returncode, "still working" in second.stderr) == (2, True)
            assert evolve_json(root, "stop")["stop_reason"] == "user"
        else:
            process.send_signal(how)
        assert process.wait(60) == status
        ended = evolve_json(root, "status")
        assert (ended["state"], len(ended["iterations"])) == (state, 1)
        release.set()
        resumed = evolve_json(root, *WITH_MODEL, "--iterations", 2, env=api.env)
    assert (resumed["run"], resumed["best"]["iteration"]) == (ended["run"], 2)
    assert not list(Path(os.environ["TMPDIR"]).glob("evolve-lsp-*/run-*"))


@pytest.mark.parametrize("change", [["--fresh"], ["--goal", "fewer comparisons"]])
def test_fresh_or_another_goal_leaves_the_old_run(tmp_path, change):
    root = make_project(tmp_path)
    old = evolve_json(root, *RUN, "--python", "no-such-python", status=2)
    assert evolve_json(root, *RUN, "--python", "no-such-python", status=2)["run"] == old["run"]
    new = evolve_json(root, *RUN, "--python", "no-such-python", *change, status=2)
    assert new["run"] != old["run"]
    assert evolve_json(root, "status", old["run"])["state"] == "failed"


@pytest.mark.evidence
def test_a_bad_key_stops_the_run_at_once(tmp_path):
    with StandIn("unused") as api:
        env = api.env | {"ANTHROPIC_API_KEY": "wrong"}
        result = evolve_json(make_project(tmp_path), *WITH_MODEL, env=env, status=3)
    assert (result["state"], result["iterations"], len(api.requests)) == ("failed", [], 1)
    assert "ANTHROPIC_API_KEY" in result["error"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "nowhere.py::unique"], "no file nowhere.py"),
        (["run", "lib.py::uniqe"], "unique"),
        (["run", "check.py:1"], "function"),
        (["run", "lib.py"], "FILE::name"),
        (["run", "half.py::unique", *FLAGS], "line 1"),
        (["status", "../../lib.py"], "no run"),
        (["rnu"], "--help"),
        ([*RUN, "--iterations", "many"], "whole number"),
        ([*RUN, "--bench", "true"], "Both"),
        ([*RUN, "--model", "gpt"], "anthropic:MODEL"),
        ([*RUN, "--test", "echo the tail; false"], "the tail"),
        ([*RUN, "--test", "no-such-runner"], "not found"),
        ([*RUN, "--test", "python -m pytest"], "ran no test"),
        ([*RUN, "--test", "python -m unittest"], "ran no test"),
        ([*RUN, "--eval", "python check.py"], "no number"),
    ],
)
@pytest.mark.evidence
def test_bad_input_gets_a_sentence_before_any_model_is_paid(tmp_path, arguments, words):
    root = make_project(tmp_path, {"half.py": f"x = (\n\n\n{SLOW}"})
    with StandIn("unused") as api:
        done = evolve(root, *arguments, env=api.env)
    assert (done.returncode, api.requests) == (2, [])
    assert words in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.evidence
def test_on_a_terminal_it_asks_which_target_and_whether_to_apply(tmp_path):
    twins = (
        f"class A:\n    def unique(self): ...\n\n\ndef make():\n{indented(SLOW)}    return unique\n"
    )
    root = make_project(tmp_path, {"lib.py": twins + "globals()['unique'] = make()\n"})
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([COMMAND, *RUN], cwd=root, **streams) as process:
        os.close(theirs)
        for question, answer in [(b"Which one?", b"2\n"), (b"[y/N]", b"y\n")]:
            screen = b""
            while question not in screen:
                screen += os.read(ours, 4096)
            os.write(ours, answer)
        assert process.wait(60) == 0
    os.close(ours)
    assert b"Strategy" in screen
    assert "set()" in (root / "lib.py").read_text()


def indented(code):
    return "".join(f"    {line}" for line in code.splitlines(keepends=True))


def test_context_prints_the_target_and_what_it_uses(tmp_path):
    files = {"a.py": "from b import LIMIT\n\ndef f():\n    return LIMIT\n", "b.py": "LIMIT = 42\n"}
    page = evolve(write(tmp_path, files), "context", "a.py:4").stdout
    assert "def f():" in page
    assert "LIMIT = 42" in page


def test_closed_standard_streams_are_no_fault(tmp_path):
    done = subprocess.run(["sh", "-c", '"$0" status <&- >&-', COMMAND], cwd=tmp_path, stderr=-1)
    assert done.returncode == 2 and b"Traceback" not in done.stderr
