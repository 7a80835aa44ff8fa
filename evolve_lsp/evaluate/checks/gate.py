"""Runs the project's tests, which every candidate must pass."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput, TestsFail
from evolve_lsp.core.events import Emit, Working
from evolve_lsp.core.process import Completed, Limits
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import tail
from evolve_lsp.evaluate.checks.canary import CanaryResult, run_canary
from evolve_lsp.evaluate.checks.flakes import FlakeHistory
from evolve_lsp.evaluate.checks.retesting import (
    TO_PASS,
    TO_REPEAT,
    PassingRun,
    Retester,
    count_passed,
    failure_of,
)
from evolve_lsp.syntax.bounds import is_test_path
from evolve_lsp.workspace.workspace import Workspace

_SLOW_SECONDS = 5.0


class Gate:
    def __init__(
        self, workspace: Workspace, command: str, emit: Emit, nearby_tests: Sequence[str] = ()
    ) -> None:
        self._workspace = workspace
        self.command = command
        self._nearby_tests = nearby_tests
        self._emit = emit
        self._whole: PassingRun
        self._quick: PassingRun
        self._enters = True
        self._evolved: set[str] = set()
        self._flakes = FlakeHistory(emit)
        self._retester = Retester(workspace, self._flakes, emit)
        self.obstacle: str | None = None
        """The full reason why the canary could not tell whether the tests reach the target."""

    @property
    def covering_command(self) -> str | None:
        """The quickest command that calls the target, if any does."""
        return self._quick.command if self._enters else None

    @property
    def limits(self) -> Limits:
        return self._whole.limits

    @property
    def caveats(self) -> tuple[str, ...]:
        """The warnings about the tests that a result must repeat."""
        return (self._flakes.warning,) if self._flakes.warning else ()

    async def prepare(self, target: Target, *, narrows: bool = True) -> str | None:
        """Runs the tests on the original. Returns why they cannot judge the target, if so."""
        self._evolved = {target.path}
        async with self._workspace.lock_for_tests():
            self._emit(Working("Running the tests on the original"))
            self._whole = self._quick = await self._baseline()
            self._emit(Working("Checking that the tests reach the target"))
            if narrows and await self._narrow(target):
                return None
            outcome = await self._run_canary(target, self._whole)
            if outcome.fixed_imports:
                self._whole = await self._baseline()
        self._whole = self._quick = self._allowing_for(self._whole, outcome)
        self._enters, self.obstacle = outcome.entered, outcome.obstacle
        return _why_untested(target, outcome)

    async def why_untested(self, other: Target) -> str | None:
        """Says why the tests cannot judge a further definition, if so. `prepare` comes first."""
        async with self._workspace.lock_for_tests():
            return _why_untested(other, await self._run_canary(other, self._whole))

    async def check_original(self) -> str:
        """Runs the tests on the original alone, and says what passed. Raises `BadInput`."""
        async with self._workspace.lock_for_tests():
            return " ".join([(await self._baseline()).summary, *self.caveats])

    async def _baseline(self) -> PassingRun:
        workspace, command = self._workspace, self.command
        result = await workspace.run(workspace.original, command, workspace.baseline_limits)
        if not result.ok and workspace.toolchain.fix_environment(result.output):
            result = await workspace.run(workspace.original, command, workspace.baseline_limits)
        if not (result.ok or result.overrun):
            result = await self._retry_original(result)
        tests = self._record(command, result)
        if tests.passed == 0 and result.status in workspace.toolchain.no_test_statuses:
            raise BadInput(
                f"The test command `{command}` ran no test. Give one that does with `test`.\n"
                f"{tail(result.output, 5)}"
            )
        if not result.ok:
            remedy = "Fix the tests first, or give a command that passes with `test`."
            if rest := workspace.toolchain.test_without_failing(command, result.output):
                remedy += f" To leave out what failed: `{rest}`."
            raise TestsFail(str(workspace.baseline_error("test", command, result, remedy)))
        return tests

    async def _retry_original(self, first: Completed) -> Completed:
        """Runs the original's tests again, and returns a run that passes, else the first."""
        workspace, command = self._workspace, self.command
        for _ in TO_REPEAT.after(first):
            result = await workspace.run(workspace.original, command, workspace.baseline_limits)
            if result.ok:
                self._flakes.report(command, failure_of(workspace, first))
                return result
        return first

    async def _run_canary(self, target: Target, tests: PassingRun) -> CanaryResult:
        """Runs the canary, again if a flaky test may have ended it early or failed in its place."""
        run_once = partial(run_canary, self._workspace, target, "test", tests.command, tests.limits)
        first = outcome = await run_once()
        for _ in (TO_PASS if self._flakes.warning else TO_REPEAT).after(tests.result):
            result = outcome.result
            if not (result and (outcome.obstacle or self._flakes.explains(result))):
                break
            again = await run_once()
            outcome = replace(again, fixed_imports=again.fixed_imports or outcome.fixed_imports)
        if first.obstacle and first.result and not outcome.obstacle:
            failure = failure_of(self._workspace, first.result)  # No changed code had run by then.
            self._flakes.report(tests.command, failure)
        return outcome

    def _record(self, command: str, result: Completed) -> PassingRun:
        if result.ok:
            self._flakes.passed(result)
        passed = count_passed(self._workspace, self._workspace.original, result)
        return PassingRun(command, passed, result, self._workspace.limits_after(result))

    def _allowing_for(self, tests: PassingRun, outcome: CanaryResult) -> PassingRun:
        """Widens the limits by the cost of a build, which the canary's run has shown."""
        return replace(tests, limits=self._workspace.limits_after(tests.result, outcome.rebuilt))

    async def _narrow(self, target: Target) -> bool:
        """Uses just the tests near the target for a slow suite, if they catch the canary."""
        workspace = self._workspace
        command = workspace.toolchain.narrowed_test(self.command, self._nearby_tests)
        if self._whole.result.seconds < _SLOW_SECONDS or not command or target.kind == "block":
            return False
        result = await workspace.run(workspace.original, command, self._whole.limits)
        tests = self._record(command, result)
        if not result.ok:
            return False
        outcome = await self._run_canary(target, tests)
        if outcome.fixed_imports:
            self._whole = self._quick = await self._baseline()
        if outcome.entered and outcome.failed:
            self._quick = self._allowing_for(tests, outcome)
        return self._quick is not self._whole

    async def check(self, changes: ChangeSet, *, whole: bool) -> str:
        """Tests a candidate, and says what passed.

        A failure is forgiven only if the original has failed in the same way. Raises `RunFailed`
        if the original no longer passes at all.
        """
        tests = self._whole if whole else self._quick
        if changes.removed or any(map(is_test_path, changes.files.keys() - self._evolved)):
            tests = replace(tests, passed=min(1, tests.passed or 0))  # It has tests of its own.
        async with self._workspace.lock_for_tests():
            return (await self._retester.judge(changes, tests)).summary


def _why_untested(target: Target, outcome: CanaryResult) -> str | None:
    if outcome.obstacle:
        return f"It is not known whether a test reaches {target.name}"
    if not outcome.entered:
        return f"No test reaches {target.name}"
    return None if outcome.failed else f"The tests still pass when {target.name} fails"
