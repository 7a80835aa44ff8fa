"""Marked blocks and texts, through the server."""

import json
import sys

import pytest

from tests import support
from tests.lsp.editor import Refused
from tests.stand_in import fenced

START, END = "# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n"
SETTINGS = {"models": ["anthropic:haiku"], "iterations": 1, "jobs": 1, "python": sys.executable}
SKILL = "---\r\nname: refunds\r\n---\r\n\r\n# Refunds\r\n\r\nRefund within 30 days.\r\n"
DIAGNOSTICS = "textDocument/publishDiagnostics"


def evolve_and_apply(editor, buffer, title, needle):
    run = editor.choose(buffer, title, needle)["run"]
    finished = editor.event(run, "finished")
    assert finished["best"], finished
    assert editor.choose(buffer, "Apply best", needle) == {"applied": True}


def test_what_is_offered_where(connect, project):
    code = f"def outer():\n    a = 1\n    {START}    b = 2\n    {END}\n\nc = 3\n"
    texts = ["README.md", "notes.txt", "docs/prompt.md", "x/SKILL.md", "a.prompt", "y/policy.md"]
    support.write(project, dict.fromkeys(texts, "Words.\n") | {"a.py": code, "y/suite.toml": ""})
    editor = connect(project, options=SETTINGS)
    buffer = editor.open(project / "a.py")
    function, block = "Evolve this function", "Evolve this block"
    assert [editor.titles(buffer, at) for at in ("a = 1", "b = 2", "-START", "c = 3")] == [
        [function],
        [function, block],
        [block],
        [],
    ]
    buffers = {name: editor.open(project / name) for name in texts}

    def offered():
        found = {name: editor.titles(buffer, "Words") for name, buffer in buffers.items()}
        return [name for name, titles in found.items() if titles == ["Evolve this text"]]

    assert offered() == texts[3:]
    with pytest.raises(Refused, match=r'`suite = "y/suite\.toml"` in evolve\.toml'):
        editor.choose(buffers["y/policy.md"], "Evolve this text", "Words")
    with pytest.raises(Refused, match="has no marked block"):
        editor.start(buffers["notes.txt"], "Words", block=True)
    support.write(project, {"evolve.toml": 'suite = "y/suite.toml"'})
    assert offered() == ["notes.txt", *texts[3:]]

    for name in ("a.py", "policy.md", "Dockerfile"):
        since = len(editor.received)
        broken = editor.open(project / name, f"top\n{START}{START}inside\n{END}")
        [problem] = editor.next(DIAGNOSTICS, lambda one: one["diagnostics"], since)["diagnostics"]
        assert problem["range"]["start"]["line"] == 2
        assert editor.titles(broken, "inside") == []
        with pytest.raises(Refused, match=f"inside a block at {name}:3"):
            editor.start(broken, "inside")
        editor.type(broken, "", replacing=START)
        editor.next(DIAGNOSTICS, lambda one: not one["diagnostics"], since)
        assert editor.titles(broken, "inside") == [block]
    assert not (project / ".evolve-output").exists()


def test_the_block_round_a_tasks_function_starts_the_task(connect, tmp_path):
    seed = f"{START}def size():\n    return 1\n{END}"
    evaluator = (
        "import json, runpy, sys\nsize = runpy.run_path(sys.argv[2])['size']()\n"
        "print(json.dumps({'combined_score': size, 'correct': True, 'text_feedback': 'small'}))\n"
    )
    config = json.dumps({"task_description": "Make it large."})
    files = {"initial.py": seed, "evaluate.py": evaluator, "config.json": config}
    task = support.write(tmp_path.resolve() / "task", files)
    editor = connect(task, script=[fenced("def size():\n    return 5\n")], options=SETTINGS)
    buffer = editor.open(task / "initial.py", f"# Unsaved.\n{seed}")
    evolve_and_apply(editor, buffer, "Evolve this block", "return")
    assert buffer.text == f"# Unsaved.\n{seed}".replace("1", "5")
    assert "Make it large." in editor.model.prompt(0)
    assert "evaluate.py" in editor.all("window/showMessageRequest")[0]["message"]


def test_a_text_is_evolved_against_the_suite_of_the_settings(connect, project):
    trial = "grep -q '60 days' {candidate} && test -n {task}"
    tasks = json.dumps([f"case{number}" for number in range(12)])
    suite = f'tasks = {tasks}\ntrial = "{trial}"\nholdout = 0.5\nrepeats = 1\n'
    support.write(project, {"SKILL.md": SKILL, "suite.toml": suite})
    reply = "Summary: Longer\n\n# Refunds\n\nRefund within 60 days.\n\nLet me know if it helps."
    editor = connect(project, script=[reply], options=SETTINGS | {"suite": "suite.toml"})
    buffer = editor.open(project / "SKILL.md")
    evolve_and_apply(editor, buffer, "Evolve this text", "Refund within")
    assert buffer.text == SKILL.replace("30", "60")
    assert trial in editor.all("window/showMessageRequest")[0]["message"]
    assert "Suite: suite.toml" in editor.hover(buffer, "# Refunds")["contents"]["value"]
