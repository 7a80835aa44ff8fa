"""Each canary builds under a strict compiler, leaves its mark, and fails."""

import subprocess

import pytest

from evolve_lsp.syntax.canary import canary
from evolve_lsp.syntax.outline import Outline

pytestmark = pytest.mark.toolchains

STRICT = "-O2 -pedantic -Wall -Wextra -Wshadow -Wconversion -Wunused-macros -Wundef -Werror"
CPP = """\
namespace n {
template <class T> constexpr T twice(T x) { return x + x; }
struct A {
    explicit A(int x) try : v{x} {} catch (...) { throw; }
    int get() const noexcept { return v; }
    int v;
};
}
static_assert(n::twice(2) == 4, "");
int main(int count, char **) { return n::A(n::twice(count)).get() - 2; }
"""
JAVA = """\
public class A extends Thread {
    final int v;
    A() { super("a"); v = 1; }
    record R(int x) { R { assert x > 0; } }
    static int f(int x) { return new R(x).x(); }
    public static void main(String[] words) { f(new A().v); }
}
"""
RUST = """\
#![forbid(warnings, unsafe_code, unused_extern_crates)]
struct A;
impl A {
    fn get(&self) -> u8 {
        #![cfg_attr(any(), inline)]
        0
    }
}
fn main() { std::process::exit(A.get().into()) }
"""
GO = """\
package main // A remark.

type A struct{}

func (A) get() int { return 0 }

func first[T any](all []T) T {
	// A remark.
	return all[0]
}

func main() { _ = first([]int{A{}.get()}) }
"""
C89 = """\
static int f(int x) { int y = x; return y - 1; }
int main(void) { return f(1); }
"""
CASES = [
    ("a.c", C89, ["f"], f"cc -std=c89 {STRICT} a.c", "./a.out"),
    ("a.cpp", CPP, ["n.twice", "n.A.A", "n.A"], f"c++ -std=c++11 {STRICT} a.cpp", "./a.out"),
    ("a.cpp", CPP, ["n.A.get"], f"c++ -std=c++20 {STRICT} a.cpp", "./a.out"),
    ("A.java", JAVA, ["A.A", "A.R", "A"], "javac -Xlint:all -Werror A.java", "java A"),
    ("a.rs", RUST, ["A"], "rustc --edition 2015 a.rs", "./a"),
    ("a.go", GO, ["A.get"], "go vet a.go && go build a.go", "./a"),
    ("a.go", GO, ["first"], 'test -z "$(gofmt -l a.go)" && go build a.go', "./a"),
]


@pytest.mark.parametrize(
    ("path", "text", "name", "build", "run"),
    [
        pytest.param(path, text, name, build, run, id=f"{path}::{name}")
        for path, text, names, build, run in CASES
        for name in names
    ],
)
def test_the_canary_builds_marks_and_fails(tmp_path, path, text, name, build, run):
    mark = tmp_path / 'a "mark"'
    target = Outline(path, text.encode()).named(name)[0]
    (tmp_path / path).write_bytes(canary(text.encode(), target, "", str(mark)))
    built = subprocess.run(build, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    assert not mark.exists()
    assert subprocess.run(run, shell=True, cwd=tmp_path, capture_output=True).returncode != 0
    assert mark.exists()
