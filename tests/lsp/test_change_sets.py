"""A change set of two files, previewed and applied through the language server."""

import pytest

from tests.lsp.editor import BARE, FULL
from tests.support import two_files
from tests.support.two_files import AFTER, BEFORE, OTHER, texts


@pytest.fixture
def project(tmp_path_factory, tmp_path):
    return two_files.copy_of_evolved(tmp_path_factory, tmp_path)


def apply(editor):
    return editor.execute("evolve.apply", {"run": editor.execute("evolve.status")["run"]})


def as_text(files):
    return [data.decode("latin-1") for data in files.values()]


def open_both(editor, project):
    return [
        editor.open(project / path, text)
        for path, text in zip(BEFORE, as_text(BEFORE), strict=True)
    ]


@pytest.mark.parametrize("capabilities", [FULL, BARE], ids=["versioned", "bare"])
def test_both_files_are_previewed_and_change_in_one_edit(connect, project, capabilities):
    editor = connect(project, capabilities=capabilities)
    buffers = open_both(editor, project)
    run = editor.execute("evolve.status")["run"]

    first = editor.request("evolve/candidate", {"run": run})
    shown = [first, *first["other_files"]]
    assert [file["uri"] for file in shown] == [buffer.uri for buffer in buffers]
    assert [file["original"] for file in shown] == as_text(BEFORE)
    assert [file["modified"] for file in shown] == as_text(AFTER)
    assert [file["line"] for file in shown] == [4, 5]
    editor.execute("evolve.showDiff", {"run": run})
    [diff] = project.glob(".evolve-output/*/candidates/*.diff")
    assert "+++ b/lib.py" in diff.read_text() and f"+++ b/{OTHER}" in diff.read_text()
    editor.execute("evolve.report", {"markdown": True})
    assert "len(set(items))" in (diff.parents[1] / "report.md").read_text()

    assert editor.choose(buffers[0], "Apply best") == {"applied": True}
    assert len(editor.all("workspace/applyEdit")) == 1
    assert [buffer.text for buffer in buffers] == as_text(AFTER)
    assert texts(project) == BEFORE
    assert editor.execute("evolve.status")["applied_iteration"] == 3

    for buffer, text in zip(buffers, as_text(BEFORE), strict=True):
        editor.report(buffer, [buffer.replace(0, len(buffer.text), text)])
    assert editor.execute("evolve.status")["decision"] is None
    assert any(title.startswith("Apply best") for title in editor.titles(buffers[0]))


def test_an_edit_that_only_one_buffer_took_is_taken_back(connect, project):
    editor = connect(project)
    buffers = open_both(editor, project)

    def only_the_first(params):
        buffer, _, edits = editor.all_edits_in(params)[0]
        editor.report(buffer, buffer.apply(edits))
        return {"applied": True}

    editor.handlers["workspace/applyEdit"] = only_the_first
    result = apply(editor)
    assert not result["applied"] and "lib.py is taken back" in result["reason"]
    assert [buffer.text for buffer in buffers] == as_text(BEFORE)
    assert editor.execute("evolve.status")["decision"] is None


def test_a_file_of_the_scope_that_does_not_change_is_neither_opened_nor_edited(connect, project):
    editor = connect(project)
    other = editor.open(project / OTHER, as_text(BEFORE)[1])
    chosen = {"run": editor.execute("evolve.status")["run"], "iteration": 2}
    shown = editor.request("evolve/candidate", chosen)
    assert (shown["path"], shown["other_files"]) == (OTHER, [])
    assert editor.execute("evolve.apply", chosen) == {"applied": True}
    assert other.text == as_text(AFTER)[1] and not editor.all("window/showDocument")
    assert editor.execute("evolve.status")["applied_iteration"] == 2


def test_files_are_changed_all_in_buffers_or_all_on_disk(connect, project):
    editor = connect(project, capabilities=BARE)
    buffer = editor.open(project / "lib.py")
    assert f"Open {OTHER} too" in apply(editor)["reason"]
    assert texts(project) == BEFORE and not editor.all("workspace/applyEdit")

    editor.notify("textDocument/didClose", {"textDocument": {"uri": buffer.uri}})
    assert apply(editor) == {"applied": True}
    assert texts(project) == AFTER
