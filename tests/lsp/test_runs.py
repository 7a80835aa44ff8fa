"""Runs started from an editor."""

import re
import signal
import threading
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from tests import support
from tests.lsp.conftest import FAST, FILE, SETTINGS, is_evolved
from tests.lsp.editor import BARE, PLUGIN, SILENCE, TIMEOUT, Refused
from tests.support.stand_in import Refuse, Say, fenced

# For runs that end before anything is proposed: a model's SDK is slow to import.
NO_MODEL = SETTINGS | {"models": ["rules"]}
DETECTED = {name: value for name, value in NO_MODEL.items() if name != "test"}
UNCONFINED = DETECTED | {"sandbox": "off"}
QUESTION = "window/showMessageRequest"


@pytest.fixture
def held():
    """Keeps a reply back until it is set."""
    yield (event := threading.Event())
    event.set()


def test_start_watch_preview_edit_and_apply(connect, project, held):
    script = [fenced(support.BROKEN), Say(fenced(FAST, "Count them"), after=held)]
    editor = connect(project, script=script, options=SETTINGS | {"iterations": 2})
    before, buffer = support.user_files(project), editor.open(project / "lib.py")
    assert editor.titles(buffer) == ["Evolve this function"]
    assert editor.lenses(buffer) == []

    run = editor.choose(buffer, "Evolve this function")["run"]
    assert editor.all("evolve/event") == []
    first = editor.event(run, "iteration")
    assert (first["outcome"], first["reason"]) == ("discarded", "behaviour")
    assert "+    return list(items)" in first["diff"]
    editor.next("window/logMessage", lambda log: "+    return list(items)" in log["message"])
    assert editor.titles(buffer) == ["Stop evolving"]
    assert editor.hints(buffer)[0]["label"].startswith("Evolving 1/2, $")
    with pytest.raises(Refused, match="still working") as refused:
        editor.start(buffer)
    assert "evolve-lsp" not in str(refused.value)
    assert refused.value.data["remedies"]["log"]
    waiting = re.compile(r"1/2, \$[\d.]+: Waiting for a rewrite \(\d+ s\)")
    editor.next("$/progress", lambda one: waiting.fullmatch(one["value"].get("message", "")))
    assert waiting.search(editor.hints(buffer)[0]["label"])

    editor.type(buffer, "# typed above\n", before='"""Lists')
    was = {"uri": buffer.uri, "name": "unique", "line": 6}
    assert editor.request("evolve/locate", was) == {"line": 7}
    with pytest.raises(Refused, match="renamed is no longer in lib"):
        editor.request("evolve/locate", was | {"name": "renamed"})
    held.set()
    result = editor.event(run, "finished")
    assert (result["state"], result["best"]["iteration"]) == ("finished", 2)
    kinds = [event["type"] for event in editor.all("evolve/event")]
    assert kinds == ["started", "baseline", "iteration", "iteration", "best", "finished"]
    [created] = editor.all("window/workDoneProgress/create")
    assert {one["token"] for one in editor.all("$/progress")} == {created["token"]}
    begin, *reports, end = [one["value"] for one in editor.all("$/progress")]
    assert (begin["kind"], begin["cancellable"], end["kind"]) == ("begin", True, "end")
    assert reports[-1]["message"].startswith("2/2, best score 0, with 1 assumption, $")
    editor.shown("unique: score 0, up from -435")
    editor.next("workspace/codeLens/refresh")
    editor.next("workspace/inlayHint/refresh")

    editor.choose(buffer, "Preview best (score 0, with 1 assumption)")
    [shown] = editor.all("window/showDocument")
    assert (
        "+    return list(Counter(items))" in Path(unquote(urlparse(shown["uri"]).path)).read_text()
    )
    assert editor.choose(buffer, "Apply best (score 0, with 1 assumption)") == {"applied": True}
    assert is_evolved(buffer.text.removeprefix("# typed above\n"))
    assert len(editor.all("workspace/applyEdit")) == 1
    assert editor.execute("evolve.status")["decision"] == "applied"
    assert editor.titles(buffer) == ["Evolve this function"]
    assert support.user_files(project) == before
    assert editor.all(QUESTION) == []


@pytest.mark.evidence
def test_stop_cancel_resume_after_a_restart_and_start_afresh(connect, project, held):
    script = [fenced(support.BROKEN), Say(fenced(FAST), after=held)]
    editor = connect(project, script=script)
    buffer = editor.open(project / "lib.py")
    run = editor.start(buffer, iterations=2)
    editor.event(run, "iteration")
    assert editor.choose(buffer, "Stop evolving")["state"] == "stopped"
    stopped = editor.event(run, "finished")
    assert stopped["stop_reason"] == "user"
    assert stopped["message"].startswith("unique: no result yet (stopped)")
    assert editor.titles(buffer) == ["Resume evolving", "Start afresh"]

    mark = len(editor.received)
    assert editor.choose(buffer, "Resume evolving") == {"run": run}
    token = editor.next("window/workDoneProgress/create", since=mark)["token"]
    editor.notify("window/workDoneProgress/cancel", {"token": token})
    assert editor.event(run, "finished", since=mark)["state"] == "stopped"

    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    titles = [lens["command"]["title"] for lens in editor.lenses(buffer)]
    assert titles[1:] == ["Resume evolving", "Start afresh"]
    [_, afresh] = editor.actions(buffer)
    assert editor.choose(buffer, "Resume evolving") == {"run": run}
    outcomes = [one["outcome"] for one in editor.event(run, "finished")["iterations"]]
    assert outcomes == ["discarded", "kept"]
    fresh = editor.execute("evolve.start", *afresh["command"]["arguments"])["run"]
    assert fresh != run
    assert editor.event(fresh, "started")["iterations"] == []


