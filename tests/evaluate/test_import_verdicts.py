import pytest

from tests.evaluate.verdict_cases import mistakes, read

pytestmark = pytest.mark.evidence


@pytest.mark.parametrize("project", read("imports.txt"), ids=lambda project: project.name)
async def test_a_rewrite_may_neither_break_an_import_nor_make_it_costlier(project, tmp_path):
    assert await mistakes(project, tmp_path) == []
