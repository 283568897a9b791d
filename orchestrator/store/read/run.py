"""One run, open for browsing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, func, literal, select

from evaluators.task_spec import BestKnown
from orchestrator.store.content import BlobStore
from orchestrator.store.lease import find_run
from orchestrator.store.queue import waiting
from orchestrator.store.read.status import Guidance, RunInspector, RunStatus
from orchestrator.store.run.history import History
from orchestrator.store.schema import search as t
from orchestrator.store.schema.queue import queue
from orchestrator.store.schema.runbooks import runbook_runs


class RunBrowser:
    def __init__(self, connection: Connection, content: BlobStore, name: str) -> None:
        self.connection = connection
        self.run = find_run(connection, name)
        self.history = History(connection, content, self.run.id)
        self.report = RunInspector(connection, content, name)

    def owns(self, table: Table) -> ColumnElement[bool]:
        """As in `Scope`, a subquery hides the run from statistics that predate it."""
        own: ColumnElement[bool] = table.c.run_id == select(literal(self.run.id)).scalar_subquery()
        return own

    def rows(self, query: Select[*tuple[Any, ...]]) -> list[Row[*tuple[Any, ...]]]:
        return list(self.connection.execute(query))

    def last(self, table: Table, column: str = "id") -> int:
        query = select(func.max(table.c[column])).where(self.owns(table))
        return self.connection.scalar(query) or 0


def timestamp(moment: datetime) -> float:
    """Seconds since 1970. SQLite forgets that its times are UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


@dataclass(frozen=True)
class RunHeader:
    status: RunStatus
    step: int  # rises with each change to the run's history
    parent_run: str | None
    fork_tokens: int | None
    best_known: BestKnown | None
    guidance: list[Guidance]  # that which stands
    has_runbooks: bool
    waiting: bool  # for a daemon


def run_header(reader: RunBrowser) -> RunHeader:
    run, report = reader.run, reader.report
    parent = reader.connection.scalar(select(t.runs.c.name).where(t.runs.c.id == run.parent_run))
    runbooks = select(runbook_runs.c.id).where(reader.owns(runbook_runs)).limit(1)
    return RunHeader(
        report.status(),
        run.seq,
        parent,
        run.fork_tokens,
        report.task.spec.best_known,
        report.guidance(),
        has_runbooks=bool(reader.rows(runbooks)),
        waiting=any(not entry.daemon for entry in waiting(reader.connection, reader.owns(queue))),
    )


@dataclass(frozen=True)
class RunEvent:
    event: int
    kind: str
    detail: str
    happened_at: float


def latest_events(reader: RunBrowser, size: int, until: int | None = None) -> list[RunEvent]:
    of = t.events.c
    query = select(t.events).where(reader.owns(t.events)).order_by(of.id.desc()).limit(size)
    return _notices(reader, query if until is None else query.where(of.id <= until))


def events_of_kinds(reader: RunBrowser, kinds: Sequence[str]) -> list[RunEvent]:
    """Oldest first."""
    query = select(t.events).where(reader.owns(t.events), t.events.c.kind.in_(kinds))
    return _notices(reader, query.order_by(t.events.c.id))


def _notices(reader: RunBrowser, query: Select[*tuple[Any, ...]]) -> list[RunEvent]:
    rows = reader.rows(query)
    return [RunEvent(row.id, row.kind, row.detail, timestamp(row.happened_at)) for row in rows]
