"""A run from start to decision, in real VS Code."""

import re
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import support
from tests.editors.vscode.conftest import SCRIPTED, status
from tests.lsp import slow_command
from tests.lsp.conftest import FAST, FILE, is_evolved
from tests.support import gaps, two_files
from tests.support.stand_in import Say, StandIn, fenced

pytestmark = pytest.mark.editors

MARKUP = "Use $(zap) a [set](command:workbench.action.quit) **right** now"


def test_start_watch_type_preview_accept_and_undo(vscode, project):
    support.write(project, {"lib.py": FILE, "evolve.toml": 'test = "python check.py"\n'})
    settings = {name: value for name, value in SCRIPTED.items() if name != "evolve.test"}
    go_on = threading.Event()
    script = [fenced(support.BROKEN, MARKUP), Say(fenced(FAST, "Count them"), after=go_on)]
    window = vscode(project, settings | {"evolve.iterations": 2}, script)
    window.open("lib.py", line=8)
    window.show_runs()
    expect(window.view).to_contain_text("No runs yet")
    window.go_to(8)
    window.keys.press("End")
    expect(window.editor.locator("[class*=codicon-light], [class*=-lightbulb]")).to_be_visible()
    window.shot("welcome")

    window.lightbulb("Evolve this function")
    expect(window.dialog).to_contain_text("`python check.py`")
    window.shot("consent")
    assert not window.model.requests
    window.press(window.dialog, "Run")

    expect(window.toast("Evolving unique")).to_contain_text(re.compile(r"1/2.* \(\d+ s\)"))
    expect(window.lens("Evolving 1/2")).to_be_visible()
    expect(window.lens("Stop")).to_be_visible()
    expect(window.page.locator(".statusbar")).not_to_contain_text("Evolving")
    assert window.text() == FILE, "an inlay hint repeats the lens"
    window.shot("running")

    # A model's words stay words.
    discarded = window.row("1. discarded")
    expect(discarded).to_contain_text(MARKUP)
    discarded.hover()
    tooltip = window.page.locator(".monaco-hover", has_text="Iteration 1")
    expect(tooltip).to_contain_text(MARKUP)
    expect(tooltip.locator("a, strong, .codicon-zap")).to_have_count(0)
    window.shot("tooltip")

    discarded.click()
    expect(window.diff.locator(".editor.modified")).to_contain_text("return list(items)")
    expect(window.diff.locator(".marker-widget")).to_contain_text("The rewrite returns [0, 0].")
    expect(window.title_button("Next iteration")).to_be_visible()
    expect(window.title_button("Accept")).to_have_count(0)
    window.shot("discarded")
    window.command("View: Close Editor")

    window.go_to(1)
    window.keys.press("Control+Shift+Enter")  # After a word, Enter may take a suggestion.
    window.keys.type("# typed during the run")
    window.keys.press("Escape")
    typed = f"# typed during the run\n{FILE}"
    go_on.set()
    ending = window.toast("unique: score")
    expect(ending).to_have_count(1)
    expect(window.toast("Evolving unique")).to_have_count(0)
    window.shot("finished")

    window.press(ending, "Preview")
    expect(window.active_tab).to_contain_text("unique: iteration 2, best")
    expect(window.diff.locator(".editor.original")).to_contain_text("result.append(item)")
    expect(window.diff.locator(".editor.modified")).to_contain_text("list(Counter(items))")
    expect(window.title_button("Reject")).to_be_visible()
    window.title_button("Previous iteration").click()
    expect(window.active_tab).to_contain_text("iteration 1, discarded")
    expect(window.title_button("Reject")).to_have_count(0)
    window.shot("discarded-beside-a-best")
    window.title_button("Next iteration").click()
    expect(window.active_tab).to_contain_text("iteration 2")
    expect(window.diff.locator(".marker-widget")).to_contain_text("unhashable type")
    assert window.note_fits()
    window.shot("preview")

    window.title_button("Accept").click()
    expect(window.page.locator(".tab")).to_have_text(["lib.py"])
    window.until(lambda: is_evolved(window.text().removeprefix("# typed during the run\n")))
    expect(window.row("unique")).to_contain_text("applied")
    window.shot("accepted")
    assert (project / "lib.py").read_text() == FILE

    # No click first: the focus must be back in the file.
    window.keys.press("Control+z")
    window.until(lambda: window.text() == typed)
    expect(window.row("unique")).to_contain_text("not in this text")
    window.shot("undone")
    window.go_to(1)
    window.row_menu("unique", "Go to function")
    expect(window.page.locator(".statusbar")).to_contain_text("Ln 7,")
    window.lens("Apply best").click()
    window.until(lambda: "Counter" in window.text())


