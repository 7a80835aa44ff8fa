"""Reads a run's database. Any number of processes may, at any time."""

import codecs
import json
import sqlite3
import zlib
from contextlib import AbstractContextManager, ExitStack, closing
from typing import Any, Self

from msgspec import convert

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.costs import Charge, Cost
from evolve_lsp.core.iterations import Iteration, Lesson, Reply
from evolve_lsp.core.measurements import Baseline
from evolve_lsp.core.privacy import gate
from evolve_lsp.core.profiles import Profile
from evolve_lsp.core.records import Best, RunRecord, State, Step, SuiteState
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import decode
from evolve_lsp.core.trials import Pair
from evolve_lsp.store import connections, damage, schema
from evolve_lsp.store.folder import RunFolder


class RunReader:
    _connect = staticmethod(connections.for_reading)

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        with self._naming_damage(), ExitStack() as on_failure:
            damage.check_files(folder.database)
            self._db = self._connect(folder.database)
            on_failure.callback(lambda: self._db.close())
            found = schema.format_of(self._db)
            if found > schema.FORMAT:
                raise damage.Unreadable(
                    f"{folder.database} has store format {found}, and this version reads up to "
                    f"{schema.FORMAT}. Upgrade evolve-lsp to open it."
                )
            if found < schema.OLDEST_FORMAT:
                raise ValueError("it has no known format")
            if found < schema.FORMAT:
                self._upgrade()
            on_failure.pop_all()

    def _upgrade(self) -> None:
        """Upgrades a copy in memory, since an earlier version may still be writing the file."""
        with closing(self._db) as stored:
            self._db = sqlite3.connect(":memory:")
            self._db.row_factory = sqlite3.Row
            stored.backup(self._db)
        schema.upgrade(self._db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def _naming_damage(self) -> AbstractContextManager[None]:
        return damage.naming_damage(self.folder.database)

    def record(self) -> RunRecord:
        # The lock is tried first, since a writer that ends meanwhile has stored its last state.
        has_writer = self.folder.has_writer()
        with self._naming_damage(), self._db:
            self._db.execute("BEGIN")
            rows = self._db.execute("SELECT name, json FROM facts")
            facts = {name: json.loads(text) for name, text in rows}
            gate.learn(map(str, facts.get("secrets", ())))
            is_running = facts["state"] == State.RUNNING
            if is_running and not has_writer and not self.folder.has_writer():
                facts["state"] = State.INTERRUPTED
            facts |= {
                "id": self.folder.path.name,
                "folder": self.folder.path,
                # Relative if the run lies in its workspace, so that a moved project keeps its runs.
                "root": (self.folder.path / facts["root"]).resolve(),
                "targets": schema.targets_from(facts["targets"]),
                "files": schema.paths_from(facts["codecs"]),
                "iterations": self.iterations(),
                "cost": self.cost(),
                "charges": self.charges(),
                "lessons": self.lessons(),
            }
            record = convert({"baseline": None, "best": None} | facts, RunRecord)
            if not has_writer:  # A writer checked it on opening, and editors ask at every key.
                self._check(record)
            return record

    def _check(self, record: RunRecord) -> None:
        damage.check_record(record)
        sources = self.scope().sources
        for source in sources.values():
            codecs.lookup(source.codec)
        if {decode(path) for (path,) in self._db.execute("SELECT path FROM files")} - {*sources}:
            raise ValueError("a candidate changes a file outside the run's scope")
        kept = {number for (number,) in self._db.execute("SELECT iteration FROM files")}
        if not kept >= {one.number for one in record.iterations if one.fingerprint}:
            raise ValueError("a candidate is missing")
        if not kept >= {reply.move.parent for reply in self.waiting_replies().values()}:
            raise ValueError("a reply's parent is missing")

    def verify(self) -> None:
        """Reads the whole store, so that a writer never adds to a damaged one."""
        with self._naming_damage():
            if (finding := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise ValueError(finding.splitlines()[-1])
            self._check(self.record())
            for (text,) in self._db.execute("SELECT text FROM files"):
                zlib.decompress(text)
            for row in self._db.execute("SELECT * FROM pairs"):
                schema.pair_from(row)

    def _fact(self, name: str) -> Any:
        row = self._db.execute("SELECT json FROM facts WHERE name = ?", (name,)).fetchone()
        return row and json.loads(row[0])

    def scope(self) -> Scope:
        with self._naming_damage():
            targets, codec_of = schema.targets_from(self._fact("targets")), self._fact("codecs")
            texts = self.changes(0).files
            paths = dict.fromkeys([*(one.path for one in targets), *schema.paths_from(codec_of)])
            return Scope(targets, {path: Source(texts[path], codec_of[path]) for path in paths})

    def changes(self, iteration: int) -> ChangeSet:
        with self._naming_damage():
            query = "SELECT path, text FROM files WHERE iteration = ?"
            if not (rows := self._db.execute(query, (iteration,)).fetchall()):
                raise ValueError("a candidate is missing")
            return ChangeSet({decode(path): zlib.decompress(text) for path, text in rows})

    def iterations(self) -> list[Iteration]:
        rows = self._db.execute("SELECT * FROM iterations ORDER BY number")
        return [schema.iteration_from(row) for row in rows]

    def waiting_replies(self) -> dict[int, Reply]:
        rows = self._db.execute("SELECT * FROM replies WHERE iteration IS NULL")
        return {row["id"]: schema.reply_from(row) for row in rows}

    def charges(self) -> list[Charge]:
        rows = self._db.execute("SELECT model, purpose, usd, is_settled FROM charges ORDER BY id")
        return [convert({**row, "is_settled": bool(row["is_settled"])}, Charge) for row in rows]

    def lessons(self) -> list[Lesson]:
        rows = self._db.execute("SELECT topic, after, lines FROM lessons ORDER BY id")
        return [convert({**row, "lines": json.loads(row["lines"])}, Lesson) for row in rows]

    def pairs(self, subject: str) -> list[Pair]:
        rows = self._db.execute("SELECT * FROM pairs WHERE subject = ? ORDER BY rowid", (subject,))
        return [schema.pair_from(row) for row in rows]

    def suite(self) -> SuiteState | None:
        return convert(self._fact("suite"), SuiteState | None)

    def cost(self) -> Cost:
        query = "SELECT total(usd), count(*) = count(usd) FROM charges WHERE is_settled"
        usd, complete = self._db.execute(query).fetchone()
        return Cost(usd, bool(complete))

    def baseline(self) -> Baseline | None:
        return convert(self._fact("baseline"), Baseline | None)

    def profile(self) -> Profile | None:
        return convert(self._fact("profile"), Profile | None)

    def steps(self) -> list[Step]:
        return convert(self._fact("steps") or [], list[Step])

    def last_reply(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM replies").fetchone()[0])

    def best(self) -> Best | None:
        return convert(self._fact("best"), Best | None)

    def unconfirmed(self) -> Best | None:
        return convert(self._fact("unconfirmed"), Best | None)
