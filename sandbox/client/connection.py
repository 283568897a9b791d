"""Exchange frames with a supervisor, and relay its sandbox's connections to the gateway.

This uses asyncio's streams, since anyio's stop and start watching the socket for each read.
"""

import asyncio
import signal
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import anyio

from sandbox import descriptors
from sandbox.base import ExitStatus, SandboxError
from sandbox.output import HeadAndTail
from sandbox.supervisor import frames

if TYPE_CHECKING:
    from sandbox.supervisor.confinement import SupervisorSettings

EXIT_TIMEOUT = 5.0  # seconds for a command or a sandbox to end, before its supervisor is killed
_REPLY_TIMEOUT = 60.0  # seconds; generous, as a busy machine must not look like a dead program
PYTHON_CRASHED = 1  # the return code after an uncaught exception


class FrameStream:
    """One channel of a connection: bytes both ways with flow control, and an exit status."""

    def __init__(
        self, connection: "SupervisorConnection", number: int, keep: HeadAndTail | None = None
    ) -> None:
        """Make channel `number`. Its data goes to `keep` at once, or else waits for `receive`."""
        self.number = number
        self.finished = False
        self.exit = ExitStatus(-signal.SIGKILL)  # unless the supervisor reports otherwise
        self.seconds: float | None = None
        self.reply = b""  # to a request
        self._connection = connection
        self._keep = keep
        self._arrived: deque[bytes] = deque()
        self._ended = False
        self._credit = frames.WINDOW
        self._unacknowledged = 0
        self._changed = asyncio.Event()
        self._sending = anyio.Lock(fast_acquire=True)

    async def send(self, data: bytes) -> None:
        async with self._sending:
            for start in range(0, len(data), frames.CHUNK):
                await self._until(lambda: self._credit > 0)
                if self.finished:
                    return
                chunk = data[start : start + frames.CHUNK]
                self._credit -= len(chunk)
                self._connection.send_frame(frames.DATA, self.number, chunk)

    async def send_timed(self, data: bytes, **request: object) -> None:
        """Send a TIME frame with as much of the data as the supervisor may hold, then the rest."""
        head, rest = data[: frames.TIMED_WINDOW], data[frames.TIMED_WINDOW :]
        ends = "command" in request
        self._credit -= len(head)
        payload = frames.marshalled({**request, "data": head, "ends": ends and not rest})
        self._connection.send_frame(frames.TIME, self.number, payload)
        if rest:
            await self.send(rest)
            if ends:
                await self.end()

    async def end(self) -> None:
        async with self._sending:
            self._connection.send_frame(frames.END, self.number)

    async def receive(self) -> bytes:
        await self._until(lambda: bool(self._arrived) or self._ended)
        if not self._arrived:
            return b""
        data = self._arrived.popleft()
        self._acknowledge(data)
        return data

    async def wait(self) -> None:
        """Wait until the channel is finished."""
        await self._until(lambda: False)

    def handle(self, kind: int, payload: bytes) -> None:
        if kind == frames.DATA and self._keep is not None:
            self._keep.add(payload)
            self._acknowledge(payload)
        elif kind == frames.DATA:
            self._arrived.append(payload)
        elif kind == frames.ACK:
            self._credit += frames.COUNT.unpack(payload)[0]
        elif kind == frames.END:
            self._ended = True
        elif kind == frames.DONE:
            self.reply = payload
        elif kind == frames.EXIT:
            returncode, self.seconds = frames.EXIT_STATUS.unpack_from(payload)
            self.exit = ExitStatus(returncode, payload[frames.EXIT_STATUS.size :].decode() or None)
        self._changed.set()

    def finish(self) -> None:
        self.finished = True
        self._changed.set()

    def _acknowledge(self, data: bytes) -> None:
        self._unacknowledged += len(data)
        if self._unacknowledged >= frames.CHUNK:  # each frame wakes the supervisor
            self._connection.send_frame(
                frames.ACK, self.number, frames.COUNT.pack(self._unacknowledged)
            )
            self._unacknowledged = 0

    async def _until(self, condition: Callable[[], bool]) -> None:
        """Wait until `condition` holds or the channel is finished."""
        await anyio.lowlevel.checkpoint_if_cancelled()
        while not (self.finished or condition()):
            self._changed.clear()
            await self._changed.wait()


