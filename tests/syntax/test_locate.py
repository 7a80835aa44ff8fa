import random

import pytest

from evolve_lsp.core.errors import BadInput, Conflict
from evolve_lsp.core.target import AmbiguousTarget
from evolve_lsp.core.text import Edit, line_starts
from evolve_lsp.syntax.languages import for_path
from evolve_lsp.syntax.locate import by_line, by_name, check_evolvable, find_again
from evolve_lsp.syntax.outline import Outline
from tests.syntax.fixtures import SAMPLE, cursor, marked, text

HALF_TYPED = [
    *("foo(", "x = [1,", "y = {", "x[", "return (", "foo(a))", "from a import ("),
    *('s = "abc', '"""Doc', "'''", 'f"{a', "x = ", "x = a.", "x = 1 +", "import", "lambda"),
    *("def foo(", "def", "async def g(a,", "class A(", "@foo(", "@", "if x", "for a in", "else"),
]
OVERLOADS = b"@overload\ndef f(a: int): ...\n@t.overload\ndef f(a: str): ...\ndef f(a): return a\n"


def check(fixture, name, lines=None):
    file, offset = cursor(fixture)
    target = Outline("m.py", file).at(offset)
    assert (target and target.name, target and target.lines) == (name, lines)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("fixture", "name", "lines"),
    [
        ("def f():\n    return $01\n", "f", (1, 2)),
        ("def f():\n    return 1  # c$0\n\nx = 1", "f", (1, 2)),
        ("def f():\n    return 1\n$0\nx = 1", None, None),
        ("def f():\n    return$0 1\n    # below\n", "f", (1, 2)),
        ("$0@a\n@b(\n 1)\nasync def f(): pass", "f", (1, 4)),
        ("class A:\n$0    def m(self):\n        pass\n", "A.m", (2, 3)),
        ("class A:\n    x = $01\n    def m(self): pass\n", "A", (1, 3)),
        ("def f():\n    def g():\n        $0pass\n    return g\n", "f.g", (2, 3)),
        ("def f():\n    class A:\n        x = $01\n", "f", (1, 3)),
        ("try:\n    pass\nexcept E:\n    def größe(): $0pass\n", "größe", (4, 4)),
        ("match x:\n    case 1:\n        def f(): $0pass\n", "f", (3, 3)),
        ("def f[T = int](*a: *Ts):\n    $0pass\ndef g(): pass", "f", (1, 2)),
        ("def f():\n    x = (a.\n  b)\n    return $0x\n", "f", (1, 4)),
        ('x = (\ndef f():\n    return$0 f"{d["("]} {\n1}"\ny = 1', "f", (2, 4)),
    ],
)
def test_cursor(fixture, name, lines, end):
    check(fixture.replace("\n", end), name, lines)


@pytest.mark.parametrize("junk", HALF_TYPED)
def test_a_half_typed_line_anywhere_leaves_other_definitions_alone(junk):
    targets = Outline("m.py", SAMPLE).targets()
    starts = line_starts(SAMPLE)
    for number in (4, 7, 10, 16, 21, 24, 27, 29, 31, 35, 37, 40, 41, 42, 45, 52, 54, 57, 60, 62):
        at = starts[number - 1]
        row = SAMPLE[at : starts[number]]
        typed = row[: len(row) - len(row.lstrip())] + junk.encode() + b"\n"
        outline = Outline("m.py", SAMPLE[:at] + typed + SAMPLE[at:])
        for target in targets:
            if not target.start < at <= target.end:
                found = find_again(outline, target, SAMPLE)
                assert found.ordinal == target.ordinal, (number, target.name)
                check_evolvable(outline, found)


@pytest.mark.parametrize("junk", ["foo(", "x = ", "if x", "def foo(", '"abc'])
def test_a_half_typed_line_at_the_margin_does_not_end_a_class(junk):
    check(f"class A:\n    def a(self): pass\n{junk}\n    def b(self): $0pass\n", "A.b", (4, 4))


def test_edits_give_what_a_fresh_parse_does():
    rng = random.Random(1)
    for _ in range(30):
        outline = Outline("m.py", SAMPLE)
        for _ in range(4):
            outline.targets()
            start = rng.randrange(len(outline.text))
            end = min(len(outline.text), start + rng.choice([0, 1, 20]))
            old = outline.text[start:end]
            new = rng.choice([b"", b"x", b"\n", b"\r", b"(", b'"', b"\ndef n(): pass\n"])
            outline.edit(Edit(start, end, new))
            assert outline.targets() == Outline("m.py", outline.text).targets()
            outline.edit(Edit(start, start + len(new), old))
        assert outline.targets() == Outline("m.py", SAMPLE).targets()


