"""The models that can be named, and what they cost."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from evolve_lsp.core.errors import BadInput

RULES = "rules"
Effort = Literal["low", "medium", "high", "xhigh", "max"]
EFFORTS: dict[str, Effort] = {effort: effort for effort in get_args(Effort)}
ALIASES = {"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6"}
ENSEMBLE = ("anthropic:sonnet@medium", "anthropic:opus@medium", "anthropic:sonnet@high", RULES)


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float
    cache_read_share: float = 0.1

    @property
    def cache_write(self) -> float:
        return 1.25 * self.input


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


@dataclass(frozen=True)
class ModelSpec:
    provider: str
    model: str = ""
    effort: Effort | None = None

    def __str__(self) -> str:
        if not self.model:
            return self.provider
        return f"{self.provider}:{self.model}" + (f"@{self.effort}" if self.effort else "")


def parse_model(text: str) -> ModelSpec:
    if text == RULES:
        return ModelSpec(RULES)
    provider, colon, rest = text.partition(":")
    model, at, effort = (rest if colon else text).partition("@")
    if not colon and (model in ALIASES or model.startswith("claude-")) and model != "claude-cli":
        provider = "anthropic"
    if provider != "anthropic" or not model:
        raise BadInput(
            f"The model {text!r} is not known. Use `rules` or `anthropic:MODEL[@EFFORT]`, "
            "such as anthropic:sonnet@high."
        )
    if at and effort not in EFFORTS:
        raise BadInput(f"The effort {effort!r} is not known. Use one of {', '.join(EFFORTS)}.")
    return ModelSpec(provider, ALIASES.get(model, model), EFFORTS.get(effort))


def price_of(model: str, overrides: Mapping[str, Price]) -> Price | None:
    return overrides.get(model) or _PRICES.get(re.sub(r"-\d{8}$", "", model))


def anthropic_key() -> str | None:
    return os.environ.get("ANTHROPIC_API_KEY", "").strip() or None
