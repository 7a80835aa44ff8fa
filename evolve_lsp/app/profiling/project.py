"""Finds, for a command that has no target, its language, its scripts and its toolchain."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import PurePosixPath

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import SourceFile
from evolve_lsp.settings.model import Settings
from evolve_lsp.syntax.languages import SUFFIXES
from evolve_lsp.toolchains import toolchain_for
from evolve_lsp.toolchains.base import Toolchain
from evolve_lsp.workspace.private_reads import is_made_by_tools

_RUNTIMES = {"python": "python", "javascript": "node", "typescript": "node", "tsx": "node"}
_PROGRAMS = {
    "python": re.compile(r"python[\d.]*|pytest|uv|poetry|pdm|hatch|tox|django-admin"),
    "node": re.compile(r"node|np[mx]|pnpm|yarn|tsx|ts-node|jest|vitest|mocha"),
}
_MANIFESTS = ("pyproject.toml", "setup.py", "package.json")
_BESIDE_THE_CODE = re.compile(r"(?:^|/)(?:_*tests?_*|docs?|examples?|benchmarks?)/|\.d\.ts$")
CANNOT_PROFILE = (
    "Only Python, JavaScript and TypeScript can be profiled. In another language, find the slow "
    "function with its own profiler, and name it: `evolve-lsp run FILE::name --bench CMD`."
)


def runtime_of(path: str) -> str | None:
    """What runs a file, if it can be profiled: "python" or "node"."""
    return _RUNTIMES.get(SUFFIXES.get(PurePosixPath(path).suffix.lower(), ""))


class Project:
    """A workspace, and the command to profile in it. It reads files, and runs nothing."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._snapshot = snapshot
        found = snapshot.source_files(tuple(one for one in SUFFIXES if SUFFIXES[one] in _RUNTIMES))
        self.sources = [path for path in found if not is_made_by_tools(path)]
        if not self.sources:
            raise BadInput(f"{snapshot.root} has no code to profile. {CANNOT_PROFILE}")
        self.runtimes = {runtime for path in self.sources if (runtime := runtime_of(path))}
        given = settings.bench or settings.test or ""
        words = _words(given)
        self.scripts = tuple(dict.fromkeys(filter(None, map(self._script, words))))
        """The source files that the command names."""
        self.runtime = self._likeliest_runtime(words)
        path = self._typical_file()
        file = SourceFile(path, SUFFIXES[PurePosixPath(path).suffix.lower()])
        self.toolchain: Toolchain = toolchain_for(snapshot.root, file, settings.python)
        self.role = "bench" if settings.bench else "test"
        """The setting that the command stands for."""
        if not (command := given or self.toolchain.detect_test()):
            raise BadInput("There is nothing to profile: no tests were found. Give a `bench`.")
        self.command = command

    def _script(self, word: str) -> str | None:
        root, module = self._snapshot.root, word.replace(".", "/")
        for name in (word, f"{module}.py", f"{module}/__main__.py"):
            path = os.path.relpath(root / name, root)
            with suppress(OSError, ValueError):
                if runtime_of(path) and not path.startswith("../") and self._snapshot.exists(path):
                    return path
        return None

    def _likeliest_runtime(self, words: list[str]) -> str:
        names = [PurePosixPath(word).name for word in words]

        def evidence(runtime: str) -> tuple[bool, bool, int]:
            is_started = any(map(_PROGRAMS[runtime].fullmatch, names))
            files = sum(runtime_of(path) == runtime for path in self.sources)
            return runtime in map(runtime_of, self.scripts), is_started, files

        return max(sorted(self.runtimes), key=evidence)

    def _typical_file(self) -> str:
        """A file of the main package, by which the toolchain finds environments and imports."""
        above = PurePosixPath(self.scripts[0]).parents if self.scripts else ()
        root = self._snapshot.root
        homes = (one for one in above if any((root / one / name).exists() for name in _MANIFESTS))
        home = next(homes, PurePosixPath())

        def strangeness(path: str) -> tuple[bool, bool, bool, bool, bool, int]:
            file = PurePosixPath(path)
            return (
                not file.is_relative_to(home),
                bool(_BESIDE_THE_CODE.search(path)),
                not file.is_relative_to(home / "src"),
                file.stem not in ("__init__", "index"),
                file.suffix == ".js",
                len(file.parts),
            )

        own = (path for path in self.sources if runtime_of(path) == self.runtime)
        return min(own, key=strangeness)


def _words(command: str) -> list[str]:
    try:
        lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        return [word for word in lexer if word]
    except ValueError:
        return command.split()
