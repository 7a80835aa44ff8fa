"""Single requests: through the real SDKs to a loopback stand-in, and to fake programs."""

import asyncio
import json
import math
import os
import sys
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import replace

import pytest

from evolve_lsp.app.runs.models import reachable_models
from evolve_lsp.core import limits
from evolve_lsp.core.errors import (
    BadInput,
    Discard,
    ModelDown,
    ModelTimeout,
    Reason,
    ReplyTruncated,
    TooLong,
    TryAgain,
)
from evolve_lsp.core.health import Health
from evolve_lsp.core.model_catalogue import Price, parse_model, parse_models
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.process import child_environment
from evolve_lsp.core.protocols import Prompt
from evolve_lsp.propose.providers import connect
from evolve_lsp.propose.providers.base import Endpoint, timeout_error
from evolve_lsp.settings.model import Settings
from tests.support import write
from tests.support.stand_in import KEY, Refuse, Say, StandIn, Stream

PROMPT = Prompt("the system", "the prefix é", "the request")
PRICED = Endpoint(Price(2, 10))
MODELS = ["anthropic:sonnet@high", "openai:some-model@high"]
both = pytest.mark.parametrize("name", MODELS)


@pytest.fixture
def ask(monkeypatch):
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)

    @asynccontextmanager
    async def asking(name, *script, access=PRICED, **env):
        with StandIn(*script) as stand_in:
            for variable, value in (stand_in.env | env).items():
                monkeypatch.setenv(variable, value)
            model = connect(parse_model(name), access)
            stand_in.model = model
            stand_in.bills, stand_in.ceiling = [], model.ceiling(PROMPT)
            yield stand_in, model.complete(PROMPT, stand_in.bills.append)
            await model.close()

    return asking


async def failure_of(call, kind):
    with pytest.raises(kind) as caught:
        await call
    return caught.value


async def test_anthropic_gets_effort_thinking_and_a_cached_prefix(ask):
    usage = {"input_tokens": 1000, "cache_creation_input_tokens": 400}
    say = Say("hello", usage=usage | {"cache_read_input_tokens": 5000})
    async with ask(MODELS[0], say) as (api, call):
        assert await call == "hello"
    assert api.bills == [pytest.approx((1000 * 2 + 400 * 2.5 + 5000 * 0.2 + 200 * 10) / 1e6)]
    [request] = api.requests
    assert request["model"].startswith("claude-sonnet-")
    assert (request["output_config"], request["thinking"]["type"]) == (
        {"effort": "high"},
        "adaptive",
    )
    prefix, rest = request["messages"][0]["content"]
    assert (prefix["text"], "cache_control" in prefix) == (PROMPT.prefix, True)
    assert "cache_control" not in rest
    assert api.ceiling > request["max_tokens"] * 10 / 1e6


async def test_openai_gets_effort_and_needs_no_key_for_a_server_of_ones_own(ask):
    say = Say("hello", usage={"input_tokens": 1000, "cache_read_input_tokens": 5000})
    async with ask(MODELS[1], say) as (api, call):
        assert await call == "hello"
    assert api.bills == [pytest.approx((1000 * 2 + 5000 * 0.2 + 200 * 10) / 1e6)]
    [request] = api.requests
    assert (request["model"], request["reasoning_effort"]) == ("some-model", "high")
    assert api.prompt(0) == "the prefix é\n\nthe request"
    async with ask(MODELS[1], "hello", OPENAI_API_KEY="") as (api, call):
        assert "401" in str(await failure_of(call, ModelDown))  # It got as far as the server.


