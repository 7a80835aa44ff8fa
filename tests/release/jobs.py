"""What every installation must be able to do."""

from pathlib import Path

from tests.lsp.editor import Editor
from tests.support import evolve_json

FILE = "billing/reminders.py"
TARGET = f"{FILE}::due_reminders"


def evolve_billing(project):
    before = (project / FILE).read_bytes()
    run = evolve_json(project, "run", TARGET, "--model", "rules", "--iterations", 2, "--apply")
    assert run["best"], run
    assert run["best"]["speedup"]["low"] > 1.02 and run["decision"] == "applied"
    assert "No difference on" in " ".join(run["best"]["evidence"])
    assert (project / FILE).read_bytes() == Path(run["best"]["file"]).read_bytes() != before
    return run


def offered_in_an_editor(project):
    editor = Editor()
    try:
        buffer = editor.initialize([project], {}).open(project / FILE)
        return editor.titles(buffer, "def total_outstanding")
    finally:
        assert "Traceback" not in editor.close()
