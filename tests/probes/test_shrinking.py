import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evolve_lsp.probes.inputs.sequences import repeated
from evolve_lsp.probes.inputs.shrinking import smaller
from evolve_lsp.probes.values import nodes
from evolve_lsp.probes.values.case_text import show_case
from tests.probes.cases import built, case_of, domain_of, session_of

seeded = settings(derandomize=True, max_examples=30, deadline=None, database=None)
NUMBERS = st.lists(st.integers(-(10**6), 10**6), max_size=8)


def shrunk(case, still_fails, options=(), **hints):
    """Takes the first smaller case that still fails, as the examiner does, until none does."""
    domain = domain_of(case, **hints)
    for _ in range(500):
        packed = nodes.pack(case)
        others = (each for each in smaller(case, domain, options) if nodes.pack(each) != packed)
        if not (better := next(filter(still_fails, others), None)):
            return case
        case = better
    raise AssertionError("Shrinking does not end.")


@pytest.mark.parametrize(
    ("value", "fails", "least"),
    [
        ([5, 900, -3, 41, 7], lambda v: any(each < 0 for each in v), [-1]),
        ([5, 900, 41, 900, 7], lambda v: len(set(v)) < len(v), [0, 0]),
        (123_456, lambda v: v > 1000, 1001),
        ("one, two;three", lambda v: ";" in v, ";"),
        (b"ab\0cd", lambda v: b"\0" in v, b"\0"),
        ([2.71828, 1.5], lambda v: any(each > 2 for each in v), [3.0]),
        ([[1, 2], [], [3, 4, 5]], lambda v: any(len(row) > 2 for row in v), [[0, 0, 0]]),
        ({4: "four", 8: "", 15: "x"}, lambda v: "" in v.values(), {0: ""}),
    ],
)
def test_a_counterexample_becomes_the_least_one(value, fails, least):
    found = shrunk(case_of(value=value), lambda case: fails(built(case)["value"]))
    assert built(found) == {"value": least}


@seeded
@given(NUMBERS, st.text(max_size=8))
def test_every_option_is_smaller_and_the_case_is_left_alone(values, text):
    def size(values, text):
        return len(values), len(text), sum(2 * abs(each) + (each < 0) for each in values)

    case = case_of(values=values, text=text)
    for option in smaller(case, domain_of(case)):
        assert size(**built(option)) < size(values, text)
    assert built(case) == {"values": values, "text": text}


@seeded
@given(NUMBERS.filter(lambda values: len(set(values)) > 1).map(sorted))
def test_every_option_keeps_the_rules_of_the_domain(values):
    case = case_of(values=values, n=len(values))
    for each in map(built, smaller(case, domain_of(case, expects_order=True))):
        assert each == {"values": sorted(each["values"]), "n": len(each["values"])}


def test_the_boldest_cut_comes_first():
    case = case_of(values=[1, 2, 3, 4])
    lists = [built(each)["values"] for each in smaller(case, domain_of(case))]
    assert lists[:3] == [[], [3, 4], [1, 2]]


def test_steps_that_do_not_matter_go_and_the_constructor_stays():
    def calls(case):
        return [step.call.name for step in case.children]

    case = session_of(("put", 7), ("get", 7), ("drop", 7), ("put", 9), ("get", 9))
    found = shrunk(case, lambda each: "drop" in calls(each))
    assert calls(found) == ["", "drop"]
    assert found.children[1].field("value") == 0


def test_optional_arguments_and_earlier_calls_that_do_not_matter_go():
    first, second = case_of(text="a", strict=False), case_of(text="b", strict=True, limit=3)
    found = shrunk(
        repeated(first, [second]),
        lambda case: any(step.field("strict") for step in case.children),
        ["strict", "limit"],
    )
    assert show_case(found, "parse") == "parse(text='', strict=True)"


def test_a_long_input_is_halved_until_an_expression_can_stand_for_it():
    case = case_of(rows=[{"id": n * n % 997} for n in range(1_000)])
    found = shrunk(case, lambda each: len({row["id"] for row in built(each)["rows"]}) > 220)
    assert show_case(found, "f").endswith(" for i in range(221)])")
