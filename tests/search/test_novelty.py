import pytest

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.iterations import Iteration, Operator
from evolve_lsp.core.source import Source
from evolve_lsp.propose.proposer import CodeProposer
from evolve_lsp.search.novelty import Novelty, similarity
from evolve_lsp.syntax.bounds import Bounds
from evolve_lsp.syntax.outline import Outline

PADDING = "".join(f"    log.step{n}(limit, {n}, 'x{n}')\n" for n in range(60))
ORIGINAL = f"""\
def f(items, limit):
    total = 0
    count = 1
{PADDING}    for item in items:
        scale = limit * 2
        if item > limit:
            total += item - scale
    size = len(items)
    return emit(total, count, size=size), f"{{scale}}"
"""
[TARGET] = Outline("a.py", ORIGINAL.encode()).named("f")
REORDERED = {"    total = 0\n    count = 1\n": "    count = 1\n    total = 0\n"}


def described(changes):
    text = ORIGINAL
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return CodeProposer([], None, Bounds(Scope.of(TARGET, Source(ORIGINAL.encode())))).describe(
        ChangeSet({TARGET.path: text.encode()}), ""
    )


def objection(changes, threshold=0.95, is_sound=True):
    novelty, old, new = Novelty(threshold), described({}), described(changes)
    novelty.add(0, old.fingerprint, old.sketch, is_sound=is_sound)
    made = Iteration(1, "", Operator.FULL, 0, "", fingerprint=new.fingerprint, sketch=new.sketch)
    return novelty.objection(made)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"total = 0": "total  =  0  # the sum"}, "same code"),
        ({"total": "sum_", "count": "n"}, "other names"),
        (REORDERED, "another order"),
    ],
)
def test_the_same_code_in_disguise_is_a_duplicate(changes, words):
    assert words in objection(changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"limit * 2": "limit * 3"},
        {"item > limit": "item >= limit"},
        {"item - scale": "scale - item"},
        {"len(items)": "sum(items)"},
        {"log.step7(": "log.step8("},
        {"emit(total, count": "emit(count, total"},
        {"size=size": "n=n", "size =": "n ="},
        {"scale =": "factor =", "- scale": "- factor"},
        {"        scale = limit * 2\n": "", "    for item": "    scale = limit * 2\n    for item"},
        {"    size = len": "        size = len"},
    ],
)
def test_the_smallest_real_change_is_not(changes):
    assert similarity(described({}).sketch, described(changes).sketch) > 0.85
    assert objection(changes) is None


@pytest.mark.parametrize(
    "pair", [("a = x", "x = x + 1"), ("a = x.pop()", "b = x.pop()"), ("a = 1", "a = 2")]
)
def test_assignments_that_depend_on_their_order_are_not_reorderable(pair):
    first, second = (
        described({"    count = 1\n": "".join(f"    {line}\n" for line in order)}).sketch
        for order in (pair, pair[::-1])
    )
    assert first.unordered != second.unordered


def test_another_order_is_tried_after_a_discard_or_with_the_check_off():
    assert objection(REORDERED, is_sound=False) is None
    assert objection(REORDERED, threshold=1) is None


def test_similarity_falls_with_what_is_shared():
    half = described({PADDING[: len(PADDING) // 2].rpartition("\n")[0] + "\n": ""})
    none = described({ORIGINAL.partition("\n")[2]: "    return sorted(items)[:limit]\n"})
    whole = described({}).sketch
    assert 0.35 < similarity(whole, half.sketch) < 0.75
    assert similarity(whole, none.sketch) < 0.1
