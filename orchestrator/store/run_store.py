"""The run process reads and writes its run through a `RunStore`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Self, TypeVar

from sqlalchemy import Connection

from orchestrator.errors import StorageError
from orchestrator.store.database import Database, DatabaseLocked, DiskReserve
from orchestrator.store.lease import RunLease
from orchestrator.store.leased_store import LeasedStore
from orchestrator.store.run.history import History
from orchestrator.store.run.transaction import Transaction
from orchestrator.usage import Charge

T = TypeVar("T")


class RunStore(LeasedStore):
    """The engine's access to the run whose lease it holds.

    `read` passes a function a `History`, and `write` passes it a `Transaction`. The store is also
    the gateway's ledger, through `reserve` and `settle`. On SQLite it keeps some disk space in
    reserve, so that the last results and a pause can be saved when the disk fills.
    """

    _SHORT_RETRY_SECONDS = 3.0
    lease: RunLease

    def __init__(self, database: Database, lease: RunLease) -> None:
        super().__init__(database, lease)
        self._disk_reserve = DiskReserve(database.file, lease.run_id) if database.file else None
        self._disk_error: StorageError | None = None
        self._is_waiting = False

    def __enter__(self) -> Self:
        if self._disk_reserve:
            self._disk_reserve.hold()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._disk_reserve:
            self._disk_reserve.drop()
        super().__exit__(*exception)

    async def read(self, query: Callable[[History], T]) -> T:
        """Call `query` on one consistent view of the run, and return its result."""

        def attempt() -> T:
            with self.database.reading() as connection:
                return query(History(connection, self.database.content, self.lease.run_id))

        return await self._run_in_thread(attempt)

    async def write(self, change: Callable[[Transaction], T]) -> T:
        """Commit `change` exactly once as the run's next transaction, and return its result.

        The write cannot be cancelled, and raises `RunBusy` if the lease has been taken over.
        `change` may run again after a lost connection, so it must have no other effects.
        """

        def in_transaction(connection: Connection) -> T:
            content, seq = self.database.content, self._seq + 1
            return change(Transaction(connection, content, self.lease.run_id, seq))

        return await self._write(in_transaction)

    async def reserve(self, invocation: int, model: str, bound: Charge) -> int:
        return await self.write(lambda tx: tx.reserve_call(invocation, model, bound))

    async def settle(self, call: int, charge: Charge) -> None:
        await self.write(lambda tx: tx.settle_call(call, charge))

    async def reload_spend(self) -> None:
        """Bring the lease's totals up to date, since a request may have corrected them."""
        tokens, usd = await self.read(History.spent)
        self.lease = replace(self.lease, tokens=tokens, usd=usd)

    def require_disk_space(self) -> None:
        """Raise the error that used up the disk reserve, if any, so that no new work begins."""
        if self._disk_error:
            raise self._disk_error

    def _retry(self, attempt: Callable[[], T]) -> T:
        """Retry as usual, but answer the first storage error by freeing the disk reserve."""
        marked = partial(self._mark_while_failing, attempt)
        try:
            return super()._retry(marked)
        except StorageError as error:
            if not self._disk_reserve or self._disk_error or isinstance(error, DatabaseLocked):
                raise
            self._disk_error = error
            self._disk_reserve.drop()
        return super()._retry(marked)

    def _mark_while_failing(self, attempt: Callable[[], T]) -> T:
        """Call `attempt`, and keep the lease alive on this machine for as long as it fails."""
        seq = self._seq
        try:
            result = attempt()
        except StorageError:
            self._is_waiting = True
            self.lease.owner.set_waiting(True)
            raise
        if self._is_waiting and self._seq != seq:  # only a write renews the lease
            self._is_waiting = False
            self.lease.owner.set_waiting(False)
        return result
