"""What all providers share: the worst case of a request, and what its outcome means."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from pathlib import Path

from evolve_lsp.core import limits
from evolve_lsp.core.errors import (
    Discard,
    ModelDown,
    ModelTimeout,
    Reason,
    ReplyTruncated,
    TooLong,
    TryAgain,
)
from evolve_lsp.core.model_catalogue import ModelSpec, Price, key_variable
from evolve_lsp.core.protocols import Prompt
from evolve_lsp.core.text import one_line
from evolve_lsp.propose.budget import MinimumCost
from evolve_lsp.propose.byte_escapes import sendable
from evolve_lsp.propose.providers import proxies

BYTES_PER_TOKEN = 2
"""Real text has more bytes in a token, so estimates of cost err high."""
_MOST_COUNTED_TOKENS = 10**9
_TIMEOUTS_FOR_A_THOUGHT = 4
"""A server may hide the text of a thought, so silence inside one may last this much longer."""
_REMEDIES = {
    "anthropic": (
        "Check that ANTHROPIC_BASE_URL, if set, is right and does not end in /v1, and that the "
        "server is up. Then resume the run."
    ),
    "openai": (
        "Check that the server at OPENAI_BASE_URL is up; that address usually ends in /v1. "
        "Then resume the run."
    ),
    "command": "It must read stdin, print its reply and exit with 0. Then resume the run.",
    "claude-cli": (
        "Check that `claude -p hello` answers in a terminal without ANTHROPIC_API_KEY; a gateway's "
        "key goes in ANTHROPIC_AUTH_TOKEN. Then resume the run."
    ),
}
_TOO_LONG = re.compile(
    r"context.{0,20}(length|size|window|limit)|(prompt|input).{0,12}too (long|large)"
    r"|too many (input )?tokens"
    r"|max_(completion_|new_)?tokens\b.{0,40}(too large|>|must be (less|<))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Endpoint:
    """What a provider needs besides the model's name."""

    price: Price | None = None
    timeout: float | None = None
    cwd: Path = Path()
    scratch: Path | None = None
    """The folder for a program's prompts, which is removed even after a kill."""


