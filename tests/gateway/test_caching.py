"""The cache's lifetime and its price, and the run's cache key."""

import pytest

from orchestrator.config.model import ModelConfig, Prices
from orchestrator.gateway import with_prices
from tests.gateway.rig import QUESTION, in_turn, rig
from tests.support.provider import Reply

pytestmark = pytest.mark.anyio

PRICES = Prices(input=4, output=20, cached=0.2, cache_write=5, cache_write_1h=8)
CLAUDE = {"api": "anthropic", "prices": PRICES, "max_output_tokens": 100}


def turn(tokens=1000, **mark):
    cached = {"cache_control": {"type": "ephemeral", **mark}}
    text = {"type": "text", "text": "word" * tokens, **cached}
    tool = {"name": "shell", "input_schema": {}, "cache_control": {"type": "ephemeral"}}
    return {"tools": [tool], "messages": [{"role": "user", "content": [text]}]}


def wrote(tokens, **parts):
    usage = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": tokens}
    creation = {f"ephemeral_{name[1:]}_input_tokens": count for name, count in parts.items()}
    return Reply("Hi.", usage=usage | ({"cache_creation": creation} if parts else {}))


def lifetimes(r):
    """Return each request's lifetime, which all its marks must share."""
    bodies = [request.body for request in r.provider.requests]
    marked = [(body["tools"][0], body["messages"][0]["content"][0]) for body in bodies]
    return [one for [one] in ({b["cache_control"].get("ttl") for b in both} for both in marked)]


def wait(r, seconds):
    """Make it look as if a command had run for this long since the last call."""
    began, tokens = r.grant._caller.last_turn
    r.grant._caller.last_turn = began - seconds, tokens


@pytest.mark.parametrize(("seconds", "then"), [(200, None), (600, "1h"), (7200, None)])
async def test_the_longer_lifetime_begins_when_a_command_has_outlasted_the_shorter(seconds, then):
    async with rig(in_turn(wrote(1000)), **CLAUDE) as r:
        await r.post(**turn())
        wait(r, seconds)
        await r.post(**turn())
    assert lifetimes(r) == [None, then]


async def test_it_ends_when_its_surcharge_has_used_up_what_it_saved():
    async with rig(in_turn(wrote(1000), wrote(1000), wrote(3000)), **CLAUDE) as r:
        await r.post(**turn())
        wait(r, 600)
        for tokens in (1000, 3000, 3000):
            await r.post(**turn(tokens))
    assert lifetimes(r) == [None, "1h", "1h", None]


@pytest.mark.parametrize(("seconds", "lifetime"), [(5, None), (600, "1h")])
async def test_a_slow_judge_starts_conversations_with_it(seconds, lifetime):
    async with rig(in_turn("Hi."), **CLAUDE) as r:
        r.upstream.cache_lifetime.expect_commands_of(seconds)
        await r.post(**turn())
        assert lifetimes(r) == [lifetime]
        await r.grant.ask(QUESTION)
    assert "ttl" not in str(r.provider.requests[1].body)


@pytest.mark.parametrize(
    ("setting", "asked", "reply", "rate", "reserved_rate"),
    [
        (None, {"ttl": "1h"}, wrote(1000), 8, 8),
        ("5m", {"ttl": "1h"}, wrote(1000), 5, 5),
        ("1h", {}, wrote(1000, _1h=1000, _5m=0), 8, 8),
        ("1h", {}, wrote(1000, _1h=500, _5m=500), 6.5, 8),
    ],
)
async def test_writes_are_reserved_and_charged_by_lifetime(
    setting, asked, reply, rate, reserved_rate
):
    async with rig(in_turn(reply), **CLAUDE, cache_lifetime=setting, usd=1) as r:
        await r.post(**turn(**asked))
    assert r.ledger.usd == pytest.approx(rate / 1000)
    reserved = (r.ledger.peak - 100) * reserved_rate + 100 * PRICES.output
    assert r.ledger.peak_usd == pytest.approx(reserved / 1e6)
    assert r.halts == []


async def test_prices_without_the_rate_take_twice_the_inputs():
    prices = Prices(input=3, output=15)
    async with rig(in_turn(wrote(1000)), api="anthropic", prices=prices) as r:
        await r.post(**turn(ttl="1h"))
    assert r.ledger.usd == pytest.approx(0.006)
    listed = with_prices(ModelConfig(api="anthropic", name="claude-opus-5-5")).prices
    assert listed.cache_write_1h > listed.cache_write


async def test_a_server_that_refuses_the_longer_lifetime_gets_the_shorter():
    refusal = Reply("cache_control.ephemeral.ttl: Extra inputs are not permitted", status=400)
    async with rig(in_turn(refusal, "Hi."), **CLAUDE) as r:
        assert (await r.post(**turn(ttl="1h"))).status_code == 200
    assert lifetimes(r) == ["1h", None]


@pytest.mark.parametrize(
    ("api", "unasked"), [("openai-responses", "the-runs"), ("openai-chat", None)]
)
async def test_the_runs_cache_key_replaces_an_agents(api, unasked):
    async with rig(in_turn("Hi."), api=api) as r:
        r.upstream.cache_key = "the-runs"
        await r.post(prompt_cache_key="new-each-time")
        await r.grant.ask(QUESTION)
    assert [q.body.get("prompt_cache_key") for q in r.provider.requests] == ["the-runs", unasked]
