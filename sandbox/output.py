"""Keep the two ends of a stream that may never end."""


class HeadAndTail:
    """A buffer that keeps at most `limit` bytes: half from the start and half from the end."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    def add(self, data: bytes) -> None:
        self._total += len(data)
        free = self._limit // 2 - len(self._head)
        self._head += data[:free]
        self._tail += data[free:]
        del self._tail[: max(0, len(self._head) + len(self._tail) - self._limit)]

    @property
    def truncated(self) -> bool:
        return self._total > self._limit

    def __bytes__(self) -> bytes:
        return b"".join((self._head, self._tail))
