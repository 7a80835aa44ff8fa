"""Runs and iterations for a plugin's lists: the JSON, the words, and what can be done with each."""

from collections.abc import Mapping
from pathlib import Path

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.records import Decision, Iteration, RunRecord, State
from evolve_lsp.core.source import Source
from evolve_lsp.lsp import summaries
from evolve_lsp.service import history, results
from evolve_lsp.service.results import Json


def run_row(record: RunRecord, buffers: Mapping[Path, bytes]) -> Json:
    is_undone = record.decision is Decision.APPLIED and _is_undone(record, buffers)
    is_open = record.decision is None or is_undone
    rows = [_iteration_row(record, one, is_open) for one in record.iterations]
    return results.run_json(record) | {
        "uri": (record.root / record.target.path).as_uri(),
        "label": summaries.undone_label(record) if is_undone else summaries.label(record),
        "verdict": results.verdict_text(record),
        "can_stop": record.state is State.RUNNING,
        "can_reject": any(row["can_apply"] for row in rows),
        "iterations": rows,
    }


def candidate_row(record: RunRecord, iteration: Iteration, buffers: Mapping[Path, bytes]) -> Json:
    run = run_row(record, buffers)
    row: Json = run["iterations"][iteration.number - 1]
    return row | {"uri": run["uri"], "name": record.target.name, "can_reject": run["can_reject"]}


def _iteration_row(record: RunRecord, iteration: Iteration, is_open: bool) -> Json:
    row = results.iteration_json(iteration) | {
        "label": results.outcome_text(record, iteration),
        "has_candidate": iteration.fingerprint is not None,
        "is_best": False,
        "can_apply": is_open and iteration.kept,
    }
    if record.best and record.best.iteration == iteration.number:
        row |= {"is_best": True, "note": "\n".join(record.best.measurement.notes)}
    return row


def _is_undone(record: RunRecord, buffers: Mapping[Path, bytes]) -> bool:
    text = buffers.get((record.root / record.target.path).resolve())
    try:
        return history.is_undone(record, None if text is None else Source(text))
    except BadInput:  # The file or the run cannot be read, so nothing can be applied either.
        return False
