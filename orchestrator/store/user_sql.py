"""These functions run a user's own SQL, which can change nothing, and make backups."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.errors import InputError, StorageError
from orchestrator.store.database import Database
from orchestrator.store.postgres import PLANNER_SETTINGS_OFF
from orchestrator.store.sqlite import SqliteFile


@dataclass(frozen=True)
class Rows:
    """The result of a query: its column names and its rows."""

    columns: list[str]
    rows: list[tuple[Any, ...]]

    def as_dicts(self) -> list[dict[str, Any]]:
        """Return each row as a dict. A repeated column name gets a number, to lose no value."""
        keys: list[str] = []
        for column in self.columns:
            key, copy = column, 1
            while key in keys:
                copy += 1
                key = f"{column}_{copy}"
            keys.append(key)
        return [dict(zip(keys, row, strict=True)) for row in self.rows]


def read_only_query(database: Database, query: str) -> Rows:
    if not query.strip():
        raise InputError("the query is empty; try: SELECT * FROM v_runs")
    if "\0" in query:
        raise InputError("the query holds a NUL character")
    file = database.sqlite
    running = _on_sqlite(file, query) if file else _on_postgres(database, query)
    try:
        with running as cursor:
            if cursor.description is None:
                raise InputError("only a query that returns rows can be run")
            return Rows([column[0] for column in cursor.description], cursor.fetchall())
    except (database.engine.dialect.loaded_dbapi.Error, UnicodeError) as error:
        raise InputError(f"the query failed: {str(error).strip()}") from None


@contextmanager
def _on_sqlite(file: SqliteFile, query: str) -> Iterator[Any]:
    with closing(file.connect(read_only=True)) as connection:
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO make files
        yield connection.execute(query)


@contextmanager
def _on_postgres(database: Database, query: str) -> Iterator[Any]:
    with database.reading() as connection:
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        for setting in PLANNER_SETTINGS_OFF:
            connection.exec_driver_sql(f"SET LOCAL {setting} TO DEFAULT")
        driver: Any = connection.connection.driver_connection
        # In a pipeline, a statement cannot be followed by a second that leaves the transaction.
        with driver.pipeline():
            cursor = driver.execute(query, prepare=False)
        yield cursor


def back_up(database: Database, target: Path) -> None:
    """Copy a SQLite database, which may be in use, to a new file."""
    if database.sqlite is None:
        raise InputError("`backup` copies SQLite databases; for Postgres use pg_dump")
    if os.path.lexists(target):
        raise InputError(f"{target} exists; choose a new name")
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        partial.touch(mode=0o600)  # it holds the judge
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
    try:
        with (
            closing(database.sqlite.connect()) as source,
            closing(sqlite3.connect(partial)) as copy,
        ):
            source.backup(copy)
        partial.rename(target)
    except sqlite3.Error as error:
        raise StorageError(f"cannot write {target}: {error}") from None
    finally:
        partial.unlink(missing_ok=True)
