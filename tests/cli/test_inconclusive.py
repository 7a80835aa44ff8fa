"""What the command line makes of a gap, an assumption and a counterexample's test."""

import json
import sys

import pytest

from evolve_lsp.core.errors import OriginalFailed
from evolve_lsp.evaluate.function import FunctionEvaluator
from tests.support import BROKEN, FAST, FLAGS, SLOW, evolve, evolve_json, make_project, write
from tests.support.gaps import (
    ASSUMPTION,
    COVERAGE,
    GAP,
    GAPPED,
    RUNNER_UP,
    TEST,
    command,
    command_json,
    copy_of_unconfirmed,
    scripted_comparison,
)
from tests.support.stand_in import StandIn, fenced

CHECK = ["check", "lib.py::unique", *FLAGS, "--candidate", "../rewrite.py"]
RUN = ["run", "lib.py::unique", *FLAGS, "--model", "haiku", "--jobs", 1]


@pytest.fixture
def comparison():
    with scripted_comparison() as script:
        yield script


@pytest.fixture
def root(tmp_path):
    return make_project(write(tmp_path, {"rewrite.py": GAPPED}) / "project")


@pytest.fixture
def unconfirmed(tmp_path_factory, tmp_path):
    return copy_of_unconfirmed(tmp_path_factory, tmp_path)


def test_a_gap_makes_a_check_inconclusive_and_its_gain_unconfirmed(root, comparison):
    done = command(root, *CHECK, "--json", status=1)
    result = json.loads(done.stdout)
    assert (result["verdict"], result["score"], result["test"]) == ("inconclusive", 0, None)
    assert {name: result[name] for name in GAP} == GAP
    assert (result["assumptions"], result["coverage"]) == ([ASSUMPTION], COVERAGE)
    for line in (
        "Verdict   inconclusive, with 1 assumption\nMeasured  score 0, unconfirmed",
        f"Next step {GAP['next_step']}\nAssumes   {ASSUMPTION}",
        "except where an assumption says so. They do not test the whole change.",
        "2 of 3 changed lines and 1 of 2 changed branches, and exposed 4 of 5 planted faults.",
    ):
        assert line in done.stderr
    assert "Gain" not in done.stderr


@pytest.mark.parametrize(
    ("error", "verdict"), [("OSError", "inconclusive"), ("KeyError", "rejected")]
)
def test_a_check_with_nothing_to_measure_still_compares(tmp_path, error, verdict):
    files = {
        "pyproject.toml": "",
        "lib.py": "def refuse(name):\n    raise OSError(name)\n",
        "check.py": "import lib\ntry:\n    lib.refuse('a')\nexcept Exception:\n    pass\n",
        "../rewrite.py": f"def refuse(name):\n    error = {error}(name)\n    raise error\n",
    }
    (tmp_path / "project").mkdir()
    root = write(tmp_path / "project", files)
    flags = ["--test", "python check.py", "--python", sys.executable]
    result = evolve_json(
        root, "check", "lib.py::refuse", "--candidate", "../rewrite.py", *flags, status=1
    )
    assert (result["verdict"], result["speedup"]) == (verdict, None)
    if verdict == "inconclusive":
        assert result["reason"].startswith("There is nothing to measure in refuse")
        assert "`bench`" in result["next_step"]


def test_a_rewrite_is_not_rejected_because_the_original_cannot_be_timed(root, monkeypatch):
    async def fail(*_, **__):
        raise OriginalFailed("It could not be measured, since the original ends the process.")

    monkeypatch.setattr(FunctionEvaluator, "confirm", fail)
    result = command_json(root, *CHECK, status=1)
    assert (result["verdict"], result["gap"]) == ("inconclusive", "no-workload")
    assert result["reason"].endswith("the original ends the process.")


def test_a_gap_is_inconclusive_without_a_gain_too(root, comparison):
    write(root, {"score.py": "import lib\nlib.unique([])\nprint(1)\n"})
    assert command_json(root, *CHECK, status=1)["verdict"] == "inconclusive"


