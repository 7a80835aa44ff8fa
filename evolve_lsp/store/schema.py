"""The database's tables, and how records map onto them."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple
from pathlib import PurePosixPath

from msgspec import convert

from evolve_lsp.core.iterations import Answer, Iteration, Move, Operator, Reply
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import encode
from evolve_lsp.core.trials import Pair

FORMAT = 4
OLDEST_FORMAT = 3
"""The first format that was released."""

_FILES = """
-- Whole files as zlib-compressed UTF-8. Iteration 0 is the original. A path need not be text.
CREATE TABLE files (
    iteration INTEGER NOT NULL, path BLOB NOT NULL, text BLOB NOT NULL,
    PRIMARY KEY (iteration, path)
);
"""
_TABLES = f"""
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
{_FILES}
CREATE TABLE replies (
    id INTEGER PRIMARY KEY, model TEXT NOT NULL, operator TEXT NOT NULL, parent INTEGER NOT NULL,
    text BLOB NOT NULL, failure TEXT, iteration INTEGER, island INTEGER NOT NULL DEFAULT 0,
    mate INTEGER, strategy INTEGER, usd REAL
);
CREATE TABLE iterations (
    number INTEGER PRIMARY KEY, model TEXT NOT NULL, operator TEXT NOT NULL,
    parent INTEGER NOT NULL, island INTEGER NOT NULL, summary TEXT NOT NULL,
    score REAL, low REAL, high REAL, reason TEXT, note TEXT NOT NULL,
    changed_lines INTEGER NOT NULL, fingerprint TEXT, mate INTEGER, strategy INTEGER, usd REAL,
    sketch TEXT
);
-- A request is entered before it is made, with an estimate, and settled when it ends.
-- A null price is unknown.
CREATE TABLE charges (
    id INTEGER PRIMARY KEY, model TEXT NOT NULL, usd REAL,
    purpose TEXT NOT NULL DEFAULT 'rewrite', is_settled INTEGER NOT NULL DEFAULT 1
);
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY, topic TEXT NOT NULL, after INTEGER NOT NULL, lines TEXT NOT NULL
);
-- Each half is a trial as JSON. The first look at the original has no candidate.
CREATE TABLE pairs (
    subject TEXT NOT NULL, task TEXT NOT NULL, repeat INTEGER NOT NULL,
    original TEXT NOT NULL, candidate TEXT NOT NULL, PRIMARY KEY (subject, task, repeat)
);
"""
PUT_FACT = "INSERT OR REPLACE INTO facts VALUES (?, ?)"


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def create(db: sqlite3.Connection) -> None:
    db.executescript(f"BEGIN; {_TABLES} PRAGMA user_version = {FORMAT}; COMMIT;")


def upgrade(db: sqlite3.Connection) -> None:
    """Brings a store of an earlier format to the present one, in one transaction."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        for found in range(format_of(db), FORMAT):
            _MIGRATIONS[found](db)
        db.execute(f"PRAGMA user_version = {FORMAT}")


def _key_files_by_path(db: sqlite3.Connection) -> None:
    """Migrates from format 3, in which a run has one target and a candidate is one file."""
    facts = {name: json.loads(text) for name, text in db.execute("SELECT name, json FROM facts")}
    path = facts["target"]["path"]
    db.execute("ALTER TABLE files RENAME TO old_files")
    db.execute(_FILES)
    db.execute("INSERT INTO files SELECT iteration, ?, text FROM old_files", (encode(path),))
    db.execute("DROP TABLE old_files")
    db.execute("DELETE FROM facts WHERE name IN ('target', 'codec')")
    db.execute(PUT_FACT, ("targets", to_json([facts["target"]])))
    db.execute(PUT_FACT, ("codecs", to_json({path: facts["codec"]})))


_MIGRATIONS = {3: _key_files_by_path}
"""The step from each format to the next. A step that was released never changes."""


def to_json(value: object) -> str:
    return json.dumps(value, default=asdict)


def iteration_row(iteration: Iteration) -> dict[str, object]:
    value, low, high = astuple(iteration.score) if iteration.score else (None, None, None)
    sketch = iteration.sketch and to_json(astuple(iteration.sketch))
    return vars(iteration) | {"score": value, "low": low, "high": high, "sketch": sketch}


def iteration_from(row: sqlite3.Row) -> Iteration:
    fields = dict(row)
    score = {"value": fields["score"], "low": fields.pop("low"), "high": fields.pop("high")}
    fields["score"] = None if fields["score"] is None else score
    if row["sketch"]:
        names = ("minhash", "unnamed", "unordered")
        fields["sketch"] = dict(zip(names, json.loads(row["sketch"]), strict=True))
    return convert(fields, Iteration)


def reply_row(reply: Reply) -> dict[str, object]:
    text = reply.answer.text.encode("utf-8", "surrogatepass")
    return vars(reply.move) | vars(reply.answer) | {"model": reply.model, "text": text}


def reply_from(row: sqlite3.Row) -> Reply:
    place = (row[name] for name in ("parent", "island", "mate", "strategy"))
    answer = Answer(row["text"].decode("utf-8", "surrogatepass"), row["usd"], row["failure"])
    return Reply(row["model"], Move(Operator(row["operator"]), *place), answer)


def pair_row(pair: Pair) -> dict[str, object]:
    return vars(pair) | {"original": to_json(pair.original), "candidate": to_json(pair.candidate)}


def pair_from(row: sqlite3.Row) -> Pair:
    halves = {name: json.loads(row[name]) for name in ("original", "candidate")}
    return convert(dict(row) | halves, Pair)


def insertion(table: str, row: Mapping[str, object]) -> tuple[str, Mapping[str, object]]:
    values = ", ".join(f":{column}" for column in row)
    return f"INSERT OR REPLACE INTO {table} ({', '.join(row)}) VALUES ({values})", row


def targets_from(rows: object) -> tuple[Target, ...]:
    targets = convert(rows, tuple[Target, ...])
    if not paths_from(target.path for target in targets):
        raise ValueError("it has no target")
    return targets


def paths_from(names: Iterable[str]) -> tuple[str, ...]:
    paths = tuple(names)
    if any(path.is_absolute() or ".." in path.parts for path in map(PurePosixPath, paths)):
        raise ValueError("its target lies outside the workspace")
    return paths
