"""What is read from the files and the output of compiled projects. No compiler runs."""

import pytest

from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.target import Target
from evolve_lsp.toolchains import compiled_output, toolchain_for
from evolve_lsp.toolchains.benchmark_output import read_figures
from tests.support import write

LANGUAGES = {"go": "go", "rs": "rust", "c": "c", "cpp": "cpp", "java": "java"}
PACKAGE = '[package]\nname = "a"\n'


def toolchain(root, files):
    """The first file is the target's."""
    path = next(iter(files))
    language = LANGUAGES[path.rpartition(".")[2]]
    target = Target(path, language, "function", "work", 0, "work()", 0, 0, (1, 1))
    return toolchain_for(write(root, files), target, None)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"a.go": "", "go.mod": "", "x/a_test.go": "func TestA("}, "go test ./..."),
        ({"a.go": "", "go.mod": "", "x/go.mod": "", "x/a_test.go": "func TestA("}, None),
        ({"a.go": "", "go.mod": "", "vendor/x/a_test.go": "func TestA("}, None),
        ({"src/lib.rs": "#[tokio::test]", "Cargo.toml": PACKAGE}, "cargo test"),
        ({"src/lib.rs": "", "Cargo.toml": PACKAGE}, None),
        (
            {
                "x/src/lib.rs": "/// ```",
                "x/Cargo.toml": PACKAGE,
                "Cargo.toml": '[workspace]\nexclude = ["x"]',
            },
            "cd x && cargo test",
        ),
        ({"a b/src/a.c": "", "a b/Makefile": "all check: a\n"}, "cd 'a b' && make check"),
        ({"a.c": "", "Makefile": "test := 1\n# test: a\nunit-test: a\n"}, None),
        ({"a.c": "", "configure": "", "Makefile.in": ""}, "./configure && make check"),
        ({"a.cpp": "", "CMakeLists.txt": "# enable_testing()"}, None),
        (
            {
                "m/src/main/A.java": "",
                "m/src/test/B.java": "",
                "m/pom.xml": "",
                "pom.xml": "<module>m</module>",
                "mvnw": "",
            },
            "sh mvnw -o -B test",
        ),
        (
            {"m/src/main/A.java": "", "m/src/test/B.java": "", "m/pom.xml": "", "pom.xml": ""},
            "cd m && mvn -o -B test",
        ),
        (
            {"m/A.java": "", "m/ATest.java": "", "m/build.gradle.kts": "", "settings.gradle": ""},
            "gradle --offline --no-daemon test",
        ),
    ],
)
def test_the_test_command_is_detected(tmp_path, files, command):
    assert toolchain(tmp_path, files).detect_test() == command


def test_a_slow_suite_is_narrowed_only_if_it_was_detected(tmp_path):
    go = toolchain(tmp_path, {"x/a.go": "", "go.mod": "", "x/a_test.go": "func TestA("})
    assert go.narrowed_test("go test ./...", []) == "go test ./x"
    assert go.narrowed_test("go test -tags slow ./...", []) is None


def test_the_users_builds_are_left_out_but_not_what_they_were_given(tmp_path):
    files = ("a.c", "a.o", "vendor/blob.o", "vendor/libz.a", "out/CMakeCache.txt", "build/gen.c")
    left_out = toolchain(tmp_path, dict.fromkeys(files, "")).stale_builds()
    assert {path.name for path in left_out} == {"a.o", "out"}


@pytest.mark.parametrize(
    ("command", "rest"),
    [
        ("make bench && ./bench 'a && b'", "./bench 'a && b'"),
        ("cd x && CC=clang make -j$(nproc) && ./bench", "cd x && ./bench"),
        ("go build -o app . && ./app", "./app"),
        ("rm -rf out && mkdir out && javac -d out A.java && java A", "java A"),
        ("make && rm -f cache && ./bench", "rm -f cache && ./bench"),
        ("make bench", None),
        ("./prepare && ./bench", None),
        ("make 'a && b'", None),
        ("make; ./a && ./b", None),
    ],
)
def test_a_leading_build_is_split_from_a_bench(tmp_path, command, rest):
    assert toolchain(tmp_path, {"a.c": ""}).without_build(command) == rest


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("--- PASS: TestA (0.00s)\n    --- PASS: TestA/x (0.00s)\n?  \tb\t[no test files]", 1),
        ("ok  \ta\t0.002s [no tests to run]", 0),
        ("test result: ok. 2 passed; 0 failed\ntest result: ok. 0 passed; 0 failed", 2),
        ("1/2 Test #1: a ...***Skipped 0 sec\n100% tests passed, 0 tests failed out of 2", 1),
        ("No tests were found!!!", 0),
        (
            "[INFO] Tests run: 5, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 1 s - in A\n"
            "[INFO] Tests run: 5, Failures: 0, Errors: 0, Skipped: 1",
            4,
        ),
        ("[  PASSED  ] 12 tests.", 12),
        ("all is well", None),
    ],
)
def test_passed_tests_are_counted(output, count):
    assert compiled_output.count_passed(output) == count


@pytest.mark.parametrize(
    "output",
    [
        "--- FAIL: TestA (0.00s)\n    a_test.go:7: got 3\nFAIL\ta\t0.002s",
        "panicked at src/lib.rs:3:5:\nerror: test failed, to rerun pass `--lib`",
        "a_test.cpp:12: error: Failure in TEST(A, B)",
        "[ERROR]   ATest.counts:6 expected:<2> but was:<3>",
    ],
)
def test_a_failing_test_is_no_build_error(output):
    assert compiled_output.build_error(output) is None


DIVAN = """\
sums        fastest  │ slowest  │ median   │ mean     │ samples │ iters
├─ plain    1.1 ms   │ 9 ms     │ 1.5 ms   │ 2 ms     │ 100     │ 100
╰─ sized             │          │          │          │         │
   ╰─ 10    200 ns   │ 900 ns   │ 250 ns   │ 300 ns   │ 100     │ 800
"""


@pytest.mark.parametrize(
    ("output", "figures"),
    [
        ("BenchmarkA/n=1-8 \t 10\t 12.5 ns/op\t 3 B/op", {"BenchmarkA/n=1": 12.5e-9}),
        ("BenchmarkA-8 \tit logs\n 10\t 7 ns/op", {"BenchmarkA": 7e-9}),
        ("test a::b ... bench:   1,234.50 ns/iter (+/- 9.1)", {"a::b": 1234.5e-9}),
        ("a b\n     time:   [1.0 µs 2.0 µs 3.0 µs]\n change:\n time: [-1% +0% +1%]", {"a b": 2e-6}),
        (
            "Benchmark  Time  CPU  Iterations\nBM_A/8      30.5 us      30.1 us     2300",
            {"BM_A/8": 30.5e-6},
        ),
        (DIVAN, {"sums::plain": 1.5e-3, "sums::sized::10": 250e-9}),
        ("took 12 ms 11 ms 3", {}),
    ],
)
def test_a_harnesses_figures_are_read(output, figures):
    assert read_figures(output, Metric.TIME) == pytest.approx(figures)
