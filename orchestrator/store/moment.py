"""A run's rows as they are now, or as they were at an earlier step."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, select

from evaluators.tree import Tree
from orchestrator.store import statements
from orchestrator.store.content import Content
from orchestrator.store.prepared import execute
from orchestrator.store.statements import Names, Scope


class Moment:
    def __init__(
        self, connection: Connection, content: Content, run_id: int, as_of: int | None = None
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
        statement = statements.finding(self._scope, table, tuple(keys), order, limit, before)
        return execute(self.connection, statement, self._parameters(keys)).rows

    def _one(self, table: Table, **keys: Any) -> Row[Any]:
        [row] = self._find(table, **keys)
        return row

    def _latest(self, table: Table, **keys: Any) -> Row[Any] | None:
        return next(iter(self._find(table, ("-seq",), 1, **keys)), None)

    def _having(self, table: Table, key: str, values: Collection[int]) -> Sequence[Row[Any]]:
        statement = statements.finding_each(self._scope, table, key)
        return execute(self.connection, statement, self._parameters({}, keys=list(values))).rows

    def _largest(self, table: Table, column: str, **keys: Any) -> int:
        statement = statements.largest(self._scope, table, column, tuple(keys))
        [[found]] = execute(self.connection, statement, self._parameters(keys)).rows
        return found or 0

    def _parameters(self, equal: Mapping[str, Any], **more: Any) -> dict[str, Any]:
        moment = {"run": self.run_id} | ({} if self._as_of is None else {"as_of": self._as_of})
        return moment | {f"is_{name}": value for name, value in equal.items()} | more

    # For the rarer queries, which are built where they are used.

    def _rows(self, table: Table) -> Select[Any]:
        return select(table).where(self._visible(table))

    def _visible(self, table: Table) -> ColumnElement[bool]:
        return self._scope.visible(table, self.run_id, self._as_of)

    def _not_yet(self, seq: ColumnElement[int]) -> ColumnElement[bool]:
        return self._scope.not_yet(seq, self._as_of)

    def _has_happened(self, seq: int | None) -> bool:
        return seq is not None and (self._as_of is None or seq <= self._as_of)