def test_a_block_in_a_file_of_any_kind_starts_the_server_and_a_readme_does_not(vscode, tmp_path):
    knobs = "[knobs]\n# EVOLVE-BLOCK-START\nsize = 1\n# EVOLVE-BLOCK-END\n"
    folder = support.write(tmp_path / "tuning", {"knobs.cfg": knobs, "README.md": "For\npeople.\n"})
    settings = {name: value for name, value in SCRIPTED.items() if name != "evolve.test"}
    settings |= {"evolve.eval": "cat knobs.cfg", "evolve.iterations": 1}
    window = vscode(folder, settings, [fenced("size = 5\n")])
    window.open("README.md", line=2)
    assert "Looking for the server" not in window.server.log()

    window.open("knobs.cfg", line=3)
    window.lightbulb("Evolve this block")
    window.press(window.toast("knobs.cfg: score 5"), "Preview")
    window.title_button("Accept").click()
    window.until(lambda: window.text() == knobs.replace("1", "5"))


def test_cancel_stop_resume_a_conflict_and_reject(vscode, project):
    go_on = threading.Event()
    script = [Say(fenced(support.FAST), after=go_on)]
    support.write(project, {"check.py": "print('out' + 'put of the tests')\nraise SystemExit(1)\n"})
    window = vscode(project, SCRIPTED | {"evolve.iterations": 1}, script)
    window.open("lib.py", line=3)
    window.context_menu("Evolve this function")
    failure = window.toast("Evolving unique failed")
    expect(failure).to_contain_text("Show log")
    window.show_runs()  # The editor loses the focus, and with it a refresh that was due.
    expect(window.lens("Evolving failed at 0/1")).to_be_visible()
    window.shot("failed")
    window.press(failure, "Show log")
    expect(window.page.locator(".output-view")).to_contain_text("output of the tests")
    window.shot("log")
    window.command("View: Toggle Panel Visibility")

    support.write(project, {"check.py": support.CHECK})
    window.row_action("unique", "Resume evolving")
    window.until(lambda: window.model.requests)
    window.press(window.toast("Evolving unique"), "Cancel")
    expect(window.lens("Resume evolving")).to_be_visible()
    assert status(project)["stop_reason"] == "user"
    window.shot("cancelled")

    window.lens("Resume evolving").click()
    expect(window.toast("Evolving unique")).to_be_visible()
    window.row_action("unique", "Stop evolving")
    expect(window.toast("Evolving unique")).to_have_count(0)
    expect(window.row("unique").first).to_contain_text("stopped")

    go_on.set()
    window.lens("Resume evolving").click()
    expect(window.lens("Evolved")).to_be_visible()
    window.go_to(2)
    window.keys.press("End")
    window.keys.type("  # mine")
    edited = support.SLOW.replace("[]", "[]  # mine")
    expect(window.lens("edited since")).to_be_visible()
    window.lens("Preview best").click()
    window.title_button("Accept").click()
    expect(window.toast("changed")).to_be_visible()
    expect(window.diff).to_be_visible()
    window.shot("conflict")

    window.title_button("Reject").click()
    expect(window.page.locator(".tab")).to_have_text(["lib.py"])
    expect(window.lens("Preview best")).to_have_count(0)
    assert window.text() == edited
    assert status(project)["decision"] == "rejected"
    window.shot("rejected")
    window.press(window.toast("Rejected the run"), "Undo")
    expect(window.lens("Preview best")).to_be_visible()
    window.row_action("unique", "Reject run")
    expect(window.row("unique").first).to_contain_text("Rejected")
    window.row_action("unique", "Restore rejected run")
    expect(window.lens("Preview best")).to_be_visible()
    assert status(project)["decision"] is None

    window.command("View: Revert and Close Editor")
    expect(window.page.locator(".tab")).to_have_count(0)
    (project / "lib.py").rename(project / "renamed.py")
    window.row_action("unique", "Apply best")
    expect(window.toast("lib.py was moved or deleted")).to_be_visible()