class Provider:
    _DEFAULT_TIMEOUT = 600.0
    _ADDED_TOKENS = 0
    """The tokens that the provider may add to a prompt by itself."""

    def __init__(self, spec: ModelSpec, endpoint: Endpoint) -> None:
        self.name = str(spec)
        self.thinks = spec.provider in ("openai", "claude-cli") or spec.thinks_by_default
        self.thinks |= spec.effort is not None
        """Whether the model's replies may need room for thinking."""
        self._spec = spec
        self._endpoint = endpoint
        self._price = endpoint.price
        self._timeout = endpoint.timeout or self._DEFAULT_TIMEOUT

    def _most_tokens(self, prompt: Prompt) -> int:
        """The limit on a reply's tokens, which covers its thinking too."""
        effort = self._spec.effort or ("high" if self._spec.thinks_by_default else "low")
        usual = 16_000 if effort in ("low", "medium") else 32_000
        return prompt.most_tokens or max(usual, prompt.least_tokens + usual // 2)

    def _prompt_tokens(self, prompt: Prompt) -> int:
        size = len(f"{prompt.system}{prompt.prefix}{prompt.request}".encode())
        return size // BYTES_PER_TOKEN + self._ADDED_TOKENS

    def ceiling(self, prompt: Prompt) -> float | None:
        return self._cost(cache_write=self._prompt_tokens(prompt), output=self._most_tokens(prompt))

    def _cost(self, **tokens: int) -> float | None:
        return None if self._price is None else self._price.of(**tokens)

    @property
    def remedy(self) -> str:
        provider = self._spec.provider
        is_server = provider in ("anthropic", "openai")
        variables = " or ".join(proxies.in_environment() if is_server else ())
        return f"Check the proxy in {variables}. " * bool(variables) + _REMEDIES[provider]

    async def close(self) -> None:
        pass


class ServerModel(Provider):
    """A model that streams its reply over HTTP."""

    def _http_error(self, status: int, said: str, headers: Mapping[str, str]) -> Exception:
        """The exception for an HTTP error. An error in mid-stream comes with status 200."""
        said = clause(said)
        if status == 413 or (status != 429 and is_too_long(said)):
            return TooLong(said)
        if status in (200, 408, 409, 429) or status >= 500:
            return TryAgain(said, _retry_after(headers))
        provider, what = self._spec.provider, "the key" if status == 401 else "the request"
        suspects = {
            401: key_variable(provider),
            403: f"that {key_variable(provider)} may use this model",
            407: "your proxy's user name and password",
        }
        if status in (400, 402, 422):
            remedy = "Check your credit, and the model's name and effort. Then resume the run."
        elif status in suspects:
            remedy = f"Check {suspects[status]}, then resume the run."
        else:
            remedy = f"Check the model's name. {self.remedy}"
        who = f"{provider}'s server" if status == 401 else self.name  # Its models share the key.
        return ModelDown(f"{who} refused {what} ({status}: {said}). {remedy}")

    def _broken_exchange(self, error: Exception, reply: "Transcript") -> Exception:
        """The exception for any other failure of a request.

        The SDKs check nothing that a server or a proxy sends, so it may make them raise anything.
        """
        if isinstance(error, Discard | TryAgain):
            return error
        if reply.has_begun:
            return TryAgain(f"its reply broke off or could not be read ({clause(error)})")
        variables = " or ".join(proxies.in_environment())
        by_proxy = f", with a proxy set in {variables}" if variables else ""
        # An SDK's own words for any failed connection are "Connection error".
        return TryAgain(f"the request failed ({clause(error.__cause__ or error)}){by_proxy}")

    @asynccontextmanager
    async def _silence_timeout(self, reply: "Transcript") -> AsyncIterator[Callable[[], None]]:
        """Raises `ModelTimeout` unless the reply keeps growing. Pings and empty parts don't count.

        Call the function that it yields after each part of the reply.
        """
        size, grew_at = 0, asyncio.get_running_loop().time()
        seconds = self._timeout

        def note_progress() -> None:
            nonlocal size, grew_at, seconds
            if reply.size > size:
                size, grew_at, seconds = (
                    reply.size,
                    asyncio.get_running_loop().time(),
                    self._timeout,
                )
            if reply.is_in_thought:
                seconds = self._timeout * _TIMEOUTS_FOR_A_THOUGHT
            silence.reschedule(grew_at + seconds)

        try:
            async with asyncio.timeout(seconds) as silence:
                yield note_progress
        except TimeoutError:
            reply.has_stalled = True
            raise timeout_error(seconds) from None


@dataclass
class Transcript:
    """What has arrived of one reply."""

    parts: list[str] = field(default_factory=list)
    size: int = 0
    """The characters received, with the thinking, which is paid for too."""
    stop_reason: str | None = None
    has_begun: bool = False
    is_in_thought: bool = False
    has_stalled: bool = False

    def add(self, text: object, *, is_thinking: bool = False) -> None:
        if not isinstance(text, str | None):
            raise TypeError(f"its text is a {type(text).__name__}")
        self.size += len(text or "")
        if self.size > limits.REPLY_BYTES:
            raise Discard(Reason.MODEL, f"The reply passed {limits.REPLY_BYTES // limits.MB} MB.")
        if text and not is_thinking:
            self.parts.append(text)

    def cost(self, usd: float | None, *, is_counted: bool) -> float | None:
        """The amount to bill. A reply that ended or stalled with no count may have cost more."""
        may_hide_more = (self.stop_reason or self.has_stalled) and not is_counted
        return MinimumCost(usd) if usd is not None and may_hide_more else usd

    def text(self, written: int = 0, allowed: int = 0) -> str:
        """The reply's text. Raises if it is unusable, and the counts tell why it was cut off."""
        match self.stop_reason:
            case None:
                raise TryAgain("the stream ended early" if self.size else "it streamed no reply")
            case "error" | "abort" | "aborted" | "cancelled" | "pause_turn":
                raise TryAgain(f"the reply ended with the reason `{self.stop_reason}`")
            case "refusal" | "content_filter":
                raise Discard(Reason.MODEL, "The model declined to answer.")
            case "max_tokens" | "length" if not 0 < written < 0.9 * allowed:
                raise Discard(Reason.MODEL, "The reply was cut off at its limit of tokens.")
            case "max_tokens" | "length" | "model_context_window_exceeded":
                raise ReplyTruncated(Reason.MODEL, "The reply was cut off for want of room.")
        # JSON spells some characters as two halves, which a stream may part or leave single.
        text = "".join(self.parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not text.strip():
            raise Discard(Reason.MODEL, "The reply was empty.")
        return text


def timeout_error(seconds: float) -> ModelTimeout:
    return ModelTimeout(f"it was silent for {seconds:g} s, the most that `model-timeout` allows")


def token_count(usage: object, name: str) -> int:
    """One count of a server's `usage`, or 0 if that is missing or is no count."""
    count = getattr(usage, name, None)
    return int(count) if isinstance(count, int | float) and 0 < count < _MOST_COUNTED_TOKENS else 0


def is_too_long(said: str) -> bool:
    return bool(_TOO_LONG.search(said))


def clause(said: object) -> str:
    """A server's or a library's words, fit to stand inside a sentence of ours."""
    return one_line(sendable(str(said)) or type(said).__name__, 300).rstrip(".")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
