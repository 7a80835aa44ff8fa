"""Sends one edit for several buffers, and learns from their changes what became of it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from lsprotocol import types

from evolve_lsp.core.errors import Conflict
from evolve_lsp.core.text import Edit, line_edits, lines, one_line, with_line_ends
from evolve_lsp.lsp.capabilities import dig
from evolve_lsp.lsp.client import Client
from evolve_lsp.lsp.documents import Buffer
from evolve_lsp.lsp.positions import to_text
from evolve_lsp.syntax.outline import Outline

_SETTLE_SECONDS = 1.5
"""The wait for a buffer to show an edit: longer than editors hold back a `didChange`."""
_AFTER_REFUSAL_SECONDS = 0.3


class BufferChange:
    """The edits from one text of a buffer to another. Making one is slow for a large file."""

    def __init__(self, buffer: Buffer, old: bytes, new: bytes, names: Sequence[str]) -> None:
        """`names` are those of the definitions that may change."""
        self.buffer = buffer
        self.old = old
        self.new = new
        self.edits = [_clear_of_the_end(old, edit) for edit in line_edits(old, new)]
        self._names = names
        self._before = self._definitions(Outline(buffer.file.name, old))
        self._after = self._definitions(Outline(buffer.file.name, new))

    @property
    def is_current(self) -> bool:
        return self.buffer.is_open and self.buffer.text == self.old

    def is_shown(self) -> bool:
        """Whether the buffer has the change, perhaps beside the user's own edits elsewhere."""
        if self.buffer.text == self.new:
            return True
        if self.buffer.text == self.old or self._definitions(self.buffer.outline) != self._after:
            return False
        text = with_line_ends(self.buffer.text)
        return all(with_line_ends(edit.text).strip() in text for edit in self.edits)

    def left_no_trace(self) -> bool:
        """Whether the definitions are as they were, and none of the new lines is anywhere."""
        added = {*self.new.splitlines()} - {*self.old.splitlines(), b""}
        is_intact = self._definitions(self.buffer.outline) == self._before
        return is_intact and added.isdisjoint(self.buffer.text.splitlines())

    def reversed(self) -> "BufferChange":
        return BufferChange(self.buffer, self.new, self.old, self._names)

    def _definitions(self, outline: Outline | None) -> list[bytes]:
        if outline is None:
            return []
        found = (one for name in self._names for one in outline.named(name))
        return [with_line_ends(one.text_in(outline.text)) for one in found]


def _clear_of_the_end(old: bytes, edit: Edit) -> Edit:
    """Moves an insertion after the last line to before its end, or Neovim adds a blank line."""
    last = lines(old)[-1] if old and edit.start == len(old) else b""
    line_end = last[len(last.rstrip(b"\r\n")) :]
    if not line_end or not edit.text.endswith(line_end):
        return edit
    offset = len(old) - len(line_end)
    return Edit(offset, offset, line_end + edit.text.removesuffix(line_end))


class SentEdit:
    """One `workspace/applyEdit`, and so one undo step. The answer says only how long to wait."""

    def __init__(self, client: Client, changes: Sequence[BufferChange], label: str) -> None:
        self.files = [change.buffer.file for change in changes]
        self._client = client
        self._changes = changes
        self._missing = list(changes)
        """The changes that their buffers have not shown yet."""
        self._settled = asyncio.get_running_loop().create_future()
        self._heard = asyncio.get_running_loop().create_future()
        for change in changes:
            change.buffer.watchers.append(self._look)
        self._answer = _request_edit(client, changes, label)
        self.outcome = client.spawn(self._watch())
        """Gives None once every buffer shows its change, else the reason why one does not."""
        self.outcome.add_done_callback(lambda _: self._stop_looking())

    @property
    def is_answered(self) -> bool:
        return self._answer.done()

    def _look(self) -> None:
        if not self._heard.done():
            self._heard.set_result(None)
        if self._settled.done():
            return
        self._missing = [c for c in self._missing if not (c.buffer.is_open and c.is_shown())]
        if not self._missing or not all(one.buffer.is_open for one in self._missing):
            self._settled.set_result(None)

    def _stop_looking(self) -> None:
        for change in self._changes:
            change.buffer.watchers.remove(self._look)

    async def _watch(self) -> str | None:
        await self._until(self._answer)
        answer = self._answer.result() if self._answer.done() else None
        is_claimed = dig(answer, "applied") is True
        if is_claimed:
            # A client that blocks on our command reports its changes only afterwards.
            await self._until(self._heard)
        patience = _SETTLE_SECONDS if is_claimed else _AFTER_REFUSAL_SECONDS
        await asyncio.wait([self._settled], timeout=patience)
        if not self._missing:
            return None
        return " ".join([_why_not(self._missing[0], answer), *self._take_back()])

    async def _until(self, event: asyncio.Future[Any]) -> None:
        await asyncio.wait([event, self._settled], return_when=asyncio.FIRST_COMPLETED)

    def _take_back(self) -> list[str]:
        """Reverts the files that took an edit which others did not. Returns a sentence for each."""
        made = [change.reversed() for change in self._changes if change not in self._missing]
        if intact := [change for change in made if change.is_current]:
            _request_edit(self._client, intact, "Take back")
        undone, left = "The edit of {} is taken back.", "Undo the edit of {} first."
        return [(undone if one in intact else left).format(one.buffer.file.name) for one in made]


