"""Starts that are still profiling their command, and so have no run yet.

A profile takes three runs of a slow command, which is longer than a client waits for `start`. So
the work goes on in the server, under an id that later stands for the run.
"""

import asyncio
import secrets
from collections.abc import Callable, Coroutine

from evolve_lsp.app.present.results import FORMAT, Json
from evolve_lsp.core.errors import SHOWN, BadInput, explained
from evolve_lsp.core.events import Emit, Event, Warned, Working
from evolve_lsp.core.records import RunRecord, State

Launch = Callable[[Emit], Coroutine[object, object, RunRecord]]


class PendingStart:
    def __init__(self, command: str | None, launch: Launch) -> None:
        self.id = f"start-{secrets.token_hex(2)}"
        self.command = command
        self.step = "Preparing the profile"
        self._warnings: list[str] = []
        self._task = asyncio.create_task(launch(self._note))

    def _note(self, event: Event) -> None:
        if isinstance(event, Working):
            self.step = event.message
        elif isinstance(event, Warned):
            self._warnings.append(event.message)

    @property
    def is_working(self) -> bool:
        return not self._task.done()

    @property
    def error(self) -> BaseException | None:
        return None if self.is_working or self._task.cancelled() else self._task.exception()

    @property
    def run(self) -> RunRecord | None:
        """The run that it has started, as it was then."""
        has_run = not (self.is_working or self._task.cancelled() or self.error)
        return self._task.result() if has_run else None

    async def wait(self, seconds: float) -> None:
        await asyncio.wait([self._task], timeout=seconds)

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    def json(self) -> Json:
        """The fields of a run that an agent polls, for as long as there is no run."""
        error = self.error
        if error is not None and not isinstance(error, SHOWN):
            raise error
        state = State.RUNNING if self.is_working else State.FAILED if error else State.STOPPED
        return {
            "format": FORMAT,
            "run": self.id,
            "state": state,
            "profiling": self.step if self.is_working else None,
            "command": self.command,
            "target": None,
            "steps": [],
            "iterations": [],
            "best": None,
            "unconfirmed": None,
            "cost_usd": 0.0,
            "error": str(explained(error)) if error else None,
            "warnings": self._warnings,
        }


class PendingStarts:
    def __init__(self) -> None:
        self._by_id: dict[str, PendingStart] = {}
        self.newest: PendingStart | None = None
        """The server's last start, if that was of this kind."""

    def begin(self, command: str | None, launch: Launch) -> PendingStart:
        for other in self._by_id.values():
            if other.is_working and other.command == command:
                raise BadInput(
                    f"Run {other.id} is already profiling this command. "
                    "Follow it with `status`, or end it with `stop`."
                )
        self.newest = pending = PendingStart(command, launch)
        self._by_id[pending.id] = pending
        return pending

    def find(self, name: str | None) -> PendingStart | None:
        """The start of that name, or the newest, unless it has a run by now."""
        pending = self.newest if name is None else self._by_id.get(name)
        return None if pending is None or pending.run else pending

    def run_name(self, name: str | None) -> str | None:
        """The name under which a run is stored. Raises if `name` is a start that has no run."""
        if name is None or name not in self._by_id:
            return name
        if not (record := self._by_id[name].run):
            raise BadInput(f"Run {name} has not got past its profile. See its `status`.")
        return record.id

    async def stop_all(self) -> None:
        for pending in self._by_id.values():
            await pending.stop()
