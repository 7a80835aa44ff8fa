"""Claude, through the Anthropic SDK."""

import asyncio
import random
from contextlib import suppress
from dataclasses import dataclass, field

import anthropic
import httpx2
from anthropic.types import MessageDeltaUsage, RawMessageStreamEvent, Usage

from evolve_lsp.core import limits
from evolve_lsp.core.errors import Discard, ModelDown, Reason, RunFailed
from evolve_lsp.core.protocols import Charge, Prompt
from evolve_lsp.core.text import one_line
from evolve_lsp.propose.catalogue import ModelSpec, Price

_ATTEMPTS = 5
_LONGEST_WAIT = 60.0
_SILENCE_SECONDS = 180.0
_BYTES_PER_TOKEN = 2  # Fewer than any real text has, so that estimates err high.
_UNUSABLE = {
    "max_tokens": "The reply was cut off at the model's output limit.",
    "refusal": "The model declined to answer.",
    "model_context_window_exceeded": "The prompt and reply do not fit the model's context window.",
}


class _TryAgain(Exception):
    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


@dataclass
class _Answer:
    """What has arrived of one streamed message."""

    parts: list[str] = field(default_factory=list)
    size: int = 0
    stop_reason: str | None = None
    tokens: dict[str, int] = field(default_factory=dict)

    def add(self, event: RawMessageStreamEvent) -> None:
        if event.type == "message_start":
            self._count(event.message.usage)
        elif event.type == "message_delta":
            self.stop_reason = event.delta.stop_reason
            self._count(event.usage)
        elif event.type == "content_block_start" and event.content_block.type == "text":
            self._append(event.content_block.text)
        elif event.type == "content_block_delta" and event.delta.type == "text_delta":
            self._append(event.delta.text)

    def _append(self, text: str) -> None:
        self.parts.append(text)
        self.size += len(text)
        if self.size > limits.REPLY_BYTES:
            raise Discard(Reason.MODEL, f"The reply passed {limits.REPLY_BYTES // limits.MB} MB.")

    def _count(self, usage: Usage | MessageDeltaUsage | None) -> None:
        self.tokens |= {name: count for name, count in usage or () if isinstance(count, int)}

    def cost(self, price: Price) -> float:
        count = self.tokens.get
        output = count("output_tokens", 0)
        if self.stop_reason is None:  # The final count never came.
            output = max(output, self.size // _BYTES_PER_TOKEN)
        return (
            count("input_tokens", 0) * price.input
            + count("cache_creation_input_tokens", 0) * price.cache_write
            + count("cache_read_input_tokens", 0) * price.input * price.cache_read_share
            + output * price.output
        ) / 1e6


class AnthropicModel:
    def __init__(self, spec: ModelSpec, key: str, price: Price | None) -> None:
        self.name = str(spec)
        self._spec = spec
        self._price = price
        # Thinking counts against this limit.
        self._max_tokens = 16_000 if spec.effort in (None, "low", "medium") else 32_000
        # The SDK neither retries a broken stream nor caps retry-after, so retries are ours.
        self._client = anthropic.AsyncAnthropic(
            api_key=key, max_retries=0, timeout=anthropic.Timeout(_SILENCE_SECONDS, connect=10)
        )

    def ceiling(self, prompt: Prompt) -> float | None:
        if self._price is None:
            return None
        size = len(f"{prompt.system}{prompt.prefix}{prompt.request}".encode())
        reading = size / _BYTES_PER_TOKEN * self._price.cache_write
        return (reading + self._max_tokens * self._price.output) / 1e6

    async def complete(self, prompt: Prompt, charge: Charge) -> str:
        attempt = 1
        while True:
            try:
                return await self._attempt(prompt, charge)
            except _TryAgain as failure:
                if attempt == _ATTEMPTS:
                    raise ModelDown(
                        f"{self.name} gave no answer in {attempt} attempts: {failure}. Check the "
                        "network and ANTHROPIC_BASE_URL, or wait; then resume the run."
                    ) from None
                backoff = 0.5 * 2 ** (attempt - 1) * random.uniform(0.75, 1.0)
                await asyncio.sleep(backoff if failure.wait is None else failure.wait)
                attempt += 1

    async def _attempt(self, prompt: Prompt, charge: Charge) -> str:
        answer = _Answer()
        try:
            await self._stream(prompt, answer)
        except anthropic.APIStatusError as error:
            raise self._meaning_of(error) from None
        except (anthropic.APIError, httpx2.HTTPError, ValueError) as error:
            raise _TryAgain(one_line(str(error) or type(error).__name__).rstrip(".")) from None
        finally:
            if answer.tokens:
                charge(answer.cost(self._price) if self._price else None)
        if answer.stop_reason is None:
            raise _TryAgain("the stream ended early")
        if answer.stop_reason in _UNUSABLE:
            raise Discard(Reason.MODEL, _UNUSABLE[answer.stop_reason])
        text = "".join(answer.parts)
        if not text.strip():
            raise Discard(Reason.MODEL, "The reply was empty.")
        return text

    async def _stream(self, prompt: Prompt, answer: _Answer) -> None:
        effort = self._spec.effort
        stream = await self._client.messages.create(
            model=self._spec.model,
            max_tokens=self._max_tokens,
            system=prompt.system,
            messages=[
                {
                    "role": "user",
                    "content": [
                        {
                            "type": "text",
                            "text": prompt.prefix,
                            "cache_control": {"type": "ephemeral"},
                        },
                        {"type": "text", "text": prompt.request},
                    ],
                }
            ],
            output_config={"effort": effort} if effort else anthropic.omit,
            stream=True,
        )
        async with stream:
            async for event in stream:
                answer.add(event)

    def _meaning_of(self, error: anthropic.APIStatusError) -> Exception:
        status, said = error.status_code, one_line(error.api_message or error.message, 300)
        said = said.rstrip(".")
        if status == 401 or error.type == "authentication_error":
            return RunFailed(
                f"Anthropic refused the API key ({said}). Set ANTHROPIC_API_KEY to a valid key, "
                "or use the model `rules`."
            )
        # An error in mid-stream arrives with status 200.
        if status in (200, 408, 409, 429) or status >= 500:
            wait = None
            with suppress(KeyError, ValueError):
                wait = max(0.0, min(_LONGEST_WAIT, float(error.response.headers["retry-after"])))
            return _TryAgain(said, wait)
        return ModelDown(
            f"{self.name} refused the request ({status}: {said}). Check the model's name and "
            "effort, your account's credit, and that ANTHROPIC_BASE_URL does not end in /v1."
        )

    async def close(self) -> None:
        await self._client.close()
