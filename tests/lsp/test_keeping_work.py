"""No action loses the user's edits or a run's result, and what is said follows the file."""

import threading
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from tests import support
from tests.lsp.conftest import FAST, FILE, is_evolved
from tests.lsp.editor import BARE, Refused
from tests.support.stand_in import Say, fenced

QUESTION = "window/showMessageRequest"


def path_in(answer):
    return Path(unquote(urlparse(answer["uri"]).path))


def describe(editor):
    return path_in(editor.execute("evolve.report", {"markdown": True}))


def set_text(editor, buffer, text):
    editor.report(buffer, [buffer.replace(0, len(buffer.text), text)])


@pytest.mark.parametrize(
    ("command", "more"),
    [("evolve.report", {"markdown": True}), ("evolve.report", {}), ("evolve.showDiff", {})],
)
def test_an_edited_file_is_kept_and_the_fresh_text_goes_beside_it(connect, finished, command, more):
    project, run = finished
    editor = connect(project)

    def write():
        return path_in(editor.execute(command, {"run": run, **more}))

    first = write()
    fresh = first.read_text()
    first.write_text(f"Mine\n{fresh}")
    second = write()
    assert (second.name, second.read_text()) == (f"{first.stem}-2{first.suffix}", fresh)
    assert write() == second

    buffer = editor.open(second)
    assert write() == second
    set_text(editor, buffer, "Not saved")
    assert write().name == f"{first.stem}-3{first.suffix}"
    editor.notify("textDocument/didClose", {"textDocument": {"uri": buffer.uri}})
    assert write() == second
    assert first.read_text() == f"Mine\n{fresh}"


def test_the_command_line_spares_saved_and_unsaved_edits_too(connect, finished):
    project, run = finished
    editor = connect(project)
    file = describe(editor)
    before = file.read_text()
    editor.execute("evolve.reject", {"run": run})
    assert describe(editor) == file
    assert file.read_text() != before, "a file that nobody edited is brought up to date"

    editor.type(editor.open(file), "Mine ", before="##")
    editor.execute("evolve.restore", {"run": run})
    done = support.evolve(project, "report", "--markdown")
    assert (done.stdout, "report-2.md" in done.stderr) == (before, True)
    assert "was rejected" in file.read_text()


def test_only_the_best_stands_for_its_run_and_a_rejection_can_be_taken_back(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    for number in (1, 2):
        choice = {"run": run, "iteration": number}
        assert editor.request("evolve/candidate", choice)["can_reject"] is False
        assert editor.execute("evolve.reject", choice)["decision"] is None
    with pytest.raises(Refused, match="no iteration 9"):
        editor.execute("evolve.reject", {"run": run, "iteration": 9})

    assert editor.execute("evolve.reject", {"run": run, "iteration": 3})["decision"] == "rejected"
    assert editor.request("evolve/runs", {})["runs"][0]["can_restore"] is True
    assert editor.choose(buffer, "Restore")["decision"] is None
    assert editor.choose(buffer, "Apply best") == {"applied": True}
    assert is_evolved(buffer.text)
    assert editor.execute("evolve.restore", {"run": run})["decision"] == "applied"


@pytest.mark.evidence
def test_a_run_that_is_going_is_stopped_only_with_the_users_word(connect, project):
    editor = connect(project, script=[fenced(FAST), Say(fenced(FAST), after=threading.Event())])
    buffer = editor.open(project / "lib.py")
    run = editor.start(buffer, iterations=2)
    editor.event(run, "best")
    for answer in (None, {"title": "Cancel"}):
        editor.handlers[QUESTION] = lambda _, answer=answer: answer
        left = editor.choose(buffer, "Reject")
        assert (left["state"], left["decision"]) == ("running", None)

    mute = connect(project, capabilities=BARE)
    assert "Reject and stop evolving" in mute.titles(mute.open(project / "lib.py"))

    editor.handlers[QUESTION] = lambda _: {"title": "Stop and reject"}
    ended = editor.choose(buffer, "Reject")
    assert (ended["state"], ended["decision"]) == ("stopped", "rejected")
    editor.choose(buffer, "Restore")
    assert {"Apply best (score 0, with 1 assumption)", "Resume evolving"} <= {
        *editor.titles(buffer)
    }


@pytest.mark.evidence
def test_what_counts_as_applied_is_what_the_buffer_holds(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    best = editor.request("evolve/candidate", {"run": run})["modified"]
    assert editor.execute("evolve.apply", {"run": run, "iteration": 2}) == {"applied": True}
    applied = buffer.text

    for why, text, expected in [
        ("accepted", applied, 2),
        ("undone", FILE, None),
        ("redone", applied, 2),
        ("moved, with other line ends", f"# new\n{applied}".replace("\n", "\r\n"), 2),
        ("edited", applied.replace("return result", "return result  # done"), 2),
        ("undone and edited", FILE.replace("return result", "return list(result)"), None),
        ("rewritten by hand", FILE.replace(support.SLOW, support.FAST), None),
        ("deleted", "", None),
        ("pasted from the best", best, 3),
    ]:
        set_text(editor, buffer, text)
        [row] = editor.request("evolve/runs", {})["runs"]
        for one in (row, editor.execute("evolve.status"), editor.execute("evolve.stop", row)):
            assert one["applied_iteration"] == expected, why
            assert one["decision"] == (expected and "applied"), why
        description = describe(editor).read_text()
        said = [row["label"], description, path_in(editor.execute("evolve.report")).read_text()]
        said += [editor.hover(buffer, "unique")["contents"]["value"]] if text else []
        assert {"applied" in one for one in said} == {expected is not None}, why
        assert ("Counter" in description) == (expected != 2), why

    set_text(editor, buffer, FILE.replace("return result", "return list(result)"))
    assert "has changed" in editor.execute("evolve.apply", {"run": run})["reason"]
    set_text(editor, buffer, FILE)
    assert editor.execute("evolve.reject", {"run": run})["applied_iteration"] is None
    set_text(editor, buffer, applied)
    assert editor.execute("evolve.status")["applied_iteration"] == 2


def test_the_command_line_goes_by_the_saved_file(finished):
    project, _ = finished
    file = project / "lib.py"
    support.evolve(project, "apply")
    applied = file.read_text()
    file.write_text(FILE)
    assert support.evolve_json(project, "status", "--wait", 1)["decision"] is None
    for arguments in (["status"], ["report", "--markdown"]):
        assert "applied" not in support.evolve(project, *arguments).stdout
    support.evolve(project, "reject")
    file.write_text(applied)
    assert support.evolve_json(project, "status")["applied_iteration"] == 3
