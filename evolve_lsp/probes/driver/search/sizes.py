"""Compares large inputs: the timed ones, and those past the platform's limits and the source's."""

from __future__ import annotations

import math
import re
from itertools import islice

from ...inputs import extremes
from ...inputs.atoms import awkward_numbers
from ...inputs.scaling import length_of
from ...values import dialect, nodes
from ...values.nodes import Node
from .. import verdicts
from ..backend import UNCHANGED, VERSIONS, Variant
from ..findings import CaseRecipe, Workload
from ..trial_runner import PairedTrial, TrialLimits
from .input_search import InputSearch

_BIG_SECONDS, _BIG_WEIGHT = 0.015, 20_000
_MOST_THRESHOLDS = _MOST_DEEPENED = 4
_MOST_ENLARGEMENTS = 2
_MEMOIZED_SIZES = (40, 75, 100, 200)
_LENGTHS = (24, 96, 1_500, 20_000, 150_000)
"""The first two give the original's rate of growth. The last is past any limit on arguments."""
_MOST_STEPS, _USUAL_ROOM, _MOST_COLUMNS = 2_500_000, 26_000, 4
_HAS_A_LIMIT = re.compile(
    r"\.\.\.|[(,] ?\*\w|apply\(|[Aa]rray\b|dtype|astype|struct|bytes|<<|\| ?0"
)
"""Finds code that has a limit of its own: spread arguments, or numbers of a fixed width."""
_NARROW = re.compile(r"[Ii]nt(8|16)|bytearray|Clamped")
_SPREADS = re.compile(r"[(,] *\.\.\.\w|\.apply\(")
_MAY_RECURSE = r"\b(def|function|lambda|json|JSON|deepcopy|structuredClone|repr|str|hash|flat)\b|=>"
"""Finds new functions, and those of the platform that call themselves."""
_LONG_SECONDS = 3.0
_DENSE, _SPARSE = 2_100, 40


def _compare(search: InputSearch, cases: list[Node], seconds: float) -> list[PairedTrial]:
    """Compares cases without counting steps, and with hooks only while changed code is untested."""
    seconds += search.case_set.set_up_allowance
    is_traced = search.examiner.compares and bool(search.coverage.untested())
    return search.compare(cases, TrialLimits(seconds * (1 + is_traced), 0, is_traced), keeps=False)


def _compare_grown(
    search: InputSearch, sizes: list[tuple[CaseRecipe, float]], seconds: float
) -> list[PairedTrial]:
    """Compares each recipe's case at its factor, and a scrambled copy of that case."""
    cases = []
    for recipe, factor in sizes:
        worker, salt = search.runner.workers["original"], search.rng.randrange(2**32)
        if isinstance(case := search.case_set.make(worker, recipe, factor, salt), Node):
            cases.append(case)
            cases += (
                [search.mutator.scrambled(nodes.copy(case))] if search.examiner.compares else []
            )
    return _compare(search, cases, seconds)


def _slowest(search: InputSearch) -> float:
    return max((each.seconds for each in search.case_set.workloads), default=0.0)


def timed_sizes(search: InputSearch) -> None:
    sizes = [(each.recipe, each.factor) for each in search.case_set.workloads]
    _compare_grown(search, sizes, 0.2 + 10 * _slowest(search))


def above_the_timed_size(search: InputSearch) -> None:
    for workload in search.case_set.workloads[:1]:
        # The study's seconds may be those of a busy machine, so processor time corrects them.
        for _ in range(_MOST_ENLARGEMENTS if workload.recipe.growth.is_numeric else 1):
            if (factor := _big_factor(workload)) <= 1.5 * workload.factor:
                return
            trials = _compare_grown(
                search, [(workload.recipe, factor)], 0.5 + 10 * _slowest(search)
            )
            if not trials or trials[0].before["status"] != "ok":
                return
            workload = workload._replace(factor=factor, seconds=trials[0].before["seconds"] + 1e-6)


def at_full_size(search: InputSearch) -> None:
    """Compares the inputs on which a gain is confirmed, where no other stage goes as far."""
    for at, workload in enumerate(each for each in search.case_set.workloads if each.is_scored):
        if workload.full_factor > 1.2 * (workload.factor if at else _big_factor(workload)):
            seconds = 0.5 + 4 * workload.at(workload.full_factor).seconds
            worker, salt = search.runner.workers["original"], search.rng.randrange(2**32)
            case = search.case_set.make(worker, workload.recipe, workload.full_factor, salt)
            _compare(search, [case] if isinstance(case, Node) else [], seconds)


def _big_factor(workload: Workload) -> float:
    # A number alone costs nothing to build, so it may take longer to run.
    seconds = 8 * _BIG_SECONDS if workload.recipe.growth.is_numeric else _BIG_SECONDS
    by_time = max(1.0, seconds / workload.seconds) ** (1 / workload.exponent)
    by_weight = max(1.0, _BIG_WEIGHT / workload.weight)
    if workload.recipe.growth.part == "every":
        by_weight **= 0.5
    return float(workload.factor * min(by_time, by_weight, 100))


