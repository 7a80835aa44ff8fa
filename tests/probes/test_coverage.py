"""Which of Python's sites count as changed, and what a gap says of them."""

from types import SimpleNamespace

import pytest

from evolve_lsp.probes.driver.coverage import Coverage
from evolve_lsp.probes.driver.python.hooks import hooked
from evolve_lsp.probes.driver.python.source import PythonSource

ORIGINAL = """\
def f(items, limit):
    seen = []
    for item in items:
        if item > limit or item in seen:
            continue
        seen.append(item)
    return len(seen)
"""


def source_of(file, text, line, original=None):
    file.write_text(text)
    version = {"path": str(file), "line": line, "others": {}, "changed_lines": None}
    return PythonSource(version, "lib.py", original)


def coverage_of(tmp_path, *edits):
    rewrite = ORIGINAL
    for old, new in edits:
        rewrite = rewrite.replace(old, new)
    sites, sources = {}, {}
    for version, text in (("original", ORIGINAL), ("rewrite", rewrite)):
        source = source_of(tmp_path / version, text, 1, sources.get("original"))
        sites[version] = hooked(source, str(tmp_path), "lib.py", ()).sites
        sources[version] = source
    return Coverage(SimpleNamespace(entry_name="f", sites=sites.get, source=sources.get))


def new_in(coverage, version, kind):
    sites = (coverage.sites[version][at] for at in sorted(coverage.new[version]))
    return [site["text"] for site in sites if site["kind"] == kind]


def test_renamed_variables_change_nothing(tmp_path):
    assert coverage_of(tmp_path, ("seen", "kept")).new == {"original": set(), "rewrite": set()}


def test_a_negated_condition_has_the_same_branches(tmp_path):
    edit = ("item > limit or item in seen", "not (limit >= item and item not in seen)")
    assert new_in(coverage_of(tmp_path, edit), "rewrite", "true") == []


def test_a_condition_that_is_turned_round_with_its_arms_has_the_same_branches(tmp_path):
    guard = "if item > limit or item in seen:\n            continue\n        seen"
    edit = (guard, "if item <= limit and item not in seen:\n            seen")
    assert new_in(coverage_of(tmp_path, edit), "rewrite", "true") == []


def test_a_part_that_gets_a_name_has_the_same_branches(tmp_path):
    edit = ("if item > limit", "most = limit\n        if item > most")
    assert new_in(coverage_of(tmp_path, edit), "rewrite", "true") == []


def test_a_choice_in_one_line_has_the_statements_of_an_if(tmp_path):
    edit = ("return len(seen)", "return len(seen) if seen else 0")
    assert new_in(coverage_of(tmp_path, edit), "original", "statement") == []


def test_a_method_that_is_bound_once_changes_no_call(tmp_path):
    bound = ("    for", "    add = seen.append\n    for"), ("seen.append(item)", "add(item)")
    assert new_in(coverage_of(tmp_path, *bound), "original", "statement") == []


@pytest.mark.parametrize(
    ("edit", "kind", "text"),
    [
        ((" or ", " and "), "true", "item > limit"),
        (("item > limit", "item >= limit"), "true", "item >= limit"),
        (("item in seen", "item not in seen"), "true", "item not in seen"),
        (("item in seen", "not item in seen"), "true", "item in seen"),
        (("seen = []", "seen = set()"), "statement", "seen.append(item)"),
    ],
)
def test_a_change_of_meaning_makes_a_site_new(tmp_path, edit, kind, text):
    assert text in new_in(coverage_of(tmp_path, edit), "rewrite", kind)


def test_a_gap_names_the_dropped_condition_and_the_test_to_add(tmp_path):
    coverage = coverage_of(tmp_path, ("item > limit or ", ""))
    for version, sites in coverage.sites.items():
        never = ("true", "item > limit")
        coverage.reached[version] = {
            n for n, s in enumerate(sites) if (s["kind"], s["text"]) != never
        }
    assert coverage.gap() == {
        "reason": "The rewrite drops the original's `item > limit` (line 4), which never "
        "mattered: no input made it true.",
        "next_step": "Add a test of f in which `item > limit` is true.",
    }


@pytest.mark.parametrize(("is_exposed", "has_gap"), [(False, True), (True, False)])
def test_inputs_that_expose_no_planted_fault_leave_a_gap(tmp_path, is_exposed, has_gap):
    coverage = coverage_of(tmp_path, ("len(seen)", "len(seen) + 1"))
    first, second = (("rewrite", at) for at in sorted(coverage.new["rewrite"])[-2:])
    coverage.faults = {first: False, second: is_exposed}
    assert bool(coverage.insensitivity()) == has_gap
