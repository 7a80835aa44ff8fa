import pytest

from tests.evaluate.verdict_cases import each_project, mistakes

pytestmark = pytest.mark.evidence


@each_project("imports.txt")
async def test_a_rewrite_may_neither_break_an_import_nor_make_it_costlier(project, tmp_path):
    assert await mistakes(project, tmp_path) == []
