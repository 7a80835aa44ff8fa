"""The plugin in real Neovim with the real server. The steps are in neovim_plugin/scenarios.lua."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests import support
from tests.lsp import slow_command
from tests.lsp.conftest import FAST, FILE, SETTINGS, is_evolved
from tests.support import gaps, two_files
from tests.support.stand_in import Refuse, Say, StandIn, fenced

pytestmark = pytest.mark.editors

HERE = Path(__file__).parent
PLUGIN = HERE.parents[1] / "editors/neovim"
PROGRAMS = Path(support.COMMAND).parent

GOAL = 'fewer  comparisons | let g:hit = 1 " 100% <cword> \\ é'
HOSTILE = "%{execute('let g:hit=1')} 100% <CR> | `x`"
MODELINE = "vim: set tabstop=13 :"
TWICE = "def twice(items):\n    return items + items\n"
SCORE_OF_TWICE = "import inspect, lib\nprint(int('*' in inspect.getsource(lib.twice)))\n"


@dataclass
class Gate:
    """Holds a reply back until the scenario releases it, or has ended."""

    file: Path

    def wait(self, seconds):
        support.wait_until(lambda: self.file.exists() or not self.file.parent.exists(), seconds)


@pytest.fixture
def gates(tmp_path):
    (folder := tmp_path / "gates").mkdir()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def play(gates):
    nvim = os.environ.get("NVIM_BIN") or shutil.which("nvim")
    assert nvim, "Neovim 0.11 or newer is needed: put nvim on PATH, or name it in NVIM_BIN."
    settings = {name: value for name, value in SETTINGS.items() if name != "test"}

    def play(scenario, project, env=None):
        scene = {
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "EVOLVE_PLUGIN": str(PLUGIN),
            "EVOLVE_ENVIRONMENT": str(PROGRAMS.parent),
            "EVOLVE_SETTINGS": json.dumps(settings | {"iterations": 2}),
            "EVOLVE_GATES": str(gates),
            "EVOLVE_GOAL": GOAL,
            "EVOLVE_HOSTILE": HOSTILE,
        }
        done = subprocess.run(
            [nvim, "--clean", "-l", HERE / "neovim_plugin/main.lua", scenario],
            cwd=project,
            env=os.environ | scene | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return play


@pytest.fixture
def project(tmp_path):
    """Its test command comes from the repository, so a first start asks for consent."""
    files = {"lib.py": FILE, "evolve.toml": 'test = "python check.py"\n'}
    return support.make_project(tmp_path.resolve() / "my %project #1", files)


@pytest.fixture
def held_model(gates):
    first = Say(fenced(support.BROKEN), after=Gate(gates / "first"))
    with StandIn(first, Say(fenced(FAST), after=Gate(gates / "second"))) as model:
        yield model


@pytest.fixture(scope="module")
def evolved_once(tmp_path_factory):
    return tmp_path_factory.mktemp("evolved").resolve() / "project"


@pytest.fixture
def evolved(evolved_once, tmp_path):
    """Runs from the command line. For `unique`, 1 fails, 2 has no code, 3 is kept, 4 is best."""
    if not evolved_once.exists():
        files = {
            "lib.py": f"{FILE}\n\n{TWICE}",
            "check.py": f"{support.CHECK}import lib\nassert lib.twice([1]) == [1, 1]\n",
            "twice.py": SCORE_OF_TWICE,
            "evolve.toml": "",
        }
        project = support.make_project(tmp_path.resolve() / "first", files)
        kept = fenced(support.AS_SLOW)
        best = fenced(FAST.replace("(items))", f"(items))  # {MODELINE}"), f"{HOSTILE} {MODELINE}")
        run_with(project, "unique", [fenced(support.BROKEN), "No idea.", kept, best])
        faster = fenced(TWICE.replace("+ items", "* 2"))
        run_with(project, "twice", [faster], "--eval", "python twice.py")
        project.rename(evolved_once)
    return shutil.copytree(evolved_once, tmp_path.resolve() / "my %project #1")


def run_with(project, name, script, *more):
    flags = [*support.FLAGS, "--model", "anthropic:haiku", "--iterations", len(script), "--jobs", 1]
    with StandIn(*script) as model:
        run = support.evolve_json(project, "run", f"lib.py::{name}", *flags, *more, env=model.env)
    assert run["best"]["iteration"] == len(script)


def decisions(project):
    names = [folder.name for folder in (project / ".evolve-output").glob("lib_*")]
    runs = [support.evolve_json(project, "status", name) for name in names]
    return {run["target"]["name"]: run["decision"] for run in runs}


def test_an_unconfirmed_leader_is_previewed_and_accepted(play, tmp_path_factory, tmp_path):
    project = gaps.copy_of_unconfirmed(tmp_path_factory, tmp_path)
    play("unconfirmed", project)
    assert (project / "lib.py").read_text() == gaps.GAPPED


def test_start_with_a_goal_follow_type_accept_and_undo(play, project, held_model):
    play("whole_job", project, held_model.env)
    saved = (project / "lib.py").read_text()
    assert is_evolved(saved.removeprefix("# typed during the run and after\n"))
    assert GOAL in held_model.prompt(0)


def test_a_block_in_a_file_of_any_type(play, project):
    knobs = "[knobs]\n# EVOLVE-BLOCK-START\nsize = 1\n# EVOLVE-BLOCK-END\n"
    (project / "evolve.toml").unlink()
    files = {"knobs.cfg": knobs, "README.md": "For people.\n"}
    support.write(project, files | {"pyproject.toml": '[tool.evolve]\neval = "cat knobs.cfg"\n'})
    settings = json.dumps({"models": SETTINGS["models"], "iterations": 1})
    with StandIn(fenced("size = 5\n")) as model:
        play("block_in_any_file", project, model.env | {"EVOLVE_SETTINGS": settings})
    assert (project / "knobs.cfg").read_text() == knobs.replace("1", "5")


def test_two_files_are_previewed_accepted_and_undone(play, tmp_path_factory, tmp_path):
    project = two_files.copy_of_evolved(tmp_path_factory, tmp_path)
    play("two_files", project)
    assert two_files.texts(project) == two_files.AFTER


def test_a_command_is_profiled_and_runs_start_from_it(play, tmp_path):
    settings = json.dumps(slow_command.SETTINGS | {"iterations": 2})
    play(
        "slow_command", slow_command.make_project(tmp_path / "shop"), {"EVOLVE_SETTINGS": settings}
    )


def test_stop_then_list_and_resume_after_a_restart(play, project, held_model):
    play("stop_and_restart", project, held_model.env)


def test_consent_can_be_declined_and_a_failure_is_told_logged_and_resumed(play, project):
    with StandIn(Refuse(401, "authentication_error")) as model:
        play("failure", project, model.env)


def test_step_through_the_preview_and_reject(play, evolved):
    play("preview", evolved)
    assert decisions(evolved) == {"unique": "rejected", "twice": None}


def test_a_command_takes_the_run_at_the_cursor_or_asks(play, evolved):
    play("choosing", evolved)
    assert decisions(evolved) == {"unique": "rejected", "twice": "applied"}


def test_a_missing_server_is_named_once_and_never_taken_from_the_workspace(play, evolved):
    mark = evolved / "it ran"
    for name in ("evolve-lsp", ".venv/bin/evolve-lsp"):
        support.write(evolved, {name: f"#!/bin/sh\n: > '{mark}'\n"})
        (evolved / name).chmod(0o755)
    play("missing_server", evolved)
    assert not mark.exists()


@pytest.mark.parametrize(
    "scenario",
    [
        "accept_in_a_closed_file",
        "accept_while_typing",
        "accept_after_an_edit_of_the_function",
        "hostile_text",
        "inlay_hints",
        "report_and_completion",
        "a_notifier_gets_whole_messages",
        "server_dies",
        "no_setup",
        "options",
        "help",
    ],
)
def test_on_earlier_runs_with_no_file_written(play, evolved, scenario):
    before = support.user_files(evolved)
    play(scenario, evolved)
    assert support.user_files(evolved) == before
