"""Watches the asyncio tasks of a compared call: whether they overlap, and whether they end."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_JOINING_FILES = tuple(
    os.path.join("asyncio", f"{name}.py") for name in ("tasks", "taskgroups", "locks", "queues")
)
_CANCELLING_TURNS = 5


class TaskWatcher:
    def __init__(self) -> None:
        self.overlaps = False
        """Whether several awaited calls were under way at once."""
        self._loop: Any = None

    def on_loop_turn(self) -> None:
        asyncio = sys.modules["asyncio"]
        if loop := asyncio.events._get_running_loop():
            self._loop = loop
            if not self.overlaps and len(tasks := asyncio.all_tasks(loop)) > 1:
                self.overlaps = sum(not _waits_for_tasks(each) for each in tasks) > 1

    def unfinished(self) -> list[Any]:
        return list(sys.modules["asyncio"].all_tasks(self._loop)) if self._loop else []

    def cancel_unfinished(self) -> None:
        """Ends what is left running, so that it does not run during a later trial."""
        for _ in range(_CANCELLING_TURNS):
            if not (tasks := self.unfinished()) or self._loop.is_closed():
                return
            for task in tasks:
                task.cancel()
            self._loop.run_until_complete(sys.modules["asyncio"].sleep(0))


def _waits_for_tasks(task: Any) -> bool:
    """Whether the task only waits for others, as one does in `gather` or at a lock."""
    if type(getattr(task, "_fut_waiter", None)).__name__ in ("Task", "_GatheringFuture"):
        return True
    coroutine = task.get_coro()
    while hasattr(getattr(coroutine, "cr_await", None), "cr_code"):
        coroutine = coroutine.cr_await
    code = getattr(coroutine, "cr_code", None)
    return bool(code and code.co_name != "sleep" and code.co_filename.endswith(_JOINING_FILES))