@pytest.mark.parametrize(
    ("name", "option", "refusal"),
    [
        (MODELS[0], "thinking", "adaptive thinking is not supported on this model"),
        (MODELS[1], "max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens'."),
        (MODELS[1], "stream_options", "Extra inputs are not permitted: stream_options"),
    ],
)
async def test_an_option_that_the_server_refuses_is_dropped_once(ask, name, option, refusal):
    async with ask(name, Refuse(400, message=refusal), "hello") as (api, call):
        assert await call == "hello"
    assert [option in request for request in api.requests] == [True, False]
    async with ask(name, Refuse(400, message=refusal)) as (api, call):
        await failure_of(call, ModelDown)
    assert len(api.requests) == 2


@both
async def test_a_reply_without_a_count_is_charged_by_its_size(ask, name):
    async with ask(name, Say("x" * 20_000, output_tokens=None)) as (api, call):
        await call
    assert api.bills == [pytest.approx((1000 * 2 + 10_000 * 10) / 1e6)]


@both
async def test_an_unknown_price_is_not_zero(ask, name):
    async with ask(name, "hello", access=Endpoint()) as (api, call):
        await call
    assert (api.bills, api.ceiling) == ([None], None)


@both
@pytest.mark.parametrize(
    ("step", "wait", "is_billed"),
    [
        (Refuse(429, "rate_limit_error", {"retry-after": "7"}), 7, False),
        (Refuse(429, headers={"retry-after": "Fri, 01 Jan 1999 00:00:00 GMT"}), 0, False),
        (Refuse(429, message="too many tokens per minute"), None, False),
        (Refuse(529, "overloaded_error"), None, False),
        (Refuse(500, headers={"retry-after": "soon"}), None, False),
        (Say("half of this is lost", breaks="close"), None, True),
        (Say("this looks whole", "error"), None, True),
        (Say("half of this is lost", breaks="error"), None, True),
    ],
)
async def test_a_passing_fault_is_one_request_and_no_reply(ask, name, step, wait, is_billed):
    async with ask(name, step) as (api, call):
        assert (await failure_of(call, TryAgain)).wait == wait
    assert len(api.requests) == 1
    assert [usd > 0 for usd in api.bills] == [True] * is_billed


@both
async def test_a_stream_that_only_pings_is_given_up(ask, name):
    access = replace(PRICED, timeout=0.5)
    async with ask(name, Say("half of it", breaks="stall"), access=access) as (_, call):
        assert "model-timeout" in str(await failure_of(call, TryAgain))


@both
@pytest.mark.parametrize(
    ("say", "kind"),
    [
        (Say("def f", "max_tokens", output_tokens=32_000), Discard),
        (Say("def f", "max_tokens", output_tokens=90), ReplyTruncated),
        (Say("no", "refusal"), Discard),
        (Say(" "), Discard),
        (Say("x" * (limits.REPLY_BYTES + 2)), Discard),
    ],
)
async def test_an_unusable_reply_is_paid_for_and_is_no_candidate(ask, name, say, kind):
    async with ask(name, say) as (api, call):
        discard = await failure_of(call, Discard)
    assert (type(discard), discard.reason, len(api.bills)) == (kind, Reason.MODEL, 1)


@both
@pytest.mark.parametrize(
    "message",
    [
        "prompt is too long: 210000 tokens > 200000 maximum",
        "request (3000 tokens) exceeds the available context size (2048 tokens)",
        "This model's maximum context length is 4096 tokens",
        "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens",
    ],
)
async def test_a_prompt_that_does_not_fit_is_told_from_other_refusals(ask, name, message):
    async with ask(name, Refuse(400, message=message)) as (_, call):
        await failure_of(call, TooLong)


@pytest.mark.parametrize(
    ("name", "refusal", "words"),
    [
        (MODELS[0], Refuse(401, "authentication_error"), "ANTHROPIC_API_KEY"),
        (MODELS[0], Refuse(404), "ANTHROPIC_BASE_URL"),
        (MODELS[1], Refuse(404), "OPENAI_BASE_URL"),
        (MODELS[1], Refuse(429, "insufficient_quota"), "credit"),
    ],
)
async def test_a_lasting_fault_names_its_remedy(ask, name, refusal, words):
    async with ask(name, refusal) as (api, call):
        assert words in str(await failure_of(call, ModelDown))
    assert api.bills == []


