"""Finds the environment that a Python project runs in, wherever its manager keeps it."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.core import process
from evolve_lsp.toolchains.build_files import read

_CONDAS = ("conda", "mamba", "micromamba")
_REMEDIES = {
    r"Creating virtual environment at|error: Failed to (spawn|fetch|download)": (
        "The project's environment is not installed. Install it with its manager, and start again."
    ),
    r"(?m)^ +[\w.-]+: (FAIL|SKIP)\b|^nox > |^[\w.-]+: (failed|skipped) (with|because)": (
        "tox and nox cannot make their environments here. Leave out `test`, or give the command "
        "that they run: the environment that they have made is then used."
    ),
}
_HATCH_ENVIRONMENT = re.compile(r"(?m)^\[(?:tool\.hatch\.)?envs\.([\w-]+)")


@dataclass(frozen=True)
class Query:
    """A command that makes a manager print an environment's place, and creates nothing."""

    folder: Path
    argv: tuple[str, ...]
    conda_name: str | None = None

    def __str__(self) -> str:
        return shlex.join(self.argv)

    async def answer(self) -> str | None:
        """Returns the environment's interpreter, if the manager has made one."""
        result = await process.run(self.argv, self.folder, process.Limits(seconds=60))
        printed = os.fsdecode(result.stdout)
        places = printed.splitlines()
        if self.conda_name:
            with suppress(ValueError, KeyError, TypeError):
                places = [e for e in json.loads(printed)["envs"] if Path(e).name == self.conda_name]
        return _with_pytest_first([Path(place) for place in places if place.startswith("/")])


def known_interpreter(folders: Sequence[Path]) -> str | None:
    """Returns the interpreter in the project, or the activated one. `folders` are nearest first."""
    for folder in folders:
        others = sorted(config.parent for config in folder.glob("*/pyvenv.cfg"))
        for environment in (folder / ".venv", folder / "venv", *others):
            if found := _interpreter_of(environment):
                return found
    active = (Path(os.environ[n]) for n in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(n))
    # Most shells start with conda's base environment active, so that says nothing of the project.
    chosen = (prefix for prefix in active if not (prefix / "condabin").exists())
    return next(filter(None, map(_interpreter_of, chosen)), None)


def recorded_interpreter(folders: Sequence[Path]) -> str | None:
    """Returns the interpreter that a `.venv` file or PDM names, or one that tox or nox made."""
    for folder in folders:
        if (named := read(folder / ".venv").strip()) and (found := _interpreter_of(folder / named)):
            return found
        if (noted := read(folder / ".pdm-python").strip()) and os.access(folder / noted, os.X_OK):
            return str(folder / noted)
        made = [each.parent for each in folder.glob(".[tn]ox/[!.]*/pyvenv.cfg")]
        for_tests = sorted(each for each in made if re.match(r"py|test|\d", each.name))
        if found := _with_pytest_first(for_tests):
            return found
    return None


def queries(folders: Sequence[Path]) -> list[Query]:
    """Returns what to ask the installed managers whose files the project has."""
    found = (query for folder in folders for query in _queries_in(folder))
    return [query for query in found if shutil.which(query.argv[0])]


def _queries_in(folder: Path) -> Iterator[Query]:
    manifest = read(folder / "pyproject.toml")
    if (folder / "poetry.lock").exists() or "[tool.poetry" in manifest:
        yield Query(folder, ("poetry", "--no-plugins", "env", "info", "--path"))
    if (folder / "Pipfile").exists() or "[tool.pipenv" in manifest:
        yield Query(folder, ("pipenv", "--venv"))
    if (folder / "uv.lock").exists() and os.environ.get("UV_PROJECT_ENVIRONMENT"):
        yield Query(folder, ("uv", "python", "find"))
    hatch = manifest + read(folder / "hatch.toml")
    if "hatch" in hatch or (folder / "hatch.toml").exists():
        named = [name for name in _HATCH_ENVIRONMENT.findall(hatch) if "test" in name]
        for name in dict.fromkeys([*named, "hatch-test", "default"]):
            yield Query(folder, ("hatch", "env", "find", name))
    for file in sorted(folder.glob("environment*.y*ml")):
        if match := re.search(r"""(?m)^name:\s*["']?([\w.-]+)""", read(file)):
            yield from (Query(folder, (c, "env", "list", "--json"), match[1]) for c in _CONDAS)


def selecting(prefix: Path) -> dict[str, str]:
    """Returns variables that make `uv run`, `poetry run` and their like use this environment.

    In a copy they would otherwise make an empty one, or install the copy into the user's.
    """
    names = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "HATCH_ENV_TYPE_VIRTUAL_PATH")
    return dict.fromkeys(names, str(prefix)) | {"UV_NO_SYNC": "1"}


def remedy(output: str) -> str | None:
    """Explains a command that failed because it tried to make an environment."""
    return next((text for sign, text in _REMEDIES.items() if re.search(sign, output)), None)


def has_package(prefix: Path, name: str) -> bool:
    return any(prefix.glob(f"lib/*/site-packages/{name}"))


def _with_pytest_first(prefixes: Sequence[Path]) -> str | None:
    ordered = sorted(prefixes, key=lambda prefix: not has_package(prefix, "pytest"))
    return next(filter(None, map(_interpreter_of, ordered)), None)


def _interpreter_of(prefix: Path) -> str | None:
    return str(prefix / "bin/python") if os.access(prefix / "bin/python", os.F_OK) else None
