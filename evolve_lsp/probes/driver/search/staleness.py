"""Looks for answers that a cache or an index has kept after the caller changed its input."""

from __future__ import annotations

from ...inputs.staleness import changed_between_calls
from ...values import nodes
from ...values.nodes import Node
from ..frozen_state import is_changed_from_outside, project_texts
from .input_search import InputSearch

_CASES, _MOST_VARIANTS = 8, 240


def look_for_stale_answers(search: InputSearch) -> None:
    """A stale answer rejects, unless the change is to what an object was built from or holds."""
    backend = search.backend
    is_class = bool(backend.public_methods())
    if not (backend.request["allow_cache"] or is_class):
        return
    owner = backend.entry_name if is_class else backend.entry_name.rpartition(".")[0]
    texts = project_texts(search.examiner.findings.callers)
    by_circumstance: dict[str | None, list[Node]] = {}
    for case in _cases(search):
        for twin, place in changed_between_calls(case, search.domain):
            holder, _, name = place.column.partition("[")[0].rpartition(".")
            is_held = holder in (owner, "__init__") if holder else is_class
            is_settled = place.is_sealed or (is_held and not is_changed_from_outside(name, texts))
            circumstance = f"`{name}` is changed after its object has it" if is_settled else None
            by_circumstance.setdefault(circumstance, []).append(twin)
    for circumstance, cases in by_circumstance.items():
        cases = cases[: _MOST_VARIANTS // len(by_circumstance) + 1]
        jobs = [search.runner.job(case, search.limits) for case in cases]
        search.examiner.examine(
            cases, jobs, search.limits, is_trusted=True, circumstance=circumstance
        )


def _cases(search: InputSearch) -> list[Node]:
    """Picks small cases that the original answers, from the tests' and from those that loop."""
    usual = (e for e in search.corpus.entries if e.is_inside and e.trial.before["status"] == "ok")
    direct = [e.case for e in usual if e.case.children[0].call.how == "entry"]
    known = [each for each in direct if not search.domain.excuse(each)]
    return sorted(known[: 2 * _CASES], key=lambda each: abs(nodes.size(each) - 30))[:_CASES]
