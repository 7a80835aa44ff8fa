"""Writes a run's database, and the plain files that mirror it. One process at a time."""

import json
import os
import shutil
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import wraps
from pathlib import Path, PurePosixPath
from typing import Concatenate, ParamSpec, TypeVar

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.costs import Charge
from evolve_lsp.core.errors import BadInput, Conflict, NoRoom, Reason
from evolve_lsp.core.iterations import Iteration, Lesson, Reply
from evolve_lsp.core.measurements import Baseline
from evolve_lsp.core.privacy import gate
from evolve_lsp.core.profiles import Profile
from evolve_lsp.core.records import Best, Decision, Job, State, Step, StopReason, SuiteState
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, encode
from evolve_lsp.core.trials import Pair
from evolve_lsp.store import connections, schema
from evolve_lsp.store.damage import naming_obstacles
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.reader import RunReader
from evolve_lsp.store.reserve import Reserve

_EXPORT_FORMAT = 1
_PUT_FILE = "INSERT OR REPLACE INTO files VALUES (?, ?, ?)"

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class RunIsAlive(BadInput):
    def __init__(self, run: str) -> None:
        super().__init__(
            f"Run {run} is still working on this target. Watch it with `evolve-lsp status {run}`, "
            f"or end it with `evolve-lsp stop {run}`."
        )


