"""Gets the project's tests to pass on the original, or says why they do not."""

from dataclasses import dataclass, field

from evolve_lsp.core import units
from evolve_lsp.core.errors import BadInput, TestsFail
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.process import Completed
from evolve_lsp.core.text import tail
from evolve_lsp.evaluate.checks.flakes import FlakeHistory
from evolve_lsp.evaluate.checks.retesting import TO_REPEAT, PassingRun, count_passed, failure_of
from evolve_lsp.workspace.copies import Copy
from evolve_lsp.workspace.workspace import Workspace

_FEW, _MOST_LEFT_OUT = 30, 300
"""More than a few failing tests are left out only if more tests pass."""


@dataclass
class TestBaseline:
    __test__ = False

    workspace: Workspace
    flakes: FlakeHistory
    emit: Emit
    may_leave_out: bool
    """Whether a few failing tests may be left out, since the user did not choose the command."""
    failure: TestsFail | None = None
    """The error that leaving tests out has avoided."""
    warnings: list[str] = field(default_factory=list)
    _left_out: set[str] = field(default_factory=set)

    async def passing(self, command: str, copy: Copy) -> PassingRun:
        """Returns a passing run of the command, or of most of it. Raises `BadInput`."""
        toolchain = self.workspace.toolchain
        result = await self._run(command, copy)
        if not result.ok and toolchain.fix_environment(result.output):
            result = await self._run(command, copy)
        if not result.ok and await self.workspace.allow_writes_to_packages(copy, result.output):
            result = await self._run(command, copy)
        if not (result.ok or result.overrun):
            result = await self._retry(command, copy, result)
        tests = self.record(command, copy, result)
        if tests.passed == 0 and result.status in toolchain.no_test_statuses:
            raise BadInput(
                f"The test command `{command}` ran no test. Give one that does with `test`.\n"
                f"{tail(result.output, 5)}"
            )
        if result.ok:
            return tests
        failure = self._failure(command, result)
        rest = self.may_leave_out and not result.overrun and await self._rest(tests, copy)
        if not rest:
            raise failure
        self.failure = failure
        return rest

    def record(self, command: str, copy: Copy, result: Completed) -> PassingRun:
        if result.ok:
            self.flakes.passed(result)
        passed = count_passed(self.workspace, copy, result)
        return PassingRun(command, passed, result, self.workspace.limits_after(result))

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        self.emit(Warned(message))

    async def _run(self, command: str, copy: Copy) -> Completed:
        return await self.workspace.run(copy, command, self.workspace.baseline_limits)

    async def _retry(self, command: str, copy: Copy, first: Completed) -> Completed:
        """Runs the tests again, and returns a run that passes, else the first."""
        for _ in TO_REPEAT.after(first):
            if (result := await self._run(command, copy)).ok:
                self.flakes.report(command, failure_of(self.workspace, first))
                return result
        return first

    def _failure(self, command: str, result: Completed) -> TestsFail:
        failing = self.workspace.toolchain.failing_tests(result.output)
        which = f" ({units.listed(failing, 2)})" if failing else ""
        remedy = f"Fix the tests first{which}, or give a command that passes with `test`."
        return TestsFail(str(self.workspace.baseline_error("test", command, result, remedy)))

    async def _rest(self, failed: PassingRun, copy: Copy) -> PassingRun | None:
        """Runs the tests without those that fail, if they are few."""
        toolchain, result = self.workspace.toolchain, failed.result
        if (listing := toolchain.test_listing_failures(failed.command)) != failed.command:
            result = await self._run(listing, copy)
        failing, passed = (
            toolchain.failing_tests(result.output),
            toolchain.count_passed(result.output),
        )
        if not 0 < len(failing) <= min(_MOST_LEFT_OUT, max(_FEW, passed or 0)):
            return None
        if not (command := toolchain.test_without(failed.command, failing)):
            return None
        tests = self.record(command, copy, await self._run(command, copy))
        if not (tests.result.ok and tests.passed):
            return None
        if new := [name for name in failing if name not in self._left_out]:
            self._left_out.update(new)
            lost = max(0, (passed or 0) - tests.passed)
            is_refused = self.workspace.points_at_sandbox(failed.result.output + result.output)
            self.warn(
                f"Tests that fail on the original code are left out: {units.listed(new)}."
                + f" That also leaves out {units.count(lost, 'passing test')}." * bool(lost)
                + " The sandbox may be the cause." * is_refused
            )
        return tests