def past_thresholds(search: InputSearch) -> set[int]:
    """Compares inputs larger than each number in the source, and returns the numbers passed."""
    passed = set()
    case_set, compared = search.case_set, search.examiner.compared
    new = {int(c) for c in search.new_constants if isinstance(c, (int, float)) and 8 <= c < 1e12}
    known = {c for c in case_set.hints.constants if type(c) is int and 8 <= c <= 5000}
    shared = sorted(known)[-1:] * search.effort.is_thorough
    for number in [*sorted(new)[-_MOST_THRESHOLDS:], *shared]:
        before = len(compared)
        timed = (each.factor * _unit(search, each.recipe) for each in case_set.workloads)
        is_covered = number in shared and any(size > number for size in timed)
        if not is_covered:
            _compare_past(search, number)
        if is_covered or len(compared) > before:
            passed.add(number)
    return passed


def _compare_past(search: InputSearch, number: int) -> None:
    seconds, heaviest = (10.0, 1_200_000) if search.effort.is_thorough else (0.5, 60_000)
    sizes = []
    for workload in search.case_set.workloads:
        recipe, growth = workload.recipe, workload.recipe.growth
        factor = (number * 1.1 + 2) / _unit(search, recipe)
        ratio = factor / workload.factor
        power = 0 if growth.is_numeric else 2 if growth.part == "every" else 1
        load = workload.weight * ratio**power
        if load > heaviest or factor < 1:
            continue
        if workload.seconds * min(ratio, 1e6) ** min(workload.exponent, 20) < seconds:
            sizes.append((load, recipe, factor))
        elif growth.part == "outer" and load < heaviest / 8:
            # The same few values again and again are often cheap for the original.
            sizes.append((load, recipe._replace(growth=growth._replace(renames="none")), factor))
    sizes.sort(key=lambda each: each[0])
    light = sizes[:1] + [each for each in sizes[1:] if each[0] < 60_000]
    _compare_grown(search, [(recipe, factor) for _, recipe, factor in light], seconds)


def _unit(search: InputSearch, recipe: CaseRecipe) -> int:
    """Returns the size of the recipe's case at a factor of 1."""
    return (
        length_of(nodes.unpack(recipe.seed), search.case_set.domain, recipe.growth)
        if recipe.seed
        else 1
    )


def memoized_original(search: InputSearch) -> None:
    """Compares on larger numbers, by memoizing an original whose recursion is exponential."""
    case_set = search.case_set
    steep = [w for w in case_set.workloads if w.recipe.growth.is_numeric and w.exponent > 4]
    if not steep or case_set.held_at:
        return
    recipe = steep[0].recipe
    case = case_set.make(search.runner.workers["original"], recipe, steep[0].factor, 0)
    assert isinstance(case, Node)
    jobs = [case_set.job(case, "outcome", 5.0)]
    [plain] = search.runner.workers["original"].trials(jobs)
    search.runner.use_variant("original", Variant(memoizes=True))
    if verdicts.agree(plain, search.runner.workers["original"].trials(jobs)[0]):
        _compare_grown(search, [(recipe, n / _unit(search, recipe)) for n in _MEMOIZED_SIZES], 0.1)
    search.runner.use_variant("original", UNCHANGED)


def _changed_text(search: InputSearch) -> str:
    """Returns the rewrite's lines that the original lacks."""
    old, new = (search.backend.source(version).lines for version in VERSIONS)
    known = {line.strip() for line in old}
    return "\n".join(line for line in new if line.strip() not in known)


def past_the_stack(search: InputSearch) -> None:
    """Deepens the smallest recorded case that holds a chain, a tree or a graph."""
    depth, name = dialect.current().depth, search.backend.entry_name.rpartition(".")[2]
    if not re.search(rf"\b{re.escape(name)}\b|{_MAY_RECURSE}", _changed_text(search)):
        return
    for case in sorted(search.seeds, key=nodes.size)[:_MOST_DEEPENED]:
        if deep := list(islice(extremes.deepened(case, search.domain, depth), _MOST_DEEPENED)):
            _compare(search, deep, _LONG_SECONDS)
            return


