"""Marked blocks and texts, through the server."""

import sys

import pytest

from tests import support
from tests.lsp.editor import Refused

START, END = "# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n"
SETTINGS = {"models": ["anthropic:haiku"], "iterations": 1, "jobs": 1, "python": sys.executable}
DIAGNOSTICS = "textDocument/publishDiagnostics"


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
