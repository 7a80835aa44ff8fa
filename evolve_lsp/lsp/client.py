"""Everything that the server says to the editor, within what the editor can do."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import printable
from evolve_lsp.lsp.capabilities import ClientFeatures, dig
from evolve_lsp.lsp.connection import Connection, Json
from evolve_lsp.lsp.names import NOTICE_NOTIFICATION
from evolve_lsp.lsp.notices import notice_of

Result = TypeVar("Result")

PATIENCE_SECONDS = 2
"""The wait for an answer that needs no user. Some clients give none during a command."""

_log = logging.getLogger(__name__)


def inert(text: str) -> str:
    """Defuses links: editors turn `[words](command:...)` into one even in a plain message."""
    return printable(text).replace("](", "] (")


class Client:
    def __init__(self, connection: Connection, features: ClientFeatures) -> None:
        self.can = features
        self._protocol = connection.protocol
        self._tasks: set[asyncio.Task[Any]] = set()
        self._refresh: asyncio.TimerHandle | None = None
        self._warned: set[str] = set()

    def spawn(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        """Runs a coroutine in the background, until it ends or the client leaves."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _log.error("evolve-lsp has a bug. Please report it.", exc_info=error)

    def cancel_requests(self) -> None:
        """Cancels the client's requests and our own."""
        self._protocol.cancel_requests()

    async def close(self) -> None:
        if self._refresh:
            self._refresh.cancel()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def notify(self, method: str, params: object) -> None:
        self._protocol.notify(method, params)

    def request(self, method: str, params: object = None) -> "asyncio.Task[Any]":
        """Sends at once. The result is the answer as JSON, or the `JsonRpcException`."""

        async def outcome(answer: asyncio.Future[Any]) -> Any:
            try:
                return await answer
            except JsonRpcException as error:
                return error

        return self.spawn(outcome(self._protocol.send_request_async(method, params)))

    def show(self, message: str, level: types.MessageType = types.MessageType.Info) -> None:
        params = types.ShowMessageParams(level, inert(masked(message)))
        self.notify(types.WINDOW_SHOW_MESSAGE, params)

    def log(self, message: str, level: types.MessageType = types.MessageType.Info) -> None:
        params = types.LogMessageParams(level, printable(masked(message)))
        self.notify(types.WINDOW_LOG_MESSAGE, params)

    def explain(self, text: str, level: types.MessageType, about: Sequence[Target] = ()) -> Json:
        """A text's `message` in the editor's words, and its `remedies`. Logs what is left out."""
        notice = notice_of(masked(text), self.can.setting_prefix or "", about)
        message = inert(notice.message)
        if notice.full_text:
            self.log(notice.full_text, level)
            if self.can.setting_prefix is None:
                message += " The server's log has more."
        return {"message": message, "remedies": notice.remedies()}

    def present(self, explained: Json, level: types.MessageType) -> None:
        """Shows what `explain` returned. Only a plugin has a use for the remedies."""
        if self.can.setting_prefix is None:
            self.show(explained["message"], level)
        else:
            self.notify(NOTICE_NOTIFICATION, {"type": level.value, **explained})

    def tell(self, text: str, level: types.MessageType, about: Sequence[Target] = ()) -> None:
        self.present(self.explain(text, level, about), level)

    def warn_once(self, text: str, about: Sequence[Target] = ()) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.tell(text, types.MessageType.Warning, about)

    async def confirm(self, question: str, agree: str) -> bool:
        """Whether the user chooses `agree`, and neither cancels nor dismisses the question."""
        items = [types.MessageActionItem(agree), types.MessageActionItem("Cancel")]
        params = types.ShowMessageRequestParams(types.MessageType.Warning, inert(question), items)
        answer = await self.request(types.WINDOW_SHOW_MESSAGE_REQUEST, params)
        return bool(dig(answer, "title") == agree)

    async def open(self, file: Path, *, take_focus: bool) -> bool:
        if self.can.opens_documents:
            params = types.ShowDocumentParams(file.as_uri(), take_focus=take_focus)
            with suppress(TimeoutError):
                answer = self.request(types.WINDOW_SHOW_DOCUMENT, params)
                return dig(await asyncio.wait_for(answer, PATIENCE_SECONDS), "success") is True
        return False

    def refresh(self, within: float = 0.05) -> None:
        """Has the client ask for lenses and hints again. Calls close together count as one."""
        loop = asyncio.get_running_loop()
        if self._refresh and self._refresh.when() <= loop.time() + within:
            return
        if self._refresh:
            self._refresh.cancel()
        self._refresh = loop.call_later(within, self._refresh_now)

    def _refresh_now(self) -> None:
        self._refresh = None
        if self.can.refreshes_lenses:
            self.request(types.WORKSPACE_CODE_LENS_REFRESH)
        self.refresh_hints()

    def refresh_hints(self) -> None:
        if self.can.refreshes_hints:
            self.request(types.WORKSPACE_INLAY_HINT_REFRESH)
