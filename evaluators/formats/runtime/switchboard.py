"""A switchboard exchanges messages with the processes of one sandbox, each on its own `Line`.

The judge has one for the evaluator's processes, and the host one for the workers. Pickles stay
inside a sandbox or go out to the candidate: none is read on its way in.
"""

from __future__ import annotations

import os
import pickle
import select
import tempfile
from contextlib import suppress
from typing import Any

_CALLS = "calls"  # the pipe on which new lines are announced
_SIZE = 8  # bytes that give a message's length
_CHUNK = 1 << 16


def loads(message: bytes) -> Any:
    """Unpickle a message. `watch` lets this module alone do so."""
    return pickle.loads(message)


class Line:
    """One process's connection. The switchboard notices when every copy of it is closed."""

    def __init__(self, folder: str, name: str = "") -> None:
        self.name = name or os.urandom(8).hex()
        path = os.path.join(folder, self.name)
        os.mkfifo(f"{path}.up")
        os.mkfifo(f"{path}.down")
        self._up = os.open(f"{path}.up", os.O_RDWR)
        self._down = os.open(f"{path}.down", os.O_RDWR | os.O_NONBLOCK)
        self._buffer = bytearray()
        calls = os.open(os.path.join(folder, _CALLS), os.O_WRONLY)
        os.write(calls, f"{self.name}\n".encode())
        os.close(calls)

    def send(self, message: object) -> None:
        unsent = memoryview(_framed(message))
        while unsent:
            unsent = unsent[os.write(self._up, unsent) :]

    def wait(self, seconds: float | None) -> None:
        """Wait until there is something to read, or the time is up."""
        poll = select.poll()
        poll.register(self._down, select.POLLIN)
        poll.poll(None if seconds is None else seconds * 1000)

    def receive(self) -> list[Any]:
        """Return the messages that have arrived, without waiting."""
        _read_into(self._buffer, self._down)
        return _whole_messages(self._buffer)

    def close(self) -> None:
        os.close(self._up)
        os.close(self._down)


class Switchboard:
    """The other end of all lines. It never blocks on one, so a dead process disturbs no other."""

    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="switchboard-")
        os.mkfifo(os.path.join(self.folder, _CALLS))
        self._calls = os.open(os.path.join(self.folder, _CALLS), os.O_RDWR | os.O_NONBLOCK)
        self._lines: dict[str, tuple[int, int, bytearray]] = {}  # up, down, and what was read
        self._unsent: dict[str, bytearray] = {}

    def send(self, name: str, message: object) -> None:
        self._unsent.setdefault(name, bytearray()).extend(_framed(message))

    def receive(self, seconds: float) -> list[tuple[str, Any]]:
        """Wait at most so long for traffic, and return each message with its line's name.

        A line that has closed gives None.
        """
        self._flush()
        poll = select.poll()
        poll.register(self._calls, select.POLLIN)
        for name, (up, down, _) in self._lines.items():
            poll.register(up, select.POLLIN)
            if self._unsent.get(name):
                poll.register(down, select.POLLOUT)
        poll.poll(seconds * 1000)
        self._accept()
        received = []
        for name, (up, down, buffer) in list(self._lines.items()):
            is_open = _read_into(buffer, up)
            received += [(name, message) for message in _whole_messages(buffer)]
            if not is_open:
                received.append((name, None))
                os.close(up)
                os.close(down)
                del self._lines[name]
                self._unsent.pop(name, None)
        return received

    def _accept(self) -> None:
        names = bytearray()
        _read_into(names, self._calls)
        for name in names.decode().split():
            path = os.path.join(self.folder, name)
            up = os.open(f"{path}.up", os.O_RDONLY | os.O_NONBLOCK)
            self._lines[name] = (
                up,
                os.open(f"{path}.down", os.O_RDWR | os.O_NONBLOCK),
                bytearray(),
            )
            os.unlink(f"{path}.up")
            os.unlink(f"{path}.down")

    def _flush(self) -> None:
        for name, (_, down, _) in self._lines.items():
            with suppress(BlockingIOError):
                while unsent := self._unsent.get(name):
                    del unsent[: os.write(down, unsent)]


def _framed(message: object) -> bytes:
    body = pickle.dumps(message, 4)
    return len(body).to_bytes(_SIZE, "big") + body


def _read_into(buffer: bytearray, descriptor: int) -> bool:
    """Read what a pipe holds, and return whether it still has a writer."""
    try:
        while chunk := os.read(descriptor, _CHUNK):
            buffer += chunk
    except BlockingIOError:
        return True
    return False


def _whole_messages(buffer: bytearray) -> list[Any]:
    messages = []
    while len(buffer) >= (end := _SIZE + int.from_bytes(buffer[:_SIZE], "big")):
        messages.append(loads(bytes(buffer[_SIZE:end])))
        del buffer[:end]
    return messages
