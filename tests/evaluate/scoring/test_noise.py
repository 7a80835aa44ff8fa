import pytest

from evolve_lsp.core.measurements import GapKind, Measurement, Score
from evolve_lsp.evaluate.scoring import noise


async def settled(*intervals):
    """Returns the result, and how many of the measurements were taken."""
    asked = []

    async def measure(is_second):
        asked.append(is_second)
        low, high = intervals[is_second]
        return Measurement(Score((low * high) ** 0.5, low, high), 1.0, low > 1.02)

    return await noise.settled(lambda: measure(False), lambda: measure(True)), len(asked)


@pytest.mark.parametrize(("interval", "is_gain"), [((1.5, 2.5), True), ((0.97, 1.03), False)])
async def test_a_clear_measurement_is_not_repeated(interval, is_gain):
    found, count = await settled(interval)
    assert (found.is_gain, found.behaviour.gap, count) == (is_gain, None, 1)


async def test_a_gain_that_noise_hid_is_found_by_the_second_measurement():
    found, _ = await settled((0.26, 3.67), (1.15, 1.25))
    assert found.is_gain
    assert (found.score.low, found.score.high) == (1.15, 1.25)


@pytest.mark.parametrize("first", [(1.03, 1.09), (1.021, 1.049)])
async def test_a_slight_gain_must_repeat(first):
    found, _ = await settled(first, (0.99, 1.02))
    assert (found.is_gain, found.behaviour.gap) == (False, None)


@pytest.mark.parametrize("interval", [(1.03, 1.25), (1.12, 2.0)])
async def test_a_wide_interval_that_just_clears_no_gain_is_too_noisy(interval):
    found, count = await settled(interval, interval)
    assert (found.is_gain, found.behaviour.gap.kind, count) == (False, GapKind.NOISE, 2)


async def test_two_wide_intervals_are_too_noisy_and_not_no_gain():
    found, _ = await settled((0.26, 3.67), (0.8, 1.4))
    assert not found.is_gain
    assert found.behaviour.gap.kind is GapKind.NOISE
    assert "idle" in found.behaviour.gap.next_step
