import os
import subprocess
import time

import pytest

from tests.support import user_files, write
from tests.toolchains.compiled_support import wrong_broken_right
from tests.toolchains.support import check, outcomes, refusal, run_with

pytestmark = pytest.mark.toolchains

TARGET = "stats.c::distinct"
SLOW = """\
int distinct(const unsigned short *values, int count) {
    int at, other, total = 0;
    for (at = 0; at < count; at++) {
        for (other = 0; other < at && values[other] != values[at]; other++) {
        }
        total += other == at;
    }
    return total;
}
"""
FAST = """\
int distinct(const unsigned short *values, int count) {
    char seen[65536] = {0};
    int at, total = 0;
    for (at = 0; at < count; at++) {
        total += !seen[values[at]];
        seen[values[at]] = 1;
    }
    return total;
}
"""
WRONG = FAST.replace("]] = 1;", "]] = 0;")
BROKEN = FAST.replace("return total", "return tutal")
HEADER = "int distinct(const unsigned short *values, int count);\n"
TEST = """\
#include <assert.h>
#include <stdio.h>
#include "stats.h"

int main(void) {
    unsigned short values[] = {3, 1, 3};
    assert(distinct(values, 3) == 2);
    puts("all 1 tests passed");
    return 0;
}
"""
BENCH = """\
#include "stats.h"

int main(void) {
    static unsigned short values[24000];
    int at;
    for (at = 0; at < 24000; at++) values[at] = (unsigned short)at;
    return distinct(values, 24000) < 0;
}
"""
# No object depends on a header, and only `test` builds the bench.
MAKEFILE = """\
CFLAGS = -O1 -std=c89 -pedantic -Wall -Wextra -Wredundant-decls -Wnested-externs -Werror

test: tester bench
\t./tester
tester: tester.o stats.o
bench: bench.o stats.o
"""
SOURCES = {
    "stats.h": HEADER,
    "stats.c": f'#include "stats.h"\n\n{SLOW}',
    "tester.c": TEST,
    "bench.c": BENCH,
}
CMAKE = """\
cmake_minimum_required(VERSION 3.16)
project(stats CXX)
option(STATS_BUILD_TESTS "Build the tests" OFF)
add_compile_options(-Wall -Wextra -Wold-style-cast -Werror)
add_library(stats stats.cpp)
add_executable(bench bench.cpp)
target_link_libraries(bench stats)
if(STATS_BUILD_TESTS)
  enable_testing()
  add_executable(tester tester.cpp)
  target_link_libraries(tester stats)
  add_test(NAME counts COMMAND tester)
endif()
"""


def project(root, files=None):
    return write(root / "my project", {**SOURCES, "Makefile": MAKEFILE, **(files or {})})


def build(root, command):
    subprocess.run(command, shell=True, cwd=root, check=True, capture_output=True)


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_a_run_in_c_never_uses_what_the_user_built(tmp_path, sandbox):
    root = project(tmp_path)
    build(root, "make test")
    flags = ("--bench", "./bench", "--sandbox", sandbox)
    run = wrong_broken_right(root, TARGET, [WRONG, BROKEN, FAST], "tutal", *flags)
    assert "distinct(values, 3) == 2" in run["iterations"][0]["note"]


def test_a_run_in_cpp_stays_out_of_the_users_cmake_folder(tmp_path):
    files = {f"{name}pp".replace(".hpp", ".h"): text for name, text in SOURCES.items()}
    files["bench.cpp"] = BENCH.replace("(unsigned short)at", "static_cast<unsigned short>(at)")
    root = write(tmp_path / "my project", {**files, "CMakeLists.txt": CMAKE})
    build(root, "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build")
    flags = ("--bench", "build/bench", "--sandbox", "off")
    run = wrong_broken_right(root, "stats.cpp::distinct", [WRONG, BROKEN, FAST], "tutal", *flags)
    assert "ctest --output-on-failure` passes (1 test)" in " ".join(run["best"]["evidence"])


def test_meson_is_detected(tmp_path):
    meson = "project('stats', 'c')\ntest('counts', executable('tester', 'tester.c', 'stats.c'))\n"
    root = write(tmp_path / "project", {**SOURCES, "meson.build": meson})
    run, _ = run_with(root, TARGET, [FAST, WRONG, BROKEN], "--eval", "echo 1")
    assert outcomes(run) == ["kept", "tests", "invalid"]


def test_a_header_is_rebuilt_though_the_makefile_does_not_know_it(tmp_path):
    inline = "static __inline__ "
    root = project(tmp_path, {"stats.h": inline + SLOW, "stats.c": "typedef int unused;\n"})
    build(root, "make test")
    rewrites = [inline + code for code in (FAST, WRONG, FAST.replace("65536", "65537"))]
    run, _ = run_with(root, "stats.h::distinct", rewrites, "--bench", "./bench")
    assert outcomes(run) == ["kept", "tests", "kept"]
    assert run["best"]["speedup"]["low"] > 1.5


