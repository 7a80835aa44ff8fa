"""The base of compiled languages' toolchains, which keeps builds warm but never stale.

Nothing that the user built from the project's sources goes into a copy. What a command builds there
stays for the next command. When the target changes, loose programs and libraries are removed, and
build folders are backdated, so that their own tools see the change.
"""

import os
import re
import shlex
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from evolve_lsp.core import process
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.process import Completed
from evolve_lsp.core.scratch import remove
from evolve_lsp.core.text import tail
from evolve_lsp.toolchains import artifacts, compiled_output
from evolve_lsp.toolchains.base import Run, Toolchain

_BUILDER = re.compile(
    r"(\w+=\S* +)*(\S*/)?"
    r"(g?make|cmake|ninja|meson|configure|mkdir|javac|jar|rustc|mvnw?|gradlew?|\$\{?C(C|XX)\}?"
    r"|(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-\d+)?|(go|cargo( \+\S+)?) build|go test -c)( |$)"
)
_NOT_BUILT = (
    "Programs that you built earlier are not used, since they would not hold a rewrite. "
    "Make the command build what it runs, as in `make bench && ./bench`, or install what it lacks."
)
_NO_PROGRAM = re.compile("Could not find or load main|Unable to access jarfile")
_NEEDS_DOWNLOAD = re.compile(
    r"offline mode|--offline|dial tcp|Could not resolve|UnknownHostException|failed to download"
    r"|go: downloading|Could not transfer artifact"
)


class CompiledToolchain(Toolchain):
    builds = True
    source_suffixes: tuple[str, ...]
    count_passed = staticmethod(compiled_output.count_passed)
    closing_line = staticmethod(compiled_output.closing_line)
    failure_note = staticmethod(compiled_output.failure_note)
    build_error = staticmethod(compiled_output.build_error)

    def _is_build_folder(self, folder: Path) -> bool:
        """Whether the whole folder belongs to a tool that tracks dependencies by itself."""
        return False

    @abstractmethod
    def _compile_command(self) -> str:
        """Returns a command that compiles the target's file, and as little else as possible."""

    @cached_property
    def _entries(self) -> list[Path]:
        """The workspace's files and build folders."""
        file = self._root / self._path

        def is_build_folder(folder: Path) -> bool:
            try:
                return self._is_build_folder(folder) and not file.is_relative_to(folder)
            except OSError:
                return False

        return list(artifacts.walk(self._root, is_build_folder))

    def _sources(self, below: Path | None = None) -> Iterator[Path]:
        files = (file for file in self._entries if file.name.endswith(self.source_suffixes))
        return (file for file in files if file.is_relative_to(below or "/"))

    @cached_property
    def _source_stems(self) -> set[str]:
        return {file.stem for file in self._sources()}

    def _has_source(self, artifact: Path) -> bool:
        """Whether a source file gave it its name, as for a.o, a.c.o, libx_la-a.o and A$1.class."""
        stem = re.split(r"[.$]", artifact.name)[0]
        return not self._source_stems.isdisjoint((artifact.stem, stem, stem.partition("-")[2]))

    def stale_builds(self) -> Sequence[Path]:
        return [entry for entry in self._entries if self._is_users_build(entry)]

    def _is_users_build(self, entry: Path) -> bool:
        """Whether the user built this entry, which may be stale or have other compiler options."""
        if os.path.isdir(entry):  # noqa: PTH112 - it does not raise
            return True
        if entry.suffix in artifacts.OBJECTS | artifacts.INTERMEDIATES:
            return self._has_source(entry) and not {"testdata", "resources"} & set(entry.parts)
        names = [name for name in (self._name, Path(self._path).name) if name]
        is_program = not artifacts.is_library(entry) and artifacts.is_program(entry)
        return is_program and artifacts.mentions(entry, names)

    def is_built(self, path: Path, is_new: bool) -> bool:
        if path.is_dir() and not path.is_symlink():
            return is_new and self._is_build_folder(path)
        kinds = artifacts.OBJECTS | artifacts.INTERMEDIATES | artifacts.DEPENDENCY_LISTS
        if path.suffix in kinds or artifacts.is_library(path) or artifacts.is_program(path):
            return True
        # A launcher or a generated source is kept too, or the next command would build again.
        return is_new and (path.name.endswith(self.source_suffixes) or os.access(path, os.X_OK))

    def drop_built(self, built: Iterable[Path], *, thoroughly: bool) -> None:
        for path in built:
            is_folder = path.is_dir() and not path.is_symlink()
            if is_folder or self._is_independent_of_target(path, thoroughly):
                artifacts.backdate(path)
            else:
                remove(path)

    def _is_independent_of_target(self, file: Path, thoroughly: bool) -> bool:
        """Whether a built file cannot hold the target, even if the build's rules are incomplete."""
        return file.suffix in artifacts.DEPENDENCY_LISTS

    def without_build(self, command: str) -> str | None:
        *steps, last = (step.strip() for step in command.split("&&"))
        moves, has_build = [], False
        while steps and _is_simple(steps[0]):
            if steps[0].startswith("cd "):
                moves.append(steps.pop(0))
            elif _starts_build(steps):
                has_build = bool(steps.pop(0))
            else:
                break
        return " && ".join([*moves, *steps, last]) if has_build else None

    def remedy(self, result: Completed) -> str | None:
        if _NEEDS_DOWNLOAD.search(result.output):
            return "A download is missing: run the command once yourself, so that all is fetched."
        if self.build_error(result.output):
            return "The project does not compile: correct that first."
        is_missing = result.status in (126, 127) or _NO_PROGRAM.search(result.output)
        return _NOT_BUILT if is_missing else None

    async def compile_error(self, run: Run, path: str) -> str | None:
        result = await run(self._compile_command(), process.Limits(seconds=1800))
        if result.ok:
            return None
        return self.build_error(result.output) or tail(result.output) or f"it {result.ending}"

    async def _tool_output(self, argv: Sequence[str], folder: Path | None = None) -> str:
        """Returns a tool's output. It runs in the workspace, for version managers' sake."""
        result = await process.run(argv, folder or self._root, process.Limits(seconds=120))
        if not result.ok:
            raise BadInput(
                f"`{shlex.join(argv)}` {result.ending}, and {self._path} needs {argv[0]}. "
                f"Install it, or put it on PATH.\n{tail(result.output, 3)}".rstrip()
            )
        return (result.stdout or result.stderr).decode(errors="replace").strip()


def _starts_build(steps: list[str]) -> bool:
    """Whether the steps start with a build, or with removing files before one."""
    first = next((step for step in steps if not step.startswith("rm ")), "")
    return bool(_BUILDER.match(first)) and _is_simple(first)


def _is_simple(step: str) -> bool:
    """Whether a step is one whole command, and not a piece of a quotation, a list or a group."""
    is_whole = step.count("(") == step.count(")") and not any(step.count(q) % 2 for q in "'\"`")
    return is_whole and not re.search(r"[;|\n]", step)