def test_names():
    outline = Outline("m.py", SAMPLE + b"def fetch(): pass\n")
    assert by_name(outline, "Shape").kind == "class"
    assert by_name(outline, "fetch").name == "fetch"
    assert by_name(outline, "fetch.inner").name == by_name(outline, "inner").name
    with pytest.raises(AmbiguousTarget, match=r"m.py:37  @area.setter def area\(self, value\)"):
        by_name(outline, "area")
    with pytest.raises(BadInput, match="Did you mean plain"):
        by_name(outline, "plane")


def test_an_ambiguous_name_lists_the_names_that_tell_its_matches_apart():
    outline = Outline("m.py", b"class A:\n def go(self): pass\nclass B:\n def go(self): pass\n")
    with pytest.raises(AmbiguousTarget) as caught:
        by_name(outline, "go")
    assert str(caught.value).splitlines()[1:] == [
        "  m.py::A.go  (line 2)",
        "  m.py::B.go  (line 4)",
    ]


def test_overloads():
    outline = Outline("m.py", OVERLOADS)
    assert by_name(outline, "f").lines == (5, 5)
    with pytest.raises(BadInput, match=r"implementation, at m\.py:5"):
        check_evolvable(outline, by_line(outline, 3))


@pytest.mark.parametrize(("line", "message"), [(7, "such as 11"), (0, "no line"), (99, "no line")])
def test_lines_outside_a_function(line, message):
    with pytest.raises(BadInput, match=message):
        by_line(Outline("m.py", SAMPLE), line)


def test_unsupported_files():
    assert for_path("a.txt") is None
    assert for_path("a.pyw") is for_path("a.py")
    with pytest.raises(BadInput, match="EVOLVE-BLOCK-START"):
        by_name(Outline("a.txt", b"text"), "f")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("    x = (1,\n    return x\n", "m.py:2: a bracket"),
        ("    if x\n        return x\n", "m.py:2: a colon"),
        ("    x = 1\n      y = 2\n", "m.py:3: the indentation"),
        ("    if x:\n    return x\n", "m.py:2: an indented block"),
        ("    x = 1\n" * 2000, "2,001 lines"),
    ],
    ids=range(5),
)
def test_what_cannot_be_evolved(body, message):
    file, target = marked("def $0f():\n" + body)
    with pytest.raises(BadInput, match=message):
        check_evolvable(Outline("m.py", file), target)


def test_newer_syntax_can_be_evolved():
    file, target = marked('def $0f[T = int](*a: *Ts):\n    return t"{a["k"]}", 1., ...\n')
    check_evolvable(Outline("m.py", file), target)


def test_finding_again():
    file, target = marked("def f(): return 1\ndef f(): return $02\n")
    moved = text("def f(): return 0\r\ndef f(): return 1\r\ndef f(): return 2\r\n").encode()
    assert find_again(Outline("m.py", moved), target, file).ordinal == 2
    with pytest.raises(Conflict, match="has changed"):
        find_again(Outline("m.py", b"def f(): return 3\n"), target, file)
    with pytest.raises(Conflict, match="no longer"):
        find_again(Outline("m.py", b"def g(): return 2\n"), target, file)


@pytest.mark.parametrize("header", ["def f(", "def f", "@d\nasync def f(a,", "class f("])
def test_a_half_typed_header_still_names_what_is_under_it(header):
    outline = Outline("m.py", f"{header}\n    def g(): pass\ndef h(): pass\n".encode())
    assert outline.names() == ["f", "f.g", "h"]
    with pytest.raises(BadInput, match="f has a syntax error"):
        check_evolvable(outline, by_name(outline, "f"))


@pytest.mark.parametrize("junk", ["a b c", "x = = 1", "lambda", "except E:", "case 1:"])
def test_a_line_that_only_the_grammar_rejects_hides_no_definition(junk):
    file = f"class A:\n    def a(self):\n        {junk}\n    def b(self): pass\n"
    assert Outline("m.py", file.encode()).names() == ["A", "A.a", "A.b"]
