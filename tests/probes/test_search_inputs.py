"""The changes to cases that operands, patterns and evidence of types lead to."""

import random
import re

import pytest

from evolve_lsp.probes.driver.python.documents import documents
from evolve_lsp.probes.inputs import extremes, patterns
from evolve_lsp.probes.inputs.operands import Substitutions
from evolve_lsp.probes.values.nodes import Node
from tests.probes.cases import built, case_of, domain_of


@pytest.mark.parametrize(
    "pattern",
    [r"X\d{3}-[A-F]{2}", r"(?x) (v|V)? \d+ (\. \d+)*", r"(['\"])[^'\"]+\1", rb"\s*[a-c]\W"],
)
def test_examples_of_a_pattern_match_it(pattern):
    found = patterns.examples(pattern, random.Random(0), 20)
    assert len(found) > 5
    assert all(re.fullmatch(pattern, each) for each in found)


def test_a_pattern_that_python_cannot_read_has_no_examples():
    assert patterns.examples(r"\p{L}+", random.Random(0), 5) == []


def substituted(case, use, first, second):
    domain = domain_of(case)
    changes = Substitutions(case, domain, random.Random(0)).changes(use, first, second)
    return [built(domain.changed(case, at, change)) for at, change in changes]


@pytest.mark.parametrize(
    ("given", "use", "first", "second", "wanted"),
    [
        (7, "equal", 7, 9001, 9001),
        (7, "equal", 17, 110, 100),
        ([1, 2], "equal", 2, 5, [1, 2, 1, 2, 1]),
        ("a SELECT b", "equal", "select", "drop", "a drop b"),
        ("v12", "equal", 12, 99, "v99"),
        ("x", "member", "x", Node("tuple", None, None, ["north"]), "north"),
        ({1: "a"}, "key", 40, Node("tuple", None, None, [1]), {1: "a", 40: "a"}),
        ("name", "part", "name", "--", "--name"),
    ],
)
def test_an_operand_takes_the_place_of_the_other(given, use, first, second, wanted):
    assert {"value": wanted} in substituted(case_of(value=given), use, first, second)


def test_another_type_leaves_the_domain_until_it_is_admitted():
    domain, other = domain_of(case_of(items=[1])), case_of(items=[None])
    assert domain.excuse(case_of(items=[5, 6])) is None
    assert domain.excuse(other) == "`items[]` is None"
    domain.admit(other)
    assert domain.excuse(other) is None


def test_a_record_without_a_key_that_all_have_leaves_the_domain():
    domain = domain_of(case_of(rows=[{"id": 1, "name": "a"}]))
    assert domain.excuse(case_of(rows=[{"id": 1}])) == "`rows[]` has no 'name'"


def test_a_table_of_parents_is_deepened_in_both_orders():
    seed = case_of(parents={"b": "a", "a": None})
    domain = domain_of(seed)
    forwards, backwards = (built(each)["parents"] for each in extremes.deepened(seed, domain, 50))
    depth, name = 0, next(iter(backwards))
    while name := backwards[name]:
        depth += 1
    assert depth == 51
    assert list(forwards) == list(backwards)[::-1]


def test_the_entries_of_a_long_list_are_separate_objects():
    seed = case_of(rows=[[1]])
    rows = built(extremes.lengthened(seed, domain_of(seed), 0, 40, is_distinct=False))["rows"]
    assert len(set(map(id, rows))) == 40


def test_a_manual_gives_its_examples_but_not_those_marked_to_be_skipped(tmp_path):
    (tmp_path / "README.md").write_text(">>> total([1])\n1\n>>> erase()  # doctest: +SKIP\n")
    assert documents(str(tmp_path), {}, ["total"]) == [{"file": "", "examples": ["total([1])\n"]}]
