"""This module tracks the time that one invocation loses to a failing provider."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import anyio


class WaitTracker:
    """Says when a grant's calls are waiting, and how long their failed attempts took.

    Neither counts against the invocation's timeout.
    """

    def __init__(self) -> None:
        self._waiting_calls = 0
        self._wasted = 0.0
        self._counted_until = 0.0  # so that calls which overlap give no second back twice
        self._changed = anyio.Event()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Count a call as waiting for as long as the block lasts."""
        self._waiting_calls += 1
        self._notify()
        try:
            yield
        finally:
            self._waiting_calls -= 1
            self._counted_until = anyio.current_time()
            self._notify()

    def waste(self, since: float) -> None:
        """Note that the time from `since` until now went into an attempt that failed."""
        now = anyio.current_time()
        if not self._waiting_calls:
            self._wasted += now - max(since, self._counted_until)
        self._counted_until = now
        self._notify()

    async def follow(self, report: Callable[[bool, float], Awaitable[None]]) -> None:
        """At each change, report whether a call is waiting, and the seconds newly wasted."""
        changed, reported = self._changed, self._wasted
        while True:
            await changed.wait()
            changed, before, reported = self._changed, reported, self._wasted
            await report(self._waiting_calls > 0, reported - before)

    def _notify(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()