def _change(
    method: Callable[Concatenate["RunWriter", _Arguments], _Result],
) -> Callable[Concatenate["RunWriter", _Arguments], _Result]:
    """Retries a write on a full disk, in the reserved space. The write must be safe to repeat."""

    @wraps(method)
    def change(
        self: "RunWriter", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        while True:
            try:
                with naming_obstacles(self.folder.database):
                    return method(self, *args, **kwargs)
            except NoRoom:
                if not self._reserve.release():
                    raise

    return change


class RunWriter(RunReader):
    _connect = staticmethod(connections.for_writing)

    def __init__(self, folder: RunFolder) -> None:
        lock = folder.lock()
        if lock is None:
            raise RunIsAlive(folder.path.name)
        self._lock = lock
        self._reserve = Reserve(folder.reserve)
        with ExitStack() as on_failure:
            on_failure.callback(os.close, lock)
            with RunReader(folder) as reader:  # Before an upgrade changes anything.
                reader.verify()
            super().__init__(folder)
            on_failure.pop_all()
        self._scope = super().scope()

    def scope(self) -> Scope:
        return self._scope

    def _upgrade(self) -> None:
        schema.upgrade(self._db)

    @classmethod
    def create(cls, path: Path, root: Path, scope: Scope, job: Job) -> "RunWriter":
        # The run is built under another name, so that nobody finds it without its tables.
        staging = RunFolder(path.with_name(f".{path.name}"))
        facts = {
            "root": os.path.relpath(root, path) if path.is_relative_to(root) else str(root),
            "job": job,
            **_facts_of(scope),
            **_beginning({}, 0),
        }
        with naming_obstacles(path.parent):
            staging.database.parent.mkdir(parents=True, exist_ok=True)
            staging.database.unlink(missing_ok=True)
            with closing(sqlite3.connect(staging.database)) as db, db:
                schema.create(db)
                db.executemany(schema.PUT_FACT, _rows(facts))
                db.executemany(_PUT_FILE, _file_rows(0, scope.unchanged))
            staging.path.rename(path)
        return cls(RunFolder(path))

    def close(self) -> None:
        with suppress(OSError):
            self._reserve.release()
        connections.settle_log(self._db)
        super().close()
        os.close(self._lock)

    def make_room(self) -> None:
        """Raises `NoRoom` unless the replies that are asked for next could be stored."""
        with naming_obstacles(self.folder.database):
            self._reserve.take()

    @_change
    def _set(self, /, **facts: object) -> None:
        with self._db:
            self._db.executemany(schema.PUT_FACT, _rows(facts))

    def begin(self, settings: Mapping[str, object], iterations: int, models: Sequence[str]) -> None:
        self.make_room()
        with naming_obstacles(self.folder.database):
            self.folder.stop_request.unlink(missing_ok=True)
            connections.start_log(self._db)
        self._mend_mirror()
        self._set(**_beginning(settings, iterations), models=models)

    def note_secrets(self) -> None:
        """Stores the secrets in the run's own source and commands, which it cannot mask.

        A later reader masks them, though its environment may no longer say that they are secret.
        """
        given = schema.to_json([self._fact(name) for name in ("job", "settings", "models")])
        texts = [given, *(decode(source.text) for source in self._scope.sources.values())]
        found = [secret for text in texts for secret in gate.found_in(text)]
        self._set(secrets=sorted({*found, *(self._fact("secrets") or ())}))

    def end(self, state: State, reason: StopReason, error: str | None = None) -> None:
        try:
            self._export()  # First, since nothing goes on with a run that has finished.
        finally:
            self._set(state=state, stop_reason=reason, error=gate.masked(error))
            self.folder.stop_request.unlink(missing_ok=True)

    def decide(self, decision: Decision | None, applied: int | None) -> None:
        # We hold the lock, so a run that is stored as running has lost its process.
        state = self._fact("state")
        state = State.INTERRUPTED if state == State.RUNNING else state
        self._set(decision=decision, applied=applied, state=state)

    def warn(self, message: str) -> bool:
        """Stores a warning, and returns whether it is new."""
        message = gate.masked(message)
        if is_new := message not in (warnings := self._fact("warnings")):
            self._set(warnings=[*warnings, message])
        return is_new

    @_change
    def _insert(self, table: str, row: Mapping[str, object]) -> int:
        with self._db:
            cursor = self._db.execute(*schema.insertion(table, row))
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def _put(self, iteration: Iteration) -> None:
        summary, note = gate.masked((iteration.summary, iteration.note))
        row = schema.iteration_row(replace(iteration, summary=summary, note=note))
        self._db.execute(*schema.insertion("iterations", row))

    def add_reply(self, reply: Reply) -> int:
        return self._insert("replies", schema.reply_row(reply))

    def add_lesson(self, lesson: Lesson) -> None:
        self._insert("lessons", vars(lesson) | {"lines": schema.to_json(gate.masked(lesson.lines))})

    @_change
    def add_iteration(self, iteration: Iteration, changes: ChangeSet | None, reply_id: int) -> None:
        number = iteration.number
        with self._db:
            self._put(iteration)
            self._db.execute("UPDATE replies SET iteration = ? WHERE id = ?", (number, reply_id))
            if changes:
                self._db.executemany(_PUT_FILE, _file_rows(number, changes))
        if changes:
            self._mirror_candidate(number, changes)
        else:
            query = "SELECT text FROM replies WHERE id = ?"
            [reply] = self._db.execute(query, (reply_id,)).fetchone()
            self.folder.write(self.folder.candidate(number, ".reply.txt"), reply)

    @_change
    def update_iteration(self, iteration: Iteration) -> None:
        with self._db:
            self._put(iteration)

    def open_charge(self, charge: Charge) -> int:
        return self._insert("charges", vars(charge))

    @_change
    def settle_charge(self, charge_id: int, charge: Charge | None) -> None:
        """Replaces an estimate by the bill. None means that the request was not billed."""
        if charge:
            self._insert("charges", vars(charge) | {"id": charge_id})
        else:
            with self._db:
                self._db.execute("DELETE FROM charges WHERE id = ?", (charge_id,))

    def add_pair(self, subject: str, pair: Pair) -> None:
        original, candidate = gate.masked((pair.original, pair.candidate))
        pair = replace(pair, original=original, candidate=candidate)
        self._insert("pairs", schema.pair_row(pair) | {"subject": subject})

    def set_suite(self, state: SuiteState) -> None:
        self._set(suite=gate.masked(state))

    @_change
    def widen(self, sources: Mapping[str, Source]) -> None:
        """Adds to the scope those of the files that it lacks."""
        new = {path: one for path, one in sources.items() if path not in self._scope.sources}
        scope = replace(self._scope, sources={**self._scope.sources, **new})
        if new:
            with self._db:
                self._db.executemany(_PUT_FILE, _file_rows(0, scope.unchanged))
                self._db.executemany(schema.PUT_FACT, _rows(_facts_of(scope)))
        self._scope = scope

    def add_target(self, target: Target) -> None:
        targets = tuple(dict.fromkeys([*self._scope.targets, target]))
        self._set(targets=targets)
        self._scope = replace(self._scope, targets=targets)

    def set_profile(self, profile: Profile | None) -> None:
        if profile:
            self._set(profile=gate.masked(profile))

    def set_step(self, step: Step) -> None:
        self._set(steps=[*self.steps()[: step.number - 1], step])

    def set_baseline(self, baseline: Baseline) -> None:
        self._set(baseline=baseline)

    def set_best(self, best: Best | None) -> None:
        file = self.folder.best(self._scope.target)
        if best:
            self._mirror(file, self.changes(best.iteration))
        self._set(best=best)
        if not best:
            file.unlink(missing_ok=True)
            shutil.rmtree(self.folder.beside(file, ""), ignore_errors=True)

    def set_unconfirmed(self, leader: Best | None) -> None:
        self._set(unconfirmed=leader)

    def move_to(self, scope: Scope, carry: Callable[[ChangeSet], tuple[ChangeSet, str]]) -> None:
        """Carries every candidate into newer versions of the files.

        `carry` gives the new change set and its fingerprint, or raises `Conflict`.
        """
        with naming_obstacles(self.folder.database), self._db:
            for iteration in (one for one in self.iterations() if one.fingerprint):
                try:
                    changes, fingerprint = carry(self.changes(iteration.number))
                    moved = replace(iteration, fingerprint=fingerprint)
                    self._db.executemany(_PUT_FILE, _file_rows(iteration.number, changes))
                except Conflict as conflict:
                    note = str(conflict)
                    moved = replace(iteration, score=None, reason=Reason.INVALID, note=note)
                self._put(moved)
            self._db.executemany(_PUT_FILE, _file_rows(0, scope.unchanged))
            facts = {**_facts_of(scope), "best": None, "unconfirmed": None}
            self._db.executemany(schema.PUT_FACT, _rows(facts))
        self._scope = scope
        self.set_best(None)
        for iteration in (one for one in self.iterations() if one.fingerprint):
            self._mirror_candidate(iteration.number, self.changes(iteration.number))

    def _mend_mirror(self) -> None:
        """Rewrites the plain files, which a kill may have left behind the database."""
        self.folder.drop_partial_files()
        self.set_best(self.best())
        for last in self.iterations()[-1:]:
            if last.fingerprint:
                self._mirror_candidate(last.number, self.changes(last.number))

    def _mirror_candidate(self, number: int, changes: ChangeSet) -> None:
        suffix = PurePosixPath(self._scope.target.path).suffix
        self._mirror(self.folder.candidate(number, suffix), changes)

    @_change
    def _mirror(self, first: Path, changes: ChangeSet) -> None:
        for index, file in enumerate(self._scope.files(changes)):
            if index and not file.is_changed:
                self.folder.beside(first, file.path).unlink(missing_ok=True)
                continue
            text = file.modified
            with suppress(UnicodeError):  # Such a candidate is discarded, and kept as UTF-8.
                text = file.original.on_disk(text)
            self.folder.write(self.folder.beside(first, file.path) if index else first, text)

    @_change
    def _export(self) -> None:
        record, suffix = self.record(), PurePosixPath(self._scope.target.path).suffix
        programs, islands = [], defaultdict[int, list[int]](list)
        for one in record.iterations:
            file = one.fingerprint and f"candidates/iteration_{one.number}{suffix}"
            programs.append(schema.iteration_row(one) | {"file": file})
            del programs[-1]["sketch"]
            islands[one.island] += [one.number] * one.kept
        export = {
            "format": _EXPORT_FORMAT,
            "run": record.id,
            "programs": programs,
            "islands": [islands[island] for island in range(max(islands, default=-1) + 1)],
            "best": record.best and record.best.iteration,
        }
        self.folder.write(self.folder.export, json.dumps(export, indent=1).encode())


def _beginning(settings: Mapping[str, object], iterations: int) -> dict[str, object]:
    return {
        "settings": settings,
        "planned_iterations": iterations,
        "started_at": time.time(),
        "state": State.RUNNING,
        "stop_reason": None,
        "error": None,
        "decision": None,
        "applied": None,
        "warnings": [],
    }


def _facts_of(scope: Scope) -> dict[str, object]:
    codecs = {path: source.codec for path, source in scope.sources.items()}
    return {"targets": scope.targets, "codecs": codecs}


def _file_rows(number: int, changes: ChangeSet) -> list[tuple[int, bytes, bytes]]:
    return [(number, encode(path), zlib.compress(text)) for path, text in changes.files.items()]


def _rows(facts: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name, schema.to_json(value)) for name, value in facts.items()]
