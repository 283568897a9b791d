"""A lease gives each run, and each StateBench sweep, a single writer.

This module finds runs by name, takes and releases leases, and tells whether an owner is alive.
`leased_store.py` writes under a lease.
"""

import difflib
import json
import os
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import structlog
from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Row,
    Table,
    Update,
    bindparam,
    select,
    update,
)
from sqlalchemy import literal_column as sql

from orchestrator.errors import InputError, RunBusy
from orchestrator.store.database import RECONNECT_SECONDS, Database
from orchestrator.store.schema.search import runs
from orchestrator.store.schema.views import CLOCKS

LEASE_SECONDS = 30.0
_WAITING_FILE = "waiting-for-the-database"
log = structlog.get_logger()


@dataclass(frozen=True)
class Owner:
    """A process that holds a lease, or a daemon that has claimed a queued run. Stored as JSON."""

    host: str
    pid: int
    machine: str  # this boot and process namespace: where `pid` means something
    started: str  # tells the process from a later one with the same pid
    scratch: str  # its scratch folder, which the next owner removes if it dies

    @classmethod
    def this_process(cls, scratch: Path) -> "Owner":
        pid = os.getpid()
        return cls(socket.gethostname(), pid, _this_machine(), _start_time(pid) or "", str(scratch))

    @classmethod
    def from_json(cls, stored: str) -> "Owner":
        return cls(**json.loads(stored))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"

    @property
    def is_on_this_machine(self) -> bool:
        return self.machine == _this_machine()

    @property
    def known_dead(self) -> bool:
        """Return whether the process is known to have died.

        That can be seen only on this machine. The lease of an owner elsewhere has to expire.
        """
        if not self.is_on_this_machine:
            return False
        try:
            os.kill(self.pid, 0)
        except ProcessLookupError:
            return True
        except PermissionError:
            pass
        return _start_time(self.pid) not in (None, self.started)

    @property
    def is_waiting(self) -> bool:
        """Return whether the process is on this machine, and has just tried the database in vain.

        It cannot renew its lease meanwhile, so a file in its scratch folder stands in for that.
        """
        try:
            age = time.time() - Path(self.scratch, _WAITING_FILE).stat().st_mtime
        except OSError:
            return False
        return self.is_on_this_machine and age <= LEASE_SECONDS

    def set_waiting(self, is_waiting: bool) -> None:
        with suppress(OSError):  # then the lease expires as usual
            file = Path(self.scratch, _WAITING_FILE)
            file.touch() if is_waiting else file.unlink()


@dataclass(frozen=True)
class LeasedTable:
    """A table whose rows can be leased. It has `lease`, `owner` and `heartbeat` columns."""

    noun: str  # what messages call a row
    table: Table
    counter: str  # the column that counts the owner's writes


_RUNS = LeasedTable("run", runs, counter="seq")


@dataclass(frozen=True)
class Lease:
    """The right to write one run or sweep, until another process takes it over."""

    of: LeasedTable
    row_id: int
    token: str
    seq: int  # the row's counter when the lease was taken


@dataclass(frozen=True)
class RunLease(Lease):
    """A run's lease, with the run's state when the lease was taken."""

    owner: Owner
    status: str
    stop_reason: str | None
    tokens: int
    usd: float
    counted_trials: int
    active_seconds: float
    dead_owner: Owner | None  # the last owner, if it never released its lease

    @property
    def run_id(self) -> int:
        return self.row_id


def database_clock(connection: Connection) -> ColumnElement[float]:
    """Return the database's time in seconds since 1970, as an SQL expression.

    Leases use it because machines that share a database need not agree on the time.
    """
    return sql(CLOCKS[connection.dialect.name], Double)


@cache
def fence_statement(of: LeasedTable, dialect: str) -> Update:
    """Build the update that counts a write, if `token` still holds `row` after `writes` others."""
    columns, counter = of.table.c, of.table.c[of.counter]
    ours = columns.id == bindparam("row"), columns.lease == bindparam("token")
    values = {counter: counter + 1, columns.heartbeat: sql(CLOCKS[dialect], Double)}
    return update(of.table).where(*ours, counter == bindparam("writes")).values(values)


