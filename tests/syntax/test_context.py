import re

import pytest

from evolve_lsp.app.runs.context import shown_context
from evolve_lsp.core.privacy.files import FilePrivacy
from evolve_lsp.core.profiles import HotFunction, HotLine, Library, Profile, Stack
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.syntax.context import gather, is_standard, project_imports
from evolve_lsp.syntax.outline import Outline
from tests.syntax.fixtures import cursor, text


@pytest.fixture
def project(tmp_path):
    """Writes the files that follow each `#- path` line."""

    def write(fixture):
        _, *parts = re.split(r"#- (\S+)\n", text(fixture))
        for path, content in zip(parts[::2], parts[1::2], strict=True):
            file, offset = cursor(content)
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(file)
            if "$0" in content:
                target = Outline(path, file).at(offset)
        return Snapshot(tmp_path), target

    return write


def check(context, *headings):
    assert sorted(re.findall(r"(?m)^### (\D+:\d+)", context.markdown())) == sorted(headings)


def test_names_are_followed_across_files_two_levels_deep(project):
    snapshot, target = project("""
        #- src/pkg/__init__.py
        from .deep import exported
        #- src/pkg/main.py
        import pkg.util as u
        from pkg import exported
        from .stars import *
        shadowed = 1
        def $0f(a: "Kind"):
            from . import late
            shadowed = late.lazy()
            return u.first(shadowed) + exported() + STAR
        class Kind: pass
        #- src/pkg/util.py
        def first(a): return second()
        def second(): return third()
        def third(): pass
        #- src/pkg/deep.py
        def exported(): pass
        #- src/pkg/late.py
        def lazy(): pass
        #- src/pkg/stars.py
        from .main import *
        STAR = 1
        """)
    context = gather(snapshot, target)
    check(
        context,
        "Imports: src/pkg/main.py:1",
        "Type: src/pkg/main.py:9",
        "Helper: src/pkg/util.py:1",
        "Helper: src/pkg/util.py:2",
        "Helper: src/pkg/deep.py:1",
        "Helper: src/pkg/late.py:1",
        "Constant: src/pkg/stars.py:2",
    )
    assert "def f(" not in context.markdown()


def test_a_method_gets_its_classs_state(project):
    snapshot, target = project("""
        #- m.py
        class Base:
            def inherited(self): return 1
        class A(Base):
            size: int = 1
            def __init__(self): self.items = []
            def $0m(self): return self.used() + self.inherited()
            def used(self): return 2
            def unrelated(self): return 3
        """)
    shown = gather(snapshot, target).markdown()
    assert all(part in shown for part in ("size: int", "self.items", "return 1", "return 2"))
    assert "return 3" not in shown
    assert "self.used()" not in shown


def test_a_nested_function_gets_the_one_round_it(project):
    snapshot, target = project("#- m.py\nk = 0\ndef f(k):\n    def $0g(): return k + 1\n")
    context = gather(snapshot, target)
    check(context, "Enclosing function: m.py:2")
    assert "k + 1" not in context.markdown()


def test_callers_and_tests(project):
    snapshot, target = project("""
        #- m.py
        def $0slow(): pass
        def caller(): slow()
        def stranger(slow):
            import os
            slow()
        #- tests/test_a.py
        import m
        def test_indirect(): m.caller()
        #- tests/test_b.py
        from m import slow as quick
        def test_direct(): quick()
        #- tests/test_c.py
        def test_other(): pass
        """)
    context = gather(snapshot, target)
    check(context, "Caller: m.py:2", "Test: tests/test_b.py:2")
    assert context.test_files == ("tests/test_b.py", "tests/test_a.py")


def test_the_budget_is_kept_and_cuts_are_named(project):
    names = [f"g{'x' * n}" for n in range(20)]
    helpers = "".join(f'def {name}():\n    """Doc."""\n' + "    x = 1\n" * 99 for name in names)
    snapshot, target = project(f"#- m.py\ndef $0f(): return {', '.join(names)}\n{helpers}")
    shown = gather(snapshot, target, 1000).markdown()
    assert len(shown) <= 1000
    assert '(shortened)\n```python\ndef g():\n    """Doc."""\n    ...\n```' in shown
    assert "Left out" in shown


def test_buffers_win_and_bad_files_are_skipped(project):
    snapshot, target = project("#- m.py\nfrom k import K\ndef $0f(): return K\n#- k.py\nK = 1\n")
    (snapshot.root / "bad.py").write_bytes(b"\xff\xfef\0")
    (snapshot.root / "gone.py").symlink_to("nowhere")
    shown = gather(snapshot.holding("k.py", Source(b"K = '```'\n")), target).markdown()
    assert "````python\nK = '```'\n````" in shown


