"""Runs one command on the original and the candidate in turn."""

import random
import statistics
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from evolve_lsp.core import limits
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.process import Completed, Limits
from evolve_lsp.core.scratch import after_timing, machine_lock
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import one_line, tail
from evolve_lsp.evaluate.checks.canary import CanaryResult, run_canary
from evolve_lsp.workspace.copies import Copy
from evolve_lsp.workspace.workspace import Workspace

BASELINE_RUNS = 3
_COMPARED_BYTES = 2 * limits.MB
_SHARED_BUILD = (
    "It passed until another version was built, so both seem to be built into one place. "
    "Make it build inside the project, by a relative path."
)
_Side = TypeVar("_Side")


def pair_count(seconds: float, budget: float, fewest: int, most: int) -> int:
    """Returns how many pairs fit the budget. It is fixed first, so luck cannot pick the end."""
    return max(fewest, min(most, int(budget / (2 * seconds))))


def pair_orders(
    one: _Side, other: _Side, count: int, rng: random.Random
) -> list[tuple[_Side, _Side]]:
    """Returns the order of each of `count` pairs. Each side goes first half of the time."""
    orders = ([(one, other), (other, one)] * count)[:count]
    rng.shuffle(orders)
    return orders


@dataclass
class PairedCommand:
    workspace: Workspace
    target: Target
    role: str
    """The name of the command's setting."""
    command: str
    test: str | None
    """The test command, which may be what builds the program that `command` runs."""
    rng: random.Random
    emit: Emit

    def __post_init__(self) -> None:
        self.repeated = self.command
        """The command, less the build with which it may start."""
        self._build_command: str | None = None
        """The command that runs once for each candidate."""
        self._limits = self.workspace.baseline_limits
        self._seconds = 0.0

    async def baseline(self) -> list[Completed]:
        workspace = self.workspace
        async with machine_lock(alone=True):
            first = await self._on_original(self.command, "It must exit with status 0.")
            self._limits = workspace.limits_after(first)
            outcome = await self._choose_steps()
            self._limits = workspace.limits_after(first, outcome.rebuilt)
            self._check_canary(outcome)
            remedy = _SHARED_BUILD if workspace.toolchain.builds else "It must pass on every run."
            results = [await self._on_original(self.repeated, remedy) for _ in range(BASELINE_RUNS)]
        if self.target.kind == "block" and not (outcome.entered or outcome.obstacle):
            self._check_canary_output(outcome.printed, {result.stdout for result in results})
        self._seconds = statistics.median(result.seconds for result in results)
        return results

    async def _choose_steps(self) -> CanaryResult:
        """Takes the first way of running the command that is seen to reach a changed target."""
        workspace, command = self.workspace, self.command
        canary = partial(run_canary, workspace, self.target, self.role)
        rest = workspace.toolchain.without_build(command) if self.role == "bench" else None
        if rest:
            outcome = await canary(rest, self._limits, command)
            if outcome.entered and (await workspace.run(workspace.original, rest, self._limits)).ok:
                self._build_command, self.repeated = command, rest
                return outcome
        outcome = await canary(command, self._limits)
        if outcome.entered or not (workspace.toolchain.builds and self.test):
            return outcome
        self._build_command = self.test
        return await canary(command, workspace.baseline_limits, self.test)

    def _check_canary(self, outcome: CanaryResult) -> None:
        role, name = self.role, self.target.name
        if outcome.obstacle:
            why = one_line(outcome.obstacle, 400)
            self.emit(Warned(f"It is not known whether the {role} command calls {name}. {why}"))
        elif not outcome.entered and role == "bench" and self.workspace.toolchain.builds:
            raise BadInput(
                f"The bench command `{self.command}` never calls {name}, or runs a program that "
                "was built earlier, so it cannot time a rewrite. Give one that builds what it "
                "runs, as in `make bench && ./bench`."
            )
        elif not (outcome.entered or self.target.kind == "block"):
            self.emit(Warned(f"The {role} command never calls {name}."))

    def _check_canary_output(self, printed: bytes, usual: set[bytes]) -> None:
        """Warns if a block's canary changed nothing in the output, as it would if it were data."""
        command, path = f"{self.role} command", self.target.path
        trial = "with nonsense in place of the lines to evolve"
        if printed in usual:
            self.emit(Warned(f"The {command} may not read {path}: it prints the same {trial}."))
        elif len(usual) > 1:
            why = f"It passes {trial}, and its output varies anyway."
            self.emit(Warned(f"It is not known whether the {command} reads {path}. {why}"))

    async def _on_original(self, command: str, remedy: str) -> Completed:
        workspace = self.workspace
        within = self._keeping_output(workspace.baseline_limits)
        result = await workspace.run(workspace.original, command, within)
        if result.ok:
            return result
        if workspace.toolchain.fix_environment(result.output):
            return await self._on_original(command, remedy)
        raise workspace.baseline_error(self.role, command, result, remedy)

    def _keeping_output(self, within: Limits) -> Limits:
        return replace(within, kept_output=_COMPARED_BYTES) if self.role == "bench" else within

    def rounds(self, thorough: bool, is_second: bool = False) -> int:
        if is_second:
            return pair_count(self._seconds, 16.0, 12, 48)
        return pair_count(self._seconds, *((8.0, 8, 24) if thorough else (1.5, 3, 6)))

    async def pairs(
        self, changes: ChangeSet, count: int, *, warm_up: bool = False
    ) -> list[tuple[Completed, Completed]]:
        """Runs `count` pairs, and returns the original's and the candidate's result for each.

        Each side goes first half of the time. `warm_up` keeps the candidate's build out of the
        times.
        """
        workspace = self.workspace
        versions: tuple[Copy | ChangeSet, ...] = (workspace.original, changes)
        orders = pair_orders(0, 1, count, self.rng)
        pairs = []
        async with after_timing():
            await self._build(changes)
            is_built = not workspace.toolchain.builds or workspace.has_passed(changes, self.command)
            if warm_up and not is_built:
                await self._once(changes, self.command, seed=1)
        async with machine_lock(alone=True):
            for order in orders:
                seed = self._seed()
                results = {at: await self._once(versions[at], self.repeated, seed) for at in order}
                pairs.append((results[0], results[1]))
        return pairs

    async def on_original(self) -> Completed:
        async with self.workspace.lock_for_tests():
            return await self._once(self.workspace.original, self.repeated, self._seed())

    def _seed(self) -> int:
        return self.rng.randrange(1, 2**32)

    async def on_candidate(self, changes: ChangeSet) -> Completed:
        await self._build(changes)
        return await self._once(changes, self.repeated, seed=1)

    async def _build(self, changes: ChangeSet) -> None:
        if (build := self._build_command) and not self.workspace.has_passed(changes, build):
            await self._once(changes, build, seed=1)

    async def _once(self, version: Copy | ChangeSet, command: str, seed: int) -> Completed:
        workspace = self.workspace
        is_test = command == self.test != self.command
        within = workspace.baseline_limits if is_test else self._keeping_output(self._limits)
        result = await workspace.run(version, command, within, workspace.toolchain.seeded(seed))
        if result.ok:
            return result
        role, reason = ("test", Reason.TESTS) if is_test else (self.role, Reason.SCORE)
        failure = workspace.discard(role, result, reason, tail(result.output, 10))
        if version is workspace.original:
            raise Discard(Reason.SCORE, f"On the original, not the candidate: {failure.note}")
        raise failure
