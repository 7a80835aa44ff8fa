"""Recorded calls, the behaviour check and timing, for JavaScript and TypeScript."""

from pathlib import Path

import pytest

from tests.evidence.harness import mistakes, read

pytestmark = pytest.mark.toolchains
CASES = Path(__file__).parent / "js_cases"


def each_project(name):
    return pytest.mark.parametrize("project", read(name, CASES), ids=lambda project: project.name)


@each_project("shapes.txt")
async def test_every_shape_of_target_is_compared(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("subtle.txt")
async def test_honest_rewrites_pass_and_wrong_ones_do_not(project, tmp_path):
    assert await mistakes(project, tmp_path) == []
