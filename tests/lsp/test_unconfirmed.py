"""A leader whose evidence is inconclusive, in an editor."""

import pytest

from tests import support
from tests.support import gaps, two_files
from tests.support.gaps import ASSUMPTION, GAP, GAPPED
from tests.support.stand_in import fenced


@pytest.mark.evidence
def test_it_is_offered_by_number_with_its_gap_and_assumptions(connect, tmp_path_factory, tmp_path):
    project = gaps.copy_of_unconfirmed(tmp_path_factory, tmp_path)
    editor = connect(project)
    buffer = editor.open(project / "lib.py")
    verdict = "inconclusive; iteration 1 is unconfirmed (score 0, with 1 assumption)"
    assert [lens["command"]["title"] for lens in editor.lenses(buffer)] == [
        f"Evolved: {verdict}, $0.0002",
        "Preview unconfirmed iteration 1",
        "Apply unconfirmed iteration 1",
        "Reject",
    ]
    run = editor.execute("evolve.status", {"show": True})["run"]
    row = editor.request("evolve/candidate", {"run": run, "iteration": 1})
    assert (row["is_best"], row["is_unconfirmed"], row["can_reject"]) == (False, True, True)
    hover = editor.hover(buffer, "unique")["contents"]["value"]
    for text in (editor.shown(verdict)["message"], hover, row["note"]):
        assert all(sentence in text for sentence in (ASSUMPTION, *GAP.values()))

    assert "is unconfirmed" in editor.execute("evolve.apply", {"run": run})["reason"]
    assert editor.choose(buffer, "Apply unconfirmed iteration 1 (score 0") == {"applied": True}
    assert buffer.text == GAPPED


@pytest.mark.evidence
def test_a_best_that_a_new_check_finds_inconclusive_needs_a_yes(connect, tmp_path):
    project = support.make_project(tmp_path.resolve() / "project")
    with gaps.scripted_comparison() as comparison:
        comparison.gap = None
        run = two_files.evolve(project, [fenced(GAPPED)], ["lib.py::unique"])[0].id
    support.write(project, {"notes.txt": ""})
    editor = connect(project)
    buffer = editor.open(project / "lib.py")

    def all_but_apply(params):
        return next(action for action in params["actions"] if action["title"] != "Apply")

    editor.handlers["window/showMessageRequest"] = all_but_apply
    assert (
        "now inconclusive" in editor.execute("evolve.apply", {"run": run, "iteration": 1})["reason"]
    )
    assert "hash(tuple(items))" in editor.all("window/showMessageRequest")[-1]["message"]
    assert buffer.text == support.SLOW