@pytest.mark.evidence
def test_two_runs_at_once_in_two_folders_and_an_apply_in_mid_run(connect, project, held):
    real = support.make_project(project.with_name("real"), {"lib.py": FILE})
    linked = project.with_name("é 100% #1")
    linked.symlink_to(real)
    script = [fenced(FAST), fenced(FAST), Say(fenced(FAST), after=held)]
    editor = connect(project, linked, script=script)
    both_asked = threading.Barrier(2, timeout=TIMEOUT)
    serve = editor.model.next_step

    def next_step(request):
        step = serve(request)
        if not step.after:
            both_asked.wait()
        return step

    editor.model.next_step = next_step
    buffers = [editor.open(folder / "lib.py") for folder in (project, linked)]
    runs = [editor.start(buffer, iterations=2) for buffer in buffers]
    for run in runs:
        editor.event(run, "best")
    titles = [
        "Stop evolving",
        "Preview best (score 0, with 1 assumption)",
        "Apply best (score 0, with 1 assumption)",
        "Reject",
    ]
    assert editor.titles(buffers[1]) == titles
    assert editor.choose(buffers[1], "Apply best") == {"applied": True}
    assert is_evolved(buffers[1].text)
    assert buffers[0].text == FILE
    first, second = (editor.execute("evolve.status", {"run": run}) for run in runs)
    assert (first["state"], second["state"], second["decision"]) == (
        "running",
        "stopped",
        "applied",
    )
    assert Path(second["folder"]).is_relative_to(real)


@pytest.mark.evidence
def test_unsaved_buffers_are_what_is_evolved_and_tested(connect, project):
    support.write(project, {"lib.py": "", "check.py": "raise SystemExit(1)\n"})
    editor = connect(project)
    buffer = editor.open(project / "lib.py", FILE)
    editor.open(project / "check.py", support.CHECK)
    run = editor.start(buffer)
    assert editor.event(run, "finished")["best"]
    versions = editor.request("evolve/candidate", {"run": run})
    assert versions["original"] == FILE
    assert is_evolved(versions["modified"])
    assert (project / "lib.py").read_text() == ""


def test_a_failed_run_shows_its_cause_once_and_as_text_and_logs_the_output(connect, project):
    support.write(project, {"check.py": "raise SystemExit('the ' + 'output')\n"})
    editor = connect(project, options=NO_MODEL | {"test": "python check.py '[a](command:evil)'"})
    buffer = editor.open(project / "lib.py")
    result = editor.event(editor.start(buffer), "finished")
    assert result["state"] == "failed"
    [message] = [one for one in editor.all("window/showMessage") if one["type"] == 1]
    assert "[a] (command:evil)" in message["message"]
    assert "\n" not in message["message"]
    editor.next("window/logMessage", lambda log: "the output" in log["message"])
    assert editor.titles(buffer) == ["Resume evolving", "Start afresh"]


def test_a_run_is_resumed_by_its_id_wherever_its_function_has_moved(connect, project):
    editor = connect(project, options=NO_MODEL | {"test": "false"}, capabilities=PLUGIN)
    buffer = editor.open(project / "lib.py")
    older = editor.event(editor.start(buffer), "finished")["run"]
    run = editor.start(buffer, fresh=True, goal="my goal")
    failed = editor.event(run, "finished")
    assert "evolve.test" in failed["remedies"]["settings"]
    rows = editor.request("evolve/runs", {})["runs"]
    assert [(row["run"], row["can_resume"]) for row in rows] == [(run, True), (older, False)]
    assert rows[0]["cause"] in failed["message"]
    with pytest.raises(Refused, match="has a later run"):
        editor.execute("evolve.resume", {"run": older})

    editor.type(buffer, "found = []", replacing="result = []")
    with pytest.raises(Refused, match="unique has changed since"):
        editor.execute("evolve.resume", {"run": run})
    editor.type(buffer, "result = []", replacing="found = []")
    editor.type(buffer, "# moved\n" * 9, before="import os")
    mark = len(editor.received)
    assert editor.execute("evolve.resume", {"run": run}) == {"run": run}
    assert editor.event(run, "started", since=mark)["goal"] == "my goal"


