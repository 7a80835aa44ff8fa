"""Puts a run's arms together, and reads what they reply."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from evolve_lsp.core.protocols import Arm, Candidate, Model
from evolve_lsp.core.records import Reply
from evolve_lsp.core.target import Target
from evolve_lsp.propose.catalogue import RULES, ModelSpec, Price, anthropic_key, price_of
from evolve_lsp.propose.replies import read_reply
from evolve_lsp.syntax.splice import fingerprint


@dataclass(frozen=True)
class CodeProposer:
    arms: Sequence[Arm]
    original: bytes
    target: Target

    def read(self, reply: Reply, parent: bytes) -> Candidate:
        draft = read_reply(reply.text, self.original, self.target, parent)
        return Candidate(draft.text, draft.summary, self.fingerprint(draft.text))

    def fingerprint(self, text: bytes) -> str:
        return fingerprint(text, self.target)


@asynccontextmanager
async def open_models(
    specs: Sequence[ModelSpec], prices: Mapping[str, Price]
) -> AsyncIterator[list[Model]]:
    async with AsyncExitStack() as stack:
        models = []
        for spec in specs:
            if spec.provider != RULES:
                # In a thread, since an SDK takes a second or two to import.
                models.append(await asyncio.to_thread(_connect, spec, prices))
                stack.push_async_callback(models[-1].close)
        yield models


def _connect(spec: ModelSpec, prices: Mapping[str, Price]) -> Model:
    from evolve_lsp.propose.providers.anthropic import AnthropicModel

    return AnthropicModel(spec, anthropic_key() or "", price_of(spec.model, prices))
