"""Finds the command that runs a Python project's tests, by reading its files, and varies it."""

import re
import shlex
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.toolchains.build_files import in_folder, read

PYTEST = "python -m pytest -x -q"
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_PYTEST_STYLE = re.compile(r"^(async )?def test|^class Test\w*:|\bpytest\b", re.MULTILINE)
_FAILED_FILE = re.compile(r"^(?:FAILED|ERROR) (\S+?\.py)\b", re.MULTILINE)
_RUNNERS = (["python", "-m", "pytest"], ["pytest"])
_SWITCH = re.compile(r"-[xqv]+")
_FILTERS = ("--ignore", "--deselect", "-k", "-m")


def detect(root: Path, path: str, has_pytest: bool) -> str | None:
    """Returns the test command, looking first in the package that holds `path`."""
    for parent in Path(path).parents:
        folder = root / parent
        is_project = folder == root or any((folder / name).exists() for name in _PROJECT_FILES)
        if is_project and (command := _detect_in(folder, has_pytest)):
            return in_folder(parent, command)
    return None


def narrowed(command: str, files: Sequence[str]) -> str | None:
    if (ignored := _ignored_by(command)) is None:
        return None
    # pytest runs a file that it is given, even one that it was told to ignore.
    kept = [file for file in files if not any(map(Path(file).is_relative_to, ignored))]
    return f"{command} {shlex.join(kept)}" if kept else None


def without_failing(command: str, output: str) -> str | None:
    files = dict.fromkeys(_FAILED_FILE.findall(output))
    if not files or _ignored_by(command) is None:
        return None
    return " ".join([command, *(f"--ignore {shlex.quote(file)}" for file in files)])


def to_the_end(command: str) -> str:
    arguments = _pytest_arguments(command)
    return command if arguments is None or "--" in arguments else f"{command} --maxfail=0"


def _pytest_arguments(command: str) -> list[str] | None:
    """Returns the arguments of a command that only runs pytest."""
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    runner = next((each for each in _RUNNERS if words[: len(each)] == each), None)
    is_compound = re.search(r"[;&|<>$`#*\n]", command)
    return None if runner is None or is_compound else words[len(runner) :]


def _ignored_by(command: str) -> list[str] | None:
    """Returns the paths that a pytest command ignores, or None if it has more than filters."""
    if (arguments := _pytest_arguments(command)) is None:
        return None
    ignored, rest = [], iter(arguments)
    for word in rest:
        if _SWITCH.fullmatch(word):
            continue
        flag, _, value = word.partition("=")
        if flag not in _FILTERS or not (value := value or next(rest, "")):
            return None
        if flag == "--ignore":
            ignored.append(value)
    return ignored


def _detect_in(folder: Path, has_pytest: bool) -> str | None:
    files = list(islice(filter(_TEST_FILE.search, Snapshot(folder).source_files((".py",))), 50))
    tables = (re.search(r"(?m)^\[(tool[.:])?pytest", read(folder / one)) for one in _PROJECT_FILES)
    is_configured = (folder / "pytest.ini").exists() or any(tables)
    if files and (folder / "manage.py").exists() and not is_configured:
        return "python manage.py test"
    # pytest does not collect tests.py or test.py unless it is told to.
    plain = [file for file in files if Path(file).stem in ("test", "tests")]
    needs_pytest = (_PYTEST_STYLE.search(read(folder / file)) for file in files)
    if is_configured or (files and has_pytest) or any(needs_pytest):
        only_plain = files and files == plain and not is_configured
        return f"{PYTEST} {shlex.join(files)}" if only_plain else PYTEST
    if files:
        return _unittest(folder, files)
    return "make test" if re.search(r"(?m)^test\s*:", read(folder / "Makefile")) else None


def _unittest(folder: Path, files: list[str]) -> str:
    command = "python -m unittest discover"
    # Discovery descends only into packages.
    parents = list(Path(files[0]).parents)[:-1]
    if start := next((p for p in parents if not (folder / p / "__init__.py").exists()), None):
        command += f" -s {shlex.quote(str(start))}"
    if any(file.endswith("_test.py") for file in files):
        command += " -p '*test*.py'"
    return command