def run_names(connection: Connection) -> list[str]:
    """Return the names of all runs, oldest first."""
    return list(connection.scalars(select(runs.c.name).order_by(runs.c.id)))


def find_run(connection: Connection, name: str, *, lock: bool = False) -> Row[Any]:
    """Return a run's row, with the database's time as `now`, or raise `InputError`."""
    query = select(runs, database_clock(connection).label("now")).where(runs.c.name == name)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None:
        close = difflib.get_close_matches(name, run_names(connection), n=1)
        hint = f"did you mean {close[0]!r}?" if close else "`sla status` lists the runs"
        raise InputError(f"there is no run named {name!r}; {hint}")
    return row


def status_of(run: Row[Any]) -> tuple[str, str | None, str | None]:
    """Return a run's status, stop reason and detail.

    A killed process cannot record its pause, so a running run with no live owner is reported as
    paused by a crash.
    """
    if run.status == "running" and not live_owner(run):
        return "paused", "crash", "the process that ran it has died"
    return run.status, run.stop_reason, run.stop_detail


def live_owner(run: Row[Any]) -> Owner | None:
    """Return the live owner, if any, of a row from `find_run` or `find_sweep`."""
    return live_holder(run.owner, run.heartbeat, run.now)


def live_holder(stored: str | None, heartbeat: float, now: float) -> Owner | None:
    """Return a lease's holder, unless the lease has expired or the holder is known to be dead."""
    if stored is None:
        return None
    owner = Owner.from_json(stored)
    has_expired = now - heartbeat > LEASE_SECONDS and not owner.is_waiting
    return None if has_expired or owner.known_dead else owner


def wait_for_remote_lease(database: Database, name: str) -> None:
    """Wait until an owner on another machine either renews its lease or lets it expire.

    There is no other way to tell whether such an owner has died.
    """
    first = None
    while True:
        with database.reading() as connection:
            run = find_run(connection, name)
        owner = live_owner(run)
        if owner is None or owner.is_on_this_machine or first not in (None, run.heartbeat):
            return
        if first is None:
            log.info("waiting to see whether the run's process is alive", owner=str(owner))
        first = run.heartbeat
        time.sleep(0.5)


def take_lease(database: Database, name: str, owner: Owner) -> RunLease:
    """Take a run's lease, or raise `RunBusy`."""
    with database.writing(wait=RECONNECT_SECONDS) as connection:
        run = find_run(connection, name, lock=True)
        token = lease_row(connection, _RUNS, run, owner)
        if run.outage_cause is not None:  # it was the last owner that waited
            ours = update(runs).filter_by(id=run.id)
            connection.execute(ours.values(outage_cause=None, outage_since=None))
    return RunLease(
        _RUNS,
        run.id,
        token,
        run.seq,
        owner=owner,
        status=run.status,
        stop_reason=run.stop_reason,
        tokens=run.tokens,
        usd=run.usd,
        counted_trials=run.counted_trials,
        active_seconds=run.active_seconds,
        dead_owner=Owner.from_json(run.owner) if run.owner else None,
    )


def lease_row(connection: Connection, of: LeasedTable, row: Row[Any], owner: Owner) -> str:
    """Make `owner` the owner of a run or sweep and return the lease's token, or raise `RunBusy`.

    The caller has locked `row` with `find_run` or `find_sweep`.
    """
    if other := live_owner(row):
        raise RunBusy(f"{of.noun} {row.name!r} is being run by {other}")
    token = secrets.token_hex(16)
    held = {"lease": token, "owner": owner.to_json(), "heartbeat": database_clock(connection)}
    connection.execute(update(of.table).filter_by(id=row.id).values(held))
    return token


def release_lease(database: Database, lease: Lease, wait: float | None = None) -> None:
    ours = update(lease.of.table).filter_by(id=lease.row_id, lease=lease.token)
    with database.writing(wait) as connection:
        connection.execute(ours.values(lease=None, owner=None))


def _this_machine() -> str:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return socket.gethostname()


def _start_time(pid: int) -> str | None:
    """Return when a process started, "exited" for a zombie, or None if /proc does not say."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return "exited" if state == "Z" else fields[18]
