"""Picks, of the benchmarks that a project already has, those that call the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from evolve_lsp.core.changes import Scope
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.text import one_line, tail
from evolve_lsp.evaluate.checks.canary import Canary
from evolve_lsp.toolchains.base import Benchmarks
from evolve_lsp.toolchains.benchmark_output import read_figures
from evolve_lsp.workspace.workspace import Workspace

_MOST_TRIED = 40
_MOST_USED = 4
_MOST_PARTS = 3


class NoBenchmark(Exception):
    """No benchmark of the project can measure the target. The exception's text says why."""


async def own_benchmarks(workspace: Workspace, scope: Scope, metric: Metric, emit: Emit) -> str:
    """Returns a command that runs the benchmarks which call the target."""
    benchmarks = workspace.toolchain.benchmarks
    if scope.target.kind == "block" or not benchmarks or not workspace.toolchain.detect_benchmark():
        raise NoBenchmark("no benchmark was found")
    emit(Working("Looking for benchmarks that reach the target"))
    async with workspace.lock_for_tests():
        names = await benchmarks.names(partial(workspace.run, workspace.original), metric)
        if not names:
            raise NoBenchmark(f"none of the project's benchmarks can be built and gives {metric}")
        search = _BenchmarkSearch(workspace, benchmarks, metric, Canary(workspace, scope.target))
        command = benchmarks.command(await search.among(names, scope.target.name), metric)
        result = await workspace.run(workspace.original, command, workspace.baseline_limits)
    if not result.ok:
        raise NoBenchmark(f"`{command}` {result.ending}: {one_line(tail(result.output, 5), 300)}")
    if not read_figures(result.output, metric):
        raise NoBenchmark(f"`{command}` prints no figures that can be read")
    if search.is_cut_short:
        emit(Warned("To save time, only some benchmarks are used. `bench` can name others."))
    return command


@dataclass
class _BenchmarkSearch:
    """Runs benchmarks one by one on a canary, until enough have called it."""

    workspace: Workspace
    benchmarks: Benchmarks
    metric: Metric
    canary: Canary
    is_cut_short: bool = False
    _tries: int = 0
    _obstacle: str | None = None

    async def among(self, names: Sequence[str], target: str) -> list[str]:
        on_original = partial(self.workspace.run, self.workspace.original)
        found: list[str] = []
        for name in names:
            if len(found) >= _MOST_USED:
                self.is_cut_short = True
            elif await self._reaches(name):
                parts = await self.benchmarks.parts(on_original, name)
                found += await self._first_of(parts) or [name]
        self.canary.clean_up()
        if not found and self._obstacle:
            why = one_line(self._obstacle, 300)
            raise NoBenchmark(f"no benchmark is known to call {target}. {why}")
        if not found:
            which = f"the {_MOST_TRIED} likeliest" if self.is_cut_short else "the project's"
            raise NoBenchmark(f"none of {which} benchmarks calls {target}")
        return found

    async def _first_of(self, parts: Sequence[str]) -> list[str]:
        found: list[str] = []
        for part in parts:
            if len(found) == _MOST_PARTS:
                self.is_cut_short = True
            elif await self._reaches(part):
                found.append(part)
        return found

    async def _reaches(self, name: str) -> bool:
        if self._tries == _MOST_TRIED:
            self.is_cut_short = True
            return False
        self._tries += 1
        command = self.benchmarks.command([name], self.metric)
        outcome = await self.canary.run(command, self.workspace.baseline_limits)
        self._obstacle = self._obstacle or outcome.obstacle
        return outcome.entered
