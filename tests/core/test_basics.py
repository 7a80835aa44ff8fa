import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolve_lsp.core import stats, text, wording
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.measurements import Metric, Score
from evolve_lsp.core.source import Source

files = st.lists(st.sampled_from([b"a", b"b", b"\n", b"\r\n", b"\r", b"\f"])).map(b"".join)


@given(files, files)
def test_line_edits_turn_one_text_into_the_other(old, new):
    assert text.apply_edits(old, text.line_edits(old, new)) == new


def test_only_cr_and_lf_end_lines():
    assert text.line_starts("a\fb\u2028c\rd\r\ne\n".encode()) == [0, 8, 11, 13]


def test_escape_codes_are_spelled_out():
    assert text.printable("a\x1b[2J\tb\r\n") == "a\\x1b[2J\tb\n"


@pytest.mark.parametrize(
    "data",
    [
        "s = 'é'\n".encode(),
        "s = 'é'\r\n".encode("utf-8-sig"),
        "#!/bin/python\n# -*- coding: latin-1 -*-\ns = 'é'".encode("latin-1"),
        "/* -*- coding: latin-1 -*- */\ns = 'é'".encode("latin-1"),
        "<?php\n// vim: set fileencoding=cp1252 :\ns = 'é'".encode("cp1252"),
        "# The encoding: base64\ns = 'é'".encode(),
        "// Run-length coding: ascii only\ns = 'é'".encode(),
    ],
)
def test_a_source_is_utf8_inside_and_unchanged_on_disk(data):
    source = Source.from_disk(data, Path("a.py"))
    assert "s = 'é'".encode() in source.text
    assert not source.text.startswith(b"\xef\xbb\xbf")
    assert source.on_disk() == data


@pytest.mark.parametrize("data", ["x".encode("utf-16"), b"# coding: ascii\n\xe9"])
def test_an_unreadable_encoding_is_refused(data):
    with pytest.raises(BadInput, match=r"a\.py"):
        Source.from_disk(data, Path("a.py"))


@pytest.mark.parametrize(
    ("confidence", "freedom", "tabulated"),
    [(0.95, 1, 12.706), (0.95, 2, 4.303), (0.95, 7, 2.365), (0.99, 10, 3.169), (0.999, 5, 6.869)],
)
def test_t_quantiles_match_the_tables(confidence, freedom, tabulated):
    assert stats.t_quantile(confidence, freedom) == pytest.approx(tabulated, abs=1e-3)


@pytest.mark.parametrize("count", [3, 8, 24])
def test_the_interval_covers_the_truth_95_times_in_100(count):
    rng = random.Random(count)
    intervals = [stats.mean_interval([rng.gauss(0, 1) for _ in range(count)]) for _ in range(1500)]
    assert 0.93 < sum(one.low < 0 < one.high for one in intervals) / len(intervals) < 0.97


def test_one_disturbed_round_neither_makes_nor_hides_a_gain():
    assert stats.ratio_interval([1.0, 1.01, 0.99] * 3 + [9.0]).low < 1
    assert stats.ratio_interval([1.2, 1.21, 1.19] * 3 + [0.1]).low > 1.15


@pytest.mark.parametrize(
    ("score", "words"),
    [
        (Score(3.04, 2.8, 3.2), "3.0x faster"),
        (Score(0.5, 0.4, 0.6), "2.0x slower"),
        (Score(1.3, 0.9, 1.8), "no clear change"),
    ],
)
def test_a_figure_is_given_only_when_it_is_not_noise(score, words):
    assert wording.gain(Metric.TIME, score) == words
