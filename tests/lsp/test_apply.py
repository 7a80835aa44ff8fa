"""Deciding a run that the command line made, in editors that behave in every known way."""

import codecs

import pytest

from tests import support
from tests.lsp.conftest import FILE, is_evolved
from tests.lsp.editor import BARE, SILENCE, Refused

APPLY = "workspace/applyEdit"
ABOVE = "# typed above\n"


def decision(editor, run):
    return editor.execute("evolve.status", {"run": run})["decision"]


def refusal(editor, run, **more):
    answer = editor.execute("evolve.apply", {"run": run, **more})
    assert answer["applied"] is False
    shown = editor.messages()[-1]
    assert answer["reason"].startswith(shown.removesuffix(" The server's log has more."))
    assert "\n" not in shown
    return answer["reason"]


def undo(editor, buffer, text=FILE):
    editor.report(buffer, [buffer.replace(0, len(buffer.text), text)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_apply_keeps_every_other_byte(connect, finished, encoding):
    project, _ = finished
    editor = connect(project, encoding=encoding)
    buffer = editor.open(project / "lib.py")
    editor.type(buffer, "# 😀\x0c é\u2028 😀 end\n", before='"""Lists')
    editor.type(buffer, "😀 the ", before="end")
    editor.type(buffer, "\n#", before="the end")
    head = "# 😀\x0c é\u2028 😀 😀 \n#the end\n"
    assert editor.hints(buffer)[0]["position"] == buffer.at("\n    result = []")
    assert editor.choose(buffer, "Apply best") == {"applied": True}
    assert is_evolved(buffer.text.removeprefix(head))
    evolved = buffer.text

    variants = [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
        lambda text: "\ufeff" + text,
        lambda text: text + "\n\nhalf = typed(😀\n",
    ]
    for variant in variants:
        undo(editor, buffer, variant(head + FILE))
        assert editor.choose(buffer, "Apply best") == {"applied": True}
        assert buffer.text == variant(evolved)


def test_refusals_keep_the_candidate(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    editor.type(buffer, "list()", replacing="[]")
    assert editor.lenses(buffer)[0]["command"]["title"].endswith("(edited since)")
    assert "has changed" in refusal(editor, run)
    editor.type(buffer, "[]", replacing="list()")
    assert "discarded" in refusal(editor, run, iteration=1)
    assert (
        "list(items)"
        in editor.request("evolve/candidate", {"run": run, "iteration": 1})["modified"]
    )
    with pytest.raises(Refused, match="no iteration 9"):
        editor.execute("evolve.apply", {"run": run, "iteration": 9})
    assert (editor.all(APPLY), decision(editor, run)) == ([], None)

    assert editor.choose(buffer, "Reject")["decision"] == "rejected"
    assert editor.titles(buffer) == ["Restore rejected run", "Evolve this function"]
    assert (editor.lenses(buffer), editor.hints(buffer)) == ([], [])
    assert "rejected" in refusal(editor, run)
    assert buffer.text == FILE


@pytest.mark.evidence
def test_another_iteration_is_checked_first(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    check = editor.open(
        project / "check.py", f"{support.CHECK}assert '= []' in open('lib.py').read()\n"
    )
    assert "fails its full check" in refusal(editor, run, iteration=2)
    undo(editor, check, support.CHECK)
    editor.handlers["window/workDoneProgress/create"] = lambda _: editor.type(buffer, ABOVE, '"""')
    assert editor.execute("evolve.apply", {"run": run, "iteration": 2}) == {"applied": True}
    assert buffer.text == ABOVE + FILE.replace(support.SLOW, support.AS_SLOW)


def test_typing_that_crosses_the_edit_is_never_counted_as_applied(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")

    def types_first(params):
        editor.type(buffer, ABOVE, before='"""')
        return editor.apply_edit(params)

    def drops_it_and_says_applied(params):
        return types_first(params) | {"applied": True}

    def ignores_the_version(params):
        editor.type(buffer, ABOVE, before='"""')
        editor.report(buffer, buffer.apply(editor.edits_in(params)[2]))
        return {"applied": True}

    for handler, words in [
        (lambda _: {"applied": False, "failureReason": "read-only"}, "read-only"),
        (types_first, "is untouched"),
        (drops_it_and_says_applied, "is untouched"),
        (ignores_the_version, "wrong place"),
    ]:
        editor.handlers[APPLY] = handler
        assert words in refusal(editor, run)
        assert decision(editor, run) is None


def test_the_change_may_come_late_whole_or_with_later_typing(connect, finished):
    project, run = finished
    editor = connect(project, capabilities=BARE)
    buffer = editor.open(project / "lib.py")
    editor.handlers[APPLY] = lambda _: {"applied": True}
    command = {"command": "evolve.apply", "arguments": [{"run": run}]}
    asked = editor.ask("workspace/executeCommand", command)
    buffer.apply(editor.edits_in(editor.next(APPLY))[2])
    buffer.replace(0, 0, ABOVE)
    editor.report(buffer, [{"text": buffer.text}])
    assert editor.answer_to(asked) == {"applied": True}
    assert is_evolved(buffer.text.removeprefix(ABOVE))


def test_a_client_that_blocks_on_the_command_gets_its_answer(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    editor.handlers[APPLY] = lambda _: SILENCE
    assert editor.execute("evolve.apply", {"run": run})["pending"] is True
    assert "earlier edit" in refusal(editor, run)
    assert decision(editor, run) is None
    request = editor.wait(lambda one: one.get("method") == APPLY)
    editor.send(id=request["id"], result=editor.apply_edit(request["params"]))
    editor.shown("Applied iteration 3")
    assert decision(editor, run) == "applied"
    assert is_evolved(buffer.text)


def test_of_two_applies_at_once_one_counts(connect, finished):
    project, run = finished
    editor = connect(project, capabilities=BARE)
    buffer = editor.open(project / "lib.py")
    command = {"command": "evolve.apply", "arguments": [{"run": run}]}
    asked = [editor.ask("workspace/executeCommand", command) for _ in range(2)]
    assert sorted(editor.answer_to(one)["applied"] for one in asked) == [False, True]
    editor.shown("already applied")
    assert is_evolved(buffer.text)


def test_a_closed_file_is_opened_if_the_client_can(connect, finished):
    project, run = finished
    editor = connect(project)
    editor.handlers["window/showDocument"] = lambda _: (
        editor.open(project / "lib.py") and {"success": True}
    )
    assert editor.execute("evolve.apply", {"run": run}) == {"applied": True}
    [buffer] = editor.buffers.values()
    assert is_evolved(buffer.text)
    assert (project / "lib.py").read_text() == FILE


def test_otherwise_it_is_changed_on_disk_in_its_own_encoding(connect, finished):
    project, run = finished
    editor = connect(project, capabilities=BARE)
    for head in (codecs.BOM_UTF8, "# coding: latin-1\r\n# é\r\n".encode("latin-1")):
        support.write(project, {"lib.py": head + FILE.replace("\n", "\r\n").encode()})
        assert editor.execute("evolve.apply", {"run": run}) == {"applied": True}
        data = (project / "lib.py").read_bytes()
        assert data.startswith(head)
        assert data.count(b"\n") == data.count(b"\r\n")
        assert is_evolved(data.removeprefix(head).decode().replace("\r\n", "\n"))
    (project / "lib.py").unlink()
    assert "moved or deleted" in refusal(editor, run)


def test_lens_hint_and_hover_show_the_run_and_keep_foreign_text_inert(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    editor.type(buffer, ABOVE, before='"""')
    state, *decisions = lenses = editor.lenses(buffer)
    assert state["command"]["title"].startswith("Evolved: score 0, with 1 assumption, $")
    assert [one["command"]["command"] for one in decisions] == [
        "evolve.showDiff",
        "evolve.apply",
        "evolve.reject",
    ]
    assert all(lens["range"]["start"] == buffer.at("def unique") for lens in lenses)
    assert editor.hints(buffer)[0]["label"] == state["command"]["title"]
    editor.execute(state["command"]["command"], *state["command"]["arguments"])
    editor.shown("up from -435")

    _, _, fence, *evidence, closing = editor.hover(buffer, "unique")["contents"]["value"].split(
        "\n"
    )
    assert (fence, closing) == ("````text", "````")
    assert f"Run: {run}" in evidence[0]
    assert any(row.startswith("Strategy:") and "\x1b" not in row for row in evidence)
    assert editor.hover(buffer, "result.append") is None


def test_a_client_without_extras_is_told_where_things_are(connect, finished):
    project, run = finished
    editor = connect(project, capabilities={})
    buffer = editor.open(project / "lib.py")
    editor.choose(buffer, "Preview best")
    editor.shown("iteration_3.diff")
    assert editor.hover(buffer, "unique")["contents"]["kind"] == "plaintext"
    assert f"evolve-lsp apply {run}" in refusal(editor, run)
    assert not [one for one in editor.received if "id" in one and "method" in one]


def test_an_undone_result_can_be_rejected(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    editor.choose(buffer, "Apply best")
    with pytest.raises(Refused, match="already applied"):
        editor.execute("evolve.reject", {"run": run})
    undo(editor, buffer)
    assert editor.choose(buffer, "Reject")["decision"] == "rejected"


def test_a_built_in_that_was_given_another_meaning_is_a_conflict(connect, finished):
    project, run = finished
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    editor.type(buffer, "list = tuple\n", before="def unique")
    assert "the built-in list" in refusal(editor, run)


def test_a_plugin_can_list_runs_and_what_each_allows(connect, finished):
    project, run = finished
    editor = connect(project)

    def listed():
        [row] = editor.request("evolve/runs", {})["runs"]
        return row, [one["iteration"] for one in row["iterations"] if one["can_apply"]]

    row, appliable = listed()
    assert (row["run"], row["uri"], appliable) == (run, (project / "lib.py").as_uri(), [2, 3])
    assert [one["label"] for one in row["iterations"]] == [
        "discarded: behaviour",
        "kept: score -435",
        "best: score 0, with 1 assumption",
    ]
    best = editor.request("evolve/candidate", {"run": run})
    assert (best["is_best"], best["name"], best["can_reject"]) == (True, "unique", True)
    assert "return list(Counter" in best["modified"].split("\n")[best["line"]]

    buffer = editor.open(project / "lib.py")
    for needle, is_here in (("result.append", True), ("import os", False)):
        [row] = editor.request("evolve/runs", {"uri": buffer.uri, "position": buffer.at(needle)})[
            "runs"
        ]
        assert row["at_position"] is is_here
    editor.choose(buffer, "Apply best")
    row, appliable = listed()
    assert (row["label"], row["can_reject"], appliable) == ("Evolved and applied", False, [])
    undo(editor, buffer)
    assert listed()[1] == [2, 3]
    editor.choose(buffer, "Reject")
    row, appliable = listed()
    assert (row["label"], appliable) == ("Rejected", [])

    for markdown, name in ((False, "report.html"), (True, "report.md")):
        file = project / ".evolve-output" / run / name
        assert editor.execute("evolve.report", {"markdown": markdown}) == {"uri": file.as_uri()}
        assert "score 0" in file.read_text()


def test_a_buffer_that_was_read_in_the_wrong_encoding_must_not_be_saved(connect, finished):
    project, run = finished
    editor = connect(project)
    editor.open(project / "lib.py", f"# coding: latin-1\n# caf\ufffd\n{FILE}")
    with pytest.raises(Refused, match="reopen it with that encoding"):
        editor.execute("evolve.apply", {"run": run})
