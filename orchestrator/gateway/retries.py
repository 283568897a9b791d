"""This module decides when to retry a call to an unavailable provider, and when to give up."""

import random
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from orchestrator.gateway.errors import RateLimited, Unavailable, Unreachable


@dataclass(frozen=True)
class Outage:
    """Calls are waiting for a provider that is failing or limiting their rate."""

    cause: str
    since: datetime


@dataclass(frozen=True)
class RetryPolicy:
    """The numbers of attempts, and the exponential back-off between them in seconds."""

    attempts: int = 8
    attempts_when_rate_limited: int = 30
    attempts_when_never_reached: int = 4  # more likely a wrong address than an outage
    first_delay: float = 0.5
    longest_delay: float = 60
    longest_retry_after: float = 900

    def delay(self, failure: Unavailable, attempt: int, *, ever_reached: bool) -> float | None:
        """Return the seconds to wait after this attempt (the first is 1), or None to give up."""
        attempts = self.attempts
        if isinstance(failure, RateLimited):
            attempts = self.attempts_when_rate_limited
        elif isinstance(failure, Unreachable) and not ever_reached:
            attempts = self.attempts_when_never_reached
        if attempt >= attempts:
            return None
        if failure.retry_after is not None:
            return failure.retry_after if failure.retry_after <= self.longest_retry_after else None
        back_off = min(self.first_delay * 2.0 ** (attempt - 1), self.longest_delay)
        return back_off * random.uniform(1, 1.25)  # so that Workers do not return all at once


class RateLimits:
    """The time until which each provider has asked for no more calls."""

    def __init__(self) -> None:
        self._limits: dict[str, tuple[float, RateLimited]] = {}

    def impose(self, provider: str, failure: RateLimited, seconds: float) -> None:
        until = time.monotonic() + seconds
        if provider not in self._limits or until > self._limits[provider][0]:
            self._limits[provider] = until, failure

    def in_force(self, provider: str) -> tuple[RateLimited, float] | None:
        """Return the provider's refusal and the seconds left to wait, if it is limiting calls.

        The wait has jitter, so that callers do not all return at once.
        """
        if provider not in self._limits:
            return None
        until, failure = self._limits[provider]
        left = until - time.monotonic()
        return (failure, left + random.uniform(0, min(left / 4, 5))) if left > 0 else None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds in a Retry-After header, which holds either seconds or a date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError):
            return None
    return seconds if seconds >= 0 else None
