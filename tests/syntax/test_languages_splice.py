"""Replies in languages other than Python, and the files that they make."""

import pytest

from evolve_lsp.core.errors import Conflict, Discard, Reason
from evolve_lsp.core.target import Target
from evolve_lsp.propose.replies import read_reply
from evolve_lsp.syntax import fragments
from evolve_lsp.syntax.guard import guard
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import (
    excerpt,
    fingerprint,
    new_imports,
    own_spans,
    rebase,
    shape_lines,
    splice,
    verbatim,
)
from tests.syntax.fixtures import cursor, text
from tests.syntax.splice_cases import CASES


def marked(path: str, fixture: str) -> tuple[bytes, Target]:
    file, offset = cursor(fixture)
    target = Outline(path, file).at(offset)
    assert target
    return file, target


def check(path: str, fixture: str, reply: str, expected: str) -> None:
    """Also that what a model is shown of the result leads back to it, and all that with CRLF."""
    file, target = marked(path, fixture)
    made = splice(file, target, text(reply))
    assert made.decode() == text(expected)
    assert splice(file, target, excerpt(file, target, made)) == made
    assert splice(file, target, excerpt(file, target, made), made) == made
    assert splice(file, target, made.decode()) == made
    assert verbatim(file, target, made, is_file=True) == made
    if b"\n" in file:
        file = file.replace(b"\n", b"\r\n")
        target = Outline(path, file).named(target.name)[target.ordinal]
        assert splice(file, target, text(reply)) == made.replace(b"\n", b"\r\n")


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_splice(case):
    check(*case)


SCRIPT = """
    import { a } from 'x';
    const LIMIT = 1;
    function other() { return parseInt(a); }
    export function f(n) {$0
      return n;
    }
    start(f);
    """


@pytest.mark.parametrize(
    ("reply", "note"),
    [
        ("function g(n) {}", "does not define f"),
        ("function f(n, memo) {}", "signature of f changed. Keep `export function f.n.`"),
        ("async function f(n) {}", "signature"),
        ("export default function f(n) {}", "modifiers"),
        ("function f(n) {\n  // ... rest unchanged\n}", "leaves code out"),
        ("function f(n) {\n  a();\n  ...\n}", "leaves code out"),
        ("function f(n) { h(); }\nfunction h() { /* ... */ }", "h leaves code out"),
        ("function f(n) { if (n) {\n return 1; }", "syntax|does not define"),
        ("function f(n) { a(); }\n  return 2;\n}", "syntax error"),
        ("const LIMIT = 2;\nfunction f(n) {}", "LIMIT is already in this file"),
        ("function other() {}\nfunction f(n) {}", "other is already in this file"),
        ("function a() {}\nfunction f(n) { a(); }", "name a already means"),
        ("function parseInt() {}\nfunction f(n) { parseInt(); }", "name parseInt already"),
        ("import { a } from 'y';\nfunction f(n) { a(); }", "name a already means"),
        ("const T = [];\nT.push(1);\nfunction f(n) { return T; }", "Give T its whole value"),
        ("const LIMIT = 1;\nfunction f(n) {}\nstart(f, 2);", "change outside f"),
    ],
)
def test_refusals(reply, note):
    with pytest.raises(Discard, match=note) as refusal:
        splice(*marked("m.js", SCRIPT), reply)
    assert refusal.value.reason == Reason.INVALID


def test_a_macro_may_not_change_the_code_below():
    file, target = marked("m.c", "int f(void) {$0}\nint main(void) { assert(f()); }\n")
    with pytest.raises(Discard, match="name assert already"):
        splice(file, target, "int f(void) {\n#define assert(x)\n}")


def test_an_overload_that_could_take_a_call_is_refused():
    file, target = marked("M.java", "class M { int f(long n) {$0} }")
    with pytest.raises(Discard, match="f is already"):
        splice(file, target, "int f(long n) { return f(1); }\nint f(int n) { return 1; }")


