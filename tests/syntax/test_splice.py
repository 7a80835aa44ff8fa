import random
import re

import pytest

from evolve_lsp.core.errors import Conflict, Discard, Reason
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import excerpt, fingerprint, new_imports, rebase, shape_lines, splice
from tests.syntax.fixtures import SAMPLE, marked, text

F = "def $0f(a):\n    return a\n"
METHOD = """
    class A(Base):
        size = 1

        def $0m(self, a):
            return a

        def other(self):
            return 2
    """


def check(before, code, after):
    """Also that the result survives being shown to a model, sent back whole, and moved."""
    original, target = marked(before)
    candidate = splice(original, target, text(code))
    assert candidate.decode() == text(after)
    assert splice(original, target, excerpt(original, target, candidate)) == candidate
    assert splice(original, target, candidate.decode()) == candidate
    tail = b"\nlater = foo(" if original.endswith(b"\n") else b""
    assert rebase(original, target, candidate, original + tail) == candidate + tail


def refused(before, code, note):
    with pytest.raises(Discard, match=note) as caught:
        splice(*marked(before), text(code))
    assert caught.value.reason == Reason.INVALID


def plain(fixture):
    return text(fixture).replace("$0", "")


@pytest.mark.parametrize("seed", range(8))
def test_a_targets_own_text_changes_no_byte(seed):
    rng = random.Random(seed)
    unit = rng.choice([b"    ", b"\t", b"  "])
    ends = rng.choice([[b"\n"], [b"\r\n"], [b"\r"], [b"\n", b"\r\n"]])
    file = re.sub(rb"(?m)^(    )+", lambda m: unit * (len(m[0]) // 4), SAMPLE)
    file = re.sub(rb"\n", lambda _: rng.choice(ends), file.rstrip() if seed % 2 else file)
    for target in Outline("m.py", file).targets():
        own = target.text_in(file).decode()
        margin = re.match(r"[ \t]*", own)[0]
        dedented = "\n".join(row.removeprefix(margin) for row in own.splitlines())
        for code in (own, dedented, file.decode()):
            assert splice(file, target, code) == file, target.name


@pytest.mark.parametrize(
    "code",
    [
        "def m(self, a):\n  if a:\n    return 1\n",
        "\tdef m(self, a):\n\t\tif a:\n\t\t\treturn 1\n",
        "def m(self, a):\n        if a:\n            return 1\n",
        "class A:\n    ...\n    def m(self, a):\n        if a:\n            return 1\n    # ...\n",
        "class A(Base):\n size = 1\n def m(self, a):\n  if a:\n   return 1\n def other(self): ...",
        "def m(self, a):\n    if a:\n        return 1\ndef other(self):\n    return 2\n",
    ],
)
def test_a_method_in_any_wrapping(code):
    check(METHOD, code, plain(METHOD).replace("return a", "if a:\n            return 1"))


def test_new_lines_take_the_files_style():
    check(
        "import os\r\n\r\ndef $0f(a):\r\n\tb = 1\n\treturn a",
        "import re\ndef g(a):\n    return re\n"
        "def f(a):\n    b = 1\n    return g(\n        a,\n    )\n",
        "import os\r\nimport re\r\n\r\ndef g(a):\r\n\treturn re\r\n\r\n"
        "def f(a):\r\n\tb = 1\n\treturn g(\r\n\t\ta,\r\n\t)",
    )


def test_strings_are_not_reindented():
    before = 'class A:\n    def $0m(self):\n        return """\n        a\n        """\n'
    after = plain(before).replace("return", 'b = """\n  b"""\n        return')
    check(before, 'def m(self):\n    b = """\n  b"""\n    return """\n    a\n    """', after)
    check(
        before, 'def m(self):\n    b = """\n  b"""\n    return """\n        a\n        """', after
    )


def test_a_nested_function():
    before = "def f(a):\n    k = 1\n    def $0g(b):\n        return b\n    return g\n"
    after = "N = 2\n\n\n" + plain(before).replace("return b", "return k + N")
    check(before, "N = 2\ndef g(b):\n    return k + N", after)
    check(before, after, after)
    refused(before, after.replace("k = 1", "k = 2"), "only f.g may change")
    refused(before, "import k\ndef g(b):\n    return k", "name k")


def test_a_setter_is_told_from_its_getter():
    getter = "class A:\n    @property\n    def x(self):\n        return 1\n\n"
    setter = "    @x.setter\n    def $0x(self, v):\n        self.v = v\n"
    after = plain(getter + setter).replace("= v", "= +v")
    check(getter + setter, "def x(self, v):\n    self.v = +v", after)


@pytest.mark.parametrize(
    ("head", "new", "expected"),
    [
        ("", "import re", "import re\n\n\n"),
        (
            "#!/bin/py\n# coding: utf-8\n",
            "import re",
            "#!/bin/py\n# coding: utf-8\nimport re\n\n\n",
        ),
        ("# Copyright\n\n# On f\n", "import re", "# Copyright\n\nimport re\n\n\n# On f\n"),
        ('"""Doc."""\n\n\n', "import re", '"""Doc."""\n\nimport re\n\n\n'),
        ("from __future__ import x\n", "import re", "from __future__ import x\n\nimport re\n"),
        ("import os\nimport sys\n", "import re", "import os\nimport re\nimport sys\n"),
        ("from os import sep\n", "import re", "import re\nfrom os import sep\n"),
        ("import numpy\n", "import re", "import re\n\nimport numpy\n"),
        (
            "import os\n\nimport a\n",
            "from b import re",
            "import os\n\nimport a\nfrom b import re\n",
        ),
        ("import os\n", "from . import re", "import os\n\nfrom . import re\n"),
        ("from x import a, z  # c\n", "from x import re", "from x import a, re, z  # c\n"),
        ("from x import (\n  a,\n)\n", "from x import re", "from x import (\n  a,\n  re,\n)\n"),
        ("import os, re\n", "import re\nimport json", "import os, re\n"),
        ("from .x import re\n", "from pkg.x import re", "from .x import re\n"),
        ("if TYPE_CHECKING:\n  import re\n", "", "import re\n\nif TYPE_CHECKING:\n  import re\n"),
        ("try: import re\nexcept E: re = 0\n", "import re", "try: import re\nexcept E: re = 0\n"),
    ],
)
def test_imports(head, new, expected):
    rewrite = "def f(a):\n    return re\n"
    check(head + F, f"{new}\n{rewrite}", expected + rewrite)


def test_a_method_may_repeat_the_files_wildcard_import():
    star = "from x import *\n"
    before = star + text(METHOD)
    check(before, star + "def m(self, a):\n    return y", plain(before).replace("n a", "n y"))


def test_an_import_further_down_comes_too_late():
    rewrite, below = "def f(a):\n    return re\n", "X = f(1)\nimport re\n"
    check(F + below, "import re\n" + rewrite, "import re\n\n\n" + rewrite + below)


def test_helpers_go_above_the_comments_in_the_order_they_need():
    check(
        "import os\n\n\n# About f.\n" + F,
        """
        def f(a):
            return _g(a)
        _B = _A + 1
        # Why.
        _A = 1
        def _g(a):
            return _B
        def _unused(): pass
        data = [1]
        print(f(data))
        for x in data:
            f(x)
        if __name__ == "__main__":
            f(1)
        """,
        """
        import os


        # Why.
        _A = 1
        _B = _A + 1


        def _g(a):
            return _B


        # About f.
        def f(a):
            return _g(a)
        """,
    )


def test_a_helper_that_needs_a_later_name_goes_below_it():
    check(
        F + "\n\nLATE = 1\n",
        "_T = {LATE: f}\ndef f(a):\n    return _T",
        "def f(a):\n    return _T\n\n\nLATE = 1\n\n\n_T = {LATE: f}\n",
    )


@pytest.mark.parametrize("wrapper", ["", "class A:\n"])
def test_helpers_of_a_method(wrapper):
    methods = (
        "    def _h(self):\n        return _g()\n    def m(self, a):\n        return self._h()\n"
    )
    check(
        METHOD,
        "def _g():\n    return 1\n\n" + wrapper + methods,
        "def _g():\n    return 1\n\n\n"
        + plain(METHOD).replace(
            "return a", "return self._h()\n\n    def _h(self):\n        return _g()"
        ),
    )


def test_what_the_parent_added_is_carried_over_while_it_is_used():
    original, target = marked(F)
    parent = splice(original, target, "import re\ndef g(): return re\ndef f(a):\n    return g()")
    child = splice(original, target, "def f(a):\n    return g() + 1", parent)
    assert child == parent.replace(b"return g()", b"return g() + 1")
    assert b"import" not in splice(original, target, "def g(): return 1\ndef f(a): g()", parent)
    assert splice(original, target, plain(F), parent) == original


def test_the_interface_is_restored():
    header = '@a(1)\n@b\ndef $0f(\n    x: int,\n    y="s",\n) -> int:  # c\n'
    before = header + '    """Doc."""\n    return x\n'
    after = plain(before).replace("return x", "return y")
    check(before, "def f(x, y='s'): return y", after)
    check(
        before, "from t import T\n@b\ndef f(x: T, y = 's') -> T:\n    'New.'\n    return y", after
    )
    check(before, "@c\n" + after, "@c\n" + after)


@pytest.mark.parametrize(
    ("code", "note"),
    [
        ("def f(b): return 1", "signature"),
        ("def f(a=1): return 1", "signature"),
        ("def f(*, a): return 1", "signature"),
        ("async def f(a): return 1", "signature"),
        ("@d(2)\ndef f(a): return 1", "decorators"),
        ("def fast(a): return 1", "does not define f"),
        ("def f(a): ...", "leaves code out"),
        ("def f(a):\n    a += 1\n    # ... rest of the function unchanged\n", "leaves code out"),
        ("def f(a):\n    return (1", "bracket"),
        ("N = 2\ndef f(a): return N", "changes N"),
        ("def g(): return 2\ndef f(a): return 1", "changes g"),
        ("T = {}\nT[1] = 2\ndef f(a): return T", "run on import"),
        ("def f(a): return 1\nf.memo = {}", "run on import"),
        ("def f(a): return 1\nf = cache(f)", "changes f"),
        ("def f(a): return 1\nsys.setrecursionlimit(9)", "run on import"),
        ("from math import pow\ndef f(a): return pow(a, 2)", "name pow"),
        ("from x import N\ndef f(a): return N", "name N"),
        ("from x import *\ndef f(a): return y", "by name"),
        ("N = 1\n@d(1)\ndef f(a): return 1", "removes g"),
    ],
)
def test_refusals(code, note):
    refused("N = 1\ndef g(): return pow(1, 2)\n@d(1)\n" + F, code, note)


@pytest.mark.parametrize(("old", "new"), [("Doc", "New"), ("from a", "from b"), ("= 1", "= 2")])
def test_a_whole_file_is_never_trimmed(old, new):
    before = '"""Doc."""\nfrom a import x\nN = 1\ndef g(): return x\n' + F
    refused(before, plain(before).replace(old, new), "only f may change")


def test_a_method_may_not_change_its_class():
    refused(METHOD, plain(METHOD).replace("return 2", "return 3"), "changes other")
    refused(METHOD, plain(METHOD).replace("Base", "dict"), "only A.m")
    refused(METHOD, plain(METHOD) + "    __slots__ = ()\n", "__slots__")


def test_a_class():
    before = (
        'class $0A(B):\n    """Doc."""\n    @property\n    def m(self) -> int:\n        return 1\n'
    )
    code = "class A(B):\n  def m(self):\n    return 2\n  def n(self): pass"
    check(before, code, plain(before).replace("return 1", "return 2\n    def n(self): pass"))
    refused(before, code.replace("(B)", ""), "bases")
    refused(before, code.replace("def m", "def k"), "A.m is missing")
    refused(before, code.replace("m(self)", "m(self, x)"), "signature of m")


def test_rebase():
    original, target = marked("import os\n\n\n" + F)
    body = b"def g():\n    return re, os\n\n\ndef f(a):\n    return g()\n"
    candidate = splice(original, target, "import re\n" + body.decode())

    def onto(current):
        return rebase(original, target, candidate, current)

    assert onto(original.replace(b"\n", b"\r\n")) == candidate.replace(b"\n", b"\r\n")
    assert onto(original.replace(b"os\n", b"os\nimport re\n")) == candidate
    assert onto(plain(F).encode()) == candidate
    for current in (original + b"g = 1\n", b"re = 1\n" + original, original + b"    pass\n"):
        with pytest.raises(Conflict):
            onto(current)


def test_new_imports():
    original, target = marked("import a.b\n" + F)
    code = (
        b"import a.c, d.e as f\nfrom . import g\ndef f():\n    if a: from h.i import j\n'import k'"
    )
    assert new_imports(original, target, code) == {"d", "h"}


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("x = 'a'  # c", 'x="a"', True),
        ("x = 'it\\'s'", 'x = "it\'s"', True),
        ("x = f'{a+b}'", 'x = F"{a + b}"', True),
        ("if a: g(1, 2)", "if (a):\n\n  g(\n1,\n2,\n)", True),
        ("x = 1", "x = 2", False),
        ("x = a < b", "x = a <= b", False),
        ("x = 'a b'", "x = 'a  b'", False),
        ("x = '\\n'", "x = r'\\n'", False),
        ("x = f'{a:>3}'", "x = f'{a:>4}'", False),
        ("x = (a,)", "x = (a)", False),
        ("x = a[b,]", "x = a[b]", False),
        ("x = (a + b) * c", "x = a + b * c", False),
        ("if a:\n  b\n  c", "if a:\n  b\nc", False),
        ("def f[T = int](): pass", "def f[T = str](): pass", False),
    ],
)
def test_fingerprints(one, other, same):
    _, target = marked(F)
    assert (fingerprint(one.encode(), target) == fingerprint(other.encode(), target)) == same


def test_syntax_that_the_grammar_lacks_keeps_its_imports_and_its_strings():
    line = 'x = re ?? """\n  a"""'
    check(
        METHOD,
        f"import re\ntype K[T = int] = T\ndef m(self, a):\n    {line}\n    return K",
        "import re\n\ntype K[T = int] = T\n\n\n"
        + plain(METHOD).replace("return a", f"{line}\n        return K"),
    )


def test_the_digests_that_runs_store_stay_the_same():
    file = SAMPLE + b"a = 1; b = (2)\n"
    [target] = Outline("m.py", file).named("plain")
    assert fingerprint(file, target).startswith("36e3368aa4ebbb18")
    first, *_, last = shape_lines(target, excerpt(file, target, file).encode())
    assert first.variables == {b"a", b"b", b"key", b"more", b"rest", b"total"}
    assert (last.depth, last.words) == (1, (b"return", b"total", b"+", b"LIMIT"))
