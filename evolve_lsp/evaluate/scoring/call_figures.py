"""Turns what the pairs of processes measured into a score, notes and evidence."""

import statistics
from collections.abc import Sequence
from typing import Literal

from evolve_lsp.core import curves, limits, units, wording
from evolve_lsp.core.measurements import (
    BehaviourEvidence,
    Gap,
    GapKind,
    Measurement,
    Metric,
    Score,
    SizePoint,
)
from evolve_lsp.core.stats import SMALLEST_GAIN, ratio_interval
from evolve_lsp.core.text import one_line
from evolve_lsp.probes.protocol.commands import BothVersions, InputRole, MeasureResult, PairResult

WORKLOAD_STEP = "Give a `workload` file or a `bench` command with inputs like your real ones."
_SMALLEST_SPEEDUP = 1.04
"""One unused variable can move a tight loop nearly this far, in every process alike."""
_SESSION_SECONDS = 0.1
"""What a rewrite adds to the import is spread over this much of the original's work."""
_SET_UP_NOISE = 1.5
"""A first call is timed once in each process. Beyond this factor, it counts like the import."""
_SLOWER, _MUCH_SLOWER, _TRADE_OFF = 1 / 1.1, 1 / 1.5, 1 / 5
_MOST_LOSSES = 2
_NOTICEABLE_CALL = 1e-6
"""Any table costs about this much to build, however few its entries."""
_NOTICEABLE_IMPORT = 0.002
_NOTICEABLE_BYTES = 32 * limits.KB
_FRAME_BYTES = limits.KB
"""This much is added to both peaks, so that a few bytes make no ratio."""
_State = Literal["cold", "warm"]


def _added(figure: BothVersions) -> float:
    return figure["rewrite"] - figure["original"]


def _peaks(figures: list[BothVersions]) -> list[tuple[int, int]]:
    return [(int(each["original"]), int(each["rewrite"])) for each in figures]


