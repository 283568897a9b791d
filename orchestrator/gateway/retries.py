"""This module decides when to retry a call to an unavailable provider, and when to give up."""

import random
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from orchestrator.gateway.errors import BrokeOff, DailyQuota, RateLimited, Unavailable, Unreachable


@dataclass(frozen=True)
class Outage:
    """Calls are waiting for a provider that is failing or limiting their rate."""

    cause: str
    since: datetime


@dataclass(frozen=True)
class RetryPolicy:
    """The limits on waiting for a provider, and the back-off between attempts, in seconds.

    A provider that has answered before gets `outage_timeout`. Any other, or any at all if that is
    None, gets a number of attempts.
    """

    outage_timeout: float | None = None
    idle_timeout: float = 1800  # the silence after which a reply counts as broken
    attempts: int = 8
    attempts_when_rate_limited: int = 30
    attempts_when_never_reached: int = 4  # more likely a wrong address than an outage
    unexplained_failures: int = 6  # of one invocation in a row, while every probe is answered
    first_delay: float = 0.5
    longest_delay: float = 60
    longest_retry_after: float = 900

    def delay(self, failure: Unavailable, attempt: int, *, ever_reached: bool) -> float | None:
        """Return the seconds to wait after this attempt (the first is 1), or None to give up."""
        attempts = self.attempts
        if isinstance(failure, DailyQuota):
            attempts = 1
        elif isinstance(failure, RateLimited):
            attempts = self.attempts_when_rate_limited
        elif isinstance(failure, Unreachable) and not ever_reached:
            attempts = self.attempts_when_never_reached
        asked = failure.retry_after or 0
        if attempt >= attempts or asked > self.longest_retry_after:
            return None
        return max(asked, self.back_off(attempt))

    def back_off(self, attempt: int) -> float:
        """Return the least wait after this attempt, whatever the provider asks for."""
        seconds = min(self.first_delay * 2.0 ** min(attempt - 1, 64), self.longest_delay)
        return seconds * random.uniform(1, 1.25)  # so that Workers do not return all at once

    def delay_after_probe(self, failure: Unavailable, outage_seconds: float) -> float:
        """Return a wait that grows with the outage, and further if the probe was charged for."""
        longest = self.longest_delay * (10 if isinstance(failure, BrokeOff) else 1)
        return min(outage_seconds / 10, longest)

    def delay_after_relapses(self, relapses: int) -> float:
        """Return a wait that grows fast, since each relapse may have cost a whole call."""
        return min(self.first_delay * 4.0 ** min(relapses, 32), 60 * self.longest_delay)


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
