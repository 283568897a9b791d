"""The dashboard and reports open a run with `RunBrowser`, and read its header and events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, func, literal, select

from evaluators.task_spec import BestKnown
from orchestrator.store.content import BlobStore
from orchestrator.store.lease import find_run, live_owner
from orchestrator.store.read.status import Guidance, RunInspector, RunStatus
from orchestrator.store.read.waiting import QueuePlace, Stopping, queue_place, stopping
from orchestrator.store.run.history import History
from orchestrator.store.schema import search as t
from orchestrator.store.schema.columns import timestamp
from orchestrator.store.schema.runbooks import runbook_runs


class RunBrowser:
    """One run on a read connection. Most queries in this package take one."""

    def __init__(self, connection: Connection, content: BlobStore, name: str) -> None:
        self.connection = connection
        self.run = find_run(connection, name)
        self.history = History(connection, content, self.run.id)
        self.report = RunInspector(connection, content, name)

    def owns(self, table: Table) -> ColumnElement[bool]:
        """Match the run's rows in a table.

        As in `Scope`, a subquery hides the run from Postgres statistics that predate it.
        """
        own: ColumnElement[bool] = table.c.run_id == select(literal(self.run.id)).scalar_subquery()
        return own

    def rows(self, query: Select[*tuple[Any, ...]]) -> list[Row[*tuple[Any, ...]]]:
        return list(self.connection.execute(query))

    def last(self, table: Table, column: str = "id") -> int:
        """Return the run's largest value in a column, or 0 if it has no rows there."""
        query = select(func.max(table.c[column])).where(self.owns(table))
        return self.connection.scalar(query) or 0


@dataclass(frozen=True)
class RunHeader:
    """What the dashboard shows at the top of a run's pages."""

    status: RunStatus
    step: int  # the run's seq, which rises with each change to its history
    parent_run: str | None
    fork_tokens: int | None
    best_known: BestKnown | None
    guidance: list[Guidance]  # what is in force
    has_runbooks: bool
    has_disqualifications: bool
    queue: QueuePlace | None
    stopping: Stopping | None
    is_owned: bool  # by a live process, which may not have marked it as running yet


@dataclass(frozen=True)
class RunEvent:
    """An entry in a run's event log."""

    event: int
    kind: str
    detail: str
    happened_at: float


def run_header(browser: RunBrowser) -> RunHeader:
    run, inspector = browser.run, browser.report
    parent = browser.connection.scalar(select(t.runs.c.name).where(t.runs.c.id == run.parent_run))
    runbooks = select(runbook_runs.c.id).where(browser.owns(runbook_runs)).limit(1)
    status = inspector.status()
    return RunHeader(
        status,
        run.seq,
        parent,
        run.fork_tokens,
        inspector.task.spec.best_known,
        inspector.guidance(),
        has_runbooks=bool(browser.rows(runbooks)),
        has_disqualifications=browser.last(t.bans, "seq") > 0,
        queue=queue_place(browser.connection, run.name),
        stopping=stopping(browser.connection, run.id) if status.status == "running" else None,
        is_owned=live_owner(run) is not None,
    )


def latest_events(browser: RunBrowser, size: int, until: int | None = None) -> list[RunEvent]:
    """Return the `size` events up to `until`, or the newest, latest first."""
    of = t.events.c
    query = select(t.events).where(browser.owns(t.events)).order_by(of.id.desc()).limit(size)
    return _events(browser, query if until is None else query.where(of.id <= until))


def events_of_kinds(browser: RunBrowser, kinds: Sequence[str]) -> list[RunEvent]:
    """Return the run's events of these kinds, oldest first."""
    query = select(t.events).where(browser.owns(t.events), t.events.c.kind.in_(kinds))
    return _events(browser, query.order_by(t.events.c.id))


def _events(browser: RunBrowser, query: Select[*tuple[Any, ...]]) -> list[RunEvent]:
    rows = browser.rows(query)
    return [RunEvent(row.id, row.kind, row.detail, timestamp(row.happened_at)) for row in rows]
