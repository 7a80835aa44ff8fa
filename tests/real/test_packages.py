"""Whole runs on public packages, with their own tests. A stand-in serves the rewrites."""

import ast
import venv

import pytest

from benchmarks import real_cases
from benchmarks.sdists import pip, unpack
from tests.support import evolve, evolve_json, user_files, write
from tests.support.stand_in import StandIn, fenced

pytestmark = pytest.mark.real
ONE_AT_A_TIME = ["--model", "anthropic:sonnet", "--jobs", "1"]
BENCH = """\
from tomlkit._utils import escape_string

for _ in range(200):
    escape_string('some "quoted" text,\\t\\n' * 10)
"""


def function_in(file, name):
    source = file.read_text()
    [node] = (one for one in ast.parse(source).body if getattr(one, "name", None) == name)
    return ast.get_source_segment(source, node) + "\n"


def environment_in(root, *requirements):
    venv.create(root / ".venv", symlinks=True)
    pip("--python", root / ".venv/bin/python", "install", *requirements)


# Module scope: these are set up before HOME is replaced, and so see the user's pip settings.
@pytest.fixture(scope="module")
def tomlkit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tomlkit")
    old, new = (unpack("tomlkit", version, folder) for version in ("0.11.8", "0.12.0"))
    environment_in(old, "pytest", "pyyaml")
    return old, function_in(new / "tomlkit/_utils.py", "escape_string")


@pytest.fixture(scope="module")
def packaging(tmp_path_factory):
    root = unpack("packaging", "25.0", tmp_path_factory.mktemp("packaging"))
    environment_in(root, "pytest", "pretend", "--editable", root)
    return root


@pytest.fixture(scope="module")
def lean_python(tmp_path_factory):
    return real_cases.interpreter_in(tmp_path_factory.mktemp("environment"))


@pytest.fixture(scope="module", params=real_cases.CASES, ids=lambda case: case.name)
def real_case(request, tmp_path_factory):
    return request.param, *real_cases.prepare(request.param, tmp_path_factory.mktemp("case"))


def test_check_gives_the_known_verdict_with_no_set_up(real_case, lean_python):
    result = real_cases.check(*real_case, lean_python)
    assert real_cases.is_as_expected(real_case[0], result), str(result)


def test_tomlkit_discards_a_broken_rewrite_and_applies_the_maintainers(tomlkit):
    root, maintainers = tomlkit
    file = write(root, {"bench.py": BENCH}) / "tomlkit/_utils.py"
    original, text = function_in(file, "escape_string"), file.read_text()
    broken = original.partition("\n")[0] + "\n    return s\n"
    with StandIn(fenced(broken, "Skip the escaping"), fenced(maintainers, "Measure once")) as api:
        done = evolve(
            root,
            *("run", "tomlkit/_utils.py::escape_string", *ONE_AT_A_TIME, "--iterations", 2),
            *("--test", "pytest -q tests/test_api.py tests/test_items.py"),
            *("--bench", "python bench.py", "--apply"),
            env=api.env,
        )
    print(done.stdout, done.stderr)
    result = evolve_json(root, "status")
    assert [one["outcome"] for one in result["iterations"]] == ["discarded", "kept"]
    assert (result["best"]["iteration"], result["decision"]) == (2, "applied")
    assert file.read_text() == text.replace(original, maintainers)


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_packaging_installed_editable_discards_a_broken_rewrite(packaging, sandbox):
    broken = function_in(packaging / "src/packaging/utils.py", "canonicalize_name")
    assert ".lower()" in broken
    before = user_files(packaging / "src")
    bench = "python -c 'from packaging.utils import *; canonicalize_name(\"A_b\")'"
    with StandIn(fenced(broken.replace(".lower()", ""), "Skip the lower-casing")) as api:
        done = evolve(
            packaging,
            *("run", "src/packaging/utils.py::canonicalize_name", *ONE_AT_A_TIME),
            *("--test", "pytest -q tests/test_utils.py", "--bench", bench, "--iterations", 1),
            # With the behaviour check off, it is the tests that must see the candidate.
            *("--sandbox", sandbox, "--allow-change"),
            env=api.env,
        )
    print(done.stdout, done.stderr)
    result = evolve_json(packaging, "status")
    assert ([one["reason"] for one in result["iterations"]], result["best"]) == (["tests"], None)
    assert user_files(packaging / "src") == before
