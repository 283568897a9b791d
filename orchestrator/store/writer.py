"""Adding and changing a run's rows under one step's sequence number."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Table

from orchestrator.store.content import Content
from orchestrator.store.moment import Moment
from orchestrator.store.prepared import execute
from orchestrator.store.statements import adding, changing


class Writer(Moment):
    def __init__(self, connection: Connection, content: Content, run_id: int, seq: int) -> None:
        super().__init__(connection, content, run_id)
        self.seq = seq

    def _next_id(self, table: Table) -> int:
        return self._largest(table, "id") + 1

    def _add(self, table: Table, **values: Any) -> None:
        execute(self.connection, adding(table), {"run_id": self.run_id, "seq": self.seq, **values})

    def _change(self, table: Table, row: Mapping[str, Any], **values: Any) -> None:
        statement = changing(self._scope, table, tuple(row), raised=())
        execute(self.connection, statement, self._parameters(row) | values)

    def _raise(self, table: Table, row: Mapping[str, Any], **amounts: float) -> bool:
        """Whether there was such a row."""
        statement = changing(self._scope, table, tuple(row), raised=tuple(amounts))
        more = {f"more_{name}": amount for name, amount in amounts.items()}
        return bool(execute(self.connection, statement, self._parameters(row) | more).changed)
