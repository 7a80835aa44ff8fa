from evolve_lsp.evaluate.measured import _Figures


def test_the_times_that_are_shown_agree_with_the_paired_ratio():
    # Load fell on other slices of each side, so their medians say the reverse of their ratio.
    pair = {"cold": [(0.004, 0.005, 2.0)], "imports": [(0, 0), (0, 0)]}
    inputs = [{"call": "f()", "is_scored": True, "is_small": False}]
    measured = _Figures({"inputs": inputs, "pairs": [pair] * 8}, True).of_time()
    assert measured.evidence[0] == "2 ms in place of 4 ms for `f()`."
