"""`Database` opens a SQLite file or a Postgres database, and starts transactions on it."""

import math
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import structlog
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import (
    ArgumentError,
    DBAPIError,
    IntegrityError,
    OperationalError,
    ProgrammingError,
)

from orchestrator.errors import InputError, StorageError
from orchestrator.store import migrate
from orchestrator.store.content import BlobStore

MOUNTS = Path("/proc/self/mounts")
_NETWORK_FILE_SYSTEMS = re.compile(
    r"(fuse\.)?(nfs4?|cifs|smb3|smbfs|afs|ceph|ceph-fuse|lustre|gpfs|beegfs|panfs|wekafs|glusterfs"
    r"|sshfs|s3fs|gcsfuse|rclone|juicefs)"
)
_RESERVE_SIZE = 2 << 20
DEFAULT = ".sla/sla.db"
# Each of our reads walks an index for a few rows. Postgres would rather read and sort a whole
# run whenever its statistics predate that run.
PLANNER_SETTINGS_OFF = ("enable_seqscan", "enable_bitmapscan", "enable_sort", "jit")
_LOCK_WAIT_SECONDS = 60
# A writer that is cut off or asleep must not hold its run's row, and so its lease, forever.
_WRITE_TIMEOUTS = f"""SELECT set_config('idle_in_transaction_session_timeout', '30s', true),
    set_config('lock_timeout', '{_LOCK_WAIT_SECONDS}s', true)"""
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
        if self.file:
            _prepare_file(self.file, create)
        self.engine = _sqlite_engine(self.url) if self.file else _postgres_engine(self.url)
        try:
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

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yield a connection with one consistent view, which blocks no writer."""
        with self._connect() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, wait: float | None = None) -> Iterator[Connection]:
        """Yield a connection in a transaction, which is committed unless the block raises.

        It waits up to `wait` seconds for SQLite's write lock, and then raises `DatabaseLocked`.
        """
        with self._connect() as connection, connection.begin():
            if self.file:
                # Lock now: a transaction that asks for the lock later cannot wait for it.
                self._take_write_lock(connection, self.lock_seconds if wait is None else wait)
            else:
                connection.exec_driver_sql(_WRITE_TIMEOUTS)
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
        except (IntegrityError, ProgrammingError):
            raise  # these are bugs, not storage faults
        except DBAPIError as error:
            raise StorageError(f"{self}: {error.orig}".strip()) from error

    def _migrate(self) -> None:
        with self.reading() as connection:
            if migrate.is_current(connection, str(self)):
                return
        if self.file:
            with self._connect() as connection:
                _switch_to_wal(connection)
        with self.writing() as connection:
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


def _prepare_file(file: Path, create: bool) -> None:
    """Check that `file` can be the database, and create it if asked to."""
    refuse_network_file_system(file)
    try:
        if create and not file.exists():
            # It will hold the judge and its hidden data.
            file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            file.touch(mode=0o600)
        if not file.exists():
            raise InputError(f"there is no database at {file}; name one with --db or SLA_DB")
        if file.is_dir():
            raise InputError(f"--db: {file} is a folder; name a file, such as {file / 'sla.db'}")
    except OSError as error:
        raise InputError(f"cannot use {file} as the database: {error.strerror}") from None


def refuse_network_file_system(file: Path) -> None:
    """Raise `InputError` if `file` is on a network file system.

    SQLite's locks and shared memory do not hold across machines, so data could be lost.
    """
    kind, longest = "", -1
    with suppress(OSError):  # only Linux has this file
        for line in MOUNTS.read_text(errors="surrogateescape").splitlines():
            _, escaped, mounted, *_ = line.split(" ")
            point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), escaped)
            if file.is_relative_to(point) and len(point) >= longest:
                kind, longest = mounted, len(point)
    if _NETWORK_FILE_SYSTEMS.fullmatch(kind):
        raise InputError(
            f"{file} is on a network file system ({kind}), where SQLite can lose data. "
            "Give --db a path on a local disk, or a Postgres URL"
        )


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": _LOCK_WAIT_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # `reading` and `writing` begin the transactions
        try:
            connection.execute("PRAGMA synchronous = FULL")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
                raise
            raise InputError(f"{url.database} is not a SQLite database") from None
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _postgres_engine(url: URL) -> Engine:
    # Keepalives turn a silently dropped connection into an error that can be retried.
    options = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5}
    options["tcp_user_timeout"] = 30_000
    unset = {key: value for key, value in options.items() if key not in url.query}
    try:
        engine = create_engine(url, connect_args=unset)
    except ImportError:
        raise InputError("Postgres needs the `postgres` extra: pip install '.[postgres]'") from None

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for setting in PLANNER_SETTINGS_OFF:
            connection.execute(f"SET {setting} = off")
        connection.commit()

    return engine
