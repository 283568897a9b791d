"""`Control`, through which a live run is stopped."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import anyio

# This lets an agent save the answer that it has just paid for.
_GRACE_SECONDS = 2.0
FIRST_BACK_OFF_SECONDS = 0.5
REVISING = "revising"  # a pause from which the run goes on by itself; any other stop outranks it
_BY_A_PERSON = ("user", "signal")


@dataclass(frozen=True)
class Stop:
    """Why a run is pausing or ending."""

    status: Literal["paused", "finished"]
    reason: str
    detail: str


class Control:
    """Stops a run in one of three ways.

    `drain` lets running trials finish, `halt` cuts their agents short but scores what they saved,
    and `interrupt` cancels everything.
    """

    def __init__(self) -> None:
        self.stop: Stop | None = None
        self.halted = False
        self.cancel_scope = anyio.CancelScope()
        self.changed = (
            anyio.Event()
        )  # set, and replaced, when a trial has counted or settings change
        self.hurry = anyio.Event()  # set if the run should end without verifying its result
        self._stopping = anyio.Event()
        self._reasons: set[str] = set()  # also of the stops that an earlier one outranks
        self._agents: set[anyio.CancelScope] = set()

    def drain(self, stop: Stop) -> None:
        """Start nothing new, and let running trials finish. An end outranks a pause."""
        self._reasons.add(stop.reason)
        earlier = self.stop
        if stop.reason in _BY_A_PERSON and (stop.status == "paused" or earlier):
            self.hurry.set()
        if (
            earlier is None
            or earlier.reason == REVISING
            or (earlier.status, stop.status) == ("paused", "finished")
        ):
            self.stop = stop
        self._stopping.set()
        self.notify()

    def is_stopping(self, despite: Collection[str]) -> bool:
        """Return whether the run has been told to stop for any other reason than these."""
        return bool(self.stop and {self.stop.reason, *self._reasons}.difference(despite))

    def notify(self) -> None:
        """Wake the tasks that wait on `changed`."""
        self.changed.set()
        self.changed = anyio.Event()

    def reconsider(self, rules: Collection[str]) -> None:
        """Turn an end by one of these rules into a restart, after scores or limits changed."""
        if self.stop and self.stop.reason in rules:
            self.stop = Stop("paused", REVISING, "it was revised as it was ending")
            self.hurry.set()

    def halt(self, stop: Stop) -> None:
        """Drain, and cut the agents short. What they have saved is still scored."""
        self.drain(stop)
        self.halted = True
        for scope in self._agents:
            scope.deadline = min(scope.deadline, anyio.current_time() + _GRACE_SECONDS)

    def interrupt(self, stop: Stop) -> None:
        """Cancel everything. That is never an end, since snapshots may be left unscored."""
        self.stop = stop
        self._stopping.set()
        self.cancel_scope.cancel()

    @contextmanager
    def agent_scope(self) -> Iterator[anyio.CancelScope]:
        """Yield a cancel scope for an agent to enter, which `halt` cancels."""
        scope = anyio.move_on_after(0) if self.halted else anyio.CancelScope()
        self._agents.add(scope)
        try:
            yield scope
        finally:
            self._agents.remove(scope)

    async def back_off(self, faults: int) -> None:
        """Wait longer for each fault in a row, unless the run is stopping."""
        with anyio.move_on_after(FIRST_BACK_OFF_SECONDS * 2 ** (faults - 1)):
            await self._stopping.wait()