def test_only_the_targets_object_is_compiled_again(tmp_path):
    log = write(tmp_path / "log", {"compiled": ""}) / "compiled"
    rule = f'%.o: %.c\n\techo $< >> "{log}"\n\t$(CC) -c $<\n'
    root = project(tmp_path, {"Makefile": MAKEFILE + rule})
    for file in root.iterdir():  # Objects are dated back a little, and must stay the newer ones.
        os.utime(file, (time.time() - 60,) * 2)
    flags = ("--test", "make test", "--eval", "./tester", "--sandbox", "off")
    run, _ = run_with(root, TARGET, [FAST, WRONG, WRONG.replace("= 0;\n    }", "*= 0;}")], *flags)
    assert outcomes(run) == ["kept", "tests", "tests"]
    assert log.read_text().split()[-2:] == ["stats.c", "stats.c"]


def test_a_bench_that_nothing_builds_is_refused(tmp_path):
    root = project(tmp_path, {"Makefile": MAKEFILE.replace("tester bench", "tester")})
    build(root, "make bench")
    assert "build what it runs" in refusal(root, TARGET, FAST, "--bench", "./bench")
    build(root, f"mv bench {tmp_path}")
    assert "built earlier" in refusal(root, TARGET, FAST, "--bench", tmp_path / "bench")


def test_the_time_of_a_build_is_not_counted(tmp_path):
    root = project(tmp_path)
    before = user_files(root)
    result = check(root, TARGET, FAST, "--bench", "cc -O1 bench.c stats.c -o b && ./b")
    assert result["verdict"] == "better"
    assert "`./b` takes" in " ".join(result["evidence"])
    assert user_files(root) == before


def test_a_rewrite_that_ends_the_tests_early_is_caught(tmp_path):
    root = project(tmp_path, {"stats.h": f"#include <stdlib.h>\n#define STOP exit(0)\n{HEADER}"})
    code = FAST.replace("return total;", "STOP;")
    result = check(root, TARGET, code, "--eval", "echo 1")
    assert "ended before their last line" in result["notes"][0]


def test_a_canary_that_does_not_compile_is_not_read_as_a_lack_of_tests(tmp_path):
    root = project(tmp_path, {"Makefile": MAKEFILE.replace("-O1", "-D__asm__=forbidden")})
    root = write(
        root, {"tester.c": '#include "stats.h"\nint main(void) { return distinct(0, 0); }\n'}
    )
    said = refusal(root, TARGET, FAST, "--eval", "echo 1")
    assert "It is not known whether a test reaches distinct" in said
    assert "did not compile" in said


def test_an_untested_rewrite_must_still_compile(tmp_path):
    root = write(tmp_path / "project", SOURCES)
    result = check(root, TARGET, BROKEN, "--eval", "echo 1", "--allow-untested")
    assert (result["reason"], "tutal" in result["notes"][0]) == ("invalid", True)


def test_a_cmake_build_beside_the_sources_is_made_anew(tmp_path):
    lists = """\
cmake_minimum_required(VERSION 3.16)
project(stats C)
enable_testing()
add_executable(tester tester.c stats.c)
add_test(NAME counts COMMAND tester)
"""
    root = write(tmp_path / "project", {**SOURCES, "CMakeLists.txt": lists})
    build(root, "cmake . && make")
    before = user_files(root)
    result = check(root, TARGET, WRONG, "--test", "ctest", "--eval", "echo 1", "--sandbox", "off")
    assert result["reason"] == "tests"
    assert user_files(root) == before


def test_a_configured_makefile_does_not_lead_into_the_users_files(tmp_path):
    root = write(tmp_path / "project", SOURCES)
    rule = "check:\n\t$(CC) -I$(top) $(top)/tester.c $(top)/stats.c -o $(top)/t && $(top)/t\n"
    before = user_files(write(root, {"Makefile": f"top = {root}\n{rule}"}))
    result = check(root, TARGET, WRONG, "--eval", "echo 1", "--sandbox", "off")
    assert result["reason"] == "tests"
    assert user_files(root) == before


def test_an_object_with_another_name_is_rebuilt_though_its_rule_lists_no_source(tmp_path):
    makefile = "test: tester\n\t./tester\ntester: tester.o core.o\ncore.o:\n\tcc -c stats.c -o $@\n"
    root = project(tmp_path, {"Makefile": makefile, "core.h": ""})
    run, _ = run_with(root, TARGET, [FAST, WRONG], "--eval", "echo 1")
    assert outcomes(run) == ["kept", "tests"]
