"""This module passes commands from an agent's sandbox to the run process, and the replies back."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio

ROUTES = "/sla/"  # followed by the command's name
MAX_COMMAND_BYTES = 1 << 20


@dataclass(frozen=True)
class CommandRequest:
    """A command that an agent ran in its sandbox."""

    command: str
    arguments: tuple[str, ...] = ()  # the agent's, so untrusted


@dataclass(frozen=True)
class CommandReply:
    """What the command prints in the sandbox, and how it exits."""

    text: str
    status: int = 0  # the command's exit status


CommandHandler = Callable[[CommandRequest], Awaitable[CommandReply]]


class CallbackChannel:
    """Carries one invocation's commands, one at a time, from the HTTP server to a handler."""

    def __init__(self) -> None:
        self.token = f"sla-{secrets.token_urlsafe(32)}"
        self._requested = anyio.Event()
        self._replied: anyio.Event | None = None
        self._request = CommandRequest("")
        self._reply: CommandReply | None = None

    async def call(self, request: CommandRequest) -> CommandReply | None:
        """Pass a command to the handler, and wait for its reply.

        The result is None if an earlier command is still being handled, or the channel closes
        first.
        """
        if self._replied:
            return None
        self._replied = anyio.Event()
        self._request, self._reply = request, None
        self._requested.set()
        await self._replied.wait()
        self._replied = None
        return self._reply

    async def serve(self, handler: CommandHandler) -> None:
        """Handle commands until cancelled.

        The handler runs in the caller's task, so its errors and its cancellation are the caller's.
        """
        while True:
            await self._requested.wait()
            self._requested = anyio.Event()
            try:
                self._reply = await handler(self._request)
            finally:
                self.close()

    def close(self) -> None:
        """Wake the `call` that is waiting, if there is one."""
        if self._replied:
            self._replied.set()
