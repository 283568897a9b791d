"""This module prices calls, from the user's own prices or those bundled with genai-prices."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from orchestrator.config.model import ModelConfig, Prices, PriceTier, Rates
from orchestrator.config.sdk_address import has_sdk_address
from orchestrator.errors import InputError
from orchestrator.gateway.dialects.base import dialect_class
from orchestrator.usage import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

_BEDROCK_MANTLE = re.compile(r"https://bedrock-mantle\.([a-z0-9-]+)\.api\.aws")
_MILLION = 1_000_000
# Charges that token counts do not determine.
_FEES = ("requests_kcount", "input_text_messages_kcount", "output_citation_mtok")


def with_prices(model: ModelConfig) -> ModelConfig:
    """Return the model with its prices filled in, to be stored with a run.

    The prices stay None if they are unknown.
    """
    if model.prices and model.prices.listed_for in (None, _identity(model)):
        return model
    return model.model_copy(update={"prices": _listed_prices(model)})


def require_prices(model: ModelConfig) -> Prices:
    """Return the model's prices, or raise InputError if they are unknown."""
    if model.prices is None:
        raise InputError(
            f"budget.usd needs the prices of {model.name}, which are not known. Give them in US "
            "dollars for a million tokens, as in `prices: {input: 3, output: 15}` among the "
            "model's settings, or use budget.tokens alone"
        )
    return model.prices


def cost(prices: Prices, usage: Usage, long_writes: int = 0) -> float:
    """Return the cost of `usage` in US dollars. `long_writes` of its cache writes last an hour."""
    rates = _tiers_reached(prices, usage.prompt)[-1]
    cached = rates.input if rates.cached is None else rates.cached
    cache_write = rates.input if rates.cache_write is None else rates.cache_write
    prompt = usage.uncached * rates.input + usage.cached * cached + usage.cache_write * cache_write
    prompt += min(long_writes, usage.cache_write) * (long_write_rate(rates) - cache_write)
    return (prompt + usage.output * rates.output) / _MILLION


def highest_cost(prices: Prices, bound: Usage) -> float:
    """Return the most that a call within `bound` can cost, in any cache state and tier."""
    tiers = _tiers_reached(prices, bound.prompt)
    prompt = max(max(rates.input, rates.cached or 0, rates.cache_write or 0) for rates in tiers)
    return (bound.prompt * prompt + bound.output * max(rates.output for rates in tiers)) / _MILLION


def long_write_rate(rates: Rates) -> float:
    """Return the rate for writing to the cache for an hour."""
    if rates.cache_write_1h is not None:
        return rates.cache_write_1h
    return max(2 * rates.input, rates.cache_write or 0)


def with_long_cache(prices: Prices) -> Prices:
    """Return the prices of a call whose writes to the cache all last an hour."""
    tiers = tuple(t.model_copy(update={"cache_write": long_write_rate(t)}) for t in prices.tiers)
    return prices.model_copy(update={"cache_write": long_write_rate(prices), "tiers": tiers})


def _tiers_reached(prices: Prices, prompt: int) -> list[Rates]:
    """Return the base rates, then those of each tier that a prompt of this size reaches."""
    tiers = sorted(prices.tiers, key=lambda tier: tier.above)
    return [prices, *(tier for tier in tiers if prompt > tier.above)]


def _address(model: ModelConfig) -> str:
    url = urlsplit(model.base_url or dialect_class(model.api).default_base_url)
    return "local" if model.api == "local" else f"{url.scheme}://{url.netloc}"


def _identity(model: ModelConfig) -> str:
    return f"{model.base_model or model.name} at {_address(model)}"


def _listed_prices(model: ModelConfig) -> Prices | None:
    """Look up the model's prices. Return None unless token counts alone decide its cost."""
    if model.api == "local":
        return Prices(input=0, output=0, listed_for=_identity(model))
    from genai_prices.data import providers  # the bundled data, which takes a second to load

    # By address: a well-known name says nothing of what another server charges for it. But one in
    # an SDK's variable stands in for the vendor, and Bedrock's two hosts have one list.
    addresses = [_BEDROCK_MANTLE.sub(r"https://bedrock-runtime.\1.amazonaws.com", _address(model))]
    if has_sdk_address(model):
        addresses.append(dialect_class(model.api).default_base_url.removesuffix("/v1"))
    known = (p for address in addresses for p in providers if re.fullmatch(p.api_pattern, address))
    provider, name = next(known, None), (model.base_model or model.name).lower()
    if provider and provider.id == "google":
        name = name.removeprefix("google/")  # as Vertex names Gemini
    listed = provider and provider.find_model(name, all_providers=providers)
    if not listed:
        return None
    now = datetime.now(UTC)
    day = [listed.get_prices(now + timedelta(minutes=30 * step)) for step in range(48)]
    if any(getattr(price, fee) for price in day for fee in _FEES):
        return None
    if any(price.input_mtok is None or price.output_mtok is None for price in day):
        return None
    starts = {
        tier.start
        for price in day
        for rate in vars(price).values()
        for tier in getattr(rate, "tiers", ())
    }
    tiers = tuple(
        PriceTier(above=start, **_highest_rates(day, start + 1)) for start in sorted(starts)
    )
    return Prices(**_highest_rates(day, 0), tiers=tiers, listed_for=_identity(model))


def _highest_rates(day: Sequence["ModelPrice"], prompt: int) -> dict[str, float]:
    """Return each rate at its highest over the day, since some change with the hour."""

    def highest(*names: str) -> float | None:
        rates = (_rate(price, name, prompt) for price in day for name in names)
        return max((rate for rate in rates if rate is not None), default=None)

    rates = {
        "input": highest("input_mtok"),
        "output": highest("output_mtok", "output_reasoning_mtok"),
        "cached": highest("cache_read_mtok"),
        "cache_write": highest("cache_write_mtok"),
        "cache_write_1h": highest("cache_write_1h_mtok"),
    }
    return {name: rate for name, rate in rates.items() if rate is not None}


def _rate(price: "ModelPrice", name: str, prompt: int) -> float | None:
    rate = getattr(price, name)
    if hasattr(rate, "tiers"):
        rate = [rate.base, *(tier.price for tier in rate.tiers if prompt > tier.start)][-1]
    return None if rate is None else float(rate)
