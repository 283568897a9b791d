"""Move bytes between the host and the supervisor's pipes and sockets, without ever blocking."""

from __future__ import annotations

import _socket  # `socket` is slow to import
import os
import select

from . import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_STREAMS = 256  # further connections wait, so one sandbox cannot use up the host's descriptors
_LARGEST_PIPE = 1 << 20


class StreamSource:
    """A descriptor whose data is sent to the host."""

    def __init__(self, fd: int, window: int = frames.WINDOW) -> None:
        self.fd = fd
        self.credit = window
        self.wanted = True
        self.lines_awaited = 0


class StreamSink:
    """A descriptor that is written with what the host sends."""

    def __init__(self, fd: int, before_close: Callable[[int], None] | None = None) -> None:
        self.fd = fd
        self.before_close = before_close
        self.pending = bytearray()
        self.unacknowledged = 0
        self.ended = False


class Streams:
    """The supervisor's sources and sinks by channel, and the frames that it has yet to send."""

    def __init__(self) -> None:
        self.sources: dict[int, StreamSource] = {}
        self.sinks: dict[int, StreamSink] = {}
        self._outgoing = bytearray()
        os.set_blocking(1, False)

    def send_frame(self, kind: int, channel: int, payload: bytes = b"") -> None:
        self._outgoing += frames.encode(kind, channel, payload)

    def handle(self, kind: int, channel: int, payload: bytes) -> None:
        """Take a DATA, END or ACK frame. Its channel may have closed meanwhile."""
        if kind == frames.ACK:
            if channel in self.sources:
                self.sources[channel].credit += frames.COUNT.unpack(payload)[0]
        elif channel in self.sinks:
            self.sinks[channel].pending += payload
            self.sinks[channel].ended = kind == frames.END
            self._write(channel)

    def pump(self, others: list[int], timeout: float | None) -> list[int]:
        """Wait for I/O, do it, and return those of the `others` that can be read."""
        self._flush()
        reading = {each.fd: channel for channel, each in self.sources.items() if each.credit > 0}
        writing = {each.fd: channel for channel, each in self.sinks.items() if each.pending}
        poll = select.poll()
        for fd in (*others, *reading):
            poll.register(fd, select.POLLIN)
        for fd in (*writing, 1) if self._outgoing else writing:
            poll.register(fd, select.POLLOUT)
        ready = [fd for fd, _ in poll.poll(None if timeout is None else timeout * 1000)]
        for fd in ready:
            if fd in reading:
                self._read(reading[fd], frames.CHUNK)
            elif fd in writing:
                self._write(writing[fd])
        return [fd for fd in ready if fd in others]

    def finish(self, channel: int) -> None:
        """Send what a pipe holds now, and discard what a background process writes to it later."""
        if channel in self.sources:
            self._read(channel, _LARGEST_PIPE)
        if channel in self.sources:
            self.sources[channel].wanted = False
            self.sources[channel].credit = frames.WINDOW

    def close_sink(self, channel: int) -> None:
        sink = self.sinks.pop(channel, None)
        if sink is not None:
            if sink.before_close:
                sink.before_close(sink.fd)
            os.close(sink.fd)

    def _flush(self) -> None:
        try:
            while self._outgoing:
                del self._outgoing[: os.write(1, self._outgoing)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._outgoing.clear()  # the host has gone, as the end of the input will show

    def _read(self, channel: int, size: int) -> None:
        source = self.sources[channel]
        try:
            data = os.read(source.fd, size)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            os.close(self.sources.pop(channel).fd)
            self.send_frame(frames.END, channel)
        elif source.wanted:
            source.credit -= len(data)
            if source.lines_awaited > 0:
                source.lines_awaited -= data.count(b"\n")
            self.send_frame(frames.DATA, channel, data)

    def _write(self, channel: int) -> None:
        sink = self.sinks[channel]
        if sink.pending:
            try:
                taken = os.write(sink.fd, sink.pending)
            except BlockingIOError:
                return
            except OSError:
                taken = len(sink.pending)  # nobody is reading: drop it
            del sink.pending[:taken]
            sink.unacknowledged += taken
            if sink.unacknowledged >= frames.CHUNK:  # each frame wakes the host
                self.send_frame(frames.ACK, channel, frames.COUNT.pack(sink.unacknowledged))
                sink.unacknowledged = 0
        if sink.ended and not sink.pending:
            self.close_sink(channel)


class GatewayListener:
    """Listens on the gateway's port inside the sandbox, and gives each connection a channel."""

    def __init__(self, port: int, streams: Streams) -> None:
        self._streams = streams
        self._next_channel = frames.FIRST_CONNECTION
        self._socket = _socket.socket()
        self._socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)  # inherited
        self._socket.bind(("127.0.0.1", port))
        self._socket.listen(128)
        self._socket.setblocking(False)
        self.fd = self._socket.fileno()

    def can_accept(self) -> bool:
        return len(self._streams.sources) + len(self._streams.sinks) < _MAX_STREAMS

    def accept(self) -> None:
        try:
            fd, _ = self._socket._accept()  # type: ignore[attr-defined]
        except (BlockingIOError, ConnectionError):
            return
        os.set_blocking(fd, False)
        channel = self._next_channel
        self._next_channel += 1
        self._streams.sources[channel] = StreamSource(os.dup(fd))
        self._streams.sinks[channel] = StreamSink(fd, before_close=_shut_down)
        self._streams.send_frame(frames.CONNECT, channel)


def _shut_down(fd: int) -> None:
    """Shut down the writing half of a socket.

    Closing the sink says nothing to the other end while the source holds the same socket.
    """
    connection = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM, 0, fd)
    try:
        connection.shutdown(_socket.SHUT_WR)
    except OSError:
        pass  # the other end has gone already
    finally:
        connection.detach()
