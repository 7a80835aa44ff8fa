import pytest

from evolve_lsp.probes.driver.python.ignored_parameters import ignored_parameters
from tests.probes.test_coverage import source_of

TEMPLATE = """class Box:
    def find(self, item, key=None, *, limit=None):
        return {}

    def __init__(self, same, size):
        self.same = same or max
        self.size: int = size
        self.seen = []

    def matches(self, item):
        return self.same(item)
"""


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("self.same(item)", "max(item)", {"self.same": True}),
        ("self.same(item)", "next(map(self.same, [item]))", {}),
        ("self.same(item)", "self.matches(item)", {}),
        ("self.same(item)", "self.inherited(item)", {"self.same": False}),
        ("self.same(item)", "imported(self, item)", {"self.same": False}),
        ("self.same(item)", "super().find(item)", {"self.same": False}),
        ("item[: self.size], self.seen", "item, []", {"self.size": False}),
        ("key(item) if key else item[:limit]", "item", {"key": True, "limit": False}),
        ("item * 0", "0", {}),
    ],
)
def test_an_option_that_only_the_original_heeds_is_found(tmp_path, before, after, expected):
    original = source_of(tmp_path / "old.py", TEMPLATE.format(before), 2)
    rewrite = source_of(tmp_path / "new.py", TEMPLATE.format(after), 2, original)
    assert dict(ignored_parameters(rewrite)) == expected