def past_the_limits_on_length(search: InputSearch) -> None:
    """Lengthens one collection at a time, as far as the original's rate of growth allows."""
    if not search.limits.steps or search.case_set.schema:
        return
    is_risky = _HAS_A_LIMIT.search(_changed_text(search)) or search.coverage.untested()
    room = 2 * _LENGTHS[-1] if is_risky else _USUAL_ROOM
    columns: set[str] = set()
    for case in search.best_cases(2):
        for at, place in enumerate(islice(search.domain.places(case), 60)):
            is_new = place.column not in columns and len(columns) < _MOST_COLUMNS
            if is_new and extremes.can_lengthen(place) and len(case.items) == 1:
                columns.add(place.column)
                reached = _lengthen(search, case, at, True, room if is_risky else _LENGTHS[2])
                # Repeats are often cheap for the original, and only they overflow a count.
                is_short = reached < max((each for each in _LENGTHS if each <= room), default=0)
                if is_short or _NARROW.search(_changed_text(search)):
                    reached = max(reached, _lengthen(search, case, at, False, room))
                room -= reached
                if 0 < reached < _LENGTHS[-1] and _SPREADS.search(_changed_text(search)):
                    _spread_alone(search, case, at, place.column)


def _spread_alone(search: InputSearch, case: Node, at: int, column: str) -> None:
    """States the rewrite's limit on a length at which the original is too slow to be compared."""
    long = extremes.lengthened(case, search.domain, at, _LENGTHS[-1], False, is_shared=True)
    jobs = [search.runner.job(long, TrialLimits(1.0, is_traced=False))] if long else []
    for report in search.runner.alone("rewrite", jobs):
        if long and "RangeError" in (report["error"] or ""):
            text = f"Assumes that `{column}` has fewer than {_LENGTHS[-1]:,} items. At that length "
            text += "the rewrite throws a RangeError, and the original is too slow to be compared"
            search.examiner.remarks.setdefault(text, long)


def _lengthen(search: InputSearch, case: Node, at: int, is_distinct: bool, room: int) -> int:
    """Compares ever longer inputs, and returns the greatest length."""
    made = [extremes.lengthened(case, search.domain, at, n, is_distinct) for n in _LENGTHS[:2]]
    limits = search.limits._replace(steps=max(search.limits.steps, 50_000))
    trials = search.compare(made, limits, keeps=False)
    if [trial.before["status"] for trial in trials] != ["ok", "ok"]:
        return 0
    few, many = (t.cost + 4 * t.before.get("library_calls", 0) for t in trials)
    small, large = (max(1, trial.before["steps"]) for trial in trials)
    power = max(1.0, math.log(large / small, _LENGTHS[1] / _LENGTHS[0]))
    each = max(many - few, 1) / (_LENGTHS[1] - _LENGTHS[0])
    reached, seconds = _LENGTHS[1], 0.0
    for length in _LENGTHS[2:]:
        steps = large * (length / _LENGTHS[1]) ** power
        # Work in C takes no steps, so the time of the length before must show it.
        is_slow = seconds * length / reached > 0.75 * _LONG_SECONDS
        if max(steps, each * length / 8) > _MOST_STEPS or length > room or is_slow:
            break
        found = _compare_long(search, case, at, length, is_distinct)
        if not found or found[0].before["status"] != "ok":
            break
        growth = found[0].before["seconds"] / max(seconds, 1e-3) / (length / reached)
        reached, seconds = length, found[0].before["seconds"] * max(1.0, growth)
    return reached


def _compare_long(
    search: InputSearch, case: Node, at: int, length: int, is_distinct: bool
) -> list[PairedTrial]:
    """Copying every entry is slow, so it is done only if shared ones make the rewrite fail."""
    seconds = _LONG_SECONDS * (length / _LENGTHS[-1]) ** 0.5
    _, place = search.domain.copy_at(case, at)
    entries = place.node.items if place.is_collection else []
    has_parts = any(node.is_mutable for entry in entries for node in nodes.walk(entry))
    if has_parts and length > _LENGTHS[2]:
        shared = extremes.lengthened(case, search.domain, at, length, is_distinct, is_shared=True)
        limits = TrialLimits(seconds, is_traced=False)
        cases = [shared] if shared else []
        trials = search.runner.run(cases, [search.runner.job(c, limits) for c in cases], limits)
        if all(each.after["error"] in (None, each.before["error"]) for each in trials):
            return trials
    long = extremes.lengthened(case, search.domain, at, length, is_distinct)
    return _compare(search, [long] if long else [], seconds)


def every_small_number(search: InputSearch) -> None:
    """Gives each int argument in turn every small value, and then ever larger awkward ones."""
    seed = search.seeds[0]
    arguments = seed.children[0].items
    spots = [at for at, value in enumerate(arguments) if type(value) is int][:2]
    is_numeric = len(seed.items) == 1 and not any(type(value) is Node for value in arguments)
    is_dense = len(arguments) == 1 and is_numeric and search.effort.is_thorough
    for at in spots:
        awkward = awkward_numbers(search.rng) if is_numeric else []
        for values in (range(_DENSE if is_dense else _SPARSE), awkward):
            cases = (_with_argument(seed, at, value) for value in values)
            search.compare_some(cases, 5 if is_dense else 0.5, ends_when_slow=True)


def _with_argument(seed: Node, at: int, value: int) -> Node:
    case = nodes.copy(seed)
    case.children[0].items[at] = value
    return case