def _why_not(change: BufferChange, answer: object) -> str:
    name = change.buffer.file.name
    if not change.buffer.is_open:
        return f"{name} was closed before it showed the edit. Open it and apply again."
    if change.is_current:
        cause = answer if isinstance(answer, Exception) else dig(answer, "failureReason")
        detail = f" ({one_line(str(cause), 200)})" if cause else ""
        return f"The editor did not make the edit{detail}. Apply again once it can."
    if dig(answer, "applied") is not True or change.left_no_trace():
        return f"{name} changed while the edit was on its way, and is untouched. Apply again."
    return (
        f"{name} changed while the edit was on its way, and the editor may have made it in "
        "the wrong place. Check the file, undo if so, and apply again."
    )


def _request_edit(
    client: Client, changes: Sequence[BufferChange], label: str
) -> asyncio.Future[Any]:
    if client.can.versioned_edits:
        edit = types.WorkspaceEdit(document_changes=[_versioned(client, one) for one in changes])
    else:
        edit = types.WorkspaceEdit(changes={one.buffer.uri: _text_edits(one) for one in changes})
    return client.request(types.WORKSPACE_APPLY_EDIT, types.ApplyWorkspaceEditParams(edit, label))


def _text_edits(change: BufferChange) -> list[types.TextEdit]:
    span = change.buffer.range
    return [types.TextEdit(span(edit.start, edit.end), to_text(edit.text)) for edit in change.edits]


def _versioned(client: Client, change: BufferChange) -> types.TextDocumentEdit:
    buffer = change.buffer
    # Neovim checks only versions above 0, and its first change takes a buffer past 1.
    version = max(buffer.version, 1) if client.can.ignores_version_zero else buffer.version
    identifier = types.OptionalVersionedTextDocumentIdentifier(uri=buffer.uri, version=version)
    return types.TextDocumentEdit(identifier, _text_edits(change))


class EditSender:
    """Keeps two edits of one file from crossing: the second would be based on stale text."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._locks: dict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._pending: dict[Path, tuple[SentEdit, float]] = {}

    @asynccontextmanager
    async def locking(self, files: Iterable[Path]) -> AsyncIterator[None]:
        """Locks the files from reading their buffers until the edit is settled or left pending."""
        async with AsyncExitStack() as locks:
            for file in sorted(set(files)):
                await locks.enter_async_context(self._locks[file])
            yield

    def leave_pending(self, sent: SentEdit) -> None:
        self._pending |= dict.fromkeys(sent.files, (sent, time.monotonic()))

    def send(self, changes: Sequence[BufferChange], label: str, asked_at: float) -> SentEdit:
        """Sends an edit. A client reports changes before a new command, so that may start over."""
        for file in (change.buffer.file for change in changes):
            earlier, since = self._pending.get(file, (None, 0.0))
            if earlier and not earlier.outcome.done():
                if not earlier.is_answered or asked_at < since:
                    raise Conflict(
                        f"The editor has not yet dealt with an earlier edit of {file.name}. "
                        "Apply again once it has."
                    )
                earlier.outcome.cancel()
            self._pending.pop(file, None)
        return SentEdit(self._client, changes, label)
