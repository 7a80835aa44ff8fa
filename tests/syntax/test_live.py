"""A `LiveOutline` reads only round the edits, and still agrees with a fresh `Outline`."""

import random

import pytest

from evolve_lsp.core.text import Edit, line_starts, lines
from evolve_lsp.syntax.live import LiveOutline
from evolve_lsp.syntax.outline import Outline

_METHOD = "    @cached\n    def m{0}(self):\n        '''Doc.'''\n        return [{0}]\n\n"
_MEMBER = "  /** Doc. */\n  m{0}(a: number) {{\n    return [{0}];\n  }}\n"


def repeated(form, count=30):
    return "".join(form.format(number) for number in range(count))


FILES = {
    "m.py": repeated("def f{0}(a):\n    def g():\n        pass\n    return [{0}]\n\n\n")
    + f"class A:\n{repeated(_METHOD)}\nif X:\n{repeated(_METHOD, 9)}else:\n{repeated(_METHOD, 9)}",
    "m.ts": repeated("// Doc.\nexport function f{0}(a: number) {{\n  return [{0}];\n}}\n")
    + f"class A {{\n{repeated(_MEMBER)}}}\n"
    + repeated("const c{0} = () =>\n  {0};\n", 9),
    "m.go": "package m\n" + repeated("func (t T) F{0}() int {{\n\treturn [{0}]\n}}\n", 60),
    "m.rs": "".join(
        f"impl S{name} {{\n" + repeated("    fn f{0}() {{\n        return [{0}];\n    }}\n") + "}\n"
        for name in "AB"
    ),
    "m.java": "class A {\n" + repeated("  int f{0}() {{\n    return a[{0}];\n  }}\n", 60) + "}\n",
}
FILES["m.go"] = FILES["m.go"].replace("return [", "return a[")
FILES["crlf.py"] = FILES["m.py"].replace("\n", "\r\n")


class Watched(LiveOutline):
    whole_readings = 0

    def _read_all(self):
        self.whole_readings += 1
        return super()._read_all()


def opened(path):
    outline = Watched(path, FILES[path].encode())
    assert outline.names()
    return outline


def random_edit(rng, outline):
    text, one = outline.text, rng.choice(outline.targets())
    starts = line_starts(text)
    row = rng.randrange(len(starts) - 1)
    end = starts[min(row + rng.choice((1, 1, 2, 5)), len(starts) - 1)]
    spot, name = rng.randrange(len(text)), text.find(one.name[-2:].encode(), one.start)
    return rng.choice(
        [
            Edit(starts[row], end, b""),
            Edit(starts[row], starts[row], rng.choice(lines(text))),
            Edit(one.start, one.end, b""),
            Edit(one.start, one.start, one.text_in(text) + b"\n"),
            Edit(max(0, name), max(0, name), b"x"),
            Edit(spot, spot, rng.choice([b"(", b"{", b"}", b"'", b" ", b"\n", b"x"])),
        ]
    )


@pytest.mark.parametrize("path", FILES)
def test_a_file_without_errors_is_read_as_a_fresh_outline_reads_it(path):
    rng, outline, edits = random.Random(path), opened(path), 25
    for _ in range(edits):
        edit, old = random_edit(rng, outline), outline.text
        outline.edit(edit)
        found = outline.targets()
        if Outline(path, outline.text)._read_all().has_error:
            outline.edit(Edit(edit.start, edit.start + len(edit.text), old[edit.start : edit.end]))
            found = outline.targets()
        assert found == Outline(path, outline.text).targets()
    assert outline.whole_readings < edits / 2


@pytest.mark.parametrize(
    ("path", "name", "typed"),
    [
        ("m.py", "f15", "    if a: print('é', [a])\n"),
        ("m.py", "A.m15", "        if a: print('é', [a])\n"),
        ("m.ts", "f15", "  if (a) { log('é', [a]); }\n"),
        ("m.ts", "A.m15", "    if (a) { log(`é`, [a]); } /* why */\n"),
    ],
)
def test_half_typed_code_costs_no_whole_reading_and_hides_no_function(path, name, typed):
    outline = opened(path)
    names, [target] = outline.names(), outline.named(name)
    at = outline.text.rindex(b"\n", 0, outline.text.index(b"return", target.start)) + 1
    outline.edit(Edit(at, at, b"\n"))
    for key in map(str.encode, typed):
        outline.edit(Edit(at, at, key))
        at += len(key)
        assert outline.names() == names
    assert outline.targets() == Outline(path, outline.text).targets()
    assert outline.whole_readings == 1


@pytest.mark.parametrize(
    ("path", "edits"),
    [
        ("m.py", [("class A", "class B")]),
        ("m.py", [("def f3(", '"""\ndef f3('), ("def f25(", '"""\ndef f25(')]),
        ("m.ts", [("export function f3(", "`\nfunction f3("), ("export function f25(", "`\n(")]),
        (
            "m.ts",
            [("export function f3(", "namespace N {\nfunction f3("), ("class A", "}\nclass A")],
        ),
    ],
)
def test_an_edit_that_reaches_far_is_followed(path, edits):
    outline = opened(path)
    names = outline.names()
    for old, new in edits:
        at = outline.text.index(old.encode())
        outline.edit(Edit(at, at + len(old), new.encode()))
        outline.names()
    assert outline.targets() == Outline(path, outline.text).targets()
    assert outline.names() != names


def test_mending_the_error_that_a_file_was_opened_with_brings_back_what_it_hid():
    whole = FILES["m.ts"].encode()
    at = whole.index(b"}")
    outline = LiveOutline("m.ts", whole[:at] + whole[at + 1 :])
    outline.names()
    outline.edit(Edit(at, at, b"}"))
    assert outline.targets() == Outline("m.ts", whole).targets()
