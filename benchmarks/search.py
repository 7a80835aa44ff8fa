"""The search against best-of-N and hill climbing, on a simulated model.

python -m benchmarks.search [--seeds 1000000:1000400] [--arms strong] [KEY=VALUE ...]

Best of N rewrites the original, and hill climbing changes its best; both use a strong and a weak
arm in turn. The landscapes were fixed before the search was written, and its defaults were tuned on
seeds below 300. A cell is the mean best score, with the search's lead and its 95% interval.
"""

import argparse
import random
import statistics
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from benchmarks.landscapes import ARMS, LANDSCAPES, Landscape, Program, simulated_reply
from evolve_lsp.core.errors import Reason
from evolve_lsp.core.iterations import Iteration, Move, Operator, Sketch
from evolve_lsp.core.measurements import Baseline, Metric, Score
from evolve_lsp.search.options import SearchOptions
from evolve_lsp.search.policy import SearchPolicy
from evolve_lsp.settings.search_table import parse_search

BUDGETS = (10, 30, 100)
_REPORTED_SEEDS = "1000000:1000400"
"""Tuning uses seeds below 1,000."""
_BASELINE = Baseline(Metric.EVAL, 0.0, "", "")
Request = tuple[str, Move]


class Method(Protocol):
    def ask(self, pending: Sequence[Request], rng: random.Random) -> Request: ...

    def tell(self, iteration: Iteration) -> None: ...


class Search:
    """The product's own policy, as the engine drives it."""

    def __init__(self, options: SearchOptions, budget: int, arms: Sequence[str]) -> None:
        self._policy = SearchPolicy(options, _BASELINE, budget)
        self._arms = arms

    def ask(self, pending: Sequence[Request], rng: random.Random) -> Request:
        arm = self._policy.arms.choose(self._arms, Counter(arm for arm, _ in pending))
        return arm, self._policy.next_move([move for _, move in pending], 1, rng)

    def tell(self, iteration: Iteration) -> None:
        self._policy.add(iteration)


class BestOfN:
    """Rewrites of the original, from each arm in turn."""

    def __init__(self, arms: Sequence[str]) -> None:
        self._arms = deque(arms)

    def ask(self, pending: Sequence[Request], rng: random.Random) -> Request:
        self._arms.rotate(-1)
        return self._arms[-1], self._move(rng)

    def _move(self, rng: random.Random) -> Move:
        return Move(Operator.FULL, 0)

    def tell(self, iteration: Iteration) -> None:
        pass


class HillClimbing(BestOfN):
    """Rewrites until one gains, then changes the best, with the search's share of patches."""

    _best = (0.0, 0)

    def _move(self, rng: random.Random) -> Move:
        _, parent = self._best
        operator = rng.choice((Operator.DIFF, Operator.DIFF, Operator.FULL))
        return Move(operator if parent else Operator.FULL, parent)

    def tell(self, iteration: Iteration) -> None:
        if iteration.score and iteration.score.value > self._best[0]:
            self._best = (iteration.score.value, iteration.number)


def simulate(
    method: Method, landscape: Landscape, budget: int, jobs: int, seed: int
) -> list[Iteration]:
    """Replies come back in the order asked, so a move is chosen `jobs - 1` outcomes early."""
    choices, model = random.Random(f"choices {seed}"), random.Random(f"model {seed}")
    programs, pending = [Program(landscape.original)], deque[Request]()
    history: list[Iteration] = []
    while len(history) < budget:
        while len(pending) < min(jobs, budget - len(history)):
            pending.append(method.ask(pending, choices))
        arm, move = pending.popleft()
        parents = (programs[move.parent], programs[move.mate or 0])
        program = simulated_reply(landscape, ARMS[arm], move.operator, parents, model)
        iteration = Iteration(len(programs), arm, summary="", fingerprint="…", **vars(move))
        if program in programs:
            iteration = replace(iteration, reason=Reason.DUPLICATE)
        elif program.is_broken:
            iteration = replace(iteration, reason=Reason.TESTS)
        else:
            score = Score.exact(landscape.score(program.genes))
            features = tuple(hash(gene) for gene in enumerate(program.genes))
            iteration = replace(iteration, score=score, sketch=Sketch(features, "", ""))
        programs.append(program)
        history.append(iteration)
        method.tell(iteration)
    return history


def best_of(history: Sequence[Iteration]) -> float:
    return max([0.0, *(one.score.value for one in history if one.score)])


def _difference(ours: Sequence[float], theirs: Sequence[float]) -> str:
    gaps = [one - other for one, other in zip(ours, theirs, strict=True)]
    margin = 1.96 * statistics.stdev(gaps) / len(gaps) ** 0.5
    return f"{statistics.mean(theirs):.3f} ({statistics.mean(gaps):+.3f} ± {margin:.3f})"


def _table(options: SearchOptions, arms: Sequence[str], seeds: range, jobs: int, n: int) -> None:
    methods: list[Callable[[Sequence[str]], Method]] = [
        lambda order: Search(options, n, order),
        BestOfN,
        HillClimbing,
    ]
    rows: dict[str, list[list[float]]] = {}
    for name, landscape in LANDSCAPES.items():
        # Half the runs list the weak arm first, since the first is tried first.
        runs = [
            [simulate(make(arms[:: 1 - 2 * (s % 2)]), landscape, n, jobs, s) for s in seeds]
            for make in methods
        ]
        shares = [sum(one.model == "strong" for one in history) / n for history in runs[0]]
        rows[name] = [*([best_of(history) for history in each] for each in runs), shares]
    rows["**all three**"] = [
        list(map(statistics.mean, zip(*column, strict=True)))
        for column in zip(*rows.values(), strict=True)
    ]
    for name, (ours, sampled, climbed, shares) in rows.items():
        cells = [jobs, n, name, f"{statistics.mean(ours):.3f}"]
        cells += [_difference(ours, sampled), _difference(ours, climbed)]
        print("| " + " | ".join(map(str, [*cells, f"{statistics.mean(shares):.0%}"])) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default=_REPORTED_SEEDS, help="FIRST:END")
    parser.add_argument("--arms", nargs="+", default=list(ARMS), choices=ARMS)
    parser.add_argument("--jobs", nargs="+", type=int, default=[4, 1])
    parser.add_argument("options", nargs="*", help="of the `search` table")
    arguments = parser.parse_args()
    options = SearchOptions(**parse_search(arguments.options))
    seeds = range(*map(int, arguments.seeds.split(":")))
    print("Simulated model. Mean best score; in brackets, the search's lead with its 95% interval.")
    print("| Jobs | Evaluations | Landscape | Search | Best of N | Hill climbing | Strong arm |")
    for jobs in arguments.jobs:
        for budget in BUDGETS:
            _table(options, arguments.arms, seeds, jobs, budget)


if __name__ == "__main__":
    main()
