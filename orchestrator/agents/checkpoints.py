"""Takes checkpoints of a working agent's files, toolbox and transcript, for the engine."""

from collections.abc import Callable

import anyio

from evaluators.files.tree import Tree
from orchestrator.agents.base import CommandContext, is_readable
from orchestrator.agents.toolbox import ToolboxFolder

# Extra checkpoints are taken only while all checkpoints together cost less than this.
_FREE_SECONDS = 0.5
_SHARE_OF_TIME = 0.01
_SECONDS_PER_FILE = 50e-6  # to predict the first checkpoint's cost
_TRANSCRIPT_SECONDS = 2.0  # at least this long passes between two copies of a transcript alone


class Checkpointer:
    """Takes a checkpoint every `interval` seconds, and more after the agent's actions if cheap.

    The sandbox is not frozen meanwhile, since that would spoil the agent's own timings. So a
    checkpoint may catch an edit half done, as a crash would.
    """

    def __init__(
        self,
        context: CommandContext,
        transcript: Callable[[], str],
        interval: float,
        toolbox: ToolboxFolder | None = None,
    ) -> None:
        self._toolbox, self._sent_tools = toolbox, context.request.toolbox or Tree()
        self._context = context
        self._transcript = transcript
        self._interval = interval
        self._lock = anyio.Lock(fast_acquire=True)
        self._requested = anyio.Event()
        self._began = self._last_full = self._last_marked = anyio.current_time()
        self._is_marked = True  # whether the files sent last were marked as periodic
        self._cost, self._next_cost = 0.0, _SECONDS_PER_FILE * len(context.request.tree)
        self._sent_tree, self._sent_transcript = context.request.initial_files, ""

    async def run(self) -> None:
        """Take checkpoints until cancelled."""
        while True:
            with anyio.CancelScope(deadline=self._last_full + self._interval) as waiting:
                await self._requested.wait()
            self._requested = anyio.Event()
            if not waiting.cancel_called:
                await self.take_if_cheap()
            elif anyio.current_time() >= self._last_full + self._interval:
                with anyio.move_on_after(self._interval):  # an exclusive evaluation wants quiet
                    await self._context.box.until_thawed()
                await self._take(always_with_transcript=True)

    async def follow_transcript(self) -> None:
        """Store the transcript as it grows, for those who watch it, until cancelled."""
        cost = 0.0
        while True:
            await anyio.sleep(max(_TRANSCRIPT_SECONDS, cost / _SHARE_OF_TIME))
            async with self._lock:
                began, transcript = anyio.current_time(), self._transcript()
                if transcript != self._sent_transcript and not self._context.box.is_frozen:
                    await self._context.engine.checkpoint(None, transcript, False)
                    self._sent_transcript = transcript
                cost = min(anyio.current_time() - began, self._interval * _SHARE_OF_TIME)

    def request(self) -> None:
        """Ask for `take_if_cheap`, without waiting for it."""
        self._requested.set()

    async def take_if_cheap(self) -> None:
        """Take a checkpoint if the files have changed, unless checkpoints have cost too much."""
        allowed = _FREE_SECONDS + _SHARE_OF_TIME * (anyio.current_time() - self._began)
        if self._cost + self._next_cost < allowed and not self._context.box.is_frozen:
            await self._take(always_with_transcript=False)

    async def _take(self, *, always_with_transcript: bool) -> None:
        async with self._lock:
            began = anyio.current_time()
            await self._send_toolbox()
            files = await anyio.to_thread.run_sync(self._context.snapshot)
            tree = files.tree if is_readable(files, self._context.request.tree) else self._sent_tree
            has_changed = bool(tree.changes_from(self._sent_tree))
            if has_changed or always_with_transcript:
                transcript, self._last_full = self._transcript(), began
                self._is_marked &= not has_changed
                is_due = always_with_transcript or began >= self._last_marked + self._interval
                mark = is_due and not self._is_marked
                if has_changed or mark or transcript != self._sent_transcript:
                    changed = tree if has_changed else None
                    await self._context.engine.checkpoint(changed, transcript, mark)
                    self._sent_tree, self._sent_transcript = tree, transcript
                if mark:
                    self._is_marked, self._last_marked = True, began
            self._next_cost = anyio.current_time() - began
            self._cost += self._next_cost

    async def _send_toolbox(self) -> None:
        if self._toolbox and (tools := await self._toolbox.read()).changes_from(self._sent_tools):
            await self._context.engine.save_toolbox(tools)
            self._sent_tools = tools
