"""What the files round the user can tell about a word."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from evolve_lsp.core import limits
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import encode
from evolve_lsp.service.targets import project_above
from evolve_lsp.syntax.languages import for_path
from evolve_lsp.syntax.markers import marked_target
from evolve_lsp.syntax.outline import Outline

_TASK_FILES = ("evaluate.py", "evaluator.py", "config.json")


class Workspace:
    """Paths are as the user would type them in `cwd`."""

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self.root = project_above(cwd) or cwd

    def _at(self, path: str) -> Path:
        return self._cwd / os.path.expanduser(path)  # noqa: PTH111 (pathlib raises at "~5")

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self._at(path))  # noqa: PTH113 (pathlib raises at a long word)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self._at(path))  # noqa: PTH112

    def is_task(self, path: str) -> bool:
        return any(self.is_file(f"{path}/{name}") for name in _TASK_FILES) and any(
            self._at(path).glob("initial*")
        )

    def is_marked(self, path: str) -> bool:
        return marked_target(path, Source.read(self._at(path)).text) is not None

    @cached_property
    def _paths(self) -> list[str]:
        return list(islice(Snapshot(self.root).source_files(("",)), limits.COPY_FILES))

    def _typed(self, path: str) -> str:
        return os.path.relpath(self.root / path, self._cwd)

    def ending_in(self, tail: str) -> list[str]:
        return [self._typed(path) for path in self._paths if f"/{path}".endswith(f"/{tail}")]

    def tasks_called(self, name: str) -> list[str]:
        folders = {path.rpartition("/")[0] for path in self._paths}
        named = (one for one in folders if one.rpartition("/")[2] == name.replace(" ", "_"))
        return sorted(filter(self.is_task, map(self._typed, named)))

    def modules_called(self, name: str) -> list[str]:
        tail = "/" + name.replace(".", "/")
        named = (path for path in self._paths if f"/{path}".rpartition(".")[0].endswith(tail))
        return [self._typed(path) for path in named if for_path(path)]

    def sources(self, folder: str | None = None) -> list[str]:
        top = self._at(folder).resolve() if folder else self.root
        inside = (path for path in self._paths if (self.root / path).is_relative_to(top))
        return [self._typed(path) for path in inside if for_path(path)]

    def definitions_of(self, file: str, name: str) -> int:
        targets = Outline(file, Source.read(self._at(file)).text).targets()
        return sum(target.name == name for target in targets)

    def names(self, files: Sequence[str], near: Collection[str] = ()) -> list[tuple[str, str]]:
        """Each definition's file and qualified name. Only files that mention one of `near`."""
        words = (re.escape(encode(name.rpartition(".")[2])) for name in near)
        mention = re.compile(b"|".join(words), re.IGNORECASE)
        found = []
        for file in filter(self.is_file, files):
            with suppress(BadInput):  # A file that cannot be read is no place for a target.
                text = Source.read(self._at(file)).text
                if mention.search(text):
                    found += [(file, name) for name in Outline(file, text).names()]
        return found
