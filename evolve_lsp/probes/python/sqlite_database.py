"""Finds the SQLite databases that are the tests' own, and reads and replaces their rows.

Those are the ones in memory or in this process's temporary folder. No other is touched.
"""

from __future__ import annotations

import gc
import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from ..values import fixtures
from .forks import each_in_fork

_MOST_ROWS, _MOST_FILES, _MOST_DATABASES = 20_000, 500, 6
_SURVEY_SECONDS = 5.0
_SEQUENCES = "sqlite_sequence"
_connect = sqlite3.connect
DatabaseRow = tuple[Any, ...]


class TableContents(NamedTuple):
    columns: list[str]
    key: list[int]
    """The positions of the primary key's columns."""
    rows: list[DatabaseRow]


class DatabaseContents(NamedTuple):
    schema: dict[str, tuple[str, str]]
    """The type and the SQL of each table, index, view and trigger."""
    tables: dict[str, TableContents]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class SqliteDatabase:
    def __init__(self, path: str, baseline: DatabaseContents) -> None:
        self.path = path
        """The database's file, which is empty for one in memory."""
        self.baseline = baseline
        """What the tests had put in it."""
        self.connections: list[sqlite3.Connection] = []
        self.start = baseline
        """What it held when the latest call began."""
        self._loaded: object = None
        self._was_written = False

    @property
    def _connection(self) -> sqlite3.Connection:
        if not self.connections:
            self.connections.append(_connect(self.path, timeout=0))
        return max(self.connections, key=lambda each: each.in_transaction)

    def query(self, sql: str) -> list[DatabaseRow]:
        return _query(self._connection, sql)

    def read(self) -> DatabaseContents:
        return _read(self._connection, self.baseline)

    def load(self, given: Mapping[str, Sequence[Mapping[str, object]]]) -> bool:
        """Gives these tables these rows, and all others the tests'. Returns if any is new."""
        tables = self.baseline.tables
        wanted = {name: table.rows for name, table in tables.items()}
        for name in given.keys() & tables.keys():
            wanted[name] = [tuple(map(row.get, tables[name].columns)) for row in given[name]]
        if not self.path and self._loaded == (wanted, self._changes()):
            return False
        now = self.read()
        stale = [n for n in tables if n not in now.tables or now.tables[n].rows != wanted[n]]
        if is_stale := bool(stale) or now.schema != self.baseline.schema:
            # Deleting rows may delete their children, which are among the given tables.
            self._write(now, {n: wanted[n] for n in tables if n in stale or n in given})
        self.start, self._loaded = self.read() if is_stale else now, (wanted, self._changes())
        return is_stale or self._was_written

    def _changes(self) -> int:
        return sum(each.total_changes for each in self.connections)

    def _write(self, now: DatabaseContents, rows: dict[str, list[DatabaseRow]]) -> None:
        """Replaces rows without firing triggers, and leaves an open transaction open."""
        schema, run = self.baseline.schema, sqlite3.Cursor(self._connection)
        syncing = self.query("PRAGMA synchronous")[0][0] if self.path else 0
        syncing *= not self._connection.in_transaction
        if syncing:
            run.execute("PRAGMA synchronous = OFF")
        run.execute("SAVEPOINT evolve_rows")
        try:
            run.execute("PRAGMA defer_foreign_keys = ON")
            kept = {n for n, each in now.schema.items() if each == schema.get(n)}
            kept -= {name for name in kept if schema[name][0] == "trigger"}
            for name in now.schema.keys() - kept - {_SEQUENCES}:
                run.execute(f"DROP {now.schema[name][0]} IF EXISTS {quoted(name)}")
            missing = [each for name, each in schema.items() if name not in kept]
            for sql in (sql for kind, sql in missing if kind != "trigger"):
                run.execute(sql)
            if _SEQUENCES in schema:  # It comes first, so that the other rows raise its counters.
                rows = {_SEQUENCES: self.baseline.tables[_SEQUENCES].rows, **rows}
            for name in rows:
                run.execute(f"DELETE FROM {quoted(name)}")
            for name, values in rows.items():
                columns = self.baseline.tables[name].columns
                names, marks = ", ".join(map(quoted, columns)), ", ".join("?" * len(columns))
                run.executemany(f"INSERT INTO {quoted(name)} ({names}) VALUES ({marks})", values)
            for sql in (sql for kind, sql in missing if kind == "trigger"):
                run.execute(sql)
        except Exception:
            run.execute("ROLLBACK TO evolve_rows")
            raise
        finally:
            run.execute("PRAGMA defer_foreign_keys = OFF")
            run.execute("RELEASE evolve_rows")
            if syncing:
                run.execute(f"PRAGMA synchronous = {syncing}")

    def changes(self) -> dict[str, list[object]]:
        """Lists what the call did, by the verb that words it. What is uncommitted is undone."""
        start, now = self.start, self.read()
        found: dict[str, list[object]] = {}
        written = []
        for name, table in now.tables.items():
            before = start.tables[name].rows if name in start.tables else []
            if name != _SEQUENCES and Counter(before) != Counter(table.rows):
                written.append(name)
                found.update(_row_changes(name, table, before))
        names = sorted(start.schema.keys() | now.schema.keys())
        found["changes the schema of"] = [
            name for name in names if start.schema.get(name) != now.schema.get(name)
        ]
        self._loaded, self._was_written = None, bool(written)
        if written and self._connection.in_transaction:
            self.query("ROLLBACK")
            kept = self.read().tables
            lost = (name for name in written if kept.get(name) != now.tables[name])
            found["leaves uncommitted its changes to"] = [*lost]
        return {verb: values for verb, values in found.items() if values}


