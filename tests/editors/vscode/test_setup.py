"""Finding the server, keys, settings, folders and interpreters, in real VS Code."""

import json
import os
import shlex
import shutil
import signal
import sys
import threading
import zipfile

import pytest
from playwright.sync_api import expect

from tests import support
from tests.editors.vscode import code_server
from tests.editors.vscode.conftest import SCRIPTED, status, workspace_settings
from tests.support.stand_in import KEY, Say, fenced

pytestmark = pytest.mark.editors

WITHOUT_PYTHON = {name: value for name, value in SCRIPTED.items() if name != "evolve.python"}
PYTHON_EXTENSION = {
    "package.json": json.dumps(
        {
            "publisher": "ms-python",
            "name": "python",
            "version": "1.0.0",
            "engines": {"vscode": "^1.91.0"},
            "main": "main.js",
            "activationEvents": [],
        }
    ),
    "main.js": """exports.activate = () => ({
        environments: {
            getActiveEnvironmentPath: (folder) => ({ path: `${folder.fsPath}/chosen` }),
        },
    });""",
}
"""Stands in for the Python extension, which only a marketplace has. It selects a folder."""


def wrapper(file, program, first=""):
    """A script that runs the line `first`, and then becomes `program`."""
    script = f'#!/bin/sh\n{first}\nexec {shlex.quote(program)} "$@"\n'
    support.write(file.parent, {file.name: script})
    file.chmod(0o755)
    return file


def test_a_missing_server_names_the_remedy_and_is_found_on_a_retry(vscode, project, tmp_path):
    # A repository has no say in which program is started.
    workspace_settings(project, {"evolve.serverPath": support.COMMAND})
    selected = {"python.defaultInterpreterPath": "${workspaceFolder}/env/bin/python"}
    window = vscode(project, selected, server_on_path=False)
    window.open("lib.py", line=2)
    missing = window.toast("server was not found")
    expect(missing).to_contain_text("pipx install .")
    window.show_runs()
    expect(window.view).to_contain_text("pipx install .")
    window.shot("missing-server")

    on_path = wrapper(tmp_path / "bin/evolve-lsp", support.COMMAND)
    wrapper(project / ".venv/bin/evolve-lsp", support.COMMAND)
    wrapper(project / "env/bin/python", sys.executable)
    in_workspace = wrapper(project / "env/bin/evolve-lsp", support.COMMAND)
    window.press(missing, "Retry")
    expect(window.view).to_contain_text("No runs yet")
    expect(missing).to_have_count(0)
    window.until(lambda: f"(workspace environment): {in_workspace}: found" in window.server.log())

    window.server.configure({"evolve.serverPath": str(tmp_path / "typo")})
    expect(window.toast("which is not a program")).to_contain_text("typo")
    window.server.configure({"evolve.serverPath": shutil.which("false")})
    expect(window.toast("did not start")).to_be_visible()
    expect(window.view).to_contain_text("is not running")
    expect(window.toast("which is not a program")).to_have_count(0)
    window.shot("broken-server")
    window.server.configure({"evolve.serverPath": "evolve-lsp"})
    expect(window.view).to_contain_text("No runs yet")
    expect(window.toast("did not start")).to_have_count(0)
    window.until(lambda: f"(setting): {on_path}: found" in window.server.log())


def test_a_run_is_resumed_after_its_server_was_killed(vscode, project, tmp_path):
    pid = tmp_path / "pid"
    program = wrapper(tmp_path / "server", support.COMMAND, f"echo $$ >{shlex.quote(str(pid))}")
    go_on = threading.Event()
    settings = SCRIPTED | {"evolve.serverPath": str(program), "evolve.iterations": 1}
    window = vscode(project, settings, [Say(fenced(support.FAST), after=go_on)])
    window.open("lib.py", line=2)
    window.command("Evolve: Evolve this function")
    window.until(lambda: window.model.requests)
    expect(window.toast("Evolving unique")).to_be_visible()

    os.kill(int(pid.read_text()), signal.SIGKILL)
    expect(window.toast("Evolving unique")).to_have_count(0)
    window.press(window.toast("stopped unexpectedly"), "Restart")
    expect(window.lens("interrupted")).to_be_visible()
    go_on.set()
    window.command("Evolve: Resume evolving")
    window.press(window.toast("unique: score"), "Apply")
    window.until(lambda: window.text() == support.FAST)


