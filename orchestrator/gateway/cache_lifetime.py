"""This module decides whether a model's prompts are cached for an hour or for five minutes.

Anthropic charges more for writing to the longer cache. That pays where commands take so long that
a conversation drops out of the shorter one, and has to be written again.
"""

from orchestrator.config.model import ModelConfig, Rates
from orchestrator.gateway.dialects.base import ProviderRequest
from orchestrator.gateway.prices import long_write_rate

_SHORT_SECONDS = 300
_LONG_SECONDS = 3600
_USUAL_REPLY_SECONDS = 60  # the lifetime also runs while the model writes
_USUAL_RATES = Rates(input=1, output=5, cached=0.1, cache_write=1.25)  # only their ratios matter
# How many tokens must be written in vain to outweigh a slow judge, and to outweigh any past.
_EXPECTATION_TOKENS = 300_000
_MEMORY_TOKENS = 1_000_000


class CacheLifetime:
    """Keeps account of what the longer lifetime would have saved one model's conversations."""

    def __init__(self, model: ModelConfig) -> None:
        self._setting = (model.cache_lifetime or "auto") if model.api == "anthropic" else "5m"
        rates = model.prices or _USUAL_RATES
        write = rates.input if rates.cache_write is None else rates.cache_write
        self._miss_cost = write - (rates.input if rates.cached is None else rates.cached)
        self._surcharge = long_write_rate(rates) - write
        self._saving = 0.0

    def is_long(self, request: ProviderRequest) -> bool:
        """Return whether this request is to be cached for an hour."""
        if self._setting != "auto":
            return self._setting == "1h"
        return request.long_cache or (request.has_tools and self._saving > 0)

    def expect_commands_of(self, seconds: float) -> None:
        """Start with the longer lifetime if Workers will have to wait this long to try a change."""
        if _SHORT_SECONDS < seconds + _USUAL_REPLY_SECONDS < _LONG_SECONDS and self._miss_cost > 0:
            self._add(_EXPECTATION_TOKENS * self._surcharge)

    def note_pause(self, seconds: float, prompt_tokens: int) -> None:
        """Note the time between two calls of a conversation, and the size of the first."""
        if _SHORT_SECONDS < seconds < _LONG_SECONDS:
            self._add(prompt_tokens * self._miss_cost)

    def note_growth(self, tokens: int) -> None:
        """Note tokens that a conversation has added to the cache."""
        self._add(-tokens * self._surcharge)

    def keep_short(self) -> None:
        self._setting = "5m"

    def _add(self, saving: float) -> None:
        most = _MEMORY_TOKENS * abs(self._surcharge)
        self._saving = max(-most, min(self._saving + saving, most))
