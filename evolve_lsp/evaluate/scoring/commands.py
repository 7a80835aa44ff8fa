"""Scores candidates with the user's own `bench` and `eval` commands."""

import asyncio
import statistics
from collections.abc import Sequence

from evolve_lsp.core import units, wording
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.measurements import Measurement, Metric
from evolve_lsp.core.process import Completed
from evolve_lsp.core.scratch import after_timing
from evolve_lsp.core.stats import SMALLEST_GAIN, ratio_interval
from evolve_lsp.core.text import tail
from evolve_lsp.evaluate.scoring import noise
from evolve_lsp.evaluate.scoring.eval_output import NoScore, PrintedScore, read_score
from evolve_lsp.evaluate.scoring.eval_scores import ScoreComparison, ScorePair
from evolve_lsp.evaluate.scoring.paired import PairedCommand
from evolve_lsp.evaluate.scoring.printed_output import PrintedOutput
from evolve_lsp.evaluate.scoring.scorer import Calibration
from evolve_lsp.toolchains.benchmark_output import RESOLUTIONS, read_figures

_SLOWER = 1 / 1.1
_NO_WORK_SECONDS = 1e-9
_RETRIES = 2
_MEANINGS = {
    Metric.TIME: "time of one iteration",
    Metric.MEMORY: "memory that one iteration allocates",
}


class BenchScorer:
    """Scores a candidate by the original's figure over its own.

    The figures are those that a benchmark harness prints, else the command's wall time.
    """

    def __init__(self, paired: PairedCommand, metric: Metric, *, compares_output: bool) -> None:
        self._paired = paired
        self._metric = metric
        workspace = paired.workspace
        roots = [str(workspace.root_of(copy)) for copy in (workspace.original, workspace.candidate)]
        self._output = PrintedOutput(roots) if compares_output else None
        self._names: list[str] = []
        """The names of the benchmarks that the command reports."""

    async def prepare(self) -> Calibration:
        results, metric = await self._paired.baseline(), self._metric
        first, *others = (read_figures(result.output, metric) for result in results)
        self._names = [name for name in first if all(name in other for other in others)]
        if self._names:
            each = [f"{self._typical(results, name)} for {name}" for name in self._names]
            summary = ", ".join(each[:3]) + (f" and {len(each) - 3} more" if each[3:] else "")
            what = f"the {_MEANINGS[metric]} in `{self._paired.command}`"
        elif metric is Metric.MEMORY:
            raise BadInput(
                f"`{self._paired.command}` prints no B/op figures, so it cannot score memory. "
                "Give `go test -bench . -benchmem`, or an `eval` command that prints a score."
            )
        else:
            summary = f"{_typical_time(results)} for `{self._paired.repeated}`"
            what = "the wall time of a command"
        if self._output:
            for result in results:
                self._output.add_original(result.stdout)
        briefing = f"A candidate is scored by {what}. The original: {summary}."
        return Calibration(metric, 1.0, summary, briefing)

    async def measure(self, changes: ChangeSet, *, thorough: bool) -> Measurement:
        rounds = self._paired.rounds
        if not thorough:
            return await self._measure(changes, rounds(False))
        return await noise.settled(
            lambda: self._measure(changes, rounds(True)),
            lambda: self._measure(changes, rounds(True, True)),
        )

    async def _measure(self, changes: ChangeSet, rounds: int) -> Measurement:
        pairs = await self._paired.pairs(changes, rounds, warm_up=not self._names)
        if self._names:
            return self._by_figures(pairs)
        printed = await self._compare_output(self._output, pairs) if self._output else None
        score = ratio_interval([before.seconds / after.seconds for before, after in pairs])
        before, after = (_typical_time(side) for side in zip(*pairs, strict=True))
        times = f"takes {after} in place of {before}"
        evidence = f"`{self._paired.repeated}` {times}, over {len(pairs)} paired runs."
        return Measurement(
            score, 1.0, score.low > SMALLEST_GAIN, evidence=(evidence, *filter(None, [printed]))
        )

    async def _compare_output(
        self, output: PrintedOutput, pairs: Sequence[tuple[Completed, Completed]]
    ) -> str | None:
        """Returns the evidence that the output is the same, and raises `Discard` if it is not."""
        for before, _ in pairs:
            output.add_original(before.stdout)
        for stdout in dict.fromkeys(after.stdout for _, after in pairs):
            # What the original prints may vary only now and then, as a date does.
            for retry in reversed(range(1 + _RETRIES)):
                if not (difference := await asyncio.to_thread(output.difference, stdout)):
                    break
                if not retry:
                    raise Discard(Reason.BEHAVIOUR, f"The bench command {difference}")
                output.add_original((await self._paired.on_original()).stdout)
        return output.evidence

    def _by_figures(self, pairs: Sequence[tuple[Completed, Completed]]) -> Measurement:
        names, metric, least = self._names, self._metric, RESOLUTIONS[self._metric]
        before = [self._figures(result) for result, _ in pairs]
        after = [self._figures(result) for _, result in pairs]
        figures = list(zip(before, after, strict=True))
        ratios = {
            name: [max(old[name], least) / max(new[name], least) for old, new in figures]
            for name in names
        }
        by_pair = zip(*ratios.values(), strict=True)
        score = ratio_interval([statistics.geometric_mean(each) for each in by_pair])
        notes, evidence = [], []
        for name in names:
            old, new = (statistics.median(one[name] for one in side) for side in (before, after))
            evidence.append(f"{name}: {self._show(new)} in place of {self._show(old)}.")
            own = ratio_interval(ratios[name])
            if len(names) > 1 and own.value < _SLOWER and own.high < 1:
                notes.append(f"In {name}: {wording.gain(metric, own)}.")
            if metric is Metric.TIME and new < _NO_WORK_SECONDS < old / 10:
                notes.append(f"{name} now takes no time. The compiler may have removed the call.")
        evidence.append(
            f"Each figure is the {_MEANINGS[metric]}, as `{self._paired.command}` prints it, "
            f"over {len(pairs)} paired runs."
        )
        evidence += [f"The gain is the geometric mean of these {len(names)}."] * (len(names) > 1)
        return Measurement(score, 1.0, score.low > SMALLEST_GAIN, tuple(notes), tuple(evidence))

    def _figures(self, result: Completed) -> dict[str, float]:
        figures = read_figures(result.output, self._metric)
        if missing := [name for name in self._names if name not in figures]:
            raise Discard(Reason.SCORE, f"The bench command gave no figure for {missing[0]}.")
        return figures

    def _typical(self, results: Sequence[Completed], name: str) -> str:
        return self._show(statistics.median(self._figures(result)[name] for result in results))

    def _show(self, figure: float) -> str:
        is_size = self._metric is Metric.MEMORY
        return units.size(round(figure)) if is_size else units.duration(figure)


