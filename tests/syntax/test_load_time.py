import pytest

from evolve_lsp.syntax.load_time import import_change
from evolve_lsp.syntax.locate import by_name
from evolve_lsp.syntax.outline import Outline

PYTHON = "import re\nfrom . import rates\n%s\ndef f(x):\n    %s\ndef g():\n    import json, a.b\n"
SCRIPT = (
    'import { R } from "./rates";\n%s\nfunction f(x) { %s }\nconst g = () => require("zlib");\n'
)


def change(path, frame, helpers, body="return x"):
    original = (frame % ("", "return x")).encode()
    target = by_name(Outline(path, original), "f")
    return import_change(original, target, (frame % (helpers, body)).encode())


@pytest.mark.parametrize(
    ("path", "frame", "helpers", "body"),
    [
        ("m.py", PYTHON, "", "return rates.of(x)"),
        ("m.py", PYTHON, "from collections import Counter", "return Counter(x)"),
        ("m.py", PYTHON, "WORD = re.compile('a')\ndef h(x):\n    return rates.of(x)", "h(x)"),
        ("m.ts", SCRIPT, "const S = new Set('ab');\nconst h = (x) => R[x];", "return h(x)"),
        ("m.ts", SCRIPT, 'import { format } from "node:util";', "return format(x)"),
    ],
)
def test_the_usual_rewrite_needs_no_check(path, frame, helpers, body):
    assert change(path, frame, helpers, body) is None


@pytest.mark.parametrize(
    ("path", "frame", "helpers"),
    [
        ("m.py", PYTHON, "import json"),
        ("m.py", PYTHON, "from . import other"),
        ("m.py", PYTHON, "OF = rates.of"),
        ("m.py", PYTHON, "def h():\n    return rates.of(1)\nT = h()"),
        ("m.py", PYTHON, "def h(of=rates.of): pass"),
        ("m.ts", SCRIPT, 'const zlib = require("zlib");'),
        ("m.ts", SCRIPT, 'export * from "./other";'),
        ("m.ts", SCRIPT, "const T = [1].map((x) => R[x]);"),
    ],
)
def test_a_new_import_or_an_earlier_use_of_one_needs_a_check(path, frame, helpers):
    assert change(path, frame, helpers)


def test_an_import_that_moves_above_a_definition_needs_a_check():
    original = b"def f(x):\n    return x\nimport other\n"
    target = by_name(Outline("m.py", original), "f")
    assert import_change(original, target, b"import other\ndef f(x):\n    return x\n")


def test_the_change_lists_what_the_original_defers():
    found = change("m.py", PYTHON, "import json")
    assert found.deferred == ["a.b", "json"]
    assert found.unconditional == [".", ".rates", "json", "re"]
