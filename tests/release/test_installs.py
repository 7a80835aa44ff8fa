"""From a wheel and from a git URL, on each Python, outside the checkout."""

import os
from pathlib import Path

import pytest

from evolve_lsp import __version__
from tests.release import jobs
from tests.release.installing import VERSIONS, call, find_python
from tests.support import COMMANDS, FAST, evolve, evolve_json, make_project, write
from tests.support.stand_in import StandIn, fenced

pytestmark = pytest.mark.release

IMPORT_ALL = """
import importlib, pkgutil, sys
import evolve_lsp

assert evolve_lsp.__file__.startswith(sys.prefix)
for module in pkgutil.walk_packages(evolve_lsp.__path__, "evolve_lsp."):
    try:
        importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        print(error.name.partition(".")[0])
"""


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.sampled
def test_it_does_its_main_job(tmp_path, installed, use, billing, version, origin):
    use(environment := installed(version, origin))
    project = billing(tmp_path / "billing", environment / "bin/python")
    assert evolve(project, "--version").stdout == f"evolve-lsp {__version__}\n"
    assert jobs.offered_in_an_editor(project)[0].startswith("Evolve this function")
    jobs.evolve_billing(project)
    page = Path(evolve_json(project, "report")["file"]).read_text()
    assert "due_reminders" in page and "<style" in page


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.sampled
def test_only_an_extra_is_missing_for_any_module(tmp_path, installed, version):
    python = installed(version, "wheel") / "bin/python"
    missing = call(python, "-c", IMPORT_ALL, cwd=tmp_path, env=os.environ).split()
    assert set(missing) <= {"dask", "distributed", "openai"}


def test_a_model_is_prompted_and_the_skill_is_installed(tmp_path, installed, use, source):
    use(installed(VERSIONS[-1], "wheel"))
    project = make_project(tmp_path)
    flags = ["--test", COMMANDS["test"], "--eval", COMMANDS["eval"], "--iterations", 1]
    with StandIn(fenced(FAST)) as model:
        run = evolve_json(
            project, "run", "lib.py::unique", *flags, "--model", "haiku", env=model.env
        )
    assert run["best"]["score"] == 0 and "def unique" in model.prompt(0)

    evolve_json(project, "install-skill", "--agent", "claude-code", "--scope", "project")
    skill = "skills/evolve-lsp/SKILL.md"
    assert (project / ".claude" / skill).read_bytes() == (source / skill).read_bytes()


def test_javascript_is_probed(tmp_path, installed, use):
    use(installed(VERSIONS[-1], "wheel"))
    module = "function total(items) {{\n  return {};\n}}\nmodule.exports = {{ total }};\n".format
    files = {
        "package.json": "{}",
        "lib.js": module("items.reduce((sum, item) => sum + item, 0)"),
        "wrong.js": module("items.reduce((sum, item) => sum + Math.abs(item), 0)"),
        "check.js": 'require("assert").equal(require("./lib.js").total([1, 2, 3]), 6);\n',
    }
    arguments = ["lib.js::total", "--candidate", "wrong.js", "--test", "node check.js"]
    result = evolve_json(write(tmp_path, files), "check", *arguments, status=1)
    assert result["reason"] == "behaviour" and result["counterexample"]


def test_a_project_whose_annotations_are_evaluated_late_is_probed(tmp_path):
    module = """from typing import TYPE_CHECKING, TypedDict
if TYPE_CHECKING:
    from collections.abc import Sequence
class Row(TypedDict):
    items: Sequence[int]
class Sums:
    def add(self, more: Sequence[int]): ...
    def total(self, items: Sequence[int], row: Row | None = None) -> int:
        return sum({})
""".format
    files = {
        "lib.py": module("items"),
        "wrong.py": module("map(abs, items)"),
        "check.py": "import lib\nassert lib.Sums().total([1, 2, 3]) == 6\n",
    }
    flags = [
        "--candidate",
        "wrong.py",
        "--test",
        "python check.py",
        "--python",
        find_python("3.14"),
    ]
    result = evolve_json(write(tmp_path, files), "check", "lib.py::Sums.total", *flags, status=1)
    assert result["reason"] == "behaviour" and result["counterexample"]
