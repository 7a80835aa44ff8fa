import pytest

from evolve_lsp.evaluate.scoring.printed_output import PrintedOutput


def difference(*runs):
    output = PrintedOutput(["/copies/original", "/copies/candidate"])
    for run in runs[:-1]:
        output.add_original(run.encode())
    return output.difference(runs[-1].encode())


@pytest.mark.parametrize(
    "runs",
    [
        ("sum 7 in 1.2 s", "sum 7 in 40 ms"),
        ("3 passed in 1.20s", "3 passed in 0.04s"),
        ('{"elapsed": 1.2, "sum": 7}', '{"elapsed": 0.1, "sum": 7}'),
        ("Time (s): 1.2", "Time (s): 0.1"),
        ("done after 0:00:02", "done after 0:00:00"),
        ("900 rows/s, peak 12 MB", "12,000 rows/s, peak 3 MB"),
        ("5 loops, best of 5: 50 msec per loop", "5000 loops, best of 5: 51 usec per loop"),
        ("job 3fa9 sum 7", "job 81bc sum 7", "job c00e sum 7"),
        ("by a-b: sum 7", "by c: sum 7", "by d-e-f: sum 7"),
        ("a\nb\nsum 7", "b\na\nsum 7", "sum 7\na\nb"),
        ("tick\nsum 7", "tick\ntick\ntick\nsum 7", "tick\nsum 7\n"),
        ("f 1.1 1.2 1.3 5\n------", "f 1.2 1.3 1.4 5\n------", "f 0.1 0.2 0.3 90\n---"),
        ("mean 0.30000000000000004", "mean 0.3"),
        ("/copies/original/lib.py:12: warning", "/copies/candidate/lib.py:15: warning"),
        ("a\nb\npar\n[9 bytes cut]\nt\ny\nz", "a\npa\n[7 bytes cut]\nrt\nx\ny\nz"),
    ],
)
def test_what_is_measured_or_varies_is_no_difference(runs):
    assert difference(*runs) is None


@pytest.mark.parametrize(
    ("runs", "said"),
    [
        (("3fa9", "3fa8"), "prints `3fa8` in place of `3fa9`."),
        (("sum 7 in 1.2 s", "sum 8 in 0.1 s"), "`sum 8 in 0.1 s`"),
        (("job 3fa9 sum 7", "job 81bc sum 7", "job c00e sum 8"), "sum 8"),
        (("job 3fa9 [1, 2]", "job 81bc [1, 2]", "job c00e [1]"), "[1]`"),
        (("a\nb", "b\na"), "prints `b` in place of `a`."),
        (("a\nb\nsum 7", "b\na\nsum 7", "a\nb\nsum 8"), "no longer prints `sum 7`."),
        (("9:59:59,1 sum 7", "10:00:00,2 sum 7", "10:00:01,3 sum 8"), "sum 8"),
        (("by a-b: sum 7", "by c: sum 7", "by d-e-f: sum 8"), "sum 8"),
        (("a\nb", "a"), "no longer prints `b`."),
        (("a", "a\nb"), "also prints `b`."),
        (("12345678901234567890", "12345678901234567891"), "891`"),
        (("mean 0.3001", "mean 0.3002"), "0.3002"),
        (("balance 5", "balance -5"), "-5"),
        (("x" * 900 + "a", "x" * 900 + "b"), "xb`"),
        (("a\npar\n[9 bytes cut]\nt\nz", "a\npa\n[7 bytes cut]\nrt\ny"), "`y` in place of `z`"),
    ],
)
def test_another_result_is_a_difference(runs, said):
    assert said in difference(*runs)


@pytest.mark.parametrize("part", ["x", "7", "123,"])
def test_a_very_long_line_is_compared(part):
    line = part * (100_000 // len(part))
    assert "9` in place of" in difference(line, line + "9")
