"""What a counterexample says: the smallest differing part first, and the call as code."""

import datetime
import re
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from evolve_lsp.probes.driver import wording
from evolve_lsp.probes.inputs import sequences
from evolve_lsp.probes.values import case_text, render, withholding
from evolve_lsp.probes.values.compare import Comparison, Origin
from tests.probes.cases import case_of, domain_of


class Basket:
    def __init__(self, rows):
        self.rows = rows


def value_of(value):
    return case_of(value=value).children[0].items[0]


def said(before, after, part="result"):
    origin = Origin(part, name="self")
    difference = Comparison().difference(value_of(before), value_of(after), origin)
    return wording.said(case_of(self=before), difference).split("\n")


def positional(**arguments):
    case = case_of(**arguments)
    case.children[0].tag = ("entry", "", len(arguments), 0)
    return case


def wide(**changes):
    return SimpleNamespace(**{**{f"field{n}": "some text" for n in range(30)}, **changes})


LONG = list(range(500))


@pytest.mark.parametrize(
    ("before", "after", "headline"),
    [
        ([0], [0, 0], "The original returns [0]. The rewrite returns [0, 0]."),
        ([1, 0], [0, 1], "The order differs."),
        ([1], (1,), "The type differs: tuple in place of list."),
        ({"a": [1, 2]}, {"a": [1, 3]}, "`result['a'][1]` is 3 in place of 2."),
        (wide(), wide(field29=""), "`result.field29` is '' in place of 'some text'."),
        (wide(more=1), wide(), "The result lacks the attribute more."),
        (
            [7, *LONG],
            [7, *LONG[:300], *LONG[301:]],
            "The result has a length of 500 in place of 501. "
            "At position 301, it has 301 in place of 300.",
        ),
        (
            {n * n: n for n in LONG},
            {n * n: n for n in LONG if n != 20},
            "The result lacks the key 400.",
        ),
        ({-9, *LONG}, {-8, *LONG}, "The result lacks the member -9, and has the extra member -8."),
        (
            re.compile("a", re.IGNORECASE),
            re.compile("a"),
            "The original returns re.compile('(?i)a'). The rewrite returns re.compile('a').",
        ),
    ],
)
def test_the_first_line_names_the_smallest_part_that_differs(before, after, headline):
    assert said(before, after)[0] == headline


def test_a_large_argument_is_not_shown_again():
    assert said(wide(kept=[0]), wide(kept=[0, 0]), "argument") == [
        "The rewrite leaves `self.kept` as [0, 0] in place of [0]."
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (
            datetime.datetime(2021, 10, 31, 2, 30, tzinfo=ZoneInfo("Europe/Oslo"), fold=1),
            "datetime.datetime(2021, 10, 31, 2, 30, tzinfo=ZoneInfo('Europe/Oslo'), fold=1)",
        ),
        ([0] * 5_000, "[0] * 5000"),
        (tuple(range(3, 900, 3)), "tuple(list(range(3, 900, 3)))"),
        ([None, *LONG, 7], "[None] + list(range(500)) + [7]"),
        ([3, 1, 2] * 900 + [3], "[3, 1, 2] * 900 + [3]"),
        ("ab" * 5_000, "'ab' * 5000"),
        ([{"id": f"n{n}"} for n in LONG], "[{'id': 'n' + str(i)} for i in range(500)]"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_reads_as_the_expression_that_makes_it(value, text):
    assert render.show(value_of(value)) == text
    assert eval(text) == value


def test_a_deep_value_is_described():
    deep = []
    for _ in range(99):
        deep = [deep]
    assert render.show(value_of(deep)) == "[[…]] (nested 100 deep)"


def test_an_object_that_calls_share_is_named_once():
    case = positional(self=Basket([0]), limit=1)
    assert case_text.show_case(case, "Basket.load") == "Basket(rows=[0]).load(1)"
    assert case_text.show_case(sequences.repeated(case, [case]), "Basket.load") == (
        "basket = Basket(rows=[0]); basket.load(1); basket.load(1)"
    )
    held = sequences.holding(case, domain_of(case))
    assert case_text.show_case(held, "Basket.load") == "rows = [0]; Basket(rows=rows).load(1)"


def test_a_wide_object_keeps_the_attributes_that_matter():
    shown = case_text.show_case(positional(item=wide(strict=True)), "load", {"strict"})
    assert shown == "load(SimpleNamespace(strict=True, …))"


def test_masked_values_show_in_no_expression_recipe_or_path(monkeypatch):
    monkeypatch.setattr(withholding, "_shown", set())
    moment = datetime.datetime(2021, 6, 1, tzinfo=ZoneInfo("Europe/Oslo"))
    values = [moment, re.compile("Oslo"), list(range(2021, 2099)), "Oslo" * 99, {"Oslo": 1}]
    texts = [case_text.show_case(case_of(value=each), "f") for each in values]
    texts += said({"Oslo": moment}, {"Oslo": moment.replace(day=2)})
    texts += said({"Oslo": 1, **dict.fromkeys(LONG)}, dict.fromkeys(LONG))
    assert not re.search("Oslo|2021", "\n".join(texts))
