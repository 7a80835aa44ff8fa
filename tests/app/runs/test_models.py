"""Whole runs with no benchmark command. A stand-in serves the model's replies."""

import sys
from pathlib import Path

import pytest

from tests.support import BROKEN, FAST, SLOW, evolve, evolve_json, make_project
from tests.support.stand_in import StandIn, fenced

pytestmark = pytest.mark.evidence
RUN = ["run", "lib.py::unique", "--python", sys.executable, "--test", "python check.py"]
MODEL = ["--model", "anthropic:haiku", "--jobs", 1]
GENERATOR = """\
def make_inputs(rng, size):
    return ([f"user{rng.randrange(size)}" for _ in range(size)],), {}
"""


def marks(*scores):
    return [f'{{"score": {score}, "reason": "It reads well."}}' for score in scores]


def test_the_model_writes_a_workload_once_and_is_shown_the_profile(tmp_path):
    root = make_project(tmp_path)
    with StandIn(fenced(GENERATOR), fenced(BROKEN), fenced(FAST)) as api:
        first = evolve_json(root, *RUN, *MODEL, "--iterations", 1, env=api.env)
        result = evolve_json(root, *RUN, "--resume", "--iterations", 2, env=api.env)
    assert (first["iterations"][0]["reason"], result["best"]["iteration"]) == ("behaviour", 2)
    assert len(api.requests) == 3
    assert "make_inputs" in api.prompt(0)
    assert "from the model's generator" in api.prompt(1)
    assert "Line profile" in api.prompt(1)
    assert "unique([0, 0])" in api.prompt(2)
    context = Path(result["folder"], "context")
    assert (context / "workload.py").read_text() == GENERATOR
    assert "if item not in result" in (context / "workload.txt").read_text()
    description = evolve(root, "report", "--markdown").stdout
    assert f"--workload {(context / 'workload.py').relative_to(root)}\n" in description
    assert GENERATOR in description


def test_a_generator_that_the_original_fails_on_is_left_out(tmp_path):
    generator = "def make_inputs(rng, size):\n    return (size,), {}\n"
    with StandIn(fenced(generator), fenced(BROKEN)) as api:
        result = evolve_json(make_project(tmp_path), *RUN, *MODEL, "--iterations", 1, env=api.env)
    assert any("generator is not used: the original raises" in w for w in result["warnings"])
    assert "scaled up" in api.prompt(1)


def test_a_judged_score_is_labelled_and_is_no_speed_up(tmp_path):
    root = make_project(tmp_path)
    script = [*marks(4), fenced(FAST), *marks(9, 4, 5, 4, 8, 9, 9)]
    with StandIn(*script) as api:
        done = evolve(root, *RUN, *MODEL, "--metric", "judge", "--iterations", 1, env=api.env)
    assert "model-judged 9/10, up from 4" in done.stdout
    assert "faster" not in done.stdout
    result = evolve_json(root, "status")
    assert (result["metric"], result["best"]["speedup"]) == ("judge", None)
    assert result["cost_usd"] > 0


def test_opinions_that_overlap_are_no_gain(tmp_path):
    with StandIn(*marks(5), fenced(FAST), *marks(7, 5, 7, 5, 7, 6, 7)) as api:
        flags = ["--metric", "judge", "--iterations", 1]
        assert (
            evolve_json(make_project(tmp_path), *RUN, *MODEL, *flags, env=api.env)["best"] is None
        )


def test_with_nothing_to_measure_a_model_judges_and_rules_are_refused(tmp_path):
    spawns = (
        "import subprocess\n\ndef unique(items):\n    subprocess.run('true')\n    return items\n"
    )
    root = make_project(tmp_path, {"lib.py": spawns, "check.py": "import lib\nlib.unique([])"})
    done = evolve(root, *RUN)
    assert (done.returncode, "nothing to measure" in done.stderr) == (2, True), done.stderr
    with StandIn("No.", *marks(3), "No.") as api:
        result = evolve_json(root, *RUN, *MODEL, "--iterations", 1, "--fresh", env=api.env)
    assert (result["metric"], result["baseline"]["summary"]) == ("judge", "model-judged 3/10")
    assert "needs a model" in evolve(root, *RUN, "--metric", "judge").stderr


def test_a_generator_may_use_the_names_of_the_targets_file(tmp_path):
    root = make_project(tmp_path, {"lib.py": f"from string import digits\n\n\n{SLOW}"})
    generator = GENERATOR.replace('f"user{', 'f"{rng.choice(digits)}{')
    with StandIn(fenced(generator), fenced(BROKEN)) as api:
        result = evolve_json(root, *RUN, *MODEL, "--iterations", 1, env=api.env)
    assert not any("generator" in warning for warning in result["warnings"])
    assert "from the model's generator" in api.prompt(1)
