"""Reading and writing runbooks' runs, within the caller's transaction."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from evaluators.files.tree import Tree
from orchestrator.runbook.state import CheckRunResult, Event, PinnedRunbook, State, beginning
from orchestrator.store.database import Database
from orchestrator.store.run.history import History, Trial
from orchestrator.store.run.transaction import Transaction
from orchestrator.store.schema import search as t
from orchestrator.store.schema.runbooks import runbook_events as events
from orchestrator.store.schema.runbooks import runbook_results as results
from orchestrator.store.schema.runbooks import runbook_runs as runs

_STARTING_LOCK = 0x736C6172


@dataclass(frozen=True)
class StandaloneOwner:
    name: str
    project: str  # the folder that it was started in
    folder: str  # where its checks run


@dataclass(frozen=True)
class TrialOwner:
    run_id: int
    trial: int


@dataclass(frozen=True)
class ListedRunbook:
    id: int
    owner: StandaloneOwner
    status: str


def create(
    connection: Connection, owner: StandaloneOwner | TrialOwner, state: State, event: Event
) -> int:
    row = asdict(owner) | _columns(state) | {"started_at": datetime.now(UTC)}
    id: int = connection.execute(insert(runs).returning(runs.c.id), row).scalar_one()
    _log(connection, id, state.revision, event)
    return id


def lock_for_starting(connection: Connection) -> None:
    """So that of two starts at once, the second finds the first. SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_STARTING_LOCK})")


def of_trial(connection: Connection, owner: TrialOwner) -> int | None:
    id: int | None = connection.scalar(select(runs.c.id).filter_by(**asdict(owner)))
    return id


def standalone_runs(connection: Connection) -> list[ListedRunbook]:
    """The latest to be started comes first."""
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
    """As `Ledger.commit`."""
    guarded = update(runs).where(runs.c.id == id, runs.c.revision == state.revision - 1)
    if connection.execute(guarded.values(_columns(state))).rowcount != 1:
        return False
    if event:
        _log(connection, id, state.revision, event)
    return True


def history_of(connection: Connection, id: int, tail: int | None) -> list[tuple[datetime, Event]]:
    newest = select(events).where(events.c.runbook_run == id).order_by(events.c.revision.desc())
    rows = connection.execute(newest.limit(tail)).all()[::-1]
    wanted = results.c.runbook_run == id, results.c.revision >= (rows[0].revision if rows else 0)
    found = defaultdict(list)
    for row in connection.execute(select(results).where(*wanted).order_by(results.c.position)):
        found[row.revision].append(CheckRunResult(**row._asdict()))
    return [
        (_utc(row.happened_at), Event(**row._asdict(), results=found[row.revision])) for row in rows
    ]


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


def _log(connection: Connection, id: int, revision: int, event: Event) -> None:
    at = {"runbook_run": id, "revision": revision}
    row = event.model_dump(exclude={"results"}) | {"happened_at": datetime.now(UTC)}
    connection.execute(insert(events), at | row)
    if event.results:
        rows = [at | {"position": n} | r.model_dump() for n, r in enumerate(event.results)]
        connection.execute(insert(results), rows)


@dataclass(frozen=True)
class RunbookCheckpoint:
    id: int  # of the runbook's run
    state: State
    parent: int  # the candidate that the trial started from
    workspace: str | None  # the tree that was saved last
    moved_with: str | None  # and the one at the latest move
    seconds: float  # this and the rest: what the trial has used
    tokens: int
    invocations: int


def begin(tx: Transaction, trial: Trial, pinned: PinnedRunbook) -> None:
    state, event = beginning(pinned)
    state = state.visiting(entered=not state.node.in_hook)
    create(tx.connection, TrialOwner(tx.run_id, trial.id), state, event)


def checkpoint_of(history: History, trial: Trial) -> RunbookCheckpoint | None:
    """None if the trial has no runbook, or its Worker is done."""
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


def keep_workspace(
    tx: Transaction, id: int, tree: Tree, like: Tree, *, moved: bool = False
) -> None:
    """`like` is a stored tree that it resembles."""
    digest = tx.content.put(tx.connection, tree, like)
    _change(tx, id, workspace=digest, **({"moved_with": digest} if moved else {}))


def keep_seconds(tx: Transaction, id: int, seconds: float) -> None:
    _change(tx, id, seconds=seconds)


def close(tx: Transaction, id: int) -> None:
    _change(tx, id, closed=True)


def _change(tx: Transaction, id: int, **values: object) -> None:
    tx.connection.execute(update(runs).where(runs.c.id == id).values(values))


@dataclass(frozen=True)
class DatabaseRunbookStore:
    """It blocks its event loop, which a command has to itself."""

    database: Database
    id: int

    async def read(self) -> State:
        with self.database.reading() as connection:
            return state_of(connection, self.id)

    async def commit(self, state: State, event: Event | None) -> bool:
        with self.database.writing() as connection:
            return commit(connection, self.id, state, event)
