"""The MCP server, through the official client."""

import asyncio
import os
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from mcp import Client, MCPError

from evolve_lsp.app.present import results
from evolve_lsp.app.runs.request import RunRequest, Start
from evolve_lsp.app.runs.run import Run
from evolve_lsp.core.errors import BadInput
from evolve_lsp.mcp import truncation
from evolve_lsp.mcp.root import ServerRoot
from evolve_lsp.mcp.server import build_server
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.store.repository import RunRepository
from tests.support import BROKEN, COMMANDS, FAST, SLOW, make_project, user_files, write
from tests.support.mcp_client import Agent, agent_in
from tests.support.stand_in import Say, StandIn, fenced

JOB = {"target": "lib.py::unique", **COMMANDS}


@pytest.fixture
def root(tmp_path):
    write(
        tmp_path / "outside", {"lib.py": SLOW, "helper.py": "def helper():\n    return 'hidden'\n"}
    )
    root = make_project(tmp_path / "project", {"evolve.toml": ""})
    (root / "link.py").symlink_to("../outside/lib.py")
    (root / "linked").symlink_to("../outside")
    return root


def in_process(folder, **settings):
    return Client(build_server(ServerRoot(folder, settings)))


async def stopped_run(root, **settings):
    snapshot, target = ServerRoot(root, settings).target("lib.py::unique")
    run = Run(RunRequest(snapshot, target, RawSettings(settings), Start.FRESH).plan(), Start.FRESH)
    run.stop()
    return await run.execute(lambda event: None)


@pytest.mark.evidence
async def test_an_agent_drives_a_whole_run_and_a_check(root):
    before, release = user_files(root), threading.Event()
    with StandIn(Say(fenced(FAST), after=release)) as api:
        async with agent_in(root, env=api.env) as agent:
            started = await agent.call("start", **JOB, models=["anthropic:haiku"], iterations=1)
            run = started["run"]
            assert (started["state"], started["best"]) == ("running", None)
            waiting = asyncio.create_task(agent.call("status", run=run, wait=200))

            checked = await agent.call("check", **JOB, candidate=BROKEN)
            assert (checked["verdict"], checked["reason"]) == ("rejected", "behaviour")
            assert "unique(" in checked["counterexample"]
            assert "no confirmed gain" in await agent.refusal("apply", run=run)
            assert not waiting.done()

            release.set()
            done = await waiting
            assert (done["state"], done["best"]["score"]) == ("finished", 0)
            assert done == results.run_json(RunRepository(root / ".evolve-output").get(run))
            assert "+    return list(dict.fromkeys(items))" in (await agent.call("diff"))["diff"]
            assert user_files(root) == before
            assert (await agent.call("apply", run=run))["decision"] == "applied"
    assert user_files(root) == before | {"lib.py": FAST.encode()}


async def test_every_tool_and_argument_is_described(root):
    async with in_process(root) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        with pytest.raises(MCPError, match="There are: profile, context, check"):
            await client.call_tool("evolve", {})
    assert tools.keys() >= {"start", "status", "stop", "diff", "apply", "context", "check"}
    for tool in tools.values():
        assert tool.description
        assert all(one["description"] for one in tool.input_schema["properties"].values())
    assert [name for name in tools if tools[name].annotations.destructive_hint] == ["apply"]
    properties = tools["start"].input_schema["properties"]
    assert (properties["iterations"]["type"], properties["models"]["type"]) == ("integer", "array")
    assert not properties.keys() & {"allow_network", "writable", "pass_env", "scheduler"}


OUTSIDE, USERS = "outside the workspace", "only the user may allow"
REFUSALS = [
    ("context", {"target": "../outside/lib.py::unique"}, OUTSIDE),
    ("context", {"target": "link.py:1"}, OUTSIDE),
    ("context", {"target": "linked/lib.py::unique"}, OUTSIDE),
    ("context", {"target": "linked/../outside/lib.py::unique"}, OUTSIDE),
    ("context", {"target": "../outside/absent.py::unique"}, OUTSIDE),
    ("context", {"target": "~/lib.py::unique"}, OUTSIDE),
    ("start", {"target": "linked"}, OUTSIDE),
    ("start", JOB | {"workload": "link.py"}, OUTSIDE),
    ("start", JOB | {"suite": "../outside/lib.py"}, OUTSIDE),
    ("check", JOB | {"candidate_file": "link.py"}, OUTSIDE),
    ("check", JOB | {"candidate": "../outside/lib.py"}, OUTSIDE),
    ("start", JOB | {"output-dir": "../outside"}, USERS),
    ("start", JOB | {"sandbox": "off"}, USERS),
    ("start", JOB | {"allowNetwork": True}, USERS),
    ("start", JOB | {"writable": ["."]}, USERS),
    ("start", JOB | {"readable": ["."]}, USERS),
    ("start", JOB | {"include": [".env"]}, USERS),
    ("start", JOB | {"pass_env": ["ANTHROPIC_API_KEY"]}, USERS),
    ("start", JOB | {"max_cost": 5.5}, USERS),
    ("start", JOB | {"model": "command:cat"}, USERS),
    ("start", JOB | {"models": ["rules", "command:cat"]}, USERS),
    ("start", JOB | {"models": ["claude-cli"]}, USERS),
    ("start", JOB | {"models": ["openai:unheard-of"]}, USERS),
    ("check", JOB | {"candidate": FAST, "python": "/bin/sh"}, USERS),
    ("context", {"target": ".env"}, "may hold secrets"),
    ("start", {"target": ".git/config", "eval": "echo 1"}, "belongs to git"),
    ("start", JOB | {"search": {"islands": "x"}}, "`search.islands` is 'x'"),
    ("start", {}, "or the slow command as `bench`"),
    ("start", {"bench": "true", "sandbox": "off"}, USERS),
    ("profile", {"bench": "true", "sandbox": "off"}, USERS),
    ("profile", {"bench": "true", "python": "/bin/sh"}, USERS),
    ("check", {"candidate": FAST}, "needs a `target`"),
    ("check", JOB | {"candidate": FAST, "scope": "all"}, "`scope` is 'all'"),
    ("status", {}, "Begin one with `start`"),
    ("context", {}, "`target` is missing"),
    ("context", {"target": 7}, "must be text"),
    ("context", {"target": "lib.py::uniq"}, "unique"),
    ("context", {"target": "pipe.py::unique"}, "no file or folder"),
    ("context", {"target": "x" * 5000}, "no file or folder"),
    ("context", {"target": "lib.py::unique", "offset": 10**6}, "past the end"),
    ("start", JOB | {"iteration": 3}, "Did you mean `iterations`?"),
    ("start", JOB | {"iterations": 0}, "1 or more"),
    ("start", JOB | {"resume": True, "fresh": True}, "Give one of them"),
    ("check", JOB, "one of `candidate`"),
    ("check", JOB | {"candidate": "absent.py"}, "no file absent.py"),
]


