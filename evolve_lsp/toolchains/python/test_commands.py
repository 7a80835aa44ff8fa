"""Finds the command that runs a Python project's tests, by reading its files, and varies it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.toolchains.build_files import MAKEFILES, in_folder, read
from evolve_lsp.toolchains.runner_output import without_colour

PYTEST = "python -m pytest -x -q"
_UNITTEST = "python -m unittest"
_DISCOVER = f"{_UNITTEST} discover"
_OWN_RUNNERS = ("manage.py test", "runtests.py", "run_tests.py", "tests/runtests.py")
"""Scripts that set up what the tests need, such as Django's settings."""
_PYTESTS_OWN = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", *_PYTESTS_OWN)
_TASK_FILES = (*_PROJECT_FILES, *MAKEFILES, "noxfile.py", "justfile", ".github/workflows/*")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_PYTEST_STYLE = re.compile(r"^(async )?def test|^class Test\w*:|\bpytest\b", re.MULTILINE)
_FAILED_IN_PYTEST = re.compile(r"^(?:FAILED|ERROR) (\S+?\.\w+(?:::[\w.:]+)?)(?=[\s\[]|$)", re.M)
_FAILED_IN_UNITTEST = re.compile(r"^(?:FAIL|ERROR): (\S+) \(([\w.]+)\)", re.MULTILINE)
_ENTERING = re.compile(r"cd ([\w./-]+|'[^']+') && ")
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
    entering, folder, rest = _split(command)
    files = [str(Path(f).relative_to(folder)) for f in files if Path(f).is_relative_to(folder)]
    if rest == _DISCOVER:
        return f"{entering}{_UNITTEST} {shlex.join(files)}" if files else None
    if (ignored := _ignored_by(command)) is None:
        return None
    # pytest runs a file that it is given, even one that it was told to ignore.
    kept = [file for file in files if not any(map(Path(file).is_relative_to, ignored))]
    return f"{command} {shlex.join(kept)}" if kept else None


def failing(output: str) -> list[str]:
    """Names the failing tests without their parameters, which may vary or hold private data."""
    output = without_colour(output)
    by_unittest = (
        name if "_FailedTest" in place else f"{place.removesuffix(f'.{name}')}.{name}"
        for name, place in _FAILED_IN_UNITTEST.findall(output)
    )
    return list(dict.fromkeys([*_FAILED_IN_PYTEST.findall(output), *by_unittest]))


def listing_failures(command: str) -> str:
    if (whole := to_the_end(command)) == command:
        return command
    return f"{whole} --continue-on-collection-errors --tb=no -rfE"


def without(root: Path, command: str, names: Sequence[str]) -> str | None:
    if _pytest_arguments(command) is not None:
        flags = (f"--{'deselect' if '::' in n else 'ignore'} {shlex.quote(n)}" for n in names)
        return " ".join([command, *flags])
    entering, folder, rest = _split(command)
    if not rest.startswith(_UNITTEST):
        return None
    # unittest can leave nothing out, so it is given the other files.
    named = [word for word in shlex.split(rest) if word.endswith(".py") and "*" not in word]
    parts = {part for name in names for part in name.split(".")}
    kept = [file for file in named or _test_files(root / folder) if Path(file).stem not in parts]
    return f"{entering}{_UNITTEST} {shlex.join(kept)}" if kept else None


def to_the_end(command: str) -> str:
    arguments = _pytest_arguments(command)
    return command if arguments is None or "--" in arguments else f"{command} --maxfail=0"


def measures_coverage(folders: Sequence[Path], command: str | None) -> bool:
    """Whether pytest's settings or the command turn pytest-cov on."""
    texts = (read(folder / name) for folder in folders for name in _PROJECT_FILES)
    return any(re.search(r"--cov\b", text) for text in (command or "", *texts))


def _split(command: str) -> tuple[str, str, str]:
    """Returns a command's leading `cd`, the folder that it enters, and the rest."""
    if match := _ENTERING.match(command):
        return match[0], match[1].strip("'"), command[match.end() :]
    return "", ".", command


def _pytest_arguments(command: str) -> list[str] | None:
    """Returns the arguments of a command that only runs pytest."""
    command = _split(command)[2]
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


def _test_files(folder: Path) -> Iterator[str]:
    return filter(_TEST_FILE.search, Snapshot(folder).source_files((".py",)))


def _names_only_unittest(folder: Path) -> bool:
    """Whether the project's own tasks run unittest, and never pytest."""
    tasks = "\n".join(read(file) for name in _TASK_FILES for file in folder.glob(name))
    return bool(re.search(r"-m\W+unittest\b", tasks)) and not re.search(r"\bpy\.?test\b", tasks)


def _detect_in(folder: Path, has_pytest: bool) -> str | None:
    files = list(islice(_test_files(folder), 50))
    tables = (re.search(r"(?m)^\[(tool[.:])?pytest", read(folder / one)) for one in _PROJECT_FILES)
    is_configured = any((folder / name).exists() for name in _PYTESTS_OWN) or any(tables)
    own = (run for run in _OWN_RUNNERS if (folder / run.split()[0]).exists())
    if files and not is_configured and (runner := next(own, None)):
        return f"python {runner}"
    if files and not is_configured and _names_only_unittest(folder):
        return _unittest(folder, files)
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
    command = _DISCOVER
    # Discovery descends only into packages.
    parents = list(Path(files[0]).parents)[:-1]
    if start := next((p for p in parents if not (folder / p / "__init__.py").exists()), None):
        command += f" -s {shlex.quote(str(start))}"
    if any(file.endswith("_test.py") for file in files):
        command += " -p '*test*.py'"
    return command
