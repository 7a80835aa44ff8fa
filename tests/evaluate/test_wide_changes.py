"""A change wider than its target is compared at its boundary."""

import pytest

from tests.evaluate.verdict_cases import each_project, mistakes


@pytest.mark.evidence
@each_project("wide.txt")
async def test_each_change_gets_its_verdict(project, tmp_path):
    assert await mistakes(project, tmp_path) == []
