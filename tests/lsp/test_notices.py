"""Errors and warnings in an editor's words."""

import pytest

from evolve_lsp.lsp.notices import notice_of
from evolve_lsp.syntax.outline import Outline

TARGETS = Outline("lib.py", b"def wait(\n    job,\n    timeout,\n):\n    return job\n").targets()


@pytest.mark.parametrize(
    ("text", "message", "settings"),
    [
        (
            "No pytest. Name another with `python`, or give `allow-untested`.",
            "No pytest. Name another with `evolve.python`, or give `evolve.allowUntested`.",
            ["evolve.python", "evolve.allowUntested"],
        ),
        (
            "It needs a key. Use `--model claude-cli` for a subscription.",
            "It needs a key. Use `evolve.models` set to `claude-cli` for a subscription.",
            ["evolve.models"],
        ),
        ("`python check.py` fails. Try `--lf`.", None, []),
        ("No call occurs in which `timeout` is negative.", None, []),
        ("`max-cost` in /a/evolve.toml is 'x', but must be a number.", None, []),
    ],
)
def test_only_settings_are_respelt(text, message, settings):
    notice = notice_of(text, "evolve.", TARGETS)
    assert notice.message == (message or text)
    assert notice.remedies() == {"settings": settings, "key": False, "log": False}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("The tests fail:\nE  set `python` and ANTHROPIC_API_KEY", "The tests fail."),
        ("It is busy. Watch it with `evolve-lsp status a.b`. Or wait.", "It is busy. Or wait."),
    ],
)
def test_output_and_shell_commands_are_left_for_the_log(text, message):
    notice = notice_of(text, "evolve.")
    assert (notice.message, notice.full_text) == (message, text)
    assert notice.remedies() == {"settings": [], "key": False, "log": True}
