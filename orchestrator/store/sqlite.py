"""This module checks that SQLite and a file can be used, and opens the file, even read-only."""

import os
import re
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Engine, NullPool, QueuePool, create_engine

from orchestrator.errors import InputError, StorageError

OLDEST_VERSION = (3, 34)  # that of RHEL 9
MOUNTS = Path("/proc/self/mounts")
_NETWORK_FILE_SYSTEMS = re.compile(
    r"(fuse\.)?(nfs4?|cifs|smb3|smbfs|afs|ceph|ceph-fuse|lustre|gpfs|beegfs|panfs|wekafs|glusterfs"
    r"|sshfs|s3fs|gcsfuse|rclone|juicefs)"
)


class SqliteFile:
    """A database's file. One that this user cannot change can still be read."""

    def __init__(self, path: Path, create: bool, lock_seconds: float) -> None:
        refuse_old_library()
        self.path = path
        may_log = _may_write(path.parent) or _may_write(Path(f"{path}-wal"))
        self.is_read_only = os.path.exists(path) and not (_may_write(path) and may_log)
        if not self.is_read_only or self._has("-shm"):  # else no lock is ever taken
            refuse_network_file_system(path)
        _prepare_file(path, create)
        self._lock_seconds = lock_seconds
        self._copy: TemporaryDirectory[str] | None = None
        if self.is_read_only and self._has("-wal") and not self._has("-shm"):
            self.use_private_copy()  # SQLite could not make the index that it reads the log by

    def engine(self) -> Engine:
        # Each connection to a read-only file looks anew at whether someone else has it open.
        pool = NullPool if self.is_read_only else QueuePool
        return create_engine("sqlite://", creator=self.connect, poolclass=pool)

    def connect(self, *, read_only: bool = False) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._uri(read_only),
            uri=True,
            timeout=self._lock_seconds,
            isolation_level=None,  # `Database` begins the transactions
            check_same_thread=False,
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
        except sqlite3.DatabaseError as error:
            connection.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
                raise
            raise InputError(f"{self.path} is not a SQLite database") from None
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    def use_private_copy(self) -> None:
        """Read from a temporary copy from now on, which SQLite and migrations may change."""
        if self._copy:
            return
        folder = TemporaryDirectory(prefix="sla-database-")
        target = Path(folder.name, self.path.name)
        try:
            if self._has("-shm"):  # it may be in use
                with closing(self.connect()) as source, closing(sqlite3.connect(target)) as copy:
                    source.backup(copy)
            else:
                for end in filter(self._has, ("", "-wal")):
                    shutil.copyfile(f"{self.path}{end}", f"{target}{end}")
        except (OSError, sqlite3.Error) as error:
            folder.cleanup()
            raise StorageError(f"cannot copy {self.path} to {target}: {error}") from None
        self._copy = folder

    def close(self) -> None:
        if self._copy:
            self._copy.cleanup()

    def _has(self, end: str) -> bool:
        return os.path.exists(f"{self.path}{end}")

    def _uri(self, read_only: bool) -> str:
        path = Path(self._copy.name, self.path.name) if self._copy else self.path
        if self.is_read_only and not self._copy:
            # With no log, nobody has the file open, and SQLite must not try to start one.
            return f"{path.as_uri()}?{'mode=ro' if self._has('-wal') else 'immutable=1'}"
        return f"{path.as_uri()}?mode={'ro' if read_only else 'rw'}"


def refuse_old_library() -> None:
    """Raise `InputError` if Python's SQLite cannot run our queries."""
    if sqlite3.sqlite_version_info < OLDEST_VERSION:
        needed = ".".join(map(str, OLDEST_VERSION))
        raise InputError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and sla needs {needed} or newer. "
            "Install sla with a Python that brings its own (from `uv python install` or conda), "
            "or give --db a Postgres URL"
        )


def _may_write(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=True)


def _prepare_file(file: Path, create: bool) -> None:
    """Check that `file` can be the database, and create it if asked to."""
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
        raise InputError(
            f"cannot use {file} as the database: {error.strerror}. Name another with --db or SLA_DB"
        ) from None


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
