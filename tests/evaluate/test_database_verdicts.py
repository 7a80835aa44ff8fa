import pytest

from tests.evaluate.verdict_cases import mistakes, read

pytestmark = pytest.mark.evidence


@pytest.mark.parametrize("project", read("databases.txt"), ids=lambda project: project.name)
async def test_the_rows_of_the_tests_database_are_varied_and_compared(project, tmp_path):
    assert await mistakes(project, tmp_path) == []
