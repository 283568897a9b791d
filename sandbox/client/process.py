"""Implement `Process` on top of a connection to a supervisor."""

import time

import anyio

from sandbox.base import ExitStatus, RunResult
from sandbox.client.connection import SupervisorConnection
from sandbox.output import HeadAndTail
from sandbox.supervisor import frames


class SupervisedProcess:
    """A `Process` that a supervisor runs, with a channel for each of its standard streams."""

    def __init__(
        self,
        connection: SupervisorConnection,
        command: tuple[list[bytes], dict[bytes, bytes]],
        stdout: HeadAndTail | None,
        stderr: HeadAndTail,
    ) -> None:
        """Prepare a `command`, which is its arguments and variables, without launching it."""
        self._connection = connection
        self._command = command
        self._stdout = stdout
        self._stderr = stderr
        self._started = time.monotonic()
        self._input = connection.open_channel()
        self._output = connection.open_channel(stdout)
        connection.open_channel(stderr)

    def launch(self) -> None:
        payload = frames.marshalled(self._command)
        self._connection.send_frame(frames.START, self._input.number, payload)

    async def launch_timed(self, stdin: bytes, event: tuple[int, int] | None) -> None:
        """Launch it with all of its input, in a sandbox that is thawed until it exits."""
        await self._input.send_timed(stdin, command=self._command, event=event)

    async def send_timed(self, data: bytes, lines: int) -> None:
        """Write to its input, in a sandbox that is thawed until it has written that many lines."""
        await self._input.send_timed(data, lines=lines)

    @property
    def stderr(self) -> bytes:
        return bytes(self._stderr)

    @property
    def seconds(self) -> float:
        return self._input.seconds or time.monotonic() - self._started

    async def send(self, data: bytes) -> None:
        await self._input.send(data)

    async def close_input(self) -> None:
        await self._input.end()

    async def receive(self) -> bytes:
        data = await self._output.receive()
        if not data:
            await self.wait()
        return data

    async def wait(self) -> ExitStatus:
        await self._input.wait()
        self._connection.raise_if_crashed()
        return self._input.exit

    async def result(self) -> RunResult:
        """Wait for a command whose output is kept, and return how it ended."""
        assert self._stdout is not None
        status = await self.wait()
        return RunResult(
            status.returncode,
            bytes(self._stdout),
            bytes(self._stderr),
            self.seconds,
            limit=status.limit,
            truncated=self._stdout.truncated or self._stderr.truncated,
        )

    async def kill(self) -> None:
        """Kill the command, if it is still running, with every process that it started."""
        if not self._input.finished:
            self._connection.send_frame(frames.KILL, self._input.number)
            with anyio.CancelScope(shield=True):
                await self._connection.wait_for(self._input)
