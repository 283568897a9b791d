"""A wire is an encrypted connection between a node and the run process, which carries frames."""

import ssl
import struct
from contextlib import suppress
from dataclasses import dataclass, field

import anyio
from anyio.abc import ByteStream
from anyio.streams.tls import TLSStream

from evaluators.files.snapshot import MAX_BYTES

SERVER_NAME = "sla-daemon"
GREETING_SECONDS = 30
_LENGTH = struct.Struct("!I")
_LARGEST_FRAME = MAX_BYTES + (16 << 20)
_CHUNK = 1 << 18
_GONE = (anyio.EndOfStream, anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


class Disconnected(Exception):
    """The other side has gone, or has been silent for too long."""


class Malformed(Disconnected):
    """The other side sent what it never should, so the connection was given up."""


class Wire:
    """A connection that carries length-prefixed frames, for one reader and one writer.

    A cancelled `send` or `receive` leaves it unusable.
    """

    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream
        self._buffer = bytearray()

    async def send(self, frame: bytes) -> None:
        data = _LENGTH.pack(len(frame)) + frame
        try:
            for start in range(0, len(data), _CHUNK):
                await self._stream.send(data[start : start + _CHUNK])
        except _GONE:
            raise Disconnected("its connection closed") from None

    async def receive(self, patience: float | None = None, limit: int = _LARGEST_FRAME) -> bytes:
        """Return the next frame.

        `patience` limits the seconds of silence, so a large frame may take longer.
        """
        (length,) = _LENGTH.unpack(await self._take(_LENGTH.size, patience))
        if length > limit:
            raise Malformed(f"it sent a frame of {length:,} bytes")
        return await self._take(length, patience)

    async def aclose(self) -> None:
        with suppress(*_GONE):
            await anyio.aclose_forcefully(self._stream)

    async def _take(self, length: int, patience: float | None) -> bytes:
        while len(self._buffer) < length:
            with anyio.move_on_after(patience) as silence:
                try:
                    self._buffer += await self._stream.receive(_CHUNK)
                except _GONE:
                    raise Disconnected("its connection closed") from None
            if silence.cancelled_caught:
                raise Disconnected(f"it was silent for {patience:g} s")
        taken = bytes(self._buffer[:length])
        del self._buffer[:length]
        return taken


@dataclass(frozen=True)
class Ticket:
    """The run process's address and certificate, and a token that it expects."""

    host: str
    port: int
    certificate: str = field(repr=False)
    patience: float
    token: str = field(repr=False)

    async def dial(self) -> Wire:
        """Connect to the run process and present the token, or raise Disconnected."""
        context = ssl.create_default_context(cadata=self.certificate)
        try:
            with anyio.fail_after(GREETING_SECONDS):
                stream = await anyio.connect_tcp(self.host, self.port)
                try:
                    wire = Wire(
                        await TLSStream.wrap(
                            stream,
                            hostname=SERVER_NAME,
                            ssl_context=context,
                            standard_compatible=False,
                        )
                    )
                    await wire.send(self.token.encode())
                except BaseException:
                    await anyio.aclose_forcefully(stream)
                    raise
        except _GONE as error:
            cause = error.__cause__ or str(error) or "no answer"
            raise Disconnected(
                f"it cannot reach the daemon at {self.host}:{self.port} ({cause}); "
                "check cluster.listen and the firewall"
            ) from None
        return wire


async def splice(wire: Wire, socket: ByteStream) -> None:
    """Carry a plain connection over a wire.

    TLS has no half-close, so an empty frame stands for one.
    """

    async def outward() -> None:
        async for data in socket:
            await wire.send(data)
        await wire.send(b"")

    async def inward() -> None:
        while data := await wire.receive(limit=_CHUNK):
            await socket.send(data)
        await socket.send_eof()

    try:
        async with anyio.create_task_group() as directions:
            directions.start_soon(outward)
            await inward()
    except* (Disconnected, *_GONE):
        pass
