"""Turns a profiler's frames into the project's definitions.

Every name that comes out is an outline's, a public file's or a library's, and none is made by the
running program, so a profile holds none of the program's data.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from evolve_lsp.app.profiling.project import runtime_of
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.privacy.files import FilePrivacy
from evolve_lsp.core.target import Target
from evolve_lsp.syntax.lookups import per_object
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.toolchains.profiling.samples import MODULE, Frame, Sample
from evolve_lsp.workspace.private_reads import is_made_by_tools

IMPORTS = "imports"
_MOST_SEARCHED = 300


@dataclass(frozen=True)
class ProjectFrame:
    """A frame in one of the project's public files."""

    path: str
    function: Target | None
    """The definition that holds the running code, or None for top-level code."""
    line: int

    @property
    def label(self) -> str:
        return self.function.label if self.function else self.path


@dataclass(frozen=True)
class ProjectStack:
    calls: tuple[ProjectFrame, ...]
    outside: str | None
    """The library, or other code that is not the project's, in which the stack ends."""
    is_import: bool
    """Whether an import led here. The importers are left out of `calls`."""
    seconds: float


class Attribution:
    def __init__(self, files: FilePrivacy, roots: Sequence[Path], sources: Iterable[str]) -> None:
        """`roots` are the places at which the command may have found the workspace."""
        self._files, self._roots = files, roots
        self._sources = [path for path in sources if not files.is_private(path)]

    def stack(self, sample: Sample) -> ProjectStack:
        calls: list[ProjectFrame] = []
        outside, is_import = None, False
        for frame in sample.frames:
            if frame.is_import:
                calls, outside, is_import = [], IMPORTS, True
            elif call := self._call(frame):
                calls.append(call)
                outside = None
            else:
                outside = outside or self._outside(frame)
        return ProjectStack(tuple(calls), outside, is_import, sample.seconds)

    def counts(self, calls: Mapping[Frame, int]) -> dict[str, int]:
        """The calls of each definition, without those of the lambdas and comprehensions in it."""
        counted: dict[str, int] = {}
        for frame, count in calls.items():
            call = self._call(frame)
            if call and call.function and _last(call.function.name) == frame.name:
                counted[call.label] = counted.get(call.label, 0) + count
        return counted

    def _outside(self, frame: Frame) -> str | None:
        if frame.name == "(garbage collector)":
            return "garbage collector"
        if library := frame.library:
            return library
        path = self._path(frame.file)
        return "ignored files" if path and self._files.is_private(path) else None

    @per_object
    def _call(self, frame: Frame) -> ProjectFrame | None:
        if frame.library or not (path := self._path(frame.file)):
            return None
        if self._is_built(path):
            function = self._source_of(path, _last(frame.name))
            return ProjectFrame(function.path, function, 0) if function else None
        if self._files.is_private(path):
            return None
        around = [f for f in self._functions(path) if f.lines[0] <= frame.start <= f.lines[1]]
        named = [one for one in around if _last(one.name) == _last(frame.name)]
        # JavaScript names a function after whatever it was assigned to.
        is_inner = runtime_of(path) == "node" or frame.name.endswith(">")
        found = named or (around if is_inner and frame.name != MODULE else [])
        return ProjectFrame(path, found[-1] if found else None, frame.line)

    @per_object
    def _path(self, file: str) -> str | None:
        for root in self._roots if runtime_of(file) else ():
            location = Path(os.path.normpath(root / file))
            if location.is_relative_to(root):
                path = location.relative_to(root).as_posix()
                if self._files.snapshot.exists(path) or is_made_by_tools(path):
                    return path
        return None

    @per_object
    def _is_built(self, path: str) -> bool:
        if runtime_of(path) != "node":
            return False
        typed = re.sub(r"\.([cm]?)js$", r".\1ts", path)
        has_source = typed != path and self._files.snapshot.exists(typed)
        return has_source or is_made_by_tools(path) or self._files.is_private(path)

    @per_object
    def _source_of(self, built: str, name: str) -> Target | None:
        """The one definition that a built function without a source map can have come from."""
        sources = [one for one in self._sources if runtime_of(one) == "node"]
        sources = [one for one in sources if not self._is_built(one)]
        stem = PurePosixPath(built).stem
        alike = [one for one in sources if PurePosixPath(one).stem == stem]
        for paths in (alike, sources[:_MOST_SEARCHED]):
            if found := [f for one in paths for f in self._functions(one) if _last(f.name) == name]:
                return found[0] if len({one.label for one in found}) == 1 else None
        return None

    @per_object
    def _functions(self, path: str) -> list[Target]:
        try:
            targets = Outline(path, self._files.snapshot.read(path).text).targets()
        except (BadInput, OSError):
            return []
        return [target for target in targets if target.kind == "function"]


def _last(name: str) -> str:
    return re.split(r"[. ]", name)[-1]
