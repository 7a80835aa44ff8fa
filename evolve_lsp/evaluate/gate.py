"""The project's tests, as a gate for candidates."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from evolve_lsp.core.errors import BadInput, Reason, RunFailed
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.process import Completed, Limits
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import tail
from evolve_lsp.evaluate.canary import Sighting, release_canary
from evolve_lsp.evaluate.copies import Copy
from evolve_lsp.evaluate.flakes import Failure, Flakes
from evolve_lsp.evaluate.lab import Lab

_SLOW_SECONDS = 5.0
_PASSES_AFTER_A_FLAKE = 2
_UNSTEADY = (
    "The tests both passed and failed on one rewrite, which was discarded. Either it behaves "
    "differently from run to run, or a test is flaky."
)


@dataclass(frozen=True)
class _Tries:
    """How many more runs a doubt is worth: as many as fit in the seconds, within bounds."""

    fewest: int
    most: int
    seconds: float

    def after(self, result: Completed) -> range:
        return range(max(self.fewest, min(self.most, int(self.seconds / (result.seconds or 1)))))


_TO_REPEAT = _Tries(1, 2, 10.0)
"""To see that a failure is no accident. Every candidate that fails the tests costs these."""
_TO_PASS = _Tries(3, 8, 120.0)
"""To get past a flaky test."""
_TO_CATCH = _Tries(3, 20, 60.0)
"""To see the original fail too."""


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
        self._flakes = Flakes(emit)
        self.obstacle: str | None = None
        """Why the canary could not tell whether the tests reach the target, in full."""

    @property
    def reaching(self) -> tuple[str | None, Limits]:
        """The quickest command that calls the target, if any does, and its limits."""
        return self._quick.command if self._enters else None, self._quick.limits

    @property
    def caveats(self) -> tuple[str, ...]:
        """What a result must say about the tests."""
        return (self._flakes.warning,) if self._flakes.warning else ()

    async def prepare(self) -> str | None:
        """Runs the tests on the original. Returns why they cannot judge the target, if so."""
        async with self._lab.turn():
            self._emit(Working("Running the tests on the original"))
            self._whole = self._quick = await self._baseline()
            self._emit(Working("Checking that the tests reach the target"))
            if await self._narrow():
                return None
            sighting = await self._sight(self._whole)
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
            return " ".join(
                [_passes(self._command, (await self._baseline()).passed), *self.caveats]
            )

    async def _baseline(self) -> _Suite:
        lab, command = self._lab, self._command
        result = await lab.run(lab.original, command, lab.baseline_limits)
        if not result.ok and lab.toolchain.mend(result.output):
            result = await lab.run(lab.original, command, lab.baseline_limits)
        if not (result.ok or result.overrun):
            result = await self._second_chance(result)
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

    async def _second_chance(self, first: Completed) -> Completed:
        """A run of the original that passes, else the first."""
        lab, failure = self._lab, self._failure(first)
        for _ in _TO_REPEAT.after(first):
            result = await lab.run(lab.original, self._command, lab.baseline_limits)
            if result.ok:
                self._flakes.failed(failure)
                self._flakes.report(self._command, failure)
                return result
        return first

    async def _sight(self, suite: _Suite) -> Sighting:
        """A flaky test can end the canary's run before the target, or fail in its place."""
        release = partial(release_canary, self._lab, "test", suite.command, suite.limits)
        first = sighting = await release()
        for _ in (_TO_PASS if self._flakes.warning else _TO_REPEAT).after(suite.result):
            result = sighting.result
            if not (result and (sighting.obstacle or self._flakes.explains(result))):
                break
            again = await release()
            sighting = replace(again, mended=again.mended or sighting.mended)
        if first.obstacle and first.result and not sighting.obstacle:
            failure = self._failure(first.result)  # No changed code had run by then.
            self._flakes.failed(failure)
            self._flakes.report(suite.command, failure)
        return sighting

    def _suite(self, command: str, result: Completed) -> _Suite:
        if result.ok:
            self._flakes.passed(result)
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
        sighting = await self._sight(suite)
        if sighting.mended:
            self._whole = self._quick = await self._baseline()
        if sighting.entered and sighting.failed:
            self._quick = self._allowing_for(suite, sighting)
        return self._quick is not self._whole

    async def check(self, *, whole: bool) -> str:
        """Tests the placed candidate, and says what passed.

        A failure is forgiven only if the original has failed in the same way. Raises `RunFailed`
        if the original no longer passes at all.
        """
        suite = self._whole if whole else self._quick
        async with self._lab.turn():
            outcome = await self._run(suite)
            if isinstance(outcome, Failure):
                if outcome.reason is Reason.INVALID:
                    raise outcome.discard()
                if not self._flakes.explains(outcome.result):
                    await self._investigate(suite, outcome)
                outcome = await self._run_past_flakes(suite, outcome)
        return _passes(suite.command, outcome.passed)

    async def _investigate(self, suite: _Suite, failure: Failure) -> None:
        """Discards the candidate, unless the original turns out to fail like this too."""
        result, failures, has_passed = failure.result, [failure], False
        # In a row, since taking turns would keep step with a test that fails every other run.
        for _ in () if result.overrun else _TO_REPEAT.after(result):
            if not isinstance(outcome := await self._run(suite), Failure):
                has_passed = True
                break
            failures.append(outcome)
        tries = _TO_CATCH.after(result) if has_passed else range(1)
        with self._original_in_place():
            for _ in tries:
                await self._try_original(suite)
                failures = [one for one in failures if not self._flakes.explains(one.result)]
                if not failures:
                    return
        if has_passed:
            doubt = (
                "The tests both passed and failed on it, and did not fail like that in "
                f"{len(tries)} runs of the original. It behaves differently from run to run, or "
                "a test is flaky."
            )
            self._emit(Warned(_UNSTEADY))
            raise failures[0].discard(doubt)
        raise failures[0].discard()

    async def _run_past_flakes(self, suite: _Suite, failure: Failure) -> _Suite:
        """One failure of the candidate's own ends it, however often it has passed."""
        passes, tries = 0, _TO_PASS.after(failure.result)
        for _ in tries:
            outcome = await self._run(suite)
            if not isinstance(outcome, Failure):
                if (passes := passes + 1) == _PASSES_AFTER_A_FLAKE:
                    return outcome
            elif not self._flakes.explains(outcome.result):
                await self._investigate(suite, outcome)
        with self._original_in_place():
            await self._try_original(suite)
        doubt = (
            f"It could not be judged: it passed {passes} of {len(tries) + 1} runs of the tests, "
            "and the others failed as the original sometimes does."
        )
        raise failure.discard(doubt)

    @contextmanager
    def _original_in_place(self) -> Iterator[None]:
        """In the candidate's own copy, so that nothing but the rewrite differs."""
        lab = self._lab
        file = lab.candidate.root / lab.target.path
        placed = Source.from_disk(file.read_bytes(), file).text
        lab.place(lab.original_text)
        try:
            yield
        finally:
            lab.place(placed)

    async def _try_original(self, suite: _Suite) -> None:
        """Learns from a failure. Raises `RunFailed` if it does not pass again after one."""
        first = outcome = await self._run(suite)
        if not isinstance(first, Failure):
            self._flakes.passed(first.result)
            return
        for _ in _TO_PASS.after(first.result):
            if not isinstance(outcome, Failure):
                break
            self._flakes.failed(outcome)
            outcome = await self._run(suite)
        if isinstance(outcome, Failure):
            raise RunFailed(
                f"`{suite.command}` passed on the original code at the start, and now fails on it "
                "every time, so it cannot judge a rewrite. Mend what it depends on (a service, a "
                f"date, files outside the project), then try again. {outcome.note}"
            )
        self._flakes.report(suite.command, first)

    async def _run(self, suite: _Suite) -> _Suite | Failure:
        """Of what is placed."""
        lab = self._lab
        result = await lab.run(lab.candidate, suite.command, suite.limits)
        if not result.ok:
            return self._failure(result)
        # A candidate that exits the process, or skips a test, also gives status 0.
        passed = self._count(lab.candidate, result) or 0
        if suite.passed is not None and passed < suite.passed:
            return Failure(result, f"Only {passed} of the {suite.passed} tests ran and passed.")
        printed = suite.result.stdout.decode(errors="replace")
        closing = lab.toolchain.closing_line(printed) if suite.passed is None else None
        if closing and not re.search(closing, result.output):
            note = f"The tests ended before their last line.\n{tail(result.output, 5)}"
            return Failure(result, note.rstrip())
        return replace(suite, passed=passed, result=result)

    def _failure(self, result: Completed) -> Failure:
        detail = self._lab.toolchain.failure_note(result.output)
        discard = self._lab.discard("test", result, Reason.TESTS, detail)
        return Failure(result, discard.note, discard.reason)


def _passes(command: str, passed: int | None) -> str:
    count = f" ({passed:,} {'test' if passed == 1 else 'tests'})" if passed else ""
    return f"`{command}` passes{count}."