def test_project_imports(project):
    snapshot, target = project("""
        #- src/pkg/__init__.py
        import a.b, c as d
        from . import e
        def $0f():
            "import nothing"
            from g.h import i
        #- tool.py
        """)
    assert project_imports(snapshot, target) == {"pkg", "tool", "a", "c", "g"}
    assert is_standard(target, "heapq")
    assert not is_standard(target, "numpy")


def test_a_caller_is_shown_without_its_docstring(project):
    snapshot, target = project('#- m.py\ndef $0f(): pass\ndef g():\n    """Doc."""\n    f()\n')
    assert "def g():\n    f()" in gather(snapshot, target).markdown()


RUNNING = """
    #- m.py
    import yaml
    def $0render(page):
        return page.parts[0]
    #- parts.py
    class Registry:
        def __init__(self): self.items = []
        def __getitem__(self, at):
            return sorted(self.items)[at]
    #- slow.py
    import m
    m.render(PAGE)
    """
PROFILE = Profile(
    "python slow.py",
    2.0,
    (
        HotFunction("parts.py", "Registry.__getitem__", 3, 0.7, 0.7, 9, (HotLine(4, 0.7),)),
        HotFunction("m.py", "render", 2, 0.8, 0.1),
    ),
    frames=("m.py::render", "parts.py::Registry.__getitem__"),
    stacks=(Stack((0,), 0.1), Stack((0, 1), 0.7)),
    scripts=("slow.py",),
    libraries=(Library("yaml", "6.1"), Library("unused", "1.0")),
)


def test_a_profile_brings_the_code_that_runs_under_the_target(project):
    context = gather(*project(RUNNING), profile=PROFILE)
    roles = [(piece.role, piece.path) for piece in context.pieces[2:]]
    assert roles == [("helper", "parts.py"), ("type", "parts.py"), ("script", "slow.py")]
    shown = context.markdown()
    assert "(Registry.__getitem__, 70% of the command's time)" in shown
    assert "70%  return sorted(self.items)[at]" in shown
    assert shown.count("def __getitem__") == 1
    assert "yaml 6.1" in shown
    assert "unused" not in shown


def test_the_callers_that_take_the_time_come_before_those_that_never_ran(project):
    fixture = """
        #- m.py
        def $0walk(tree): return list(tree)
        def unused(tree): return walk(tree)
        def text(tree): return walk(tree)
        #- layout.py
        def indent(trees): return [str(tree) for tree in trees]
        """
    places = (("m.py", "walk", 1), ("m.py", "text", 3), ("layout.py", "indent", 1))
    hot = tuple(HotFunction(*place, 0.8, 0.1) for place in places)
    frames = tuple(one.label for one in hot)
    profile = Profile("slow", 1.0, hot, frames=frames, stacks=(Stack((2, 1, 0), 0.8),))
    context = gather(*project(fixture), profile=profile)
    assert [one.name for one in context.pieces[1:]] == ["text", "indent", "unused"]
    assert "80%  layout.py::indent" in context.markdown()


def test_a_method_comes_with_what_changes_its_state_and_with_its_own_tests(project):
    filler = "".join(f"            def other{n}(self): return {'1 + ' * 30}1\n" for n in range(12))
    snapshot, target = project(f"""
        #- m.py
        class Table:
            def $0find(self, key): return [row for row in self.rows if row == key]
            def put(self, row): self.rows.append(row)
            def reset(self): super().reset()
{filler}
        #- test_m.py
        from m import Table
        def test_text(): assert "ab".find("b")
        def test_rows(): assert Table().find(1)
        """)
    context = gather(snapshot, target)
    names = {one.name for one in context.pieces} - {""}
    assert names == {"Table", "Table.put", "Table.reset", "test_rows"}


def test_a_profile_brings_nothing_from_a_private_file(project):
    snapshot, target = project(RUNNING)
    files = FilePrivacy(snapshot, ("m.py",), ("parts.py", "slow.py"))
    shown = shown_context(files, target, PROFILE).markdown()
    assert [word for word in ("sorted", "Registry", "PAGE") if word in shown] == []


def test_the_models_behind_a_query_are_shown_though_it_names_none(project):
    snapshot, target = project("""
        #- shop/report.py
        def $0totals(people):
            return [order.lines.filter(product__price=0) for order in people[0].orders.all()]
        #- shop/models.py
        from django.db import models
        class Customer(models.Model):
            name = models.CharField()
        class Order(models.Model):
            buyer = models.ForeignKey(Customer, related_name="orders")
        class Line(models.Model):
            order = models.ForeignKey("Order", related_name="lines")
            product = models.ForeignKey("stock.Product")
        class Coupon(models.Model):
            name = models.CharField()
        #- stock/tables.py
        from sqlalchemy.orm import Mapped
        class Product(Base):
            price: Mapped[int]
        """)
    names = {piece.name for piece in gather(snapshot, target).pieces}
    assert names == {"Customer", "Order", "Line", "Product"}
