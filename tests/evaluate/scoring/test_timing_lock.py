import asyncio

import pytest

from evolve_lsp.core.scratch import machine_lock
from evolve_lsp.evaluate.probe import Probe
from tests.evaluate.verdict_cases import evaluating, read

pytestmark = pytest.mark.evidence


async def test_another_run_can_time_until_this_one_does(tmp_path, monkeypatch):
    run, is_free = Probe._run, {}

    async def other_run():
        async with machine_lock(alone=True):
            pass

    async def watched(self, command, *rest):
        waiting = asyncio.create_task(other_run())
        try:
            return await run(self, command, *rest)
        finally:
            is_free[command["name"]] = not waiting.cancel()

    monkeypatch.setattr(Probe, "_run", watched)
    [project] = (each for each in read("workloads.txt") if each.name == "walk")
    async with evaluating(project, tmp_path) as judge:
        verdict, _ = await judge(project.rewrites[0].code)
    assert verdict == "better"
    assert {name for name in is_free if is_free[name]} == {"record", "study", "examine", "draw"}
    assert not is_free["measure"]
