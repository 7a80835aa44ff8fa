"""Evaluates rewrites of a function or class, cheapest check first."""

import asyncio
from dataclasses import replace
from functools import cached_property

from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.process import Limits
from evolve_lsp.core.records import Baseline, Measurement
from evolve_lsp.core.text import one_line
from evolve_lsp.evaluate.gate import Gate
from evolve_lsp.evaluate.lab import Lab
from evolve_lsp.evaluate.scorer import Scorer
from evolve_lsp.syntax.context import is_standard, project_imports
from evolve_lsp.syntax.splice import new_imports


class FunctionEvaluator:
    def __init__(
        self, lab: Lab, gate: Gate | None, scorer: Scorer, allow_untested: bool, emit: Emit
    ) -> None:
        self._lab = lab
        self._gate = gate
        self._scorer = scorer
        self._allow_untested = allow_untested
        self._emit = emit
        self._caveats: tuple[str, ...] = ()

    async def prepare(self) -> Baseline:
        await self.prepare_checks()
        self._emit(Working("Measuring the original"))
        found = await self._scorer.prepare()
        briefing = f"The code runs on {self._lab.tools.partition(' (')[0]}. {found.briefing}"
        return Baseline(found.metric, found.score, found.summary, self._lab.digest, briefing)

    async def prepare_checks(self) -> None:
        """The part of `prepare` that `verify` needs."""
        lab = self._lab
        lab.place(lab.original_text)
        if problem := await self._compile_error():
            raise BadInput(
                f"{lab.target.path} does not compile with {lab.tools}: {problem}. "
                "Finish or correct that line, then start again."
            )
        untested = await self._gate.prepare() if self._gate else "No tests were found"
        if untested and not self._allow_untested:
            raise BadInput(
                f"{untested}, so a wrong rewrite would go unnoticed. Add a test that calls it, "
                "name the command with `test`, or go on at your own risk with `allow-untested`."
            )
        if untested:
            self._caveats = (f"{untested}, so the tests say nothing about a rewrite.",)
            self._emit(Warned(self._caveats[0]))

    async def evaluate(self, text: bytes) -> Measurement:
        await self._check(text, whole=False)
        return await self._scorer.measure(thorough=False)

    async def confirm(self, text: bytes) -> Measurement:
        evidence = await self.verify(text)
        measured = await self._scorer.measure(thorough=True)
        return replace(
            measured, notes=self._caveats + measured.notes, evidence=evidence + measured.evidence
        )

    async def verify(self, text: bytes) -> tuple[str, ...]:
        """Every check but the score. Returns the evidence."""
        return await self._check(text, whole=True)

    async def _check(self, text: bytes, *, whole: bool) -> tuple[str, ...]:
        self._lab.place(text)
        if problem := await self._compile_error():
            raise Discard(Reason.INVALID, f"It does not compile: {problem}")
        await asyncio.to_thread(self._check_imports, text)
        return (await self._gate.check(whole=whole),) if self._gate else ()

    async def _compile_error(self) -> str | None:
        lab = self._lab
        result = await lab.run(lab.candidate, lab.toolchain.compile_argv(), Limits(seconds=60))
        return None if result.ok else one_line(result.output or f"it {result.ending}", 300)

    def _check_imports(self, text: bytes) -> None:
        target = self._lab.target
        for package in sorted(new_imports(self._lab.original_text, target, text)):
            if not is_standard(target, package) and package not in self._project_imports:
                raise Discard(
                    Reason.INVALID,
                    f"It imports {package}, which the project does not use. Only the standard "
                    "library and the project's present dependencies may be imported.",
                )

    @cached_property
    def _project_imports(self) -> set[str]:
        return project_imports(self._lab.snapshot, self._lab.target)
