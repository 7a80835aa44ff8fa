import math
import random

import pytest

from evolve_lsp.probes.inputs.mutation import Mutator
from evolve_lsp.probes.inputs.options import with_value, without_option
from evolve_lsp.probes.values import nodes
from tests.probes.cases import built, case_of, domain_of, session_of

SEEDS = {
    "numbers": {"values": [3, 1, 2], "scale": 1.5},
    "text": {"text": "a b, c", "data": b"ab", "flag": True},
    "records": {"rows": [{"id": 1, "name": "ann"}, {"id": 2, "name": "bo"}]},
    "nested": {"graph": {"a": ["b"], "b": ["a", "c"], "c": []}, "seen": {"a"}},
}
each_seed = pytest.mark.parametrize("arguments", SEEDS.values(), ids=SEEDS)


def mutator_of(*seeds, constants=(), defaults=None, seed=0, **hints):
    return Mutator(domain_of(*seeds, **hints), list(constants), defaults or {}, random.Random(seed))


def variations(mutator, seed, count=150):
    return [mutator.variation(seed) for _ in range(count)]


@each_seed
def test_one_seed_gives_one_sequence_of_many_distinct_cases(arguments):
    seed = case_of(**arguments)
    first, again, other = (
        list(map(nodes.pack, variations(mutator_of(seed, seed=each), seed))) for each in (1, 1, 2)
    )
    assert first == again != other
    assert len(set(first)) > 50


@each_seed
def test_every_change_keeps_the_types_and_leaves_the_seed_alone(arguments):
    seed = case_of(**arguments)
    mutator = mutator_of(seed, constants=[7, "x"])
    cases = [*variations(mutator, seed), *mutator.edge_cases([seed]), *mutator.boundaries([seed])]
    types = {name: type(value) for name, value in arguments.items()}
    for case in (*cases, *mutator.relabellings(), mutator.nudged(seed)):
        assert {name: type(value) for name, value in built(case).items()} == types
    assert built(seed) == arguments


def test_edge_cases_hold_the_awkward_values_and_the_neighbours_of_constants():
    seed = case_of(values=[3, 1], text="ab")
    found = list(map(built, mutator_of(seed, constants=[500, "key"]).edge_cases([seed])))
    lists, texts = [each["values"] for each in found], {each["text"] for each in found}
    assert all(each in lists for each in ([], [3], [1, 3], [3, 3, 3], [3, 1, 3, 1]))
    assert {0, -1, 499, 500, 501, 2**53 + 1} <= {each[0] for each in lists if each}
    assert {"", " ab ", "ab\n", "AB", "key"} <= texts


def test_each_number_of_the_source_is_put_in_each_place():
    seed = case_of(values=[3, 4], scale=1.5)
    assert list(map(built, mutator_of(seed, constants=[90, 1, math.inf]).boundaries([seed]))) == [
        {"values": [3, 4], "scale": 90.0},
        {"values": [90, 4], "scale": 1.5},
        {"values": [3, 90], "scale": 1.5},
    ]


def test_a_count_always_follows_its_list_and_edge_cases_stay_sorted():
    seed = case_of(values=[1, 4, 9], n=3)
    mutator = mutator_of(seed, expects_order=True)
    assert all(v["n"] == len(v["values"]) for v in map(built, variations(mutator, seed)))
    assert all(v["values"] == sorted(v["values"]) for v in map(built, mutator.edge_cases([seed])))


def test_a_number_that_was_too_slow_is_not_reached_again():
    seed = case_of(n=5)
    mutator = mutator_of(seed)
    assert max(built(each)["n"] for each in mutator.edge_cases([seed])) > 10**9
    mutator.avoid([case_of(n=1000)])
    cases = [*mutator.edge_cases([seed]), *variations(mutator, seed)]
    assert max(abs(built(each)["n"]) for each in cases) <= 500


def test_a_relabelled_graph_is_the_same_graph():
    seed = case_of(graph={1: [2], 2: [1, 3], 3: []}, start=1)
    [case] = mutator_of(seed).relabellings()
    assert built(case) == {"graph": {1001: [1002], 1002: [1001, 1003], 1003: []}, "start": 1001}


def test_a_repeated_entry_is_a_copy_and_not_an_alias():
    seed = case_of(rows=[[1], [2]])
    for case in variations(mutator_of(seed), seed):
        rows = built(case)["rows"]
        assert len(set(map(id, rows))) == len(rows)


def test_an_option_that_no_test_gives_can_be_given_and_left_out_again():
    seed = case_of(values=[1, 2])
    case = with_value(seed, domain_of(seed), "reverse", True, is_option=True)
    assert built(case) == {"values": [1, 2], "reverse": True}
    assert built(without_option(case, "reverse")) == {"values": [1, 2]}


def test_varied_steps_still_start_with_the_constructor_and_use_only_earlier_results():
    seed = session_of(("put", 1), ("get", 1))
    cases = variations(mutator_of(seed), seed)
    for case in cases:
        first, *rest = case.children
        assert first.call.how == "entry"
        assert all(nodes.needs(step) == {first.call.number} for step in rest)
    assert min(len(each.items) for each in cases) < 3 < max(len(each.items) for each in cases)


def test_a_nudged_case_is_near_its_seed_but_never_equal():
    seed = case_of(n=10, text="ab")
    mutator = mutator_of(seed)
    for each in (built(mutator.nudged(seed)) for _ in range(30)):
        assert (10 < each["n"] < 20, each["text"]) == (True, "abb")


def test_a_large_case_is_scrambled_with_repeats():
    seed = case_of(values=list(range(100, 180)))
    values = built(mutator_of(seed).scrambled(nodes.copy(seed)))["values"]
    assert len(set(values)) < len(values) == 90
    assert values != sorted(values)
