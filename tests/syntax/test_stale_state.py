"""Other code that writes what a change has indexed or cached."""

import pytest

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.stale_state import stale_risks
from tests.support import write

SHELF = """class Shelf:
    def __init__(self, rows):
        self._rows = list(rows)

    def has(self, row):
        return row in self._rows
"""
INDEXED = SHELF.replace("(rows)\n", "(rows)\n        self._known = set(rows)\n").replace(
    "in self._rows", "in self._known"
)
RATES = """RATES = {}
def _rate(key):
    return RATES[key]
def gross(key):
    return _rate(key)
"""
CACHED = "import functools\n" + RATES.replace("def gross", "@functools.cache\ndef gross")
BY_HAND = (
    RATES.replace("return _rate(key)", "return _SEEN.setdefault(key, _rate(key))") + "_SEEN = {}\n"
)
SCRIPT = (
    "let unit = 1;\nfunction use(u) {\n  unit = u;\n}\nfunction size(n) {\n  return n * unit;\n}\n"
)
MEMOISED = "const seen = {};\n" + SCRIPT.replace("n * unit", "(seen[n] ??= n * unit)")


def risks(root, before, after, other, path="lib.py"):
    snapshot = Snapshot(write(root, {path: before, f"other{path[3:]}": other}))
    scope = Scope((Outline(path, before.encode()).targets()[-1],), {path: snapshot.read(path)})
    return " ".join(stale_risks(scope, ChangeSet({path: after.encode()}), snapshot))


@pytest.mark.parametrize(
    ("other", "writer"),
    [
        ("def empty(shelf):\n    shelf._rows = []", "empty"),
        ("def drop(shelf):\n    del shelf._rows[0]", "drop"),
        ("class Deep(Shelf):\n    def put(self, x):\n        self._rows.insert(0, x)", "Deep.put"),
        ("class Table:\n    def put(self, x):\n        self._rows.append(x)", None),
        ("def count(shelf):\n    return len(shelf._rows) == 1", None),
    ],
)
def test_a_writer_of_an_indexed_attribute_is_named(tmp_path, other, writer):
    expected = (
        f"{writer} in other.py changes `_rows` of Shelf, and may leave the new `_known` stale."
    )
    assert risks(tmp_path, SHELF, INDEXED, other) == (expected if writer else "")


@pytest.mark.parametrize("after", [CACHED, BY_HAND])
@pytest.mark.parametrize(
    ("other", "is_risk"),
    [
        ("from lib import RATES\ndef put(key):\n    RATES[key] = 1", True),
        ("import lib\ndef put(rates):\n    lib.RATES = rates", True),
        ("from lib import RATES\ndef get(key):\n    return RATES[key] == 1", False),
        ("RATES = {}\ndef put(key):\n    RATES[key] = 1", False),
    ],
)
def test_a_writer_of_what_a_cached_function_reads_is_named(tmp_path, after, other, is_risk):
    assert ("put in other.py changes `RATES`" in risks(tmp_path, RATES, after, other)) == is_risk


def test_a_rewrite_that_keeps_nothing_has_no_risk(tmp_path):
    other = "from lib import RATES\ndef put(key):\n    RATES[key] = 1"
    assert not risks(
        tmp_path, RATES, RATES.replace("return _rate(key)", "return RATES[key]"), other
    )


def test_in_javascript(tmp_path):
    assert "use in lib.js changes `unit`" in risks(tmp_path, SCRIPT, MEMOISED, "", "lib.js")
