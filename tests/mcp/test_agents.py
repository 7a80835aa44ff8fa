"""The longer paths of an agent's work: real measurements, a client that goes away, the wheel."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from evolve_lsp.core.errors import RunFailed
from evolve_lsp.core.records import State
from evolve_lsp.mcp.health import handshake
from evolve_lsp.store.repository import RunRepository
from tests.support import (
    COMMAND,
    COMMANDS,
    FAST,
    FLAGS,
    REPOSITORY,
    SLOW,
    evolve,
    evolve_json,
    make_project,
    user_files,
    wait_until,
    write,
)
from tests.support.mcp_client import agent_in
from tests.support.stand_in import Say, StandIn, fenced

pytestmark = pytest.mark.evidence

JOB = {"target": "lib.py::unique", **COMMANDS}
ONE_REPLY = ["--model", "anthropic:haiku", "--iterations", "1"]


@pytest.fixture
def root(tmp_path):
    return make_project(tmp_path / "project")


async def test_an_agents_own_rewrite_is_measured_with_no_key(root):
    before, steps = user_files(root), []

    async def note(_progress, _total, message):
        steps.append(message)

    async with agent_in(root, mode="legacy") as agent:
        arguments = JOB | {"eval": None, "candidate": FAST}
        result = await agent.client.call_tool("check", arguments, progress_callback=note)
    verdict = result.structured_content
    assert (verdict["verdict"], verdict["speedup"]["low"] > 1) == ("better", True)
    assert verdict["inputs_compared"] > 100
    assert steps
    assert user_files(root) == before


async def test_a_run_outlives_the_client_and_the_next_one_takes_it_up(root):
    release = threading.Event()
    with StandIn(Say(fenced(FAST), after=release)) as api:
        async with agent_in(root, *ONE_REPLY, env=api.env) as agent:
            run = (await agent.call("start", **JOB))["run"]
        async with agent_in(root, *ONE_REPLY, env=api.env) as agent:
            assert (await agent.call("status"))["state"] == "running"
            assert run in await agent.refusal("start", **JOB)
            assert (await agent.call("stop"))["state"] == "stopped"
            release.set()
            assert (await agent.call("start", **JOB))["run"] == run
            assert (await agent.call("status", wait=200))["best"]["iteration"] == 1
            assert "dict.fromkeys" in (await agent.call("report"))["report"]
            write(root, {"lib.py": SLOW.replace("result", "kept")})
            assert "changed" in await agent.refusal("apply")


async def test_a_cancelled_check_ends_its_commands(root, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    async with agent_in(root, "--sandbox", "off") as agent:
        hanging = JOB | {"test": f"sleep 300 > {pipe}", "candidate": FAST}
        call = asyncio.create_task(agent.call("check", **hanging))
        with await asyncio.to_thread(pipe.open) as held:
            call.cancel()
            assert await asyncio.wait_for(asyncio.to_thread(held.read), 100) == ""
        assert "def unique" in (await agent.call("context", target=JOB["target"]))["context"]


def test_a_run_stops_if_its_caller_is_interrupted_before_hearing_of_it(root):
    argv = [COMMAND, "run", "lib.py::unique", "--detach", *FLAGS, "--test", "sleep 300"]
    repository = RunRepository(root / ".evolve-output")
    with subprocess.Popen(argv, cwd=root, stdin=subprocess.DEVNULL) as caller:
        wait_until(repository.records)
        caller.send_signal(signal.SIGINT)
    assert caller.returncode == 130
    wait_until(lambda: repository.newest().state is State.STOPPED)


BLOCK = f"# EVOLVE-BLOCK-START\n{SLOW}# EVOLVE-BLOCK-END\n"
TASK = {
    "task/initial.py": BLOCK,
    "task/config.json": '{"task_description": "Shorter", "num_generations": 7}',
    "task/evaluate.py": "import json, os, sys\n"
    'print(json.dumps({"combined_score": -os.path.getsize(sys.argv[2]), "correct": True}))',
}
SUITE = {
    "prompt.md": "Answer in any way.\n",
    "suite.toml": f"tasks = {[f'case{number}' for number in range(16)]}\nholdout = 0.5\n"
    'repeats = 1\ntrial = "test {task} && grep -q briefly {candidate}"',
}


@pytest.mark.parametrize(
    ("files", "target", "reply"),
    [
        pytest.param({}, ["lib.py::unique", *FLAGS], fenced(FAST), id="function"),
        pytest.param({"lib.py": BLOCK}, ["lib.py", *FLAGS], fenced(FAST), id="block"),
        pytest.param(TASK, ["task"], fenced(FAST), id="task"),
        pytest.param(
            SUITE,
            ["prompt.md", "--suite", "suite.toml"],
            "Summary: Shorter\n\n```markdown\nAnswer briefly.\n```\n",
            id="suite",
        ),
    ],
)
def test_any_target_can_be_detached(root, files, target, reply):
    write(root, files)
    with StandIn(reply) as api:
        started = evolve_json(root, "run", *target, *ONE_REPLY, "--detach", env=api.env)
        done = evolve_json(root, "status", started["run"], "--wait", 200)
    assert (done["state"], done["best"]["iteration"]) == ("finished", 1)


async def test_a_task_is_served_from_its_own_folder_whatever_tests_the_server_was_given(root):
    write(root, TASK | {"evolve.toml": ""})
    better = BLOCK.replace(SLOW, FAST)
    with StandIn(fenced(FAST)) as api:
        async with agent_in(root / "task", *ONE_REPLY, "--test", "false", env=api.env) as agent:
            assert (await agent.call("check", target=".", candidate=better))["verdict"] == "better"
            await agent.call("start", target=".")
            assert (await agent.call("status", wait=200))["best"]["iteration"] == 1
            await agent.call("apply")
    assert (root / "task/initial.py").read_text() == better


def test_a_detached_run_never_applies(root):
    done = evolve(root, "run", "lib.py::unique", "--detach", "--apply")
    assert (done.returncode, "Drop --apply" in done.stderr) == (2, True)


async def test_the_handshake_names_what_is_wrong(root, monkeypatch):
    assert (await handshake(root)).startswith("10 tools, protocol 20")
    write(root.parent, {"broken/mcp.py": "raise ImportError('half installed')"})
    monkeypatch.setenv("PYTHONPATH", str(root.parent / "broken"))
    with pytest.raises(RunFailed, match="half installed"):
        await handshake(root)


def test_the_wheel_installs_the_repositorys_skill(tmp_path):
    repository = REPOSITORY
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, repository]
    subprocess.run(build, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    install = [sys.executable, "-m", "evolve_lsp", "install-skill", "--agent", "codex"]
    subprocess.run(install, cwd=tmp_path / "site", check=True)
    skill = "skills/evolve-lsp/SKILL.md"
    assert (Path.home() / ".agents" / skill).read_bytes() == (repository / skill).read_bytes()
