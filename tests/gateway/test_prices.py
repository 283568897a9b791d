"""Where prices come from, and that a dollar budget is as hard as one in tokens."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from genai_prices import Usage as TheirUsage
from genai_prices import calc_price

from evaluators.settings import InputError
from orchestrator.config.model import ModelConfig, Prices
from orchestrator.gateway import Prompt, with_prices
from orchestrator.gateway.prices import cost, highest_cost
from orchestrator.usage import Usage
from tests.gateway.rig import APIS, QUESTION, MemoryLedger, in_turn, rig
from tests.gateway.test_budget import spend_everything
from tests.support.provider import Reply

pytestmark = pytest.mark.anyio

PRICES = {"input": 3, "output": 15, "cached": 0.3, "cache_write": 3.75}
OTHER = "http://127.0.0.1:8000/v1"


def set_date(monkeypatch, *date):
    """Fix the day on which prices are looked up, since the list schedules changes."""
    now = datetime(*date, 12, tzinfo=UTC)
    monkeypatch.setattr("orchestrator.gateway.prices.datetime", SimpleNamespace(now=lambda _: now))
    return now


def prices_of(model):
    return with_prices(ModelConfig.model_validate(model)).prices


@pytest.mark.parametrize("prompt", [1000, 200_000, 200_001, 500_000])
@pytest.mark.parametrize(
    ("shorthand", "provider"),
    [
        ("openai/gpt-6-astra", "openai"),
        ("anthropic/claude-sonnet-4-5", "anthropic"),
        ("gemini/gemini-2.5-pro", "google"),
        ("openrouter/anthropic/claude-sonnet-4.5", "openrouter"),
    ],
)
def test_frozen_prices_give_the_librarys_cost_and_stay_under_the_bound(
    shorthand, provider, prompt, monkeypatch
):
    now = set_date(monkeypatch, 2026, 11, 15)
    stored = with_prices(ModelConfig.model_validate(shorthand)).model_dump_json(exclude_none=True)
    model = ModelConfig.model_validate_json(stored)
    counts = {"cache_read_tokens": 100, "cache_write_tokens": 800, "output_tokens": 50}
    theirs = calc_price(
        TheirUsage(input_tokens=prompt, **counts),
        model.name,
        provider_id=provider,
        genai_request_timestamp=now,
    )
    ours = cost(model.prices, Usage(prompt - 900, 100, 800, 50))
    assert ours == pytest.approx(float(theirs.total_price))
    assert ours <= highest_cost(model.prices, Usage(uncached=prompt, output=50))
    assert hash(model) == hash(with_prices(model))


def test_a_price_that_changes_with_the_hour_is_frozen_at_its_highest(monkeypatch):
    set_date(monkeypatch, 2026, 12, 30)
    assert prices_of("deepseek/deepseek-chat").output == 1.1


def test_a_price_that_rises_within_a_day_is_frozen_at_the_new_rate(monkeypatch):
    def price_on(*date):
        set_date(monkeypatch, *date)
        return prices_of("gemini/gemini-2.5-pro").input

    assert price_on(2026, 12, 30) < price_on(2026, 12, 31) == price_on(2027, 1, 2)


def test_a_known_name_at_an_unknown_address_has_no_price():
    for base_url in (OTHER, "https://api.openai.com.example/v1"):
        assert prices_of({"name": "gpt-5.5", "base_url": base_url}) is None
    assert prices_of("openai/no-such-model") is None
    assert cost(prices_of("local/any"), Usage(9, 9, 9, 9)) == 0


def test_listed_prices_follow_a_change_of_model_and_the_users_own_stay():
    first = with_prices(ModelConfig(name="gpt-5.5"))
    assert prices_of(first.model_copy(update={"name": "gpt-5.5-pro"})).input > first.prices.input
    assert prices_of(first.model_copy(update={"base_url": OTHER})) is None
    assert prices_of({"name": "gpt-5.5", "prices": PRICES}) == Prices(**PRICES)


@pytest.mark.parametrize("api", APIS)
async def test_8_callers_use_most_of_a_dollar_and_never_more(api):
    async with rig(in_turn("word " * 3000), usd=1, api=api, prices=PRICES) as r:
        await spend_everything(r, 8, Prompt("s", "code " * 1600))
    assert r.gateway.spent_usd == pytest.approx(r.ledger.usd)
    assert 0.95 < r.ledger.usd <= r.ledger.peak_usd <= 1
    assert r.ledger.tokens == r.provider.tokens_served
    assert [halt.kind for halt in r.halts] == ["usd"]


async def test_a_resumed_run_has_only_the_dollars_that_are_left():
    ledger = MemoryLedger()
    for _ in range(2):
        async with rig(in_turn("x" * 10**5), usd=0.1, prices=PRICES, ledger=ledger) as r:
            await spend_everything(r, 1, QUESTION)
    assert r.provider.requests == []
    assert 0.09 < ledger.usd <= 0.1


async def test_a_call_is_reserved_at_the_dearest_rates_that_it_could_meet():
    prices = {**PRICES, "tiers": [{"above": 2000, "input": 6, "output": 30, "cache_write": 8}]}
    async with rig(in_turn(Reply("Hi.", usage={})), prices=prices, max_output_tokens=100) as r:
        await r.grant.ask(QUESTION)
        await r.grant.ask(Prompt("s", "x" * 2000))
    short, long = r.ledger.charges
    assert short.usd == pytest.approx((short.usage.prompt * 3.75 + 100 * 15) / 1e6)
    assert long.usd == pytest.approx((long.usage.prompt * 8 + 100 * 30) / 1e6)


async def test_a_call_that_costs_more_than_its_reservation_pauses_the_run():
    reply = Reply("Hi.", usage={"prompt_tokens": 5, "completion_tokens": 900})
    async with rig(in_turn(reply), usd=1, prices=PRICES, max_output_tokens=100) as r:
        await r.grant.ask(QUESTION)
    assert [halt.kind for halt in r.halts] == ["fault"]


async def test_a_model_without_a_price_runs_under_tokens_but_not_under_dollars():
    async with rig(in_turn("Hi."), tokens=100_000) as r:
        await r.grant.ask(QUESTION)
    assert r.ledger.charges[0].usd is None
    with pytest.raises(InputError, match="needs the prices of scripted"):
        await rig(in_turn("Hi."), usd=5).__aenter__()
