import pytest

from tests.evaluate.verdict_cases import each_project, evaluating, mistakes, read

pytestmark = pytest.mark.evidence


@each_project("wrong.txt")
async def test_a_wrong_rewrite_that_passes_the_tests_is_never_better(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("shapes.txt")
@pytest.mark.sampled
async def test_every_shape_of_target_has_a_better_rewrite(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("arrays.txt")
async def test_arrays_and_frames_are_compared_by_value(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("subtle.txt")
@pytest.mark.sampled
async def test_a_difference_on_an_unusual_input_is_found(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("fixtures.txt")
@pytest.mark.sampled
async def test_mocks_files_and_invariants_do_not_stand_in_the_way(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("set_ups.txt")
@pytest.mark.sampled
async def test_a_one_time_set_up_hides_no_gain_and_a_memo_makes_none(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("search.txt")
@pytest.mark.sampled
async def test_feedback_and_the_projects_evidence_lead_to_the_fault(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("callers.txt")
async def test_the_calls_that_lead_to_the_target_or_its_closures_are_varied(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("evidence.txt")
@pytest.mark.sampled
async def test_the_domain_holds_what_the_original_provides_for(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("workloads.txt")
@pytest.mark.sampled
async def test_what_is_timed_is_the_functions_real_work(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


async def test_a_seed_gives_the_same_counterexample(tmp_path):
    [project] = (each for each in read("search.txt") if each.name == "learned")
    found = []
    for folder in ("first", "second"):
        async with evaluating(project, tmp_path / folder) as judge:
            found.append(await judge(project.rewrites[1].code, is_measured=False))
    assert found[0] == found[1]
    assert found[0][0] == "behaviour"
