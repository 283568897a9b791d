"""The owner's way to a run: atomic, fenced steps, each stored exactly once."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Self, TypeVar

import anyio
from sqlalchemy import Connection, Update, bindparam, select, update

from orchestrator.errors import RunBusy, StorageError
from orchestrator.store.database import Database, DiskReserve, ReconnectPolicy
from orchestrator.store.lease import Lease, clock_of, release_lease
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.schema.search import runs
from orchestrator.usage import Charge

T = TypeVar("T")
_HURRIED_SECONDS = 3.0


class RunStore:
    def __init__(self, database: Database, lease: Lease) -> None:
        self.database = database
        self.lease = lease
        self._seq = lease.seq
        self._turn = anyio.Lock(fast_acquire=True)
        self._thread = ThreadPoolExecutor(1)  # anyio's take several more turns of the loop
        self._patience = ReconnectPolicy(database)
        self._reserve = DiskReserve(database.file, lease.run_id) if database.file else None
        self._trouble: StorageError | None = None

    def __enter__(self) -> Self:
        if self._reserve:
            self._reserve.hold()
        return self

    def __exit__(self, *exception: object) -> None:
        self._thread.shutdown()
        if self._reserve:
            self._reserve.drop()
        with suppress(StorageError):  # the lease will expire
            release_lease(self.database, self.lease)

    def shorten_retries(self) -> None:
        """The run is being interrupted, so do not wait long for a database that is down."""
        self._patience.shorten(_HURRIED_SECONDS)

    def require_disk_space(self) -> None:
        """Raises once writes are living on the reserve, so that no new work is begun."""
        if self._trouble:
            raise self._trouble

    async def read(self, look: Callable[[History], T]) -> T:
        def attempt() -> T:
            with self.database.reading() as connection:
                return look(History(connection, self.database.content, self.lease.run_id))

        return await self._in_turn(attempt)

    async def write(self, change: Callable[[Transaction], T]) -> T:
        """Not cancellable. `change` may run again after a lost connection, so it has no effects
        outside its step."""
        results: list[T] = []

        def attempt() -> None:
            with self.database.writing() as connection:
                if self._advance(connection):
                    tx = Transaction(
                        connection, self.database.content, self.lease.run_id, self._seq + 1
                    )
                    results.append(change(tx))
                elif not (results and self._was_committed(connection)):
                    raise RunBusy("another process has taken over this run")
            self._seq += 1

        with anyio.CancelScope(shield=True):
            await self._in_turn(attempt)
        return results[-1]

    async def reserve(self, invocation: int, model: str, bound: Charge) -> int:
        return await self.write(lambda tx: tx.reserve_call(invocation, model, bound))

    async def settle(self, call: int, charge: Charge) -> None:
        await self.write(lambda tx: tx.settle_call(call, charge))

    def _advance(self, connection: Connection) -> bool:
        """The fence: it fails for an owner whose lease was taken. It also renews the lease."""
        ours = {"run": self.lease.run_id, "token": self.lease.token, "last": self._seq}
        return connection.execute(_fence(connection.dialect.name), ours).rowcount == 1

    def _was_committed(self, connection: Connection) -> bool:
        """Whether the last attempt went through, although its connection was lost."""
        query = select(runs.c.lease, runs.c.seq).where(runs.c.id == self.lease.run_id)
        return tuple(connection.execute(query).one()) == (self.lease.token, self._seq + 1)

    async def _in_turn(self, attempt: Callable[[], T]) -> T:
        async with self._turn:
            with anyio.CancelScope(shield=True):
                result = await asyncio.wrap_future(self._thread.submit(self._persist, attempt))
        return result

    def _persist(self, attempt: Callable[[], T]) -> T:
        try:
            return self._patience.persist(attempt)
        except StorageError as error:
            if not self._reserve or self._trouble:
                raise
            self._trouble = error
            self._reserve.drop()
        return attempt()


@cache
def _fence(dialect: str) -> Update:
    ours = (runs.c.id == bindparam("run"), runs.c.lease == bindparam("token"))
    advance = update(runs).where(*ours, runs.c.seq == bindparam("last"))
    return advance.values(seq=runs.c.seq + 1, heartbeat=clock_of(dialect))
