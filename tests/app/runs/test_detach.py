"""Runs in the background."""

import asyncio
import os
import signal
import subprocess
import threading

import pytest

from evolve_lsp.app import targets
from evolve_lsp.app.runs import launcher
from evolve_lsp.app.runs.request import RunRequest, Start
from evolve_lsp.core.errors import BadInput, RunFailed
from evolve_lsp.core.records import State
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.store.repository import RunRepository
from tests.support import COMMAND, COMMANDS, FAST, FLAGS, evolve, make_project, wait_until, write
from tests.support.stand_in import Say, StandIn, fenced

DETACH = ["run", "lib.py::unique", *FLAGS, "--detach"]


def request(root, **settings):
    snapshot, path, name = targets.snapshot_for("lib.py::unique", root)
    target = targets.find_target(snapshot, path, name)
    return RunRequest(snapshot, target, RawSettings(COMMANDS | settings), Start.USUAL)


def test_a_run_outlives_its_shell_and_holds_none_of_its_pipes(tmp_path):
    root = make_project(tmp_path, {"pickle.py": "raise SystemExit('not the real one')"})
    held, release = os.pipe(), threading.Event()
    with StandIn(Say(fenced(FAST), after=release)) as api:
        shell = subprocess.run(
            ["sh", "-c", '"$@"; kill -HUP 0', "sh", COMMAND, *DETACH, "--model", "anthropic:haiku"],
            cwd=root,
            env=os.environ | api.env,
            capture_output=True,
            text=True,
            start_new_session=True,
            pass_fds=held[1:],
            timeout=100,
        )
        os.close(held[1])
        with os.fdopen(held[0]) as pipe:
            assert (shell.returncode, pipe.read()) == (-signal.SIGHUP, "")
        repository = RunRepository(root / ".evolve-output")
        assert f"evolve-lsp status {repository.newest().id}" in shell.stdout
        wait_until(lambda: api.requests)
        assert repository.newest().state is State.RUNNING
        assert "you stopped it" in evolve(root, "stop").stdout
        release.set()


async def test_a_fault_in_the_set_up_reaches_the_caller(tmp_path):
    launched = await launcher.detach(request(make_project(tmp_path), test="echo amiss; false"), 200)
    assert (launched.record.state, launched.failure.exit_status) == (State.FAILED, 2)
    assert "amiss" in str(launched.failure)


async def test_what_keeps_a_run_from_opening_is_raised(tmp_path):
    with pytest.raises(BadInput, match="Set ANTHROPIC_API_KEY"):
        await launcher.detach(request(make_project(tmp_path), models=["anthropic:haiku"]), 200)
    assert not (tmp_path / ".evolve-output").exists()


async def test_a_run_stops_if_its_caller_leaves_before_releasing_it(tmp_path):
    waiting = asyncio.create_task(
        launcher.detach(request(make_project(tmp_path), test="sleep 300"), 200)
    )
    repository = RunRepository(tmp_path / ".evolve-output")
    await asyncio.to_thread(wait_until, repository.records)
    waiting.cancel()
    await asyncio.to_thread(wait_until, lambda: repository.newest().state is State.STOPPED)


async def test_a_worker_that_dies_as_it_starts_is_quoted(tmp_path, monkeypatch):
    broken = write(tmp_path / "broken", {"msgspec.py": "raise ImportError('half installed')"})
    monkeypatch.setenv("PYTHONPATH", str(broken))
    with pytest.raises(RunFailed, match="ended as it started: ImportError: half installed"):
        await launcher.detach(request(make_project(tmp_path / "project")))
