import signal
import subprocess
import tempfile
from pathlib import Path

from evolve_lsp.cli import progress
from tests.support import CHECK, COMMAND, FAST, FLAGS, evolve, make_project, wait_until

ENDLESS = {"check.py": f"import time; time.sleep(600)\n{CHECK}", "new.py": FAST}


def started(root, *arguments):
    argv = [COMMAND, *arguments, "lib.py::unique", *FLAGS]
    return subprocess.Popen(argv, cwd=root, stdout=subprocess.DEVNULL)


def copies():
    return list(Path(tempfile.gettempdir()).glob("evolve-lsp-*/*/b/*/lib.py"))


def test_a_long_stage_is_named_in_a_log(monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_SECONDS", 0.2)
    said = []
    with progress.lines(said.append) as advance:
        advance("Running the tests", "", 0, 0)
        wait_until(lambda: any(line.startswith("Running the tests (") for line in said))


def test_status_names_the_stage_while_the_run_lives(tmp_path):
    root = make_project(tmp_path, ENDLESS)
    with started(root, "run", "--model", "rules") as process:
        try:
            wait_until(
                lambda: "Running the tests on the original (" in evolve(root, "status").stdout
            )
        finally:
            process.kill()
    assert "Stage" not in evolve(root, "status").stdout


def test_a_terminated_check_removes_its_copies(tmp_path):
    with started(make_project(tmp_path, ENDLESS), "check", "--candidate", "new.py") as process:
        try:
            wait_until(copies)
        finally:
            process.send_signal(signal.SIGTERM)
    assert (process.returncode, copies()) == (130, [])