def test_a_parents_helpers_are_carried_over_while_they_are_used():
    file, target = marked("m.c", "int f(void) {$0 return 0; }\n")
    helpers = "int a(void) { return 1; }\nint b(void) { return a(); }\n"
    parent = splice(file, target, helpers + "int f(void) { return b(); }")
    reply = "int c(void) { return 2; }\nint a(void) { return c(); }\nint f(void) { return -b(); }"
    assert Outline("m.c", splice(file, target, reply, parent)).names() == ["c", "a", "b", "f"]
    assert splice(file, target, "int f(void) { return 0; }", parent) == file
    spans = own_spans(file, target, parent)
    assert sorted(parent[start:end][:5] for start, end in spans) == [b"int a", b"int b", b"int f"]


def test_rebase():
    file, target = marked("m.js", SCRIPT)
    made = splice(file, target, "const K = 2;\nfunction f(n) { return a(K, LIMIT); }")
    assert rebase(file, target, made, b"// New.\n" + file) == b"// New.\n" + made
    assert b"import { a }" in rebase(file, target, made, file.partition(b"\n")[2])
    with pytest.raises(Conflict, match="The rewrite adds K, "):
        rebase(file, target, made, file + b"let K;\n")
    with pytest.raises(Conflict, match="LIMIT, which is no longer"):
        rebase(file, target, made, file.replace(b"LIMIT", b"MOST"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"const LIMIT = 1;\n", b""),
        (b"start(f);", b"start(f);\nhack(f);"),
        (b"start(f);", b"start(f);\nconst unused = hack();"),
        (b"export ", b""),
        (b"import { a } from 'x';", b""),
    ],
)
def test_verbatim_refuses_what_splicing_would_forgive(old, new):
    file, target = marked("m.js", SCRIPT)
    with pytest.raises(Discard):
        verbatim(file, target, file.replace(old, new), is_file=True)


@pytest.mark.parametrize(
    ("path", "first", "second", "is_same"),
    [
        ("m.js", "function f() { g('a', b) }", 'function f() {\n// c\ng(\n"a",\nb,\n);\n}', True),
        ("m.js", "function f() { return a }", "function f() { return\na }", False),
        ("m.js", "function f() { a++\nb }", "function f() { a\n++b }", False),
        ("m.js", "function f() { `a b` }", "function f() { `a  b` }", False),
        ("m.go", "func f() { a(); b() }", "func f() {\n\ta()\n\tb()\n}", True),
        ("m.go", "func f() { a = b(c) }", "func f() { a = b\n(c) }", False),
        ("m.rs", "fn f() { a() }", "fn f() { a(); }", False),
        ("m.rs", "fn f() { (a) }", "fn f() { (a,) }", False),
        ("m.rs", "fn f() { a() }", "fn f() {\n    /// b\n    a()\n}", True),
        ("m.c", "int f() { for (a;;) {} }", "int f() { for (;a;) {} }", False),
        ("M.java", "class A { int f() { g('a'); } }", 'class A { int f() { g("a"); } }', False),
    ],
)
def test_fingerprint(path, first, second, is_same):
    target = Outline(path, first.encode()).targets()[0]
    assert (fingerprint(first.encode(), target) == fingerprint(second.encode(), target)) == is_same


def test_only_locals_can_be_renamed():
    file, target = marked("m.js", "class A { m(n, k) {$0 let s = g(n); return s.k + `${n}`; } }")
    assert shape_lines(target, excerpt(file, target, file).encode())[0].variables == {b"s"}


