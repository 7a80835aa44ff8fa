"""Starts each call from its case's rows, and watches what it does with the tests' own databases."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ..protocol.worker import ColumnDescription, JobReport, TableDescription
from ..values.names import NameResolver
from . import orms
from .orm_activity import OrmActivity
from .sqlite_database import SqliteDatabase, quoted

_MOST_READ, _MOST_GIVEN_ROWS, _MOST_CELLS = 200, 1_000, 3
_BOOKKEEPING = ("BEGIN", "COMMIT", "END", "ROLLBACK", "SAVEPOINT", "RELEASE", "--")
_LITERAL = r"'(?:[^']|'')*'|(?<![\w.])-?\d+(?:\.\d+)?"
_CONDITION = re.compile(
    rf"(\w+)[\"`\])]*\s*(?:[<>=!]+|(?:NOT\s+)?(?:IN|LIKE|GLOB|BETWEEN)|IS(?:\s+NOT)?)\s*\(?\s*"
    rf"((?:{_LITERAL})(?:\s*(?:,|AND)\s*(?:{_LITERAL})){{0,8}})",
    re.IGNORECASE,
)
_BY_CHANCE = re.compile(r"'now'|current_(time|date)|random(blob)?\(|unixepoch\(\)", re.IGNORECASE)


class Databases:
    def __init__(self, own: list[SqliteDatabase], names: NameResolver, live: list[object]) -> None:
        self.own = own
        self._live = live
        self._orms = OrmActivity(names, live)
        self._statements: list[str] = []
        self._given: Mapping[str, Sequence[Mapping[str, object]]] = {}
        self._connect = sqlite3.connect

    def holds(self, connection: object) -> bool:
        return any(connection is each for database in self.own for each in database.connections)

    def load(self, given: Mapping[str, Sequence[Mapping[str, object]]]) -> None:
        is_new = [database.load(given) for database in self.own]
        self._given, self._statements = given, []
        self._orms.reset(has_new_rows=any(is_new))

    def __enter__(self) -> None:
        self._trace(self._statements.append)
        self._connect = sqlite3.connect
        for module in (sqlite3, sqlite3.dbapi2) if any(each.path for each in self.own) else ():
            vars(module)["connect"] = partial(self._traced_connection, self._connect)
        self._orms.start()

    def __exit__(self, *_: object) -> None:
        self._orms.stop()
        for module in (sqlite3, sqlite3.dbapi2):
            vars(module)["connect"] = self._connect
        self._trace(None)

    def _trace(self, callback: Any) -> None:
        for connection in (each for database in self.own for each in database.connections):
            with suppress(sqlite3.Error):  # The call may have closed it.
                connection.set_trace_callback(callback)

    def _traced_connection(self, connect: Any, *args: object, **kwargs: object) -> object:
        connection = connect(*args, **kwargs)
        connection.set_trace_callback(self._statements.append)
        return connection

    def finish(self, report: JobReport, lists_tables: bool) -> dict[str, object]:
        """Completes the report, and returns the calls' effects by their verbs."""
        with self:
            self._orms.flush()
        queries = [each for each in self._statements if not each.upper().startswith(_BOOKKEEPING)]
        report["queries"], report["longest_query"] = len(queries), max(map(len, queries), default=0)
        if lists_tables:
            report["tables"] = [t for each in self.own for t in self._described(each, queries)]
        found: dict[str, list[object]] = {}
        for database in (each for each in self.own if self._statements or each.path):
            texts = (*queries[:_MOST_READ], *(sql for _, sql in database.start.schema.values()))
            report["uses_chance"] |= any(map(_BY_CHANCE.search, texts))
            try:
                changes = database.changes()
            except sqlite3.Error:
                changes = {"leaves": ["a database closed or locked"]}
            for verb, values in changes.items():
                found.setdefault(verb, []).extend(values)
        return {**found, **self._orms.effects()}

    def operands(self) -> Iterator[tuple[object, object]]:
        """Pairs each value in the queries' conditions with the cells that it was held against."""
        rows = [row for table in self._given.values() for row in table[:_MOST_CELLS]]
        for column, value in _conditions(self._statements) if rows else ():
            cells = dict.fromkeys(row[column] for row in rows if column in row)
            yield from ((cell, value) for cell in cells or [None])

    def _described(self, database: SqliteDatabase, queries: list[str]) -> list[TableDescription]:
        """Describes the tables that the calls use, and those that are tied to them."""
        schema, tables = database.baseline
        text = " ".join(queries[:_MOST_READ] + queries[-_MOST_READ:])
        words = {*re.findall(r"\w+", text.lower()), *orms.tables_of(self._live)}
        for name, (kind, sql) in schema.items():
            if kind == "view" and name.lower() in words:
                words.update(re.findall(r"\w+", sql.lower()))
        plain = (name for name in tables if schema[name][1].startswith("CREATE TABLE"))
        small = [n for n in plain if len(tables[n].rows) <= _MOST_GIVEN_ROWS and "sqlite_" not in n]
        if not (used := [name for name in small if name.lower() in words]):
            return []
        conditions, choices = _conditions(queries), orms.choices()
        every = {name: _table(database, name, conditions, choices) for name in small}
        for name in used:
            parents = {parent for _, parent, _ in every[name]["references"]}
            for other, table in every.items():
                is_child = table["rows"] and any(each[1] == name for each in table["references"])
                used += [other] * bool((other in parents or is_child) and other not in used)
        for table in every.values():
            table["is_outer_joined"] = bool(
                re.search(rf"LEFT\s+(OUTER\s+)?JOIN\W+{re.escape(table['name'])}\b", text, re.I)
            )
        return [every[name] for name in used]


def _conditions(statements: list[str]) -> list[tuple[str, object]]:
    """Lists the columns that the statements compare with a value, each with that value."""
    found = (each for sql in statements[:_MOST_READ] for each in _CONDITION.findall(sql[:5_000]))
    pairs = ((name, _value(v)) for name, values in found for v in re.findall(_LITERAL, values))
    return list(dict.fromkeys(pairs))[:_MOST_READ]


def _value(literal: str) -> object:
    if literal[0] == "'":
        return literal[1:-1].replace("''", "'").strip("%")
    return float(literal) if "." in literal else int(literal)


def _table(
    database: SqliteDatabase,
    name: str,
    conditions: list[tuple[str, object]],
    choices: dict[tuple[str, str], list[object]],
) -> TableDescription:
    def pragma(kind: str, subject: str = name) -> list[Any]:
        return database.query(f"PRAGMA {kind}({quoted(subject)})")

    tables = database.baseline.tables
    columns: list[ColumnDescription] = [
        {
            "name": column,
            "type": declared.lower(),
            "is_nullable": not (is_required or is_key),
            "compared_with": [value for other, value in conditions if other == column][:8],
            "choices": choices.get((name, column), []),
        }
        for _, column, declared, is_required, _, is_key in pragma("table_info")
    ]
    indexes = (pragma("index_info", each[1]) for each in pragma("index_list") if each[2])
    unique = [[part[2] for part in parts if part[2]] for parts in indexes]
    spelled = {each.lower(): each for each in tables}
    links = ((e[3], spelled.get(e[2].lower()), e[4]) for e in pragma("foreign_key_list"))
    return {
        "name": name,
        "columns": columns,
        "key": [tables[name].columns[at] for at in tables[name].key],
        "unique": list(filter(None, unique)),
        "references": [
            (column, parent, other or tables[parent].columns[(tables[parent].key or [0])[0]])
            for column, parent, other in links
            if parent
        ],
        "is_outer_joined": False,
        "rows": list(map(list, tables[name].rows)),
    }
