"""Asks a model, once for each leader, for inputs on which it may differ from the original."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import ValidationError, convert

from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.events import Emit, Working
from evolve_lsp.core.text import encode
from evolve_lsp.propose.advice import Adviser
from evolve_lsp.propose.prompts import fenced_code
from evolve_lsp.store.folder import RunFolder

_SHARE_OF_MAX_TIME = 0.1
"""How much of `max-time` an answer may take, since leaders are confirmed after it is up."""


@dataclass(frozen=True)
class SuggestedInputs:
    plan: Plan
    folder: RunFolder | None
    adviser: Adviser | None
    emit: Emit

    async def for_leader(self, changes: ChangeSet) -> list[str]:
        """Returns the source of a `make_inputs` for each input, from the run's folder if it can."""
        if self.folder is None:
            return []
        scope = self.plan.scope
        # The candidate's own code names the file, so that edits elsewhere do not ask again.
        code = await asyncio.to_thread(fenced_code, scope, changes)
        file = self.folder.suggested_inputs(encode(code))
        if self.adviser and not file.exists():
            sources = await self._ask(self.adviser, changes)
            if sources is not None:
                self.folder.write(file, json.dumps(sources, indent=1).encode())
        return _stored(file)

    async def _ask(self, adviser: Adviser, changes: ChangeSet) -> list[str] | None:
        max_time = self.plan.settings.max_time
        self.emit(Working("Asking for inputs that may show a difference"))
        try:
            async with asyncio.timeout(max_time and max_time * _SHARE_OF_MAX_TIME):
                return await adviser.differing_inputs(changes)
        except TimeoutError:
            return []


def _stored(file: Path) -> list[str]:
    with suppress(FileNotFoundError, ValueError, ValidationError):
        return convert(json.loads(file.read_bytes()), list[str])
    return []
