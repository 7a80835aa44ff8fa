import shutil
from pathlib import Path

import pytest

from tests.evaluate.verdict_cases import mistakes, read

pytestmark = pytest.mark.evidence


@pytest.mark.parametrize(
    "project", read("set_ups.txt", Path(__file__).parent), ids=lambda project: project.name
)
@pytest.mark.sampled
async def test_a_quick_first_calls_state_is_kept_only_if_nothing_shows_it(project, tmp_path):
    if "lib.js" in project.files and not shutil.which("node"):
        pytest.skip("needs Node.js")
    assert await mistakes(project, tmp_path) == []
