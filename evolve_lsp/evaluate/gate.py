"""The project's tests, as a gate for candidates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.events import Emit, Working
from evolve_lsp.core.process import Completed, Limits
from evolve_lsp.core.text import tail
from evolve_lsp.evaluate.canary import Sighting, release_canary
from evolve_lsp.evaluate.copies import Copy
from evolve_lsp.evaluate.lab import Lab

_SLOW_SECONDS = 5.0


@dataclass(frozen=True)
class _Suite:
    """A command that passed on the original."""

    command: str
    passed: int | None
    result: Completed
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
        self.obstacle: str | None = None
        """Why the canary could not tell whether the tests reach the target, in full."""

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
        self._whole = self._quick = self._allowing_for(self._whole, sighting)
        self._enters, self.obstacle = sighting.entered, sighting.obstacle
        if sighting.obstacle:
            return f"It is not known whether a test reaches {self._lab.target.name}"
        if not sighting.entered:
            return f"No test reaches {self._lab.target.name}"
        if not sighting.failed:
            return f"The tests still pass when {self._lab.target.name} fails"
        return None

    async def check_original(self) -> str:
        """Only runs the tests on the original, and says what passed. Raises `BadInput`."""
        async with self._lab.turn():
            return _passes(self._command, (await self._baseline()).passed)

    async def _baseline(self) -> _Suite:
        lab, command = self._lab, self._command
        result = await lab.run(lab.original, command, lab.baseline_limits)
        if not result.ok and lab.toolchain.mend(result.output):
            result = await lab.run(lab.original, command, lab.baseline_limits)
        suite = self._suite(command, result)
        if suite.passed == 0 and result.status in lab.toolchain.no_test_statuses:
            raise BadInput(
                f"The test command `{command}` ran no test. Give one that does with `test`.\n"
                f"{tail(result.output, 5)}"
            )
        if not result.ok:
            remedy = "Fix the tests first, or give a command that passes with `test`."
            raise lab.refusal("test", command, result, remedy)
        return suite

    def _suite(self, command: str, result: Completed) -> _Suite:
        passed = self._count(self._lab.original, result)
        return _Suite(command, passed, result, self._lab.limits_after(result))

    def _count(self, copy: Copy, result: Completed) -> int | None:
        toolchain = self._lab.toolchain
        reported = toolchain.count_reported(copy.root)
        return toolchain.count_passed(result.output) if reported is None else reported

    def _allowing_for(self, suite: _Suite, sighting: Sighting) -> _Suite:
        """The canary's run has shown what it costs to build a changed file."""
        return replace(suite, limits=self._lab.limits_after(suite.result, sighting.rebuilt))

    async def _narrow(self) -> bool:
        """Lets the tests near the target stand in for a slow suite, if they catch the canary."""
        lab = self._lab
        command = lab.toolchain.narrowed_test(self._command, self._nearby_tests)
        if self._whole.result.seconds < _SLOW_SECONDS or not command or lab.is_block:
            return False
        result = await lab.run(lab.original, command, self._whole.limits)
        suite = self._suite(command, result)
        if not result.ok:
            return False
        sighting = await release_canary(lab, "test", command, suite.limits)
        if sighting.mended:
            self._whole = self._quick = await self._baseline()
        if sighting.entered and sighting.failed:
            self._quick = self._allowing_for(suite, sighting)
        return self._quick is not self._whole

    async def check(self, *, whole: bool) -> str:
        """Tests the placed candidate, and says what passed."""
        suite = self._whole if whole else self._quick
        async with self._lab.turn():
            result = await self._lab.run(self._lab.candidate, suite.command, suite.limits)
        lab, toolchain = self._lab, self._lab.toolchain
        if not result.ok:
            raise lab.discard("test", result, Reason.TESTS, toolchain.failure_note(result.output))
        # A candidate that exits the process, or skips a test, also gives status 0.
        passed = self._count(lab.candidate, result) or 0
        if suite.passed is not None and passed < suite.passed:
            note = f"Only {passed} of the {suite.passed} tests ran and passed."
            raise Discard(Reason.TESTS, note)
        printed = suite.result.stdout.decode(errors="replace")
        closing = toolchain.closing_line(printed) if suite.passed is None else None
        if closing and not re.search(closing, result.output):
            note = f"The tests ended before their last line.\n{tail(result.output, 5)}"
            raise Discard(Reason.TESTS, note.rstrip())
        return _passes(suite.command, passed)


def _passes(command: str, passed: int | None) -> str:
    count = f" ({passed:,} {'test' if passed == 1 else 'tests'})" if passed else ""
    return f"`{command}` passes{count}."
