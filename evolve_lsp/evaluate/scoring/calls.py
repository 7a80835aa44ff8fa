"""Scores from the target's own calls: their time, or their peak memory."""

import statistics
from collections.abc import Sequence
from typing import Literal

from evolve_lsp.core import limits, units, wording
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.records import Measurement, Metric, Score
from evolve_lsp.core.scratch import machine_lock
from evolve_lsp.core.stats import SMALLEST_GAIN, ratio_interval
from evolve_lsp.core.text import one_line
from evolve_lsp.evaluate.probe import Probe
from evolve_lsp.evaluate.scoring import briefing
from evolve_lsp.evaluate.scoring.scorer import Calibration
from evolve_lsp.probes.protocol.commands import BothVersions, MeasureResult

# Fixed before anything is measured, so that luck cannot choose when to stop.
_PAIRS = {Metric.TIME: (3, 8), Metric.MEMORY: (2, 4)}
_SESSION_SECONDS = 0.1
"""What a rewrite adds to the import is spread over this much of the original's work."""
_SET_UP_NOISE = 1.5
"""A first call is timed once in each process. Beyond this factor, it counts like the import."""
_SLOWER = 1 / 1.1
_NOTICEABLE_IMPORT = 0.002
_NOTICEABLE_BYTES = 32 * limits.KB
_FRAME_BYTES = limits.KB
"""This much is added to both peaks, so that a few bytes make no ratio."""
_State = Literal["cold", "warm"]


class CallScorer:
    def __init__(self, probe: Probe, metric: Metric) -> None:
        self._probe = probe
        self._metric = metric

    async def prepare(self) -> Calibration:
        findings, metric = self._probe.findings, self._metric
        if metric is Metric.MEMORY and findings["peak_bytes"] is None:
            raise BadInput(
                "The peak memory of a call cannot be measured in this language, since it depends "
                "on when the garbage collector runs. Give an `eval` command that prints a score "
                "for memory, or leave out `metric`."
            )
        summary = briefing.summary(findings, metric)
        return Calibration(metric, 1.0, summary, briefing.for_model(findings, metric))

    async def measure(self, changes: ChangeSet, *, thorough: bool) -> Measurement:
        count = _PAIRS[self._metric][thorough]
        async with machine_lock(alone=True):
            report = await self._probe.measure(changes, count, thorough=thorough)
        if not any(each["is_scored"] for each in report["inputs"]):
            raise Discard(Reason.SCORE, "The original failed on every input that was to be timed.")
        figures = _Figures(report, self._probe.findings["is_recorded"])
        return figures.of_memory() if self._metric is Metric.MEMORY else figures.of_time()


def _added(figure: BothVersions) -> float:
    return figure["rewrite"] - figure["original"]


def _peaks(figures: list[BothVersions]) -> list[tuple[int, int]]:
    return [(int(each["original"]), int(each["rewrite"])) for each in figures]