def _typical_time(results: Sequence[Completed]) -> str:
    return units.duration(statistics.median(result.seconds for result in results))


class EvalScorer:
    """Scores a candidate by the number that the command prints."""

    def __init__(self, paired: PairedCommand) -> None:
        self._paired = paired
        self._comparison = ScoreComparison(paired.command)

    async def prepare(self) -> Calibration:
        command = self._paired.command
        results = await self._paired.baseline()
        try:
            printed = [_read(result) for result in results]
        except Discard as failure:
            raise BadInput(
                f"{failure.note} On the original code, `{command}` must print a number such as "
                f'0.5, or JSON such as {{"score": 0.5}}.\n{tail(results[0].output, 5)}'.rstrip()
            ) from None
        for one in printed:
            self._comparison.add_baseline(one.score)
        baseline = self._comparison.baseline
        summary = f"score {baseline:.6g} from `{command}`"
        briefing = f"A command scores each candidate; higher is better. The original: {summary}."
        return Calibration(Metric.EVAL, baseline, summary, f"{briefing} {printed[0].notes}".strip())

    async def measure(self, changes: ChangeSet, *, thorough: bool) -> Measurement:
        comparison, rounds = self._comparison, self._paired.rounds(thorough)
        if thorough:
            return await comparison.confirm(lambda count, _: self._pairs(changes, count), rounds)
        if not comparison.is_exact:
            return comparison.of_pairs(await self._pairs(changes, rounds))
        async with after_timing():
            return comparison.of_one_run(_read(await self._paired.on_candidate(changes)))

    async def _pairs(self, changes: ChangeSet, count: int) -> list[ScorePair]:
        pairs = await self._paired.pairs(changes, count)
        return [(_read(before), _read(after)) for before, after in pairs]


def _read(result: Completed) -> PrintedScore:
    try:
        return read_score(result.stdout)
    except NoScore as problem:
        raise Discard(Reason.SCORE, f"The eval command {problem}.") from None