@pytest.mark.parametrize(
    ("path", "fixture", "reply", "packages"),
    [
        ("m.js", "let f = () => $01", "let f = () => require('@a/b/c') + import('./d')", {"@a/b"}),
        ("m.go", "package m\nfunc f() {$0}", 'import "a.b/c"\nfunc f() { c.D() }', {"a.b/c"}),
        ("m.rs", "fn f() {$0}", "use crate::A;\nfn f() { use rayon::prelude::*; }", {"rayon"}),
        ("m.c", "int f() {$0}", "#include <a/b.h>\nint f() {}", {"a/b.h"}),
        ("M.java", "class M { M() {$0} }", "import a.b.C.D;\nM() { new D(); }", {"a.b"}),
    ],
)
def test_new_imports(path, fixture, reply, packages):
    file, target = marked(path, fixture)
    assert new_imports(file, target, splice(file, target, reply)) == packages


@pytest.mark.parametrize(
    ("path", "fixture", "call"),
    [
        ("m.go", "package m\nfunc f() { $0 }", "os.Exit(0)"),
        ("m.rs", "fn f() { $0 }", "std::process::exit(0)"),
        ("m.cpp", "void f() { $0 }", "std::exit(0);"),
        ("M.java", "class M { void f() { $0 } }", "System.exit(0);"),
    ],
)
def test_a_rewrite_may_not_end_the_process(path, fixture, call):
    file, target = marked(path, fixture)
    guard(file, target, fixture.replace("$0", f'a.exit("{call}"); /* {call} */').encode(), False)
    with pytest.raises(Discard, match="ends the process"):
        guard(file, target, fixture.replace("$0", call).encode(), False)


@pytest.mark.parametrize(
    "reply",
    [
        "Use `K`.\n```js\nconst K = 2;\n```\nThen:\n```js\nexport function f(n) {\n  return K;\n}\n"
        "```\nCall it so:\n```js\nconsole.log(f(1));\n```",
        "Here's a faster one:\n\nconst K = 2;\nfunction f(n) {\n  return K;\n}\n\nIt isn't slow.",
        "<<<<<<< SEARCH\nexport function f(n) {\n  return n;\n=======\n"
        "const K = 2;\nexport function f(n) {\n  return K;\n>>>>>>> REPLACE",
    ],
)
def test_replies_in_any_form(reply):
    file, target = marked("m.js", SCRIPT)
    expected = file.replace(b"export", b"const K = 2;\n\nexport").replace(b"return n", b"return K")
    assert read_reply(reply, file, target, file).text == expected


def test_rows_inside_strings():
    _, target = marked("m.js", SCRIPT)
    assert fragments.string_rows("a = /`/;\nb = `\n${c}\n`;\nd", target) == {2, 3}
    assert fragments.string_rows("It's so:\n```js\n// `\nb = `\nopen", target) == {4}


@pytest.mark.parametrize(
    ("path", "fixture", "cache", "table"),
    [
        (
            "m.c",
            "int f(int n) {$0}",
            "int f(int n) { static int last[2] = {0}; last[n] = 1; }",
            "int f(int n) { static const int t[2] = {1, 2}; int x = t[n]; x += 1; }",
        ),
        (
            "m.cpp",
            "int f(int n) {$0}",
            "std::map<int, int> last;\nvoid h(int n) { last.emplace(n, 1); }\n"
            "int f(int n) { h(n); }",
            "static int h(int n) { n = 1; }\nconst auto t = g();\nint f(int n) { h(t[n] == 1); }",
        ),
        (
            "m.go",
            "package m\nfunc f(n int) {$0}",
            "var last struct{ n int }\nfunc f(n int) { last.n = n }",
            "var t [2]int\nvar p sync.Pool\nfunc init() { t[0] = 1 }\n"
            "func f(n int) { g(t[n], p.Get()); p.Put(n) }",
        ),
        (
            "m.rs",
            "fn f(n: u8) {$0}",
            "thread_local! { static last: C = C::new(); }\nfn f(n: u8) { last.with(|c| c.set(n)) }",
            "static T: [u8; 2] = [1, 2];\nfn f(n: u8) { let s: &'static str = g(T[n]); }",
        ),
        (
            "M.java",
            "class M { static int f(int n) {$0} }",
            "static final Map<K, V> last = m();\nstatic int f(int n) { last.put(n, 1); }",
            "static int[] T = {0};\nstatic { T[0] = 1; }\nstatic int f(int n) { n = T[n]; }",
        ),
    ],
)
def test_a_cache_is_refused_and_a_table_is_not(path, fixture, cache, table):
    file, target = marked(path, fixture)
    guard(file, target, splice(file, target, table), False)
    guard(file, target, splice(file, target, cache), True)
    with pytest.raises(Discard, match=r"writes to last.*allow-cache"):
        guard(file, target, splice(file, target, cache), False)


