"""The whole job in real headless Neovim, with only its built-in client."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests import support
from tests.lsp.conftest import FAST, FILE, SETTINGS, is_evolved
from tests.support.stand_in import StandIn, fenced

pytestmark = pytest.mark.editors

HERE = Path(__file__).parent
MANUAL = HERE.parents[1] / "docs/editors.md"
FAST_WITH_A_LAST_LINE = """\
def unique(items):
    result = list(dict.fromkeys(items))
    return result
    pass
"""


def drive(tmp_path, scenario, text, script):
    """Runs a scenario of `neovim.lua` under the manual's set-up, and returns the saved file."""
    nvim = os.environ.get("NVIM_BIN") or shutil.which("nvim")
    assert nvim, "Neovim 0.11 or newer is needed: put nvim on PATH, or name it in NVIM_BIN."
    settings = SETTINGS | {"iterations": len(script)}
    toml = f"test = {json.dumps(settings.pop('test'))}\n"
    project = support.make_project(tmp_path / "my project", {"lib.py": text, "evolve.toml": toml})
    setup = tmp_path / "init.lua"
    setup.write_text(re.search(r"```lua\n(vim.lsp.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    with StandIn(*script) as model:
        env = model.env | {
            "PATH": f"{Path(support.COMMAND).parent}{os.pathsep}{os.environ['PATH']}",
            "EVOLVE_SCENARIO": scenario,
            "EVOLVE_SETTINGS": json.dumps(settings),
            "EVOLVE_SETUP": str(setup),
        }
        done = subprocess.run(
            [nvim, "--headless", "--clean", "-n", "-c", f"luafile {HERE / 'neovim.lua'}"],
            cwd=project,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return (project / "lib.py").read_bytes().decode()


def test_start_type_preview_apply_and_undo(tmp_path):
    saved = drive(tmp_path, "whole_job", FILE, [fenced(support.BROKEN), fenced(FAST)])
    assert is_evolved(saved.removeprefix("# 😀\x0c typed during the run\n"))


def test_stop_resume_and_reject(tmp_path):
    assert drive(tmp_path, "stop_and_reject", FILE, [fenced(FAST)]) == FILE


def test_a_first_keystroke_that_crosses_the_edit_does_no_damage(tmp_path):
    saved = drive(tmp_path, "crossing", FILE, [fenced(FAST)])
    assert is_evolved(saved.removeprefix("# crossed\n"))


@pytest.mark.parametrize(
    ("variant", "fast"),
    [
        (lambda text: text.rstrip("\n"), support.FAST),
        (lambda text: "\ufeff" + text.replace("\n", "\r\n"), FAST_WITH_A_LAST_LINE),
        (lambda text: f"# pasted\r# text\n{text}\n\nLAST = 1\n", support.FAST),
    ],
    ids=["no final newline", "BOM, CRLF and a line after the last", "a stray CR"],
)
def test_the_edges_of_the_file_stay_as_they_were(tmp_path, variant, fast):
    assert drive(tmp_path, "apply", variant(support.SLOW), [fenced(fast)]) == variant(fast)
