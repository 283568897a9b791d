"""Running a statement that is built once and run often.

On SQLite, SQLAlchemy's execution takes several times as long as such a statement itself. So there
SQLAlchemy only compiles it, once, and it runs on the driver's own connection.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

_SQLITE = sqlite.dialect()


class PreparedResult(NamedTuple):
    rows: Sequence[Any]  # tuples, whose columns are also attributes
    changed: int


def execute(
    connection: Connection, statement: Executable, values: Mapping[str, Any]
) -> PreparedResult:
    """`statement` is remembered for good, so it must not be one that is built for each call."""
    if connection.dialect.name != "sqlite":
        result = connection.execute(statement, values)
        return PreparedResult(result.all() if result.returns_rows else (), result.rowcount)
    compiled = _compiled(statement, tuple(values))
    driver: Any = connection.connection.dbapi_connection
    try:
        cursor = driver.execute(compiled.sql, compiled.arguments(values))
        return PreparedResult(
            [compiled.row(stored) for stored in cursor.fetchall()], cursor.rowcount
        )
    except sqlite3.Error as error:
        raise DBAPIError.instance(compiled.sql, None, error, sqlite3.Error) from error


class _Compiled:
    def __init__(self, statement: Any, given: Sequence[str]) -> None:
        compiled = statement.compile(dialect=_SQLITE, column_keys=list(given))
        self.sql: str = compiled.string
        binds = [(name, compiled.binds[name]) for name in compiled.positiontup]
        self._fixed = {name: bind.effective_value for name, bind in binds if not bind.required}
        self._fixed |= {column.key: column.default.arg for column in compiled.insert_prefetch}
        self._writers = [
            (name, bind.type.dialect_impl(_SQLITE).bind_processor(_SQLITE)) for name, bind in binds
        ]
        columns = statement.selected_columns if statement.is_select else {}
        self._row = _row_type(columns.keys())
        self._readers = [
            (place, read)
            for place, column in enumerate(columns)
            if (read := column.type.dialect_impl(_SQLITE).result_processor(_SQLITE, None))
        ]

    def arguments(self, values: Mapping[str, Any]) -> list[Any]:
        known = {**self._fixed, **values}
        return [write(known[name]) if write else known[name] for name, write in self._writers]

    def row(self, stored: Sequence[Any]) -> Any:
        cells = list(stored)
        for place, read in self._readers:
            cells[place] = read(cells[place])
        return self._row(*cells)


def _row_type(names: Iterable[str]) -> Callable[..., Any]:
    return namedtuple("Row", names, rename=True)


_compiled = cache(_Compiled)
