"""Reaches Claude through the Anthropic SDK."""

from dataclasses import dataclass, field

import anthropic
from anthropic.types import RawMessageStreamEvent, TextBlockParam

from evolve_lsp.core.model_catalogue import ModelSpec, api_key, key_of
from evolve_lsp.core.protocols import Bill, Prompt
from evolve_lsp.propose.providers import base

_COUNTS = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)


@dataclass
class _Message(base.Transcript):
    tokens: dict[str, int] = field(default_factory=dict)
    counted: int = 0
    """The final count of output tokens, if it came."""

    def add_event(self, event: RawMessageStreamEvent) -> None:
        self.has_begun = True
        if event.type == "message_start":
            self._count(event.message.usage)
        elif event.type == "message_delta":
            self.stop_reason = event.delta.stop_reason
            self._count(event.usage)
            self.counted = base.token_count(event.usage, "output_tokens")
        elif event.type == "content_block_start":
            self.is_in_thought = event.content_block.type in ("thinking", "redacted_thinking")
            self.add(event.content_block.text if event.content_block.type == "text" else None)
        elif event.type == "content_block_delta" and event.delta.type == "text_delta":
            self.add(event.delta.text)
        elif event.type == "content_block_delta" and event.delta.type == "thinking_delta":
            self.add(event.delta.thinking, is_thinking=True)

    def _count(self, usage: object) -> None:
        self.tokens |= {name: n for name in _COUNTS if (n := base.token_count(usage, name))}


class AnthropicModel(base.ServerModel):
    _DEFAULT_TIMEOUT = 180.0

    def __init__(self, spec: ModelSpec, endpoint: base.Endpoint) -> None:
        super().__init__(spec, endpoint)
        self._asks_to_think = self.thinks
        # The SDK neither retries a broken stream nor caps retry-after, so retries are ours.
        self._client = anthropic.AsyncAnthropic(
            api_key=api_key("anthropic"),  # It goes as a bearer token, whichever variable held it.
            base_url=key_of("ANTHROPIC_BASE_URL"),
            max_retries=0,
            timeout=anthropic.Timeout(None, connect=10),
            # The SDK's own client prints a traceback when it is dropped half made.
            http_client=anthropic.DefaultAsyncHttpxClient(),
        )

    async def complete(self, prompt: Prompt, bill: Bill) -> str:
        message, thinks = _Message(), self._asks_to_think
        try:
            await self._stream(prompt, message)
        except anthropic.APIStatusError as error:
            said = str(error.api_message or error.message)
            if thinks and error.status_code in (400, 422) and "thinking" in said:
                # Some models and gateways lack adaptive thinking.
                self._asks_to_think = False
                return await self.complete(prompt, bill)
            raise self._http_error(error.status_code, said, error.response.headers) from None
        except Exception as error:
            raise self._broken_exchange(error, message) from error
        finally:
            if message.has_begun or message.has_stalled:
                bill(self._cost_of(message, prompt))
        return message.text(message.counted, self._most_tokens(prompt))

    def _cost_of(self, message: _Message, prompt: Prompt) -> float | None:
        count = message.tokens.get
        read = {
            "fresh": count("input_tokens", 0),
            "cache_write": count("cache_creation_input_tokens", 0),
            "cache_read": count("cache_read_input_tokens", 0),
        }
        if not any(read.values()):  # Some gateways send zeros for counts that they lack.
            read["fresh"] = self._prompt_tokens(prompt)
        estimate = max(count("output_tokens", 0), message.size // base.BYTES_PER_TOKEN)
        usd = self._cost(**read, output=message.counted or estimate)
        return message.cost(usd, is_counted=bool(message.counted))

    async def _stream(self, prompt: Prompt, message: _Message) -> None:
        effort = self._spec.effort
        content: list[TextBlockParam] = [
            {"type": "text", "text": prompt.prefix, "cache_control": {"type": "ephemeral"}},
            {"type": "text", "text": f"\n\n{prompt.request}"},
        ]
        async with self._silence_timeout(message) as note_progress:
            stream = await self._client.messages.create(
                model=self._spec.model,
                max_tokens=self._most_tokens(prompt),
                system=prompt.system,
                messages=[{"role": "user", "content": content}],
                output_config={"effort": effort} if effort else anthropic.omit,
                # The thinking is shown, so that a long thought is not taken for silence.
                thinking={"type": "adaptive", "display": "summarized"}
                if self._asks_to_think
                else anthropic.omit,
                stream=True,
            )
            async with stream:
                async for event in stream:
                    message.add_event(event)
                    note_progress()

    async def close(self) -> None:
        await self._client.close()
