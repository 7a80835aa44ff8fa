"""Large inputs: the workload, other sizes, and sizes just past the numbers in the source."""

from __future__ import annotations

from typing import Any

from ..inputs.mutation import Mutator
from ..inputs.scaling import length_of, weight
from ..values import nodes
from ..values.nodes import Node
from . import verdicts
from .examiner import Examiner
from .stage import Recipe, Stage, Workload
from .task import Task

_BIG_SECONDS, _BIG_WEIGHT = 0.015, 20_000
_FACTORS = (2.0, 3.0, 5.0, 9.0, 17.0, 33.0)
_MOST_THRESHOLDS = 4
_PAST_THE_RECURSION_LIMIT = 1_100
_REMEMBERED_SIZES = (40, 75, 100, 200)


class LargeInputs:
    def __init__(self, task: Task, stage: Stage, examiner: Examiner, mutator: Mutator) -> None:
        self._task = task
        self._stage = stage
        self._examiner = examiner
        self._mutator = mutator
        self._is_thorough = task.request["is_thorough"]
        self.passed: set[int] = set()
        """Numbers in the source that some compared input was larger than."""

    def try_workload(self) -> None:
        slowest = max((each.seconds for each in self._stage.workloads), default=0.0)
        self._try([(w.recipe, w.factor) for w in self._stage.workloads], 0.2 + 10 * slowest)

    def try_other_sizes(self) -> None:
        stage, rng = self._stage, self._task.rng
        recipes = stage.recipes[: 12 if self._is_thorough else 4]
        recipes += [each.recipe for each in stage.workloads] * 2
        self._try([(each, rng.choice(_FACTORS)) for each in recipes], 0.02, most=5_000)
        if not self._is_thorough:
            return
        big = [(each.recipe, _big_factor(each)) for each in stage.workloads[:1]]
        big = [pair for pair in big if pair[1] > 1.5 * stage.workloads[0].factor]
        self._try(big, 0.5 + 10 * max((each.seconds for each in stage.workloads), default=0.0))
        linked = [each for each in stage.recipes if each.growth.edge or each.growth.part == "links"]
        chains = [each._replace(growth=each.growth._replace(is_chain=True)) for each in linked[:1]]
        self._try([(each, _PAST_THE_RECURSION_LIMIT) for each in chains], 1.0, most=2 * _BIG_WEIGHT)

    def _try(self, sizes: list[tuple[Recipe, float]], seconds: float, most: int = 0) -> None:
        cases = []
        for recipe, factor in sizes:
            case = self._stage.make(self._examiner.before, recipe, factor, self._task.hash_seed())
            if isinstance(case, Node) and not (most and weight(case) > most):
                cases.append(case)
                if self._examiner.compares and (not most or self._is_thorough):
                    cases.append(self._mutator.scrambled(nodes.copy(case)))
        self._examiner.examine(cases, seconds + self._stage.set_up_allowance)

    def try_thresholds(self, new: list[Any]) -> None:
        """A number in the source may be a size above which it does something else."""
        known = [each for each in self._stage.hints.constants if type(each) is int and each <= 5000]
        numbers = sorted({int(c) for c in new if type(c) in (int, float) and 8 <= c < 1e12})
        shared = sorted({each for each in known if each >= 8})[-1:] * self._is_thorough
        for number in [*numbers[-_MOST_THRESHOLDS:], *shared]:
            before = len(self._examiner.compared)
            is_covered = number in shared and self._is_below_workload(number)
            if not is_covered:
                self._try_past(number)
            if is_covered or len(self._examiner.compared) > before:
                self.passed.add(number)

    def _is_below_workload(self, number: int) -> bool:
        return any(w.factor * self._unit(w.recipe) > number for w in self._stage.workloads)

    def _try_past(self, number: int) -> None:
        seconds, heaviest = (10.0, 1_200_000) if self._is_thorough else (0.5, 60_000)
        sizes = []
        for workload in self._stage.workloads:
            growth = workload.recipe.growth
            factor = (number * 1.1 + 2) / self._unit(workload.recipe)
            ratio = factor / workload.factor
            power = 0 if _is_numeric(workload) else 2 if growth.part == "every" else 1
            heft = workload.weight * ratio**power
            if heft > heaviest or factor < 1:
                continue
            if workload.seconds * min(ratio, 1e6) ** min(workload.exponent, 20) < seconds:
                sizes.append((heft, workload.recipe, factor))
            elif growth.part == "outer" and heft < heaviest / 8:
                # The same few values again and again are often cheap for the original.
                repeated = workload.recipe._replace(growth=growth._replace(renames="none"))
                sizes.append((heft, repeated, factor))
        sizes.sort(key=lambda each: each[0])
        self._try([s[1:] for at, s in enumerate(sizes) if not at or s[0] < 60_000], seconds)

    def _unit(self, recipe: Recipe) -> int:
        if recipe.seed is None:
            return 1
        return length_of(nodes.unpack(recipe.seed), self._stage.domain, recipe.growth)

    def try_with_memo(self) -> None:
        """An exponential recursion reaches larger numbers if it remembers its answers."""
        stage, examiner = self._stage, self._examiner
        steep = [each for each in stage.workloads if _is_numeric(each) and each.exponent > 4]
        if not steep or stage.place:
            return
        recipe = steep[0].recipe
        case = stage.make(examiner.before, recipe, steep[0].factor, 0)
        assert isinstance(case, Node)
        jobs = [stage.job(case, "outcome", 5.0)]
        [plain] = examiner.before.trials(jobs)
        examiner.replace(original={"remembers": True})
        if verdicts.agree(plain, examiner.before.trials(jobs)[0]):
            self._try([(recipe, size / self._unit(recipe)) for size in _REMEMBERED_SIZES], 0.1)
        examiner.replace(original={})


def _is_numeric(workload: Workload) -> bool:
    return bool(workload.recipe.growth.sizes) and not workload.recipe.growth.part


def _big_factor(workload: Workload) -> float:
    """Well above the timed size, but still quick. A number alone costs nothing to build."""
    seconds = 8 * _BIG_SECONDS if _is_numeric(workload) else _BIG_SECONDS
    by_time = max(1.0, seconds / workload.seconds) ** (1 / workload.exponent)
    by_weight = max(1.0, _BIG_WEIGHT / workload.weight)
    if workload.recipe.growth.part == "every":
        by_weight **= 0.5
    return float(workload.factor * min(by_time, by_weight, 100))
