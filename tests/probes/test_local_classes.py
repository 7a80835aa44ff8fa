import importlib

import pytest

from evolve_lsp.probes.values.names import NameResolver, resolve

SOURCE = """
LIMIT = 3

class TestIt:
    def test_it(self, seen=()):
        from dataclasses import dataclass

        class Base:
            most = LIMIT

        @dataclass
        class Row(Base):
            size: int

            def is_small(self):
                return self.size < self.most

        class Spy:
            def note(self):
                return seen

        return Base, Row, Spy
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / f"test_{tmp_path.name}.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module(f"test_{tmp_path.name}")


def test_a_tests_own_class_is_defined_again_with_what_it_needs(module, tmp_path):
    names = NameResolver(str(tmp_path), None)
    base, row = (resolve(*names.of_definition(each)) for each in module.TestIt().test_it()[:2])
    assert issubclass(row, base)
    assert (row(2).is_small(), row(3).is_small()) == (True, False)
    assert resolve(*names.of_definition(row)) is row


def test_a_class_that_uses_the_tests_variables_has_no_name(module, tmp_path):
    spy = module.TestIt().test_it()[2]
    assert NameResolver(str(tmp_path), None).of_definition(spy) is None
