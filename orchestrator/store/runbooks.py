"""These functions read and write runbook runs, within the caller's transaction.

A runbook run either stands alone, started by `sla runbook`, or belongs to a trial.
"""

from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from evaluators.files.tree import Tree
from orchestrator.runbook.state import CheckRunResult, Event, PinnedRunbook, State, initial_state
from orchestrator.store.database import Database
from orchestrator.store.inserts import insert_row
from orchestrator.store.run.history import History, Trial
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.schema import search as t
from orchestrator.store.schema.runbooks import runbook_events as events
from orchestrator.store.schema.runbooks import runbook_results as results
from orchestrator.store.schema.runbooks import runbook_runs as runs

_STARTING_LOCK = 0x736C6172


@dataclass(frozen=True)
class StandaloneOwner:
    """Identifies a runbook run that belongs to no trial."""

    name: str
    project: str  # the folder that it was started in
    folder: str  # where its checks run


@dataclass(frozen=True)
class TrialOwner:
    """Identifies the trial that a runbook run belongs to."""

    run_id: int
    trial: int


@dataclass(frozen=True)
class ListedRunbook:
    """A standalone runbook run, as it is listed."""

    id: int
    owner: StandaloneOwner
    status: str


@dataclass(frozen=True)
class RunbookCheckpoint:
    """What another invocation needs in order to continue a trial's runbook."""

    id: int  # of the runbook's run
    state: State
    parent: int  # the candidate that the trial started from
    workspace: str | None  # the tree that was saved last
    moved_with: str | None  # the tree at the latest move
    seconds: float  # this and the rest: what the trial has used
    tokens: int
    invocations: int


@dataclass(frozen=True)
class DatabaseRunbookStore:
    """The `RunbookStore` of a standalone runbook run.

    Its methods block the event loop, which is harmless because a command has the loop to itself.
    """

    database: Database
    id: int

    async def read(self) -> State:
        with self.database.reading() as connection:
            return state_of(connection, self.id)

    async def commit(self, state: State, event: Event | None) -> bool:
        with self.database.writing() as connection:
            return commit(connection, self.id, state, event)


def create(
    connection: Connection, owner: StandaloneOwner | TrialOwner, state: State, event: Event
) -> int:
    """Store a new runbook run with its first event, and return its id."""
    row = asdict(owner) | _columns(state) | {"started_at": datetime.now(UTC)}
    id = insert_row(connection, runs, row)
    _add_event(connection, id, state.revision, event)
    return id


def lock_for_starting(connection: Connection) -> None:
    """Take a lock, so that the second of two concurrent starts finds the first.

    SQLite needs none, since it has one writer anyway.
    """
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_STARTING_LOCK})")


def of_trial(connection: Connection, owner: TrialOwner) -> int | None:
    """Return the id of a trial's runbook run, if it has one."""
    id: int | None = connection.scalar(select(runs.c.id).filter_by(**asdict(owner)))
    return id


def standalone_runs(connection: Connection) -> list[ListedRunbook]:
    """Return the runbook runs that belong to no trial, latest first."""
    query = select(*runs.c["id", "name", "project", "folder", "status"])
    rows = connection.execute(query.where(runs.c.name.is_not(None)).order_by(runs.c.id.desc()))
    return [
        ListedRunbook(row.id, StandaloneOwner(row.name, row.project, row.folder), row.status)
        for row in rows
    ]


def state_of(connection: Connection, id: int) -> State:
    stored = connection.execute(select(runs.c.state).where(runs.c.id == id)).scalar_one()
    return State.model_validate_json(stored)


def commit(connection: Connection, id: int, state: State, event: Event | None) -> bool:
    """Store the next revision of the state, or return False if another writer got there first."""
    guarded = update(runs).where(runs.c.id == id, runs.c.revision == state.revision - 1)
    if connection.execute(guarded.values(_columns(state))).rowcount != 1:
        return False
    if event:
        _add_event(connection, id, state.revision, event)
    return True


def history_of(connection: Connection, id: int, tail: int | None) -> list[tuple[datetime, Event]]:
    """Return the last `tail` events, or all of them, with their times and oldest first."""
    newest = select(events).where(events.c.runbook_run == id).order_by(events.c.revision.desc())
    rows = connection.execute(newest.limit(tail)).all()[::-1]
    wanted = results.c.runbook_run == id, results.c.revision >= (rows[0].revision if rows else 0)
    found = defaultdict(list)
    for row in connection.execute(select(results).where(*wanted).order_by(results.c.position)):
        found[row.revision].append(CheckRunResult(**row._asdict()))
    return [
        (_utc(row.happened_at), Event(**row._asdict(), results=found[row.revision])) for row in rows
    ]


def begin(tx: Transaction, trial: Trial, pinned: PinnedRunbook) -> None:
    """Start a runbook run for a trial."""
    state, event = initial_state(pinned)
    state = state.with_visit(entered=not state.node.in_hook)
    create(tx.connection, TrialOwner(tx.run_id, trial.id), state, event)


def checkpoint_of(history: History, trial: Trial) -> RunbookCheckpoint | None:
    """Return where a trial's runbook stands, or None if it has none or its Worker is done."""
    connection, run = history.connection, history.run_id
    query = select(runs).filter_by(run_id=run, trial=trial.id, closed=False)
    if (row := connection.execute(query).first()) is None:
        return None
    invocations = select(t.invocations.c.seq).filter_by(run_id=run, trial=trial.id)
    calls = t.calls.c.run_id == run, t.calls.c.invocation.in_(invocations)
    parent = select(t.trials.c.parent).filter_by(run_id=run, id=trial.id)
    return RunbookCheckpoint(
        row.id,
        State.model_validate_json(row.state),
        connection.execute(parent).scalar_one(),
        row.workspace,
        row.moved_with,
        row.seconds,
        int(connection.scalar(select(func.sum(t.calls.c.tokens)).where(*calls)) or 0),
        connection.scalar(select(func.count()).select_from(invocations.subquery())) or 0,
    )


def save_workspace(
    tx: Transaction, id: int, tree: Tree, like: Tree, *, moved: bool = False
) -> None:
    """Save a trial's workspace. `like` is a stored tree that it resembles."""
    digest = tx.content.put(tx.connection, tree, like)
    _update(tx, id, workspace=digest, **({"moved_with": digest} if moved else {}))


def save_seconds(tx: Transaction, id: int, seconds: float) -> None:
    """Save how much time the trial has used."""
    _update(tx, id, seconds=seconds)


def close(tx: Transaction, id: int) -> None:
    """Record that the trial's Worker is done."""
    _update(tx, id, closed=True)


def _utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _columns(state: State) -> dict[str, Any]:
    return {
        "revision": state.revision,
        "state": state.model_dump_json(),
        "runbook": state.pinned.runbook.name,
        "digest": state.pinned.digest,
        "phase": state.phase,
        "status": state.status,
        "updated_at": datetime.now(UTC),
    }


def _add_event(connection: Connection, id: int, revision: int, event: Event) -> None:
    at = {"runbook_run": id, "revision": revision}
    row = event.model_dump(exclude={"results"}) | {"happened_at": datetime.now(UTC)}
    connection.execute(insert(events), at | row)
    if event.results:
        rows = [at | {"position": n} | r.model_dump() for n, r in enumerate(event.results)]
        connection.execute(insert(results), rows)


def _update(tx: Transaction, id: int, **values: object) -> None:
    tx.connection.execute(update(runs).where(runs.c.id == id).values(values))
