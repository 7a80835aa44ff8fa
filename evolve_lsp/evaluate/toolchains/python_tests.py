"""Finds the command that runs a Python project's tests, by reading its files."""

import re
import shlex
from itertools import islice
from pathlib import Path

from evolve_lsp.core.snapshot import Snapshot

PYTEST = "python -m pytest -x -q"
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_PYTEST_STYLE = re.compile(rb"^(async )?def test|^class Test\w*:|\bpytest\b", re.MULTILINE)


def detect(root: Path, path: str, has_pytest: bool) -> str | None:
    """Looks in the package that holds `path` first, since a monorepo has many."""
    for parent in Path(path).parents:
        folder = root / parent
        if folder == root or any((folder / name).exists() for name in _PROJECT_FILES):
            command = _detect_in(folder, has_pytest)
            if command:
                return command if folder == root else f"cd {shlex.quote(str(parent))} && {command}"
    return None


def _detect_in(folder: Path, has_pytest: bool) -> str | None:
    files = list(islice(filter(_TEST_FILE.search, Snapshot(folder).source_files((".py",))), 50))
    is_configured = (folder / "pytest.ini").exists() or any(
        re.search(rb"^\[(tool[.:])?pytest", _read(folder / name), re.MULTILINE)
        for name in _PROJECT_FILES
    )
    if files and (folder / "manage.py").exists() and not is_configured:
        return "python manage.py test"
    # pytest does not collect tests.py or test.py unless it is told to.
    plain = [file for file in files if Path(file).stem in ("test", "tests")]
    if is_configured or (files and has_pytest) or _need_pytest(folder, files):
        only_plain = files and files == plain and not is_configured
        return f"{PYTEST} {shlex.join(files)}" if only_plain else PYTEST
    if files:
        return _unittest(folder, files)
    return "make test" if re.search(rb"(?m)^test\s*:", _read(folder / "Makefile")) else None


def _need_pytest(folder: Path, files: list[str]) -> bool:
    return any(_PYTEST_STYLE.search(_read(folder / file)) for file in files)


def _unittest(folder: Path, files: list[str]) -> str:
    command = "python -m unittest discover"
    # Discovery descends only into packages.
    parents = list(Path(files[0]).parents)[:-1]
    start = next((p for p in parents if not (folder / p / "__init__.py").exists()), None)
    if start:
        command += f" -s {shlex.quote(str(start))}"
    if any(file.endswith("_test.py") for file in files):
        command += " -p '*test*.py'"
    return command


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