def _row_changes(
    name: str, table: TableContents, before: list[DatabaseRow]
) -> dict[str, list[object]]:
    def key_of(row: DatabaseRow) -> DatabaseRow:
        return tuple(row[at] for at in table.key) or row

    def listed(rows: list[DatabaseRow]) -> list[object]:
        # A random key must not decide the order.
        rows.sort(key=lambda row: repr([v for at, v in enumerate(row) if at not in table.key]))
        return [dict(zip(table.columns, row)) for row in rows]

    old, new = Counter(before), Counter(table.rows)
    keys = set(map(key_of, table.rows)) if table.key else set()
    gone = [row for row in (old - new).elements() if key_of(row) not in keys]
    return {
        f"stores in the table {name}": listed([*(new - old).elements()]),
        f"deletes from the table {name}": listed(gone),
    }


def _query(connection: sqlite3.Connection, sql: str) -> list[DatabaseRow]:
    """Runs SQL without the project's factories of rows and texts."""
    factory, connection.text_factory = connection.text_factory, str
    try:
        return sqlite3.Cursor(connection).execute(sql).fetchall()
    finally:
        connection.text_factory = factory


def _read(connection: sqlite3.Connection, known: DatabaseContents | None) -> DatabaseContents:
    listed = _query(connection, "SELECT name, type, sql FROM sqlite_master WHERE sql NOT NULL")
    virtual = (f"{name}_" for name, _, sql in listed if sql.startswith("CREATE VIRTUAL"))
    internal = ("sqlite_stat", *virtual)
    schema = {name: (kind, sql) for name, kind, sql in listed if not name.startswith(internal)}
    tables = {}
    for name in (name for name, (kind, _) in schema.items() if kind == "table"):
        if known and known.schema.get(name) == schema[name]:
            columns, key, _ = known.tables[name]
        else:
            described = _query(connection, f"PRAGMA table_info({quoted(name)})")
            columns = [each[1] for each in described]
            key = [at for at, each in enumerate(described) if each[5]]
        # With a plus sign, a column has no declared type, and so no converter.
        plain = ", ".join(f"+{quoted(each)} AS c" for each in columns)
        limit = -1 if known else _MOST_ROWS + 1
        rows = _query(connection, f"SELECT {plain} FROM {quoted(name)} NOT INDEXED LIMIT {limit}")
        tables[name] = TableContents(columns, key, rows)
    return DatabaseContents(schema, tables)


def own_databases() -> list[SqliteDatabase]:
    """Asks each connection in a fork, which is ended if the connection leads outside the copy."""
    alive = set(map(id, _connections()))
    if len(alive) > 1:  # Earlier tests may have left theirs to the garbage collector.
        [survivors] = each_in_fork(_survivors, [None], _SURVEY_SECONDS)
        alive = survivors if isinstance(survivors, set) else alive
    connections = [each for each in _connections() if id(each) in alive] if alive else []
    sources: list[sqlite3.Connection | str] = [*connections, *_temporary_files()]
    found: dict[object, SqliteDatabase] = {}
    locked = set()
    for source, survey in zip(sources, each_in_fork(_survey, sources, _SURVEY_SECONDS)):
        if isinstance(survey, tuple):
            database = found.setdefault(survey[0] or id(source), SqliteDatabase(*survey))
            if not isinstance(source, str):
                database.connections.append(source)
                # The tests' process holds that file's lock, which no fork can take over.
                locked.update([database.path] * bool(database.path and source.in_transaction))
    return [each for each in found.values() if each.path not in locked][:_MOST_DATABASES]


def _connections() -> list[sqlite3.Connection]:
    objects = gc.get_objects()
    if sys.version_info < (3, 10):  # There, the collector does not track connections.
        objects += gc.get_referents(*objects)
    found = (each for each in objects if issubclass(type(each), sqlite3.Connection))
    return list({id(each): each for each in found}.values())


def _survivors(_: None) -> set[int]:
    gc.collect()
    return set(map(id, _connections()))


def _temporary_files() -> list[str]:
    walked = os.walk(os.environ["TMPDIR"])
    paths = (os.path.join(folder, name) for folder, _, names in walked for name in sorted(names))
    found = filter(fixtures.is_database, islice(paths, _MOST_FILES))
    return [each for each in found if _is_own(each) and fixtures.given_folder() not in each]


def _is_own(path: str) -> bool:
    folder = os.path.realpath(os.environ["TMPDIR"]) + os.sep
    return not path or os.path.realpath(path).startswith(folder)


def _survey(source: sqlite3.Connection | str) -> tuple[str, DatabaseContents] | None:
    with suppress(sqlite3.Error):
        connection = _connect(source, timeout=0) if isinstance(source, str) else source
        paths = [each[2] or "" for each in _query(connection, "PRAGMA database_list")]
        if all(map(_is_own, paths)):
            contents = _read(connection, None)
            if sum(len(each.rows) for each in contents.tables.values()) <= _MOST_ROWS:
                return paths[0] and os.path.realpath(paths[0]), contents
    return None
