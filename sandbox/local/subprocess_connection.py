"""Start a supervisor as the host's own child, where no launcher can fork one."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import anyio

from sandbox.base import SandboxError
from sandbox.client.connection import EXIT_TIMEOUT, PYTHON_CRASHED, SupervisorConnection


class SubprocessConnection(SupervisorConnection, asyncio.SubprocessProtocol):
    """A connection to a supervisor that is a child process, over its pipes."""

    def __init__(self, argv: Sequence[str]) -> None:
        super().__init__()
        self._argv = argv
        self._transport: asyncio.SubprocessTransport | None = None
        self._exited = asyncio.Event()

    async def launch(self) -> None:
        argv = self._argv
        try:
            with anyio.CancelScope(shield=True):
                # A session of its own keeps the terminal, and its Ctrl-C, away.
                await asyncio.get_running_loop().subprocess_exec(
                    lambda: self, *argv, env={"LC_ALL": "C"}, cwd="/", start_new_session=True
                )
        except OSError as error:
            raise SandboxError(f"cannot start {argv[0]}: {error}") from error

    async def close(self) -> None:
        if self._transport is None:
            return
        self._input.close()
        with anyio.move_on_after(EXIT_TIMEOUT):
            await self._exited.wait()
        self.kill()
        await self._exited.wait()
        self._transport.close()
        self._mark_lost()

    def kill(self) -> None:
        if self._transport and not self._exited.is_set():
            with suppress(ProcessLookupError):
                self._transport.kill()

    @property
    def returncode(self) -> int | None:
        return self._transport.get_returncode() if self._transport else None

    @property
    def crashed(self) -> bool:
        return self.returncode == PYTHON_CRASHED

    @property
    def _input(self) -> asyncio.WriteTransport:
        assert self._transport
        return cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))

    def _write(self, data: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(data)

    def _describe_exit(self) -> str:
        return f"exit status {self.returncode}"

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        self._on_data(fd, data)

    def process_exited(self) -> None:
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._mark_lost()
