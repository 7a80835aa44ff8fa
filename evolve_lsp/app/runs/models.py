"""Which models a run uses, and whether they can be reached at all."""

import asyncio
import importlib.util
import os
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from urllib.parse import urlsplit

from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.model_catalogue import (
    RULES,
    ModelSpec,
    Price,
    api_key,
    key_variable,
    parse_models,
    price_of,
    usual_models,
)
from evolve_lsp.core.protocols import Model
from evolve_lsp.core.scratch import Scratch
from evolve_lsp.propose.arms import RulesArm
from evolve_lsp.propose.providers import connect, proxies
from evolve_lsp.propose.providers.base import Endpoint
from evolve_lsp.settings.model import Settings

_ADD_A_MODEL = (
    "Only the built-in rules propose. To add a model, set ANTHROPIC_API_KEY, or name one such as "
    "claude-cli or openai:MODEL."
)


def reachable_models(settings: Settings) -> tuple[ModelSpec, ...]:
    """Returns the named models, else the usual ones. Raises if one cannot be reached."""
    specs = parse_models(settings.models or usual_models())
    for spec in specs:
        _check_reachable(spec)
    return specs


def choose_models(plan: Plan) -> tuple[tuple[ModelSpec, ...], list[str]]:
    """The run's models, and warnings about them."""
    specs = reachable_models(plan.settings)
    paid = [spec for spec in specs if spec.provider != RULES]
    if not RulesArm.suits(plan.target):
        specs = tuple(paid)
        if not paid:
            raise BadInput(
                "The built-in rules rewrite Python alone, so this target needs a model. "
                f"{_how_to_add_one(plan)} "
                "`evolve-lsp check` judges a rewrite of your own without one."
            )
    if plan.job.metric is Metric.JUDGE and not paid:
        raise BadInput(f"`metric` judge needs a model. {_how_to_add_one(plan)}")
    has_choice = plan.settings.models or api_key("anthropic")
    return specs, price_warnings(specs, plan.settings) + [_ADD_A_MODEL] * (not has_choice)


def _how_to_add_one(plan: Plan) -> str:
    if "models" in plan.from_repository:
        return "The repository's `models` leave you none, so name one with `--model`."
    return "Set ANTHROPIC_API_KEY, or name one such as claude-cli or openai:MODEL."


def price_warnings(specs: Sequence[ModelSpec], settings: Settings) -> list[str]:
    prices = {spec.priced_as: _price(spec, settings) for spec in specs if spec.provider != RULES}
    return [
        f"The price of {name} is unknown, so `max-cost` counts it as "
        + ("the dearest model. Add" if price else "free. If it is not, add")
        + " it to `prices`."
        for name, price in prices.items()
        if not price or price.is_assumed
    ]


def _price(spec: ModelSpec, settings: Settings) -> Price | None:
    rows = settings.prices.items()
    return price_of(spec, {model: Price(row["input"], row["output"]) for model, row in rows})


def has_assumed_price(spec: ModelSpec, settings: Settings) -> bool:
    price = _price(spec, settings)
    return price is not None and price.is_assumed


def _check_reachable(spec: ModelSpec) -> None:
    if spec.provider == "claude-cli" and not shutil.which("claude"):
        raise BadInput(f"{spec} needs `claude` on the PATH. Install Claude Code, and log in.")
    if spec.provider == "openai" and not importlib.util.find_spec("openai"):
        remedy = "In a clone of evolve-lsp, run: pip install '.[openai]'"
        raise BadInput(f"{spec} needs the OpenAI SDK. {remedy}")
    if spec.provider not in ("anthropic", "openai"):
        return
    key_name, url_name = key_variable(spec.provider), f"{spec.provider.upper()}_BASE_URL"
    key, url = api_key(spec.provider), os.environ.get(url_name, "").strip()
    if not key and spec.provider == "anthropic":
        raise BadInput(
            f"The model {spec} needs a key. Set {key_name}, or use the model `rules`, or "
            "`--model claude-cli` for a subscription."
        )
    if not key and not url:
        own_server = f"{url_name} for a server of your own"
        raise BadInput(f"The model {spec} needs {key_name}, or {own_server}.")
    if key and not (key.isascii() and key.isprintable()):
        raise BadInput(f"{key_name} holds characters that no key has. Copy it again.")
    if url and not _is_address(url, ("http", "https")):
        raise BadInput(f"{url_name} is no address. Give one that starts with http:// or https://.")
    for name, proxy in proxies.in_environment().items():
        if not _is_address(proxy, proxies.SCHEMES):
            raise BadInput(
                f"{name} names no proxy that {spec} can use. Write it as socks5://HOST:PORT or "
                "http://HOST:PORT, or unset it."
            )


def _is_address(url: str, schemes: Sequence[str]) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


@asynccontextmanager
async def open_models(
    settings: Settings, specs: Sequence[ModelSpec], root: Path
) -> AsyncIterator[list[Model]]:
    """Opens the models. A `command:` one runs in `root`."""
    async with AsyncExitStack() as stack:
        models, scratch = [], None
        if any(spec.provider in ("command", "claude-cli") for spec in specs):
            scratch = stack.enter_context(closing(await asyncio.to_thread(Scratch))).path
        for spec in specs:
            if spec.provider != RULES:
                access = Endpoint(_price(spec, settings), settings.model_timeout, root, scratch)
                models.append(connect(spec, access))
                stack.push_async_callback(models[-1].close)
        yield models
