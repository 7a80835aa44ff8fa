"""Adds to a `bench`'s score what the target's own calls in that command show."""

import math
import statistics
from dataclasses import replace

from evolve_lsp.core import units, wording
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import Discard, OriginalFailed
from evolve_lsp.core.measurements import Measurement, Metric, Score
from evolve_lsp.core.scratch import machine_lock
from evolve_lsp.core.stats import ratio_interval
from evolve_lsp.evaluate.probe import Probe
from evolve_lsp.evaluate.scoring import briefing
from evolve_lsp.evaluate.scoring.scorer import Calibration, Scorer

_TOLERANCE = 1.1


class ProgramScorer:
    """The score stays the whole command's."""

    def __init__(self, command: Scorer, probe: Probe, metric: Metric) -> None:
        self._command = command
        self._probe = probe
        self._metric = metric

    async def prepare(self) -> Calibration:
        found = await self._command.prepare()
        told = [found.briefing, *briefing.beside_a_bench(self._probe.findings)]
        return replace(found, briefing="\n".join(told))

    async def measure(self, changes: ChangeSet, *, thorough: bool) -> Measurement:
        measured = await self._command.measure(changes, thorough=thorough)
        program = self._probe.findings["program"]
        if not (thorough and program and program["timed_share"] and self._metric is Metric.TIME):
            return measured
        try:
            async with machine_lock(alone=True):
                timed = await self._probe.measure_program(changes)
        except (Discard, OriginalFailed):
            return measured
        if not (pairs := timed["pairs"]):
            return measured
        gain = ratio_interval([each["original"] / each["rewrite"] for each in pairs])
        gain = _widened(gain, timed["sampling_error"])
        # A part cannot gain less than the whole, so the replay has missed what the change does.
        if measured.is_gain and gain.value * _TOLERANCE < measured.score.low:
            return measured
        name = self._probe.scope.target.name
        before = statistics.median(each["original"] for each in pairs) / program["calls"]
        line = (
            f"{name} itself: {wording.gain_with_interval(Metric.TIME, gain)} "
            f"on the program's {briefing.call_count(program)}, at "
            f"{units.duration(before / gain.value)} a call in place of {units.duration(before)}, "
            f"from {timed['timed_calls']} timed."
        )
        line += briefing.partial_share(program)
        return replace(measured, evidence=(*measured.evidence, line), function_gain=gain)


def _widened(gain: Score, sampling_error: float) -> Score:
    """Adds to the interval over the pairs what another sample of the calls might change."""
    factor = math.exp(math.hypot(math.log(gain.high / gain.value), 2 * sampling_error))
    return Score(gain.value, gain.value / factor, gain.value * factor)
