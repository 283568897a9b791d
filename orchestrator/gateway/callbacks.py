"""A way for one invocation to ring the harness from its sandbox, and wait for the answer."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio

ROUTES = "/sla/"  # followed by the command's name
MAX_RING_BYTES = 1 << 20


@dataclass(frozen=True)
class CommandRequest:
    command: str
    arguments: tuple[str, ...] = ()  # the agent's, so untrusted


@dataclass(frozen=True)
class CommandReply:
    text: str
    status: int = 0  # with which the command exits


Answerer = Callable[[CommandRequest], Awaitable[CommandReply]]


class CallbackChannel:
    def __init__(self) -> None:
        self.token = f"sla-{secrets.token_urlsafe(32)}"
        self._ringing = anyio.Event()
        self._answered: anyio.Event | None = None
        self._ring = CommandRequest("")
        self._reply: CommandReply | None = None

    async def ring(self, ring: CommandRequest) -> CommandReply | None:
        """None if the line is busy, or closes first."""
        if self._answered:
            return None
        self._answered = anyio.Event()
        self._ring, self._reply = ring, None
        self._ringing.set()
        await self._answered.wait()
        self._answered = None
        return self._reply

    async def serve(self, answer: Answerer) -> None:
        """Answers in the caller's task, so that its errors and cancellation are the caller's."""
        while True:
            await self._ringing.wait()
            self._ringing = anyio.Event()
            try:
                self._reply = await answer(self._ring)
            finally:
                self.close()

    def close(self) -> None:
        if self._answered:
            self._answered.set()
