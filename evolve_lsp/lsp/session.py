"""What the server knows while one client is connected."""

import asyncio
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evolve_lsp.app.runs.launcher import RunProcess
from evolve_lsp.core.scratch import sweep
from evolve_lsp.lsp.capabilities import ClientFeatures, dig
from evolve_lsp.lsp.client import Client
from evolve_lsp.lsp.configuration import Configuration
from evolve_lsp.lsp.connection import Connection
from evolve_lsp.lsp.consent import Consent
from evolve_lsp.lsp.disk_cache import DiskCache
from evolve_lsp.lsp.documents import Buffers
from evolve_lsp.lsp.edits import EditSender
from evolve_lsp.lsp.folders import ClientFolders
from evolve_lsp.lsp.hot_functions import ShownProfile
from evolve_lsp.lsp.progress import ProgressBar, ProgressBars
from evolve_lsp.lsp.watchers import watch

_STOP_SECONDS = 10


@dataclass
class LiveRun:
    process: RunProcess
    task: asyncio.Task[object]
    progress: ProgressBar | None = None


class Session:
    def __init__(self, connection: Connection, features: ClientFeatures, params: object) -> None:
        self.client = Client(connection, features)
        on_open = partial(watch, self.client)
        self.documents = Buffers(features.encoding, features.has_vim_lines, on_open)
        self.configuration = Configuration(self.client, dig(params, "initializationOptions"))
        self.folders = ClientFolders(params, self.documents, self.configuration)
        self.disk_cache = DiskCache(self.client, self.folders)
        self.progress = ProgressBars(self.client)
        self.consent = Consent(self.client)
        self.edit_sender = EditSender(self.client)
        self.live: dict[str, LiveRun] = {}
        self.touched: set[str] = set()
        """The runs that were started, applied or restored here."""
        self.profiles: dict[Path, ShownProfile] = {}
        """The latest profile of each project, by its root."""
        self.profiling: dict[Path, asyncio.Task[None]] = {}

    def initialized(self, _: object) -> None:
        self.configuration.subscribe()
        self.client.spawn(asyncio.to_thread(sweep))

    async def close(self) -> None:
        """Leaves every run stopped, and ready to be resumed."""
        for live in self.live.values():
            live.process.stop()
        for task in self.profiling.values():
            task.cancel()  # Before the wait below, in which it could start a run.
        self.client.cancel_requests()
        if self.live:
            await asyncio.wait([live.task for live in self.live.values()], timeout=_STOP_SECONDS)
        await self.client.close()
