"""What keeps the server quick and small, and ties a run's process to the editor's."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests import support
from tests.lsp.conftest import SETTINGS
from tests.lsp.editor import FULL, TIMEOUT

RULES = SETTINGS | {"models": ["rules"]}


def children_of(editor):
    lists = Path(f"/proc/{editor.process.pid}/task").glob("*/children")
    return [int(child) for one in lists for child in one.read_text().split()]


def test_the_reply_to_initialize_needs_nothing_but_the_protocol():
    program = "import sys, evolve_lsp.lsp.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    ours = {name.split(".")[1] for name in modules if name.startswith("evolve_lsp.")}
    assert ours == {"lsp", "core"}
    assert not {"tree_sitter", "jinja2", "anthropic"} & set(modules)


@pytest.mark.evidence
def test_a_run_works_in_a_process_that_ends_with_it(connect, project):
    editor = connect(project, options=RULES)
    run = editor.start(editor.open(project / "lib.py"))
    [child] = children_of(editor)
    assert editor.event(run, "finished")["iterations"][0]["model"] == "rules"
    assert not Path("/proc", str(child)).exists()


def test_the_death_of_a_runs_process_is_reported_and_the_run_resumed(connect, project):
    editor = connect(project, options=RULES | {"test": "sleep 600"})
    buffer = editor.open(project / "lib.py")
    run = editor.start(buffer, outputDir="elsewhere")
    editor.event(run, "started")
    os.kill(*children_of(editor), signal.SIGKILL)
    assert "was killed" in editor.event(run, "finished")["error"]
    assert editor.execute("evolve.status")["state"] == "interrupted"
    assert editor.choose(buffer, "Resume evolving") == {"run": run}


def test_typing_is_answered_from_memory_and_then_corrected(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    for _ in range(20):  # A slow machine may miss the moment in which memory is trusted.
        assert editor.lenses(buffer)
        (project / ".evolve-output").rename(project / "away")
        editor.type(buffer, " ", before="\n")
        if editor.lenses(buffer):
            break
        (project / "away").rename(project / ".evolve-output")
    else:
        pytest.fail(f"Every keystroke read {run} from disk.")
    editor.next("workspace/codeLens/refresh")
    assert editor.lenses(buffer) == []


def test_the_copies_of_killed_runs_are_swept_at_the_start(connect, project):
    left = Path(os.environ["TMPDIR"], f"evolve-lsp-{os.getuid()}", "run-killed")
    support.write(left, {"lib.py": support.SLOW})
    connect(project)
    support.wait_until(lambda: not left.exists())


def test_the_server_leaves_with_the_editors_process(connect):
    editor = connect(initialize=False)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as owner:
        editor.request("initialize", {"processId": owner.pid, "capabilities": FULL})
    assert editor.process.wait(TIMEOUT) == 0
