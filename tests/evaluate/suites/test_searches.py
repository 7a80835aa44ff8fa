"""The example, slow windows, and seeded searches against a simulated, drifting agent."""

import json
import shutil
import subprocess

import pytest

from benchmarks import simulated_suite as simulated
from tests.evaluate.suites.test_runs import RUN, project
from tests.support import COMMAND, REPOSITORY, evolve, evolve_json, wait_until

pytestmark = pytest.mark.evidence


@pytest.mark.slow
def test_the_planted_rule_of_the_example_is_found_from_the_notes(tmp_path):
    root = shutil.copytree(REPOSITORY / "examples/support_policy", tmp_path / "a")
    policy = (root / "SKILL.md").read_text()
    model = ["--model", "command:python3 stand_in_model.py", "--iterations", 1]
    run = evolve_json(root, "run", "SKILL.md", "--suite", "suite.toml", *model, "--apply")
    assert run["suite"]["held_out_gain"]["low"] > 0
    assert (root / "SKILL.md").read_text() == policy.replace("damaged, refuse", "damaged, replace")


def test_a_slow_window_shows_in_status_and_lowers_concurrency(tmp_path):
    root = project(tmp_path, trial=f"[ ! -e {tmp_path}/prompts ] || sleep 3; grep -q polite $1")
    names = json.dumps(list(map(str, range(60))))
    suite = f'tasks = {names}\nconcurrency = 8\ntrial = "sh trial.sh {{candidate}} {{task}}"'
    (root / "evals/suite.toml").write_text(suite)

    def slow_status():
        suite = json.loads(evolve(root, "status", "--json").stdout).get("suite")
        return suite and (tmp_path / "prompts").exists() and suite["slow"] and suite

    with subprocess.Popen([COMMAND, *RUN, "--sandbox", "off"], cwd=root, stdout=-3) as run:
        try:
            assert wait_until(slow_status)["concurrency"] < 8
            assert "This is a slow window." in evolve(root, "status").stdout
        finally:
            run.terminate()
    assert evolve_json(root, "status")["suite"]["slow"] is None


async def bests(plant):
    ends = [await simulated.search(simulated.mixed, plant, seed) for seed in range(100)]
    return [text for text, final in ends if final and final.is_gain]


@pytest.mark.slow
async def test_useless_candidates_are_rarely_reported_as_better():
    assert len(await bests(simulated.useless)) <= 5


@pytest.mark.slow
@pytest.mark.parametrize("plant", [simulated.even, simulated.concentrated(30)], ids=["even", "few"])
async def test_a_gain_of_15_points_is_mostly_found(plant):
    assert (await bests(plant)).count(simulated.PLANTED) >= 80
