"""The engine's frequent statements, each built once: building one costs more than running it.

They take the parameters `run`, `as_of` where they look into the past, and `is_NAME` for each key.
"""

from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    ColumnElement,
    Insert,
    Integer,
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

Names = tuple[str, ...]


class Scope(NamedTuple):
    on_postgres: bool
    in_the_past: bool

    def visible(self, table: Table, run: Any, as_of: Any) -> ColumnElement[bool]:
        # Postgres takes a run that its statistics do not know to be empty, and then reads all of
        # it by any index. A subquery hides which run is meant.
        key = select(cast(run, Integer)).scalar_subquery() if self.on_postgres else run
        of_run = table.c["run_id" if "run_id" in table.c else "id"] == key
        return and_(of_run, table.c.seq <= as_of) if self.in_the_past else of_run

    def not_yet(self, seq: ColumnElement[int], as_of: Any) -> ColumnElement[bool]:
        return or_(seq.is_(None), seq > as_of) if self.in_the_past else seq.is_(None)


@cache
def finding(
    scope: Scope, table: Table, keys: Names, order: Names, limit: int | None, before: str | None
) -> Select[Any]:
    """A `-` in `order` means descending. `before` is a `*_seq` whose step must not have come."""
    query = select(table).where(*_matching(scope, table, keys))
    if before:
        query = query.where(scope.not_yet(table.c[before], bindparam("as_of")))
    for name in order:
        column = table.c[name.removeprefix("-")]
        ascending = column.nulls_last() if column.nullable else column
        query = query.order_by(column.desc() if name.startswith("-") else ascending)
    return query.limit(limit)


@cache
def finding_each(scope: Scope, table: Table, key: str) -> Select[Any]:
    """For the parameter `keys`, by one look-up each, whatever Postgres's statistics say."""
    rows = select(table).where(*_matching(scope, table, ()))
    if not scope.on_postgres:
        listed = func.json_each(bindparam("keys", type_=JSON)).table_valued("value")
        return rows.where(table.c[key].in_(select(listed.c.value)))
    keys = func.unnest(bindparam("keys", type_=ARRAY(BigInteger)))
    wanted = keys.table_valued("key").render_derived()
    each = rows.where(table.c[key] == wanted.c.key).offset(0).lateral()
    return select(each).select_from(wanted.join(each, true()))


@cache
def largest(scope: Scope, table: Table, column: str, keys: Names) -> Select[Any]:
    return select(func.max(table.c[column])).where(*_matching(scope, table, keys))


@cache
def adding(table: Table) -> Insert:
    return insert(table)


@cache
def changing(scope: Scope, table: Table, keys: Names, raised: Names) -> Update:
    """Sets the columns that its parameters name, and adds `more_NAME` to those that are raised."""
    sums = {name: table.c[name] + bindparam(f"more_{name}") for name in raised}
    statement = update(table).where(*_matching(scope, table, keys))
    return statement.values(sums) if sums else statement


def _matching(scope: Scope, table: Table, keys: Names) -> list[ColumnElement[bool]]:
    visible = scope.visible(table, bindparam("run", type_=Integer), bindparam("as_of"))
    return [visible, *(table.c[name] == bindparam(f"is_{name}") for name in keys)]
