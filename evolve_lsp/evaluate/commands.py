"""Scores from the user's own `bench` and `eval` commands, paired with the original."""

import random
import statistics

from evolve_lsp.core import units
from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.process import Completed
from evolve_lsp.core.records import Measurement, Metric, Score
from evolve_lsp.core.stats import SMALLEST_GAIN, mean_interval, ratio_interval
from evolve_lsp.core.text import tail
from evolve_lsp.evaluate.canary import release_canary
from evolve_lsp.evaluate.copies import Copy
from evolve_lsp.evaluate.eval_output import NoScore, Printed, read_score
from evolve_lsp.evaluate.lab import Lab, discard
from evolve_lsp.evaluate.scorer import Calibration
from evolve_lsp.evaluate.scratch import machine

_BASELINE_RUNS = 3


class _PairedCommand:
    """Runs one command on the original and the candidate in turn."""

    def __init__(self, lab: Lab, role: str, command: str, rng: random.Random, emit: Emit) -> None:
        self._lab = lab
        self._role = role
        self.command = command
        self._rng = rng
        self._emit = emit
        self._limits = lab.baseline_limits
        self._seconds = 0.0

    async def baseline(self) -> list[Completed]:
        lab = self._lab
        async with machine(alone=True):
            self._limits = lab.limits_after(await self._on_original())
            sighting = await release_canary(lab, self._role, self.command, self._limits)
            results = [await self._on_original() for _ in range(_BASELINE_RUNS)]
        if not sighting.entered:
            self._emit(Warned(f"The {self._role} command never calls {lab.target.name}."))
        self._seconds = statistics.median(result.seconds for result in results)
        return results

    async def _on_original(self) -> Completed:
        lab = self._lab
        result = await lab.run(lab.original, self.command, lab.baseline_limits)
        if not result.ok and "No module named" in result.output and lab.toolchain.prefer_copy():
            return await self._on_original()
        if not result.ok:
            raise lab.refusal(self._role, self.command, result, "It must exit with status 0.")
        return result

    def rounds(self, thorough: bool) -> int:
        """Fixed before anything is measured, so that luck cannot choose when to stop."""
        budget, fewest, most = (8.0, 8, 24) if thorough else (1.5, 3, 6)
        return max(fewest, min(most, int(budget / (2 * self._seconds))))

    async def pairs(self, count: int) -> list[tuple[Completed, Completed]]:
        """Results for the original and the candidate. Each goes first half of the time."""
        lab = self._lab
        orders = [(lab.original, lab.candidate), (lab.candidate, lab.original)] * count
        orders = orders[:count]
        self._rng.shuffle(orders)
        pairs = []
        async with machine(alone=True):
            for order in orders:
                hash_seed = self._rng.randrange(1, 2**32)
                results = {copy: await self.once(copy, hash_seed) for copy in order}
                pairs.append((results[lab.original], results[lab.candidate]))
        return pairs

    async def once(self, copy: Copy, hash_seed: int) -> Completed:
        variables = {"PYTHONHASHSEED": str(hash_seed)}
        result = await self._lab.run(copy, self.command, self._limits, variables)
        if result.ok:
            return result
        failure = discard(self._role, result, Reason.SCORE, tail(result.output, 10))
        if copy is self._lab.original:
            raise Discard(Reason.SCORE, f"On the original, not the candidate: {failure.note}")
        raise failure


class BenchScorer:
    """The score is the original's wall time over the candidate's."""

    def __init__(self, lab: Lab, command: str, rng: random.Random, emit: Emit) -> None:
        self._paired = _PairedCommand(lab, "bench", command, rng, emit)

    async def prepare(self) -> Calibration:
        summary = f"{_typical_time(await self._paired.baseline())} for `{self._paired.command}`"
        briefing = f"A candidate is scored by the wall time of a command. The original: {summary}."
        return Calibration(Metric.TIME, 1.0, summary, briefing)

    async def measure(self, text: bytes, *, thorough: bool) -> Measurement:
        pairs = await self._paired.pairs(self._paired.rounds(thorough))
        score = ratio_interval([before.seconds / after.seconds for before, after in pairs])
        before, after = (_typical_time(list(side)) for side in zip(*pairs, strict=True))
        evidence = (
            f"`{self._paired.command}` takes {after} in place of {before}, "
            f"over {len(pairs)} paired runs."
        )
        return Measurement(score, 1.0, score.low > SMALLEST_GAIN, evidence=(evidence,))


def _typical_time(results: list[Completed]) -> str:
    return units.duration(statistics.median(result.seconds for result in results))


class EvalScorer:
    """The score is the number that the command prints."""

    def __init__(self, lab: Lab, command: str, rng: random.Random, emit: Emit) -> None:
        self._lab = lab
        self._paired = _PairedCommand(lab, "eval", command, rng, emit)
        self._baseline = 0.0
        self._repeats_exactly = False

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
        scores = [one.score for one in printed]
        self._baseline, self._repeats_exactly = statistics.median(scores), len(set(scores)) == 1
        summary = f"score {self._baseline:.6g} from `{command}`"
        briefing = f"A command scores each candidate; higher is better. The original: {summary}."
        return Calibration(
            Metric.EVAL, self._baseline, summary, f"{briefing} {printed[0].notes}".strip()
        )

    async def measure(self, text: bytes, *, thorough: bool) -> Measurement:
        if self._repeats_exactly and not thorough:
            async with machine(alone=False):
                printed = _read(await self._paired.once(self._lab.candidate, hash_seed=1))
            return self._exact(printed)
        if self._repeats_exactly:
            # A coarse score can repeat by chance, and the candidate's may be random.
            before, after = await self._scores(4)
            if {one.score for one in before} == {self._baseline} and (
                len({one.score for one in after}) == 1
            ):
                return self._exact(after[0])
        return await self._noisy(thorough)

    async def _scores(self, count: int) -> tuple[list[Printed], list[Printed]]:
        pairs = await self._paired.pairs(count)
        return [_read(before) for before, _ in pairs], [_read(after) for _, after in pairs]

    def _exact(self, printed: Printed) -> Measurement:
        # A sum taken in another order differs in its last bits, and that is no gain.
        is_gain = printed.score - self._baseline > 1e-9 * abs(self._baseline)
        evidence = f"`{self._paired.command}` gives the same scores on every run."
        score = Score.exact(printed.score)
        return Measurement(score, self._baseline, is_gain, _notes(printed), (evidence,))

    async def _noisy(self, thorough: bool) -> Measurement:
        before, after = await self._scores(self._paired.rounds(thorough))
        gains = [new.score - old.score for old, new in zip(before, after, strict=True)]
        # Scores that steer the search share one baseline, so that drift does not rank them.
        baseline = statistics.median(one.score for one in before) if thorough else self._baseline
        gain = mean_interval(gains)
        score = Score(baseline + gain.value, baseline + gain.low, baseline + gain.high)
        # A score has no natural smallest gain, so a wider interval takes that margin's place.
        is_gain = mean_interval(gains, 0.999 if thorough else 0.95).low > 0
        evidence = f"`{self._paired.command}` was run on both versions, in {len(gains)} pairs."
        return Measurement(score, baseline, is_gain, _notes(after[-1]), (evidence,))


def _read(result: Completed) -> Printed:
    try:
        return read_score(result.stdout)
    except NoScore as problem:
        raise Discard(Reason.SCORE, f"The eval command {problem}.") from None


def _notes(printed: Printed) -> tuple[str, ...]:
    return (printed.notes,) if printed.notes else ()
