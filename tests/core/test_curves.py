import pytest

from evolve_lsp.core import curves
from evolve_lsp.core.measurements import SizePoint


def curve(original, rewrite, sizes=(10, 100, 1000, 10_000)):
    return [SizePoint(size, original(size), rewrite(size)) for size in sizes]


def test_a_quadratic_scan_against_an_index_with_a_set_up():
    points = curve(lambda n: n * n, lambda n: 300 * n)
    assert curves.break_even(points) == 300
    assert curves.growth(points).endswith("grows as n^2.0, and the rewrite's as n^1.0.")


@pytest.mark.parametrize(
    "gains", [(2, 3, 4, 5), (0.2, 0.3, 0.4, 0.5), (2, 1.5, 0.8, 0.5), (1.01, 0.99, 0.98, 1.02)]
)
def test_there_is_no_break_even_unless_a_clear_loss_turns_into_a_clear_gain(gains):
    points = [SizePoint(10**at, gain, 1) for at, gain in enumerate(gains)]
    assert curves.break_even(points) is None
    assert "breaks even" not in curves.summary(points)
