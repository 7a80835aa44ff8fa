"""Hands a run to a process of its own, which either dies with its parent or outlives it.

A run parses, imports and collects garbage for tenths of a second at a time, which in a server's
own process would hold up every keystroke. Its memory is also returned in full when it ends.

The worker's stdin is a socket for pickled messages. The worker may answer either of the first two
with an `EvolveError`.

    parent                          worker
    RunRequest                 ->
                               <-   the commands that need consent
    OPEN                       ->
                               <-   the run's folder, then its events and any _ConsentQuestion
    True or False, STOP        ->
    DETACH                     ->
                               <-   DetachedRun
"""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import IO, Self, TypeVar

from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.request import RunRequest
from evolve_lsp.app.runs.run import Run
from evolve_lsp.core.errors import SHOWN, EvolveError, RunFailed, picklable
from evolve_lsp.core.events import BaselineMeasured, Emit, Event, Finished, Started
from evolve_lsp.core.records import RunRecord, State, StopReason
from evolve_lsp.core.text import decode, one_line, tail
from evolve_lsp.store.repository import RunRepository

Commands = tuple[str, ...]
"""The commands that `Plan.needs_consent` lists."""
Answer = TypeVar("Answer")

# -P keeps the user's folder off the import path, where a random.py would replace the real one.
_PYTHON = (sys.executable, "-P", "-c")
_WORKER = (*_PYTHON, f"from {__name__} import work; work()")
# An orphan leaves no zombie, and is spared when the caller's descendants are ended.
_FORK = f"import os\nif not os.fork():\n from {__name__} import work\n work(outlives_parent=True)"
_ORPHAN_WORKER = (*_PYTHON, _FORK)
_SIZE_BYTES = 8


@dataclass(frozen=True)
class DetachedRun:
    record: RunRecord
    failure: EvolveError | None
    """The error that has already ended the run."""


@dataclass(frozen=True)
class _ConsentQuestion:
    commands: Commands


class _Instruction(Enum):
    OPEN = auto()
    STOP = auto()
    DETACH = auto()


class _WorkerGone(RunFailed):
    """The worker ended before it answered."""

    def __init__(self) -> None:
        super().__init__(
            "The run's process ended as it started, and the server's log may say why. "
            "Start the run again."
        )


@dataclass(frozen=True)
class _PickleSocket:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    @property
    def is_open(self) -> bool:
        return not self.writer.is_closing()

    def send(self, message: object) -> None:
        if self.is_open:
            data = pickle.dumps(message)
            self.writer.write(len(data).to_bytes(_SIZE_BYTES) + data)

    async def receive(self) -> object:
        """The next message, or None once the other side is gone."""
        try:
            size = int.from_bytes(await self.reader.readexactly(_SIZE_BYTES))
            return pickle.loads(await self.reader.readexactly(size))
        except (asyncio.IncompleteReadError, ConnectionError):
            return None

    async def ask(self, message: object, expected: type[Answer]) -> Answer:
        self.send(message)
        answer = await self.receive()
        if not isinstance(answer, expected):
            raise answer if isinstance(answer, EvolveError) else _WorkerGone()
        return answer

    def close(self) -> None:
        self.writer.close()


class RunProcess:
    """The parent's side of a run that has been opened. `follow` or `release` must come next."""

    def __init__(self, worker: _PickleSocket, cleanup: AsyncExitStack, folder: Path) -> None:
        self.id = folder.name
        self.output_dir = folder.parent
        self._worker = worker
        self._cleanup = cleanup

    @classmethod
    async def open(
        cls,
        request: RunRequest,
        check_commands: Callable[[Commands], None] = lambda _: None,
        *,
        outlives_parent: bool = False,
        stderr: IO[bytes] | None = None,
    ) -> Self:
        """Starts a worker and opens the run in it. `check_commands` may refuse it by raising."""
        async with AsyncExitStack() as cleanup:
            ours, theirs = socket.socketpair()
            with theirs:
                worker = _PickleSocket(*await asyncio.open_connection(sock=ours))
                cleanup.callback(worker.close)
                child = await asyncio.create_subprocess_exec(
                    *(_ORPHAN_WORKER if outlives_parent else _WORKER),
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=stderr,
                    start_new_session=True,  # A terminal's signals are the parent's to handle.
                )
            if outlives_parent:
                await child.wait()
            else:
                cleanup.push_async_callback(_kill, child)
            check_commands(await worker.ask(request, tuple))
            folder = await worker.ask(_Instruction.OPEN, Path)
            return cls(worker, cleanup.pop_all(), folder)

    def stop(self) -> None:
        """Ends the run at once. What it has done is kept, and it can be resumed."""
        self._worker.send(_Instruction.STOP)

    async def follow(self, emit: Emit, agree: Callable[[Commands], Awaitable[bool]]) -> None:
        """Passes on the run's events. The last is `Finished`, also if the process is killed."""

        async def answer(question: _ConsentQuestion) -> None:
            self._worker.send(await agree(question.commands))

        started = None
        async with self._cleanup as cleanup:
            while (message := await self._worker.receive()) and not isinstance(message, Finished):
                if isinstance(message, _ConsentQuestion):
                    cleanup.callback(asyncio.create_task(answer(message)).cancel)
                elif isinstance(message, Event):
                    started = message.record if isinstance(message, Started) else started
                    emit(message)
        if isinstance(message, Finished):
            emit(message)
        elif record := self._record_after_kill(started):
            emit(Finished(record))

    def _record_after_kill(self, started: RunRecord | None) -> RunRecord | None:
        record = started
        with suppress(*SHOWN):
            record = RunRepository(self.output_dir).get(self.id)
        if record is None or record.state not in (State.RUNNING, State.INTERRUPTED):
            return record
        error = "The run's process was killed, perhaps for want of memory. Resume the run."
        return replace(record, state=State.FAILED, stop_reason=StopReason.ERROR, error=error)

    async def release(self, patience: float) -> DetachedRun:
        """Lets the run go on alone, once it has a baseline or `patience` seconds have passed."""
        send, loop = self._worker.send, asyncio.get_running_loop()
        async with self._cleanup as cleanup:
            cleanup.callback(loop.call_later(patience, send, _Instruction.DETACH).cancel)
            while message := await self._worker.receive():
                if isinstance(message, DetachedRun):
                    return message
                if isinstance(message, BaselineMeasured | Finished):
                    send(_Instruction.DETACH)
        raise _WorkerGone


