"""Starting from a slow command: its profile, the lenses that follow, and its run."""

import re

import pytest

from tests import support
from tests.lsp import slow_command
from tests.lsp.editor import BARE, Refused
from tests.lsp.slow_command import BENCH, COMMON, SETTINGS


@pytest.fixture
def project(tmp_path):
    return slow_command.make_project(tmp_path / "project")


def ending(editor, since=0):
    return editor.next("evolve/profile", lambda event: event["type"] != "started", since)


def lens_of(editor, buffer):
    [lens] = editor.lenses(buffer)
    return lens["range"]["start"]["line"], re.sub(r"\d+%", "N%", lens["command"]["title"])


def test_unsaved_text_is_profiled_and_its_lens_follows_goes_stale_and_evolves(connect, project):
    (project / "lib.py").write_text(support.FAST)
    editor = connect(project, options=SETTINGS)
    buffer = editor.open(project / "lib.py", support.SLOW)
    assert editor.execute("evolve.profile", {"bench": BENCH}) == {"command": BENCH}
    editor.type(buffer, "# typed meanwhile\n", before="def")
    profile = ending(editor)
    assert {one["name"] for one in profile["targets"]} == {"unique", "common"}
    assert editor.shown("bench.py takes") and not editor.all("window/showMessageRequest")
    assert "unique" in (project / ".evolve-output/profile.html").read_text()
    assert lens_of(editor, buffer) == (1, "N% of bench.py · Evolve")
    assert re.fullmatch(r"\d+% of bench.py", editor.hints(buffer)[0]["label"])

    # An edit of any slow function changes every share, also if its file is closed.
    stale = (1, "N% of bench.py before edits · Profile again")
    editor.type(buffer, "list()", replacing="[]")
    assert lens_of(editor, buffer) == stale
    editor.type(buffer, "[]", replacing="list()")
    (project / "pairs.py").write_text(COMMON.replace("[]", "list()"))
    assert lens_of(editor, buffer) == stale
    (project / "pairs.py").write_text(COMMON)

    command = editor.lenses(buffer)[0]["command"]
    run = editor.execute(command["command"], *command["arguments"])["run"]
    editor.next("window/logMessage", lambda line: f"Bench: {BENCH}" in line["message"])
    assert not any("%" in lens["command"]["title"] for lens in editor.lenses(buffer))
    editor.execute("evolve.stop", {"run": run})
    editor.execute("evolve.clearProfile")
    assert not any("%" in lens["command"]["title"] for lens in editor.lenses(buffer))


def test_a_repositorys_command_needs_consent_and_can_be_cancelled(connect, project):
    support.write(project, {"evolve.toml": 'bench = "sleep 600"\n'})
    editor = connect(project, options=SETTINGS)
    editor.handlers["window/showMessageRequest"] = lambda _: None
    editor.execute("evolve.startCommand")
    editor.shown("not agreed to")
    assert "`sleep 600`" in editor.all("window/showMessageRequest")[0]["message"]
    assert not editor.all("evolve/profile")

    editor.handlers["window/showMessageRequest"] = lambda params: params["actions"][0]
    editor.choose(editor.open(project / "lib.py"), "Profile sleep 600")
    running = editor.next("$/progress", lambda one: "Running" in one["value"].get("message", ""))
    with pytest.raises(Refused, match="is being profiled"):
        editor.execute("evolve.profile")
    editor.notify("window/workDoneProgress/cancel", {"token": running["token"]})
    assert ending(editor)["type"] == "stopped"

    since = len(editor.received)
    editor.execute("evolve.profile", {"bench": "python missing.py"})
    assert ending(editor, since)["type"] == "failed" and editor.shown("missing.py")


@pytest.mark.evidence
def test_an_editor_that_cannot_ask_makes_the_command_faster_by_an_action(connect, project):
    support.write(project, {"evolve.toml": f'bench = "{BENCH}"\n'})
    editor = connect(project, options=SETTINGS, capabilities=BARE)
    buffer = editor.open(project / "lib.py")
    with pytest.raises(Refused, match="which the action did not name"):
        editor.execute("evolve.startCommand", {"agreed": []})
    editor.choose(buffer, f"Make bench.py faster (runs `{BENCH}`)")
    run = ending(editor)["run"]
    step = editor.event(run, "step")
    assert (step["title"], step["target"]["name"]) == ("bench.py", "unique")
    assert editor.hints(buffer)[0]["label"].startswith("bench.py · Evolving 0/")
    assert editor.choose(buffer, "Stop evolving")["command"] == BENCH
    assert editor.choose(buffer, "Resume evolving") == {"run": run}
