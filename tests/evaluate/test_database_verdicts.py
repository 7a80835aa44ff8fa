import pytest

from tests.evaluate.verdict_cases import each_project, mistakes

pytestmark = pytest.mark.evidence


@each_project("databases.txt")
async def test_the_rows_of_the_tests_database_are_varied_and_compared(project, tmp_path):
    assert await mistakes(project, tmp_path) == []