@pytest.mark.evidence
def test_allow_untested_lets_a_gap_pass_with_a_label(root, comparison):
    result = command_json(root, *CHECK, "--allow-untested")
    assert result["headline"] == "better, partly untested, with 1 assumption"
    assert (result["accepted_gap"], result["reason"], result["next_step"]) == (GAP, None, None)

    with StandIn(fenced(GAPPED)) as api:
        flags = ["--iterations", 1, "--allow-untested", "--apply"]
        done = command(root, *RUN, *flags, env=api.env)
    assert "Gain      score 0, up from -435, partly untested, with 1 assumption" in done.stdout
    assert (root / "lib.py").read_text() == GAPPED


def test_a_result_that_only_the_tests_vouch_for_says_so_first(root, comparison):
    result = command_json(root, *CHECK, "--allow-change")
    assert (result["headline"], result["checked_by"]) == ("better, checked by tests only", "tests")
    assert (result["assumptions"], result["coverage"]) == ([], None)


@pytest.mark.evidence
def test_a_counterexample_can_be_printed_as_a_test(root, comparison):
    write(root.parent, {"rewrite.py": BROKEN})
    assert "--print-test" in command(root, *CHECK, status=1).stdout
    done = command(root, *CHECK, "--print-test", status=1)
    assert (done.stdout, "rejected (behaviour)" in done.stderr) == (TEST, True)
    comparison.test = None
    assert "--print-test" not in command(root, *CHECK, status=1).stdout


@pytest.mark.evidence
def test_no_secret_gets_out_in_a_test_a_gap_or_an_assumption(root, comparison):
    secret = {"SHOP_PASSWORD": "tr0ub4dor-and-3"}
    sentence = f"It is about {secret['SHOP_PASSWORD']}."
    comparison.gap, comparison.assumptions = dict.fromkeys(GAP, sentence), [sentence]
    with StandIn(fenced(GAPPED)) as api:
        command(root, *RUN, "--iterations", 1, env=api.env | secret)
    leader = evolve_json(root, "status")["unconfirmed"]
    told = {leader["reason"], leader["next_step"], *leader["assumptions"]}
    assert told == {"It is about <masked>."}

    write(root.parent, {"rewrite.py": BROKEN})
    assert command_json(root, *CHECK, env=secret, status=1)["test"] == TEST
    comparison.test = f"assert unique([{secret['SHOP_PASSWORD']!r}])"
    assert command_json(root, *CHECK, env=secret, status=1)["test"] is None


@pytest.mark.evidence
def test_a_run_never_applies_its_unconfirmed_leader_until_the_gap_is_closed(root, comparison):
    with StandIn(fenced(GAPPED)) as api:
        done = command(root, *RUN, "--iterations", 1, "--apply", env=api.env)
        assert (root / "lib.py").read_text() == SLOW
        assert "iteration 1 is unconfirmed (score 0, with 1 assumption)" in done.stdout
        assert "--iteration 1" in done.stdout and "no measurable gain" not in done.stdout

        assert command_json(root, *RUN, "--resume", env=api.env)["unconfirmed"]["iteration"] == 1
        assert len(comparison.suggested) == 1

        comparison.gap = None
        write(root, {"test_more.py": ""})
        run = command_json(root, *RUN, "--resume", env=api.env)
    assert (run["unconfirmed"], run["iterations"][0]["note"]) == (None, ASSUMPTION)
    best = run["best"]
    assert (best["assumptions"], best["coverage"]) == ([ASSUMPTION], COVERAGE)
    assert best["files"] == ["lib.py"]

    comparison.gap = GAP
    (root / "test_more.py").unlink()
    refusal = command(root, "apply", status=1).stderr
    assert "now inconclusive" in refusal and GAP["next_step"] in refusal
    assert (root / "lib.py").read_text() == SLOW
    applied = command_json(root, "apply", "--iteration", 1)
    assert f"Iteration 1 is partly untested. {GAP['reason']}" in applied["warnings"]
    assert (root / "lib.py").read_text() == GAPPED