async def detach(request: RunRequest, patience: float = 5) -> DetachedRun:
    """Starts a run that outlives the caller and its terminal. If this is cancelled, the run stops.

    It waits up to `patience` seconds for the baseline, so that the caller hears of failing tests.
    """
    with tempfile.TemporaryFile() as log:
        try:
            process = await RunProcess.open(request, outlives_parent=True, stderr=log)
            return await process.release(patience)
        except _WorkerGone:
            log.seek(0)
            why = one_line(tail(decode(log.read()), 1), 200) or "it was killed"
    raise RunFailed(f"The run's process ended as it started: {why}. Start the run again.")


async def _kill(child: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    await child.wait()


def work(*, outlives_parent: bool = False) -> None:
    """The worker's main function."""
    connection = socket.socket(fileno=os.dup(0))
    _point_at_null(0)
    asyncio.run(_work(connection, outlives_parent))


async def _work(connection: socket.socket, outlives_parent: bool) -> None:
    parent = _PickleSocket(*await asyncio.open_connection(sock=connection))
    if not (run := await _open_run(parent)):
        return
    answers: asyncio.Queue[bool] = asyncio.Queue()

    async def agree(plan: Plan) -> bool:
        parent.send(_ConsentQuestion(plan.needs_consent()))
        return await answers.get()

    async def listen() -> None:
        is_detached = False
        while (message := await parent.receive()) is not None:
            if isinstance(message, bool):
                answers.put_nowait(message)
            elif message is _Instruction.STOP:
                run.stop()
            elif message is _Instruction.DETACH:
                parent.send(_summary(run, execution))
                is_detached |= parent.is_open  # The write closes the socket if the parent has left.
        if not outlives_parent:
            os._exit(0)  # The run's children end with this process, and it can be resumed.
        parent.close()
        _point_at_null(2)
        if not is_detached:
            run.stop()  # The caller gave up, so nobody knows that this run would spend money.

    run.stop_on_signals()
    execution = asyncio.create_task(run.execute(parent.send, None if outlives_parent else agree))
    await asyncio.gather(execution, listen())


async def _open_run(parent: _PickleSocket) -> Run | None:
    """Opens the requested run. Returns None if that fails, or if the parent leaves first."""
    if not isinstance(request := await parent.receive(), RunRequest):
        return None
    try:
        plan = request.plan()
        parent.send(plan.needs_consent())
        if await parent.receive() is not _Instruction.OPEN:
            return None
        run = Run(plan, request.start)
    except SHOWN as error:
        parent.send(picklable(error))
        await parent.receive()  # The parent hangs up once it has read the error.
        return None
    parent.send(plan.output_dir / run.id)
    return run


def _summary(run: Run, execution: asyncio.Task[RunRecord]) -> DetachedRun:
    runs = RunRepository(run.plan.output_dir)
    record = execution.result() if execution.done() else runs.get(run.id)
    warnings = tuple(dict.fromkeys([*run.warnings, *record.warnings]))
    return DetachedRun(replace(record, warnings=warnings), run.failure and picklable(run.failure))


def _point_at_null(descriptor: int) -> None:
    with Path(os.devnull).open("r+") as null:
        os.dup2(null.fileno(), descriptor)
