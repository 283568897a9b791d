"""The daemon's end of the frames that it exchanges with a supervisor.

With asyncio's streams, since anyio's stop and start watching the socket for each read.
"""

import asyncio
import signal
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import anyio

from sandbox.base import ExitStatus, SandboxError
from sandbox.output import HeadAndTail
from sandbox.supervisor import frames

if TYPE_CHECKING:
    from sandbox.supervisor.confinement import Settings

SECONDS_TO_END = 5.0  # a command or a sandbox, before the supervisor itself is killed
_SECONDS_TO_ANSWER = 60.0  # generous: a busy machine must not look like a dead program
PYTHON_CRASHED = 1


class FrameStream:
    """Bytes both ways with flow control, and the news that something is over."""

    def __init__(
        self, link: "SupervisorConnection", number: int, keep: HeadAndTail | None = None
    ) -> None:
        """What arrives goes to `keep` at once, or else waits for `receive`."""
        self.number = number
        self.finished = False
        self.exit = ExitStatus(-signal.SIGKILL)  # unless the supervisor lives to say otherwise
        self.seconds: float | None = None
        self._link = link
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
                self._link.tell(frames.DATA, self.number, chunk)

    async def end(self) -> None:
        async with self._sending:
            self._link.tell(frames.END, self.number)

    async def receive(self) -> bytes:
        await self._until(lambda: bool(self._arrived) or self._ended)
        if not self._arrived:
            return b""
        data = self._arrived.popleft()
        self._acknowledge(data)
        return data

    async def wait(self) -> None:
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
        elif kind == frames.EXIT:
            returncode, self.seconds = frames.ENDING.unpack_from(payload)
            self.exit = ExitStatus(returncode, payload[frames.ENDING.size :].decode() or None)
        self._changed.set()

    def finish(self) -> None:
        self.finished = True
        self._changed.set()

    def _acknowledge(self, data: bytes) -> None:
        self._unacknowledged += len(data)
        if self._unacknowledged >= frames.CHUNK:  # each frame wakes the supervisor
            self._link.tell(frames.ACK, self.number, frames.COUNT.pack(self._unacknowledged))
            self._unacknowledged = 0

    async def _until(self, condition: Callable[[], bool]) -> None:
        await anyio.lowlevel.checkpoint_if_cancelled()
        while not (self.finished or condition()):
            self._changed.clear()
            await self._changed.wait()


class SupervisorConnection(ABC):
    """A supervisor, wherever it runs. Callbacks: a task group would wrap callers' errors."""

    def __init__(self) -> None:
        self.on_connect: Callable[[FrameStream], None] = self.forget
        self._decoder = frames.Decoder()
        self._channels: dict[int, FrameStream] = {}
        self._next_number = 0
        self._complaints = HeadAndTail(4096)
        self._lost = False

    @abstractmethod
    def kill(self) -> None:
        """End the supervisor by force. `_lose` follows."""

    @property
    @abstractmethod
    def crashed(self) -> bool:
        """Whether it ended by a fault of ours or the machine's."""

    @abstractmethod
    def _write(self, data: bytes) -> None: ...

    @abstractmethod
    def _ending(self) -> str:
        """How it ended, for when it has not said."""

    async def set_up(self, settings: "Settings") -> None:
        await self.ask(frames.SETUP, frames.marshalled(settings))
        if self._lost:
            raise SandboxError(f"the sandbox did not start: {self._complaint()}")

    def open_channel(self, keep: HeadAndTail | None = None) -> FrameStream:
        channel = FrameStream(self, self._next_number, keep)
        self._next_number += 1
        if self._lost:
            channel.finish()
        else:
            self._channels[channel.number] = channel
        return channel

    def forget(self, channel: FrameStream) -> None:
        self._channels.pop(channel.number, None)
        channel.finish()

    def tell(self, kind: int, number: int, payload: bytes = b"") -> None:
        self._write(frames.encode(kind, number, payload))

    async def ask(self, kind: int, payload: bytes = b"") -> None:
        channel = self.open_channel()
        self.tell(kind, channel.number, payload)
        await self.expect(channel, _SECONDS_TO_ANSWER)

    async def expect(self, channel: FrameStream, patience: float = SECONDS_TO_END) -> None:
        """Wait for the supervisor to finish a channel. If it hangs, the sandbox ends."""
        with anyio.move_on_after(patience):
            await channel.wait()
        if not channel.finished:
            self.kill()
            await channel.wait()

    def check(self) -> None:
        """A supervisor that was killed counts as its commands' death; one that crashed is ours."""
        if self._lost and self.crashed:
            raise SandboxError(f"the sandbox's supervisor failed: {self._complaint()}")

    def _complaint(self) -> str:
        return bytes(self._complaints).decode(errors="replace").strip() or self._ending()

    def _hear(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._complaints.add(data)
            return
        for kind, number, payload in self._decoder.feed(data):
            if kind == frames.CONNECT:
                self._channels[number] = FrameStream(self, number)
                self.on_connect(self._channels[number])
            elif channel := self._channels.get(number):
                channel.handle(kind, payload)
                if kind == frames.DONE:
                    self.forget(channel)
                elif kind == frames.EXIT:
                    for stream in range(number, number + 3):
                        self._channels.pop(stream).finish()

    def _lose(self) -> None:
        self._lost = True
        for channel in list(self._channels.values()):
            self.forget(channel)


class Relay:
    def __init__(self, link: SupervisorConnection, port: int | None) -> None:
        self._link = link
        self._tasks: set[asyncio.Task[None]] = set()
        if port is not None:
            link.on_connect = lambda channel: self._accept(channel, port)

    def _accept(self, channel: FrameStream, port: int) -> None:
        task = asyncio.create_task(self._carry(channel, port))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _carry(self, channel: FrameStream, port: int) -> None:
        try:
            replies, requests = await asyncio.open_connection("127.0.0.1", port)
        except OSError:
            await channel.end()
        else:
            requests.transport.set_write_buffer_limits(0)  # so that nothing is unsent at the end
            try:
                async with asyncio.TaskGroup() as directions:
                    directions.create_task(_inward(replies, channel))
                    await _outward(channel, requests)
            finally:
                requests.transport.abort()
        while await channel.receive():
            pass  # the supervisor sees the connection end only by reading to its end
        self._link.forget(channel)


async def _outward(channel: FrameStream, gateway: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await channel.receive():
            gateway.write(data)
            await gateway.drain()
        gateway.write_eof()


async def _inward(gateway: asyncio.StreamReader, channel: FrameStream) -> None:
    with suppress(OSError):
        while data := await gateway.read(frames.CHUNK):
            await channel.send(data)
    await channel.end()
