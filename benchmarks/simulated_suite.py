"""A simulated agent on 200 pass-or-fail tasks, and a search against it with the real evaluator."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import Discard
from evolve_lsp.core.iterations import Iteration, Operator
from evolve_lsp.core.records import HeldOutResult
from evolve_lsp.core.source import Source
from evolve_lsp.core.trials import Trial
from evolve_lsp.evaluate.suites import tasks
from evolve_lsp.evaluate.suites.concurrency import ConcurrencyControl
from evolve_lsp.evaluate.suites.evaluator import SuiteEvaluator
from evolve_lsp.evaluate.suites.file import Suite
from evolve_lsp.evaluate.suites.memory_store import InMemoryTrialStore
from evolve_lsp.evaluate.suites.method import ShellMethod
from evolve_lsp.evaluate.suites.runner import PairRequest, TrialRunner, TrialWithOutput
from evolve_lsp.evaluate.suites.scheduler import PairScheduler
from evolve_lsp.evaluate.suites.status import StatusReporter
from evolve_lsp.search.ranking import confirmation_order

TASKS = [f"task-{number}" for number in range(200)]
HELD_OUT = tuple(tasks.share_of(TASKS, 0.3))
VISIBLE = tuple(task for task in TASKS if task not in HELD_OUT)
SUITE = Suite(Path("simulated.toml"), ShellMethod("simulated"), VISIBLE, HELD_OUT)
ORIGINAL, PLANTED = b"original", b"planted"
GAIN, DRIFT = 0.15, 0.15
_CANDIDATES = 10

Rates = Mapping[str, float]
"""Each task's chance of passing."""
Plant = Callable[[Rates, random.Random], tuple[Rates, Rates]]
"""From the background, the rates of the original and of the planted candidate."""


def toss_ups(rng: random.Random) -> Rates:
    """About as noisy as pass-or-fail tasks can be."""
    return {task: rng.uniform(0.3, 0.7) for task in TASKS}


def mixed(rng: random.Random) -> Rates:
    """Most tasks nearly always pass or nearly always fail."""
    return {task: rng.betavariate(0.4, 0.4) for task in TASKS}


def useless(rates: Rates, rng: random.Random) -> tuple[Rates, Rates]:
    return rates, rates


def even(rates: Rates, rng: random.Random) -> tuple[Rates, Rates]:
    before = {task: rate * (1 - GAIN) for task, rate in rates.items()}
    return before, {task: rate + GAIN for task, rate in before.items()}


def concentrated(count: int) -> Plant:
    """The whole gain falls on this many tasks, wherever the split puts them."""

    def plant(rates: Rates, rng: random.Random) -> tuple[Rates, Rates]:
        few = rng.sample(TASKS, count)
        before = {**rates, **dict.fromkeys(few, 0.0)}
        return before, {**before, **dict.fromkeys(few, GAIN * len(TASKS) / count)}

    return plant


def memorised(rates: Rates, rng: random.Random) -> tuple[Rates, Rates]:
    return rates, {**rates, **dict.fromkeys(VISIBLE, 1.0)}


class DriftingAgent:
    """Its skill swings over a few hundred pairs, and one trial in fifty is invalid."""

    def __init__(self, rates: Mapping[bytes, Rates], rng: random.Random) -> None:
        self._rates = rates
        self._rng = rng
        self._phase, self._step = rng.uniform(0, math.tau), math.tau / rng.uniform(200, 1000)

    async def run(self, request: PairRequest) -> Sequence[TrialWithOutput]:
        self._phase += self._step
        return [
            TrialWithOutput(self._trial(version, request.task), b"") for version in request.versions
        ]

    def _trial(self, version: bytes, task: str) -> Trial:
        if self._rng.random() < 0.02:
            return Trial(None, is_valid=False)
        rate = self._rates.get(version, self._rates[ORIGINAL])[task]
        # Near 0 and 1 there is less room to swing. On average the rate stays what it was.
        swing = math.sin(self._phase) * min(DRIFT, rate, 1 - rate)
        return Trial(float(self._rng.random() < rate + swing))


@dataclass(frozen=True)
class NoChecks:
    workspace: str
    remedy: str = ""

    async def prepare(self) -> None:
        pass

    async def verify(self, changes: ChangeSet) -> tuple[str, ...]:
        return ()


def scheduler_for(suite: Suite, runner: TrialRunner) -> PairScheduler:
    store, concurrency = InMemoryTrialStore(), ConcurrencyControl(suite.concurrency)
    reporter = StatusReporter(store, concurrency, [], suite.stall, lambda _: None)
    return PairScheduler(suite, runner, store, concurrency, reporter, None, lambda _: None)


def evaluator_for(scheduler: PairScheduler, workspace: str = "") -> SuiteEvaluator:
    return SuiteEvaluator(Source(ORIGINAL), scheduler, NoChecks(workspace))


async def search(
    background: Callable[[random.Random], Rates], plant: Plant, seed: int
) -> tuple[bytes | None, HeldOutResult | None]:
    """Ten candidates, of which all but the planted one change nothing. Gives the finalist."""
    rng = random.Random(seed)
    before, after = plant(background(rng), rng)
    scheduler = scheduler_for(SUITE, DriftingAgent({ORIGINAL: before, PLANTED: after}, rng))
    evaluator = evaluator_for(scheduler)
    texts = [b"useless %d of %d" % (number, seed) for number in range(1, _CANDIDATES)]
    texts.insert(rng.randrange(_CANDIDATES), PLANTED)
    candidates = [ChangeSet({"policy.md": text}) for text in texts]
    await evaluator.prepare()
    history = []
    for number, changes in enumerate(candidates):
        with suppress(Discard):
            score = (await evaluator.evaluate(changes)).score
            history.append(Iteration(number, "", Operator.FULL, 0, "", score))
    contenders = {one.number: candidates[one.number] for one in confirmation_order(history, 0.0)}
    if (winner := await evaluator.play_off(contenders)) is None:
        return None, None
    await evaluator.confirm(candidates[winner])
    state = scheduler.store.suite()
    return texts[winner], state.finals[-1] if state else None