@pytest.mark.parametrize(
    ("name", "thinks"),
    [
        ("sonnet", True),
        ("opus", True),
        ("anthropic:us.anthropic.claude-fable-5-1-v1:0", True),
        ("claude-haiku-4-5", False),
        ("claude-3-5-sonnet-20241022", False),
    ],
)
async def test_a_model_that_thinks_by_default_is_asked_to_show_it(ask, name, thinks):
    async with ask(name, "hello") as (api, call):
        await call
    [request] = api.requests
    assert request.get("thinking", {}).get("display") == ("summarized" if thinks else None)
    assert (request["max_tokens"], "output_config" in request) == (16_000 * (1 + thinks), False)


def claude_events(*first):
    return [
        {"type": "message_start", "message": {"usage": {"input_tokens": 10}}},
        *first,
        {"type": "content_block_start", "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "hello"}},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 5},
        },
    ]


def chat_events(*contents):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return [
        *({"choices": [{"delta": {"content": content}}]} for content in contents),
        {"choices": [{"delta": {"reasoning": "hm"}, "finish_reason": "stop"}]},
        {"usage": usage | {"prompt_tokens_details": {"cached_tokens": 1}}},
    ]


async def test_a_hidden_thought_may_outlast_the_timeout_but_not_for_ever(ask):
    thought = {"type": "content_block_start", "content_block": {"type": "thinking"}}
    name, access = "anthropic:a-gateways-name", replace(PRICED, timeout=0.5)
    async with ask(name, Stream(claude_events(thought, 0.7)), access=access) as (_, call):
        assert await call == "hello"
    access = replace(PRICED, timeout=0.1)
    async with ask(name, Stream(claude_events(thought, 9.0)), access=access) as (_, call):
        await failure_of(call, ModelTimeout)


def test_silence_is_not_blamed_on_the_key_or_the_address():
    health = Health("sonnet", "Check the address.")
    while not health.outage:
        health.failed(timeout_error(180), math.inf)
    assert str(health.outage).endswith("raise `model-timeout`, then resume the run.")


async def test_content_may_be_a_list_of_parts_or_split_inside_a_character(ask):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Let me see."}]}
    parts = [{"type": "text", "text": "hel"}, {"type": "reference", "reference_ids": [1]}]
    events = chat_events([thought], parts, "lo \ud83d", "\ude00 \ud83d")
    async with ask(MODELS[1], Stream(events)) as (_, call):
        assert await call == "hello 😀 \ufffd"


def with_one_part_odd(value):
    yield from (None, "\ud800", [[7]], {"x": 7}, -(10**400), 10**400)
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: odd} for odd in with_one_part_odd(part) if key != "type")
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from ([*value[:at], odd, *value[at + 1 :]] for odd in with_one_part_odd(part))


@pytest.mark.parametrize(
    ("name", "events"), [(MODELS[0], claude_events()), (MODELS[1], chat_events("hello"))]
)
async def test_a_stream_of_any_shape_gives_text_or_a_known_failure_and_a_sane_bill(
    ask, name, events
):
    streams = [Stream(odd) for odd in with_one_part_odd(events) if isinstance(odd, list)]
    async with ask(name, Stream(events), *streams) as (api, call):
        assert await call == "hello"
        for _ in streams:
            try:
                (await api.model.complete(PROMPT, api.bills.append)).encode()
            except (TryAgain, Discard) as failure:
                str(failure).encode()
    assert all(0 < usd < api.ceiling for usd in api.bills)


