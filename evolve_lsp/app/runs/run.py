"""One run, from opening its store to its last event."""

import asyncio
import os
import signal
import sqlite3
import traceback
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from evolve_lsp.app.runs import consent, history
from evolve_lsp.app.runs.models import choose_models
from evolve_lsp.app.runs.plan import Plan, signature_of
from evolve_lsp.app.runs.request import Start
from evolve_lsp.app.runs.search import evolve_target, open_search
from evolve_lsp.app.runs.steps import Steps
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.disks import is_out_of_room
from evolve_lsp.core.errors import INTERRUPTED, SHOWN, EvolveError, RunFailed, explained
from evolve_lsp.core.events import Emit, Event, Finished, Started, Warned, Working
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.records import RunRecord, State, StopReason
from evolve_lsp.store.damage import Unreadable
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.repository import RunRepository
from evolve_lsp.store.writer import RunIsAlive, RunWriter
from evolve_lsp.syntax import change_sets

Agree = Callable[[Plan], Awaitable[bool]]
"""Asks the user whether what `Plan.needs_consent` lists may run."""


def resumable(plan: Plan, start: Start) -> tuple[RunRecord | None, str | None]:
    """The run that would be resumed, or why not. Raises if the target's run is alive."""
    earlier = history.runs_of(RunRepository(plan.output_dir), plan.snapshot.root, plan.target)
    for record in earlier:
        if record.state is State.RUNNING:
            raise RunIsAlive(record.id)
    if start is Start.RESUME and not earlier:
        return None, "There is no run to resume, so this is a new one."
    if start is Start.FRESH or not earlier:
        return None, None
    fitting = (
        one
        for one in earlier
        if one.job == plan.job and history.fits(one, plan.snapshot, plan.target)
    )
    if match := next(fitting, None):
        return (match if start is Start.RESUME or match.is_unfinished else None), None
    last = earlier[0]
    if start is Start.USUAL and not (last.is_unfinished and last.iterations):
        return None, None
    changed = [name for name, value in vars(plan.job).items() if vars(last.job)[name] != value]
    text = "one of its files" if last.job.is_whole_command else "the target's text"
    what = f"its {' and '.join(changed)}" if changed else text
    what = "the kind of run" if "is_whole_command" in changed else what
    return None, f"Run {last.id} is not resumed, since {what} changed. This is a new run."