def test_a_goal_and_a_decision_in_mid_run(vscode, project):
    go_on, never = threading.Event(), threading.Event()
    fewer = support.SLOW.replace("in result", "in result[:1] and item not in set(result)")
    script = [fenced(fewer), Say(fenced(support.FAST), after=go_on), Say("None.", after=never)]
    window = vscode(project, SCRIPTED | {"evolve.test": "false"}, script)
    window.open("lib.py", line=7)
    window.command("Evolve: Evolve this function")
    expect(window.toast("outside any function")).to_be_visible()

    window.go_to(2)
    window.lightbulb("Evolve with a goal…")
    window.answer("1/3", "never mind")
    expect(window.prompt).to_contain_text("2/3")
    window.keys.press("Escape")
    expect(window.prompt).to_be_hidden()

    window.command("Evolve: Evolve with a goal…")
    expect(window.prompt).to_contain_text("1/3")
    window.shot("goal")
    window.answer("1/3", "compare fewer pairs")
    window.answer("2/3", "many")
    expect(window.prompt).to_contain_text("Give a whole number")
    window.answer("2/3", "7")
    window.answer("3/3", "python check.py")
    expect(window.lens("Evolving 1/7")).to_be_visible()
    assert "compare fewer pairs" in window.model.prompt(0)
    assert len(list(project.glob(".evolve-output/*/database"))) == 1

    window.show_runs()
    window.row("1. best").click()
    expect(window.active_tab).to_contain_text("iteration 1, best")
    go_on.set()
    expect(window.active_tab).to_contain_text("iteration 1, kept")
    expect(window.page.locator(".tab", has_text="iteration 1")).to_have_count(1)
    window.shot("overtaken")
    window.row_action("unique", "Reject run")
    expect(window.dialog).to_contain_text("still being evolved")
    window.shot("reject-question")
    window.press(window.dialog, "Cancel")
    assert (status(project)["state"], status(project)["decision"]) == ("running", None)
    window.row_action("2. best", "Apply this iteration")
    window.until(lambda: window.text() == support.FAST)
    expect(window.toast("Applied iteration 2")).to_be_visible()
    expect(window.toast("Evolving unique")).to_have_count(0)
    expect(
        window.page.locator(".notification-toast .monaco-button", has_text="Apply")
    ).to_have_count(0)
    window.keys.press("Control+s")
    window.until(lambda: status(project)["decision"] == "applied")
    assert status(project)["state"] == "stopped"


def test_two_files_are_previewed_accepted_and_undone_in_one_step(vscode, tmp_path):
    files = {path: text.replace(b"\xe4", b"ae") for path, text in two_files.BEFORE.items()}
    project = support.write(tmp_path.resolve() / "project", two_files.FILES | files)
    two_files.evolve(project, [two_files.both(two_files.FAST, two_files.FAST_COUNT)])
    window = vscode(project)
    window.open("lib.py", line=1)
    window.lens("Preview best (2 files)").click()
    expect(window.page.locator(".tab", has_text="iteration 1")).to_have_count(2)
    expect(window.active_tab).to_contain_text("lib.py (1/2): iteration 1")
    expect(window.diff.locator(".editor.modified")).to_contain_text("dict.fromkeys")
    window.title_button("Next file").click()
    expect(window.active_tab).to_contain_text("counts.py (2/2): iteration 1")
    expect(window.diff.locator(".editor.modified")).to_contain_text("len(set(items))")

    window.title_button("Accept").click()
    expect(window.page.locator(".tab", has_text="iteration 1")).to_have_count(0)
    window.until(lambda: window.text() == two_files.AFTER["lib.py"].decode())
    window.command("File: Save All Files")
    window.until(lambda: status(project)["decision"] == "applied")

    window.go_to(1)
    window.keys.press("Control+z")
    window.until(lambda: window.text() == files["lib.py"].decode())
    window.command("File: Save All Files")
    window.until(lambda: two_files.texts(project) == files)


def test_an_unconfirmed_leader_is_previewed_with_its_gap_and_accepted(vscode, project):
    gaps.evolve_to_unconfirmed(project)
    window = vscode(project)
    window.open("lib.py", line=1)
    window.lens("Preview unconfirmed iteration 1").click()
    expect(window.active_tab).to_contain_text("unconfirmed: score 0, with 1 assumption")
    for sentence in (gaps.GAP["next_step"], gaps.ASSUMPTION):
        expect(window.diff.locator(".marker-widget")).to_contain_text(sentence)
    window.shot("unconfirmed")
    window.title_button("Accept").click()
    expect(window.page.locator(".tab")).to_have_text(["lib.py"])
    window.until(lambda: window.text() == gaps.GAPPED)


