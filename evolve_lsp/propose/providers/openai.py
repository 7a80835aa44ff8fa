"""Reaches any server that speaks OpenAI's chat completions, through OpenAI's SDK."""

from collections.abc import Iterator
from dataclasses import dataclass

import openai
from openai.types.chat import ChatCompletionChunk

from evolve_lsp.core.errors import ModelDown
from evolve_lsp.core.model_catalogue import ModelSpec, api_key, key_of
from evolve_lsp.core.protocols import Bill, Prompt
from evolve_lsp.propose.providers import base


@dataclass
class _Completion(base.Transcript):
    usage: object = None
    is_refused: bool = False

    def add_event(self, chunk: ChatCompletionChunk) -> None:
        self.has_begun, self.usage = True, chunk.usage or self.usage
        for choice in chunk.choices or ():
            if delta := choice.delta:
                for text, is_thinking in _texts_in(delta.content):
                    self.add(text, is_thinking=is_thinking)
                thought = getattr(delta, "reasoning_content", None) or getattr(
                    delta, "reasoning", ""
                )
                self.add(str(thought or ""), is_thinking=True)
                self.is_refused |= bool(delta.refusal)
            if choice.finish_reason:
                self.stop_reason = "refusal" if self.is_refused else choice.finish_reason


def _texts_in(content: object, is_thinking: bool = False) -> Iterator[tuple[object, bool]]:
    """Each text of a `content`, and whether it is thinking. Some servers send a list of parts."""
    match content:
        case list(parts):
            for part in parts:
                yield from _texts_in(part, is_thinking)
        case dict(part) if part.get("type") in ("thinking", "reasoning"):
            yield from _texts_in(part.get(part["type"]) or part.get("text"), is_thinking=True)
        case dict(part):
            yield part.get("text"), is_thinking
        case _:
            yield content, is_thinking


class OpenAIModel(base.ServerModel):
    def __init__(self, spec: ModelSpec, endpoint: base.Endpoint) -> None:
        super().__init__(spec, endpoint)
        url = key_of("OPENAI_BASE_URL")
        # OpenAI's own models insist on the new name for the limit; some servers know only the old.
        self._uses_old_limit = url is not None
        self._asks_for_usage = True
        self._client = openai.AsyncOpenAI(
            api_key=api_key("openai") or "unused",
            base_url=url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),
        )

    async def complete(self, prompt: Prompt, bill: Bill) -> str:
        reply, options = _Completion(), (self._uses_old_limit, self._asks_for_usage)
        try:
            await self._stream(prompt, reply)
        except openai.APIStatusError as error:
            body = error.body if isinstance(error.body, dict) else {}
            said = str(body.get("message") or error.message)
            failure = self._refusal(error, said)
            if isinstance(failure, ModelDown) and self._drop_refused_option(said, *options):
                return await self.complete(prompt, bill)
            raise failure from None
        except Exception as error:
            if type(error) is openai.APIError:  # The server reported it in mid-stream.
                raise self._http_error(200, error.message, {}) from None
            raise self._broken_exchange(error, reply) from error
        finally:
            if reply.has_begun or reply.has_stalled:
                bill(self._cost_of(reply, prompt))
        written = base.token_count(reply.usage, "completion_tokens")
        return reply.text(written, self._most_tokens(prompt))

    def _refusal(self, error: openai.APIStatusError, said: str) -> Exception:
        if "insufficient_quota" in (error.code, error.type):  # No waiting ends this 429.
            return ModelDown(f"{self.name} is out of credit. Add some, then resume the run.")
        return self._http_error(error.status_code, said, error.response.headers)

    def _drop_refused_option(self, said: str, used_old_limit: bool, asked_for_usage: bool) -> bool:
        """Drops an option that the server named in its refusal."""
        if used_old_limit and "max_completion_tokens" in said:
            self._uses_old_limit = False
        elif asked_for_usage and "stream_options" in said:
            self._asks_for_usage = False
        else:
            return False
        return True

    def _cost_of(self, reply: _Completion, prompt: Prompt) -> float | None:
        usage, count = reply.usage, base.token_count
        cached = count(getattr(usage, "prompt_tokens_details", None), "cached_tokens")
        read, written = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
        if read:  # Some servers count thinking in the total alone.
            written = max(written, count(usage, "total_tokens") - read)
        read = read or self._prompt_tokens(prompt)
        output = written or reply.size // base.BYTES_PER_TOKEN
        usd = self._cost(fresh=max(0, read - cached), cache_read=cached, output=output)
        return reply.cost(usd, is_counted=bool(written))

    async def _stream(self, prompt: Prompt, reply: _Completion) -> None:
        most = self._most_tokens(prompt)
        async with self._silence_timeout(reply) as note_progress:
            stream = await self._client.chat.completions.create(
                model=self._spec.model,
                messages=[
                    {"role": "system", "content": prompt.system},
                    {"role": "user", "content": f"{prompt.prefix}\n\n{prompt.request}"},
                ],
                max_tokens=most if self._uses_old_limit else openai.omit,
                max_completion_tokens=openai.omit if self._uses_old_limit else most,
                reasoning_effort=self._spec.effort or openai.omit,
                stream_options={"include_usage": True} if self._asks_for_usage else openai.omit,
                stream=True,
            )
            async with stream:
                async for chunk in stream:
                    reply.add_event(chunk)
                    note_progress()

    async def close(self) -> None:
        await self._client.close()
