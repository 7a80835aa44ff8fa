"""Connects to models. A provider makes single requests, and `Caller` retries and pays."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from evolve_lsp.core.errors import ModelDown
from evolve_lsp.core.model_catalogue import ModelSpec
from evolve_lsp.core.protocols import Bill, Model, Prompt
from evolve_lsp.propose.providers import base
from evolve_lsp.propose.providers.claude_cli import ClaudeCliModel
from evolve_lsp.propose.providers.programs import CommandModel

ModelFactory = Callable[[ModelSpec, base.Endpoint], Model]

_IMPORTING = threading.Lock()
"""One SDK is imported at a time, since another thread could see a package half made."""


class _LazyModel(base.Provider):
    """A model whose SDK, which takes seconds, is imported in a thread while the run starts."""

    def __init__(self, spec: ModelSpec, endpoint: base.Endpoint, make: ModelFactory) -> None:
        super().__init__(spec, endpoint)

        def load() -> Model:
            try:
                with _IMPORTING:
                    return make(spec, endpoint)
            except Exception as error:  # An SDK reads proxies and certificates as it starts.
                raise ModelDown(
                    f"{self.name} cannot be set up ({base.clause(error)}). Check the variables for "
                    "its address, proxies and certificates, then resume the run."
                ) from error

        self._model = asyncio.create_task(asyncio.to_thread(load))

    async def complete(self, prompt: Prompt, bill: Bill) -> str:
        return await (await asyncio.shield(self._model)).complete(prompt, bill)

    async def close(self) -> None:
        with suppress(ModelDown):
            await (await self._model).close()


def _anthropic(spec: ModelSpec, endpoint: base.Endpoint) -> Model:
    from evolve_lsp.propose.providers.anthropic import AnthropicModel

    return AnthropicModel(spec, endpoint)


def _openai(spec: ModelSpec, endpoint: base.Endpoint) -> Model:
    from evolve_lsp.propose.providers.openai import OpenAIModel

    return OpenAIModel(spec, endpoint)


_SDKS: dict[str, ModelFactory] = {"anthropic": _anthropic, "openai": _openai}
_PROGRAMS: dict[str, ModelFactory] = {"claude-cli": ClaudeCliModel, "command": CommandModel}


def connect(spec: ModelSpec, endpoint: base.Endpoint) -> Model:
    if make := _SDKS.get(spec.provider):
        return _LazyModel(spec, endpoint, make)
    return _PROGRAMS[spec.provider](spec, endpoint)
