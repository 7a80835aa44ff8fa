"""Task folders of the three formats, run with a stand-in model."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from evolve_lsp.service import results
from evolve_lsp.service.run import Run, Start
from tests import support
from tests.stand_in import StandIn, fenced, prompt_in
from tests.task_folders import CLAUDE, OPENEVOLVE, SEED, SHINKA, plan_of, program

EXAMPLE = Path(__file__).parents[1] / "examples/circle_packing"
PYTHON = ("--python", sys.executable)
FLAGS = (*PYTHON, "--model", "openai:stand-in", "--jobs", "1")
GAPS = """\
def pack():
    grid = [(0.1 + 0.2 * (cell % 5), 0.1 + 0.2 * (cell // 5), 0.1) for cell in range(25)]
    return [*grid, (0.2, 0.2, RADIUS)]
"""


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


@pytest.mark.evidence
def test_the_example_from_run_to_apply(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "packing")
    seed = tmp_path / "packing/initial.py"
    original = seed.read_text()
    replies = [fenced(GAPS.replace("RADIUS", radius)) for radius in ("0.05", "0.02", "0.04")]
    with StandIn(*replies) as model:
        arguments = ("run", "packing", *FLAGS, "--iterations")
        support.evolve_json(tmp_path, *arguments, 2, env=model.env)
        run = support.evolve_json(tmp_path, *arguments, 3, "--resume", env=model.env)
    assert [one["outcome"] for one in run["iterations"]] == ["discarded", "kept", "kept"]
    assert "Circles 0 and 25 overlap" in prompt_in(model.requests[1])
    assert run["best"]["score"] == pytest.approx(2.54)
    report = support.evolve(tmp_path, "report", "--markdown").stdout
    assert "evolve-lsp check packing --candidate" in report
    assert support.evolve(tmp_path, "apply", "--iteration", 2).returncode == 0
    assert "(0.2, 0.2, 0.02)" in seed.read_text()
    assert seed.read_text().endswith(original[original.index("# EVOLVE-BLOCK-END") :])


@pytest.mark.evidence
@pytest.mark.parametrize(("value", "status", "verdict"), [(2, 0, "better"), (-1, 1, "rejected")])
def test_check_judges_one_program(tmp_path, value, status, verdict):
    support.write(tmp_path, {**CLAUDE, "new.txt": program(f"return {value}")})
    arguments = ("check", ".", "--candidate", "new.txt", *PYTHON)
    assert support.evolve_json(tmp_path, *arguments, status=status)["verdict"] == verdict


@pytest.mark.evidence
def test_the_rules_improve_a_python_seed(tmp_path):
    evaluator = support.SCORE.replace("from lib import unique", "import json, runpy, sys").replace(
        "unique(", 'runpy.run_path(sys.argv[2])["unique"]('
    )
    evaluator = evaluator.replace(
        "-Counted.comparisons", 'json.dumps({"score": -Counted.comparisons, "correct": True})'
    )
    support.write(tmp_path, {"initial.py": support.SLOW, "evaluate.py": evaluator})
    run = support.evolve_json(tmp_path, "run", ".", *PYTHON, "--model", "rules")
    assert (run["best"]["baseline_score"], run["best"]["score"]) == (-435, 0)


@pytest.mark.evidence
def test_a_seed_in_any_language_with_several_blocks(tmp_path):
    block = "-- EVOLVE-BLOCK-START\n{}\n-- EVOLVE-BLOCK-END\n"
    seed = f"{block.format('a = 1')}fixed\n{block.format('b = 1')}"
    evaluator = (
        "def evaluate(path):\n"
        "    assert path.endswith('.lua')\n"
        "    return {'nines': open(path).read().count('9')}\n"
    )
    support.write(tmp_path, {"initial_program.lua": seed, "evaluator.py": evaluator})
    with StandIn(fenced(seed.replace("1", "9"))) as model:
        arguments = ("run", ".", *FLAGS, "--iterations", 1, "--apply")
        assert support.evolve_json(tmp_path, *arguments, env=model.env)["best"]["score"] == 2
    assert (tmp_path / "initial_program.lua").read_text() == seed.replace("1", "9")


@pytest.mark.evidence
def test_a_changed_evaluator_starts_a_new_run(tmp_path):
    support.write(tmp_path, CLAUDE)
    arguments = ("run", ".", *PYTHON, "--model", "rules", "--resume")
    first = support.evolve_json(tmp_path, *arguments)
    support.write(tmp_path, {"evaluate.py": CLAUDE["evaluate.py"] + "\n# Stricter now.\n"})
    assert support.evolve_json(tmp_path, *arguments)["run"] != first["run"]


def test_an_arm_without_a_key_suggests_the_cli(tmp_path):
    config = json.dumps({"ensemble": {"arms": ["sonnet/high"]}})
    support.write(tmp_path, {**CLAUDE, "initial.py": SEED, "config.json": config})
    done = support.evolve(tmp_path, "run", ".")
    assert done.returncode == 2
    assert "--model claude-cli" in done.stderr
