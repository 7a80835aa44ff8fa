"""A database's rows as part of a case, kept whole under every change that is made to the case.

Each table is a list of records among a step's globals, so it is varied and shrunk like any list.
"""

from __future__ import annotations

import datetime
import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ..protocol.table import TABLE_MARK
from ..protocol.worker import ColumnDescription, TableDescription
from ..values import dialect, nodes
from ..values.nodes import Node, kind_of
from .domain import Domain
from .hints import Hints
from .places import CasePlace

Record = dict[str, Any]
Records = dict[str, list[Record]]
"""The rows of each table."""
_MOST_ROWS = 3_000
_LARGEST = 10**9
"""A larger number could overflow a sum, or the column's type in the real database."""
_FORMS = {
    "date": re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"),
    "uuid": re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}"),
    "opaque": re.compile(r"[\[{].*[\]}]|\d\d:\d\d.*", re.DOTALL),
}
_DECLARED = {
    "flag": "bool",
    "date": "date|timestamp",
    "uuid": r"uuid|^char\(32\)",
    "opaque": "json|blob|time",
    "int": "int",
    "decimal": "dec|numeric",
    "float": "real|floa|doub",
    "text": "char|text|clob",
}
_BLANKS = {"date": "2024-01-15 10:00:00", "uuid": "0" * 32, "opaque": "{}", "text": "a"}
_FLAG = re.compile(r"^(is|has|can)_|ed$|^(active|done|paid|public|hidden|visible|admin)$")


class Column:
    """What one column may hold, going by its declaration and by the tests' rows."""

    def __init__(self, described: ColumnDescription, seen: list[Any]) -> None:
        self.name, self.is_nullable = described["name"], described["is_nullable"]
        self.compared_with, self.choices = described["compared_with"], described["choices"]
        self.seen = list(dict.fromkeys(each for each in seen if each is not None))
        self.kind = self._kind(declared := described["type"])
        size = re.search(r"char\w*\s*\((\d+)", declared)
        self._length = int(size[1]) if size else None
        fractions = (repr(each).partition(".")[2] for each in self.seen if type(each) is float)
        self._places = max(map(len, fractions), default=0)
        blank = "2024-01-15" if declared == "date" else _BLANKS.get(self.kind, 1)
        self.usual: Any = next(iter(self.seen or self.choices), blank)
        numbers = (abs(n) for n in (*self.seen, *self.compared_with) if isinstance(n, (int, float)))
        digits = len(str(int(min(max(numbers, default=10), _LARGEST))))
        # A model may limit a decimal's digits without the table's saying so.
        self._bound = 10**digits if self.kind == "decimal" else _LARGEST
        self.is_link = False
        """Whether the column numbers rows or refers to them."""
        self._allowed = {(type(each), each) for each in self.seen}

    def _kind(self, declared: str) -> str:
        types = set(map(type, self.seen))
        if types == {str}:
            forms = (k for k, form in _FORMS.items() if all(map(form.fullmatch, self.seen)))
            return next(forms, "opaque" if "json" in declared else "text")
        if types == {int} and set(self.seen) <= {0, 1} and _FLAG.search(self.name):
            return "flag"
        kind = next((k for k, words in _DECLARED.items() if re.search(words, declared)), "text")
        if bytes in types:
            return "opaque"
        is_number = types and types <= {int, float} and kind not in ("flag", "decimal", "float")
        return ("float" if float in types else "int") if is_number else kind

    def conformed(self, value: Any) -> object:
        """Returns the value if the project could have stored it, and otherwise a near one."""
        if value is None:
            return None if self.is_nullable else self.usual
        if type(value) is Node or (type(value), value) in self._allowed:
            return self.usual if type(value) is Node else value
        if self.choices:
            at = sum(ascii(value).encode()) % len(self.choices)
            return value if value in self.choices else self.choices[at]
        if self.kind in _BLANKS:
            return self._text(value) if type(value) is str else self.usual
        if type(value) not in (int, float, bool) or not math.isfinite(min(abs(value), 1e300)):
            return self.usual
        if self.kind == "flag":
            return int(bool(value))
        if abs(value) >= self._bound or (self.is_link and value <= 0):
            value = value % (self._bound - 1) or self._bound - 1
        if self.kind == "decimal":
            return max(1 - self._bound, min(round(value, self._places), self._bound - 1))
        return int(value) if self.kind == "int" else float(value)

    def _text(self, text: str) -> object:
        if self.kind == "text":
            return text.replace("\0", "").encode(errors="ignore").decode()[: self._length]
        if self.kind == "date":
            text = text[: min(19, len(self.usual))] + self.usual[min(19, len(text)) :]
            return text if self.moved(text, 0) == text else self.usual
        return text if self.kind == "uuid" and _FORMS["uuid"].fullmatch(text) else self.usual

    def moved(self, value: Any, steps: int) -> object:
        """Returns another value of the same form: a number or a day further, or another text."""
        if type(value) in (int, float):
            return 1 - value if self.kind == "flag" else value + steps
        if type(value) is not str or self.kind == "opaque":
            return value
        if self.kind == "uuid":
            digits = iter(hashlib.sha256(f"{value}{steps}".encode()).hexdigest())
            return re.sub(r"\w", lambda _: next(digits), value)
        if self.kind != "date":
            return f"{abs(steps)}{value}"
        try:
            moment = datetime.datetime.fromisoformat(value[:19]) + datetime.timedelta(days=steps)
        except (ValueError, OverflowError):
            return None
        return moment.date().isoformat() + value[10:]


