"""A change set of two files, from the model's reply to the user's files."""

import html
import subprocess

import pytest

from evolve_lsp.app.runs.request import Start
from tests import support
from tests.support import evolve, evolve_json, two_files, user_files
from tests.support.two_files import AFTER, BEFORE, FAST, FAST_COUNT, OTHER, texts


@pytest.fixture
def project(tmp_path_factory, tmp_path):
    return two_files.copy_of_evolved(tmp_path_factory, tmp_path)


def test_both_files_are_checked_stored_shown_and_applied(project, tmp_path):
    run = evolve_json(project, "status")
    assert [one["reason"] for one in run["iterations"]] == ["behaviour", None, None]
    assert [one["score"] for one in run["iterations"]] == [None, -435, 0]
    assert run["best"]["iteration"] == 3
    assert {line.partition(":")[0] for line in run["best"]["evidence"]} >= {"unique", "distinct"}
    [mirrored] = project.glob(f".evolve-output/*/best/lib.py.files/{OTHER}")
    assert mirrored.read_bytes() == AFTER[OTHER]

    lesser = evolve_json(project, "diff", "--iteration", 2)["diff"]
    assert f"+++ b/{OTHER}" in lesser and "lib.py" not in lesser
    patch = subprocess.check_output([support.COMMAND, "diff"], cwd=project)
    elsewhere = support.write(tmp_path / "elsewhere", BEFORE)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=elsewhere, check=True)
    assert texts(elsewhere) == AFTER

    description = evolve(project, "report", "--markdown").stdout
    assert f"Rewrites `unique` in `lib.py` and `distinct` in `{OTHER}`." in description
    assert "+    return len(set(items))" in description and "+    return list(dict" in description
    page = html.unescape(evolve(project, "report").stdout)
    assert f">{OTHER}</p>" in page and "fromkeys" in page and "enumerate" in page

    before = user_files(project)
    assert f"Applied iteration 3 to lib.py and {OTHER}." in evolve(project, "apply").stdout
    assert user_files(project) == before | AFTER
    assert evolve_json(project, "status")["applied_iteration"] == 3
    assert "already applied" in evolve(project, "apply", run["run"]).stderr


def test_a_conflict_in_one_file_leaves_both(project):
    edited = BEFORE | {OTHER: BEFORE[OTHER].replace(b"sum(1", b"sum(True")}
    done = evolve(support.write(project, edited), "apply")
    assert done.returncode == 1 and "distinct" in done.stderr
    assert texts(project) == edited


def test_edits_elsewhere_in_both_files_are_kept_and_checked(project):
    tail = {"lib.py": b"\nLIMIT = len('unique')\n", OTHER: b"\r\nimport os\r\n"}
    support.write(project, {path: BEFORE[path] + tail[path] for path in tail})
    done = evolve(project, "apply")
    assert done.returncode == 0 and "so it is checked again" in done.stderr
    assert texts(project) == {path: AFTER[path] + tail[path] for path in tail}


def test_half_of_a_change_is_not_applied_and_can_be_finished(project):
    support.write(project, {"lib.py": AFTER["lib.py"] + b"# An edit.\n"})
    assert "lib.py has its part of the rewrite" in evolve(project, "apply").stderr
    support.write(project, {"lib.py": AFTER["lib.py"]})
    assert evolve_json(project, "status")["decision"] is None
    assert evolve_json(project, "apply")["applied_iteration"] == 3
    assert texts(project) == AFTER


@pytest.mark.evidence
def test_a_resumed_run_carries_its_candidates_into_edited_files(project):
    support.write(project, {OTHER: BEFORE[OTHER] + b"\r\nLIMIT = 3\r\n"})
    again = [two_files.both(FAST, FAST_COUNT)]
    record, model = two_files.evolve(project, again, start=Start.RESUME, iterations=4)
    assert [one.reason for one in record.iterations] == ["behaviour", None, None, "duplicate"]
    assert all(f"## {path}" in str(model.requests) for path in BEFORE)
    evolve_json(project, "apply")
    assert texts(project) == AFTER | {OTHER: AFTER[OTHER] + b"\r\nLIMIT = 3\r\n"}
