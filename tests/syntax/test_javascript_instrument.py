"""What the probe is told about a JavaScript or TypeScript target, without running Node."""

import pytest

from evolve_lsp.syntax.languages.javascript import instrument
from evolve_lsp.syntax.outline import Outline


def described(code, name, path="lib.js", original=None):
    text = code.encode()
    [target] = Outline(path, text).named(name)
    versions = map(instrument.ScriptVersion, (text, original.encode() if original else text))
    return instrument.described(target, *versions)


def project_facts(code, path="lib.ts", imported=None, callers=None, name="f"):
    [target] = Outline(path, code.encode()).named(name)
    others = ({k: v.encode() for k, v in (each or {}).items()} for each in (imported, callers))
    return instrument.project_facts(target, code.encode(), *others)


def keys(body, *kinds, path="lib.js"):
    sites = described(f"function f(a, b) {{ {body} }}", "f", path)["sites"]
    return sorted(each["key"] for each in sites if not kinds or each["kind"] in kinds)


@pytest.mark.parametrize(
    ("code", "name", "entry"),
    [
        ("function f(a) { return BODY; }", "f", "f"),
        ("const f = (a) => BODY;", "f", "f"),
        ("class A { #m(a) { return BODY; } }", "A.#m", "A.#m"),
        ("const o = { m(a) { return BODY; } };", "o.m", "o.m"),
        ("function f(a) { function g() { return BODY; } return g; }", "f.g", "f"),
        ("(function () { function f(a) { return BODY; } })();", "f", "f"),
    ],
)
def test_timed_code_is_left_as_it_is_and_compared_code_is_counted(code, name, entry):
    body = "a.size ? a[a.size - 1] : 0"
    found = described(code.replace("BODY", body), name)
    assert found["entry"]["name"] == entry
    assert body in found["plain"]
    assert "trace" not in found["plain"]
    assert {each["line"] for each in found["sites"]} == {1}
    assert {"true", "false", "arm", "number"} <= {each["kind"] for each in found["sites"]}
    assert found["traced"].count("\n") == 0


def test_an_imported_type_is_not_named_as_a_value():
    code = 'import { Row, limit } from "./a";\nexport const f = (rows: Row[]) => rows[limit];\n'
    plain = described(code, "f", "lib.ts")["plain"]
    assert "() => limit" in plain
    assert "() => Row" not in plain


def test_constants_leave_out_messages_and_a_rewrite_has_only_its_own():
    helper = "function g() { return 77; }\n"
    original = helper + "function f(a) { if (a > 2 ** 4) throw Error('big'); return g() + '\\n'; }"
    constants = described(original, "f")["hints"]["constants"]
    assert {16, 77, "\n"} <= set(constants)
    assert "big" not in constants
    rewrite = helper + "function f(a) { return g() + 5; }"
    assert described(rewrite, "f", original=original)["hints"]["constants"] == [5]


def test_keys_ignore_layout_and_types():
    plain = keys("var n = a.map(x => x + 'z'); if (n[0]) return n")
    typed = 'const n: T[] = (a as T[]).map((x: T) => x + "z",); // Why.\nif (n![0]) { return n; }'
    assert keys(typed, path="lib.ts") == plain
    assert keys("return (a + b) * 2") != keys("return a + b * 2")


@pytest.mark.parametrize("opposite", ["!(a < b)", "a >= b", "b <= a", "b > a"])
def test_a_condition_and_its_opposite_have_the_same_keys(opposite):
    assert keys(f"if ({opposite}) g();", "true", "false") == keys("a < b", "true", "false")


def test_a_local_that_becomes_a_set_changes_the_lines_that_use_it():
    old, new = (keys(f"const s = {made}; g(s);") for made in ("[]", "new Set()"))
    assert not set(old) & set(new)


def test_a_new_optional_link_needs_no_input_but_a_dropped_one_does():
    careful, plain = (f"function f(a) {{ return a{link}b; }}" for link in ("?.", "."))
    assert described(careful, "f")["sites"][-1]["is_own"]
    assert not described(careful, "f", original=plain)["sites"][-1]["is_own"]


def test_an_unknown_type_gives_no_examples():
    assert project_facts("function f(a: number[], b?: Other) {}")["examples"]
    assert project_facts("function f(a: number[], b: Other) {}")["examples"] == []


def test_enums_and_unions_of_literals_limit_the_values():
    code = "function f(modes: Mode[], side: Side | null, name: string, row: Row) {}"
    types = """enum Mode { A = 2, B } type Side = "left" | "right";
        interface Row { kind: 1 | 2; id: "x" } interface Other { id: string }"""
    assert project_facts(code, imported={"types.ts": types})["choices"] == {
        "modes[]": [2, 3],
        "side": ["left", "right"],
        "kind": [1, 2],
    }


@pytest.mark.parametrize(
    ("code", "column", "text"),
    [
        ("function f(a: Box<Date>) {}", "a", "{ size: null, item: new Date("),
        ("function f(a: Partial<Box<1>>[]) {}", "a", "[{  }, {  }"),
        ("function f(a: Box<Foreign>) {}", "a.size", "null"),
        ("function f(a: Map<1, [1, 2]>) {}", "a", "new Map([[1, tuple$([1, 2])]"),
        ("function f(a: (x: Box, i: number) => number) {}", "a", "(x, i) => i"),
        ("function f({ deep = false } = {}) {}", "argument1", "{ deep: false }"),
        ("/** @param {Array.<?String>} a */ function f(a) {}", "a[]", "null"),
        ("/** @param {Object} a\n * @param {true} [a.on] */ function f(a) {}", "a", "{ on: true }"),
    ],
)
def test_types_and_defaults_declare_values(code, column, text):
    types = "type Sized = { size: null | 1 }; interface Box<T> extends Sized { item: T }"
    declared = project_facts(code, imported={"types.ts": types})["declared"]
    assert any(text in value for name, _, value in declared if name == column)


def test_only_the_targets_callers_give_literals():
    caller = """const lib = require("./lib");
        lib.parse("a", size); parse([1], (x) => x + 1); JSON.parse("{}"); parse(() => outer);"""
    facts = project_facts("function parse(a, b, c) {}", "lib.js", {}, {"b.js": caller}, "parse")
    assert facts["literals"] == {"a": ['"a"', "[1]"], "b": ["(x) => x + 1"]}
    assert facts["passed"] == ["a", "b"]
