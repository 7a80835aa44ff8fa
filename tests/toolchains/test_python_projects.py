"""Environments that the real managers made, and a real coverage plugin."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from evolve_lsp.core.errors import Reason
from tests.evaluate.checks.test_gate import PYTEST_FILE, discard_of, prepared
from tests.release.installing import install, once
from tests.support import BROKEN, CHECK, FAST, REPOSITORY, make_project, user_files

pytestmark = pytest.mark.toolchains

_PROJECT = '[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.9"\n'
_PYTHON = Path(sys.executable).resolve()
# The release, the project's settings, how its environment is made, and how that runs a program.
MANAGERS = {
    "uv": ("uv==0.14.0", "", "uv sync --offline", "uv run"),
    "poetry": (
        "poetry==2.5.4",
        "[tool.poetry]\npackage-mode = false",
        f"poetry env use {_PYTHON}",
        "poetry run",
    ),
    "pdm": (
        "pdm==2.29.4",
        "",
        f"pdm config venv.in_project false && pdm venv create -n e {_PYTHON} && pdm use --venv e",
        "pdm run",
    ),
    "hatch": (
        "hatch==1.18.2",
        "[tool.hatch.envs.default]\nskip-install = true",
        "hatch env create",
        "hatch run",
    ),
    "pipenv": ("pipenv==2027.0.0", "", f"pipenv --python {_PYTHON}", "pipenv run"),
    "tox": (
        "tox==4.71.1",
        '[tool.tox]\nenv_list = ["py"]\nno_package = true',
        "tox run --notest",
        "tox exec -qe py --",
    ),
}


def installed(*requirements):
    folder = (REPOSITORY / ".tools").resolve() / "+".join(requirements)
    return once(folder, lambda to: install(_PYTHON, to, *requirements))


@pytest.mark.parametrize(
    "name",
    [n if n == "poetry" else pytest.param(n, marks=pytest.mark.slow) for n in MANAGERS],
)
async def test_the_managers_environment_is_used(tmp_path, monkeypatch, name):
    release, settings, make, run = MANAGERS[name]
    (programs := tmp_path / "bin").mkdir()
    (programs / name).symlink_to(installed(release) / "bin" / name)
    monkeypatch.setenv("PATH", f"{programs}:{_PYTHON.parent}:{os.environ['PATH']}")
    files = {"pyproject.toml": _PROJECT + settings, "check.py": f"import only_here\n{CHECK}"}
    root = make_project(tmp_path / "w", files)
    await asyncio.to_thread(
        subprocess.run, f'{make} && {run} python -c "{_ADD}"', shell=True, cwd=root, check=True
    )
    before = user_files(root)
    for test in ["python check.py", *[f"{run} python check.py"] * (name != "tox")]:
        async with prepared(root, python=None, test=test) as evaluator:
            assert (await discard_of(evaluator, BROKEN)).reason is Reason.TESTS
            assert (await evaluator.evaluate(FAST.encode())).is_gain
    assert user_files(root) == before


_NOXFILE = """import nox

@nox.session
def tests(session):
    session.run("python", "add.py")
"""
_ADD = "import sysconfig; open(sysconfig.get_path('purelib') + '/only_here.py', 'x')"
_CONDA_FILE = "name: mine\nchannels: [conda-forge]\ndependencies: [python=3.12]\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "make"),
    [
        ({"noxfile.py": _NOXFILE}, "{nox} -s tests"),
        (
            {"environment.yml": _CONDA_FILE},
            "micromamba create -yq -f environment.yml && micromamba run -n mine python add.py",
        ),
    ],
    ids=["nox", "conda"],
)
async def test_an_environment_that_is_not_active_is_found(tmp_path, monkeypatch, files, make):
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "mamba"))
    checks = {"add.py": _ADD, "check.py": f"import only_here\n{CHECK}"}
    root = make_project(tmp_path / "w", files | checks)
    command = make.format(nox=installed("nox==2026.12.24") / "bin/nox")
    await asyncio.to_thread(subprocess.run, command, shell=True, cwd=root, check=True)
    async with prepared(root, python=None) as evaluator:
        assert (await discard_of(evaluator, BROKEN)).reason is Reason.TESTS
        assert (await evaluator.evaluate(FAST.encode())).is_gain


async def test_a_coverage_threshold_fails_no_right_rewrite(tmp_path):
    python = installed("pytest-cov==7.1.0") / "bin/python"
    settings = "[pytest]\naddopts = --cov=lib --cov-fail-under=100\nfilterwarnings = error\n"
    root = make_project(tmp_path, {"test_lib.py": PYTEST_FILE, "pytest.ini": settings})
    untested = FAST.replace(
        "    return", "    if items is None:\n        raise TypeError\n    return"
    )
    async with prepared(root, python=str(python), test=None) as evaluator:
        assert (await evaluator.evaluate(untested.encode())).is_gain
        assert (await discard_of(evaluator, BROKEN)).reason is Reason.TESTS
