"""`RowReader` and `RowWriter` read and write one run's rows, for `History` and `Transaction`.

The statements at the end are built once and cached, since each trial runs them many times. Their
parameters are `run`, `as_of` where they read the past, and `is_NAME` for each key.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    ColumnElement,
    Connection,
    Integer,
    Row,
    Select,
    Table,
    Update,
    and_,
    bindparam,
    cast,
    func,
    insert,
    or_,
    select,
    true,
    update,
)

from evaluators.files.tree import Tree
from orchestrator.store.content import BlobStore

Names = tuple[str, ...]


class Scope(NamedTuple):
    """The conditions that limit a query to one run, now or as of an earlier transaction."""

    on_postgres: bool
    in_the_past: bool

    def visible(self, table: Table, run: Any, as_of: Any) -> ColumnElement[bool]:
        """Match the run's rows that existed at `as_of`."""
        # Postgres assumes that a run newer than its statistics is empty, and then reads all of it
        # by any index. A subquery hides which run is meant.
        key = select(cast(run, Integer)).scalar_subquery() if self.on_postgres else run
        of_run = table.c["run_id" if "run_id" in table.c else "id"] == key
        return and_(of_run, table.c.seq <= as_of) if self.in_the_past else of_run

    def not_yet(self, seq: ColumnElement[int], as_of: Any) -> ColumnElement[bool]:
        """Match the rows whose column `seq` had not been filled in at `as_of`."""
        return or_(seq.is_(None), seq > as_of) if self.in_the_past else seq.is_(None)


class RowReader:
    """Reads one run's rows as they are now, or as they were after the transaction `as_of`."""

    def __init__(
        self, connection: Connection, content: BlobStore, run_id: int, as_of: int | None = None
    ) -> None:
        self.connection = connection
        self.content = content
        self.run_id = run_id
        self._as_of = as_of
        self._scope = Scope(connection.dialect.name == "postgresql", as_of is not None)

    def tree(self, digest: str) -> Tree:
        return self.content.get(self.connection, digest)

    def _find(
        self,
        table: Table,
        order: Names = (),
        limit: int | None = None,
        before: str | None = None,
        **keys: Any,
    ) -> Sequence[Row[Any]]:
        """Return the rows that match `keys`. `select_rows` explains `order` and `before`."""
        statement = select_rows(self._scope, table, tuple(keys), order, limit, before)
        return self.connection.execute(statement, self._parameters(keys)).all()

    def _one(self, table: Table, **keys: Any) -> Row[Any]:
        [row] = self._find(table, **keys)
        return row

    def _latest(self, table: Table, **keys: Any) -> Row[Any] | None:
        return next(iter(self._find(table, ("-seq",), 1, **keys)), None)

    def _find_each(self, table: Table, key: str, values: Collection[int]) -> Sequence[Row[Any]]:
        """Return the rows whose column `key` has one of the values."""
        statement = select_by_keys(self._scope, table, key)
        return self.connection.execute(statement, self._parameters({}, keys=list(values))).all()

    def _largest(self, table: Table, column: str, **keys: Any) -> int:
        """Return the largest value of a column, or 0 if no row matches."""
        statement = select_largest(self._scope, table, column, tuple(keys))
        return self.connection.scalar(statement, self._parameters(keys)) or 0

    def _parameters(self, equal: Mapping[str, Any], **more: Any) -> dict[str, Any]:
        scope = {"run": self.run_id} | ({} if self._as_of is None else {"as_of": self._as_of})
        return scope | {f"is_{name}": value for name, value in equal.items()} | more

    # The rest serve the rarer queries, which are built where they are used.

    def _rows(self, table: Table) -> Select[Any]:
        return select(table).where(self._visible(table))

    def _visible(self, table: Table) -> ColumnElement[bool]:
        return self._scope.visible(table, self.run_id, self._as_of)

    def _not_yet(self, seq: ColumnElement[int]) -> ColumnElement[bool]:
        return self._scope.not_yet(seq, self._as_of)

    def _has_happened(self, seq: int | None) -> bool:
        """Return whether a `*_seq` value had been filled in at `as_of`."""
        return seq is not None and (self._as_of is None or seq <= self._as_of)


class RowWriter(RowReader):
    """Writes one run's rows, and marks each new row with the transaction's `seq`."""

    def __init__(self, connection: Connection, content: BlobStore, run_id: int, seq: int) -> None:
        super().__init__(connection, content, run_id)
        self.seq = seq

    def _next_id(self, table: Table) -> int:
        return self._largest(table, "id") + 1

    def _insert(self, table: Table, **values: Any) -> None:
        self.connection.execute(insert(table), {"run_id": self.run_id, "seq": self.seq, **values})

    def _update(self, table: Table, row: Mapping[str, Any], **values: Any) -> None:
        statement = update_rows(self._scope, table, tuple(row), incremented=())
        self.connection.execute(statement, self._parameters(row) | values)

    def _increment(self, table: Table, row: Mapping[str, Any], **amounts: float) -> bool:
        """Add amounts to a row's columns, and return whether there was such a row."""
        statement = update_rows(self._scope, table, tuple(row), incremented=tuple(amounts))
        more = {f"more_{name}": amount for name, amount in amounts.items()}
        return self.connection.execute(statement, self._parameters(row) | more).rowcount > 0


@cache
def select_rows(
    scope: Scope, table: Table, keys: Names, order: Names, limit: int | None, before: str | None
) -> Select[Any]:
    """Build a query for the rows that match `keys`.

    A `-` before a name in `order` means descending. `before` names a `*_seq` column that must not
    have been filled in yet.
    """
    query = select(table).where(*_matching(scope, table, keys))
    if before:
        query = query.where(scope.not_yet(table.c[before], bindparam("as_of")))
    for name in order:
        column = table.c[name.removeprefix("-")]
        ascending = column.nulls_last() if column.nullable else column
        query = query.order_by(column.desc() if name.startswith("-") else ascending)
    return query.limit(limit)


@cache
def select_by_keys(scope: Scope, table: Table, key: str) -> Select[Any]:
    """Build a query for the rows whose `key` is in the parameter `keys`.

    It makes one index look-up for each value, whatever Postgres's statistics say.
    """
    rows = select(table).where(*_matching(scope, table, ()))
    if not scope.on_postgres:
        listed = func.json_each(bindparam("keys", type_=JSON)).table_valued("value")
        return rows.where(table.c[key].in_(select(listed.c.value)))
    keys = func.unnest(bindparam("keys", type_=ARRAY(BigInteger)))
    wanted = keys.table_valued("key").render_derived()
    each = rows.where(table.c[key] == wanted.c.key).offset(0).lateral()
    return select(each).select_from(wanted.join(each, true()))


@cache
def select_largest(scope: Scope, table: Table, column: str, keys: Names) -> Select[Any]:
    return select(func.max(table.c[column])).where(*_matching(scope, table, keys))


@cache
def update_rows(scope: Scope, table: Table, keys: Names, incremented: Names) -> Update:
    """Build an update of the columns that its parameters name.

    Each column in `incremented` has the parameter `more_NAME` added to it instead.
    """
    sums = {name: table.c[name] + bindparam(f"more_{name}") for name in incremented}
    statement = update(table).where(*_matching(scope, table, keys))
    return statement.values(sums) if sums else statement


def _matching(scope: Scope, table: Table, keys: Names) -> list[ColumnElement[bool]]:
    visible = scope.visible(table, bindparam("run", type_=Integer), bindparam("as_of"))
    return [visible, *(table.c[name] == bindparam(f"is_{name}") for name in keys)]
