"""Which edits beside the target have its rewrite checked again."""

import pytest

from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.reach import is_undisturbed

PYTHON = """\
import os

LIMIT = 3
OTHER = 4
TABLE = {}

def deepest(x):
    return x + LIMIT

def deeper(x):
    return deepest(x)

def helper(x):
    return deeper(x) + TABLE[x]

def fill():
    TABLE[1] = 10

def unrelated(y):
    return y + OTHER

class Item:
    def __eq__(self, other):
        return True

def caller(thing, rows):
    return thing.f(tuple(rows))

def outermost():
    return caller(None, [1])

class A:
    size = 5

    def f(self, x):
        return helper(x)
"""
GO = """\
package p

const limit = 3

func helper(x int) int { return x + limit }

func unrelated() int { return 4 }

func f(x int) int {
\treturn helper(x)
}
"""
SCRIPT = """\
const helper = (x) => x + 3;

export function unrelated() {
  return 4;
}

export function f(x) {
  return helper(x);
}
"""
FILES = {"a.py": (PYTHON, "A.f"), "a.go": (GO, "f"), "a.ts": (SCRIPT, "f")}


@pytest.mark.parametrize(
    ("path", "old", "new", "is_harmless"),
    [
        ("a.py", "import os", "# typed\nimport os", True),
        ("a.py", "x + LIMIT", "x+LIMIT  # tidy", True),
        ("a.py", "\n", "\r\n", True),
        ("a.py", "OTHER = 4", "OTHER = 40", True),
        ("a.py", "y + OTHER", "y - OTHER", True),
        ("a.py", "return helper(x)\n", "return helper(x)\n\nhalf = typed(\n", True),
        ("a.py", "LIMIT = 3", "LIMIT = 30", False),
        ("a.py", "x + LIMIT", "x - LIMIT", False),
        ("a.py", "TABLE[1] = 10", "TABLE[1] = 11", False),
        ("a.py", "size = 5", "size = 6", False),
        ("a.py", "def deeper", "def renamed", False),
        ("a.py", "class A", "deepest = abs\nclass A", False),
        ("a.py", "class A", "from fast import *\nclass A", False),
        ("a.py", "def deepest", "@cache\ndef deepest", False),
        ("a.py", "return True", "return False", False),
        ("a.py", "tuple(rows)", "rows", False),
        ("a.py", "None, [1]", "None, [[1]]", False),
        ("a.go", "return 4", "return 5", True),
        ("a.go", "limit = 3", "limit = 5", False),
        ("a.ts", "return 4", "return 5", True),
        ("a.ts", "x + 3", "x + 5", False),
    ],
)
def test_edits(path, old, new, is_harmless):
    text, name = FILES[path]
    [target] = Outline(path, text.encode()).named(name)
    assert old in text
    assert is_undisturbed(target, text.encode(), text.replace(old, new).encode()) is is_harmless
