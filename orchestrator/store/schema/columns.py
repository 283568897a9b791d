"""All tables are built from these column types and helpers."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

from orchestrator.text import clean

metadata = MetaData()


class FreeText(TypeDecorator[str]):
    """Text from outside, which is cleaned of characters that a database cannot store."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else clean(value)


Time = DateTime(timezone=True)


def timestamp(time: datetime) -> float:
    """Return a stored time as seconds since 1970. SQLite forgets that its times are UTC."""
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def key(name: str, kind: Any = BigInteger) -> Column[Any]:
    """Return a column that is part of the primary key."""
    return Column(name, kind, primary_key=True, autoincrement=False)


def required(name: str, kind: Any = BigInteger, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def history(name: str, *items: Any) -> Table:
    """Return a table of runs' rows, whose primary key starts with `run_id`."""
    run = Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)
    return Table(name, metadata, run, *items)


def partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, "run_id", *columns, sqlite_where=text(where), postgresql_where=text(where))
