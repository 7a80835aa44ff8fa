import pytest

from tests.evaluate.verdict_cases import each_project, mistakes

pytestmark = pytest.mark.evidence


@each_project("chance.txt")
@pytest.mark.sampled
async def test_only_what_varies_with_time_chance_or_the_process_is_left_out(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("concurrency.txt")
async def test_what_an_outcome_cannot_show_is_compared_or_assumed(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("environment.txt")
async def test_environment_variables_and_the_date_are_varied(project, tmp_path):
    assert await mistakes(project, tmp_path) == []