class SupervisorConnection(ABC):
    """A connection to a supervisor, wherever that runs.

    A subclass passes what it receives to `_on_data`, and calls `_mark_lost` when the supervisor has
    gone. It uses callbacks, because a task group would wrap its callers' errors.
    """

    def __init__(self) -> None:
        self.on_connect: Callable[[FrameStream], None] = self.forget
        self.in_memory = 0  # the bytes in the sandbox's own /tmp and /dev/shm
        self.host_fault: str | None = None  # why the host failed the sandbox's commands
        self._decoder = frames.Decoder()
        self._channels: dict[int, FrameStream] = {}
        self._next_number = 0
        self._stderr = HeadAndTail(4096)
        self._lost = False

    @abstractmethod
    def kill(self) -> None:
        """End the supervisor by force. A call of `_mark_lost` follows."""

    @property
    @abstractmethod
    def crashed(self) -> bool:
        """Whether the supervisor ended by a fault of the harness or of the machine."""

    @abstractmethod
    def _write(self, data: bytes) -> None: ...

    @abstractmethod
    def _describe_exit(self) -> str:
        """Say how the supervisor ended, for when it has printed no error."""

    async def set_up(self, settings: "SupervisorSettings") -> None:
        """Send the settings, and wait until the sandbox is ready."""
        await self.request(frames.SETUP, frames.marshalled(settings))
        if self._lost:
            raise SandboxError(f"the sandbox did not start: {self._failure_reason()}")

    def open_channel(self, keep: HeadAndTail | None = None) -> FrameStream:
        channel = FrameStream(self, self._next_number, keep)
        self._next_number += 1
        if self._lost:
            channel.finish()
        else:
            self._channels[channel.number] = channel
        return channel

    def forget(self, channel: FrameStream) -> None:
        """Finish a channel, and ignore its further frames."""
        self._channels.pop(channel.number, None)
        channel.finish()

    def send_frame(self, kind: int, number: int, payload: bytes = b"") -> None:
        self._write(frames.encode(kind, number, payload))

    async def request(self, kind: int, payload: bytes = b"") -> bytes:
        """Send a frame on a new channel, wait until it has taken effect, and return the reply."""
        channel = self.open_channel()
        self.send_frame(kind, channel.number, payload)
        await self.wait_for(channel, _REPLY_TIMEOUT)
        return channel.reply

    async def wait_for(self, channel: FrameStream, timeout: float = EXIT_TIMEOUT) -> None:
        """Wait for the supervisor to finish a channel. If it hangs, the sandbox ends."""
        with anyio.move_on_after(timeout):
            await channel.wait()
        if not channel.finished:
            self.kill()
            await channel.wait()

    def raise_if_crashed(self) -> None:
        """Raise SandboxError if the supervisor crashed, or the host failed its commands.

        A supervisor that was killed counts as the death of its commands instead.
        """
        if self.host_fault:
            raise SandboxError(self.host_fault)
        if self._lost and self.crashed:
            raise SandboxError(f"the sandbox's supervisor failed: {self._failure_reason()}")

    def _failure_reason(self) -> str:
        return bytes(self._stderr).decode(errors="replace").strip() or self._describe_exit()

    def _on_data(self, fd: int, data: bytes) -> None:
        """Handle bytes from the supervisor's standard output (`fd` 1) or error (`fd` 2)."""
        if fd == 2:
            self._stderr.add(data)
            return
        for kind, number, payload in self._decoder.feed(data):
            if kind == frames.CONNECT:
                self._channels[number] = FrameStream(self, number)
                self.on_connect(self._channels[number])
            elif kind == frames.STORED:
                self.in_memory = frames.SIZE.unpack(payload)[0]
            elif channel := self._channels.get(number):
                channel.handle(kind, payload)
                if kind == frames.DONE:
                    self.forget(channel)
                elif kind == frames.EXIT:
                    for stream in range(number, number + 3):
                        self._channels.pop(stream).finish()

    def _mark_lost(self) -> None:
        """Record that the supervisor has gone, and finish every channel."""
        self._lost = True
        for channel in list(self._channels.values()):
            self.forget(channel)


class GatewayRelay:
    """Forwards the connections that a sandbox makes to the gateway's port on the host."""

    def __init__(self, connection: SupervisorConnection, port: int | None) -> None:
        self._connection = connection
        self._tasks: set[asyncio.Task[None]] = set()
        if port is not None:
            connection.on_connect = lambda channel: self._accept(channel, port)

    def _accept(self, channel: FrameStream, port: int) -> None:
        task = asyncio.create_task(self._forward(channel, port))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _forward(self, channel: FrameStream, port: int) -> None:
        try:
            replies, requests = await asyncio.open_connection("127.0.0.1", port)
        except OSError as error:
            if descriptors.ran_out(error):
                self._connection.host_fault = descriptors.explanation()
            await channel.end()
        else:
            requests.transport.set_write_buffer_limits(0)  # so that nothing is unsent at the end
            try:
                async with asyncio.TaskGroup() as directions:
                    directions.create_task(_copy_from_gateway(replies, channel))
                    await _copy_to_gateway(channel, requests)
            finally:
                requests.transport.abort()
        while await channel.receive():
            pass  # the supervisor sees the connection end only by reading to its end
        self._connection.forget(channel)


async def _copy_to_gateway(channel: FrameStream, gateway: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await channel.receive():
            gateway.write(data)
            await gateway.drain()
        gateway.write_eof()


async def _copy_from_gateway(gateway: asyncio.StreamReader, channel: FrameStream) -> None:
    with suppress(OSError):
        while data := await gateway.read(frames.CHUNK):
            await channel.send(data)
    await channel.end()
