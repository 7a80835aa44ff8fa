"""Varies a database's rows by what queries heed, which no trace of the project's code can show."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import islice
from typing import Callable

from ...inputs import extremes
from ...inputs.rows import Column, Record, Records, RowSchema, TableSchema
from ...protocol.table import TABLE_MARK
from ...values.nodes import Node
from ..backend import VERSIONS
from ..trial_runner import TrialLimits
from .input_search import InputSearch

_Edit = tuple[str, Callable[[list[Record]], list[Record]]]
"""A table, and what to make of its rows."""
_MIXTURES = 60
_QUICK_SHARE, _THOROUGH_SHARE = 3, 5
_SHORT, _TOO_MANY, _MOST_PLACES = 200, 260_000, 60
"""Builds of SQLite take up to 250,000 variables in a query."""
_LONG_SECONDS = 20.0


def vary_rows(search: InputSearch) -> None:
    schema = search.case_set.schema
    for seed in search.seeds[:2] if schema else ():
        if schema and (records := schema.records(seed)) is not None:
            varied = _variations(schema, _filled(schema, records), search.rng)
            share = _THOROUGH_SHARE if search.effort.is_thorough else _QUICK_SHARE
            search.compare_some((schema.with_rows(seed, each) for each in varied), share)
    if schema and search.effort.is_thorough:
        _past_the_limit_on_variables(search, search.seeds[0])


def _past_the_limit_on_variables(search: InputSearch, seed: Node) -> None:
    """Lengthens each argument with which only the rewrite's queries grow, whatever that costs."""
    runner, limits = search.runner, TrialLimits(_LONG_SECONDS, is_traced=False)
    places = enumerate(islice(search.domain.places(seed), _MOST_PLACES))
    given = (pair for pair in places if not pair[1].column.startswith(TABLE_MARK))
    found = [(at, p.column) for at, p in given if p.is_collection and extremes.can_lengthen(p)]
    for at, column in found[:2]:

        def lengthened(length: int, at: int = at) -> Node | None:
            made = (extremes.lengthened(seed, search.domain, at, length, d) for d in (True, False))
            return next(filter(None, made), None)

        trials = search.compare(map(lengthened, (_SHORT, 2 * _SHORT)), limits, keeps=False)
        if [trial.before["status"] for trial in trials] != ["ok", "ok"]:
            continue
        old, new = ([t.report(v).get("longest_query", 0) for t in trials] for v in VERSIONS)
        if not old[1] - old[0] < _SHORT < new[1] - new[0] or not (long := lengthened(_TOO_MANY)):
            continue
        [report] = runner.alone("rewrite", [runner.job(long, limits)])
        if report["error"] == "OperationalError":
            if trials[1].before["seconds"] / (2 * _SHORT) * _TOO_MANY < _LONG_SECONDS:
                search.compare([long], limits, keeps=False)
            text = f"Assumes that `{column}` is never longer than the limit on a query's variables"
            search.examiner.remarks[text] = long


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
    edits = [edit for kind in kinds for table in tables for edit in kind(table, records)]
    yield records
    mixtures = (rng.choices(edits, k=rng.randint(2, 5)) for _ in range(_MIXTURES) if edits)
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


def _data_columns(table: TableSchema) -> list[Column]:
    return [each for each in table.columns.values() if not each.is_link]


def _across_conditions(table: TableSchema, _: Records) -> Iterator[_Edit]:
    for column in _data_columns(table):
        for value in column.compared_with[:4]:
            near = (value, column.moved(value, 1), column.moved(value, -1))
            for each in dict.fromkeys(near):
                yield from (_put(table, column.name, each, at) for at in (0, -1))


def _missing_or_repeated(table: TableSchema, records: Records) -> Iterator[_Edit]:
    yield table.name, lambda rows: [*rows, *rows[:1]]
    yield table.name, lambda rows: rows[1:]
    yield table.name, lambda rows: []
    for name, (parent, key) in table.references.items():
        # Only the first row may be everyone's parent in its own table, or there would be a cycle.
        for row in records.get(parent, [])[: 0 if parent == table.name else 2]:
            yield _put(table, name, row.get(key), None)


def _nulls_and_ties(table: TableSchema, _: Records) -> Iterator[_Edit]:
    for column in table.columns.values():
        yield from [_put(table, column.name, None, 0)] * column.is_nullable
    for column in _data_columns(table):
        yield from [_put(table, column.name, column.usual, None)] * (len(column.seen) > 1)


def _other_values(table: TableSchema, _: Records) -> Iterator[_Edit]:
    for column in _data_columns(table):
        moved = [column.moved(column.usual, steps) for steps in (400, -400)]
        blank = "" if column.kind == "text" else 0
        for value in dict.fromkeys(column.choices[:6] or [*moved, blank]):
            yield _put(table, column.name, value, 0)
