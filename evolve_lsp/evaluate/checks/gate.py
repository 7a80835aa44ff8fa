"""Runs the project's tests, which every candidate must pass."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import PurePosixPath

from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.events import Emit, Working
from evolve_lsp.core.process import Limits
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.checks.baseline import TestBaseline
from evolve_lsp.evaluate.checks.canary import CanaryResult, run_canary
from evolve_lsp.evaluate.checks.flakes import FlakeHistory
from evolve_lsp.evaluate.checks.retesting import (
    TO_PASS,
    TO_REPEAT,
    PassingRun,
    Retester,
    failure_of,
)
from evolve_lsp.syntax.bounds import is_test_path
from evolve_lsp.workspace.workspace import Workspace

_SLOW_SECONDS = 5.0
_MANY_FILES = 20
"""With this many test files besides the target's, a suite is not waited for."""


class Gate:
    def __init__(
        self,
        workspace: Workspace,
        command: str,
        emit: Emit,
        nearby_tests: Sequence[str] = (),
        *,
        may_leave_out: bool = False,
        starts_early: bool = False,
    ) -> None:
        """With `starts_early`, a large suite is stood in for by one file, until `widen`."""
        self._starts_early = starts_early
        self._is_provisional = False
        self._all_nearby: str | None = None
        """The command for all the tests near the target, if an early start has run fewer."""
        self._workspace = workspace
        self._command = command
        self._nearby_tests = nearby_tests
        self._emit = emit
        self._whole: PassingRun
        self._quick: PassingRun
        self._background: asyncio.Task[PassingRun] | None = None
        """The whole suite's run on the original. Until it is awaited, `_whole` is `_quick`."""
        self._quick_until = 0.0
        """Until when the background run is waited for, in case the suite is a quick one."""
        self._enters = True
        self._evolved: set[str] = set()
        self._flakes = FlakeHistory(emit)
        self._baseline = TestBaseline(workspace, self._flakes, emit, may_leave_out)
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
        return tuple(filter(None, (self._flakes.warning, *self._baseline.warnings)))

    async def prepare(self, target: Target, *, narrows: bool = True) -> str | None:
        """Runs the tests on the original. Returns why they cannot judge the target, if so."""
        self._evolved = {target.path}
        async with self._workspace.lock_for_tests():
            if narrows and await self._start_nearby(target):
                return None
            self._emit(Working("Running the tests on the original"))
            self._whole = self._quick = await self._passing(self._command)
            self._emit(Working("Checking that the tests reach the target"))
            if narrows and await self._narrow(target):
                return None
            outcome = await self._run_canary(target, self._whole)
            if outcome.fixed_imports:
                self._whole = await self._passing(self._command)
        self._whole = self._quick = self._allowing_for(self._whole, outcome)
        self._enters, self.obstacle = outcome.entered, outcome.obstacle
        if (untested := _why_untested(target, outcome)) and self._baseline.failure:
            raise self._baseline.failure
        return untested

    async def widen(self) -> bool:
        """Ends an early start. Returns whether `covering_command` now runs more tests."""
        if not self._is_provisional:
            return False
        self._is_provisional, before = False, self._quick
        await self._adopt_quick_suite()
        if self._quick is before and (command := self._all_nearby):
            self._emit(Working("Running the other tests near the target"))
            async with self._workspace.lock_for_tests():
                with suppress(BadInput):
                    self._quick = await self._passing(command)
            self._whole = self._quick if self._whole is before else self._whole
        return self._quick is not before

    async def whole_suite(self) -> PassingRun:
        """Returns the passing run of all the tests on the original, and waits for it if need be."""
        if background := self._background:
            if not background.done():
                self._emit(Working("Waiting for the whole test suite on the original"))
            try:
                self._whole = await asyncio.shield(background)
            except BadInput as error:
                if not self._baseline.may_leave_out:
                    raise
                cause = str(error).partition("\n")[0]
                self._baseline.warn(f"Only the tests near the target check a rewrite. {cause}")
            self._background = None
        return self._whole

    async def close(self) -> None:
        if background := self._background:
            background.cancel()
            await asyncio.gather(background, return_exceptions=True)

    async def why_untested(self, other: Target) -> str | None:
        """Says why the tests cannot judge a further definition, if so. `prepare` comes first."""
        whole = await self.whole_suite()
        async with self._workspace.lock_for_tests():
            return _why_untested(other, await self._run_canary(other, whole))

    async def check_original(self) -> str:
        """Runs the tests on the original alone, and says what passed. Raises `BadInput`."""
        async with self._workspace.lock_for_tests():
            return " ".join([(await self._passing(self._command)).summary, *self.caveats])

    async def _passing(self, command: str) -> PassingRun:
        return await self._baseline.passing(command, self._workspace.original)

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

    def _allowing_for(self, tests: PassingRun, outcome: CanaryResult) -> PassingRun:
        """Widens the limits by the cost of a build, which the canary's run has shown."""
        return replace(tests, limits=self._workspace.limits_after(tests.result, outcome.rebuilt))

    def _narrowed(self, command: str, target: Target, files: Sequence[str]) -> str | None:
        narrowed = self._workspace.toolchain.narrowed_test(command, files)
        return None if target.kind == "block" else narrowed

    async def _start_nearby(self, target: Target) -> bool:
        """Starts a large suite on the tests near the target, and runs all of it in the background.

        Two runs at once need a sandbox, or they would meet at the same ports and files.
        """
        workspace, nearby = self._workspace, self._nearby_tests
        may_overlap = workspace.is_contained and not workspace.toolchain.builds
        if not (nearby and may_overlap):
            return False
        if not await asyncio.to_thread(self._has_many_other_files, target):
            return False
        tries_one = self._starts_early and len(nearby) > 1
        nearest = await self._judging(target, nearby[:1]) if tries_one else None
        if not (tests := nearest or await self._judging(target, nearby)):
            return False
        self._whole = self._quick = tests
        self._is_provisional = self._starts_early
        self._all_nearby = self._narrowed(self._command, target, nearby) if nearest else None
        copy = await workspace.background_copy()
        self._background = asyncio.create_task(self._baseline.passing(self._command, copy))
        self._quick_until = time.monotonic() + _SLOW_SECONDS
        if not self._is_provisional:
            await self._adopt_quick_suite()
        return True

    async def _judging(self, target: Target, files: Sequence[str]) -> PassingRun | None:
        """Returns a passing run of these test files, if they catch the canary."""
        if not (command := self._narrowed(self._command, target, files)):
            return None
        self._emit(Working("Running the tests near the target"))
        try:
            tests = await self._passing(command)
            outcome = await self._run_canary(target, tests)
            tests = await self._passing(command) if outcome.fixed_imports else tests
        except BadInput:
            return None
        is_caught = outcome.entered and outcome.failed
        return tests if is_caught and not self._workspace.toolchain.builds else None

    async def _adopt_quick_suite(self) -> None:
        """A suite that turns out to be quick serves throughout, since it makes more calls."""
        if background := self._background:
            await asyncio.wait([background], timeout=max(0, self._quick_until - time.monotonic()))
            if not background.done():
                return
        whole = await self.whole_suite()
        if whole.result.seconds < _SLOW_SECONDS and not self._baseline.failure:
            self._quick = whole

    def _has_many_other_files(self, target: Target) -> bool:
        files = self._workspace.snapshot.source_files((PurePosixPath(target.path).suffix,))
        others = (path for path in files if is_test_path(path) and path not in self._nearby_tests)
        return len(list(islice(others, _MANY_FILES))) == _MANY_FILES

    async def _narrow(self, target: Target) -> bool:
        """Uses just the tests near the target for a slow suite, if they catch the canary."""
        workspace = self._workspace
        command = self._narrowed(self._whole.command, target, self._nearby_tests)
        if self._whole.result.seconds < _SLOW_SECONDS or not command:
            return False
        result = await workspace.run(workspace.original, command, self._whole.limits)
        tests = self._baseline.record(command, workspace.original, result)
        if not result.ok:
            return False
        outcome = await self._run_canary(target, tests)
        if outcome.fixed_imports:
            self._whole = self._quick = await self._passing(self._command)
        if outcome.entered and outcome.failed:
            self._quick = self._allowing_for(tests, outcome)
        return self._quick is not self._whole

    async def check(self, changes: ChangeSet, *, whole: bool) -> str:
        """Tests a candidate, and says what passed.

        A failure is forgiven only if the original has failed in the same way. Raises `RunFailed`
        if the original no longer passes at all.
        """
        if whole or (self._background and self._background.done()):
            await self.whole_suite()  # If it must pass and does not, no more is spent.
        tests = self._whole if whole else self._quick
        if changes.removed or any(map(is_test_path, changes.files.keys() - self._evolved)):
            tests = replace(tests, passed=min(1, tests.passed or 0))  # It has tests of its own.
        if whole and tests.result.seconds >= _SLOW_SECONDS:
            self._emit(Working("Running the whole test suite on the rewrite"))
        async with self._workspace.lock_for_tests():
            if whole and self._baseline.failure and self._quick is not self._whole:
                # What the whole suite leaves out may be the tests that reach the target.
                await self._retester.judge(changes, self._quick)
            return (await self._retester.judge(changes, tests)).summary


def _why_untested(target: Target, outcome: CanaryResult) -> str | None:
    if outcome.obstacle:
        return f"It is not known whether a test reaches {target.name}"
    if not outcome.entered:
        return f"No test reaches {target.name}"
    return None if outcome.failed else f"The tests still pass when {target.name} fails"
