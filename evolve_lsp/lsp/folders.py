"""The client's folders: which project a file is in, and where that project's runs are kept."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from evolve_lsp.app import targets
from evolve_lsp.app.apply import presence
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.records import RunRecord
from evolve_lsp.core.snapshot import OUTPUT_FOLDER, Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import one_line
from evolve_lsp.lsp.capabilities import dig
from evolve_lsp.lsp.configuration import Configuration
from evolve_lsp.lsp.documents import Buffers, file_of
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.model import Settings
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.store.repository import RunRepository


@dataclass(frozen=True)
class ProjectFolder:
    root: Path
    editor_settings: dict[str, object]
    repository: RunRepository
    """The output folder in which a run goes, unless its arguments say otherwise."""
    suite: str | None = None
    bench: str | None = None


class ClientFolders:
    def __init__(self, params: object, documents: Buffers, configuration: Configuration) -> None:
        self._documents = documents
        self._configuration = configuration
        self._repositories: dict[Path, RunRepository] = {}
        self._folders: dict[Path, str] = {}
        folders = dig(params, "workspaceFolders")
        uris = [dig(folder, "uri") for folder in folders] if isinstance(folders, list) else []
        for uri in uris or [dig(params, "rootUri")]:
            self._add(str(uri))

    def did_change_folders(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        removed = {file_of(folder.uri) for folder in params.event.removed}
        self._folders = {path: uri for path, uri in self._folders.items() if path not in removed}
        for folder in params.event.added:
            self._add(folder.uri)

    def _add(self, uri: str) -> None:
        if path := file_of(uri):
            self._folders[path] = uri

    def repository(self, folder: Path) -> RunRepository:
        return self._repositories.setdefault(folder, RunRepository(folder))

    async def project_of(self, file: Path, *, fresh: bool = False) -> ProjectFolder:
        holders = [folder for folder in self._folders if file.is_relative_to(folder)]
        folder = max(holders, key=lambda one: len(one.parts), default=file.parent)
        settings = await self._configuration.of(self._folders.get(folder), fresh=fresh)
        root, found = await asyncio.to_thread(_settle, file, folder, settings)
        if found is None:
            return ProjectFolder(root, settings, self.repository((root / OUTPUT_FOLDER).resolve()))
        repository = self.repository(Path(found.output_dir))
        return ProjectFolder(root, settings, repository, found.suite, found.bench)

    async def project_at(self, uri: str | None) -> ProjectFolder:
        """The project of a file or a folder, by default the only one, with fresh settings."""
        if uri is None and len(self._folders) != 1:
            raise BadInput("Open one folder, or name a file or folder of the project with `uri`.")
        place = next(iter(self._folders)) if uri is None else file_of(uri)
        if place is None:
            raise BadInput(f"{uri} is not a local file or folder. Name one of your project.")
        return await self.project_of(place / OUTPUT_FOLDER if place.is_dir() else place, fresh=True)

    async def records(self) -> list[RunRecord]:
        """Returns the runs of every output folder that was looked at so far, newest first."""
        repositories = list(self._repositories.values())
        found = await asyncio.to_thread(lambda: [r for one in repositories for r in one.records()])
        return sorted(found, key=lambda record: -record.started_at)

    async def find(self, run: str | None) -> RunRecord:
        """The run of that id, else the newest, whichever process made it."""
        if run is None or not self._repository_with(run):
            await self.look_everywhere()
        if run is not None and (repository := self._repository_with(run)):
            return await asyncio.to_thread(repository.get, run)
        records = await self.records()
        if run is None and records:
            return records[0]
        known = ", ".join(record.id for record in records[:5])
        remedy = f"The newest are: {known}." if known else 'Start one with "Evolve this function".'
        named = "" if run is None else f" {one_line(run, 80)!r}"
        raise BadInput(f"There is no run{named} in this workspace. {remedy}")

    async def observe(self, run: str | None) -> presence.ObservedRun:
        """Finds a run as `find` does, as it stands for the texts that the user sees."""
        record = await self.find(run)
        return await asyncio.to_thread(presence.observe, record, self.buffers_of(record))

    def buffers_of(self, record: RunRecord) -> dict[str, bytes]:
        """The texts of those of the run's files that are open, by path."""
        open_files = self._documents.by_file()
        found = {path: open_files.get((record.root / path).resolve()) for path in record.paths}
        return {path: buffer.text for path, buffer in found.items() if buffer}

    def _repository_with(self, run: str) -> RunRepository | None:
        return next((one for one in self._repositories.values() if one.has(run)), None)

    async def look_everywhere(self) -> None:
        """Finds the output folders of every workspace folder and open file."""
        files = [*(folder / OUTPUT_FOLDER for folder in self._folders), *self._documents.by_file()]
        await asyncio.gather(*map(self.project_of, files))

    def buffers(self) -> dict[Path, bytes]:
        return {file: document.text for file, document in self._documents.by_file().items()}


def _settle(file: Path, folder: Path, settings: dict[str, object]) -> tuple[Path, Settings | None]:
    root = targets.workspace_of(file, folder)
    try:
        return root, resolve(root, RawSettings(editor=settings).layers(root)).settings
    except BadInput:  # A start reports the bad setting. Earlier runs stay within reach.
        return root, None


def snapshot_of(root: Path, buffers: Mapping[Path, bytes], *own_files: Path) -> Snapshot:
    """Holds the run's own files if they are open, and every buffer that differs from its file."""
    held = {}
    for file, text in buffers.items():
        if file in own_files:
            held[file.relative_to(root).as_posix()] = _savable(text, file)
        elif file.is_relative_to(root) and (source := _unsaved(text, file)):
            held[file.relative_to(root).as_posix()] = source
    return Snapshot(root, held)


def _savable(text: bytes, file: Path) -> Source:
    source = Source.from_buffer(text, file)
    try:
        source.on_disk()
    except (UnicodeError, LookupError):
        if "\ufffd".encode() in text:
            raise BadInput(
                f"The editor did not read {file.name} as {source.codec}, and has lost characters. "
                "Do not save it: reopen it with that encoding."
            ) from None
        problem = f"{file.name} cannot be saved as {source.codec}, as its coding line says."
        raise BadInput(f"{problem} Correct that line.") from None
    return source


def _unsaved(text: bytes, file: Path) -> Source | None:
    try:
        source = _savable(text, file)
    except BadInput:  # Only a file that may change has to be well-formed.
        source = Source(text)
    with suppress(OSError):
        if file.read_bytes() == source.on_disk():
            return None
    return source
