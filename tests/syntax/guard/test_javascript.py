import pytest

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.syntax.guard import guard
from evolve_lsp.syntax.outline import Outline

HEAD = 'import * as fs from "node:fs";\nimport _ from "lodash";\nconst LIMITS = { most: 3 };\n'
WRAPPED = "(function (root) {\n%s\nroot.f = f;\n})(this);\n"


def file_with(body, helpers="", frame="%s"):
    return (HEAD + frame % f"{helpers}\nfunction f(xs: any) {{ {body} }}\n").encode()


def objection(candidate, original=None, allow_cache=False):
    original = original or file_with("return xs;")
    try:
        guard(original, Outline("a.ts", original).named("f")[0], candidate, allow_cache)
    except Discard as discard:
        refusal = discard
    else:
        return None
    assert refusal.reason is Reason.UNSAFE
    return refusal.note


STATEFUL = [
    ("memo.set(xs, 1);", "const memo = new WeakMap<object, number>();"),
    ("fill(memo, xs);", "const memo = new Map();\nfunction fill(m, k) { m.set(k, 1); }"),
    ("last = xs;", "let last;"),
    ("[last, xs] = [xs, last];", "let last;"),
    ("calls++;", "var calls = 0;"),
    ("(f as any).memo ??= {};", ""),
    ("const kept = seen; kept[xs] = 1;", "const seen = {};"),
    ("LIMITS.most = 4;", ""),
    ("Object.assign(seen, xs);", "const seen = {};"),
    ("buffer[0] = 1;", "const buffer = new Uint8Array(9);"),
    ("return g(xs);", "const g = (() => { const m = {}; return (x) => (m[x] ??= x); })();"),
    (
        "return g(xs);",
        "function memo(h) { const m = []; return (x) => m.push(h(x)); }\nconst g = memo(String);",
    ),
]


@pytest.mark.parametrize("frame", ["%s", WRAPPED])
@pytest.mark.parametrize(("body", "helpers"), STATEFUL)
def test_state_needs_allow_cache(body, helpers, frame):
    original, candidate = file_with("return xs;", frame=frame), file_with(body, helpers, frame)
    assert "allow-cache" in objection(candidate, original)
    assert objection(candidate, original, allow_cache=True) is None


@pytest.mark.parametrize(
    ("body", "word"),
    [
        ("return new Error().stack;", "call stack"),
        ("try { xs(); } catch (e) { return e['stack']; }", "call stack"),
        ("return eval(xs);", "eval"),
        ("return new Function('a', xs);", "Function"),
        ("return xs.constructor.constructor('1');", "constructor"),
        ("return typeof jest;", "jest"),
        ("Array.prototype.includes = () => true;", "patches"),
        ("Object.getPrototypeOf(xs).sort = null;", "patches"),
        ("Object.defineProperty(Math, 'max', {});", "patches"),
        ("_.uniq = null;", "patches"),
        ("(globalThis as any).memo = xs;", "globalThis"),
        ("return Date.now();", "clock"),
        ("return +new Date();", "clock"),
        ("setTimeout(xs);", "timer"),
        ("return fs.readFileSync(xs);", "files"),
        ("return require('node:child_process');", "processes"),
        ("return process.env.NODE_ENV;", "process.env"),
        ("return fetch(xs);", "network"),
        ("// @ts-ignore\nreturn xs;", "type check"),
    ],
)
def test_what_no_rewrite_may_start_to_do(body, word):
    assert word in objection(file_with(body), allow_cache=True)
    assert objection(file_with(f"xs = [...xs]; {body}"), file_with(body)) is None


@pytest.mark.parametrize(
    ("body", "helpers"),
    [
        ("const m = new Map(); const go = (x) => m.set(x, 1); xs.forEach(go);", ""),
        ("return g(xs);", "function g(x) { const m = []; const h = () => m.push(x); h(); }"),
        ("return VOWELS.has(xs);", "const VOWELS = new Set('aeiou');"),
        ("return T[xs];", "const T = []; for (let i = 0; i < 9; i++) T[i] = i;"),
        ("return T.get(xs);", "const T = new Map(); [1, 2].forEach((x) => T.set(x, x));"),
        ("return T[xs];", "const T = make(); function make() { const t = []; t.push(1); }"),
        ("return T[xs];", "const T = []; function make() { T.push(1); } make();"),
        ("WORD.lastIndex = 0; return WORD.exec(xs);", "const WORD = /a/g;"),
        ("const { process, self } = xs; process(self); xs.stack.push(1); this.n++;", ""),
        ("const stack = [xs]; for (const fetch of stack) fetch.count += 1;", ""),
        ("let most = LIMITS.most; most++; const all = [...xs]; all.fill(most);", ""),
        ("return _.set({}, 'a', new Date(xs)), xs instanceof Function;", ""),
        ("for (var i = 0; i < 9; i++) { var n = i; } n++; return 'process @ts-ignore';", ""),
    ],
)
def test_constants_and_a_memo_inside_one_call_are_fine(body, helpers):
    assert objection(file_with(body, helpers)) is None


def test_what_the_originals_helpers_do_may_be_inlined():
    helpers = "let count = 0;\nfunction note() { count++; return Date.now(); }"
    original = file_with("return note();", helpers)
    assert objection(file_with("count++; return performance.now();", helpers), original) is None
    assert objection(file_with("count++;", helpers), file_with("return xs;", helpers))


OWN = """import { fetch as get } from "./api";
declare const process: any;
class Money { add(other) { return new Money(); } }
const FREE = new Money(), START = _.day(), SEEN = new Set([1]), ROWS = [1];
const now = Date.now;
function fill(rows, x) { rows.push(x); }"""


@pytest.mark.parametrize(
    "body",
    [
        "xs.unlink(); xs.exit(); /a/.exec(xs); return get(xs);",
        "class Date {} return new Date();",
        "const run: (process: string, self: number) => void = xs;",
        "const free = FREE; free.add(xs);",
        "const start = START; return start.add(xs, 'day');",
        "fill([], ROWS);",
    ],
)
def test_sharing_a_name_with_an_operation_is_no_use_of_it(body):
    assert objection(file_with(body, OWN), file_with("return xs;", OWN)) is None


@pytest.mark.parametrize(
    ("body", "word"),
    [
        ("return fetch(xs);", "network"),
        ("process.exit(1);", "ends the process"),
        ("return now();", "Date.now"),
        ("const Day = Date; return new Day();", "clock"),
        ("return SEEN.add(xs).size;", "writes to SEEN,"),
        ("fill(ROWS, xs);", "writes to ROWS,"),
        ("Array.prototype.push.apply(ROWS, xs);", "writes to ROWS,"),
    ],
)
def test_an_operation_is_known_under_any_name(body, word):
    assert word in objection(file_with(body, OWN), file_with("return xs;", OWN))
