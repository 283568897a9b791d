"""An `exclusive` evaluation has the machine to itself: agents are paused while it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from sandbox.base import Sandbox
from sandbox.pause import PausableClock, PausableSandbox


class ExclusiveAccess:
    """A register of the agents' open sandboxes, so that an evaluation can pause them all."""

    def __init__(self) -> None:
        self._agents: set[PausableSandbox] = set()
        self._suspended: list[PausableSandbox] | None = None  # during an exclusive evaluation
        self._one_at_a_time = anyio.Lock()

    @asynccontextmanager
    async def register(
        self, sandbox: Sandbox, clock: PausableClock
    ) -> AsyncIterator[PausableSandbox]:
        """Include a sandbox for the block, and freeze it at once if agents are paused."""
        agent = PausableSandbox(sandbox, clock)
        self._agents.add(agent)
        try:
            if self._suspended is not None:
                self._suspended.append(agent)
                await agent.freeze()
            yield agent
        finally:
            self._agents.remove(agent)
            await agent.retire()

    @asynccontextmanager
    async def pause_agents(self) -> AsyncIterator[None]:
        """Freeze every registered sandbox for the block, for one evaluation at a time."""
        async with self._one_at_a_time:
            suspended = self._suspended = list(self._agents)
            try:
                for agent in list(suspended):
                    await agent.freeze()  # shielded, so all are reached
                yield
            finally:
                self._suspended = None
                for agent in suspended:
                    await agent.thaw()
