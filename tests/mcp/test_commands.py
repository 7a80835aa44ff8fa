"""An agent that starts from a slow command, and has a change to several files judged."""

import asyncio
import os
import sys

import pytest

from tests.support import CHECK, FAST, SLOW, git, user_files, write
from tests.support.mcp_client import agent_in

SCRIPT = "from lib import unique\n\nprint(len(unique(list(range(7000)))))\n"
JOB = {"bench": "python slow.py", "test": "python check.py", "python": sys.executable}
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def root(tmp_path):
    files = {"lib.py": SLOW, "check.py": CHECK, "slow.py": SCRIPT, "tools/more.py": "X = 1\n"}
    root = write(tmp_path / "project", files)
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "First")
    return root


@pytest.mark.evidence
async def test_a_profile_names_a_target_and_a_wrong_change_to_it_gets_a_comment(root):
    async with agent_in(root) as agent:
        found = await agent.call("profile", **JOB | {"bench": f"TOKEN={KEY} python slow.py"})
        hottest = found["targets"][0]
        assert (hottest["target"], hottest["share"] > 0.5) == ("lib.py::unique", True)
        assert KEY not in found["command"]
        write(root, {"lib.py": FAST.replace("list(dict.fromkeys", "sorted(set"), "notes.csv": ""})
        git(root, "add", ".")
        checked = await agent.call("check", **JOB | {"bench": None}, against="HEAD", markdown=True)
    assert checked["verdict"] == "rejected"
    assert [one["target"] for one in checked["targets"]] == ["lib.py::unique"]
    assert checked["comment"].startswith("## evolve-lsp: rejected")
    assert "notes.csv changed, and is not code." in checked["not_judged"]


@pytest.mark.evidence
async def test_start_answers_during_a_long_profile_and_stop_ends_the_command(root, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    hanging = JOB | {"bench": f"sleep 300 > {pipe}"}
    async with agent_in(root, "--sandbox", "off") as agent:
        started = await agent.call("start", **hanging)
        run = started["run"]
        assert (started["state"], bool(started["profiling"])) == ("running", True)
        with await asyncio.to_thread(pipe.open) as held:
            assert run in await agent.refusal("start", **hanging)
            assert "its profile" in await agent.refusal("diff", run=run)
            assert (await agent.call("status"))["run"] == run
            assert (await agent.call("stop"))["state"] == "stopped"
            assert await asyncio.wait_for(asyncio.to_thread(held.read), 100) == ""


async def test_no_command_runs_past_the_limits_of_a_file_in_reach(root, tmp_path):
    mark = tmp_path / "ran"
    job = JOB | {"bench": f"touch {mark}", "test": f"touch {mark}"}
    wide = job | {"target": "lib.py::unique", "scope": "project"}
    async with agent_in(root, "--sandbox", "off", env={"ANTHROPIC_API_KEY": "unused"}) as agent:
        for limit in ('models = ["rules"]', "max-cost = 1", 'exclude = ["data.py"]'):
            write(root, {"tools/evolve.toml": limit})
            for arguments in (job, wide):
                assert "This may reach tools/" in await agent.refusal("start", **arguments)
        write(root, {"lib.py": FAST, "tools/more.py": "X = 2\n"})
        assert "This may reach tools/" in await agent.refusal("check", **job, against="HEAD")
        (root / "tools/evolve.toml").unlink()
        (root / "link.py").symlink_to(write(tmp_path, {"other.py": SLOW}) / "other.py")
        for tool, arguments in (("profile", job), ("start", job), ("start", wide)):
            assert "link.py leads outside" in await agent.refusal(tool, **arguments)
    assert not mark.exists()


@pytest.mark.evidence
async def test_a_late_failure_of_the_command_is_its_status(root):
    async with agent_in(root) as agent:
        started = await agent.call("start", **JOB | {"bench": f"sleep 3; echo {KEY}; exit 3"})
        failed = await agent.call("status", run=started["run"], wait=100)
    assert (failed["state"], "Make it pass" in failed["error"]) == ("failed", True)
    assert KEY not in str(failed)


@pytest.mark.evidence
@pytest.mark.slow
async def test_a_whole_command_is_made_faster_and_the_change_is_confirmed(root):
    before = user_files(root)
    async with agent_in(root) as agent:
        run = (await agent.call("start", **JOB, models=["rules"]))["run"]
        done = await agent.call("status", run=run, wait=250)
        assert (done["state"], done["command"]) == ("finished", JOB["bench"])
        assert done["steps"][0]["target"] == "lib.py::unique"
        assert done["best"]["speedup"]["low"] > 1.5
        assert user_files(root)["lib.py"] == before["lib.py"]
        assert (await agent.call("apply", run=run))["decision"] == "applied"
        checked = await agent.call("check", **JOB, against="HEAD")
    assert (checked["verdict"], checked["speedup"]["low"] > 1.5) == ("better", True)
