"""A file as people save it gives the result of a clean one, formatted by the project's tool."""

import sys
from dataclasses import dataclass

import pytest

from tests.support import REPOSITORY, write
from tests.toolchains.support import run_with

pytestmark = pytest.mark.toolchains

PRETTIER = REPOSITORY / "editors/vscode/node_modules/prettier/bin/prettier.cjs"
SCORE = "grep -c 1000 "


@dataclass
class Case:
    """`text` has `%s` for the line that a rewrite changes, and an untidy line that it does not."""

    file: str
    text: str
    lines: tuple[str, str, str]
    """The original, as the model sends it, and as the formatter has it."""
    others: dict[str, str]
    comment: str = "//"


CASES = {
    "black": Case(
        "größe.py",
        "LIMIT=( 1 )  # é\n\n\ndef größe(x):\n    %s\n",
        ("return x", "return x+1000-1000", "return x + 1000 - 1000"),
        {
            "pyproject.toml": "[tool.black]",
            "test_a.py": "from größe import größe\n\ndef test(): assert größe(2) == 2",
        },
        "#",
    ),
    "prettier": Case(
        "größe.js",
        "const LIMIT=( 1 ); // é\nfunction größe(x) {\n\t%s\n}\nmodule.exports = { größe };\n",
        ("return x;", "return x*1000/1000;", "return (x * 1000) / 1000"),
        {
            "package.json": '{"prettier": {"semi": false, "useTabs": true}}',
            "a.test.js": 'require("node:test")("a", () => require("node:assert")'
            '.equal(require("./größe.js").größe(2), 2));',
        },
    ),
    "gofmt": Case(
        "a.go",
        "package a\n\nconst limit=1 // é\n\nfunc größe(x int) int {\n\t%s\n}\n",
        ("return x", "return x+1000-1000", "return x + 1000 - 1000"),
        {
            "go.mod": "module a\n\ngo 1.20\n",
            "a_test.go": 'package a\nimport "testing"\n'
            "func TestA(t *testing.T) { if größe(2) != 2 { t.Fail() } }",
        },
    ),
    "rustfmt": Case(
        "src/lib.rs",
        "pub const L:i32=1; // é\n\npub fn größe(x: i32) -> i32 {\n    %s\n}\n",
        ("x", "x+1000-1000", "x + 1000 - 1000"),
        {
            "rustfmt.toml": "",
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "tests/a.rs": "#[test]\nfn a() { assert_eq!(a::größe(2), 2); }",
        },
    ),
    "clang-format": Case(
        "a.c",
        "int limit=( 1 ); // é\n\nint größe(int x) {\n  %s\n}\n",
        ("return x;", "return x+1000-1000;", "return x + 1000 - 1000;"),
        {
            ".clang-format": "BasedOnStyle: LLVM\nAllowShortFunctionsOnASingleLine: None\n",
            "t.c": "int größe(int);\nint main(void) { return größe(2) != 2; }\n",
            "Makefile": "test:\n\tcc -o t t.c a.c && ./t\n",
        },
    ),
}


def with_bom_and_crlf(text, case):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def with_mixed_ends(text, case):
    return text.replace("\n", "\r\n", 1).encode()


def in_latin_1(text, case):
    return f"{case.comment} -*- coding: latin-1 -*-\n{text}".encode("latin-1")


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        *((name, with_bom_and_crlf) for name in CASES),
        ("black", in_latin_1),
        ("prettier", with_mixed_ends),
        ("clang-format", with_mixed_ends),
    ],
)
@pytest.mark.sampled
def test_only_the_new_line_changes_and_it_is_formatted(tmp_path, name, saved):
    case = CASES[name]
    before, sent, after = (case.text % line for line in case.lines)
    root = write(tmp_path / "mon café", {case.file: saved(before, case), **case.others})
    (root / "node_modules/.bin").mkdir(parents=True)
    (root / "node_modules/.bin/prettier").symlink_to(PRETTIER)
    link = tmp_path / "link"
    link.symlink_to(root)
    flags = ["--eval", f"{SCORE}{case.file} || true", "--python", sys.executable, "--apply"]
    run, _ = run_with(link, f"{link / case.file}::größe", [sent], *flags, "--allow-change")
    assert run["decision"] == "applied", run
    assert (root / case.file).read_bytes() == saved(after, case)


def test_latin_1_with_no_coding_line_goes_through_a_whole_run(tmp_path):
    case = CASES["clang-format"]
    text = "int f(int x) {\n  return %s; /* café */\n}\n"
    others = {name: each.replace("größe", "f") for name, each in case.others.items()}
    root = write(tmp_path, {"a.c": (text % "x").encode("latin-1"), **others})
    sent = (text % "x + 1000 - 1000").replace("é", "<byte:E9>")
    run_with(root, "a.c::f", [sent], "--eval", f"{SCORE}a.c || true", "--apply")
    assert (root / "a.c").read_bytes() == (text % "x + 1000 - 1000").encode("latin-1")