async def test_bad_arguments_are_tool_errors_and_start_nothing(root):
    os.mkfifo(root / "pipe.py")
    async with in_process(root) as client:
        for tool, arguments, words in REFUSALS:
            assert words in await Agent(client).refusal(tool, **arguments), arguments
    assert not list(root.parent.glob("*/.evolve-output/*/database"))


async def test_runs_outside_the_workspace_are_out_of_reach(root):
    outside, own = await stopped_run(root.parent / "outside"), await stopped_run(root)
    (own.folder.parent / outside.id).symlink_to(outside.folder)
    async with in_process(root) as client:
        agent = Agent(client)
        for name in (str(outside.folder), f"../../outside/.evolve-output/{outside.id}"):
            assert f"The newest are: {own.id}." in await agent.refusal("status", run=name)
        assert OUTSIDE in await agent.refusal("reject", run=outside.id)
        (root / "lib.py").unlink()
        (root / "lib.py").symlink_to("../outside/lib.py")
        assert OUTSIDE in await agent.refusal("apply", run=own.id)


async def test_a_linked_output_folder_is_refused_unless_the_user_named_it(root):
    (root / ".evolve-output").symlink_to("../outside")
    async with in_process(root) as client:
        assert OUTSIDE in await Agent(client).refusal("start", **JOB)
    named = {"output-dir": str(root.parent / "runs")}
    record = await stopped_run(root, **named)
    async with in_process(root, **named) as client:
        assert (await Agent(client).call("status"))["run"] == record.id


async def test_resume_does_not_lend_an_agent_what_the_user_once_allowed(root):
    await stopped_run(root, sandbox="off")
    async with in_process(root) as client:
        assert "bring back `sandbox`" in await Agent(client).refusal("start", **JOB, resume=True)


async def test_context_shows_no_file_that_a_link_leads_out_to(root):
    code = "from helper import helper\nfrom lib import unique\n\n\ndef f():\n    unique(helper())\n"
    (write(root, {"app.py": code}) / "helper.py").symlink_to("../outside/helper.py")
    async with in_process(root) as client:
        page = (await Agent(client).call("context", target="app.py::f"))["context"]
    assert "def unique" in page
    assert "hidden" not in page


@pytest.mark.parametrize("name", ["initial.py", "evaluate.py", "config.json"])
async def test_no_part_of_a_task_may_lie_outside(root, name):
    task = {"initial.py": SLOW, "evaluate.py": "", "config.json": '{"task_description": "hidden"}'}
    write(root / "task", task)
    (root / "task" / name).rename(root.parent / name)
    (root / "task" / name).symlink_to(root.parent / name)
    async with in_process(root) as client:
        assert OUTSIDE in await Agent(client).refusal("context", target="task")


async def test_a_folder_of_projects_serves_the_runs_of_each(root):
    record = await stopped_run(root)
    shutil.rmtree(root.parent / "outside")
    async with in_process(root.parent) as client:
        assert (await Agent(client).call("reject"))["run"] == record.id


def test_a_server_above_the_home_folder_serves_nothing():
    with pytest.raises(BadInput, match="no project"):
        ServerRoot(Path.home().parent, {}).check_is_project()


async def test_a_long_run_keeps_its_latest_iterations_and_counts_the_rest(root, monkeypatch):
    record = replace(await stopped_run(root), iterations=(None,) * 200)
    rows = [{"iteration": number, "note": "x" * 5000} for number in range(1, 201)]
    monkeypatch.setattr(results, "run_json", lambda _: {"iterations": rows})
    shown = truncation.run_json(record)
    assert [one["iteration"] for one in shown["iterations"]] == list(range(176, 201))
    assert shown["iterations_left_out"] == 175
    assert "[4,400 characters cut]" in shown["iterations"][0]["note"]


def test_the_pages_of_a_long_text_add_up_to_it():
    text, pages, offset = "é\n" * 40_000, [], 0
    while offset is not None:
        page = truncation.paged({"diff": text}, "diff", offset)
        pages.append(page["diff"])
        offset = page.get("next_offset")
    assert (len(pages), "".join(pages)) == (3, text)
