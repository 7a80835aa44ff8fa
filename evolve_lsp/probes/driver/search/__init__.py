"""The search for an input on which two versions differ, stage by stage, the cheapest first.

It ends with `Differs`, or with its coverage. Hooks in both versions report the sites that a call
reached, its path and its operands, and plant the faults. Operands may be private, so each reply
lists the texts that were learned, and the product asks again with masking if one is a secret.
"""

from __future__ import annotations

from ...inputs.hints import LOWERED_THRESHOLD
from ...protocol.worker import GeneratorCall
from ...values import nodes
from ...values.nodes import Node
from .. import counterexamples
from ..backend import VERSIONS, Variant
from ..examiner import Differs
from ..trial_runner import TrialLimits
from . import sizes
from .declared import add_declared
from .excuses import retry_inside_the_domain
from .faults import expose_faults
from .guided import GuidedSearch
from .holding import compare_held_values
from .input_search import InputSearch
from .methods import with_each_question
from .program import compare_program_calls
from .provisions import Provisions
from .rest import with_few_arguments
from .rows import vary_rows
from .staleness import look_for_stale_answers
from .strategies import called_thrice
from .surroundings import on_later_days, vary_environment

_SHARES_AFTER_WIDENING = (0.5, 0.25, 0.1)
_SHARE_WHILE_UNTESTED = 4
_SUGGESTED_SECONDS = 2.0
_FEW_TRIED = 1_500


def run(search: InputSearch, suggested: list[str]) -> None:
    _compare_known(search)
    compare_program_calls(search)
    if not search.examiner.compares:
        sizes.timed_sizes(search)  # Only new state and new effects are looked for.
        return
    is_thorough = search.effort.is_thorough
    search.start()
    add_declared(search)
    vary_rows(search)
    vary_environment(search)
    _compare_suggested(search, suggested)
    guided = GuidedSearch(search)
    _explore(search, guided)
    provisions = Provisions(search)
    for share in _SHARES_AFTER_WIDENING if is_thorough else _SHARES_AFTER_WIDENING[:1]:
        if not (provisions.explore() or (is_thorough and provisions.explore_frontier())):
            break
        guided.run(share)
    if is_thorough and search.coverage.untested():
        compare_program_calls(search, is_traced=True)
    if is_thorough and search.coverage.untested():
        guided.run(_SHARE_WHILE_UNTESTED, while_untested=True)
        if provisions.explore_frontier() or not search.coverage.untested():
            guided.run(_SHARES_AFTER_WIDENING[0])
    compare_held_values(search)
    look_for_stale_answers(search)
    on_later_days(search)
    sizes.every_small_number(search)
    retry_inside_the_domain(search)
    if is_thorough:
        expose_faults(search, guided)
        if _deserves_more(search):
            provisions.explore_frontier()
            guided.run(_SHARE_WHILE_UNTESTED / 2)
            expose_faults(search, guided)
        retry_inside_the_domain(search)
        sizes.past_the_stack(search)
        sizes.past_the_limits_on_length(search)
        sizes.above_the_timed_size(search)
        sizes.at_full_size(search)
    sizes.timed_sizes(search)
    passed = sizes.past_thresholds(search)
    if is_thorough:
        sizes.memoized_original(search)
        _with_thresholds_lowered(search, passed)


def _deserves_more(search: InputSearch) -> bool:
    """Whether every changed line has run, and the evidence is still thin."""
    coverage = search.coverage
    is_brief = search.tried < _FEW_TRIED and coverage.survivors()
    is_thin = is_brief or coverage.is_weak() or coverage.untaken_in_helpers()
    return bool(is_thin) and not coverage.untested()


def returning_cases(search: InputSearch) -> list[Node]:
    """Searches for calls on which the original returns, starting from some on which it raises."""
    search.start()
    add_declared(search)
    _explore(search, GuidedSearch(search), share=0.3)
    Provisions(search).explore()
    entries = (each for each in search.corpus.entries if each.is_inside and each.path)
    return [e.case for e in entries if e.trial.before["status"] == "ok" and nodes.is_direct(e.case)]


def _compare_known(search: InputSearch) -> None:
    """Compares the cases that rejected earlier candidates, and then the tests' own."""
    examiner, runner, seeds = search.examiner, search.runner, search.case_set.seeds
    limits = TrialLimits(2 + 10 * max(seed.seconds for seed in seeds), is_traced=False)
    known = (counterexamples.earlier(examiner), [seed.case() for seed in seeds])
    for cases, is_recorded in zip(known, (False, True)):
        jobs = [runner.job(case, limits, is_recorded) for case in cases]
        examiner.examine(cases, jobs, limits, is_trusted=True)


def _compare_suggested(search: InputSearch, sources: list[str]) -> None:
    """Compares a model's inputs. They are no evidence, so the domain judges them as any others."""
    calls = (GeneratorCall(source=s, size=8, seed=0, seconds=_SUGGESTED_SECONDS) for s in sources)
    made = (search.runner.workers["original"].generate_case(call)["case"] for call in calls)
    cases = list(map(nodes.unpack, filter(None, made)))
    slow = [t.case for t in search.compare(cases, search.limits) if "outcome" not in t.before]
    if slow:
        search.forget_inputs()
    search.compare(slow, TrialLimits(_SUGGESTED_SECONDS), keeps=False)


def _explore(search: InputSearch, guided: GuidedSearch, share: float = 1.0) -> None:
    mutator = search.mutator
    search.compare_some(iter(mutator.relabellings()), share / 4)
    search.compare_some((called_thrice(search, seed) for seed in search.seeds[:3]), share / 4)
    search.compare_some(with_few_arguments(search), share / 4)
    search.compare_some(with_each_question(search), share / 4)
    search.compare_some(mutator.edge_cases([*search.seeds, *search.callers]), share)
    search.compare_some(mutator.boundaries(search.seeds[:6]), share / 4)
    guided.run(share)


def _with_thresholds_lowered(search: InputSearch, passed: set[int]) -> None:
    """Lowers the sizes in the code that no input could pass, and searches again. It comes last."""
    backend, coverage = search.backend, search.coverage
    unreached = [coverage.sites["rewrite"][at]["line"] for at in coverage.unreached("rewrite")]
    known = set(search.case_set.hints.constants)
    added = {n for n in backend.thresholds("rewrite", unreached) if not {n - 1, n, n + 1} & known}
    kept = backend.thresholds("original", ())
    is_dropped = any(version == "original" for version, _ in coverage.untested())
    beyond = (kept if is_dropped else kept - passed) | (added if unreached else added - passed)
    if not beyond:
        return
    for version in VERSIONS:
        search.runner.use_variant(version, Variant(lowered=tuple(sorted(beyond))))
    search.forget_inputs()
    compared = set(search.examiner.compared)
    try:
        _explore(search, GuidedSearch(search), share=0.5)
    except Differs as differs:
        differs.lead = (
            f"The two differ above {min(beyond):,}, a size that could not be tried. "
            f"With that number lowered to {LOWERED_THRESHOLD}:\n"
        )
        raise
    finally:
        search.examiner.compared = compared
