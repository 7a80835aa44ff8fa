"""The sources of rewrites: a model behind a prompt, or the built-in rules."""

import asyncio

from evolve_lsp.core import wording
from evolve_lsp.core.errors import Discard
from evolve_lsp.core.protocols import Brief, Charge, Model
from evolve_lsp.core.records import Operator, Reply
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, encode, one_line, with_line_ends
from evolve_lsp.propose.catalogue import RULES
from evolve_lsp.propose.prompts import Prompts
from evolve_lsp.search.population import chain_tip, ranked
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import excerpt


class ModelArm:
    is_free = False

    def __init__(self, model: Model, prompts: Prompts) -> None:
        self.name = model.name
        self._model = model
        self._prompts = prompts

    def ceiling(self, brief: Brief) -> float | None:
        return self._model.ceiling(self._prompts.for_brief(brief))

    async def propose(self, brief: Brief, charge: Charge) -> Reply:
        try:
            text = await self._model.complete(self._prompts.for_brief(brief), charge)
        except Discard as discard:
            return Reply(self.name, brief.operator, brief.parent, "", discard.note)
        return Reply(self.name, brief.operator, brief.parent, text)


class RulesArm:
    """Takes one step at a time along a chain, so that steps compose. It picks its own parent."""

    name = RULES
    is_free = True
    languages = ("python",)

    def __init__(self, original: bytes, target: Target) -> None:
        self._original = original
        self._target = target

    def ceiling(self, brief: Brief) -> float:
        return 0.0

    async def propose(self, brief: Brief, charge: Charge) -> Reply | None:
        tried = {one_line(one.summary) for one in brief.history if one.model == RULES}
        tip = chain_tip(brief.history, brief.baseline.score)
        # An earlier version may have a step that the chain has since ruled out.
        for parent in dict.fromkeys([tip, *(one.number for one in ranked(brief.history)[:10]), 0]):
            if text := await asyncio.to_thread(self._untried_step, brief.text_of(parent), tried):
                return Reply(RULES, Operator.FULL, parent, text)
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
