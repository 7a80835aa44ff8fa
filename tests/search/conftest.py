import itertools

import pytest

from tests.search.bench import Bench


@pytest.fixture
def new_bench(tmp_path):
    numbers = itertools.count()
    return lambda: Bench(tmp_path / f"run{next(numbers)}")


@pytest.fixture
def bench(new_bench):
    return new_bench()
