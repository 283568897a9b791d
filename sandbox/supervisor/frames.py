"""Define the frames that the host and a supervisor exchange over its standard streams.

A frame is a kind, a channel and a payload. A command owns three channels in a row (input, output,
errors) and is named by the first; a gateway connection owns one. A sender keeps at most `WINDOW`
bytes unacknowledged on a channel, so a slow reader holds up its own channel and no other.
"""

from __future__ import annotations

import marshal
import struct

SETUP = 1  # to the supervisor, marshalled: its settings
START = 2  # to the supervisor, marshalled: argv and environment
KILL = 3
FREEZE = 4
THAW = 5
DONE = 6  # from the supervisor: the request on this channel has taken effect
EXIT = 7  # from the supervisor: EXIT_STATUS, then the name of the limit that ended the command
CONNECT = 8  # from the supervisor: a program connected to the gateway's port
DATA = 9
ACK = 10  # COUNT bytes of DATA were consumed
END = 11  # no more DATA
STORED = 12  # from the supervisor: its folders in memory now hold SIZE bytes
ACCOUNT = 13  # to the supervisor: keep an account from now on, and put USAGE in each FREEZE's DONE
TIME = 14  # to the supervisor, marshalled: the arguments of `Supervisor._time`
CAN_COUNT = 15  # to the supervisor, marshalled: an event. Its DONE is empty if that is not counted

HEADER = struct.Struct("!BII")
COUNT = struct.Struct("!I")
SIZE = struct.Struct("!Q")
EXIT_STATUS = struct.Struct("!id")  # return code, seconds
USAGE = struct.Struct("!ddq")  # seconds, processor seconds, and a count or NOT_COUNTED
NOT_COUNTED = -1

CHUNK = 1 << 16
WINDOW = 1 << 19
TIMED_WINDOW = 1 << 24  # with an account: a timed command should not have to wait for the host
FIRST_CONNECTION = 1 << 31  # the supervisor numbers channels from here, the host from 0


def encode(kind: int, channel: int, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, channel, len(payload)) + payload


def marshalled(value: object) -> bytes:
    """Serialise plain data, in the version of the format that every supported Python reads."""
    return marshal.dumps(value, 4)  # type: ignore[arg-type]


class Decoder:
    """Splits a stream of bytes into frames."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[tuple[int, int, bytes]]:
        """Return the frames that these bytes complete, each as (kind, channel, payload)."""
        self._buffer += data
        frames = []
        while len(self._buffer) >= HEADER.size:
            kind, channel, length = HEADER.unpack_from(self._buffer)
            end = HEADER.size + length
            if len(self._buffer) < end:
                break
            frames.append((kind, channel, bytes(self._buffer[HEADER.size : end])))
            del self._buffer[:end]
        return frames
