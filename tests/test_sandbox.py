"""What a project's commands can reach, in the sandbox and without one."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.process import Limits
from evolve_lsp.evaluate.lab import LabOptions, open_lab
from evolve_lsp.evaluate.sandbox import SandboxOptions
from evolve_lsp.evaluate.toolchains import toolchain_for
from evolve_lsp.service import targets
from tests.support import FLAGS, evolve, make_project, write

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


def lab_in(root, **options):
    snapshot, path, name = targets.snapshot_for("lib.py::unique", root)
    target = targets.find_target(snapshot, path, name)
    options = LabOptions(root / "out", sandbox=SandboxOptions(**{"mode": "required", **options}))
    return open_lab(snapshot, target, toolchain_for(root, target, sys.executable), None, options)


async def output(lab, command):
    result = await lab.run(lab.candidate, command, Limits(30))
    return result.stdout.decode().strip() if result.ok else None


@pytest.fixture
def root(tmp_path):
    files = {".venv/pyvenv.cfg": "", ".venv/package.py": "kept"}
    return make_project(tmp_path.resolve() / "project", files)


@needs_bubblewrap
async def test_the_copy_stands_in_the_projects_place_and_the_rest_is_shut(root):
    write(Path.home(), {".ssh/id": "secret", ".netrc": "secret"})
    outside = write(root.parent, {"notes.txt": "mine"}) / "notes.txt"
    async with lab_in(root) as lab:
        lab.place(b"rewritten")
        assert lab.warning is None
        assert await output(lab, "cat lib.py") == "rewritten"
        assert await output(lab, "pwd -P") == str(root)
        assert await output(lab, "echo x > new && echo x > /tmp/new && echo ok") == "ok"
        assert await output(lab, "cat .venv/package.py") == "kept"
        assert await output(lab, "echo x > .venv/package.py") is None
        assert await output(lab, f"echo x > {outside}") is None
        assert "secret" not in await output(lab, "cat ~/.ssh/id ~/.netrc; true")
    assert (outside.read_text(), (root / "new").exists()) == ("mine", False)
    assert (root / ".venv/package.py").read_text() == "kept"


@needs_bubblewrap
@pytest.mark.parametrize("is_allowed", [False, True])
async def test_the_network_and_other_folders_are_open_only_when_allowed(root, is_allowed):
    shared = root.parent / "shared"
    shared.mkdir()
    options = {"allow_network": is_allowed, "writable": [str(shared)] * is_allowed}
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        async with lab_in(root, **options) as lab:
            assert (await output(lab, f'python -c "{connect}"') is not None) == is_allowed
            await output(lab, f"touch {shared}/file")
    assert (shared / "file").exists() == is_allowed


@needs_bubblewrap
async def test_git_history_can_be_read_in_the_sandbox(root):
    identity = "-c user.name=A -c user.email=a@example.com"
    setup = f"git init -q && git add lib.py && git {identity} commit -qm First"
    subprocess.run(setup, shell=True, cwd=root, check=True)  # noqa: ASYNC221
    async with lab_in(root) as lab:
        assert await output(lab, "git log --format=%s && git diff --stat") == "First"


@needs_bubblewrap
def test_a_baseline_that_fails_in_the_sandbox_names_the_settings(root):
    done = evolve(root, "run", "lib.py::unique", *FLAGS, "--test", "touch .venv/lock")
    assert done.returncode == 2
    assert all(f"`{name}`" in done.stderr for name in ("allow-network", "writable", "sandbox"))
    assert not (root / ".venv/lock").exists()


@pytest.mark.parametrize(
    ("program", "cause"), [(None, "not installed"), ("echo no namespaces; exit 1", "no namespaces")]
)
async def test_without_bubblewrap_the_plain_copy_is_named(root, monkeypatch, program, cause):
    tools = root.parent / "tools"
    tools.mkdir()
    (tools / "cat").symlink_to(shutil.which("cat"))
    if program:
        write(tools, {"bwrap": f"#!/bin/sh\n{program}\n"})
        (tools / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    async with lab_in(root, mode="auto") as lab:
        assert cause in lab.warning
        assert "no security sandbox" in lab.warning
        assert await output(lab, "cat .venv/package.py") == "kept"
        assert await output(lab, "pwd -P") != str(root)
    with pytest.raises(BadInput, match=f"required, but .*{cause}"):
        async with lab_in(root):
            pass
