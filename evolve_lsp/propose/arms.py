"""The sources of rewrites: a model behind a prompt, or the built-in rules."""

import asyncio
from functools import partial

from evolve_lsp.core import wording
from evolve_lsp.core.errors import OverBudget
from evolve_lsp.core.health import Health
from evolve_lsp.core.protocols import Brief
from evolve_lsp.core.records import Answer, Move, Operator, Reply
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, encode, one_line, with_line_ends
from evolve_lsp.propose.caller import Caller
from evolve_lsp.propose.catalogue import RULES
from evolve_lsp.propose.prompts import Prompts
from evolve_lsp.search.ranking import chain_tip, ranked
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import excerpt


class ModelArm:
    is_free = False

    def __init__(self, caller: Caller, prompts: Prompts) -> None:
        self.name = caller.name
        self.health = caller.health
        self._caller = caller
        self._prompts = prompts

    async def propose(self, brief: Brief) -> Reply | None:
        try:
            answer = await self._caller.ask(partial(self._prompts.for_rewrite, brief), "rewrite")
        except OverBudget as error:
            self.health.too_dear = error
            return None
        return Reply(self.name, brief.move, answer) if answer else None


class RulesArm:
    """Takes one step at a time along a chain, so that steps compose. It picks its own parent."""

    name = RULES
    is_free = True
    languages = ("python",)

    def __init__(self, original: bytes, target: Target) -> None:
        self._original = original
        self._target = target
        self.health = Health(RULES)

    async def propose(self, brief: Brief) -> Reply | None:
        history, text_of = brief.progress.history, brief.progress.text_of
        tried = {one_line(one.summary) for one in history if one.model == RULES}
        tip = chain_tip(history, brief.progress.baseline.score)
        # An earlier version may have a step that the chain has since ruled out.
        for parent in dict.fromkeys([tip, *(one.number for one in ranked(history)[:10]), 0]):
            if text := await asyncio.to_thread(self._untried_step, text_of(parent), tried):
                island = history[parent - 1].island if parent else 0
                return Reply(RULES, Move(Operator.FULL, parent, island), Answer(text))
        self.health.retire()
        return None

    def _untried_step(self, parent: bytes, tried: set[str]) -> str | None:
        from evolve_lsp.propose.rules import steps  # libcst is slow to import

        target = self._target
        lines = Outline(target.path, parent).named(target.name)[target.ordinal].lines
        for step in steps(decode(with_line_ends(parent)), lines):
            if one_line(step.summary) not in tried:
                code = excerpt(self._original, target, encode(step.source))
                return f"Summary: {step.summary}\n\n{wording.fenced(code, target.language)}"
        return None
