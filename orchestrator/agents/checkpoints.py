"""Takes checkpoints of a working agent's files and transcript, and sends them to the engine."""

from collections.abc import Callable

import anyio

from orchestrator.agents.base import CommandContext, is_readable

# Extra checkpoints are taken only while all checkpoints together have cost less than this.
_FREE_SECONDS = 0.5
_SHARE_OF_TIME = 0.01


class Checkpointer:
    """Takes a checkpoint every `interval` seconds, and more after the agent's actions if cheap.

    The sandbox is not frozen meanwhile, since that would spoil the agent's own timings. So a
    checkpoint may catch an edit half done, as a crash would.
    """

    def __init__(
        self, context: CommandContext, transcript: Callable[[], str], interval: float
    ) -> None:
        self._context = context
        self._transcript = transcript
        self._interval = interval
        self._lock = anyio.Lock(fast_acquire=True)
        self._requested = anyio.Event()
        self._began = self._last_full = anyio.current_time()
        self._cost = 0.0
        self._sent_tree, self._sent_transcript = context.request.initial_files, ""

    async def run(self) -> None:
        """Take checkpoints until cancelled."""
        while True:
            with anyio.CancelScope(deadline=self._last_full + self._interval) as waiting:
                await self._requested.wait()
            self._requested = anyio.Event()
            if waiting.cancel_called:
                with anyio.move_on_after(self._interval):  # an exclusive evaluation wants quiet
                    await self._context.box.until_thawed()
                await self._take(always_with_transcript=True)
            else:
                await self.take_if_cheap()

    def request(self) -> None:
        """Ask for `take_if_cheap`, without waiting for it."""
        self._requested.set()

    async def take_if_cheap(self) -> None:
        """Take a checkpoint if the files have changed, unless checkpoints have cost too much."""
        allowed = _FREE_SECONDS + _SHARE_OF_TIME * (anyio.current_time() - self._began)
        if self._cost < allowed and not self._context.box.is_frozen:
            await self._take(always_with_transcript=False)

    async def _take(self, *, always_with_transcript: bool) -> None:
        async with self._lock:
            began = anyio.current_time()
            if always_with_transcript:
                self._last_full = began
            files = await anyio.to_thread.run_sync(self._context.snapshot)
            tree = files.tree if is_readable(files, self._context.request.tree) else self._sent_tree
            has_changed = bool(tree.changes_from(self._sent_tree))
            if has_changed or always_with_transcript:
                transcript = self._transcript()
                if has_changed or transcript != self._sent_transcript:
                    await self._context.engine.checkpoint(tree if has_changed else None, transcript)
                    self._sent_tree, self._sent_transcript = tree, transcript
            self._cost += anyio.current_time() - began
