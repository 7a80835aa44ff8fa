import pytest

pytest.register_assert_rewrite("tests.faults.support")

from tests.faults.support import KINDS, Scene  # noqa: E402


@pytest.fixture
def scene(tmp_path):
    with Scene(tmp_path.resolve()) as scene:
        yield scene


@pytest.fixture(params=KINDS)
def any_scene(request, tmp_path):
    with Scene(tmp_path.resolve(), request.param) as scene:
        yield scene