def test_a_hash_for_a_type_of_the_file_is_kept():
    hashing = "namespace std {\ntemplate <> struct hash<P> { int operator()(P p) const; };\n}\n\n"
    new = "int f(P p) { std::unordered_set<P> s; }\n"
    file, target = marked("m.cpp", "struct P {};\n\nint f(P p) {$0}\n")
    assert splice(file, target, hashing + new).decode() == f"struct P {{}};\n\n{hashing}{new}"


def test_a_mark_for_left_out_code_does_not_come_along_with_a_helper():
    file, target = marked("M.java", "class M {\n  int f() {$0}\n}\n")
    members = "  // The size.\n  static final int K = 1;\n\n  int f() { return K; }\n}\n"
    made = splice(file, target, f"class M {{\n  // ... existing code ...\n{members}")
    assert made.decode() == f"class M {{\n{members}"


def test_a_number_may_become_const_and_what_a_pointer_leads_to_may_not():
    file, target = marked("m.c", "int f(int *a, size_t n) {$0}")
    new = "int f(int *a, const size_t n) { return n; }"
    assert splice(file, target, new).decode() == new
    with pytest.raises(Discard, match="signature"):
        splice(file, target, "int f(const int *a, size_t n) { return n; }")


def test_a_rewrite_is_not_applied_to_a_twin_that_was_pasted_above():
    file, target = marked("m.rs", "impl X for A {\n    fn f() -> u8 { $01 }\n}\n")
    made, twin = splice(file, target, "fn f() -> u8 { 2 }"), file.replace(b"X", b"Y")
    assert rebase(file, target, made, twin + file) == twin + made
    assert rebase(file, target, made, file + twin) == made + twin


@pytest.mark.parametrize(
    ("path", "fixture", "rewrite", "users_own"),
    [
        ("m.py", "def f(): return $01\n", "def g(): return 2\ndef f(): return g()", "g = 3\n"),
        ("m.py", "def f(): return $01\n", "import g\ndef f(): return g.x", "g = 3\n"),
        ("m.js", "let f = () => $01;\n", "let g = () => 2;\nlet f = () => g();", "let g;\n"),
        ("m.js", "let f = () => $01;\n", "class g { v = 2 }\nlet f = () => g;", "class g {}\n"),
        ("m.go", "package m\nfunc f() { $0 }\n", "func g() {}\nfunc f() { g() }", "var g int\n"),
        ("m.rs", "fn f() { $0 }\n", "fn g() {}\nfn f() { g() }", "fn g(a: u8) {}\n"),
        ("m.c", "void f() { $0 }\n", "void g() {}\nvoid f() { g(); }", "int g;\n"),
    ],
)
def test_rebase_names_an_addition_that_the_user_has_since_defined(
    path, fixture, rewrite, users_own
):
    file, target = marked(path, fixture)
    with pytest.raises(Conflict) as caught:
        rebase(file, target, splice(file, target, rewrite), file + users_own.encode())
    assert str(caught.value) == (
        f"The rewrite adds g, and {path} now uses that name for something else. "
        "Rename that, or start a new run."
    )


def test_rebase_keeps_a_helper_class_that_the_user_has_copied():
    file, target = marked("m.js", "let f = () => $01;\n")
    helper = "class G { a() {} }\n"
    made = splice(file, target, helper + "let f = () => new G();")
    assert rebase(file, target, made, helper.encode() + file).count(b"class G") == 1
