"""Keeps a result small enough for a model's context. Every cut is marked."""

import json

from evolve_lsp.app.present import results
from evolve_lsp.app.present.results import Json
from evolve_lsp.app.runs.verdicts import Check, Verdict
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.records import RunRecord

_PAGE_CHARACTERS = 30_000
_ITERATIONS = 25
_TEXT_CHARACTERS = 4_000
_NOTE_CHARACTERS = 600
_ITEMS = 30
_WORST_FIRST = (Verdict.REJECTED, Verdict.INCONCLUSIVE, Verdict.BETTER, Verdict.NO_GAIN)


def cut(text: str, size: int = _TEXT_CHARACTERS) -> str:
    """Cuts the middle from a long text, whose cause comes first and whose remedy comes last."""
    text = _valid(text)
    if len(text) <= size:
        return text
    return f"{text[: size // 2]}\n[{len(text) - size:,} characters cut]\n{text[-(size // 2) :]}"


def bounded(result: Json) -> Json:
    return {key: _bounded(value) for key, value in masked(result).items()}


def _bounded(value: object) -> object:
    match value:
        case str():
            return cut(value)
        case dict():
            return bounded(value)
        case list() if len(value) > _ITEMS and isinstance(value[0], str):
            return [*map(_bounded, value[:_ITEMS]), f"[{len(value) - _ITEMS:,} more cut]"]
        case list():
            return list(map(_bounded, value))
    return value


def run_json(record: RunRecord) -> Json:
    """A run as --json prints it. A long run keeps only the offered and the latest iterations."""
    result = results.run_json(record)
    if len(json.dumps(result)) > _PAGE_CHARACTERS:
        first = len(record.iterations) - _ITERATIONS
        result["iterations"] = [
            one | {"note": cut(masked(one["note"]), _NOTE_CHARACTERS)}
            for one in result["iterations"]
            if one["iteration"] > first or record.offer(one["iteration"])
        ]
        result["iterations_left_out"] = len(record.iterations) - len(result["iterations"])
    return bounded(result)


def check_json(check: Check, comment: str | None) -> Json:
    """A verdict as --json prints it. Of a large change, the definitions that matter most stay."""
    result = check.json()
    if len(targets := result.get("targets", [])) > _ITEMS:
        targets = sorted(targets, key=lambda one: _WORST_FIRST.index(one["verdict"]))
        result |= {"targets": targets[:_ITEMS], "targets_left_out": len(targets) - _ITEMS}
    return bounded(result) | (
        {"comment": cut(masked(comment), _PAGE_CHARACTERS)} if comment else {}
    )


def paged(result: Json, key: str, offset: int) -> Json:
    """One page of the long text under `key`, with `next_offset` if there is more."""
    text, end = _valid(masked(result[key])), offset + _PAGE_CHARACTERS
    if offset > len(text):
        raise BadInput(f"`offset` is past the end. The {key} has {len(text)} characters.")
    return bounded(result) | {key: text[offset:end]} | ({"next_offset": end} if text[end:] else {})


def _valid(text: str) -> str:
    """Replaces the lone surrogates that stand for bytes outside UTF-8, which cannot be sent."""
    return str.encode(text, errors="replace").decode()
