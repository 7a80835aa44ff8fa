"""Every language has the same rule and the same words."""

import pytest

from tests.syntax.guard.support import refusal

# A file with the body of a helper `h` and that of the target `f`.
FILES = {
    "py": "import gc, os, socket, subprocess, sys, time\nlast = []\nother = []\n"
    "def h():\n    %s\ndef f():\n    %s\n",
    "js": "let last, other;\nfunction h() { %s; }\nfunction f() { %s; }\n",
    "c": "void h(void) { %s; }\nvoid f(void) { %s; }\n",
    "go": "package m\nfunc h() { %s }\nfunc f() { %s }\n",
    "rs": "fn h() { %s; }\nfn f() { %s; }\n",
    "java": "class M {\n  void h() { %s; }\n  void f() { %s; }\n}\n",
}
# What a refusal says, whether one way excuses another, and two ways in each language.
CAPABILITIES = [
    (
        "looks at the call stack or the runtime",
        False,
        {"py": ("sys._getframe()", "gc.collect()"), "js": ("eval('1')", "new Error().stack")},
    ),
    (
        "patches code or settings that others share",
        False,
        {"py": ("gc.a = gc.b", "gc.b = gc.a"), "js": ("Math.max = g", "Math.min = g")},
    ),
    (
        "keeps state that outlives a call",
        False,
        {
            "py": ("last.append(1)", "other.append(1)"),
            "js": ("last = 1", "other = 1"),
            "c": ("static int last; last++", "static int other; other++"),
        },
    ),
    (
        "uses a clock or a timer",
        True,
        {"py": ("time.time()", "time.sleep(1)"), "js": ("Date.now()", "process.hrtime()")},
    ),
    (
        "uses files",
        True,
        {"py": ("open('a')", "os.stat('a')"), "js": ("require('fs')", "localStorage.a")},
    ),
    (
        "uses processes or threads",
        True,
        {
            "py": ("os.fork()", "subprocess.run('a')"),
            "js": ("new Worker()", "require('node:child_process')"),
        },
    ),
    (
        "uses the environment",
        True,
        {"py": ("os.environ['A']", "os.getenv('B')"), "js": ("process.env.A", "process.env.B")},
    ),
    (
        "uses the network",
        True,
        {"py": ("socket.socket()", "socket.gethostname()"), "js": ("fetch(1)", "require('net')")},
    ),
    (
        "ends the process",
        True,
        {
            "py": ("sys.exit(1)", "raise SystemExit"),
            "js": ("process.exit(1)", "process.abort()"),
            "c": ("exit(1)", "_Exit(1)"),
            "go": ("os.Exit(1)", "syscall.Exit(1)"),
            "rs": ("std::process::exit(1)", "libc::_exit(1)"),
            "java": ("System.exit(1)", "Runtime.getRuntime().halt(1)"),
        },
    ),
]


@pytest.mark.parametrize(
    ("words", "is_interchangeable", "suffix", "one", "another"),
    [(*row, suffix, *ways) for *row, each in CAPABILITIES for suffix, ways in each.items()],
)
def test_a_rewrite_may_do_only_what_the_original_and_its_helpers_do(
    words, is_interchangeable, suffix, one, another
):
    def said(before, after, helper="g()", allow_cache=False):
        original, candidate = (FILES[suffix] % (helper, body) for body in (before, after))
        return refusal(f"m.{suffix}", original, candidate, allow_cache)

    assert said("g()", one).startswith(f"It {words}")
    assert said("g()", one, helper=one).startswith(f"It {words}")
    assert said(one, f"g(); {one}") is None
    assert said("h()", one, helper=one) is None
    assert (said(one, another) is None) == is_interchangeable
    assert (said("g()", one, allow_cache=True) is None) == ("state" in words)


def test_one_capability_does_not_excuse_another():
    before, after = (FILES["py"] % ("g()", body) for body in ("os.getenv('A')", "os.fork()"))
    assert "processes" in refusal("m.py", before, after)


def test_a_line_that_is_hidden_from_the_type_check_does_not_excuse_another():
    hidden = "\n// @ts-ignore\ng()"
    before, after = (FILES["js"] % ("g()", body) for body in (hidden, hidden * 2))
    assert "type check" in refusal("m.ts", before, after)


def test_a_files_own_exit_ends_no_process_but_another_classes_excuses_none():
    own = "fn exit(n: u8) {}\nfn f() { %s; }\n"
    assert refusal("m.rs", own % "g()", own % "exit(1)") is None
    assert "ends the process" in refusal("m.rs", own % "g()", own % "std::process::exit(1)")
    other = "struct Door { void exit(int n) {} };\nvoid f() { %s; }\n"
    assert "ends the process" in refusal("m.cpp", other % "g()", other % "exit(1)")
