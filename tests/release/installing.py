"""Builds the work tree, and installs it as a user would."""

import fcntl
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import REPOSITORY, write

CHECKOUT = REPOSITORY
VERSIONS = ("3.11", "3.12", "3.13", "3.14")
# Taken before a test gets its empty home, since pip, pyenv and micromamba keep their set-up there.
_DEVELOPER = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
_DEVELOPER.pop("PYTHONPATH", None)
LITTER = (
    ".evolve-output/run/best/lib.py",
    ".mypy_cache/3.11/cache.json",
    ".tools/nvim/bin/nvim",
    ".venv/pyvenv.cfg",
    "dist/evolve-lsp.vsix",
    "editors/vscode/node_modules/left-pad/index.js",
    "editors/vscode/out/extension.js",
    "evolve_lsp/__pycache__/__init__.cpython-311.pyc",
    "evolve_lsp/probes/node/node_modules/left-pad/index.js",
)
"""What a developer's checkout holds besides the project."""


def call(*argv, cwd=None, env=_DEVELOPER):
    done = subprocess.run(
        list(map(str, argv)), cwd=cwd, env=env, capture_output=True, text=True, timeout=1200
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def _locked(folder):
    """Tests run side by side, and share what is slow to make."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def once(folder, make):
    with _locked(folder):
        if not (done := Path(f"{folder}.done")).exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            done.touch()
    return folder


def find_python(version):
    """From PATH, else from conda-forge."""
    prefix = CHECKOUT / ".tools" / f"python{version}"
    with _locked(prefix):
        for program in (f"python{version}", prefix / "bin/python"):
            if found := _working(program, version):
                return found
        if not shutil.which("micromamba"):
            pytest.fail(f"Put python{version}, with its venv module, or micromamba on PATH.")
        shutil.rmtree(prefix, ignore_errors=True)
        create = ["micromamba", "create", "--yes", "--quiet", "--override-channels"]
        call(*create, "-c", "conda-forge", "-p", prefix, f"python={version}")
    return prefix / "bin/python"


def _working(program, version):
    """A version manager's shim is on PATH with or without a Python, and Debian's may lack pip."""
    code = "import ensurepip, sys; print('%d.%d' % sys.version_info[:2], sys.executable)"
    if not shutil.which(program):
        return None
    env = _DEVELOPER | {"PYENV_VERSION": version}
    done = subprocess.run([program, "-c", code], env=env, capture_output=True, text=True)
    found, _, executable = done.stdout.strip().partition(" ")
    return Path(executable) if found == version else None


def project_files(root):
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=root)
    return sorted(name for name in listed.split("\0") if (root / name).is_file())


def commit_work_tree(folder):
    """A repository with the checkout's files as they are now, and litter around them."""
    for name in project_files(CHECKOUT):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    env = _DEVELOPER | {"GIT_CONFIG_GLOBAL": os.devnull}
    for step in (["init"], ["add", "."], ["commit", "-m", "The work tree"]):
        call(*git, *step, cwd=folder, env=env)
    write(folder, dict.fromkeys(LITTER, "litter"))


def build(source, folder):
    """`wheel/` comes straight from the source, and `sdist/` holds an sdist and a wheel of that."""
    python = install(sys.executable, folder / "builder", "build", "hatchling")
    call(python, "-m", "build", "--no-isolation", "--wheel", "-o", folder / "wheel", source)
    call(python, "-m", "build", "--no-isolation", "-o", folder / "sdist", source)


def install(python, folder, *requirements):
    """Into a new environment. Returns its interpreter."""
    call(python, "-m", "venv", folder)
    call(folder / "bin/python", "-m", "pip", "install", "--no-compile", *requirements, cwd=folder)
    return folder / "bin/python"


def site_packages(environment):
    [found] = environment.glob("lib/*/site-packages")
    return found


def borrowing(python, folder, lender):
    """A new environment that sees another's packages."""
    call(python, "-m", "venv", "--without-pip", folder)
    (site_packages(folder) / "borrowed.pth").write_text(f"{site_packages(lender)}\n")
    return folder
