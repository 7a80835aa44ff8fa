import asyncio

import pytest

from evolve_lsp.syntax.canary import canary
from tests.syntax.fixtures import marked


@pytest.mark.parametrize(
    ("fixture", "call"),
    [
        ("def $0f(): return 1", "f()"),
        ('"""D."""\nfrom __future__ import annotations\ndef $0f(): "D."; return 1', "f()"),
        ("def $0f():\r\n\t'D.'\r\n\tyield 1\r\n", "generator = f(); next(generator)"),
        ("async def $0f():\n    await g()\n", "run(f())"),
        ("open = RuntimeError = 0\ndef $0f():\n    global open\n    open = 1\n", "f()"),
        ("def f():\n  n = 0\n  def $0g():\n    nonlocal n\n    n += 1\n  g()\n", "f()"),
        ("def $0f():\n    @staticmethod\n    def g(): pass\n", "f()"),
        ("class $0A:\n    def a(self): pass\n    if 1:\n        def b(self): pass\n", "A().b()"),
    ],
)
def test_the_marks_are_left(fixture, call, tmp_path):
    loaded, entered = tmp_path / "it's \\ é", tmp_path / "entered"
    names = {"run": asyncio.run}
    exec(canary(*marked(fixture), str(loaded), str(entered)), names)
    assert loaded.exists()
    assert not entered.exists()
    with pytest.raises(RuntimeError, match="canary"):
        exec(call, names)
    assert entered.exists()
