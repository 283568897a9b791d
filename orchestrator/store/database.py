"""`Database` opens a SQLite file or a Postgres database, and starts transactions on it."""

import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import structlog
from sqlalchemy import URL, Connection, make_url
from sqlalchemy.exc import (
    ArgumentError,
    DBAPIError,
    IntegrityError,
    OperationalError,
    ProgrammingError,
)

from orchestrator.errors import InputError, StorageError
from orchestrator.store import migrate, postgres
from orchestrator.store.content import BlobStore
from orchestrator.store.sqlite import SqliteFile

_RESERVE_SIZE = 2 << 20
DEFAULT = ".sla/sla.db"
_LOCK_WAIT_SECONDS = 60
_READ_SETTINGS = postgres.transaction_settings()
# A writer that is cut off or asleep must not hold its run's row, and so its lease, forever.
_WRITE_SETTINGS = postgres.transaction_settings(
    idle_in_transaction_session_timeout="30s", lock_timeout=f"{_LOCK_WAIT_SECONDS}s"
)
RECONNECT_SECONDS = 300.0
LOCK_ATTEMPT_SECONDS = 1.0  # SQLite's own wait is deaf to signals, so it is kept this short
_QUIET_LOCK_SECONDS = 5.0
_WARNING_SECONDS = 60.0
T = TypeVar("T")
log = structlog.get_logger()


class DatabaseLocked(StorageError):
    """Another client holds SQLite's write lock."""


class Database:
    """An open SQLite or Postgres database, migrated to this release's schema."""

    def __init__(self, location: str | Path | None = None, *, create: bool = False) -> None:
        self.url = _url_of(str(location or os.environ.get("SLA_DB") or DEFAULT))
        is_sqlite = self.url.get_backend_name() == "sqlite"
        self.file = Path(str(self.url.database)) if is_sqlite else None
        self.content = BlobStore()
        self.lock_seconds: float = _LOCK_WAIT_SECONDS  # how long `writing` waits by default
        self.sqlite = SqliteFile(self.file, create, _LOCK_WAIT_SECONDS) if self.file else None
        self.engine = self.sqlite.engine() if self.sqlite else postgres.postgres_engine(self.url)
        try:
            if create:
                self.refuse_if_read_only()
            self._migrate()
        except BaseException:
            self.close()
            raise

    def __str__(self) -> str:
        return str(self.file or self.url.set(drivername="postgresql", query={}))

    @property
    def files(self) -> list[Path]:
        """Return the files that hold its data on this machine. Postgres has none."""
        return _files_of(self.file) if self.file else []

    def close(self) -> None:
        self.engine.dispose()
        if self.sqlite:
            self.sqlite.close()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yield a connection with one consistent view, which blocks no writer."""
        with self._connect() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
                connection.exec_driver_sql(_READ_SETTINGS)
            yield connection

    @contextmanager
    def writing(self, wait: float | None = None) -> Iterator[Connection]:
        """Yield a connection in a transaction, which is committed unless the block raises.

        It waits up to `wait` seconds for SQLite's write lock, and then raises `DatabaseLocked`.
        """
        self.refuse_if_read_only()
        with self._transaction(wait) as connection:
            yield connection

    def refuse_if_read_only(self) -> None:
        if self.sqlite and self.sqlite.is_read_only:
            raise InputError(
                f"{self} or its folder is read-only, and this command writes to the database. "
                "Make a copy with `sla backup`, and name that with --db"
            )

    @contextmanager
    def _transaction(self, wait: float | None = None) -> Iterator[Connection]:
        with self._connect() as connection, connection.begin():
            if self.file:
                # Lock now: a transaction that asks for the lock later cannot wait for it.
                self._take_write_lock(connection, self.lock_seconds if wait is None else wait)
            else:
                connection.exec_driver_sql(_WRITE_SETTINGS)
            yield connection

    def _take_write_lock(self, connection: Connection, seconds: float) -> None:
        start, warning = time.monotonic(), WaitWarning(after=_QUIET_LOCK_SECONDS)
        while not _try_write_lock(connection, min(seconds, LOCK_ATTEMPT_SECONDS)):
            locked = DatabaseLocked(f"{self}: database is locked by another client's transaction")
            if time.monotonic() - start >= seconds:
                raise locked
            warning.log_if_due(locked)

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        """Yield a connection, and turn the database's faults into `StorageError`."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            if postgres.lacks_rights(error):
                cause = str(error.orig).partition("\n")[0]
                cure = "Connect as the role that owns sla's tables, or as a member of that role"
                raise StorageError(f"{self}: {cause}. {cure}") from error
            if isinstance(error, IntegrityError | ProgrammingError):
                raise  # these are bugs, not storage faults
            raise StorageError(f"{self}: {error.orig}".strip()) from error

    def _migrate(self) -> None:
        with self.reading() as connection:
            if migrate.is_current(connection, str(self)):
                return
            if not self.sqlite:
                postgres.refuse_without_create(connection, str(self))
        if self.sqlite:
            if self.sqlite.is_read_only:
                self.sqlite.use_private_copy()
            with self._connect() as connection:
                _switch_to_wal(connection)
        with self._transaction() as connection:
            migrate.upgrade(connection)