def test_a_runner_up_with_full_evidence_is_the_best(root, comparison):
    with StandIn(fenced(GAPPED), fenced(RUNNER_UP)) as api:
        run = command_json(root, *RUN, "--iterations", 2, "--apply", env=api.env)
    assert (run["best"]["iteration"], run["unconfirmed"]["iteration"]) == (2, 1)
    assert (root / "lib.py").read_text() == RUNNER_UP
    description = evolve(root, "report", "--markdown").stdout
    assert description.startswith("## `unique`: score -1, with 1 assumption\n")
    assert "Iteration 1 is unconfirmed" in description


def test_a_stored_unconfirmed_leader_is_reported_and_taken_only_by_number(unconfirmed):
    run = evolve_json(unconfirmed, "status")
    leader = run["unconfirmed"]
    assert (run["best"], leader["iteration"], leader["score"]) == (None, 1, 0)
    assert leader.items() >= (GAP | {"assumptions": [ASSUMPTION]}).items()
    assert f"Untested  {GAP['reason']}" in evolve(unconfirmed, "status").stdout

    page = evolve(unconfirmed, "report").stdout
    assert ASSUMPTION in page and GAP["next_step"] in page and "is not confirmed" in page
    description = evolve(unconfirmed, "report", "--markdown").stdout
    assert description.startswith("## `unique`: score 0, with 1 assumption (unconfirmed)\n")
    assert "- Needs hashable items.\n" in description and "41" not in description.split("###")[2]

    for verb in ("diff", "apply"):
        done = evolve(unconfirmed, verb)
        assert (done.returncode, "name iteration 1" in done.stderr) == (1, True)
    assert "dict.fromkeys" in evolve(unconfirmed, "diff", "--iteration", 1).stdout


def test_a_kept_iteration_states_its_assumptions_when_it_is_applied(root, comparison):
    with StandIn(fenced(FAST), fenced(RUNNER_UP)) as api:
        run = command_json(root, *RUN, "--iterations", 2, env=api.env)
    assert run["iterations"][1]["note"] == ASSUMPTION
    assert ASSUMPTION in command(root, "apply", "--iteration", 2).stderr


@pytest.mark.evidence
def test_a_branch_that_no_input_reaches_is_inconclusive(root):
    result = evolve_json(root, *CHECK, status=1)
    assert (result["verdict"], "hash(tuple(items))" in result["reason"]) == ("inconclusive", True)
    assert result["next_step"]
    assert result["coverage"]["lines_reached"] < result["coverage"]["changed_lines"]


SIGNED = """\
import hashlib


def total(items, signature):
    if hashlib.sha256(repr(items).encode()).hexdigest() != signature:
        raise ValueError("bad signature")
    result = 0
    for item in items:
        result += item
    return result
"""
TEST_SIGNED = """\
import hashlib

from lib import total


def test_total():
    assert total([1, 2, 3], hashlib.sha256(b"[1, 2, 3]").hexdigest()) == 6
"""


@pytest.mark.evidence
def test_a_run_that_found_no_workload_does_not_end_as_no_gain(tmp_path):
    root = write(tmp_path, {"pyproject.toml": "", "lib.py": SIGNED, "test_lib.py": TEST_SIGNED})
    rewrite = SIGNED.replace("in items:", "in tuple(items):").partition("\n\n\n")[2]
    with StandIn(fenced(rewrite)) as api:
        run = ["run", "lib.py::total", "--python", sys.executable, "--model", "haiku"]
        done = evolve(root, *run, "--iterations", 1, env=api.env)
    assert "No workload was found" in done.stderr
    assert "inconclusive; " in done.stdout and "no measurable gain" not in done.stdout
    assert evolve_json(root, "status")["baseline"]["lacks_workload"]
