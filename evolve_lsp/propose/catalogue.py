"""The models that can be named, and what they cost."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from evolve_lsp.core.errors import BadInput

RULES = "rules"
Effort = Literal["low", "medium", "high", "xhigh", "max"]
EFFORTS: dict[str, Effort] = {effort: effort for effort in get_args(Effort)}
ALIASES = {"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6"}
ENSEMBLE = ("anthropic:sonnet@medium", "anthropic:opus@medium", "anthropic:sonnet@high", RULES)
_CLAUDE = re.compile(rf"(?:{'|'.join(ALIASES)})(?:$|[@/])|claude-(?!cli)")


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float
    cache_read_share: float = 0.1

    def of(
        self, fresh: int = 0, cache_write: int = 0, cache_read: int = 0, output: int = 0
    ) -> float:
        """Of so many tokens."""
        read = fresh + 1.25 * cache_write + self.cache_read_share * cache_read
        return (read * self.input + output * self.output) / 1e6


# List prices of December 2026. The `prices` setting overrides them.
_PRICES = {
    "claude-fable-5-1": Price(10, 50, 0.025),
    "claude-fable-5": Price(10, 50),
    "claude-opus-5-6": Price(4, 20, 0.05),
    "claude-opus-5-5": Price(4, 20, 0.05),
    **{f"claude-opus-{version}": Price(5, 25) for version in ("5", "4-8", "4-7", "4-6", "4-5")},
    "claude-sonnet-5-6": Price(2, 10, 0.05),
    "claude-sonnet-5-5": Price(2, 10, 0.05),
    "claude-sonnet-5": Price(2, 10),
    "claude-sonnet-4-6": Price(3, 15),
    "claude-sonnet-4-5": Price(3, 15),
    "claude-haiku-5-5": Price(0.1, 0.5),
    "claude-haiku-4-5": Price(1, 5),
}
DEAREST = max(_PRICES.values(), key=lambda price: price.output)


@dataclass(frozen=True)
class ModelSpec:
    provider: str
    model: str = ""
    effort: Effort | None = None

    def __str__(self) -> str:
        if not self.model:
            return self.provider
        return f"{self.provider}:{self.model}" + (f"@{self.effort}" if self.effort else "")

    @property
    def priced_as(self) -> str:
        """Its key in the `prices` setting."""
        return self.provider if self.provider == "command" else self.model


def parse_models(names: Iterable[str]) -> tuple[ModelSpec, ...]:
    """`claude-cli` alone stands for the whole ensemble, over the CLI."""
    over_cli = [name.replace("anthropic:", "claude-cli:") for name in ENSEMBLE]
    expanded = (one for name in names for one in (over_cli if name == "claude-cli" else [name]))
    return tuple(dict.fromkeys(map(parse_model, expanded)))


def parse_model(text: str) -> ModelSpec:
    if text == RULES:
        return ModelSpec(RULES)
    provider, colon, rest = text.partition(":")
    if not colon and _CLAUDE.match(text):
        provider, rest = "anthropic", text.replace("/", "@", 1)
    if provider not in ("anthropic", "claude-cli", "openai", "command") or not rest.strip(" @"):
        raise BadInput(
            f"The model {text!r} is not known. Use `rules`, `anthropic:MODEL[@EFFORT]`, "
            "`claude-cli:MODEL[@EFFORT]`, `openai:MODEL` or `command:CMD`."
        )
    model, at, effort = rest.rpartition("@")
    # Other servers' names may hold an @ of their own.
    if provider == "command" or not at or (provider == "openai" and effort not in EFFORTS):
        model, effort = rest, ""
    elif effort not in EFFORTS or not model:
        raise BadInput(f"{text!r} is not MODEL@EFFORT, with one of {', '.join(EFFORTS)}.")
    is_claude = provider in ("anthropic", "claude-cli")
    return ModelSpec(
        provider, ALIASES.get(model, model) if is_claude else model, EFFORTS.get(effort)
    )


def price_of(spec: ModelSpec, overrides: Mapping[str, Price]) -> Price | None:
    names = [spec.priced_as, *(alias for alias, model in ALIASES.items() if model == spec.model)]
    given = next((overrides[name] for name in names if name in overrides), None)
    return given or _PRICES.get(re.sub(r"-\d{8}$", "", spec.priced_as))


def key_of(variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None


def anthropic_key() -> str | None:
    return key_of("ANTHROPIC_API_KEY")
