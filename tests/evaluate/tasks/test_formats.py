"""Task folders of the three formats, run with a stand-in model."""

import json
import sys

import pytest

from evolve_lsp.app.present import results
from evolve_lsp.app.runs.request import Start
from evolve_lsp.app.runs.run import Run
from tests import support
from tests.support.stand_in import StandIn, fenced
from tests.support.task_folders import CLAUDE, OPENEVOLVE, SEED, SHINKA, plan_of


@pytest.mark.parametrize(
    ("files", "seed", "goal"),
    [
        (CLAUDE, "initial.py", "Count high."),
        (SHINKA, "initial.py", "Count high, for Shinka."),
        (OPENEVOLVE, "initial_program.py", "Count high, for OpenEvolve."),
    ],
    ids=["claude-evolve", "shinka", "openevolve"],
)
async def test_a_task_runs_and_its_feedback_reaches_the_model(
    tmp_path, monkeypatch, files, seed, goal
):
    settings = {"python": sys.executable, "model": "openai:stand-in", "jobs": 1, "sandbox": "off"}
    plan = plan_of(tmp_path / "task", files, cwd=tmp_path, **settings)
    before = support.user_files(tmp_path)
    replies = [fenced(f"def value():\n    return {each}\n") for each in (5, -1, 3)]
    with StandIn(*replies) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        run = results.run_json(await Run(plan, Start.FRESH).execute(lambda _: None))
    assert [one["reason"] for one in run["iterations"]] == [None, "tests", None]
    assert (run["best"]["score"], run["best"]["baseline_score"]) == (5, 1)
    assert run["target"]["path"] == f"task/{seed}"
    assert goal in model.prompt(0)
    assert "it gave 1" in model.prompt(0)
    assert "it gave 5" in model.prompt(1)
    assert "double=10" in model.prompt(1)
    assert "must not be negative" in model.prompt(2)
    assert "SECRET" not in json.dumps(model.requests)
    assert support.user_files(tmp_path) == before


def test_an_arm_without_a_key_suggests_the_cli(tmp_path):
    config = json.dumps({"ensemble": {"arms": ["sonnet/high"]}})
    support.write(tmp_path, {**CLAUDE, "initial.py": SEED, "config.json": config})
    done = support.evolve(tmp_path, "run", ".")
    assert done.returncode == 2
    assert "--model claude-cli" in done.stderr
