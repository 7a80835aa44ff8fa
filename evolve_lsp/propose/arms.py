"""Proposes rewrites, by asking a model or by applying the built-in rules."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import OverBudget
from evolve_lsp.core.health import Health
from evolve_lsp.core.iterations import Answer, Move, Operator, Reply
from evolve_lsp.core.model_catalogue import RULES
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.protocols import ProposalRequest
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, encode, one_line, with_line_ends
from evolve_lsp.propose.caller import Caller
from evolve_lsp.propose.prompts import Prompts, fenced_code
from evolve_lsp.search.ranking import chain_tip
from evolve_lsp.syntax.filling import fixed_rows
from evolve_lsp.syntax.languages import for_path
from evolve_lsp.syntax.outline import Outline


class ModelArm:
    """Asks one model for rewrites."""

    is_free = False

    def __init__(self, caller: Caller, prompts: Prompts) -> None:
        self.name = caller.name
        self.health = caller.health
        self._caller = caller
        self._prompts = prompts

    async def propose(self, request: ProposalRequest) -> Reply | None:
        try:
            answer = await self._caller.ask(partial(self._prompts.for_rewrite, request), "rewrite")
        except OverBudget as error:
            self.health.over_budget = error
            return None
        if answer is None:
            return None
        text = self._prompts.placeholders.restored(answer.text)
        return Reply(self.name, request.move, replace(answer, text=text))


class RulesArm:
    """Applies one rule at a time to a parent of its own choice, so that the steps compose."""

    name = RULES
    is_free = True
    languages = ("python",)

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.health = Health(RULES)

    @classmethod
    def suits(cls, target: Target) -> bool:
        language = for_path(target.path) if target.language == "block" else None
        return (language.name if language else target.language) in cls.languages

    async def propose(self, request: ProposalRequest) -> Reply | None:
        history, changes_of = request.progress.history, request.progress.changes_of
        tried = {masked(one_line(one.summary)) for one in history if one.model == RULES}
        tip = chain_tip(history, request.progress.baseline.score)
        # An earlier version may have a step that the chain has since ruled out.
        for parent in dict.fromkeys([tip, *(one.number for one in request.progress.leaders), 0]):
            if text := await asyncio.to_thread(self._untried_step, changes_of(parent), tried):
                island = history[parent - 1].island if parent else 0
                return Reply(RULES, Move(Operator.FULL, parent, island), Answer(text))
        self.health.retire()
        return None

    def _untried_step(self, parent: ChangeSet, tried: set[str]) -> str | None:
        scope, target = self._scope, self._scope.target
        for summary, file in self._steps(target, scope.text(parent, target.path)):
            if masked(one_line(summary)) not in tried:
                code = fenced_code(scope, ChangeSet({**parent.files, target.path: file}))
                return f"Summary: {summary}\n\n{code}"
        return None

    def has_step(self) -> bool:
        return self._untried_step(self._scope.unchanged, set()) is not None

    def _steps(self, target: Target, parent: bytes) -> Iterator[tuple[str, bytes]]:
        """The summary and file of each step. A block takes the steps that stay inside it."""
        from evolve_lsp.propose.rules import steps  # The rules are slow to import.

        source = decode(with_line_ends(parent))
        outline = Outline(target.path, parent)
        own = outline.named(target.name)[target.ordinal]
        if target.kind != "block":
            yield from ((step.summary, encode(step.source)) for step in steps(source, own.lines))
            return
        for one in outline.targets():
            if one.kind != "function" or one.end < own.start or own.end < one.start:
                continue
            for step in steps(source, one.lines):
                file = encode(step.source)
                if fixed_rows(file, target.name) == fixed_rows(parent, target.name):
                    yield f"{one.name}: {step.summary}", file
