"""Compares what a caller still has after the call: its collections, and its unread iterators."""

from __future__ import annotations

from ...inputs import sequences
from ...values.nodes import Node, kind_of
from .. import verdicts
from .input_search import InputSearch

_CASES, _MOST_ATTRIBUTES = 12, 4
_SHARE = 0.25


def compare_held_values(search: InputSearch) -> None:
    entries = [entry for entry in search.corpus.entries if entry.is_inside]
    chosen = [*entries[:_CASES], *search.rng.sample(entries, min(len(entries), _CASES))]
    cases = [entry.case for entry in chosen if entry.case.children[0].call.how == "entry"]
    is_class = bool(search.backend.public_methods())
    held = (sequences.holding(case, search.domain) for case in cases if not is_class)
    lazy = (each for case in cases for each in sequences.read_in_part(case, search.domain))
    reused = (each for case in cases[:_CASES] if not is_class for each in sequences.reusing(case))
    for variants in (held, lazy, reused):
        search.compare_some(variants, _SHARE, keeps=False)
    for name in _public_collections(search):
        taken = (sequences.reading_first(case, name) for case in cases if _has_subject(case))
        circumstance = f"a caller holds on to `{name}` across the call"
        search.compare_some(taken, _SHARE / 2, keeps=False, circumstance=circumstance)


def _has_subject(case: Node) -> bool:
    first = case.children[0]
    return (
        first.names[:1] in (["self"], ["this"]) and kind_of(first.items[0]) in sequences.INSTANCES
    )


def _public_collections(search: InputSearch) -> list[str]:
    """Names the public attributes of `self` that hold a list, a mapping or a set."""
    trials = (entry.trial for entry in search.corpus.entries if _has_subject(entry.case))
    trial = next((each for each in trials if "outcome" in each.before), None)
    subject = verdicts.first_argument(trial.before) if trial else None
    if type(subject) is not Node or subject.kind != "object":
        return []
    fields = zip(subject.names, subject.items)
    names = [name for name, value in fields if kind_of(value) in sequences.MUTABLE]
    return [name for name in names if name[0] not in "_#"][:_MOST_ATTRIBUTES]
