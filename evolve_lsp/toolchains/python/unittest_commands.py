"""Makes and varies a unittest command, and reads which of its tests failed."""

import ast
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from evolve_lsp.core.snapshot import Snapshot

UNITTEST = "python -m unittest"
DISCOVER = f"{UNITTEST} discover"
_FAILED = re.compile(r"^(?:FAIL|ERROR): (\S+) \(([\w.]+)\)", re.MULTILINE)
_IN_A_TASK = re.compile(r"-m unittest discover((?: +-[spt] +[\w./*?'\"-]+)+)")
_OPTION = re.compile(r" -([sp]) '?([^\s']+)")


def discovering(folder: Path, files: Sequence[str], tasks: str) -> str:
    """The command with the options that the project's own tasks give, or those that it needs."""
    with suppress(ValueError):
        if given := _IN_A_TASK.search(tasks):
            return f"{DISCOVER} {shlex.join(shlex.split(given[1]))}"
    command = DISCOVER
    # Discovery descends only into packages.
    parents = list(Path(files[0]).parents)[:-1]
    if start := next((p for p in parents if not (folder / p / "__init__.py").exists()), None):
        command += f" -s {shlex.quote(str(start))}"
    if any(file.endswith("_test.py") for file in files):
        command += " -p '*test*.py'"
    return command


def naming(tests: Sequence[str]) -> str | None:
    return f"{UNITTEST} {shlex.join(tests)}" if tests else None


def failing(output: str) -> list[str]:
    return [
        name if "_FailedTest" in place else f"{place.removesuffix(f'.{name}')}.{name}"
        for name, place in _FAILED.findall(output)
    ]


def without(folder: Path, command: str, names: Sequence[str]) -> str | None:
    """unittest can leave nothing out, so it is given the other files, classes and methods."""
    kept: list[str] = []
    for file in _files_of(folder, command):
        stem = Path(file).stem
        places = (parts for name in names if stem in (parts := name.split(".")))
        if failed := [parts[parts.index(stem) + 1 :] for parts in places]:
            module = file.removesuffix(".py").replace("/", ".")
            kept += (f"{module}.{test}" for test in _other_tests(folder / file, failed))
        else:
            kept.append(file)
    return naming(kept)


def _files_of(folder: Path, command: str) -> list[str]:
    if not command.startswith(DISCOVER):
        return [word for word in shlex.split(command) if word.endswith(".py")]
    options = {"s": ".", "p": "test*.py"} | dict(_OPTION.findall(command))
    files = map(Path, Snapshot(folder).source_files((".py",)))
    found = (f for f in files if f.is_relative_to(options["s"]) and fnmatch(f.name, options["p"]))
    return [str(file) for file in found if file.stem != "__init__"]


def _other_tests(file: Path, failed: list[list[str]]) -> Iterator[str]:
    """Yields a file's classes that have no failure, and the passing methods of the others."""
    if not all(len(parts) == 2 for parts in failed):  # The module itself fails.
        return
    with suppress(SyntaxError, ValueError):
        for node in ast.parse(file.read_bytes()).body:
            if not (isinstance(node, ast.ClassDef) and node.bases):
                continue
            members = (getattr(each, "name", "") for each in node.body)
            methods = [name for name in members if name.startswith("test")]
            own = {method for owner, method in failed if owner == node.name}
            if not own and (methods or any("Test" in ast.unparse(base) for base in node.bases)):
                yield node.name
            elif all(name.startswith("test") for name in own):  # Else the class's set-up fails.
                yield from (f"{node.name}.{name}" for name in methods if name not in own)
