import ast

import pytest

from benchmarks.regressions.definitions import definitions_in
from benchmarks.regressions.faults import faults
from benchmarks.regressions.packages import without_other_tests
from benchmarks.regressions.rewrites import rewrites

SAMPLE = """\
def sample(items, limit):
    "Sorts out the items: é."
    kept = []
    for item in items:
        if item != "é" and item is not None:
            kept.append(item)
    if limit in (0, 1):
        limit = 2
    else:
        limit = limit + 1
    while len(kept) > limit:
        kept.pop()
    if limit == 3 or limit == 4:
        if isinstance(items, (list, set)):
            return [str(one) for one in kept if one]
    has_text = any(isinstance(each, str) for each in kept)
    if has_text:
        kept.reverse()
    return kept if limit < 6 else None
"""


def variants(make, source):
    [definition] = definitions_in(source)
    return list(make(definition))


def results(code):
    names = {}
    exec(code, names)
    inputs = ([], [0, None, "é", "a", 5, 6, 7], (1, 2, 3, 4))
    return [names["sample"](items, limit) for items in inputs for limit in range(7)]


def test_every_rewrite_changes_the_code_and_keeps_its_results():
    found = variants(rewrites, SAMPLE)
    assert len({each.kind for each in found}) >= 18
    for each in found:
        assert ast.dump(ast.parse(each.code)) != ast.dump(ast.parse(SAMPLE)), each.kind
        assert results(each.code) == results(SAMPLE), each.code


@pytest.mark.parametrize(
    "body",
    [
        "out = []\n    for x in items:\n        out.append(x)\n    return out, x",
        "out = []\n    for x in items:\n        out.append(len(out))\n    return out",
        "x = 1\n    out = [x for x in items]\n    return out, x",
        "return [lambda: x for x in items]",
    ],
)
def test_a_loop_keeps_its_form_where_its_scope_matters(body):
    found = variants(rewrites, f"def f(items):\n    {body}\n")
    assert not [each for each in found if "comprehension" in each.kind]


def test_a_fault_changes_one_token_outside_messages_and_annotations():
    source = """\
def f(a, b=1):
    "0"
    if not a < 2:
        raise ValueError(a + 1)
    c: Literal[1] = min(a)
"""
    lines = {each.code.split("\n")[each.line - 1].strip() for each in variants(faults, source)}
    assert lines == {
        *("if a < 2:", "if not a <= 2:", "if not a > 2:", "if not a < 3:", "if not a < 1:"),
        *("if not b < 2:", "c: Literal[1] = max(a)", "c: Literal[1] = min(b)"),
    }


def test_other_tests_are_deleted_and_helpers_stay():
    source = """\
def helper(): ...
@mark(1)
def test_a(): ...
class One:
    def test_a(self): ...
class Two:
    def setUp(self): ...
    def test_a(self): ...
    def test_b(self): ...
"""
    assert without_other_tests(source, ["Two.test_a"]).split("\n") == [
        *("def helper(): ...", "class One:", "    pass", "class Two:"),
        *("    def setUp(self): ...", "    def test_a(self): ...", ""),
    ]
