"""The owner of a run or a sweep writes through a fence, and renews its lease with a heartbeat."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import ClassVar, Self, TypeVar

import anyio
from sqlalchemy import Connection, select

from orchestrator.errors import RunBusy, StorageError
from orchestrator.store.database import LOCK_ATTEMPT_SECONDS, Database, ReconnectPolicy
from orchestrator.store.lease import LEASE_SECONDS, Lease, fence_statement, release_lease

T = TypeVar("T")


class LeasedStore:
    """The base of `RunStore` and `SweepStore`: a database as the holder of a lease uses it.

    Transactions run one at a time, off the event loop, and are retried while the database is away.
    As a context manager, the store releases the lease on exit.
    """

    _SHORT_RETRY_SECONDS: ClassVar[float]

    def __init__(self, database: Database, lease: Lease) -> None:
        self.database = database
        self.lease = lease
        self._seq = lease.seq
        self._lock = anyio.Lock(fast_acquire=True)
        self._thread = ThreadPoolExecutor(1)  # anyio's threads take more passes of the event loop
        self._reconnect = ReconnectPolicy(database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._thread.shutdown()
        wait = min(self._reconnect.seconds, LEASE_SECONDS)
        with suppress(StorageError):  # the lease will expire
            release_lease(self.database, self.lease, wait)

    def shorten_retries(self) -> None:
        """Stop waiting long for a database that is down, because the work is being interrupted."""
        self._reconnect.shorten(self._SHORT_RETRY_SECONDS)

    async def _write(self, change: Callable[[Connection], T]) -> T:
        """Commit `change` exactly once, or raise `RunBusy` if the lease has been taken over.

        The write cannot be cancelled. `change` may run again after a lost connection, so it must
        have no effects outside its transaction.
        """
        results: list[T] = []

        def attempt() -> None:
            wait = min(self._reconnect.seconds, LOCK_ATTEMPT_SECONDS)
            with self.database.writing(wait) as connection:
                if self._pass_fence(connection):
                    results.append(change(connection))
                elif not (results and self._was_committed(connection)):
                    raise RunBusy(f"another process has taken over this {self.lease.of.noun}")
            self._seq += 1

        with anyio.CancelScope(shield=True):
            await self._run_in_thread(attempt)
        return results[-1]

    def _pass_fence(self, connection: Connection) -> bool:
        """Count this write and renew the lease. Return False if the token or count has changed."""
        fence = fence_statement(self.lease.of, connection.dialect.name)
        ours = {"row": self.lease.row_id, "token": self.lease.token, "writes": self._seq}
        return connection.execute(fence, ours).rowcount == 1

    def _was_committed(self, connection: Connection) -> bool:
        """Return whether the last attempt was committed, although its connection was lost."""
        lease, columns = self.lease, self.lease.of.table.c
        query = select(columns.lease, columns[lease.of.counter]).where(columns.id == lease.row_id)
        return tuple(connection.execute(query).one()) == (lease.token, self._seq + 1)

    async def _run_in_thread(self, attempt: Callable[[], T]) -> T:
        async with self._lock:
            with anyio.CancelScope(shield=True):
                result = await asyncio.wrap_future(self._thread.submit(self._retry, attempt))
        return result

    def _retry(self, attempt: Callable[[], T]) -> T:
        return self._reconnect.retry(attempt)


async def heartbeat(write: Callable[[], Awaitable[None]]) -> None:
    """Keep a lease alive by calling `write` until cancelled. Any fenced write renews the lease."""
    while True:
        await anyio.sleep(LEASE_SECONDS / 10)
        await write()