async def test_a_token_stands_in_for_the_key_and_is_as_secret(ask):
    alone = {"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": KEY}
    async with ask("sonnet", "hello", **alone) as (_, call):
        assert await call == "hello"
        assert reachable_models(Settings())[0].provider == "anthropic"
        assert (masked(f"got {KEY}"), KEY in child_environment().values()) == (
            "got <masked>",
            False,
        )
    async with ask("sonnet", "hello", **alone | {"ANTHROPIC_AUTH_TOKEN": "stale"}) as (_, call):
        assert "Check ANTHROPIC_AUTH_TOKEN," in str(await failure_of(call, ModelDown))
    async with ask("sonnet", "hello", ANTHROPIC_AUTH_TOKEN="stale") as (_, call):
        assert await call == "hello"


@asynccontextmanager
async def socks_proxy(greeting=b"\x05\x00"):
    """Gives the variables for a SOCKS5 proxy to loopback ports, and the ports that it reached."""
    ports = []

    async def copy(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)

    async def serve(reader, writer):
        with closing(writer), suppress(asyncio.IncompleteReadError, OSError):
            await reader.readexactly(3)
            writer.write(greeting)
            ports.append(int.from_bytes((await reader.readexactly(10))[-2:]))
            from_server, to_server = await asyncio.open_connection("127.0.0.1", ports[-1])
            writer.write(b"\x05\x00\x00\x01" + bytes(6))
            await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        yield {"ALL_PROXY": f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"}, ports


@both
async def test_a_socks_proxy_is_used_and_is_named_when_it_fails(ask, name):
    async with socks_proxy() as (env, ports), ask(name, "hello", **env) as (api, call):
        assert await call == "hello"
    assert ports == [int(api.url.rpartition(":")[2])]
    async with socks_proxy(b"HTTP/1.1 400") as (env, _), ask(name, "hello", **env) as (_, call):
        assert "a proxy set in ALL_PROXY" in str(await failure_of(call, TryAgain))


@both
@pytest.mark.parametrize("proxy", ["socks://127.0.0.1:1/", "http://127.0.0.1:port"])
async def test_a_proxy_that_cannot_be_used_is_named(ask, name, proxy):
    async with ask(name, "hello", https_proxy=proxy) as (_, call):
        assert "proxies" in str(await failure_of(call, ModelDown))
        with pytest.raises(BadInput, match=r"https_proxy names no proxy .* socks5://"):
            reachable_models(Settings(models=(name,)))


async def test_a_command_reads_the_prompt_in_the_project(tmp_path):
    write(tmp_path, {"model.sh": "tr a-z A-Z"})
    model, bills = connect(parse_model("command:sh model.sh"), Endpoint(cwd=tmp_path)), []
    reply = await model.complete(PROMPT, bills.append)
    assert (reply, bills) == ("THE SYSTEM\n\nTHE PREFIX é\n\nTHE REQUEST\n", [None])


@pytest.mark.parametrize(
    ("command", "kind", "words"),
    [
        ("echo half a reply; echo busy >&2; exit 1", TryAgain, "busy"),
        ("no-such-model", ModelDown, "not found"),
        ("true", Discard, "empty"),
        ("yes", Discard, "1 MB"),
        ("echo context length exceeded >&2; false", TooLong, "context"),
    ],
)
async def test_a_command_that_fails_gives_no_candidate(command, kind, words):
    call = connect(parse_model(f"command:{command}"), Endpoint()).complete(PROMPT, lambda _: None)
    assert words in str(await failure_of(call, kind))


async def test_a_command_has_a_deadline():
    call = connect(parse_model("command:sleep 60"), Endpoint(timeout=0.2)).complete(PROMPT, print)
    assert "model-timeout" in str(await failure_of(call, TryAgain))


FAKE_CLAUDE = """\
import json, os, pathlib, sys
here = pathlib.Path(__file__).parent
seen = dict(argv=sys.argv[1:], stdin=sys.stdin.read(), files=os.listdir(), env=list(os.environ))
(here / "seen.json").write_text(json.dumps(seen))
print((here / "answer").read_text())
"""


@pytest.fixture
def claude(tmp_path, monkeypatch):
    """Only the fake is on the PATH."""
    write(tmp_path, {"claude": f"#!{sys.executable}\n{FAKE_CLAUDE}"})
    (tmp_path / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "would-be-billed")

    def complete(answer, bill):
        write(tmp_path, {"answer": answer if isinstance(answer, str) else json.dumps(answer)})
        return connect(parse_model("claude-cli:opus@high"), PRICED).complete(PROMPT, bill)

    return complete


async def test_the_cli_runs_without_tools_or_a_key_in_an_empty_folder(claude, tmp_path):
    bills, report = [], {"is_error": False, "result": "hello", "total_cost_usd": 0.25}
    for answer in (report, [{"type": "system"}, report], f"Updated.\n{json.dumps(report)}"):
        assert await claude(answer, bills.append) == "hello"
    assert bills == [0.25] * 3
    seen = json.loads((tmp_path / "seen.json").read_text())
    options = dict(zip(seen["argv"], seen["argv"][1:], strict=False))
    assert (options["--tools"], options["--effort"]) == ("", "high")
    assert (options["--system-prompt"], seen["files"]) == (PROMPT.system, [])
    assert PROMPT.request in seen["stdin"]
    assert "ANTHROPIC_API_KEY" not in seen["env"]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ({"is_error": True, "result": "API Error: 529 Overloaded"}, TryAgain),
        ({"is_error": True, "result": "Not logged in · Please run /login"}, ModelDown),
        (
            {"is_error": True, "result": "Server is limiting requests (not your usage limit)"},
            TryAgain,
        ),
        ({"is_error": True, "result": "Prompt is too long"}, TooLong),
        ({"is_error": True, "result": "exceeded the 8000 output token maximum"}, Discard),
        ({"is_error": False, "result": "def f", "stop_reason": "max_tokens"}, Discard),
        ({"is_error": False, "result": "No.", "stop_reason": "refusal"}, Discard),
        ({"is_error": False, "result": ""}, Discard),
        ('{"result": "cut sh', TryAgain),
    ],
)
async def test_the_cli_may_fail_with_status_0(claude, answer, kind):
    await failure_of(claude(answer, lambda _: None), kind)


