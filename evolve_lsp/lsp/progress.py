"""Progress on a token that the server creates. No work waits for the client to accept it."""

import asyncio
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from evolve_lsp.lsp.client import Client, inert


@dataclass(frozen=True)
class Stage:
    """What the work is doing now, and since when."""

    name: str
    since: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self.since), 60)
        elapsed = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
        return f"{self.name} ({elapsed})" if minutes or seconds else self.name


class ProgressBars:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._cancels: dict[int | str, Callable[[], object]] = {}

    def begin(
        self, title: str, on_cancel: Callable[[], object], *, is_measured: bool = True
    ) -> "ProgressBar":
        token = f"evolve-{uuid.uuid4()}"
        self._cancels[token] = on_cancel
        percentage = 0 if is_measured else None
        begin = types.WorkDoneProgressBegin(inert(title), cancellable=True, percentage=percentage)
        return ProgressBar(self._client, token, begin, lambda: self._cancels.pop(token, None))

    def cancel(self, params: types.WorkDoneProgressCancelParams) -> None:
        if on_cancel := self._cancels.get(str(params.token)):
            on_cancel()


class ProgressBar:
    def __init__(
        self,
        client: Client,
        token: str,
        begin: types.WorkDoneProgressBegin,
        on_end: Callable[[], object],
    ) -> None:
        self._client = client
        self._token = token
        self._on_end = on_end
        self._is_accepted = False
        self._begin = begin
        self._counts = ""
        self._percentage: int | None = None
        self.stage: Stage | None = None
        self._clock = client.spawn(self._keep_time())
        self._latest: types.WorkDoneProgressReport | types.WorkDoneProgressEnd | None = None
        if client.can.shows_progress:
            params = types.WorkDoneProgressCreateParams(token)
            answer = client.request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params)
            answer.add_done_callback(self._catch_up)

    def report(self, stage: str | None, counts: str = "", percentage: int | None = None) -> None:
        """Shows how far the work is. A stage that is reported again keeps its elapsed time."""
        if stage != (self.stage and self.stage.name):
            self.stage = Stage(stage) if stage else None
        self._counts, self._percentage = counts, percentage
        self._update()

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(1)
            if self.stage:
                self._update()
                self._client.refresh_hints()

    def _update(self) -> None:
        message = inert(": ".join(str(part) for part in (self._counts, self.stage) if part))
        report = types.WorkDoneProgressReport(message=message, percentage=self._percentage)
        if report != self._latest:
            self._latest = report
            self._send(report)

    def end(self, message: str | None = None) -> None:
        self._on_end()
        self._clock.cancel()
        self._latest = types.WorkDoneProgressEnd(message=message and inert(message))
        self._send(self._latest)

    def _catch_up(self, answer: asyncio.Task[Any]) -> None:
        is_refused = answer.cancelled() or isinstance(answer.result(), JsonRpcException)
        self._is_accepted = not is_refused
        for value in filter(None, (self._begin, self._latest)):
            self._send(value)

    def _send(self, value: object) -> None:
        if self._is_accepted:
            self._client.notify(types.PROGRESS, types.ProgressParams(self._token, value))
