"""Asks the user's models outside any run, within `max-cost`."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

from evolve_lsp.app.runs import models
from evolve_lsp.core.costs import Charge, Cost, unsettled_usd
from evolve_lsp.core.errors import ModelDown
from evolve_lsp.core.model_catalogue import RULES
from evolve_lsp.core.protocols import Prompt
from evolve_lsp.propose.budget import Budget
from evolve_lsp.propose.byte_escapes import sendable
from evolve_lsp.propose.caller import Caller, ask_any
from evolve_lsp.propose.prompts import environment
from evolve_lsp.settings.model import Settings

_MOST_OPENINGS = 50


class _ChargesInMemory:
    """Keeps charges in memory, since there is no run to store them in."""

    def __init__(self) -> None:
        self._charges: dict[int, Charge] = {}
        self._ids = count()

    def charges(self) -> list[Charge]:
        return list(self._charges.values())

    def open_charge(self, charge: Charge) -> int:
        self._charges[charge_id := next(self._ids)] = charge
        return charge_id

    def settle_charge(self, charge_id: int, charge: Charge | None) -> None:
        if charge:
            self._charges[charge_id] = charge
        else:
            del self._charges[charge_id]


@dataclass(frozen=True)
class ModelSession:
    """Asks models outside a run. Calls block, since the callers wait for a person in between."""

    _callers: Sequence[Caller]
    _ledger: _ChargesInMemory
    _runner: asyncio.Runner

    @property
    def name(self) -> str:
        """The name of the model that is asked first."""
        return self._callers[0].name

    @property
    def cost(self) -> Cost:
        return Cost.of(self._ledger.charges())

    @property
    def committed_usd(self) -> float:
        """The spending that counts against `max-cost`."""
        return self.cost.usd + unsettled_usd(self._ledger.charges())

    def ask(self, template: str, reply_tokens: int, **values: object) -> str:
        """Asks with a template that has a block for each part of a `Prompt`."""
        page = environment().get_template(f"{template}.md")
        system, prefix, request = (
            sendable("".join(page.blocks[name](page.new_context(values)))).strip()
            for name in ("system", "prefix", "request")
        )
        prompt = Prompt(system, prefix, request, reply_tokens)
        try:
            _, answer = self._runner.run(ask_any(self._callers, lambda size: prompt, template))
        except ModelDown as outage:
            # Its remedy was worded for a run.
            text = str(outage).replace("resume the run", "try again")
            raise ModelDown(text.replace("Resume the run", "Try again")) from None
        return sendable(answer.text)


@contextmanager
def open_model_session(
    settings: Settings, root: Path, warn: Callable[[str], None]
) -> Iterator[ModelSession | None]:
    """Opens the user's models, or gives None if there is none but `rules`."""
    specs = [spec for spec in models.reachable_models(settings) if spec.provider != RULES]
    if not specs:
        yield None
        return
    for warning in models.price_warnings(specs, settings):
        warn(warning)
    ledger, stack = _ChargesInMemory(), AsyncExitStack()
    assumed = [str(spec) for spec in specs if models.has_assumed_price(spec, settings)]
    budget = Budget(ledger, settings.max_cost, lambda event: None, assumed)
    with asyncio.Runner() as runner:
        opened = runner.run(stack.enter_async_context(models.open_models(settings, specs, root)))
        try:
            # A caller warns only that it shortens a prompt, and these have one size.
            callers = [Caller(model, budget, lambda warning: None) for model in opened]
            yield ModelSession(callers, ledger, runner)
        finally:
            runner.run(stack.aclose())


def objects_in(reply: str) -> Iterator[dict[str, Any]]:
    """The JSON objects in a reply, whatever stands round them."""
    for opening in islice(re.finditer(r'\{\s*"', reply), _MOST_OPENINGS):
        with suppress(ValueError, RecursionError):
            yield json.JSONDecoder(strict=False).raw_decode(reply, opening.start())[0]