def test_a_stored_key_reaches_the_model_and_a_restart_waits_for_the_run(vscode, project):
    go_on = threading.Event()
    script = [Say(fenced(support.FAST), after=go_on)]
    settings = SCRIPTED | {"evolve.iterations": 1, "evolve.trace.server": "verbose"}
    window = vscode(project, settings, script, key=False)
    window.open("lib.py", line=2)
    window.command("Evolve: Set API key…")
    window.answer("Whose key?", "Anthropic")
    expect(window.prompt.locator("input")).to_have_attribute("type", "password")
    window.answer("Anthropic API key", KEY)
    expect(window.toast("key is stored")).to_be_visible()
    window.command("Evolve: Evolve this function")
    window.until(lambda: window.model.requests)

    window.command("Evolve: Clear API key")
    expect(window.toast("will restart when its runs have ended")).to_be_visible()
    window.shot("restart-waits")
    go_on.set()
    # The stand-in answers only to the key, and only a server that lived on can take the answer.
    expect(window.toast("unique: score")).to_be_visible()
    assert status(project)["state"] == "finished"

    window.command("Notifications: Clear All Notifications")
    window.command("Evolve: Evolve this function")
    expect(window.toast("ANTHROPIC_API_KEY")).to_contain_text("Set API key…")
    expect(window.lens("Preview best")).to_be_visible()
    window.shot("no-key")
    window.press(window.toast("`evolve.models`"), "Open settings")
    expect(window.page.locator(".settings-editor .setting-item-label")).to_have_text(["Models"])
    assert KEY not in window.server.all_logs()


def test_each_folder_has_its_own_settings_and_cannot_loosen_the_users(vscode, tmp_path):
    first = support.make_project(tmp_path / "first", {"evolve.toml": "iterations = 1\n"})
    second = support.make_project(tmp_path / "second")
    (second / "lib.py").rename(second / "other.py")
    support.write(second, {"lib.py": "from other import unique\n"})
    theirs = {"evolve.goal": "the second goal", "evolve.iterations": 2, "evolve.maxCost": 50}
    workspace_settings(second, theirs | {"evolve.test": "python check.py second"})
    # Reached through a link, which the server resolves and the editor does not.
    (tmp_path / "linked").symlink_to(second)
    folders = {"folders": [{"path": "first"}, {"path": "linked"}]}
    support.write(tmp_path, {"both.code-workspace": json.dumps(folders)})
    window = vscode(tmp_path / "both.code-workspace", SCRIPTED | {"evolve.maxCost": 2})

    window.open("linked", "other.py", line=2)
    window.command("Evolve: Evolve this function")
    expect(window.dialog).to_contain_text("python check.py second")
    window.press(window.dialog, "Run")
    expect(window.lens("Evolved")).to_be_visible()
    run = status(second)
    assert (run["goal"], len(run["iterations"])) == ("the second goal", 2)
    assert any("`max-cost`" in one and "ignored" in one for one in run["warnings"])
    window.lens("Apply best").click()
    window.until(lambda: window.text() == support.FAST)
    expect(window.page.locator(".tab")).to_have_text(["other.py"])

    window.page.locator(".explorer-folders-view .monaco-list-row", has_text="linked").click()
    window.open("first", "lib.py", line=2)
    window.command("Evolve: Evolve this function")
    expect(window.lens("Evolved")).to_be_visible()
    run = status(first)
    # One iteration, as evolve.toml says: the editor's default of ten was not sent.
    assert (run["goal"], len(run["iterations"])) == ("optimize code efficiency", 1)
    assert not any("setting" in one for one in run["warnings"])
    window.show_runs()
    expect(window.row("unique")).to_have_count(2)
    window.go_to(7)
    window.command("Evolve: Show report")
    expect(window.prompt).to_contain_text("first/lib.py")
    expect(window.prompt).to_contain_text("linked/other.py")
    window.shot("multi-root")

    # Inside a function, there is no need to ask.
    window.keys.press("Escape")
    window.go_to(2)
    window.command("Evolve: Preview best")
    expect(window.title_button("Accept")).to_be_visible()


def test_the_selected_interpreter_is_proposed_and_declined(vscode, project, installed, tmp_path):
    wrapper(project / "chosen/bin/python", sys.executable)
    extensions = shutil.copytree(installed, tmp_path / "extensions")
    with zipfile.ZipFile(tmp_path / "python.vsix", "w") as vsix:
        for name, text in PYTHON_EXTENSION.items():
            vsix.writestr(f"extension/{name}", text)
    code_server.install(tmp_path / "python.vsix", extensions)
    settings = WITHOUT_PYTHON | {"python.defaultInterpreterPath": sys.executable}
    window = vscode(project, settings, extensions=extensions)
    window.open("lib.py", line=2)
    window.command("Evolve: Evolve this function")
    expect(window.dialog).to_contain_text("chosen/bin/python")

    window.press(window.dialog, "Cancel")
    expect(window.toast("not agreed to")).to_be_visible()
    expect(window.toast("Evolving unique")).to_have_count(0)
    expect(window.lens("Evolving")).to_have_count(0)
    window.shot("declined")
    assert not window.model.requests
