"""The project's tests, as a gate for candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.events import Emit, Working
from evolve_lsp.core.process import Completed, Limits
from evolve_lsp.core.text import tail
from evolve_lsp.evaluate.canary import release_canary
from evolve_lsp.evaluate.lab import Lab, discard

_SLOW_SECONDS = 5.0
_NOTHING_COLLECTED = 5


@dataclass(frozen=True)
class _Suite:
    """A command that passed on the original."""

    command: str
    passed: int | None
    seconds: float
    limits: Limits


class Gate:
    def __init__(self, lab: Lab, command: str, nearby_tests: Sequence[str], emit: Emit) -> None:
        self._lab = lab
        self._command = command
        self._nearby_tests = nearby_tests
        self._emit = emit
        self._whole: _Suite
        self._quick: _Suite
        self._enters = True

    @property
    def reaching(self) -> tuple[str | None, Limits]:
        """The quickest command that calls the target, if any does, and its limits."""
        return self._quick.command if self._enters else None, self._quick.limits

    async def prepare(self) -> str | None:
        """Runs the tests on the original. Returns why they cannot judge the target, if so."""
        async with self._lab.turn():
            self._emit(Working("Running the tests on the original"))
            self._whole = self._quick = await self._baseline()
            self._emit(Working("Checking that the tests reach the target"))
            if await self._narrow():
                return None
            sighting = await release_canary(self._lab, "test", self._command, self._whole.limits)
            if sighting.mended:
                self._whole = self._quick = await self._baseline()
        self._enters = sighting.entered
        if not sighting.entered:
            return f"No test reaches {self._lab.target.name}"
        if not sighting.failed:
            return f"The tests still pass when {self._lab.target.name} fails"
        return None

    async def _baseline(self) -> _Suite:
        lab, command = self._lab, self._command
        result = await lab.run(lab.original, command, lab.baseline_limits)
        # A src layout that was never installed, or whose installed version is out of date.
        cannot_import = "ImportError" in result.output or "No module named" in result.output
        if not result.ok and cannot_import and lab.toolchain.prefer_copy():
            result = await lab.run(lab.original, command, lab.baseline_limits)
        passed = lab.toolchain.count_passed(result.output)
        if passed == 0 and result.status in (0, _NOTHING_COLLECTED):
            raise BadInput(
                f"The test command `{command}` ran no test. Give one that does with `test`.\n"
                f"{tail(result.output, 5)}"
            )
        if not result.ok:
            remedy = "Fix the tests first, or give a command that passes with `test`."
            raise lab.refusal("test", command, result, remedy)
        return self._suite(command, result)

    def _suite(self, command: str, result: Completed) -> _Suite:
        limits = self._lab.limits_after(result)
        return _Suite(
            command, self._lab.toolchain.count_passed(result.output), result.seconds, limits
        )

    async def _narrow(self) -> bool:
        """Lets the tests near the target stand in for a slow suite, if they catch the canary."""
        lab = self._lab
        command = lab.toolchain.narrowed_test(self._command, self._nearby_tests)
        if self._whole.seconds < _SLOW_SECONDS or not self._nearby_tests or not command:
            return False
        result = await lab.run(lab.original, command, self._whole.limits)
        if not result.ok:
            return False
        sighting = await release_canary(lab, "test", command, lab.limits_after(result))
        if sighting.mended:
            self._whole = self._quick = await self._baseline()
        if sighting.entered and sighting.failed:
            self._quick = self._suite(command, result)
        return self._quick is not self._whole

    async def check(self, *, whole: bool) -> str:
        """Tests the placed candidate, and says what passed."""
        suite = self._whole if whole else self._quick
        async with self._lab.turn():
            result = await self._lab.run(self._lab.candidate, suite.command, suite.limits)
        toolchain = self._lab.toolchain
        if not result.ok:
            raise discard("test", result, Reason.TESTS, toolchain.failure_note(result.output))
        # A candidate that exits the process, or skips a test, also gives status 0.
        passed = toolchain.count_passed(result.output) or 0
        if suite.passed is not None and passed < suite.passed:
            note = f"Only {passed} of the {suite.passed} tests ran and passed."
            raise Discard(Reason.TESTS, note)
        count = f" ({passed:,} {'test' if passed == 1 else 'tests'})" if passed else ""
        return f"`{suite.command}` passes{count}."