class TableSchema:
    def __init__(self, described: TableDescription) -> None:
        self.name, self.key = described["name"], described["key"]
        self.is_outer_joined = described["is_outer_joined"]
        rows = described["rows"]
        self.columns = {
            each["name"]: Column(each, [row[at] for row in rows])
            for at, each in enumerate(described["columns"])
        }
        self.rows: list[Record] = [dict(zip(self.columns, row)) for row in rows]
        self.unique = [each for each in (self.key, *described["unique"]) if each]
        self.references = {column: (table, key) for column, table, key in described["references"]}
        self.loose: set[str] = set()
        """The references that may lead nowhere."""


class RowSchema:
    """The tables that a case holds, with parents before their children."""

    def __init__(self, described: Iterable[TableDescription]) -> None:
        tables = {each["name"]: TableSchema(each) for each in described}
        for table in tables.values():
            _infer_references(table, tables)
        self.tables: dict[str, TableSchema] = {}
        while waiting := [each for each in tables.values() if each.name not in self.tables]:
            ready = min(waiting, key=lambda table: len(self._parents(table, tables)))
            self.tables[ready.name] = ready
        self._targets = {pair for each in tables.values() for pair in each.references.values()}
        for table in tables.values():
            for name, column in table.columns.items():
                is_counter = table.key == [name] and column.kind == "int"
                is_referred_to = (table.name, name) in self._targets
                column.is_link = is_counter or is_referred_to or name in table.references
        self.sealed = {
            f"{TABLE_MARK}{table.name}[].{name}"
            for table in tables.values()
            for name, column in table.columns.items()
            if column.is_link or column.kind in _FORMS
        }
        """The columns that a change of one value, made without regard to its form, would break."""

    def _parents(self, table: TableSchema, tables: dict[str, TableSchema]) -> set[str]:
        named = {parent for parent, _ in table.references.values() if parent in tables}
        return named - {table.name, *self.tables}

    def values(self) -> Iterator[object]:
        """Yields what rows may be made from, beyond the tests' own rows."""
        for column in (each for table in self.tables.values() for each in table.columns.values()):
            yield from (*column.compared_with, *column.choices)

    def with_rows(self, case: Node, records: Records | None = None) -> Node:
        """Returns a copy of the case with these rows, or with the tests'."""
        case = nodes.copy(case)
        step = _step_with_rows(case) or case.children[0]
        kept = _without_rows(step.extra)
        step.extra = scope = kept or Node("object", dialect.current().namespace, [], [])
        for name, table in self.tables.items():
            scope.names.append(TABLE_MARK + name)
            scope.items.append(_listed(table.rows if records is None else records[name]))
        self.repair(case)
        return case

    def records(self, case: Node) -> Records | None:
        step = _step_with_rows(case)
        if step is None or type(step.extra) is not Node:
            return None
        found: Records = {}
        for name, table in self.tables.items():
            listed = step.extra.field(TABLE_MARK + name)
            rows = listed.items[:_MOST_ROWS] if type(listed) is Node else []
            given = (dict(zip(r.names, r.items)) for r in rows if type(r) is Node and r.keys)
            columns = table.columns.items()
            found[name] = [{n: each.conformed(row.get(n)) for n, each in columns} for row in given]
        return found

    def repair(self, case: Node) -> None:
        """Gives repeated rows keys of their own, and drops the rows whose parents are gone."""
        if (records := self.records(case)) is None:
            return
        copies: dict[tuple[str, str, object], list[object]] = {}
        for name, table in self.tables.items():
            records[name] = list(self._distinct(table, records[name], copies))
        while any([self._drop_orphans(table, records) for table in self.tables.values()]):  # noqa: C419
            pass
        for step in case.children:
            if type(scope := step.extra) is Node:
                for at, name in enumerate(scope.names):
                    if name.startswith(TABLE_MARK):
                        scope.items[at] = _listed(records[name.removeprefix(TABLE_MARK)])

    def _distinct(
        self,
        table: TableSchema,
        rows: list[Record],
        copies: dict[tuple[str, str, object], list[object]],
    ) -> Iterator[Record]:
        """Ties a row's second copy to its parent's second copy, so that whole families repeat."""
        repeats: Counter[object] = Counter()
        taken: list[set[object]] = [set() for _ in table.unique]
        numbers = {n: [r[n] for r in rows if type(r[n]) is int] for e in table.unique for n in e}
        highest = {name: max(found, default=0) for name, found in numbers.items()}
        for count, given in enumerate(rows, 1):
            identity = tuple(given[name] for name in table.key or table.columns)
            row, copy = dict(given), repeats[identity]
            repeats[identity] += 1
            for name, parent in table.references.items():
                twins = copies.get((*parent, row[name]), [])
                row[name] = twins[copy] if copy < len(twins) else row[name]
            for names, used in zip(table.unique, taken):
                free = [name for name in names if name not in table.references][-1:]
                for name in free if tuple(row[each] for each in names) in used else ():
                    column, highest[name] = table.columns[name], highest[name] + 1
                    fresh = (
                        highest[name] if column.kind == "int" else column.moved(row[name], count)
                    )
                    row[name] = column.conformed(fresh)
            keys = [tuple(row[name] for name in names) for names in table.unique]
            if not any(key in used for key, used in zip(keys, taken)):
                for key, used in zip(keys, taken):
                    used.update([key] * (None not in key))
                for name in (n for n in table.columns if (table.name, n) in self._targets):
                    copies.setdefault((table.name, name, given[name]), []).append(row[name])
                yield row

    def _drop_orphans(self, table: TableSchema, records: Records) -> bool:
        count = len(records[table.name])
        for name, (parent, key) in table.references.items():
            if name not in table.loose:
                # A parent that is no part of the case keeps the rows that the tests gave it.
                known = {row.get(key) for row in records.get(parent, ())} | {None}
                known.update(() if parent in records else table.columns[name].seen)
                records[table.name] = [row for row in records[table.name] if row[name] in known]
        return len(records[table.name]) < count


