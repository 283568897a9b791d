"""This module keeps what the gateway knows of whether a model is answering."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import anyio

from orchestrator.gateway.errors import BrokeOff, Unavailable

# Failures come mixed, so for this long after one of unknown cost, any other holds calls too.
_WARY_SECONDS = 600
_LONGEST_GAP_SECONDS = 60  # without any call, within one outage


class Availability:
    """The state of one model at one address, which all its callers share.

    After a failure of unknown cost, calls are *held*. Their callers then take the `turn` one at a
    time: the one that has it sends probes until one is answered, and then its own call. When that
    is answered too, the hold ends.
    """

    def __init__(self, *, has_answered: bool) -> None:
        self.has_answered = has_answered
        self.failing_since: datetime | None = None  # the first failure since the last answer
        self.held_by: Unavailable | None = None  # the latest failure, while calls are held
        self.needs_probe = False
        self.failed_probes = 0  # in a row
        self.relapses = 0  # calls of this hold that failed although a probe had been answered
        self._wary_until = -math.inf
        self._calls = 0
        self._last_used = math.inf
        self.turn = anyio.Lock(fast_acquire=True)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Wrap a call. After a long time without any, an earlier failure is no lasting outage."""
        if not self._calls and anyio.current_time() - self._last_used > _LONGEST_GAP_SECONDS:
            self.failing_since = datetime.now(UTC) if self.held_by else None
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            self._last_used = anyio.current_time()

    def note_failure(self, failure: Unavailable, *, hold: bool) -> None:
        """Note a failure, and hold all calls if `hold` is set or further ones may be costly."""
        now = anyio.current_time()
        if isinstance(failure, BrokeOff):
            self._wary_until = now + _WARY_SECONDS
        self.failing_since = self.failing_since or datetime.now(UTC)
        if hold or self.held_by or now < self._wary_until:
            self.held_by, self.needs_probe = failure, True

    def note_probe_answered(self) -> None:
        self.has_answered, self.needs_probe, self.failed_probes = True, False, 0

    def note_answer(self, *, had_turn: bool) -> None:
        """Note a whole answer. One to a call that was sent before a hold does not end the hold."""
        self.has_answered = True
        if had_turn or not self.held_by:
            self.failing_since = self.held_by = None
            self.needs_probe, self.relapses = False, 0
