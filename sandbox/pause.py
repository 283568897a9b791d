"""Pause a sandbox, and stop its time limits while it is paused."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress

import anyio

from sandbox.base import Process, RunResult, Sandbox, SandboxError, Stopwatch
from sandbox.stops import Gap, watch_for_stops


class PausableClock:
    """A clock for time-outs that can be stopped and started again.

    If it is stopped for several reasons, it runs once it has been started for each. It also leaves
    out the time for which this process was stopped.
    """

    def __init__(self) -> None:
        self._stopped_at: float | None = None
        self._reasons: set[str] = set()
        self._paused_seconds = 0.0
        self._ends: dict[anyio.CancelScope, float] = {}  # in this clock's own time

    @contextmanager
    def move_on_after(self, seconds: float | None) -> Iterator[anyio.CancelScope]:
        """Cancel the block once the clock has run for `seconds`."""
        now = anyio.current_time() if self._stopped_at is None else self._stopped_at

        def extend(gap: Gap) -> None:
            if self._stopped_at is None:
                self._ends[scope] += gap.stopped
                self._set_deadlines()

        with anyio.CancelScope() as scope:
            self._ends[scope] = (
                math.inf if seconds is None else now - self._paused_seconds + seconds
            )
            self._set_deadlines()
            try:
                with nullcontext() if seconds is None else watch_for_stops(extend):
                    yield scope
            finally:
                del self._ends[scope]

    def stop(self, reason: str = "") -> None:
        self._reasons.add(reason)
        if self._stopped_at is None:
            self._stopped_at = anyio.current_time()
            self._set_deadlines()

    def start(self, reason: str = "") -> None:
        self._reasons.discard(reason)
        if self._stopped_at is not None and not self._reasons:
            self._paused_seconds += anyio.current_time() - self._stopped_at
            self._stopped_at = None
            self._set_deadlines()

    def set_back(self, seconds: float) -> None:
        """Give every time-out that many more seconds."""
        self._paused_seconds += seconds
        self._set_deadlines()

    def _set_deadlines(self) -> None:
        for scope, end in self._ends.items():
            scope.deadline = end + self._paused_seconds if self._stopped_at is None else math.inf


class PausableSandbox:
    """A `Sandbox` that several callers can freeze at once.

    It stays frozen, with `clock` stopped, until each `freeze` has had its `thaw`. New commands wait
    meanwhile.
    """

    def __init__(self, sandbox: Sandbox, clock: PausableClock) -> None:
        self.home = sandbox.home
        self.storage = sandbox.storage
        self.gateway_url = sandbox.gateway_url
        self._sandbox = sandbox
        self._clock = clock
        self._freezes = 0
        self._lock = anyio.Lock()
        self._thawed: anyio.Event | None = None  # while it is frozen
        self._retired = False

    async def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> RunResult:
        await self.until_thawed()
        return await self._sandbox.run(argv, stdin=stdin, env=env, timeout=timeout)

    async def start(self, argv: Sequence[str], *, env: Mapping[str, str] | None = None) -> Process:
        await self.until_thawed()
        return await self._sandbox.start(argv, env=env)

    async def freeze(self) -> None:
        self._freezes += 1
        await self._apply_state()

    async def thaw(self) -> None:
        self._freezes -= 1
        await self._apply_state()

    def stopwatch(self) -> Stopwatch:
        return self._sandbox.stopwatch()

    async def retire(self) -> None:
        """Stop passing on freezes and thaws. Call this before the sandbox closes."""
        self._retired = True
        await self._apply_state()

    @property
    def is_frozen(self) -> bool:
        return self._thawed is not None

    async def until_thawed(self) -> None:
        while self._thawed:
            await self._thawed.wait()

    async def _apply_state(self) -> None:
        """Freeze or thaw the sandbox, to match the number of outstanding freezes."""
        # A lost sandbox runs nothing, and its own commands report the loss.
        with anyio.CancelScope(shield=True), suppress(SandboxError):
            async with self._lock:
                if self._retired:
                    return
                if self._freezes and not self._thawed:
                    self._thawed = anyio.Event()
                    self._clock.stop()
                    await self._sandbox.freeze()
                elif self._thawed and not self._freezes:
                    try:
                        await self._sandbox.thaw()
                    finally:
                        self._clock.start()
                        self._thawed.set()
                        self._thawed = None
