"""Makes every call of a model, within the budget, and keeps track of the model's health."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from evolve_lsp.core.errors import (
    Discard,
    ModelDown,
    OverBudget,
    Reason,
    ReplyTruncated,
    TooLong,
    TryAgain,
    UnusableReply,
)
from evolve_lsp.core.health import Health, outage_of
from evolve_lsp.core.iterations import Answer
from evolve_lsp.core.privacy import gate
from evolve_lsp.core.protocols import Model, Prompt
from evolve_lsp.propose.budget import Budget, Reservation
from evolve_lsp.propose.prompts import SIZES, PromptSize
from evolve_lsp.propose.replies import without_thinking

PromptFactory = Callable[[PromptSize], Prompt]

_LEAST_THINKING_TOKENS = 2000
_LOWER_LIMITS = (8000, 4000, 2000)
_ABOUT_MASKS = (
    "Private values are masked. Copy a numbered mask, such as <masked:1>, exactly as it stands, "
    "and its value is put back. Never write any other mask: refer to that value by its name."
)


class Caller:
    def __init__(self, model: Model, budget: Budget, warn: Callable[[str], None]) -> None:
        self.name = model.name
        self.health = Health(model.name, model.remedy)
        self._model = model
        self._budget = budget
        self._warn = warn
        self._size = 0

    async def ask(self, make_prompt: PromptFactory, purpose: str) -> Answer | None:
        """The model's answer, or None for a failure that `health` records. Raises `OverBudget`."""
        while True:
            size, asked_at = self._size, time.monotonic()
            prompts = self._with_falling_limits(_masked(make_prompt(SIZES[size])))
            ceilings = [self._model.ceiling(prompt) or 0.0 for prompt in prompts]
            try:
                async with self._budget.reserve(self.name, purpose, ceilings) as reservation:
                    if self.health.ready_at > time.monotonic():  # Another call failed meanwhile.
                        return None
                    prompt, asked_at = prompts[reservation.choice], time.monotonic()
                    return await self._complete(prompt, reservation, size, asked_at)
            except TooLong as error:
                if self._shorten(size):
                    continue
                cause = f"even the shortest prompt does not fit its context window ({error})"
                self.health.failed(UnusableReply(cause), asked_at)
            except TryAgain as failure:
                self.health.failed(failure, asked_at)
            except ModelDown as outage:
                self.health.retire(outage)
            return None

    async def _complete(
        self, prompt: Prompt, reservation: Reservation, size: int, asked_at: float
    ) -> Answer:
        try:
            text = await self._model.complete(prompt, reservation.bill)
        except Discard as discard:
            if isinstance(discard, ReplyTruncated):
                self._shorten(size)
            # Counting a failure keeps a model with nothing to say from using up the iterations.
            self.health.failed(UnusableReply(_as_clause(discard.note)), asked_at)
            return Answer("", reservation.usd, discard.note)
        self.health.answered()
        return Answer(text, reservation.usd)

    def least_cost(self, make_prompt: PromptFactory) -> float:
        """The least money that the budget must have left for a call with this prompt."""
        prompt = _masked(make_prompt(SIZES[self._size]))
        return self._model.ceiling(self._with_falling_limits(prompt)[-1]) or 0.0

    def _with_falling_limits(self, prompt: Prompt) -> list[Prompt]:
        """The same prompt with less and less room for its reply, for the end of the budget."""
        least = prompt.least_tokens + _LEAST_THINKING_TOKENS * self._model.thinks
        most = prompt.most_tokens and max(prompt.most_tokens, least)
        lower = [limit for limit in _LOWER_LIMITS if least < limit < (most or limit + 1)]
        return [replace(prompt, most_tokens=limit) for limit in (most, *lower, least)]

    def _shorten(self, failed_size: int) -> bool:
        if failed_size + 1 == len(SIZES):
            return False
        self._size = max(self._size, failed_size + 1)
        self._warn(f"{self.name} has a small context window, so its prompts are shortened.")
        return True


async def ask_any(
    callers: Sequence[Caller], make_prompt: PromptFactory, purpose: str
) -> tuple[Caller, Answer]:
    """Asks the first model that is working. Raises `ModelDown`, `OverBudget` or `Discard`."""
    working, over_budget = list(callers), None
    while working := [caller for caller in working if not caller.health.outage]:
        caller = min(working, key=lambda one: max(one.health.ready_at, time.monotonic()))
        await asyncio.sleep(caller.health.ready_at - time.monotonic())
        try:
            answer = await caller.ask(make_prompt, purpose)
        except OverBudget as error:
            over_budget = error
            working.remove(caller)
            continue
        if answer and answer.failure:
            raise Discard(Reason.MODEL, answer.failure)
        if answer:
            return caller, Answer(without_thinking(answer.text), answer.usd)
    raise over_budget or outage_of(caller.health for caller in callers)


def _masked(prompt: Prompt) -> Prompt:
    prompt = gate.masked(prompt)
    has_masks = gate.ANY_MASK.search(prompt.prefix) or gate.ANY_MASK.search(prompt.request)
    return replace(prompt, system=f"{prompt.system}\n\n{_ABOUT_MASKS}") if has_masks else prompt


def _as_clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:].rstrip(".")
