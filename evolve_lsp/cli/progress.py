"""Shows what a command is working on, and for how long it has been."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

Advance = Callable[[str, str, int, int], None]
"""Takes the stage, the counts to show before it, the steps done and the steps in all."""

_FIRST_SECONDS, _AGAIN_SECONDS = 10.0, 30.0


class _Stage:
    def __init__(self) -> None:
        self.name, self._since = "Starting", time.monotonic()

    def enter(self, name: str) -> bool:
        """Returns whether the stage is a new one."""
        if is_new := bool(name) and name != self.name:
            self.name, self._since = name, time.monotonic()
        return is_new

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._since

    def __str__(self) -> str:
        return f"{self.name} ({self.seconds:.0f} s)"


@contextmanager
def bar(console: Console) -> Iterator[Advance]:
    """A progress bar below the output of a terminal."""
    stage, text = _Stage(), TextColumn("{task.description}{task.fields[stage]}", markup=False)
    columns = (SpinnerColumn(), BarColumn(20), TimeElapsedColumn(), text)
    # The bar is seldom redrawn, so that it takes no time from the measurements.
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as shown:
        console.show_cursor()  # A kill would leave the cursor hidden.
        task = shown.add_task("", total=None, stage=stage)

        def advance(name: str, counts: str, done: int, total: int) -> None:
            stage.enter(name)
            shown.update(task, description=counts, completed=done, total=total + 1)

        yield advance


@contextmanager
def lines(say: Callable[[str], None]) -> Iterator[Advance]:
    """For a log or a pipe: a line when a stage has lasted a while, and now and then after that."""
    stage, has_ended, due = _Stage(), threading.Event(), _FIRST_SECONDS

    def advance(name: str, _counts: str, _done: int, _total: int) -> None:
        nonlocal due
        if stage.enter(name):
            due = _FIRST_SECONDS

    def watch() -> None:
        nonlocal due
        while not has_ended.wait(_FIRST_SECONDS / 10):
            if stage.seconds >= due:
                due += _AGAIN_SECONDS
                say(str(stage))

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield advance
    finally:
        has_ended.set()
        watcher.join()
