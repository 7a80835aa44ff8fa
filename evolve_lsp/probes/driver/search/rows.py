"""Varies a database's rows by what queries heed, which no trace of the project's code can show."""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import Callable

from ...inputs.rows import Column, Record, Records, RowSchema, TableSchema
from .input_search import InputSearch

_Edit = tuple[str, Callable[[list[Record]], list[Record]]]
"""A table, and what to make of its rows."""
_MIXTURES = 60
_QUICK_SHARE, _THOROUGH_SHARE = 3, 5


def vary_rows(search: InputSearch) -> None:
    schema = search.case_set.schema
    for seed in search.seeds[:2] if schema else ():
        if schema and (records := schema.records(seed)) is not None:
            varied = _variations(schema, _filled(schema, records), search.rng)
            share = _THOROUGH_SHARE if search.effort.is_thorough else _QUICK_SHARE
            search.compare_some((schema.with_rows(seed, each) for each in varied), share)


def _filled(schema: RowSchema, records: Records) -> Records:
    """Gives a row to each table that the tests leave empty."""
    for name, table in schema.tables.items():
        columns = table.columns.items()
        row = {key: next(iter(column.compared_with), column.usual) for key, column in columns}
        for column, (parent, key) in table.references.items():
            row[column] = next((each.get(key) for each in records.get(parent, ())), None)
        records[name] = records[name] or [row]
    return records


def _variations(schema: RowSchema, records: Records, rng: random.Random) -> Iterator[Records]:
    """Yields the rows after each edit, the most telling first, and then after several at once."""
    tables = list(schema.tables.values())
    kinds = (_across_conditions, _missing_or_repeated, _nulls_and_ties, _other_values)
    edits = [edit for kind in kinds for table in tables for edit in kind(schema, table, records)]
    yield records
    mixtures = (rng.choices(edits, k=rng.randint(2, 5)) for _ in range(_MIXTURES))
    for chosen in (*([each] for each in edits), *mixtures):
        varied = dict(records)
        for name, edit in chosen:
            varied[name] = edit(varied[name])
        yield varied


def _put(table: TableSchema, column: str, value: object, at: int | None) -> _Edit:
    """Sets the column in the row at that position, or in all rows."""

    def edit(rows: list[Record]) -> list[Record]:
        chosen = range(len(rows)) if at is None else [at % max(1, len(rows))]
        return [{**row, column: value} if n in chosen else row for n, row in enumerate(rows)]

    return table.name, edit


def _data_columns(schema: RowSchema, table: TableSchema) -> list[Column]:
    return [each for each in table.columns.values() if not schema.is_link(table, each.name)]


def _across_conditions(schema: RowSchema, table: TableSchema, _: Records) -> Iterator[_Edit]:
    for column in _data_columns(schema, table):
        for value in column.compared_with[:4]:
            near = (value, column.moved(value, 1), column.moved(value, -1))
            for each in dict.fromkeys(near):
                yield from (_put(table, column.name, each, at) for at in (0, -1))


def _missing_or_repeated(_: RowSchema, table: TableSchema, records: Records) -> Iterator[_Edit]:
    yield table.name, lambda rows: [*rows, *rows[:1]]
    yield table.name, lambda rows: rows[1:]
    yield table.name, lambda rows: []
    for name, (parent, key) in table.references.items():
        # Only the first row may be everyone's parent in its own table, or there would be a cycle.
        for row in records.get(parent, [])[: 0 if parent == table.name else 2]:
            yield _put(table, name, row.get(key), None)


def _nulls_and_ties(schema: RowSchema, table: TableSchema, _: Records) -> Iterator[_Edit]:
    for column in table.columns.values():
        yield from [_put(table, column.name, None, 0)] * column.is_nullable
    for column in _data_columns(schema, table):
        yield from [_put(table, column.name, column.usual, None)] * (len(column.seen) > 1)


def _other_values(schema: RowSchema, table: TableSchema, _: Records) -> Iterator[_Edit]:
    for column in _data_columns(schema, table):
        moved = [column.moved(column.usual, steps) for steps in (400, -400)]
        blank = "" if column.kind == "text" else 0
        for value in dict.fromkeys(column.choices[:6] or [*moved, blank]):
            yield _put(table, column.name, value, 0)