def test_runs_from_the_command_line_outlast_a_restart_and_have_a_report(vscode, project):
    window = vscode(project)
    window.open("lib.py", line=1)
    window.show_runs()
    expect(window.view).to_contain_text("No runs yet")
    summary = "Keep <img src=x onerror=alert(1)> keys"
    with StandIn(fenced(support.AS_SLOW), fenced(support.FAST, summary)) as model:
        flags = [*support.FLAGS, "--model", "anthropic:haiku", "--iterations", 2, "--jobs", 1]
        support.evolve_json(project, "run", "lib.py::unique", *flags, env=model.env)
    expect(window.row("unique")).to_contain_text("Evolved")
    expect(window.lens("Preview best")).to_be_visible()

    window.reload()
    expect(window.row("2. best")).to_contain_text(summary)
    window.row_action("unique", "Preview best")
    expect(window.diff.locator(".editor.modified")).to_contain_text("dict.fromkeys")
    expect(window.title_button("Accept")).to_be_visible()

    window.row_action("unique", "Show report")
    page = window.page.frame_locator("iframe.webview").frame_locator("#active-frame")
    expect(page.locator("body")).to_contain_text(summary)
    expect(page.locator("img")).to_have_count(0)
    frame = window.page.frame_locator("iframe.webview").locator("#active-frame")
    assert "allow-scripts" not in frame.get_attribute("sandbox")
    window.shot("report")
    page.locator(".tree a.kept").click()
    expect(window.active_tab).to_contain_text("iteration 1, kept")

    # The open page follows the buffer.
    window.row_action("1. kept", "Apply this iteration")
    expect(window.active_tab).to_contain_text("lib.py")
    window.until(lambda: window.text() == support.AS_SLOW)
    report_tab = window.page.locator(".tab", has_text="Report: unique")
    report_tab.click()
    expect(page.locator("body")).to_contain_text("was applied")
    window.page.locator(".tab", has_text="lib.py").click()
    window.go_to(1)
    window.keys.press("Control+z")
    window.until(lambda: window.text() == support.SLOW)
    report_tab.click()
    expect(page.locator("body")).to_contain_text("Iteration 2, checked and scored afresh")
    expect(page.locator("body")).not_to_contain_text("applied")

    window.command("Evolve: Write pull-request description")
    expect(window.active_tab).to_contain_text("report.md")
    expect(window.editor).to_contain_text("`unique`: score 0")
    window.go_to(1)
    window.keys.type("Mine ")
    window.command("Evolve: Write pull-request description")
    expect(window.active_tab).to_contain_text("report-2.md")
    expect(window.editor).to_contain_text("What changed")
    window.shot("description-kept")
    window.page.locator(".tab", has_text="report.md").click()
    expect(window.editor).to_contain_text("Mine ##")
    window.keys.press("Control+s")
    [edited] = project.glob(".evolve-output/*/report.md")
    window.until(lambda: edited.read_text().startswith("Mine "))
    assert support.evolve_json(project, "report", "--markdown")["file"].endswith("report-2.md")
    assert edited.read_text().startswith("Mine ")


def test_a_command_is_profiled_and_made_faster_by_the_built_in_rules_alone(vscode, tmp_path):
    project = slow_command.make_project(tmp_path / "shop")
    settings = {"evolve.python": sys.executable, "evolve.test": "python check.py"}
    window = vscode(project, settings | {"evolve.iterations": 1}, key=False)
    window.command("Evolve: Profile a command…")
    window.answer("It runs in a copy", slow_command.BENCH)
    window.press(window.toast("bench.py takes"), "Show functions")
    window.answer("Profile of python bench.py", "unique")
    expect(window.lens("% of bench.py · Evolve")).to_be_visible()
    window.shot("hot-function")

    window.command("Evolve: Make this command faster…")
    expect(window.prompt).to_contain_text("It runs in a copy")
    window.keys.press("Enter")
    expect(window.toast("Evolving bench.py")).to_contain_text("on unique")
    ending = window.lens(re.compile("bench.py · (Evolved|Evolving failed)"))
    expect(ending).to_be_visible(timeout=240_000)
    assert "faster" in ending.inner_text()
    window.go_to(7)
    window.command("Evolve: Apply best")
    window.answer("Choose the run to apply", "bench.py")
    expect(window.lens("% of bench.py before edits · Profile again")).to_be_visible()
    window.keys.press("Control+s")
    evolved = Path(status(project)["best"]["file"]).read_text()
    window.until(lambda: (project / "lib.py").read_text() == evolved)
    assert not window.model.requests
