"""Runs a command three times in the workspace's copy: to warm up, to time it, and to sample it."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace

from evolve_lsp.app.profiling.project import Project
from evolve_lsp.core import units
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.events import Emit, Working
from evolve_lsp.core.process import Completed, Limits, Overrun
from evolve_lsp.core.scratch import machine_lock
from evolve_lsp.toolchains.profiling import py_spy, v8
from evolve_lsp.toolchains.profiling.call_counts import CallCounts, hook_variables
from evolve_lsp.toolchains.profiling.samples import Frame, Sample, total
from evolve_lsp.workspace.workspace import Workspace

_USUAL_LIMIT = 120.0
_WARM_UP_LIMIT = 30.0
_SHORTEST = 0.1
_WANTED_SAMPLES, _LOWEST_RATE, _NODE_RATE = 3000, 20, 1000
_PYTHON_RATE, _CONCURRENT_PYTHON_RATE = 300, 100
"""py-spy pauses each thread to read it. If it falls behind, it oversamples whatever comes next."""
_LEAST_SAMPLED = 0.2
_MUCH_WAITING = 0.25
_ESTIMATED = (
    "py-spy could not sample the command here, so the shares are cProfile's, which overstates "
    "small functions that are called often."
)


@dataclass(frozen=True)
class Recording:
    seconds: float
    """The wall time without a profiler."""
    samples: list[Sample]
    whole: float
    """The seconds of which the samples are shares. Work in parallel adds up."""
    rate: int
    """The samples that were taken in a second."""
    calls: Mapping[Frame, int]
    notes: tuple[str, ...] = ()


def too_short(command: str, seconds: float) -> BadInput:
    return BadInput(
        f"`{command}` is too short to measure: it ends after {units.duration(seconds)}, little of "
        "it in the project. Give it more work, so that it takes a second or more."
    )


class Recorder:
    def __init__(self, workspace: Workspace, project: Project, emit: Emit) -> None:
        self._workspace, self._project, self._emit = workspace, project, emit
        self._command = project.command
        self._limit = workspace.options.timeout or _USUAL_LIMIT
        self._spy = py_spy.program() if "python" in project.runtimes else None

    async def record(self) -> Recording:
        self._emit(Working("Running the command"))
        async with self._workspace.lock_for_tests():
            counts, waited = await self._warm_up()
        async with machine_lock(alone=True):
            self._emit(Working("Timing the command"))
            seconds, processor_seconds = await self._time()
            waited = seconds - processor_seconds if waited is None else waited
            self._emit(Working("Profiling the command"))
            return await self._sample(seconds, counts, waited)

    async def _run(self, command: str, limit: float, variables: Mapping[str, str]) -> Completed:
        workspace = self._workspace
        seeded = {**workspace.toolchain.seeded(0), **variables}  # So all runs do the same work.
        within: Limits = replace(workspace.baseline_limits, seconds=limit)
        return await workspace.run(workspace.original, command, within, seeded)

    async def _warm_up(self) -> tuple[CallCounts | None, float | None]:
        """Fills the caches. Returns Python's calls and the seconds that it waited, if known."""
        toolchain, folder = self._workspace.toolchain, self._workspace.shared_folder("warm-up")
        limit = min(self._limit, _WARM_UP_LIMIT)
        if self._project.runtime == "node":
            await self._run(self._command, limit, toolchain.watch_imports(folder))
            if toolchain.imported_elsewhere(folder):
                toolchain.prefer_copy()
            return None, None
        toolchain.expect_imports()
        limit = limit if self._spy else 2 * self._limit
        result = await self._run(self._command, limit, hook_variables(folder, "count"))
        if not result.ok:  # The next run shows whether it fails without a profiler too.
            toolchain.fix_environment(result.output)
            return None, None
        counts = CallCounts(folder)
        return counts, result.seconds - counts.busy_seconds if counts.calls else None

    async def _time(self) -> tuple[float, float]:
        """Returns the command's wall time and its processor time."""
        file = self._workspace.shared_folder("timing") / "times"
        timed = f'/bin/sh -c {shlex.quote(self._command)} && times > "$EVOLVE_TIMES"'
        result = await self._run(timed, self._limit, {"EVOLVE_TIMES": str(file)})
        command, role = self._project.command, self._project.role
        if result.overrun is Overrun.TIME:
            raise BadInput(
                f"`{command}` {result.ending}. If it never ends, as a server does, give a script "
                "that does the slow work once and exits. Otherwise raise `timeout`."
            )
        if not result.ok:
            remedy = "Make it pass, or give another command as `bench`."
            raise self._workspace.baseline_error(role, command, result, remedy)
        if result.seconds < _SHORTEST:
            raise too_short(command, result.seconds)
        times = re.findall(r"(\d+)m(\d+\.?\d*)", file.read_text().replace(",", "."))
        return result.seconds, sum(60 * int(minutes) + float(rest) for minutes, rest in times)

    async def _sample(self, seconds: float, counts: CallCounts | None, waited: float) -> Recording:
        # A thread that waits for the GIL looks like one that waits for a database, so the
        # waits are sampled only if they matter.
        with_waits = waited > _MUCH_WAITING * seconds
        node_rate = min(_NODE_RATE, max(_LOWEST_RATE, int(_WANTED_SAMPLES / seconds)))
        is_serial = counts and counts.is_serial
        rate = min(node_rate, _PYTHON_RATE if is_serial else _CONCURRENT_PYTHON_RATE)
        folder, command = self._workspace.shared_folder("samples"), self._command
        variables = v8.variables(folder, node_rate) if "node" in self._project.runtimes else {}
        if self._spy:
            command = py_spy.prepare(self._spy, folder, command, rate, with_waits=with_waits)
            variables |= hook_variables(folder, "sample") | {py_spy.FOLDER_VARIABLE: str(folder)}
        result = await self._run(command, 30 + 5 * seconds, variables) if variables else None
        python, node = list[Sample](), list[Sample]()
        if result and result.ok:
            python, node = py_spy.read(folder, rate, waited * with_waits), v8.read(folder)
        if with_waits:
            python = py_spy.without_double_counts(python, seconds - total(node))
        notes: tuple[str, ...] = ()
        is_missed = total(python) <= _LEAST_SAMPLED * max(0.0, seconds - waited)
        if is_missed and counts and counts.busy_seconds:
            python, notes = counts.samples(max(0.0, seconds - total(node))), (_ESTIMATED,)
        elif result and not result.ok:
            raise BadInput(
                f"`{self._project.command}` passed, but {result.ending} under the profiler. "
                "If it is flaky or has time limits of its own, give a steadier command."
            )
        samples, rate = python + node, node_rate if total(node) > total(python) else rate
        # On a busy machine, one of the two runs may have been held up.
        unsampled = min(seconds, result.seconds if result else seconds) - total(samples)
        if counts and counts.calls:
            unsampled = min(unsampled, waited)
        whole = total(samples) + max(0.0, unsampled)
        return Recording(seconds, samples, whole, rate, counts.calls if counts else {}, notes)
