"""`Turns` keeps other evaluations from coming between measurements that are to be compared."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

import anyio


class Turns:
    """Lets a limited number of callers use the judge at once, each for one or more evaluations."""

    def __init__(self, limit: int | None) -> None:
        self.taken = 0
        self._callers = 0
        self._limit = anyio.Semaphore(limit, fast_acquire=True) if limit else nullcontext()

    @property
    def is_in_use(self) -> bool:
        """Return whether a caller has a turn, or is waiting for one."""
        return self._callers > 0

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        self._callers += 1
        try:
            async with self._limit:
                yield
        finally:
            self._callers -= 1
            self.taken += 1
