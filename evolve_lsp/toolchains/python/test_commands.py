"""Finds the command that runs a Python project's tests, by reading its files, and varies it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.toolchains.build_files import MAKEFILES, in_folder, read
from evolve_lsp.toolchains.python import pytest_commands, unittest_commands
from evolve_lsp.toolchains.runner_output import without_colour

PYTEST = "python -m pytest -x -q"
_OWN_RUNNERS = ("manage.py test", "runtests.py", "run_tests.py", "tests/runtests.py")
"""Scripts that set up what the tests need, such as Django's settings."""
_PYTESTS_OWN = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", *_PYTESTS_OWN)
_TASK_FILES = (*_PROJECT_FILES, *MAKEFILES, "noxfile.py", "justfile", ".github/workflows/*")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_PYTEST_STYLE = re.compile(r"^(async )?def test|^class Test\w*:|\bpytest\b", re.MULTILINE)
_ENTERING = re.compile(r"cd ([\w./-]+|'[^']+') && ")
_COMMENT = re.compile(r"(?m)(^|\s)#.*")


def detect(root: Path, path: str, has_pytest: bool) -> str | None:
    """Returns the test command, looking first in the package that holds `path`."""
    for parent in Path(path).parents:
        folder = root / parent
        is_project = folder == root or any((folder / name).exists() for name in _PROJECT_FILES)
        if is_project and (command := _detect_in(folder, has_pytest)):
            return in_folder(parent, command)
    return None


def narrowed(command: str, files: Sequence[str]) -> str | None:
    entering, folder, rest = _split(command)
    files = [str(Path(f).relative_to(folder)) for f in files if Path(f).is_relative_to(folder)]
    if rest == unittest_commands.DISCOVER:
        return _after(entering, unittest_commands.naming(files))
    pytest = pytest_commands.parsed(rest)
    return _after(entering, pytest and pytest.narrowed(files))


def failing(output: str) -> list[str]:
    output = without_colour(output)
    found = [*pytest_commands.failing(output), *unittest_commands.failing(output)]
    return list(dict.fromkeys(found))


def listing_failures(command: str) -> str:
    if (whole := to_the_end(command)) == command:
        return command
    return f"{whole} --continue-on-collection-errors --tb=no -rfE"


def without(root: Path, command: str, names: Sequence[str]) -> str | None:
    entering, folder, rest = _split(command)
    if rest.startswith(unittest_commands.UNITTEST):
        return _after(entering, unittest_commands.without(root / folder, rest, names))
    pytest = pytest_commands.parsed(rest)
    return _after(entering, pytest and pytest.without(names))


def to_the_end(command: str) -> str:
    return f"{command} --maxfail=0" if pytest_commands.parsed(_split(command)[2]) else command


def measures_coverage(folders: Sequence[Path], command: str | None) -> bool:
    """Whether the command or pytest's settings, which may lie beside the tests, use pytest-cov."""
    patterns = (*_PROJECT_FILES, *(f"*/{name}" for name in _PROJECT_FILES))
    texts = (read(file) for folder in folders for each in patterns for file in folder.glob(each))
    given = (command or "", os.environ.get("PYTEST_ADDOPTS", ""))
    return any(re.search(r"--cov\b", text) for text in (*given, *texts))


def _after(entering: str, command: object) -> str | None:
    return f"{entering}{command}" if command else None


def _split(command: str) -> tuple[str, str, str]:
    """Returns a command's leading `cd`, the folder that it enters, and the rest."""
    if match := _ENTERING.match(command):
        return match[0], match[1].strip("'"), command[match.end() :]
    return "", ".", command


def _test_files(folder: Path) -> Iterator[str]:
    return filter(_TEST_FILE.search, Snapshot(folder).source_files((".py",)))


def _tasks(folder: Path) -> str:
    """The text of the files that say how the project runs its tests."""
    texts = (read(file) for name in _TASK_FILES for file in folder.glob(name))
    return _COMMENT.sub("", "\n".join(texts))


def _names_only_unittest(tasks: str) -> bool:
    return bool(re.search(r"-m\W+unittest\b", tasks)) and not re.search(r"\bpy\.?test\b", tasks)


def _detect_in(folder: Path, has_pytest: bool) -> str | None:
    files, tasks = list(islice(_test_files(folder), 50)), _tasks(folder)
    tables = (re.search(r"(?m)^\[(tool[.:])?pytest", read(folder / one)) for one in _PROJECT_FILES)
    is_configured = any((folder / name).exists() for name in _PYTESTS_OWN) or any(tables)
    own = (run for run in _OWN_RUNNERS if (folder / run.split()[0]).exists())
    if files and not is_configured and (runner := next(own, None)):
        return f"python {runner}"
    if files and not is_configured and _names_only_unittest(tasks):
        return unittest_commands.discovering(folder, files, tasks)
    # pytest does not collect tests.py or test.py unless it is told to.
    plain = [file for file in files if Path(file).stem in ("test", "tests")]
    needs_pytest = (_PYTEST_STYLE.search(read(folder / file)) for file in files)
    if is_configured or (files and has_pytest) or any(needs_pytest):
        only_plain = files and files == plain and not is_configured
        return f"{PYTEST} {shlex.join(files)}" if only_plain else PYTEST
    if files:
        return unittest_commands.discovering(folder, files, tasks)
    return "make test" if re.search(r"(?m)^test\s*:", read(folder / "Makefile")) else None
