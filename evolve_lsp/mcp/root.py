"""The folder that the server was started in. Every path and run that an agent names passes here."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evolve_lsp.app import targets
from evolve_lsp.app.task_formats import read_task
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.records import RunRecord
from evolve_lsp.core.snapshot import OUTPUT_FOLDER, Snapshot, holds_dependencies
from evolve_lsp.core.target import Target
from evolve_lsp.settings.layers import read_layer
from evolve_lsp.settings.raw_settings import RawSettings, output_dir
from evolve_lsp.store.repository import RunRepository

_NAME_OR_LINE = re.compile(r"::.+|:\d{1,9}\Z", re.DOTALL)
_PRIVATE = re.compile(r"\.git|\.env.*", re.IGNORECASE)


class ServerRoot:
    def __init__(self, folder: Path, settings: dict[str, object]) -> None:
        """`settings` are those that the user gave to the `mcp` command. Raises if one is wrong."""
        self.folder = folder.resolve()
        self._settings = settings
        self._repositories: dict[Path, RunRepository] = {}
        self.given(self.folder)

    def given(self, root: Path) -> RawSettings:
        """The user's flags, which hold for every target and so rank as an editor's settings."""
        flags = read_layer("the arguments", self._settings, root, self.folder)
        return RawSettings(editor=flags.values, cwd=self.folder)

    def check_is_project(self) -> None:
        """Refuses a folder such as `/`, where some clients start, since it confines nothing."""
        if self.folder == self.folder.parent or self.folder in Path.home().resolve().parents:
            raise BadInput(
                f"The server was started in {self.folder}, which is no project. "
                "Have your client start `evolve-lsp mcp` in the project's folder."
            )

    def holds(self, path: Path) -> bool:
        """Whether the path lies in the server's folder, once links are followed."""
        return Path(os.path.realpath(path)).is_relative_to(self.folder)

    def path(self, name: str | Path) -> Path:
        path = self.folder / os.path.expanduser(name)  # noqa: PTH111 (pathlib raises at ~nobody)
        if not self.holds(path):
            raise self.outside(name)
        parts = Path(os.path.realpath(path)).relative_to(self.folder).parts
        if any(map(_PRIVATE.fullmatch, parts)):
            raise BadInput(f"{name} belongs to git, or may hold secrets. Name a source file.")
        return path

    def outside(self, name: str | Path) -> BadInput:
        return BadInput(
            f"{name} leads outside the workspace, {self.folder}. Name something inside it, "
            "or ask the user to start the server in a folder that holds both."
        )

    def file(self, name: str) -> Path:
        if not os.path.isfile(path := self.path(name)):  # noqa: PTH113 (pathlib raises if too long)
            raise BadInput(f"There is no file {name} in {self.folder}. Check the path.")
        return path

    def target(self, spec: str) -> tuple[Snapshot, Target]:
        name = _NAME_OR_LINE.split(spec, maxsplit=1)[0]
        path = self.path(name)
        # Reading a pipe would never end.
        if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113
            raise BadInput(f"There is no file or folder {name} in {self.folder}. Check the path.")
        snapshot, relative, name_or_line = targets.snapshot_for(spec, self.folder)
        file = self.path(snapshot.root / relative)
        if snapshot.task:
            task = read_task(snapshot.task)
            for part in filter(None, (task.evaluator, task.config)):
                self.path(part)
        if not self.holds(snapshot.root):  # The server's folder is part of a larger project.
            source, relative = snapshot.read(relative), file.relative_to(self.folder).as_posix()
            snapshot = replace(snapshot, root=self.folder, held={relative: source})
        target = targets.find_target(snapshot, relative, name_or_line)
        self._add_repository(snapshot.root)
        return snapshot, target

    def project(self) -> Snapshot:
        """What a call with no target works on: the server's folder, even in a larger project."""
        if self.folder == Path.home().resolve():
            raise BadInput(
                "The server was started in the home folder, which is no project. Name a `target`, "
                "or have your client start `evolve-lsp mcp` in the project's folder."
            )
        self._add_repository(self.folder)
        return Snapshot(self.folder)

    def run(self, name: str | None) -> RunRecord:
        """The run of that name, or the newest."""
        if name is None:
            return self.runs()[0]
        for repository in self._known_then_all_repositories():
            if repository.has(name):
                if not self._owns(record := repository.get(name)):
                    raise self.outside(f"Run {name}")
                return record
        known = ", ".join(record.id for record in self.runs()[:5])
        raise BadInput(f"There is no run {name!r} in {self.folder}. The newest are: {known}.")

    def runs(self) -> list[RunRecord]:
        """The runs in the server's folder, newest first. Raises if there is none."""
        records = (one for repository in self._all_repositories() for one in repository.records())
        if not (found := list(filter(self._owns, records))):
            raise BadInput(f"There is no run in {self.folder}. Begin one with `start`.")
        return sorted(found, key=lambda record: -record.started_at)

    def _owns(self, record: RunRecord) -> bool:
        is_linked = record.folder.resolve() != record.folder
        places = (record.root / path for path in ("", *record.paths))
        return not is_linked and all(map(self.holds, places))

    def _add_repository(self, root: Path) -> None:
        """Takes note of where a project keeps its runs. Only the user may put that outside."""
        path, usual = output_dir(root, self.given(root)), root / OUTPUT_FOLDER
        if path == usual.resolve():
            self.path(usual)
        self._repositories.setdefault(path, RunRepository(path))

    def _known_then_all_repositories(self) -> Iterator[RunRepository]:
        """Yields the known repositories first, since a large tree is slow to search."""
        yield from list(self._repositories.values())
        yield from self._all_repositories()

    def _all_repositories(self) -> list[RunRepository]:
        """Searches the server's folder, which may hold several projects with their own runs."""
        self._add_repository(self.folder)
        for folder, children, names in os.walk(self.folder):
            if OUTPUT_FOLDER in children or "evolve.toml" in names:
                with suppress(BadInput):  # One project's fault must not hide the others' runs.
                    self._add_repository(Path(folder))
            visible = (child for child in children if not child.startswith("."))
            children[:] = [one for one in visible if not holds_dependencies(Path(folder, one))]
        return list(self._repositories.values())