class _Figures:
    """Turns what the pairs of processes measured into a score, notes and evidence."""

    def __init__(self, report: MeasureResult, is_tested: bool) -> None:
        self._small_size = "the tests' size" if is_tested else "a small size"
        self._inputs = report["inputs"]
        self._pairs = report["pairs"]
        self._queries = report.get("queries")
        self._timed = [pair for pair in self._pairs if pair["cold"]]
        self._scored = [at for at, each in enumerate(self._inputs) if each["is_scored"]]
        self._small = [at for at, each in enumerate(self._inputs) if each["is_small"]]
        extras = [_added(pair["import_seconds"]) for pair in self._pairs]
        self._import_seconds = max(0.0, statistics.median(extras))
        self._first_calls = list(filter(None, (pair["first_call_seconds"] for pair in self._pairs)))
        before, after = self._quickest_first_calls()
        self._start_seconds = self._import_seconds + max(0.0, after - _SET_UP_NOISE * before)

    def _quickest_first_calls(self) -> tuple[float, float]:
        before = min((each["original"] for each in self._first_calls), default=0.0)
        return before, min((each["rewrite"] for each in self._first_calls), default=0.0)

    def _call(self, at: int) -> str:
        return f"`{one_line(self._inputs[at]['call'], 160)}`"

    def _speed(self, inputs: Sequence[int], state: _State = "cold", imports: bool = False) -> Score:
        ratios = []
        for pair in self._timed:
            ratio = statistics.geometric_mean(pair[state][at]["ratio"] for at in inputs)
            session = max(_SESSION_SECONDS, sum(pair[state][at]["original"] for at in inputs))
            ratios.append(1 / (1 / ratio + imports * self._start_seconds / session))
        return ratio_interval(ratios)

    def _times(self, inputs: Sequence[int], state: _State = "cold") -> str:
        """Words both times. One comes from the paired ratio, which two medians can contradict."""
        before = statistics.geometric_mean(
            statistics.median(pair[state][at]["original"] for pair in self._timed) for at in inputs
        )
        after = before / self._speed(inputs, state).value
        return f"{units.duration(after)} in place of {units.duration(before)}"

    def of_time(self) -> Measurement:
        score = self._speed(self._scored, imports=True)
        notes = [*self._slower_inputs(), *self._import_note(), *self._memory_note()]
        notes += self._set_up_note()
        evidence = [f"{self._times([at])} for {self._call(at)}." for at in self._scored]
        evidence += [*self._averaging(), *self._query_count()]
        if self._small:
            gain = wording.gain(Metric.TIME, self._speed(self._small))
            evidence.append(f"At {self._small_size}: {self._times(self._small)}, {gain}.")
        evidence.append(f"Timed in {len(self._timed)} fresh pairs of processes, taking turns.")
        if self._timed[0]["warm"]:
            warm = self._speed(self._scored, "warm", imports=True)
            cold_gain, warm_gain = (wording.gain(Metric.TIME, each) for each in (score, warm))
            cold = f"Cold, on a new input: {cold_gain}."
            notes.append(f"{cold} Warm, on a repeated one: {warm_gain}.")
            if score.low <= SMALLEST_GAIN < warm.low:
                score = warm
                notes.append("The gain is the warm one, so it holds only where inputs repeat.")
        return Measurement(score, 1.0, score.low > SMALLEST_GAIN, tuple(notes), tuple(evidence))

    def _averaging(self) -> list[str]:
        count = len(self._scored)
        return [f"The gain is the geometric mean over these {count} inputs."] * (count > 1)

    def _query_count(self) -> list[str]:
        if not self._queries:
            return []
        before, after = self._queries["original"], self._queries["rewrite"]
        return [f"SQL queries: {after:,.0f} in place of {before:,.0f} for {self._call(0)}."]

    def _slower_inputs(self) -> list[str]:
        groups = [("on small inputs", self._small)] * bool(self._small)
        large = [at for at in range(len(self._inputs)) if at not in self._small]
        if len(large) > 1:
            groups += [(f"for {self._call(at)}", [at]) for at in large]
        speeds = ((where, self._speed(inputs)) for where, inputs in groups)
        return [
            f"It is {wording.gain(Metric.TIME, speed)} {where}."
            for where, speed in speeds
            if speed.value < _SLOWER and speed.high < 1
        ]

    def _import_note(self) -> list[str]:
        note = f"It adds {units.duration(self._import_seconds)} to the import, which is counted."
        return [note] if self._import_seconds > _NOTICEABLE_IMPORT else []

    def _set_up_note(self) -> list[str]:
        if not self._first_calls:
            return []
        before, after = self._quickest_first_calls()
        return [
            "Calls are timed after a one-time set-up. With it, the first call takes "
            f"{units.duration(after)} in place of {units.duration(before)}."
        ]

    def _memory_note(self) -> list[str]:
        before, after = max(_peaks(self._pairs[0]["peak_bytes"]), key=max, default=(0, 0))
        note = f"It needs more memory: {units.size(after)} in place of {units.size(before)}."
        return [note] if after > max(1.5 * before, before + _NOTICEABLE_BYTES) else []

    def of_memory(self) -> Measurement:
        ratios = []
        for pair in self._pairs:
            kept = max(0, _added(pair["import_bytes"]))
            peaks = _peaks(pair["peak_bytes"])
            each = ((old + _FRAME_BYTES) / (new + kept + _FRAME_BYTES) for old, new in peaks)
            ratios.append(statistics.geometric_mean(each))
        score = ratio_interval(ratios)
        first_peaks = _peaks(self._pairs[0]["peak_bytes"])
        evidence = [
            f"A peak of {units.size(new)} in place of {units.size(old)} for {self._call(at)}."
            for at, (old, new) in zip(self._scored, first_peaks, strict=True)
        ]
        evidence += [*self._averaging(), *self._query_count()]
        speed = self._speed(self._scored)
        is_slower = speed.value < _SLOWER and speed.high < 1
        notes = [f"It is {wording.gain(Metric.TIME, speed)}."] * is_slower
        return Measurement(score, 1.0, score.low > SMALLEST_GAIN, tuple(notes), tuple(evidence))
