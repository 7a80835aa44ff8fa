"""Scores from the target's own calls: their time, or their peak memory."""

from dataclasses import replace
from functools import partial

from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput, OriginalFailed
from evolve_lsp.core.measurements import Gap, GapKind, Measurement, Metric
from evolve_lsp.core.scratch import machine_lock
from evolve_lsp.evaluate.probe import Probe
from evolve_lsp.evaluate.scoring import briefing, noise
from evolve_lsp.evaluate.scoring.call_figures import WORKLOAD_STEP, CallFigures
from evolve_lsp.evaluate.scoring.paired import pair_count
from evolve_lsp.evaluate.scoring.scorer import Calibration
from evolve_lsp.probes.protocol.commands import MeasureResult

# Fixed before anything is measured, so that luck cannot choose when to stop.
_PAIRS = {Metric.TIME: (3, 8), Metric.MEMORY: (2, 4)}
_FEW_PAIRS, _SLOW_SECONDS = 4, 0.1
"""Slow calls get fewer pairs at first, which is enough for a clear result."""
_SECOND_BUDGET = 10.0
_NO_WORKLOAD = "No workload was found:"


class CallScorer:
    def __init__(self, probe: Probe, metric: Metric, *, has_workload: bool) -> None:
        """With `has_workload`, the user has said which inputs matter."""
        self._probe = probe
        self._metric = metric
        self._has_workload = has_workload
        self._has_shared_inputs = False

    async def prepare(self) -> Calibration:
        findings, metric = self._probe.findings, self._metric
        if metric is Metric.MEMORY and findings["peak_bytes"] is None:
            raise BadInput(
                "The peak memory of a call cannot be measured in this language, since it depends "
                "on when the garbage collector runs. Give an `eval` command that prints a score "
                "for memory, or leave out `metric`."
            )
        summary = briefing.summary(findings, metric)
        told = briefing.for_model(findings, metric)
        lacks_workload = findings["lacks_workload"] and not self._has_workload
        return Calibration(metric, 1.0, summary, told, lacks_workload)

    async def measure(self, changes: ChangeSet, *, thorough: bool) -> Measurement:
        quick, usual = _PAIRS[self._metric]
        if not thorough:
            if not self._has_shared_inputs:
                await self._probe.draw(changes, thorough=False)
                self._has_shared_inputs = True
            return await self._measure(changes, quick, thorough=False)
        seconds = (await self._probe.draw(changes, thorough=True))["scored_seconds"]
        first = _FEW_PAIRS if seconds > _SLOW_SECONDS else usual
        second = pair_count(max(seconds, _SLOW_SECONDS), _SECOND_BUDGET, usual, 2 * usual)
        return await noise.settled(
            partial(self._measure, changes, first, thorough=True),
            partial(self._measure, changes, second, thorough=True, effort=3),
        )

    async def _measure(
        self, changes: ChangeSet, pairs: int, *, thorough: bool, effort: int = 1
    ) -> Measurement:
        async with machine_lock(alone=True):
            report = await self._probe.measure(changes, pairs, thorough=thorough, effort=effort)
        if not any(each["role"] == "scored" for each in report["inputs"]):
            self._has_shared_inputs = False
            raise OriginalFailed("The original failed on every input that was to be timed.")
        findings = self._probe.findings
        is_tested = findings["is_recorded"] and not findings["has_cut_arguments"]
        figures = CallFigures(report, is_tested=is_tested, has_workload=self._has_workload)
        measured = figures.of_memory() if self._metric is Metric.MEMORY else figures.of_time()
        if measured.is_gain or not (lack := _lack_of_workload(report)):
            return measured
        gap = Gap(f"{_NO_WORKLOAD} {lack}.", WORKLOAD_STEP, GapKind.NO_WORKLOAD)
        return replace(measured, behaviour=replace(measured.behaviour, gap=gap))


def _lack_of_workload(report: MeasureResult) -> str | None:
    """Says why the timed inputs could have hidden a gain, if they could."""
    if report.get("misses_the_change"):
        return "no call that can be timed runs the lines that the rewrite changes"
    if report.get("lacks_growth"):
        return "no larger input makes the changed loop costly, so only small calls were timed"
    return None