def _infer_references(table: TableSchema, tables: dict[str, TableSchema]) -> None:
    """Takes `owner_id` for a reference to `owners`, and notes the references that may dangle."""
    for name in (each for each in table.columns if each.endswith("_id")):
        stem = name.removesuffix("_id")
        spellings = (stem, f"{stem}s", f"{stem}es", f"{stem[:-1]}ies")
        parent = next((tables[each] for each in spellings if each in tables), table)
        if name not in table.references and parent is not table and len(parent.key) == 1:
            table.references[name] = parent.name, parent.key[0]
            table.loose.update([name] * parent.is_outer_joined)
    for name, (other, key) in table.references.items():
        if other in tables and key in tables[other].columns:
            is_kept = set(table.columns[name].seen) <= set(tables[other].columns[key].seen)
            table.loose.update([name] * (not is_kept))


def _listed(rows: list[Record]) -> Node:
    return Node("list", None, None, (Node("dict", None, [*row], row.values()) for row in rows))


def _step_with_rows(case: Node) -> Node | None:
    scopes = ((step, step.extra) for step in case.children)
    found = (
        step
        for step, scope in scopes
        if type(scope) is Node and any(name.startswith(TABLE_MARK) for name in scope.names)
    )
    return next(found, None)


def _without_rows(scope: object) -> Node | None:
    if type(scope) is not Node or kind_of(scope) != "object":
        return None
    kept = Node(scope.kind, scope.tag, scope.keys, scope.items)
    kept.select([at for at, name in enumerate(scope.names) if not name.startswith(TABLE_MARK)])
    return kept


class RowDomain(Domain):
    """The domain of cases with rows. Whatever the schema allows in a row is inside it."""

    def __init__(
        self, schema: RowSchema, seeds: list[Node], hints: Hints, unvaried: Iterable[str]
    ) -> None:
        self._schema = schema
        super().__init__(seeds, hints, unvaried)

    def places(self, case: Node) -> Iterator[CasePlace]:
        for place in super().places(case):
            yield place._replace(is_sealed=True) if place.column in self._schema.sealed else place

    def recount(self, case: Node) -> list[str]:
        broken = super().recount(case)
        self._schema.repair(case)
        return broken

    def excuse(self, case: Node) -> str | None:
        steps = (
            Node("step", s.tag, s.keys, s.items, _without_rows(s.extra)) for s in case.children
        )
        return super().excuse(Node("case", case.tag, None, steps))
