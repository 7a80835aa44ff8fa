"""The database's tables, and how records map onto them."""

import json
import sqlite3
from dataclasses import asdict, replace
from typing import Any

from evolve_lsp.core.errors import Reason
from evolve_lsp.core.records import (
    Baseline,
    Best,
    Iteration,
    Job,
    Measurement,
    Metric,
    Operator,
    Reply,
    Score,
)
from evolve_lsp.core.target import Target

FORMAT = 1

TABLES = f"""
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
-- Whole files as zlib-compressed UTF-8. Iteration 0 is the original.
CREATE TABLE files (iteration INTEGER PRIMARY KEY, text BLOB NOT NULL);
CREATE TABLE replies (
    id INTEGER PRIMARY KEY, model TEXT NOT NULL, operator TEXT NOT NULL, parent INTEGER NOT NULL,
    text BLOB NOT NULL, failure TEXT, iteration INTEGER
);
CREATE TABLE iterations (
    number INTEGER PRIMARY KEY, model TEXT NOT NULL, operator TEXT NOT NULL,
    parent INTEGER NOT NULL, island INTEGER NOT NULL, summary TEXT NOT NULL,
    score REAL, low REAL, high REAL, reason TEXT, note TEXT NOT NULL,
    changed_lines INTEGER NOT NULL, fingerprint TEXT
);
-- One row per billed request. A null price is unknown.
CREATE TABLE charges (id INTEGER PRIMARY KEY, model TEXT NOT NULL, usd REAL);
PRAGMA user_version = {FORMAT};
"""


def to_json(value: object) -> str:
    return json.dumps(value, default=asdict)


def iteration_row(iteration: Iteration) -> dict[str, object]:
    score = iteration.score
    return vars(iteration) | {
        "score": score.value if score else None,
        "low": score.low if score else None,
        "high": score.high if score else None,
    }


def iteration_from(row: sqlite3.Row) -> Iteration:
    fields = dict(row)
    value, low, high = fields.pop("score"), fields.pop("low"), fields.pop("high")
    fields["score"] = None if value is None else Score(value, low, high)
    fields["operator"] = Operator(row["operator"])
    fields["reason"] = row["reason"] and Reason(row["reason"])
    return Iteration(**fields)


def reply_from(row: sqlite3.Row) -> Reply:
    text = row["text"].decode("utf-8", "surrogatepass")
    return Reply(row["model"], Operator(row["operator"]), row["parent"], text, row["failure"])


def target_from(fields: dict[str, Any]) -> Target:
    return replace(Target(**fields), lines=tuple(fields["lines"]))


def job_from(fields: dict[str, Any]) -> Job:
    job = Job(**fields)
    return replace(job, metric=Metric(job.metric), allowances=tuple(job.allowances))


def baseline_from(fields: dict[str, Any] | None) -> Baseline | None:
    return replace(Baseline(**fields), metric=Metric(fields["metric"])) if fields else None


def best_from(fields: dict[str, Any] | None) -> Best | None:
    if not fields:
        return None
    measured = fields["measurement"]
    measurement = Measurement(
        Score(**measured["score"]),
        measured["baseline_score"],
        measured["is_gain"],
        tuple(measured["notes"]),
        tuple(measured["evidence"]),
    )
    return Best(fields["iteration"], measurement)
