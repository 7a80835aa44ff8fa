"""The provider, through the real SDK, against a loopback stand-in."""

from contextlib import asynccontextmanager

import pytest

from evolve_lsp.core.errors import Discard, ModelDown, Reason, RunFailed
from evolve_lsp.core.protocols import Prompt
from evolve_lsp.propose.catalogue import Price, parse_model
from evolve_lsp.propose.providers.anthropic import AnthropicModel
from tests.stand_in import KEY, Refuse, Say, StandIn

PROMPT = Prompt("system", "prefix", "request")
PRICE = Price(2, 10)
AT_ONCE = {"retry-after": "0"}


@pytest.fixture
def ask(monkeypatch):
    @asynccontextmanager
    async def asking(*script, key=KEY, price=PRICE):
        with StandIn(*script) as stand_in:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", stand_in.url)
            model = AnthropicModel(parse_model("anthropic:sonnet@high"), key, price)
            stand_in.charges = []
            yield stand_in, model.complete(PROMPT, stand_in.charges.append)
            await model.close()

    return asking


async def test_streams_a_reply_and_prices_every_kind_of_token(ask):
    usage = {"input_tokens": 1000, "cache_creation_input_tokens": 400}
    async with ask(Say("hello", usage=usage | {"cache_read_input_tokens": 5000})) as (api, call):
        assert await call == "hello"
    assert api.charges == [pytest.approx((1000 * 2 + 400 * 2.5 + 5000 * 0.2 + 200 * 10) / 1e6)]
    [request] = api.requests
    assert request["stream"]
    assert request["model"].startswith("claude-sonnet-")
    assert request["output_config"] == {"effort": "high"}


async def test_an_unknown_price_is_not_zero(ask):
    async with ask("hello", price=None) as (api, call):
        await call
    assert api.charges == [None]


@pytest.mark.parametrize(
    ("first", "billed"),
    [
        (Refuse(429, "rate_limit_error", AT_ONCE), 1),
        (Refuse(529, "overloaded_error"), 1),
        (Say("half of this is lost", breaks="close"), 2),
        (Say("half of this is lost", breaks="error"), 2),
    ],
)
async def test_a_passing_fault_is_retried(ask, first, billed):
    async with ask(first, "whole") as (api, call):
        assert await call == "whole"
    assert len(api.charges) == billed


@pytest.mark.parametrize("say", [Say("def f", "max_tokens"), Say("no", "refusal"), Say(" ")])
async def test_an_unusable_reply_is_paid_for_and_is_no_candidate(ask, say):
    async with ask(say) as (api, call):
        with pytest.raises(Discard) as caught:
            await call
    assert (caught.value.reason, len(api.charges)) == (Reason.MODEL, 1)


async def test_a_bad_key_is_not_retried(ask):
    async with ask("hello", key="wrong") as (api, call):
        with pytest.raises(RunFailed, match="ANTHROPIC_API_KEY") as caught:
            await call
    assert not isinstance(caught.value, ModelDown)
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("refusal", "requests"), [(Refuse(500, headers=AT_ONCE), 5), (Refuse(404), 1)]
)
async def test_a_lasting_fault_takes_the_model_down(ask, refusal, requests):
    async with ask(refusal) as (api, call):
        with pytest.raises(ModelDown, match="scripted"):
            await call
    assert (len(api.requests), api.charges) == (requests, [])
