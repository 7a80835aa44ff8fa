import pytest

from evolve_lsp.app.targets import workspace_of
from evolve_lsp.core.target import SourceFile, Target
from evolve_lsp.syntax.languages import SUFFIXES, for_path
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.toolchains import toolchain_for
from evolve_lsp.toolchains.python.test_commands import PYTEST, failing, narrowed, without
from tests.support import write

PLAIN, CASE = "def test_it(): ...", "import unittest"
DISCOVER = "python -m unittest discover"


def toolchain(root, path):
    return toolchain_for(root, Outline(path, b"def f(): pass").targets()[0], None)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests/test_a.py": PLAIN}, PYTEST),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, PYTEST),
        ({"tests.py": PLAIN}, f"{PYTEST} tests.py"),
        ({"test_a.py": CASE}, DISCOVER),
        ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, DISCOVER),
        ({"tests/test_a.py": CASE}, f"{DISCOVER} -s tests"),
        ({"pkg/setup.py": "", "pkg/test_a.py": PLAIN, "test_b.py": PLAIN}, f"cd pkg && {PYTEST}"),
        ({"runtests.py": "", "tests/test_a.py": CASE}, "python runtests.py"),
        ({"Makefile": "test:\n\ttrue"}, "make test"),
        ({"env/pyvenv.cfg": "", "env/test_a.py": PLAIN}, None),
    ],
)
def test_the_test_command(tmp_path, files, command):
    assert toolchain(write(tmp_path, files), "pkg/a.py").detect_test() == command


@pytest.mark.parametrize("suffix", [suffix for suffix in SUFFIXES if for_path(f"a{suffix}")])
def test_every_language_falls_back_on_make(tmp_path, suffix):
    write(tmp_path, {"Makefile": "test:\n\ttrue", f"a{suffix}": ""})
    target = Target(f"a{suffix}", SUFFIXES[suffix], "function", "f", 0, "", 0, 0, (1, 1))
    assert toolchain_for(tmp_path, target, None).detect_test() == "make test"


@pytest.mark.parametrize(
    ("tasks", "command"),
    [
        ("commands = coverage run -m unittest discover  # and not pytest", DISCOVER),
        ('commands = python -m unittest discover -s t -p "*.py"', f"{DISCOVER} -s t -p '*.py'"),
        ("commands = pytest", PYTEST),
    ],
)
def test_the_projects_own_runner_beats_an_installed_one(tmp_path, tasks, command):
    files = {".venv/bin/python": "", ".venv/lib/python3/site-packages/pytest/__init__.py": ""}
    write(tmp_path, {**files, "test_a.py": CASE, "tox.ini": tasks})
    assert toolchain(tmp_path, "a.py").detect_test() == command


def test_the_projects_environment_beats_the_active_one(tmp_path, monkeypatch):
    write(tmp_path, {"w/.venv/bin/python": "", "active/bin/python": ""})
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    found = toolchain(tmp_path / "w", "a.py").workspace_program
    assert found == str(tmp_path / "w/.venv/bin/python")


@pytest.mark.parametrize(
    ("outer", "root"),
    [
        ({"package.json": '{"workspaces": ["*"]}'}, "."),
        ({"pnpm-workspace.yaml": ""}, "."),
        ({"package.json": "{}"}, "pkg"),
        ({".git/HEAD": ""}, "."),
    ],
)
def test_a_package_belongs_to_the_monorepo_that_takes_it_in(tmp_path, outer, root):
    write(tmp_path, {**outer, "pkg/package.json": "{}"})
    assert workspace_of(tmp_path / "pkg/src/a.js", tmp_path / "pkg/src") == tmp_path / root


@pytest.mark.parametrize(
    ("cwd", "root"), [("repo", "repo"), ("repo/pkg/src", "repo/pkg"), ("other", "repo/pkg")]
)
def test_the_workspace_is_the_project_that_the_user_stands_in(tmp_path, cwd, root):
    write(tmp_path, {"repo/.git/HEAD": "", "repo/pkg/setup.py": ""})
    assert workspace_of(tmp_path / "repo/pkg/src/a.py", tmp_path / cwd) == tmp_path / root


@pytest.mark.parametrize(
    ("command", "added"),
    [
        (PYTEST, "a/test_a.py b/test_b.py"),
        ("pytest -xq -m 'not slow' --deselect=a/test_a.py::test_it", "a/test_a.py b/test_b.py"),
        (f"{PYTEST} --ignore ./a/test_a.py", "b/test_b.py"),
        (f"{PYTEST} --ignore=b/", "a/test_a.py"),
        (f"{PYTEST} --ignore a --ignore b", None),
        ("uv run --extra dev pytest -q", "a/test_a.py b/test_b.py"),
        ("uv run --with pytest pytest", "a/test_a.py b/test_b.py"),
        ("poetry run python3 -m pytest", "a/test_a.py b/test_b.py"),
        (f"{PYTEST} a/test_a.py::test_it", None),
        (f"{PYTEST} --cov-fail-under=90", None),
        (f"{PYTEST} -k a;true", None),
        (f"{PYTEST} -k", None),
        (f"{PYTEST} -k 'open", None),
        (f"{DISCOVER} -s a", None),
    ],
)
def test_only_pytest_with_filters_is_narrowed_and_what_it_ignores_stays_out(command, added):
    assert narrowed(command, ["a/test_a.py", "b/test_b.py"]) == (added and f"{command} {added}")


def test_a_folder_that_the_command_names_gives_way_to_its_files():
    assert narrowed("pytest a -x", ["a/test_a.py", "b/test_b.py"]) == "pytest -x a/test_a.py"


def test_a_command_in_a_folder_is_narrowed_to_that_folder():
    files = ["a/test_a.py", "b/test_b.py"]
    assert narrowed(f"cd a && {PYTEST}", files) == f"cd a && {PYTEST} test_a.py"
    assert narrowed(DISCOVER, files) == "python -m unittest a/test_a.py b/test_b.py"


def test_each_failing_test_is_left_out_once_and_without_its_parameters(tmp_path):
    output = "FAILED a/b.py::T::test_it[x.py] - no\nFAILED a/b.py::T::test_it[2]\nERROR c.py\n"
    left_out = without(tmp_path, PYTEST, failing(output))
    assert left_out == f"{PYTEST} --deselect a/b.py::T::test_it --ignore c.py"
    assert without(tmp_path, "make test", failing(output)) is None
    assert failing("Segmentation fault") == []


@pytest.mark.parametrize(("suffix", "language"), SUFFIXES.items())
def test_every_language_has_a_toolchain(tmp_path, suffix, language):
    assert toolchain_for(tmp_path, SourceFile(f"a{suffix}", language), None).detect_test() is None
