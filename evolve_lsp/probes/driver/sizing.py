"""Finds the size at which the original does enough work on a recipe's cases to be timed."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..inputs.scaling import weight
from ..protocol.worker import JobReport
from ..values.nodes import Node
from .findings import CaseRecipe, CaseSet, Workload
from .worker_process import WorkerProcess

TARGET_SECONDS, _LONGEST_AIM = 0.002, 0.04
HEAVIEST = 20_000
_FULL_SIZE, _FULL_WEIGHT, FULL_SECONDS = 2_000, 50_000, 1.0
"""A confirmation's inputs have this size, if their weight and the time of a call allow it."""
_STEPS = 14
_TICK = 1e-8
"""The least time that a call counts as, since a clock may not have moved."""
_LARGEST_FACTOR = 1e8
_FAILURES = {
    "raised": "raises",
    "crashed": "raises",
    "blocked": "is stopped because it",
    "unbuildable": "cannot be given it:",
    "timeout": "takes too long",
    "died": "ends the process",
    "large": "gives too large a result",
    "skipped": "was not run",
}


class _SizeSample(NamedTuple):
    factor: float
    seconds: float
    weight: int


class Sizing:
    def __init__(self, case_set: CaseSet, worker: WorkerProcess) -> None:
        self._case_set = case_set
        self._worker = worker
        self.problem = ""
        """Why the last input was of no use."""

    def costs(self, cases: list[Node], seconds: float) -> list[float | None]:
        """Times the original on each case: None if it fails, and infinity if it times out."""
        jobs = [self._case_set.timing_job(case, seconds) for case in cases]
        return list(map(self._cost, self._worker.trials(jobs, self._case_set.is_alone, len(jobs))))

    def _cost(self, report: JobReport) -> float | None:
        if report["status"] == "ok":
            return max(_TICK, report["seconds"])
        self.problem = f"the original {_FAILURES[report['status']]} {report['error'] or ''}"
        return math.inf if report["status"] == "timeout" else None

    def calibrate(self, recipe: CaseRecipe, factor: float, seconds: float) -> Workload | None:
        samples: list[_SizeSample] = []
        ceiling, has_failed = math.inf, False
        for _ in range(_STEPS):
            cost, size = self._try(recipe, factor, seconds if samples else max(seconds, 5.0))
            if cost is None or (samples and cost > max(4 * _aim(samples), 2 * samples[0].seconds)):
                ceiling, has_failed = factor, has_failed or cost is None
            elif cost < math.inf:
                samples.append(_SizeSample(factor, cost, size))
            if not samples:
                return None
            last = samples[-1]
            if last.seconds > _aim(samples) * 0.7 or last.weight > HEAVIEST * 0.7:
                break
            factor = _next_factor(samples, ceiling)
            if factor < last.factor * 1.02 or factor > _LARGEST_FACTOR:
                break
        # Just below a recursion limit, a rewrite with one more frame would fail unfairly.
        safe = [each for each in samples if each.factor <= ceiling / 2] if has_failed else samples
        best = (safe or samples[:1])[-1]
        first = samples[0].seconds
        enough = min(8 * first, max(TARGET_SECONDS / 4, 2 * first), _LONGEST_AIM / 2)
        has_grown = best.seconds > enough
        is_open = has_grown and not has_failed
        full = _full_factor(recipe, samples, best, FULL_SECONDS / 2) if is_open else best.factor
        return Workload(recipe, *best, _exponent(samples), has_grown, full)

    def is_steep(self, workload: Workload) -> bool:
        """Whether the time grows clearly faster than the size, up to a confirmation's size."""
        factors = workload.full_factor / 4, workload.full_factor
        small, large = (self._try(workload.recipe, each, FULL_SECONDS)[0] for each in factors)
        return bool(small and large and large > 7 * small)

    def calibrate_generator(self, recipe: CaseRecipe) -> Workload | None:
        return self.calibrate(recipe, 8, 0.05) or self.calibrate(recipe, 100, 0.05)

    def _try(self, recipe: CaseRecipe, factor: float, seconds: float) -> tuple[float | None, int]:
        case = self._case_set.make(self._worker, recipe, factor, 0)
        if isinstance(case, str):
            self.problem = case
            return None, 0
        return self.costs([case], seconds)[0], weight(case)


def _aim(samples: list[_SizeSample]) -> float:
    """Returns the seconds to aim for, well above the smallest input's, which may be overhead."""
    return max(TARGET_SECONDS, min(16 * samples[0].seconds, _LONGEST_AIM))


def _exponent(samples: list[_SizeSample]) -> float:
    if len(samples) < 2:
        return 1.0
    small, large = samples[-2:]
    return max(1.0, math.log(large.seconds / small.seconds) / math.log(large.factor / small.factor))


def _weight_exponent(samples: list[_SizeSample]) -> float:
    return _exponent([each._replace(seconds=each.weight) for each in samples])


def _next_factor(samples: list[_SizeSample], ceiling: float) -> float:
    last = samples[-1]
    step = min(12.0, (_aim(samples) / last.seconds) ** (1 / _exponent(samples)))
    if len(samples) > 1 and last.weight > samples[-2].weight:
        step = min(step, (HEAVIEST / last.weight) ** (1 / _weight_exponent(samples)))
    wanted = last.factor * max(step, 1.15)
    return float(wanted if wanted < ceiling * 0.9 else math.sqrt(last.factor * ceiling))


def _full_factor(
    recipe: CaseRecipe, samples: list[_SizeSample], best: _SizeSample, most_seconds: float
) -> float:
    """Extrapolates to a size like that of real data. A number has no such size."""
    if recipe.growth.is_numeric or 2 * best.factor * recipe.unit > _FULL_SIZE:
        return best.factor
    by_time = (most_seconds / best.seconds) ** (1 / _exponent(samples))
    by_weight = (_FULL_WEIGHT / best.weight) ** (1 / _weight_exponent(samples))
    return max(best.factor, min(_FULL_SIZE / recipe.unit, best.factor * min(by_time, by_weight)))
