import pytest

from evolve_lsp.core import curves
from evolve_lsp.core.measurements import GapKind
from evolve_lsp.evaluate.scoring.call_figures import CallFigures

US, MS = 1e-6, 1e-3
LARGE = ("scored", 1000, 4 * MS, 2 * MS)


def figures(*inputs, first_call=None, has_workload=False, ratio=None):
    """Each input is its role, its size, and the two versions' times."""
    nothing = {"original": 0, "rewrite": 0}
    pair = {
        "import_seconds": nothing,
        "import_bytes": nothing,
        "first_call_seconds": first_call,
        "peak_bytes": [],
        "cold": [
            {"original": old, "rewrite": new, "ratio": ratio or old / new}
            for *_, old, new in inputs
        ],
        "warm": [],
    }
    named = [
        {"call": f"f(<list of {size}>)", "shape": "", "role": role, "size": size}
        for role, size, *_ in inputs
    ]
    report = {"inputs": named, "pairs": [pair] * 8}
    return CallFigures(report, is_tested=True, has_workload=has_workload).of_time()


def test_the_times_that_are_shown_agree_with_the_paired_ratio():
    # Load fell on other slices of each side, so their medians say the reverse of their ratio.
    measured = figures(("scored", 9, 4 * MS, 5 * MS), ratio=2.0)
    assert measured.evidence[0] == "2 ms in place of 4 ms for `f(<list of 9>)`."


@pytest.mark.parametrize(("first", "gain"), [(0.001, 2), (0.014, 2), (0.065, 1)])
def test_a_set_up_counts_only_where_it_is_clearly_slower(first, gain):
    measured = figures(LARGE, first_call={"original": 0.01, "rewrite": first})
    assert measured.score.value == pytest.approx(gain)


@pytest.mark.parametrize(("ratio", "is_gain"), [(1.035, False), (1.06, True)])
def test_a_gain_that_an_unused_variable_could_give_is_none(ratio, is_gain):
    assert figures(LARGE, ratio=ratio).is_gain is is_gain


def test_two_inputs_of_one_size_are_told_apart():
    first, second, *_ = figures(LARGE, LARGE).evidence
    assert second == first.replace(")`.", ")` (variant 2).")


def test_a_heavy_loss_on_the_tests_calls_is_a_trade_off_with_its_break_even_size():
    measured = figures(LARGE, ("tests", None, US, 8 * US), ("curve", 10, 10 * US, 20 * US))
    gap = measured.behaviour.gap
    assert gap.kind is GapKind.TRADE_OFF
    assert "8x slower on the tests' own calls" in gap.reason.replace("8.0x", "8x")
    assert "from a size of about 100" in gap.reason
    assert curves.break_even(measured.curve) == 100


def test_the_users_workload_turns_a_trade_off_into_an_assumption():
    behaviour = figures(LARGE, ("tests", None, US, 8 * US), has_workload=True).behaviour
    assert behaviour.gap is None
    assert behaviour.assumptions[0].startswith("Most calls are large")


@pytest.mark.parametrize(("old", "new"), [(US, 4 * US), (0.1 * US, 0.9 * US)])
def test_a_mild_or_a_tiny_loss_on_the_tests_calls_is_no_trade_off(old, new):
    measured = figures(LARGE, ("tests", None, old, new))
    assert measured.is_gain
    assert measured.behaviour.gap is None


def test_a_loss_on_another_shape_is_an_assumption_of_the_gain():
    measured = figures(LARGE, ("shape", 5000, MS, 3 * MS))
    assert measured.score.value == pytest.approx(2)
    [assumption] = measured.behaviour.assumptions
    assert assumption.endswith("slower for `f(<list of 5000>)`, taking 3 ms in place of 1 ms.")
