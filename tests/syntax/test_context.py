import re

import pytest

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
    check(context, "Caller: m.py:2", "Test: tests/test_a.py:2", "Test: tests/test_b.py:2")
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
