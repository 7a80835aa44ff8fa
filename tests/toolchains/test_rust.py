import pytest

from tests.support import write
from tests.toolchains.compiled_support import wrong_broken_right
from tests.toolchains.support import check

pytestmark = pytest.mark.toolchains

TARGET = "stats/src/lib.rs::distinct"
SLOW = """\
pub fn distinct(values: &[u16]) -> usize {
    (0..values.len()).filter(|&at| values[..at].iter().all(|v| *v != values[at])).count()
}
"""
FAST = """\
pub fn distinct(values: &[u16]) -> usize {
    let mut seen = [false; 1 << 16];
    values.iter().filter(|&&v| !core::mem::replace(&mut seen[v as usize], true)).count()
}
"""
WRONG = FAST.replace("[false;", "[true ;")
BROKEN = FAST.replace("let mut", "let")
LIBRARY = f"""\
#![no_std]
#![deny(warnings, rust_2018_idioms)]

{SLOW}
#[test]
fn counts() {{
    assert_eq!(distinct(&[3, 1, 3]), 2);
}}
"""
PACKAGE = '[package]\nname = "stats"\nversion = "0.1.0"\nedition = "2021"\n'
VALUES = "let values: Vec<u16> = (0..4000).collect();"
CRITERION = f"""\
use criterion::{{black_box, criterion_group, criterion_main, Criterion}};

fn all(c: &mut Criterion) {{
    {VALUES}
    c.bench_function("idle", |b| b.iter(|| black_box(1)));
    c.bench_function("a name that is long (4000 values)", |b| {{
        b.iter(|| stats::distinct(black_box(&values)))
    }});
}}

criterion_group!(benches, all);
criterion_main!(benches);
"""
LIBTEST = f"""\
#![feature(test)]
extern crate test;

#[bench]
fn many(b: &mut test::Bencher) {{
    {VALUES}
    b.iter(|| stats::distinct(test::black_box(&values)));
}}
"""
EXAMPLE = f"""\
fn main() {{
    {VALUES}
    for _ in 0..60 {{
        std::hint::black_box(stats::distinct(std::hint::black_box(&values)));
    }}
}}
"""


def project(root, files):
    workspace = {"Cargo.toml": '[workspace]\nmembers = ["stats"]\nresolver = "2"\n'}
    package = {"stats/Cargo.toml": PACKAGE, "stats/src/lib.rs": LIBRARY}
    return write(root / "my project", workspace | package | files)


def test_a_run_builds_apart_from_the_users_target_folder(tmp_path):
    root = project(tmp_path, {"stats/examples/time.rs": EXAMPLE})
    shared = tmp_path / "shared"
    bench = "cargo build --release --example time && target/release/examples/time"
    flags = ("--bench", bench, "--sandbox", "off")
    env = {"CARGO_TARGET_DIR": str(shared)}
    run = wrong_broken_right(root, TARGET, [WRONG, BROKEN, FAST], "E0596", *flags, env=env)
    assert "left: 0" in run["iterations"][0]["note"]
    evidence = " ".join(run["best"]["evidence"])
    assert "`cargo test --workspace` passes (1 test)" in evidence
    assert "`target/release/examples/time` takes" in evidence
    assert not shared.exists()


@pytest.mark.slow
def test_libtest_benchmarks_are_found_and_read(tmp_path):
    root = project(tmp_path, {"stats/benches/speed.rs": LIBTEST})
    result = check(root, TARGET, FAST, env={"RUSTC_BOOTSTRAP": "1"})
    assert result["speedup"]["low"] > 5
    assert "many: " in " ".join(result["evidence"])


@pytest.mark.slow
def test_criterion_benchmarks_are_found_and_read(tmp_path):
    """Against the crates of Debian's librust-criterion-dev."""
    manifest = f"""{PACKAGE}
[dev-dependencies]
criterion = {{ version = "*", default-features = false }}

[[bench]]
name = "speed"
harness = false
"""
    settings = """\
[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "/usr/share/cargo/registry"
[profile.bench.package."*"]
opt-level = 0
"""
    files = {"stats/Cargo.toml": manifest, "stats/benches/speed.rs": CRITERION}
    root = project(tmp_path, files | {".cargo/config.toml": settings})
    test = "rustc --test --edition 2021 stats/src/lib.rs && ./lib"  # It spares two builds of them.
    result = check(root, TARGET, FAST, "--test", test)
    assert result["speedup"]["low"] > 5
    evidence = " ".join(result["evidence"])
    assert "a name that is long (4000 values): " in evidence
    assert "idle" not in evidence


def test_a_const_fn_is_seen_to_be_tested(tmp_path):
    code = "pub const fn twice(n: u32) -> u32 {\n    n + n\n}\n"
    test = "#[test]\nfn doubles() {\n    assert_eq!(twice(2), 4);\n}\n"
    root = project(tmp_path, {"stats/src/lib.rs": f"#![deny(warnings)]\n{code}\n{test}"})
    target = "stats/src/lib.rs::twice"
    result = check(root, target, code.replace("n + n", "n + 1"), "--eval", "echo 1")
    assert result["reason"] == "tests"