class WaitWarning:
    """Logs one wait for the database, `after` some seconds and then once a minute."""

    def __init__(self, after: float = 0) -> None:
        self._due = time.monotonic() + after

    def log_if_due(self, error: StorageError) -> None:
        # Unconfigured, structlog prints to stdout, which belongs to the program that embeds us.
        if time.monotonic() >= self._due and structlog.is_configured():
            log.warning("waiting for the database", cause=str(error))
            self._due = time.monotonic() + _WARNING_SECONDS


class ReconnectPolicy:
    """Retries a transaction while the database is away.

    A lost Postgres connection gets 5 minutes. SQLite's write lock is waited for without limit,
    since not even a pause could be stored, and SQLite's other errors get no retries. Once the time
    has run out, later transactions get none either.
    """

    def __init__(self, database: Database) -> None:
        self._is_sqlite = database.file is not None
        self._seconds = math.inf if self._is_sqlite else RECONNECT_SECONDS

    @property
    def seconds(self) -> float:
        """The longest that a transaction may wait from now on."""
        return self._seconds

    def shorten(self, seconds: float) -> None:
        """Lower the time limit, even for a wait that is under way."""
        # Other runs hold the lock for moments, which must not cost this one its last writes.
        self._seconds = min(self._seconds, seconds + _QUIET_LOCK_SECONDS * self._is_sqlite)

    def retry(self, attempt: Callable[[], T]) -> T:
        start, pause = time.monotonic(), 0.05
        warning = WaitWarning(after=_QUIET_LOCK_SECONDS if self._is_sqlite else 0)
        while True:
            try:
                return attempt()
            except StorageError as error:
                if self._is_sqlite and not isinstance(error, DatabaseLocked):
                    raise
                if time.monotonic() - start >= self._seconds:
                    self._seconds = 0
                    raise
                warning.log_if_due(error)
            if not self._is_sqlite:  # where the attempt itself has waited
                time.sleep(pause)
                pause = min(pause * 2, 2.0)


class DiskReserve:
    """Disk space held beside the database, to save the last results and a pause if it fills."""

    def __init__(self, database: Path, run_id: int) -> None:
        self._file = Path(f"{database}-reserve-{run_id}")

    def hold(self) -> None:
        with suppress(OSError):  # a disk that is already full shows itself at the next write
            self._file.write_bytes(bytes(_RESERVE_SIZE))

    def drop(self) -> None:
        with suppress(OSError):
            self._file.unlink()


def default_files() -> list[Path]:
    """Return the files of the database that is used without `--db`, even if it does not exist."""
    url = _url_of(os.environ.get("SLA_DB") or DEFAULT)
    return _files_of(Path(str(url.database))) if url.get_backend_name() == "sqlite" else []


def peek_run_names(location: str | None) -> list[str]:
    """Return the names of a SQLite database's runs, or none if they cannot be read at once.

    It is for a shell's completion, which must not migrate a database or wait for a server.
    """
    with suppress(InputError, StorageError, OSError, sqlite3.Error):
        url = _url_of(location or os.environ.get("SLA_DB") or DEFAULT)
        if url.get_backend_name() == "sqlite":
            file = SqliteFile(Path(str(url.database)), create=False, lock_seconds=0)
            with closing(file), closing(file.connect()) as connection:
                return [name for (name,) in connection.execute("SELECT name FROM runs")]
    return []


def _files_of(file: Path) -> list[Path]:
    return [Path(f"{file}{end}") for end in ("", "-wal", "-shm")]


def _try_write_lock(connection: Connection, seconds: float) -> bool:
    """Begin a SQLite transaction with the write lock, or return False after `seconds`."""
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
    try:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    except OperationalError as error:
        if _is_busy(error):
            return False
        raise
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")
    return True


def _is_busy(error: OperationalError) -> bool:
    primary_code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
    return bool(primary_code == sqlite3.SQLITE_BUSY)


def _switch_to_wal(connection: Connection) -> None:
    """Turn on write-ahead logging, retrying because SQLite does not wait for this one lock."""
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except OperationalError as error:
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _url_of(location: str) -> URL:
    if "://" not in location:
        return URL.create("sqlite", database=str(Path(location).expanduser().resolve()))
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise InputError("--db: not a valid URL; use postgresql://USER@HOST/NAME") from None
    if url.get_backend_name() == "sqlite" and url.database:
        return _url_of(url.database)
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    raise InputError(f"--db: give a file's path or a postgresql:// URL, not {url.drivername}://")