def test_a_bad_key_is_told_at_once_and_once_beside_a_best_of_the_rules(connect, project):
    options = SETTINGS | {"models": ["rules", "anthropic:haiku"], "iterations": 4, "jobs": 2}
    script = [Refuse(401, "authentication_error")]
    editor = connect(project, script=script, options=options, capabilities=PLUGIN)
    run = editor.start(editor.open(project / "lib.py"))
    ending = editor.event(run, "finished")
    assert (ending["state"], ending["is_error"]) == ("failed", False)
    assert ending["message"].startswith("unique: score 0")
    assert "key" not in ending["message"]
    [told] = [one for one in editor.all("evolve/notice") if "key" in one["message"]]
    assert told["remedies"]["key"]
    in_order = [one.get("params") for one in editor.received]
    assert in_order.index(told) < in_order.index(editor.event(run, "best"))

    editor.execute("evolve.status", {"run": run, "show": True})
    later = editor.all("evolve/notice")[-1]["message"]
    assert later.startswith(f"Evolving unique failed. {told['message']} The result so far: score 0")


def marking(project):
    """Makes the repository name a test command that leaves a mark, and fails."""
    mark = project.with_name("ran")
    command = f"touch {mark}; false"
    support.write(project, {"evolve.toml": f'test = "{command}"\n'})
    return mark, command


def test_a_command_of_the_repository_is_agreed_to_once(connect, project):
    mark, command = marking(project)
    editor = connect(project, options=UNCONFINED)
    buffer = editor.open(project / "lib.py")
    assert editor.titles(buffer) == ["Evolve this function"]

    editor.handlers[QUESTION] = lambda params: params["actions"][1]
    run = editor.start(buffer)
    assert editor.all(QUESTION) == []
    assert editor.event(run, "finished")["state"] == "stopped"
    assert command in editor.all(QUESTION)[0]["message"]
    assert not mark.exists()
    assert editor.lenses(buffer) == []
    assert editor.titles(buffer) == ["Evolve this function"]

    editor.handlers[QUESTION] = lambda params: params["actions"][0]
    for _ in range(2):
        editor.event(editor.start(buffer, fresh=True), "finished")
        assert len(editor.all(QUESTION)) == 2
    assert mark.exists()


def test_a_client_that_cannot_ask_has_the_command_in_the_title(connect, project):
    mark, command = marking(project)
    editor = connect(project, options=UNCONFINED, capabilities=BARE)
    buffer = editor.open(project / "lib.py")
    [action] = editor.actions(buffer)
    assert action["title"] == f"Evolve this function (runs `{command}`)"

    support.write(project, {"evolve.toml": 'test = "exit 7"\n'})
    with pytest.raises(Refused, match="`exit 7`, which the action did not name"):
        editor.execute(action["command"], *action["arguments"])
    editor.event(editor.start(buffer), "finished")
    editor.shown("runs `exit 7`")
    assert not mark.exists()

    marking(project)
    editor.event(editor.choose(buffer, f"Start afresh (runs `{command}`)")["run"], "finished")
    assert mark.exists()
    assert editor.titles(buffer) == ["Resume evolving", "Start afresh"]
    assert not [one for one in editor.received if "id" in one and "method" in one]


@pytest.mark.evidence
def test_settings_come_from_options_then_the_section_then_arguments(connect, project):
    marking(project)
    editor = connect(project, options=DETECTED | {"goal": "options"})
    editor.handlers[QUESTION] = lambda _: None
    buffer = editor.open(project / "lib.py")

    def goal(**arguments):
        return editor.event(editor.start(buffer, fresh=True, **arguments), "finished")["goal"]

    editor.section = {"goal": "", "test": None}
    assert goal() == "options"
    editor.section = {"goal": "section", "maxCost": 1}
    assert goal() == "section"
    assert goal(goal="argument", outputDir="elsewhere") == "argument"
    editor.handlers["workspace/configuration"] = lambda _: SILENCE
    editor.notify("workspace/didChangeConfiguration", {"settings": {"evolve": {"goal": "pushed"}}})
    assert goal() == "pushed"

    editor.handlers[QUESTION] = lambda _: SILENCE
    run = editor.start(buffer, outputDir="elsewhere")
    editor.execute("evolve.stop", {"run": run})
    editor.event(run, "finished")
    assert editor.actions(buffer)[0]["command"]["arguments"][0]["outputDir"].endswith("elsewhere")


@pytest.mark.parametrize("how", ["shutdown", "exit", "stdin", "signal"])
@pytest.mark.evidence
def test_leaving_in_mid_run_stops_it(connect, project, how):
    mark = project.with_name("pid")
    editor = connect(project, options=NO_MODEL | {"test": f"echo $$ > {mark}; sleep 600"})
    run = editor.start(editor.open(project / "lib.py"), sandbox="off")
    child = support.wait_until(lambda: mark.exists() and mark.read_text().strip())
    if how == "shutdown":
        assert editor.request("shutdown", None) is None
        with pytest.raises(Refused, match="shut down"):
            editor.execute("evolve.status")
    if how in ("shutdown", "exit"):
        editor.notify("exit", None)
    elif how == "stdin":
        editor.process.stdin.close()
    else:
        editor.process.send_signal(signal.SIGTERM)
    assert editor.process.wait(TIMEOUT) == (1 if how == "exit" else 0)
    assert editor.event(run, "finished")["state"] == "stopped"
    support.wait_until(lambda: not Path("/proc", child).exists())
