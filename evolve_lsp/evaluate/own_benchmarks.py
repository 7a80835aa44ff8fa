"""Picks, of the benchmarks that a project already has, those that call the target."""

from collections.abc import Sequence
from functools import partial

from evolve_lsp.core import units
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.records import Metric
from evolve_lsp.core.text import one_line, tail
from evolve_lsp.evaluate.canary import Canary
from evolve_lsp.evaluate.figures import read_figures
from evolve_lsp.evaluate.lab import Lab
from evolve_lsp.evaluate.toolchains.base import Benchmarks

_MOST_TRIED = 40
_MOST_USED = 4


class NoBenchmark(Exception):
    """Its text says why there is nothing to measure."""


async def own_benchmarks(lab: Lab, metric: Metric, emit: Emit) -> str:
    """A command that prints their figures."""
    benchmarks = lab.toolchain.benchmarks
    if lab.is_block or not benchmarks or not lab.toolchain.detect_benchmark():
        raise NoBenchmark("no benchmark was found")
    emit(Working("Looking for benchmarks that reach the target"))
    async with lab.turn():
        names = await benchmarks.names(partial(lab.run, lab.original), metric)
        if not names:
            raise NoBenchmark(f"none of the project's benchmarks can be built and gives {metric}")
        command = benchmarks.command(await _reaching(lab, benchmarks, names, metric, emit), metric)
        result = await lab.run(lab.original, command, lab.baseline_limits)
    if not result.ok:
        raise NoBenchmark(f"`{command}` {result.ending}: {one_line(tail(result.output, 5), 300)}")
    if not read_figures(result.output, metric):
        raise NoBenchmark(f"`{command}` prints no figures that can be read")
    return command


async def _reaching(
    lab: Lab, benchmarks: Benchmarks, names: Sequence[str], metric: Metric, emit: Emit
) -> list[str]:
    canary, name = Canary(lab), lab.target.name
    reaching, obstacle = list[str](), None
    untried = list(names)
    while untried and len(reaching) < _MOST_USED and len(names) - len(untried) < _MOST_TRIED:
        one = untried.pop(0)
        sighting = await canary.watch(benchmarks.command([one], metric), lab.baseline_limits)
        obstacle = obstacle or sighting.obstacle
        if sighting.entered:
            reaching.append(one)
    canary.withdraw()
    if not reaching and obstacle:
        raise NoBenchmark(f"no benchmark is known to call {name}. {one_line(obstacle, 300)}")
    if not reaching:
        which = f"the {_MOST_TRIED} likeliest" if untried else "the project's"
        raise NoBenchmark(f"none of {which} benchmarks calls {name}")
    if untried:
        left = units.count(len(untried), "other benchmark")
        emit(Warned(f"Scoring by {', '.join(reaching)}, without {left}. `bench` can name others."))
    return reaching
