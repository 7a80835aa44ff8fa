"""The models that can be named, and what they cost."""

import ipaddress
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args
from urllib.parse import urlsplit

from evolve_lsp.core.errors import BadInput

RULES = "rules"
Effort = Literal["low", "medium", "high", "xhigh", "max"]
EFFORTS: dict[str, Effort] = {effort: effort for effort in get_args(Effort)}
ALIASES = {"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6"}
ENSEMBLE = ("anthropic:sonnet@medium", "anthropic:opus@medium", "anthropic:sonnet@high", RULES)
_CLAUDE = re.compile(rf"(?:{'|'.join(ALIASES)})(?:$|[@/])|claude-(?!cli)")
_GENERATION = re.compile(r"claude-[a-z]+-(\d+)")
KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
}
"""The variables that may hold each provider's key. The first that is set counts."""


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float
    cache_read_share: float = 0.1
    is_assumed: bool = False
    """Whether this price stands in for one that is not known."""

    def of(
        self, fresh: int = 0, cache_write: int = 0, cache_read: int = 0, output: int = 0
    ) -> float:
        """Returns the cost of so many tokens, in US dollars."""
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
    def alias(self) -> str | None:
        return next((alias for alias, model in ALIASES.items() if model == self.model), None)

    @property
    def thinks_by_default(self) -> bool:
        """Whether this is Claude 5 or later over the API, which thinks with no effort given."""
        generation = _GENERATION.search(self.model)
        return self.provider == "anthropic" and generation is not None and int(generation[1]) >= 5

    @property
    def pinned(self) -> str | None:
        """The model that Claude Code is set up to use for this one's alias, if there is one."""
        if self.provider != "claude-cli" or not self.alias:
            return None
        return key_of(f"ANTHROPIC_DEFAULT_{self.alias.upper()}_MODEL")

    @property
    def priced_as(self) -> str:
        """The model's key in the `prices` setting."""
        return self.provider if self.provider == "command" else self.pinned or self.model


def parse_models(names: Iterable[str]) -> tuple[ModelSpec, ...]:
    """Parses model names. `claude-cli` alone stands for the whole ensemble, over the CLI."""
    over_cli = [name.replace("anthropic:", "claude-cli:") for name in ENSEMBLE]
    expanded = (one for name in names for one in (over_cli if name == "claude-cli" else [name]))
    return tuple(dict.fromkeys(map(parse_model, expanded)))


def parse_model(text: str) -> ModelSpec:
    if text.strip().casefold() == RULES:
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
    if provider in ("anthropic", "claude-cli"):
        model = ALIASES.get(model, model)
    return ModelSpec(provider, model, EFFORTS.get(effort))


def price_of(spec: ModelSpec, overrides: Mapping[str, Price]) -> Price | None:
    """Returns a model's price: None if local and unpriced, the dearest if hosted and unknown."""
    names = (f"{spec.provider}:{spec.model}", spec.priced_as, spec.alias or "")
    given = next((overrides[name] for name in names if name in overrides), None)
    listed = _PRICES.get(re.sub(r"-\d{8}$", "", spec.priced_as))
    if given and listed and spec.provider == "claude-cli":
        return _dearest([given, listed])  # It reports and limits its cost by list prices.
    if known := given or listed:
        # Other companies give less off for cached tokens, or nothing.
        return replace(known, cache_read_share=1) if spec.provider == "openai" else known
    if is_local(spec):
        return None
    return replace(_dearest([*_PRICES.values(), *overrides.values()]), is_assumed=True)


def _dearest(prices: Sequence[Price]) -> Price:
    return Price(max(price.input for price in prices), max(price.output for price in prices))


def usual_models() -> tuple[str, ...]:
    """The models of a user who has named none."""
    return ENSEMBLE if api_key("anthropic") else (RULES,)


def is_local(spec: ModelSpec) -> bool:
    """Whether a model is the rules, the user's own command, or a server on this machine."""
    if spec.provider not in ("anthropic", "openai"):
        return spec.provider in (RULES, "command")
    try:
        host = urlsplit(key_of(f"{spec.provider.upper()}_BASE_URL") or "").hostname or ""
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        return False
    return address.is_loopback or address.is_unspecified


def key_of(variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None


def key_variable(provider: str) -> str:
    """The variable that holds a provider's key, or else the usual one to set."""
    return next(filter(key_of, KEY_VARIABLES[provider]), KEY_VARIABLES[provider][0])


def api_key(provider: str) -> str | None:
    return key_of(key_variable(provider))