@pytest.mark.parametrize(
    "said",
    [
        "You've hit your session limit · resets 3:45pm",
        "You've hit your org's monthly spend limit",
        "5-hour limit reached ∙ resets 5am",
        "Your org is out of usage · contact your admin",
    ],
)
async def test_a_spent_allowance_is_not_retried_or_blamed_on_the_login(claude, said):
    for answer in ({"is_error": True, "result": said}, said):
        text = str(await failure_of(claude(answer, lambda _: None), ModelDown))
        assert text.endswith(f"{said}. Resume the run when it has more, or name another model.")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("sonnet/high", ("anthropic", "claude-sonnet-5-6", "high")),
        ("claude-haiku-4-5", ("anthropic", "claude-haiku-4-5", None)),
        ("claude-cli:opus@max", ("claude-cli", "claude-opus-5-6", "max")),
        ("openai:qwen3:8b", ("openai", "qwen3:8b", None)),
        ("openai:@cf/meta/llama@low", ("openai", "@cf/meta/llama", "low")),
        ("command:ssh me@high", ("command", "ssh me@high", None)),
    ],
)
def test_model_names(text, parts):
    assert tuple(vars(parse_model(text)).values()) == parts


@pytest.mark.parametrize("text", ["gpt", "openai:", "command: ", "sonnet@huge", "anthropic:@low"])
def test_a_bad_model_name_is_refused(text):
    with pytest.raises(BadInput, match="MODEL"):
        parse_model(text)


def test_claude_cli_alone_is_the_ensemble():
    providers = [spec.provider for spec in parse_models(["claude-cli", "rules"])]
    assert providers == ["claude-cli"] * 3 + ["rules"]