class Run:
    """One run. Making it shows it to other processes, so `execute` must follow."""

    def __init__(self, plan: Plan, start: Start) -> None:
        self.plan = plan
        self.failure: EvolveError | None = None
        self._specs, model_warnings = choose_models(plan)
        self.was_signalled = False
        self._is_stopping = False
        self._stage = "Starting"
        self._handlers_before: dict[int, Any] = {}
        repository = RunRepository(plan.output_dir)
        self.warnings = [*plan.warnings, *model_warnings]
        with repository.adding(), ExitStack() as on_failure:
            self._store = self._open(repository, start)
            on_failure.enter_context(self._store)  # Else a server would hold its lock for good.
            self._catch_up()
            models = list(map(str, self._specs))
            self._store.begin(plan.kept_settings, plan.settings.iterations, models)
            on_failure.pop_all()
        consent.remember(plan.snapshot.root, [signature_of(plan.kept_settings)])
        self.id = self._store.folder.path.name

    def _open(self, repository: RunRepository, start: Start) -> RunWriter:
        plan = self.plan
        earlier, why_not = resumable(plan, start)
        self.warnings += filter(None, [why_not])
        if earlier:
            try:
                return RunWriter(RunFolder(earlier.folder))
            except Unreadable as error:
                self.warnings.append(f"{error} This is a new run.")
        elif start is not Start.FRESH:
            damaged = repository.unreadable(plan.target)
            self.warnings += (f"{one} This is a new run." for one in damaged)
        path, root = repository.unused_path(plan.target), plan.snapshot.root
        return RunWriter.create(path, root, plan.scope, plan.job)

    def _catch_up(self) -> None:
        """Carries the candidates into the files as they are now, if those have changed."""
        old = self._store.scope()
        new = self.plan.with_files(list(old.sources)).scope

        def carry(changes: ChangeSet) -> tuple[ChangeSet, str]:
            rebased = partial(change_sets.rebased, old, changes)
            moved = ChangeSet({path: rebased(path, new.original(path)) for path in changes.files})
            return moved, change_sets.fingerprint(new, moved)

        if old.sources != new.sources:
            self._store.move_to(new, carry)

    def stop(self) -> None:
        """Ends the run at once. What it has done is kept, and it can be resumed."""
        self._is_stopping = True

    def stop_on_signals(self) -> None:
        """Stops on signals, in a process that does only this run. Call it in the event loop."""

        # The loop's own signal handlers would have to wait while the loop is busy.
        def on_signal(number: int, _frame: object) -> None:
            # A closing terminal may send SIGHUP twice.
            if self.was_signalled and number != signal.SIGHUP:
                os._exit(INTERRUPTED)  # The children still go, and the run can be resumed.
            self.was_signalled = True
            self.stop()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                self._handlers_before[number] = signal.signal(number, on_signal)

    async def execute(self, emit: Emit, agree: Agree | None = None) -> RunRecord:
        """Runs to the end. A failure is put in `failure`. Without `agree`, consent is implied."""

        def report(event: Event) -> None:
            event = masked(event)
            if isinstance(event, Working):
                self._stage = event.message
            with suppress(*SHOWN):  # A warning may be about a full disk.
                if isinstance(event, Warned) and not self._store.warn(event.message):
                    return
            emit(event)

        with self._store:
            record = self._store.record()
            emit(Started(record))
            work = asyncio.create_task(self._work(report, agree))
            try:
                await self._until_stopped(work)
            finally:
                work.cancel()
                await asyncio.wait([work])
                record = self._end(work, record)
        if not self.was_signalled:  # Ctrl+C must work as usual at a question that follows.
            for number, handler in self._handlers_before.items():
                signal.signal(number, handler)
        emit(Finished(record))
        return record

    async def _work(self, emit: Emit, agree: Agree | None) -> StopReason:
        for warning in self.warnings:
            emit(Warned(warning))
        if agree and self.plan.needs_consent():
            if not await agree(self.plan):
                emit(Warned(history.NOT_AGREED))
                return StopReason.USER
            self.plan.remember_consent()
        async with open_search(self.plan, self._specs, self._store, emit) as search:
            if self.plan.job.is_whole_command:
                return await Steps(search, self.plan, emit).run()
            return await evolve_target(search, self.plan, emit)

    async def _until_stopped(self, work: asyncio.Task[StopReason]) -> None:
        folder, noted = self._store.folder, None
        while not (work.done() or self._is_stopping or folder.stop_request.exists()):
            if self._stage != noted:
                folder.note_stage(noted := self._stage)
            await asyncio.wait([work], timeout=0.1)
        folder.note_stage(None)

    def _end(self, work: asyncio.Task[StopReason], started: RunRecord) -> RunRecord:
        if work.cancelled():
            reason = StopReason.USER
        elif error := work.exception():
            reason, self.failure = StopReason.ERROR, self._explain(error)
        else:
            reason = work.result()
        states = {StopReason.USER: State.STOPPED, StopReason.ERROR: State.FAILED}
        message = masked(str(self.failure)) if self.failure else None
        try:
            self._store.end(states.get(reason, State.FINISHED), reason, message)
            return self._store.record()
        except (OSError, sqlite3.Error, EvolveError) as error:
            self.failure = self.failure or self._explain(error)
            message = str(self.failure)
            return replace(started, state=State.FAILED, stop_reason=StopReason.ERROR, error=message)

    def _explain(self, error: BaseException) -> EvolveError:
        if isinstance(error, EvolveError):
            return error
        if isinstance(error, Exception) and is_out_of_room(error):
            return explained(error)
        if isinstance(error, OSError | sqlite3.OperationalError):
            return RunFailed(
                f"The run could not read or write its files: {error}. Check the free space and "
                "permissions of the output folder and TMPDIR, then resume it."
            )
        log = self._store.folder.path / "error.log"
        with suppress(OSError):
            log.write_text(masked("".join(traceback.format_exception(error))), errors="replace")
        return RunFailed(f"evolve-lsp has a bug ({error!r}). Please report it, with {log}.")