class CallFigures:
    def __init__(self, report: MeasureResult, *, is_tested: bool, has_workload: bool) -> None:
        tested = (
            "On the tests' quick calls" if report.get("has_slow_tests") else "At the tests' size"
        )
        self._when_small = tested if is_tested else "At a small size"
        self._has_only_tests = is_tested and not (has_workload or report.get("has_slow_tests"))
        """Whether the tests' timed calls are all that is known of real ones."""
        self._inputs = report["inputs"]
        self._pairs = report["pairs"]
        self._queries = report.get("queries")
        self._timed = [pair for pair in self._pairs if pair["cold"]]
        self._scored, self._small = self._with_role("scored"), self._with_role("tests")
        extras = [_added(pair["import_seconds"]) for pair in self._pairs]
        self._import_seconds = max(0.0, statistics.median(extras))
        self._first_calls = list(filter(None, (pair["first_call_seconds"] for pair in self._pairs)))
        before, after = self._quickest_first_calls()
        self._start_seconds = self._import_seconds + max(0.0, after - _SET_UP_NOISE * before)

    def _quickest_first_calls(self) -> tuple[float, float]:
        before = min((each["original"] for each in self._first_calls), default=0.0)
        return before, min((each["rewrite"] for each in self._first_calls), default=0.0)

    def _with_role(self, role: InputRole) -> list[int]:
        return [at for at, each in enumerate(self._inputs) if each["role"] == role]

    def _call(self, at: int) -> str:
        """Names an input by its sizes and its shape, and tells it from any earlier one like it."""
        named = [(each["call"], each["shape"]) for each in self._inputs[: at + 1]]
        call, shape = named[-1]
        other = f"variant {count}" if (count := named.count(named[-1])) > 1 else ""
        traits = ", ".join(filter(None, [shape, other]))
        return f"`{one_line(call, 240)}`" + f" ({traits})" * bool(traits)

    def _pairs_with(self, inputs: Sequence[int]) -> list[PairResult]:
        return [pair for pair in self._timed if len(pair["cold"]) > max(inputs)]

    def _speed(self, inputs: Sequence[int], state: _State = "cold", imports: bool = False) -> Score:
        ratios = []
        for pair in self._pairs_with(inputs):
            ratio = statistics.geometric_mean(pair[state][at]["ratio"] for at in inputs)
            session = max(_SESSION_SECONDS, sum(pair[state][at]["original"] for at in inputs))
            ratios.append(1 / (1 / ratio + imports * self._start_seconds / session))
        return ratio_interval(ratios)

    def _in_all(self, inputs: Sequence[int]) -> Score:
        """The ratio of the time for all of the inputs, in which a trivial call counts little."""
        times = ([pair["cold"][at] for at in inputs] for pair in self._pairs_with(inputs))
        return ratio_interval(
            [
                sum(t["original"] for t in each) / sum(t["original"] / t["ratio"] for t in each)
                for each in times
            ]
        )

    def _seconds(self, inputs: Sequence[int]) -> tuple[float, float]:
        """Both mean times. One comes from the paired ratio, which two medians can contradict."""
        pairs = self._pairs_with(inputs)
        before = statistics.mean(
            statistics.median(pair["cold"][at]["original"] for pair in pairs) for at in inputs
        )
        return before, before / self._in_all(inputs).value

    def _times(self, inputs: Sequence[int]) -> str:
        before, after = map(units.duration, self._seconds(inputs))
        return f"{after} in place of {before}"

    def _loses(self, inputs: Sequence[int], ratio: float) -> bool:
        speed = self._in_all(inputs)
        return speed.value < ratio and speed.high < 1

    def of_time(self) -> Measurement:
        score, curve = self._speed(self._scored, imports=True), self._curve()
        notes = [*self._import_note(), *self._memory_note(), *self._set_up_note()]
        evidence = [f"{self._times([at])} for {self._call(at)}." for at in self._scored]
        evidence += [*self._averaging(), *self._query_count()]
        if self._small:
            gain = wording.gain(Metric.TIME, self._in_all(self._small))
            evidence.append(f"{self._when_small}: {self._times(self._small)}, {gain}.")
        evidence += [curves.summary(curve)] if curve else []
        evidence.append(f"Timed in {len(self._timed)} fresh pairs of processes, taking turns.")
        is_cold_gain = score.low > _SMALLEST_SPEEDUP
        if self._timed[0]["warm"]:
            warm = self._speed(self._scored, "warm", imports=True)
            cold_gain, warm_gain = (wording.gain(Metric.TIME, each) for each in (score, warm))
            cold = f"Cold, on a new input: {cold_gain}."
            notes.append(f"{cold} Warm, on a repeated one: {warm_gain}.")
            if score.low <= _SMALLEST_SPEEDUP < warm.low:
                score = warm
                notes.append("The gain is the warm one, so it holds only where inputs repeat.")
        gap = self._trade_off(curve) if is_cold_gain else None
        assumptions, losses = self._losses(is_cold_gain, has_trade_off=bool(gap))
        behaviour = BehaviourEvidence(assumptions=tuple(assumptions), gap=gap)
        said = (*losses, *notes), tuple(evidence)
        return Measurement(score, 1.0, score.low > _SMALLEST_SPEEDUP, *said, behaviour, curve)

    def _curve(self) -> tuple[SizePoint, ...]:
        smaller = self._with_role("curve")
        by_size = {self._inputs[at]["size"] or 0: at for at in (*smaller, self._scored[0])}
        points = (SizePoint(size, *self._seconds([at])) for size, at in sorted(by_size.items()))
        return tuple(points) if len(by_size) > 1 else ()

    def _trade_off(self, curve: Sequence[SizePoint]) -> Gap | None:
        if not (self._has_only_tests and self._small and self._loses(self._small, _TRADE_OFF)):
            return None
        before, after = self._seconds(self._small)
        if after - before < _NOTICEABLE_CALL:
            return None
        size = curves.break_even(curve)
        gains = f"from a size of about {size:,}" if size else "on generated inputs"
        loss = wording.gain(Metric.TIME, self._in_all(self._small))
        reason = (
            f"It is {loss} on the tests' own calls ({self._times(self._small)}), which are the "
            f"only real ones known. It gains only {gains}."
        )
        return Gap(reason, WORKLOAD_STEP, GapKind.TRADE_OFF)

    def _losses(self, is_gain: bool, *, has_trade_off: bool) -> tuple[list[str], list[str]]:
        """Words the inputs on which it is slower: as assumptions of a gain, or else as notes."""
        large = [*self._scored, *self._with_role("shape")]
        groups = [("on small inputs", self._small)] if self._small and not has_trade_off else []
        groups += [(f"for {self._call(at)}", [at]) for at in large if len(large) > 1]
        assumptions, notes = [], []
        for where, inputs in sorted(groups, key=lambda group: self._in_all(group[1]).value):
            loss = f"{wording.gain(Metric.TIME, self._in_all(inputs))} {where}"
            is_small = inputs is self._small
            if is_gain and self._loses(inputs, _TRADE_OFF if is_small else _MUCH_SLOWER):
                premise = "Most calls are large" if is_small else "Calls of this shape are rare"
                assumptions.append(f"{premise}: it is {loss}, taking {self._times(inputs)}.")
            elif self._loses(inputs, _SLOWER):
                notes.append(f"It is {loss}.")
        return assumptions[:_MOST_LOSSES], notes[:_MOST_LOSSES]

    def _averaging(self) -> list[str]:
        count = len(self._scored)
        return [f"The gain is the geometric mean over these {count} inputs."] * (count > 1)

    def _query_count(self) -> list[str]:
        if not self._queries:
            return []
        before, after = self._queries["original"], self._queries["rewrite"]
        return [f"SQL queries: {after:,.0f} in place of {before:,.0f} for {self._call(0)}."]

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
